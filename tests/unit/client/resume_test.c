/* What a lost connection does to collections, against a scripted peer. */
#include "tests/unit/client/support_watcher.h"

#include <stdio.h>
#include <sys/socket.h>

static const struct piece snapshot = {"ii", "12", NULL, "ab", .reset = true};

static void open_with_snapshot(struct watcher *watcher, const struct weir_client_options *connecting)
{
    watcher_open_with(watcher, connecting, watcher_options(watcher));
    CU_ASSERT(weir_collection_is_stale(watcher->collection));
    send_piece(watcher, snapshot);
    RUN_UNTIL(watcher->peer.client, weir_collection_is_ready(watcher->collection));
    EXPECT_TEXT(watcher_state(watcher), "a b [reset 1:>a 2:>b]");
    CU_ASSERT_FALSE(weir_collection_is_stale(watcher->collection));
}

static void it_resumes_from_the_last_whole_push_and_is_current_at_the_progress(void)
{
    struct watcher watcher;
    struct weir_error reason;

    open_with_snapshot(&watcher, NULL);
    int descriptor = weir_client_descriptor(watcher.peer.client);
    send_piece(&watcher, (struct piece){"i", "3", NULL, "c", .more = false});
    send_piece(&watcher, (struct piece){"di", "14", NULL, "x", .more = true});
    watcher_cut(&watcher);
    EXPECT_TEXT(watcher_state(&watcher), "a b c [ 3:>c][stale]");
    CU_ASSERT(weir_client_process(watcher.peer.client, NULL) && weir_collection_check(watcher.collection, NULL));
    CU_ASSERT(weir_client_is_retrying(watcher.peer.client, &reason));
    EXPECT_ERROR(reason, WEIR_ERROR_DISCONNECTED, "lost the connection");

    EXPECT_TEXT(watcher_accept_again(&watcher)->open->resume, "at 2");
    send_piece(&watcher, (struct piece){"u", "1", NULL, "y", .more = false});
    EXPECT_TEXT(settled(&watcher), "y b c [ 1:a>y]");
    CU_ASSERT(weir_collection_is_stale(watcher.collection) && !weir_client_is_retrying(watcher.peer.client, NULL));

    /* A second loss before it has caught up is no news. */
    EXPECT_TEXT(watcher_accept_again(&watcher)->open->resume, "at 4");
    send_progress(&watcher, 9);
    send_progress(&watcher, 10);
    EXPECT_TEXT(settled(&watcher), "y b c [progress 9][current][progress 10]");
    CU_ASSERT_EQUAL(weir_client_descriptor(watcher.peer.client), descriptor);
    watcher_close(&watcher);
}

static void a_reset_makes_it_current_only_once_it_is_whole(void)
{
    struct watcher watcher;

    open_with_snapshot(&watcher, NULL);
    watcher_accept_again(&watcher);
    send_piece(&watcher, (struct piece){"i", "7", NULL, "x", .reset = true, .more = true});
    EXPECT_TEXT(settled(&watcher), "a b [stale]");
    EXPECT_TEXT(watcher_accept_again(&watcher)->open->resume, "at 1");
    send_piece(&watcher, (struct piece){"i", "8", NULL, "y", .reset = true, .more = true});
    send_piece(&watcher, (struct piece){"i", "9", NULL, "z", .more = false});
    EXPECT_TEXT(settled(&watcher), "y z [reset 8:>y 9:>z][current]");
    watcher_close(&watcher);
}

static void the_new_open_repeats_the_query_and_its_options(void)
{
    struct watcher watcher;

    watcher_open_with(&watcher, NULL, (struct weir_collection_options){.durable = true, .every_ms = 250});
    const Weir__Wire__Request *request = watcher_accept_again(&watcher);
    const Weir__Wire__Open *open = request->open;
    CU_ASSERT(open->durable && open->every_ms == 250 && request->timeout_ms == 900 && open->resume[0] == '\0');
    CU_ASSERT(text_is((struct text){(char *)open->query->text.data, open->query->text.len}, "SELECT ?"));
    CU_ASSERT(open->query->parameters->n_integers == 1 && open->query->parameters->integers[0] == 7);
    watcher_close(&watcher);
}

