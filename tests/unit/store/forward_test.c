/* Two stores in one process, with the frames between them carried by hand. The follower applies no commit, so what has
 * succeeded is done only once it goes stale. */
#include "protocol/frame.h"
#include "store/db.h"
#include "store/forward_codec.h"
#include "store/forward_host.h"
#include "tests/unit/store/support.h"

#define WRITTEN(sql, wanted) EXPECT_TEXT(fixture_sql(&pair.writer, "%s", sql), wanted, sql)
#define OUTCOME(buffer, wanted) EXPECT_TEXT(buffer_string(&(buffer)), wanted, #buffer)

struct pair {
    struct fixture writer, follower;
    struct forwarder *forwarder;
    struct forward_host *host;
    bool stale;
    struct buffer outcomes[4];
};

static bool check_fresh(void *pair, struct error *error)
{
    return !((struct pair *)pair)->stale || error_set(error, ERROR_UNAVAILABLE, "stale");
}

static void ignore(void *context)
{
    (void)context;
}

static void settle(struct pair *pair)
{
    forwarder_tick(pair->forwarder);
    while (workers_poll(pair->follower.workers)) {
    }
}

static void connect_pair(struct pair *pair)
{
    REQUIRE((pair->host = forward_host_new(pair->writer.store, (struct once_renders){0}, ignore, NULL)) != NULL);
    REQUIRE(forwarder_link(pair->forwarder));
}

static void disconnect(struct pair *pair)
{
    forward_host_close(pair->host);
    pair->host = NULL;
    forwarder_unlink(pair->forwarder);
}

static void open_pair(struct pair *pair, int64_t wait_ms)
{
    struct forwarder_options forwarding = {wait_ms, {0}, check_fresh, ignore, pair};
    struct error error;

    *pair = (struct pair){0};
    fixture_open(&pair->writer, 64 * MIB);
    fixture_open(&pair->follower, 64 * MIB);
    struct store_options options = *store_options(pair->follower.store);
    options.path = pair->follower.path;
    options.clustered = true;
    store_close(pair->follower.store);
    REQUIRE((pair->follower.store = store_open(&options, &error)) != NULL);
    REQUIRE((pair->forwarder = forwarder_new(pair->follower.store, &forwarding, &error)) != NULL);
    fixture_sql(&pair->writer, "CREATE STREAM s (n LONG)");
}

static void close_pair(struct pair *pair)
{
    forward_host_close(pair->host);
    forwarder_free(pair->forwarder);
    fixture_close(&pair->follower);
    fixture_close(&pair->writer);
    for (size_t i = 0; i < COUNT_OF(pair->outcomes); i++)
        buffer_free(&pair->outcomes[i]);
}

static bool deliver(struct pair *pair, struct text frame, bool to_writer)
{
    struct arena arena = {0};
    struct error error;
    const Weir__Nodes__Message *message = node_frame_unpack(frame, &arena, &error);
    bool ok = message != NULL && (to_writer ? forward_host_take(pair->host, message, &error)
                                            : forwarder_take(pair->forwarder, message, &error));

    arena_free(&arena);
    return ok;
}

/* Carries at most `count` frames, and returns how many there were. */
static size_t carry(struct pair *pair, bool to_writer, size_t count)
{
    struct buffer frame = {0};
    size_t carried = 0;

    settle(pair);
    for (; carried < count &&
           (to_writer ? forwarder_next(pair->forwarder, &frame) : forward_host_next(pair->host, &frame));
         carried++) {
        deliver(pair, buffer_text(&frame), to_writer);
        buffer_clear(&frame);
    }
    buffer_free(&frame);
    fixture_drain(&pair->writer);
    settle(pair);
    return carried;
}

static void exchange(struct pair *pair)
{
    while (carry(pair, true, SIZE_MAX) + carry(pair, false, SIZE_MAX) > 0) {
    }
}

static void go_stale(struct pair *pair)
{
    pair->stale = true;
    settle(pair);
}

/* All have one origin. */
static struct ingest *prepare(struct pair *pair, size_t index, const char *file)
{
    struct ingest *ingest = fixture_decode(&pair->follower, "s", file, &pair->outcomes[index]);

    ingest->origin = pair;
    return ingest;
}

static void start_lines(struct pair *pair, size_t index, const char *file)
{
    struct ingest *ingest = prepare(pair, index, file);

    ingest->unacknowledged = true;
    ingest_start(ingest);
}

