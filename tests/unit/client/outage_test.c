/* What a lost connection does to requests and loads, against a scripted peer. */
#include "tests/unit/client/support_watcher.h"

#include <poll.h>
#include <sys/socket.h>

static struct weir_request *ask(struct weir_client *client, const char *sql)
{
    return weir_request_query(client, &(struct weir_query){.sql = sql}, NULL);
}

/* Reads the next request, which must be this SQL, and answers it. */
static void answer(struct peer *peer, const char *sql)
{
    const Weir__Wire__Request *request = peer_read(peer, WEIR__WIRE__REQUEST__BODY_SQL);
    const Weir__Wire__Result result = WEIR__WIRE__RESULT__INIT;

    EXPECT(text_is((struct text){(char *)request->sql->text.data, request->sql->text.len}, sql), "expected %s", sql);
    peer_reply(peer, request->id, &result.base);
}

static bool succeeds(struct weir_request *request, struct weir_error *error)
{
    struct weir_result *result = weir_request_finish(request, error);
    bool succeeded = result != NULL;

    weir_result_free(result);
    return succeeded;
}

static void a_request_under_way_fails_and_later_ones_go_in_order(void)
{
    struct peer peer;
    struct weir_error error;
    struct weir_client *client = peer_connect(&peer, NULL);
    struct weir_request *request = ask(client, "under way");

    peer_read(&peer, WEIR__WIRE__REQUEST__BODY_SQL);
    peer_hang_up(&peer);
    CU_ASSERT_FALSE(succeeds(request, &error));
    EXPECT_ERROR(error, WEIR_ERROR_DISCONNECTED, "outcome is unknown: lost the connection");
    CU_ASSERT(!weir_client_process(client, NULL) && !weir_client_is_retrying(client, NULL));

    weir_request_free(ask(client, "forgotten"));
    struct weir_collection *collection = weir_collection_start(client, &(struct weir_query){.sql = ""}, NULL, NULL);
    request = ask(client, "last");
    CU_ASSERT(weir_client_process(client, NULL) && !weir_request_is_done(request));
    peer_accept_again(&peer);
    answer(&peer, "forgotten");
    peer_read(&peer, WEIR__WIRE__REQUEST__BODY_OPEN);
    answer(&peer, "last");
    CU_ASSERT(succeeds(request, NULL));
    peer_settle(&peer);
    weir_collection_close(collection);
    weir_client_close(client);
    peer_close(&peer);
}

static void a_loss_that_the_program_has_not_seen_costs_no_request(void)
{
    struct peer peer;
    struct weir_client *client = peer_connect(&peer, NULL);

    peer_hang_up(&peer);
    REQUIRE(poll(&(struct pollfd){.fd = weir_client_descriptor(client), .events = POLLIN}, 1, PATIENCE_MS) == 1);
    struct weir_request *request = ask(client, "after");
    peer_accept_again(&peer);
    answer(&peer, "after");
    CU_ASSERT(succeeds(request, NULL));
    weir_client_close(client);
    peer_close(&peer);
}

static void ask_again(struct weir_request *request, void *context)
{
    struct watcher *watcher = context;
    struct weir_error error;

    CU_ASSERT_FALSE(succeeds(request, &error));
    buffer_printf(&watcher->log, "[%s]", weir_code_name(error.code));
    weir_request_free(ask(watcher->peer.client, "again"));
}

static void the_callback_of_a_lost_request_may_ask_again(void)
{
    struct watcher watcher = {0};

    weir_request_on_done(ask(peer_connect(&watcher.peer, NULL), "first"), ask_again, &watcher);
    peer_accept_again(&watcher.peer);
    answer(&watcher.peer, "again");
    EXPECT_TEXT(buffer_string(&watcher.log), "[disconnected]");
    watcher_close(&watcher);
}