static void an_unavailable_server_is_asked_again_and_another_error_is_the_end(void)
{
    struct watcher watcher;

    open_with_snapshot(&watcher, NULL);
    watcher_accept_again(&watcher);
    peer_reply_error(&watcher.peer, watcher.id, WEIR_ERROR_UNAVAILABLE, "stopping");
    const Weir__Wire__Request *again = peer_read(&watcher.peer, WEIR__WIRE__REQUEST__BODY_OPEN);
    EXPECT_TEXT(again->open->resume, "at 1");
    peer_reply_error(&watcher.peer, again->id, WEIR_ERROR_NOT_FOUND, "no such table");
    EXPECT_TEXT(settled(&watcher), "a b [stale][not_found]");
    CU_ASSERT(weir_collection_is_stale(watcher.collection));
    watcher_close(&watcher);
}

static void it_tries_every_address_in_each_round(void)
{
    struct watcher watcher = {0};
    const struct weir_collection_options options = watcher_options(&watcher);
    struct weir_error reason = {0};
    struct peer first;
    char servers[80];

    peer_listen(&first);
    peer_bind(&watcher.peer);
    snprintf(servers, sizeof servers, "%s,%s", first.address, watcher.peer.address);
    struct weir_client *client = watcher.peer.client = weir_client_start(servers, NULL, NULL);
    watcher.collection = weir_collection_start(client, &(struct weir_query){.sql = "SELECT"}, &options, NULL);
    peer_accept(&first, client);
    peer_welcome(&first);
    peer_read(&first, WEIR__WIRE__REQUEST__BODY_OPEN);
    peer_go_down(&first);
    RUN_UNTIL(client, weir_client_is_retrying(client, &reason) && strstr(reason.message, watcher.peer.address));

    REQUIRE(listen(watcher.peer.listener, 1) == 0);
    watcher_accept_again(&watcher);
    send_piece(&watcher, snapshot);
    EXPECT_TEXT(settled(&watcher), "a b [stale][reset 1:>a 2:>b][current]");
    EXPECT_TEXT(weir_client_server(client)->address, watcher.peer.address);
    peer_close(&first);
    watcher_close(&watcher);
}

static void a_silent_server_is_asked_and_then_counts_as_lost(void)
{
    struct watcher watcher;
    struct weir_error reason;

    open_with_snapshot(&watcher, &(struct weir_client_options){.silence_ms = 60});
    for (int i = 0; i < 4; i++)
        peer_reply_done(&watcher.peer, peer_read(&watcher.peer, WEIR__WIRE__REQUEST__BODY_CANCEL)->id);
    CU_ASSERT_FALSE(weir_collection_is_stale(watcher.collection));
    RUN_UNTIL(watcher.peer.client, weir_client_is_retrying(watcher.peer.client, &reason));
    EXPECT_ERROR(reason, WEIR_ERROR_DISCONNECTED, "silent for 60 ms");
    EXPECT_TEXT(watcher_accept_again(&watcher)->open->resume, "at 1");
    watcher_close(&watcher);
}

static void retry_ms_ends_the_collections(void)
{
    static const struct {
        int64_t retry_ms;
        const char *state, *message;
        bool takes_work;
    } cases[] = {{40, "a b [stale][disconnected]", "gave up after 40 ms: cannot connect", true},
                 {WEIR_NO_RETRY, "a b [disconnected]", "lost the connection", false}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct watcher watcher;
        struct weir_error error;

        open_with_snapshot(&watcher, &(struct weir_client_options){.retry_ms = cases[i].retry_ms});
        peer_go_down(&watcher.peer);
        while (weir_client_wait(watcher.peer.client, -1, &error))
            continue;
        EXPECT_ERROR(error, WEIR_ERROR_DISCONNECTED, cases[i].message);
        EXPECT_TEXT(watcher_state(&watcher), cases[i].state);
        struct weir_request *request = weir_request_query(watcher.peer.client, &(struct weir_query){.sql = ""}, NULL);
        CU_ASSERT_EQUAL(request != NULL, cases[i].takes_work);
        weir_request_free(request);
        watcher_close(&watcher);
    }
}

static void a_collection_closed_while_disconnected_is_not_opened_again(void)
{
    struct watcher watcher;

    open_with_snapshot(&watcher, NULL);
    struct weir_client *client = watcher.peer.client;
    struct weir_collection *before = weir_collection_start(client, &(struct weir_query){.sql = "before"}, NULL, NULL);
    watcher_cut(&watcher);
    weir_collection_close(before);
    weir_collection_close(weir_collection_start(client, &(struct weir_query){.sql = "during"}, NULL, NULL));
    EXPECT_TEXT(watcher_accept_again(&watcher)->open->resume, "at 1");
    peer_settle(&watcher.peer);

    /* With its last collection gone, the client has no reason to go on trying. */
    peer_go_down(&watcher.peer);
    watcher_cut(&watcher);
    weir_collection_close(watcher.collection);
    watcher.collection = NULL;
    RUN_UNTIL(client, !weir_client_is_retrying(client, NULL));
    CU_ASSERT_FALSE(weir_client_process(client, NULL));
    watcher_close(&watcher);
}