static void a_write_is_not_done_before_this_store_has_it_or_is_stale(void)
{
    struct pair pair;

    open_pair(&pair, 60000);
    connect_pair(&pair);
    ingest_start(prepare(&pair, 0, "n\n1\nx\n"));
    exchange(&pair);
    WRITTEN("SELECT n FROM s", "1");
    OUTCOME(pair.outcomes[0], "");
    go_stale(&pair);
    OUTCOME(pair.outcomes[0], "1/1");
    close_pair(&pair);
}

static void a_write_in_doubt_takes_those_behind_it_along(void)
{
    struct pair pair;

    open_pair(&pair, 60000);
    connect_pair(&pair);
    ingest_start(prepare(&pair, 0, "n\n1\n"));
    ingest_start(prepare(&pair, 1, "n\n2\n"));
    carry(&pair, true, 1);
    disconnect(&pair);
    connect_pair(&pair);
    exchange(&pair);
    OUTCOME(pair.outcomes[0], "unavailable: the write may have been applied...");
    OUTCOME(pair.outcomes[1], "unavailable: the write was not applied...");
    WRITTEN("SELECT n FROM s", "1");
    close_pair(&pair);
}

static void after_a_farewell_writes_are_sent_again(void)
{
    struct pair pair;

    open_pair(&pair, 60000);
    connect_pair(&pair);
    ingest_start(prepare(&pair, 0, "n\n1\n"));
    ingest_start(prepare(&pair, 1, "n\n2\n"));
    carry(&pair, true, 1);
    forward_host_retire(pair.host);
    exchange(&pair);
    EXPECT(forward_host_has_ended(pair.host), "the farewell is out");
    disconnect(&pair);
    connect_pair(&pair);
    exchange(&pair);
    go_stale(&pair);
    OUTCOME(pair.outcomes[0], "1/0");
    OUTCOME(pair.outcomes[1], "1/0");
    WRITTEN("SELECT n FROM s", "1;2");
    close_pair(&pair);
}

static void lines_outlast_the_wait_and_are_stored_once(void)
{
    struct pair pair;

    open_pair(&pair, 0);
    connect_pair(&pair);
    start_lines(&pair, 0, "n\n1\n");
    start_lines(&pair, 1, "n\n2\n");
    carry(&pair, true, 1);
    disconnect(&pair);
    ingest_start(fixture_decode(&pair.follower, "s", "n\n9\n", &pair.outcomes[2]));
    settle(&pair);
    OUTCOME(pair.outcomes[2], "unavailable: the write was not applied: no writer could be reached...");
    go_stale(&pair);
    pair.stale = false;
    connect_pair(&pair);
    exchange(&pair);
    WRITTEN("SELECT n FROM s", "1;2");
    close_pair(&pair);
}

static void lines_that_fail_do_not_stop_later_ones(void)
{
    struct pair pair;

    open_pair(&pair, 60000);
    connect_pair(&pair);
    start_lines(&pair, 0, "n\n1\n");
    struct ingest *refused = prepare(&pair, 1, "n\n2\n");
    refused->unacknowledged = refused->remove = true;
    ingest_start(refused);
    start_lines(&pair, 2, "n\n3\n");
    exchange(&pair);
    go_stale(&pair);
    OUTCOME(pair.outcomes[1], "invalid: ...");
    OUTCOME(pair.outcomes[2], "1/0");
    WRITTEN("SELECT n FROM s", "1;3");
    close_pair(&pair);
}

static void a_flood_fills_the_follower_and_not_the_link(void)
{
    struct pair pair;
    struct buffer file = {0};
    size_t started = 0;

    open_pair(&pair, 60000);
    connect_pair(&pair);
    buffer_printf(&file, "n,pad\n1,%1000000s\n", "x");
    for (; started < 100 && !store_is_full(pair.follower.store); started++)
        ingest_start(fixture_decode(&pair.follower, "s", buffer_string(&file), NULL));
    size_t sent = carry(&pair, true, SIZE_MAX);
    EXPECT(started < 100 && sent > 1 && sent <= MAX_FORWARDED_BYTES / 1000000 + 1, "%zu of %zu went", sent, started);
    EXPECT(!forward_host_is_full(pair.host), "it keeps to its bounds");
    buffer_free(&file);
    close_pair(&pair);
}

/* ---- Damage */

