/* Waiting until a collection shows a commit, against a scripted peer. */
#include "tests/unit/client/support_watcher.h"

#include <inttypes.h>

static void open_at_seq_1(struct watcher *watcher)
{
    watcher_open(watcher, false);
    send_piece(watcher, (struct piece){"i", "1", NULL, "a", .reset = true});
    settled(watcher);
}

static void log_done(struct weir_request *request, void *context)
{
    struct watcher *watcher = context;
    struct weir_error error;
    struct weir_result *result = weir_request_finish(request, &error);

    if (result != NULL)
        buffer_printf(&watcher->log, "[shows %" PRIu64 "]", weir_result_seq(result));
    else
        buffer_printf(&watcher->log, "[failed: %s]", error.message);
    weir_result_free(result);
}

static struct weir_request *start(struct watcher *watcher, uint64_t seq)
{
    struct weir_request *request = weir_request_await(watcher->collection, seq, 0, NULL);

    REQUIRE(request != NULL);
    weir_request_on_done(request, log_done, watcher);
    return request;
}

static void expect_await(struct watcher *watcher, uint64_t seq)
{
    const Weir__Wire__Await *await = peer_read(&watcher->peer, WEIR__WIRE__REQUEST__BODY_AWAIT)->await;

    EXPECT(await->collection == watcher->id && await->seq == seq, "an Await for %" PRIu64, await->seq);
}

static void each_is_done_at_the_first_push_or_progress_that_reaches_it(void)
{
    struct watcher watcher;

    open_at_seq_1(&watcher);
    start(&watcher, 9);
    start(&watcher, 3);
    expect_await(&watcher, 9);
    expect_await(&watcher, 3);
    send_progress(&watcher, 2);
    send_piece(&watcher, (struct piece){"i", "2", NULL, "b", .more = true});
    EXPECT_TEXT(settled(&watcher), "a [progress 2]");
    send_piece(&watcher, (struct piece){"i", "3", NULL, "c", .more = false});
    send_progress(&watcher, 9);
    EXPECT_TEXT(settled(&watcher), "a b c [ 2:>b 3:>c][shows 4][progress 9][shows 9]");
    watcher_close(&watcher);
}

static void a_commit_that_is_shown_already_takes_no_server(void)
{
    struct watcher watcher;

    open_at_seq_1(&watcher);
    CU_ASSERT(weir_collection_await(watcher.collection, 1, 0, NULL));
    start(&watcher, 1);
    RUN_UNTIL(watcher.peer.client, watcher.log.size > 0);
    EXPECT_TEXT(settled(&watcher), "a [shows 1]");
    watcher_close(&watcher);
}

static void a_wait_outlasts_a_loss_and_does_not_trust_a_stale_copy(void)
{
    struct watcher watcher;

    open_at_seq_1(&watcher);
    start(&watcher, 5);
    expect_await(&watcher, 5);
    watcher_cut(&watcher);
    start(&watcher, 1);
    watcher_accept_again(&watcher);
    EXPECT_TEXT(settled(&watcher), "a [stale]");
    send_progress(&watcher, 3);
    expect_await(&watcher, 5);
    send_progress(&watcher, 6);
    EXPECT_TEXT(settled(&watcher), "a [progress 3][current][shows 3][progress 6][shows 6]");
    watcher_close(&watcher);
}

static void zero_waits_for_the_latest_commit_also_across_a_loss(void)
{
    Weir__Wire__Result latest = WEIR__WIRE__RESULT__INIT;
    struct watcher watcher;

    open_at_seq_1(&watcher);
    start(&watcher, 0);
    peer_read(&watcher.peer, WEIR__WIRE__REQUEST__BODY_SQL);
    watcher_accept_again(&watcher);
    send_progress(&watcher, 2);
    latest.seq = 4;
    peer_reply(&watcher.peer, peer_read(&watcher.peer, WEIR__WIRE__REQUEST__BODY_SQL)->id, &latest.base);
    expect_await(&watcher, 4);
    send_progress(&watcher, 4);
    EXPECT_TEXT(settled(&watcher), "a [stale][progress 2][current][progress 4][shows 4]");
    watcher_close(&watcher);
}

static void a_timeout_leaves_the_collection_open(void)
{
    struct watcher watcher;
    struct weir_error error;

    open_at_seq_1(&watcher);
    CU_ASSERT_FALSE(weir_collection_await(watcher.collection, 2, 20, &error));
    EXPECT_ERROR(error, WEIR_ERROR_LIMIT, "20 ms");
    peer_go_down(&watcher.peer);
    watcher_cut(&watcher);
    CU_ASSERT(!weir_collection_await(watcher.collection, 2, 20, &error) && strstr(error.hint, "stale"));
    CU_ASSERT(weir_collection_check(watcher.collection, NULL));
    watcher_close(&watcher);
}

static void a_wait_ends_with_its_collection_or_when_cancelled(void)
{
    static const char *const endings[] = {"[failed: the request was cancelled]", "[failed: the collection was closed]",
                                          "[not_found][failed: dropped]"};

    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        struct watcher watcher;

        open_at_seq_1(&watcher);
        struct weir_request *request = start(&watcher, 2);
        if (i == 0)
            CU_ASSERT(weir_request_cancel(request, NULL));
        if (i == 1)
            weir_collection_close(watcher.collection);
        if (i == 2)
            peer_reply_error(&watcher.peer, watcher.id, WEIR_ERROR_NOT_FOUND, "dropped");
        watcher.closes = i == 1;
        CU_ASSERT_EQUAL(watcher.log.size, 0);
        RUN_UNTIL(watcher.peer.client, strstr(buffer_string(&watcher.log), "failed"));
        EXPECT_TEXT(buffer_string(&watcher.log), endings[i]);
        CU_ASSERT(i != 2 || !weir_collection_await(watcher.collection, 1, 0, NULL));
        watcher_close(&watcher);
    }
}

static void a_callback_may_close_the_collection_under_a_blocked_wait(void)
{
    struct watcher watcher;
    struct weir_error error;

    open_at_seq_1(&watcher);
    watcher.closes = true;
    send_piece(&watcher, (struct piece){"i", "2", NULL, "b", .more = false});
    CU_ASSERT_FALSE(weir_collection_await(watcher.collection, 2, 0, &error));
    EXPECT_ERROR(error, WEIR_ERROR_INVALID, "closed");
    watcher_close(&watcher);
}

UNIT_MAIN(UNIT_TEST(each_is_done_at_the_first_push_or_progress_that_reaches_it),
          UNIT_TEST(a_commit_that_is_shown_already_takes_no_server),
          UNIT_TEST(a_wait_outlasts_a_loss_and_does_not_trust_a_stale_copy),
          UNIT_TEST(zero_waits_for_the_latest_commit_also_across_a_loss),
          UNIT_TEST(a_timeout_leaves_the_collection_open), UNIT_TEST(a_wait_ends_with_its_collection_or_when_cancelled),
          UNIT_TEST(a_callback_may_close_the_collection_under_a_blocked_wait))