static void a_cancelled_request_is_never_sent(void)
{
    struct watcher watcher;

    watcher_open(&watcher, false);
    watcher_cut(&watcher);
    struct weir_request *request = ask(watcher.peer.client, "cancelled");
    weir_request_on_done(request, ask_again, &watcher);
    CU_ASSERT(weir_request_cancel(request, NULL));
    EXPECT_TEXT(buffer_string(&watcher.log), "[stale]");
    peer_accept_again(&watcher.peer);
    answer(&watcher.peer, "again");
    EXPECT_TEXT(buffer_string(&watcher.log), "[stale][unavailable]");
    watcher_close(&watcher);
}

static void work_that_finds_no_server_fails_unsent_but_for_a_started_collection(void)
{
    struct watcher watcher = {0};
    const struct weir_collection_options options = watcher_options(&watcher);
    const struct weir_query query = {.sql = "SELECT"};
    struct weir_error error;
    struct weir_client *client = peer_connect(&watcher.peer, &(struct weir_client_options){.connect_timeout_ms = 200});

    peer_go_down(&watcher.peer);
    RUN_UNTIL(client, !weir_client_process(client, NULL));
    watcher.collection = weir_collection_start(client, &query, &options, NULL);
    struct weir_request *request = ask(client, "too late");
    struct weir_load *load = weir_load_open(client, &(struct weir_load_options){.into = "t"}, NULL);
    CU_ASSERT_PTR_NULL(weir_collection_open(client, &query, &options, &error));
    EXPECT_ERROR(error, WEIR_ERROR_DISCONNECTED, "cannot connect");
    CU_ASSERT_FALSE(succeeds(request, &error));
    EXPECT_ERROR(error, WEIR_ERROR_DISCONNECTED, "not sent: cannot connect");
    CU_ASSERT(!weir_load_finish(load, &error) && error.code == WEIR_ERROR_DISCONNECTED);
    weir_load_close(load);

    REQUIRE(listen(watcher.peer.listener, 1) == 0);
    watcher_accept_again(&watcher);
    send_piece(&watcher, (struct piece){"i", "1", NULL, "a", .reset = true});
    EXPECT_TEXT(settled(&watcher), "a [stale][reset 1:>a][current]");
    watcher_close(&watcher);
}

static void a_load_waits_for_the_new_connection(void)
{
    struct peer peer, data;
    struct weir_client *client = peer_connect(&peer, NULL);

    peer_hang_up(&peer);
    RUN_UNTIL(client, !weir_client_process(client, NULL));
    struct weir_load *load = weir_load_open(client, &(struct weir_load_options){.into = "t"}, NULL);
    peer_accept_again(&peer);
    peer_accept_data(&peer, &data);
    EXPECT_TEXT(peer_read(&data, WEIR__WIRE__REQUEST__BODY_LOAD)->load->into, "t");
    weir_load_close(load);
    weir_client_close(client);
    peer_close(&peer);
    peer_close(&data);
}

static void closing_the_client_drops_what_waits(void)
{
    struct watcher watcher;
    struct weir_error error;

    watcher_open(&watcher, false);
    watcher_cut(&watcher);
    weir_request_free(ask(watcher.peer.client, "forgotten"));
    struct weir_request *requests[] = {ask(watcher.peer.client, "kept"),
                                       weir_request_await(watcher.collection, 5, 0, NULL),
                                       weir_request_await(watcher.collection, 0, 0, NULL)};
    watcher_close(&watcher);
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        CU_ASSERT_FALSE(succeeds(requests[i], &error));
        EXPECT_ERROR(error, WEIR_ERROR_DISCONNECTED, "the client is closed");
    }
}

UNIT_MAIN(UNIT_TEST(a_request_under_way_fails_and_later_ones_go_in_order),
          UNIT_TEST(a_loss_that_the_program_has_not_seen_costs_no_request),
          UNIT_TEST(the_callback_of_a_lost_request_may_ask_again), UNIT_TEST(a_cancelled_request_is_never_sent),
          UNIT_TEST(work_that_finds_no_server_fails_unsent_but_for_a_started_collection),
          UNIT_TEST(a_load_waits_for_the_new_connection), UNIT_TEST(closing_the_client_drops_what_waits))