static bool decodes(struct pair *pair, struct text frame)
{
    struct store *store = pair->writer.store;
    struct arena arena = {0};
    struct error error;
    struct account_change change;
    struct result result = {0};
    struct forward receipt = {.ingest = ingest_new(store)};
    const Weir__Nodes__Message *message = node_frame_unpack(frame, &arena, &error);
    bool ok = false;

    if (message != NULL && message->body_case == WEIR__NODES__MESSAGE__BODY_WRITE) {
        const Weir__Nodes__Write *write = message->write;
        struct ingest *ingest = write->kind_case == WEIR__NODES__WRITE__KIND_INGEST
                                    ? forward_decode_ingest(store, write, NULL, &error)
                                    : NULL;
        struct request *request =
            write->kind_case == WEIR__NODES__WRITE__KIND_SQL ? forward_decode_sql(store, write, NULL, &error) : NULL;
        ok = ingest != NULL || request != NULL ||
             (write->kind_case == WEIR__NODES__WRITE__KIND_ACCOUNT_CHANGE &&
              forward_decode_change(write->account_change, &change, &error));
        ingest_free(ingest);
        if (request != NULL)
            request_abandon(request);
    } else if (message != NULL && message->body_case == WEIR__NODES__MESSAGE__BODY_PIECE) {
        ok = forward_decode_piece(message->piece, &result, pair->writer.path, &error);
    } else if (message != NULL && message->body_case == WEIR__NODES__MESSAGE__BODY_OUTCOME) {
        ok = forward_decode_outcome(message->outcome, &receipt, &error) &&
             forward_decode_outcome(message->outcome, &(struct forward){.result = &result}, &error);
    }
    ingest_free(receipt.ingest);
    result_free(&result);
    arena_free(&arena);
    return ok;
}

/* A changed byte may leave a message that makes sense, so there the sanitizers are the judge. */
static void damage(struct pair *pair, struct buffer *frame, const char *name)
{
    size_t refused = 0;

    EXPECT(decodes(pair, buffer_text(frame)), "%s, whole", name);
    for (size_t at = FRAME_HEADER_BYTES; at < frame->size; at++) {
        EXPECT(!decodes(pair, (struct text){frame->bytes, at}), "%s, cut at %zu", name, at);
        for (unsigned bit = 0; bit < 8; bit++) {
            frame->bytes[at] = (char)(frame->bytes[at] ^ (1 << bit));
            refused += !decodes(pair, buffer_text(frame));
            frame->bytes[at] = (char)(frame->bytes[at] ^ (1 << bit));
        }
    }
    EXPECT(refused > 0, "%s, changed", name);
    buffer_free(frame);
}

static void cut_and_damaged_messages_are_refused(void)
{
    struct pair pair;
    struct buffer frame = {0};
    struct error error;
    struct forward_label label = {7, "producer", 3};
    struct account_change change = {.action = ACCOUNT_ADD, .name = "ann", .role = ROLE_READ};
    struct deadline deadline = {0};

    open_pair(&pair, 0);
    struct ingest *ingest = prepare(&pair, 0, "{\"n\": 1, \"t\": \"a\"}\n{\"n\": 2.5}\nbad\n");
    struct batch *rows = ingest->records.rows;
    struct query query = {.sql = text_of("INSERT INTO t VALUES (?, ?)"), .parameters = rows, .user = "ann"};
    REQUIRE(forward_encode_write(&(struct forward){.ingest = ingest}, &label, &frame, &error));
    damage(&pair, &frame, "an ingest");
    REQUIRE(forward_encode_write(&(struct forward){.query = query, .deadline = &deadline}, &label, &frame, &error));
    damage(&pair, &frame, "SQL");
    REQUIRE(forward_encode_write(&(struct forward){.change = &change}, &label, &frame, &error));
    damage(&pair, &frame, "a change of users");
    REQUIRE(forward_encode_piece(1, &(struct result_piece){rows, 0, 2, false}, &frame, &error));
    damage(&pair, &frame, "a piece");
    REQUIRE(forward_encode_outcome(&(struct forward_answer){.id = 1, .ingest = ingest}, &frame, &error));
    damage(&pair, &frame, "a receipt");
    ingest_free(ingest);
    close_pair(&pair);
}

UNIT_MAIN(UNIT_TEST(a_write_is_not_done_before_this_store_has_it_or_is_stale),
          UNIT_TEST(a_write_in_doubt_takes_those_behind_it_along), UNIT_TEST(after_a_farewell_writes_are_sent_again),
          UNIT_TEST(lines_outlast_the_wait_and_are_stored_once), UNIT_TEST(lines_that_fail_do_not_stop_later_ones),
          UNIT_TEST(a_flood_fills_the_follower_and_not_the_link), UNIT_TEST(cut_and_damaged_messages_are_refused))