struct closer {
    struct weir_client *client;
    struct weir_collection *collections[2];
    bool closes_client;
    int calls;
};

static void close_all(struct weir_collection *collection, void *context)
{
    struct closer *closer = context;

    (void)collection;
    closer->calls++;
    CU_ASSERT(weir_collection_is_stale(closer->collections[1]));
    if (closer->closes_client) {
        weir_client_close(closer->client);
        return;
    }
    weir_collection_close(closer->collections[0]);
    weir_collection_close(closer->collections[1]);
}

static void close_when_stale(struct weir_collection *collection, const struct weir_error *reason, void *context)
{
    (void)reason;
    close_all(collection, context);
}

static void either_callback_may_close_the_collections_or_the_client(void)
{
    for (int variant = 0; variant < 4; variant++) {
        struct watcher watcher = {0};
        struct closer closer = {.client = peer_connect(&watcher.peer, NULL), .closes_client = variant % 2 == 1};
        const struct weir_collection_options options = {
            .on_stale = variant < 2 ? close_when_stale : NULL, .on_current = close_all, .context = &closer};

        for (size_t i = 0; i < COUNT_OF(closer.collections); i++) {
            closer.collections[i] =
                weir_collection_start(closer.client, &(struct weir_query){.sql = ""}, &options, NULL);
            watcher.id = peer_read(&watcher.peer, WEIR__WIRE__REQUEST__BODY_OPEN)->id;
            send_piece(&watcher, snapshot);
        }
        peer_hang_up(&watcher.peer);
        if (variant >= 2) {
            watcher_accept_again(&watcher);
            send_progress(&watcher, 5);
        }
        RUN_UNTIL(closer.client, closer.calls > 0);
        CU_ASSERT_EQUAL(closer.calls, 1);
        for (size_t i = 0; closer.closes_client && i < COUNT_OF(closer.collections); i++)
            weir_collection_close(closer.collections[i]);
        weir_client_close(closer.closes_client ? NULL : closer.client);
        peer_close(&watcher.peer);
    }
}

static void many_collections_resume_over_many_turns_and_an_awaited_one_first(void)
{
    enum { COUNT = 5000 };
    static struct weir_collection *collections[COUNT];
    struct peer peer;
    struct weir_client *client = peer_connect(&peer, NULL);

    for (uint32_t i = 0; i < COUNT; i++) {
        collections[i] = weir_collection_start(client, &(struct weir_query){.sql = "", .timeout_ms = i}, NULL, NULL);
        peer_read(&peer, WEIR__WIRE__REQUEST__BODY_OPEN);
    }
    peer_hang_up(&peer);
    RUN_UNTIL(client, weir_client_is_retrying(client, NULL));
    weir_request_free(weir_request_await(collections[COUNT - 1], 1, 0, NULL));
    peer_accept_again(&peer);
    CU_ASSERT_EQUAL(peer_read(&peer, WEIR__WIRE__REQUEST__BODY_OPEN)->timeout_ms, COUNT - 1);
    /* The peer lets the client run only when it has nothing to read, so it has seen a single turn's worth. */
    CU_ASSERT(peer.input.size < COUNT);
    for (uint32_t i = 0; i < COUNT - 1; i++)
        REQUIRE(peer_read(&peer, WEIR__WIRE__REQUEST__BODY_OPEN)->timeout_ms == i);
    peer_settle(&peer);
    weir_client_close(client);
    for (size_t i = 0; i < COUNT; i++)
        weir_collection_close(collections[i]);
    peer_close(&peer);
}

UNIT_MAIN(UNIT_TEST(it_resumes_from_the_last_whole_push_and_is_current_at_the_progress),
          UNIT_TEST(a_reset_makes_it_current_only_once_it_is_whole),
          UNIT_TEST(the_new_open_repeats_the_query_and_its_options),
          UNIT_TEST(an_unavailable_server_is_asked_again_and_another_error_is_the_end),
          UNIT_TEST(it_tries_every_address_in_each_round), UNIT_TEST(a_silent_server_is_asked_and_then_counts_as_lost),
          UNIT_TEST(retry_ms_ends_the_collections),
          UNIT_TEST(a_collection_closed_while_disconnected_is_not_opened_again),
          UNIT_TEST(either_callback_may_close_the_collections_or_the_client),
          UNIT_TEST(many_collections_resume_over_many_turns_and_an_awaited_one_first))
