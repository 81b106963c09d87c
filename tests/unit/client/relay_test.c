/* Collections of a real server, seen through a relay that cuts the connection. The relay shares the test's thread. */
#include "tests/unit/client/running.h"
#include "tests/unit/client/support.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>

#define UNLIMITED SIZE_MAX
#define TABLE_SQL "CREATE TABLE t (id INTEGER PRIMARY KEY, v); INSERT INTO t VALUES (1, 0), (2, 0), (3, 0)"
#define SELECT_SQL "SELECT * FROM t ORDER BY v, id"

struct relay {
    struct running running; /* its client is the writer, which is never cut */
    struct peer front;      /* its client is the watcher */
    int back;
    size_t bytes_left; /* from the server, before the cut */

    struct weir_collection *collection;
    int pushes, resets, stales, currents;
    struct buffer shown, expected;
};

static void cut(struct relay *relay)
{
    peer_hang_up(&relay->front);
    if (relay->back >= 0)
        close(relay->back);
    relay->back = -1;
    relay->bytes_left = UNLIMITED;
}

static void join(struct relay *relay)
{
    const struct sockaddr_in server = {.sin_family = AF_INET,
                                       .sin_port = htons(server_addresses(relay->running.server)->client_port),
                                       .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int on = 1;

    cut(relay);
    relay->front.socket = accept4(relay->front.listener, NULL, NULL, SOCK_NONBLOCK);
    relay->back = socket(AF_INET, SOCK_STREAM, 0);
    REQUIRE(connect(relay->back, (const struct sockaddr *)&server, sizeof server) == 0);
    setsockopt(relay->front.socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(relay->back, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

static void pass_replies(struct relay *relay)
{
    char bytes[16384];
    ssize_t size = read(relay->back, bytes, MIN(sizeof bytes, relay->bytes_left));

    if (size > 0) {
        peer_write(&relay->front, (struct text){bytes, (size_t)size});
        relay->bytes_left -= (size_t)size;
    }
    if (size <= 0 || relay->bytes_left == 0)
        cut(relay);
}

static void pass_requests(struct relay *relay)
{
    char bytes[16384];
    ssize_t size = read(relay->front.socket, bytes, sizeof bytes);

    if (size <= 0 || send(relay->back, bytes, (size_t)size, MSG_NOSIGNAL) != size)
        cut(relay);
}

#define RELAY_UNTIL(relay, condition) \
    while (!(condition))              \
    relay_once(relay)

static void relay_once(struct relay *relay)
{
    struct pollfd watched[] = {{weir_client_descriptor(relay->front.client), POLLIN, 0},
                               {relay->front.socket, POLLIN, 0},
                               {relay->back, POLLIN, 0},
                               {relay->front.listener, POLLIN, 0}};

    REQUIRE(poll(watched, COUNT_OF(watched), PATIENCE_MS) > 0);
    if (watched[0].revents != 0)
        weir_client_process(relay->front.client, NULL);
    else if (watched[1].revents != 0)
        pass_requests(relay);
    else if (watched[2].revents != 0)
        pass_replies(relay);
    else
        join(relay);
}

static void count_push(struct weir_collection *collection, const struct weir_push *push, void *context)
{
    (void)collection;
    ((struct relay *)context)->pushes++;
    ((struct relay *)context)->resets += push->reset;
}

static void count_stale(struct weir_collection *collection, const struct weir_error *reason, void *context)
{
    (void)collection, (void)reason;
    ((struct relay *)context)->stales++;
}

static void count_current(struct weir_collection *collection, void *context)
{
    (void)collection;
    ((struct relay *)context)->currents++;
}

/* Takes a new client, whose pauses start short. */
static void watch(struct relay *relay, const char *sql, struct weir_collection_options options)
{
    options.on_push = count_push;
    options.on_stale = count_stale;
    options.on_current = count_current;
    options.context = relay;
    weir_collection_close(relay->collection);
    weir_client_close(relay->front.client);
    relay->front.client = weir_client_start(relay->front.address, NULL, NULL);
    relay->collection = weir_collection_start(relay->front.client, &(struct weir_query){.sql = sql}, &options, NULL);
    RELAY_UNTIL(relay, weir_collection_is_ready(relay->collection));
    relay->pushes = relay->resets = relay->stales = relay->currents = 0;
}

static void relay_open(struct relay *relay)
{
    *relay = (struct relay){.back = -1, .bytes_left = UNLIMITED};
    running_start(&relay->running);
    running_sql(&relay->running, TABLE_SQL);
    peer_listen(&relay->front);
}

static void relay_close(struct relay *relay)
{
    cut(relay);
    weir_collection_close(relay->collection);
    weir_client_close(relay->front.client);
    peer_close(&relay->front);
    running_stop(&relay->running);
    buffer_free(&relay->shown);
    buffer_free(&relay->expected);
}

static uint64_t write_sql(struct relay *relay, const char *sql)
{
    struct weir_result *result = running_query(&relay->running, sql);
    uint64_t seq = weir_result_seq(result);

    weir_result_free(result);
    return seq;
}

static bool await(struct relay *relay, uint64_t seq, struct weir_error *error)
{
    struct weir_request *request = weir_request_await(relay->collection, seq, PATIENCE_MS, error);

    REQUIRE(request != NULL);
    RELAY_UNTIL(relay, weir_request_is_done(request));
    struct weir_result *result = weir_request_finish(request, error);
    bool shown = result != NULL;
    weir_result_free(result);
    return shown;
}

static bool equals_its_query(struct relay *relay)
{
    struct weir_result *result = running_query(&relay->running, SELECT_SQL);

    show_result(&relay->expected, result);
    weir_result_free(result);
    return strcmp(show_collection(&relay->shown, relay->collection), buffer_string(&relay->expected)) == 0;
}

/* Cuts the push of `sql` at places up to its end, `stride` bytes apart. */
static void cut_pushes(struct relay *relay, const char *sql, size_t stride)
{
    bool was_whole = false;
    size_t place = 0;

    for (; !was_whole; place += stride) {
        watch(relay, SELECT_SQL, (struct weir_collection_options){0});
        CU_ASSERT(equals_its_query(relay));
        relay->bytes_left = place;
        uint64_t seq = write_sql(relay, sql);
        RELAY_UNTIL(relay, relay->stales + relay->pushes > 0);
        was_whole = relay->pushes > 0;
        EXPECT(was_whole || strcmp(show_collection(&relay->shown, relay->collection), relay->expected.bytes) == 0,
               "a cut at %zu changed the copy", place);
        if (was_whole)
            cut(relay);
        RELAY_UNTIL(relay, relay->currents > 0);
        EXPECT(await(relay, seq, NULL) && equals_its_query(relay), "after a cut at %zu", place);
        EXPECT(relay->pushes == 1 && relay->resets == 0 && relay->stales == 1 && relay->currents == 1,
               "a cut at %zu gave %d pushes, %d of them resets", place, relay->pushes, relay->resets);
    }
    EXPECT(place > 5 * stride, "the push had under %zu bytes", place);
}

static void a_push_cut_at_any_byte_comes_once_and_whole(void)
{
    struct relay relay;

    relay_open(&relay);
    cut_pushes(&relay, "UPDATE t SET v = 3 - v WHERE id = 1", 1);
    relay_close(&relay);
}

static void so_does_a_push_of_many_pieces(void)
{
    struct relay relay;

    relay_open(&relay);
    write_sql(&relay, "WITH RECURSIVE n(i) AS (SELECT 4 UNION ALL SELECT i + 1 FROM n WHERE i < 3000) "
                      "INSERT INTO t SELECT i, hex(randomblob(100)) FROM n");
    cut_pushes(&relay, "UPDATE t SET v = hex(randomblob(100))", 100003);
    relay_close(&relay);
}

static void restart(struct relay *relay, const char *sql)
{
    running_bring_down(&relay->running);
    running_bring_up(&relay->running);
    write_sql(relay, sql);
}

static void a_restart_brings_a_reset_with_new_columns_or_the_end(void)
{
    struct relay relay;
    struct weir_error error;

    relay_open(&relay);
    watch(&relay, SELECT_SQL, (struct weir_collection_options){.durable = true});
    restart(&relay, "ALTER TABLE t ADD COLUMN note DEFAULT 'new'; DELETE FROM t WHERE id = 2");
    CU_ASSERT(await(&relay, 0, NULL) && relay.resets == 1 && relay.stales == 1 && relay.currents == 1);
    EXPECT_TEXT(show_collection(&relay.shown, relay.collection), "1|0|new 3|0|new");
    EXPECT_TEXT(weir_columns_name(weir_collection_columns(relay.collection), 2), "note");

    restart(&relay, "DROP TABLE t");
    CU_ASSERT(!await(&relay, 0, &error) && !weir_collection_check(relay.collection, NULL));
    EXPECT_ERROR(error, WEIR_ERROR_NOT_FOUND, "t");
    EXPECT_TEXT(show_collection(&relay.shown, relay.collection), "1|0|new 3|0|new");
    relay_close(&relay);
}

static void a_write_whose_answer_is_lost_is_stored_once(void)
{
    const struct weir_query insert = {.sql = "INSERT INTO t (v) VALUES ('mine')"};
    struct relay relay;
    struct weir_error error;

    relay_open(&relay);
    watch(&relay, SELECT_SQL, (struct weir_collection_options){0});
    relay.bytes_left = 1;
    struct weir_request *request = weir_request_query(relay.front.client, &insert, NULL);
    RELAY_UNTIL(&relay, weir_request_is_done(request));
    CU_ASSERT_PTR_NULL(weir_request_finish(request, &error));
    EXPECT_ERROR(error, WEIR_ERROR_DISCONNECTED, "outcome is unknown");
    weir_request_free(weir_request_query(relay.front.client, &insert, NULL));
    CU_ASSERT(await(&relay, 0, NULL));
    EXPECT_TEXT(show_collection(&relay.shown, relay.collection), "1|0 2|0 3|0 4|mine 5|mine");
    relay_close(&relay);
}

/* The timeout is below the period of unasked progress, which would also end the wait. */
static void a_blocked_wait_sees_the_own_write_whether_or_not_it_changes_the_copy(void)
{
    static const struct weir_collection_options variants[] = {{0}, {.durable = true}, {.every_ms = 20}};
    const struct weir_query query = {.sql = "SELECT sum(v) AS total FROM t WHERE id < 3"};
    struct relay relay;
    int64_t total = 0;

    relay_open(&relay);
    for (size_t i = 0; i < COUNT_OF(variants); i++) {
        struct weir_collection *sum = weir_collection_open(relay.running.client, &query, &variants[i], NULL);

        for (int round = 0; round < 5; round++) {
            CU_ASSERT(weir_collection_await(sum, write_sql(&relay, "UPDATE t SET v = v + 1 WHERE id = 1"), 5000, NULL));
            CU_ASSERT_EQUAL(weir_row_integer(weir_collection_row(sum, 0), "total"), ++total);
            uint64_t seq = write_sql(&relay, "UPDATE t SET v = v + 1 WHERE id = 3");
            CU_ASSERT(weir_collection_await(sum, seq, 5000, NULL) && weir_collection_seq(sum) >= seq);
        }
        weir_collection_close(sum);
    }
    relay_close(&relay);
}

UNIT_MAIN(UNIT_TEST(a_push_cut_at_any_byte_comes_once_and_whole), UNIT_TEST(so_does_a_push_of_many_pieces),
          UNIT_TEST(a_restart_brings_a_reset_with_new_columns_or_the_end),
          UNIT_TEST(a_write_whose_answer_is_lost_is_stored_once),
          UNIT_TEST(a_blocked_wait_sees_the_own_write_whether_or_not_it_changes_the_copy))
