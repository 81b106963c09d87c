/* weir_collections over a listing that the test makes up. */
#include "base/bounds.h"
#include "store/inspector.h"
#include "tests/unit/store/support.h"

#include <poll.h>

#define MANY 20000

static struct fixture fixture;

static struct listing {
    uint64_t count, listed;
    unsigned started_count;
} listing;

#define SQL(sql, wanted) EXPECT_TEXT(fixture_sql(&fixture, "%s", sql), wanted, sql)

static void start_listing(void *context)
{
    (void)context;
    listing.listed = 0;
    listing.started_count++;
}

static bool list_next(void *context, struct collection_facts *facts)
{
    (void)context;
    *facts = (struct collection_facts){.id = ++listing.listed,
                                       .sql = text_of("SELECT 1"),
                                       .subscriber_count = 2,
                                       .row_count = 3,
                                       .memory_bytes = 4,
                                       .plan = "rerun",
                                       .fallback = listing.listed == 1 ? "why" : NULL,
                                       .push_count = 5,
                                       .rerun_count = listing.started_count,
                                       .cost_ns = 1500000};
    return listing.listed <= listing.count;
}

static void open_with(uint64_t count)
{
    listing = (struct listing){.count = count};
    fixture_open(&fixture, 64 * MIB);
    store_inspect(fixture.store, (struct store_inspector){.start_listing = start_listing, .list_next = list_next});
}

static void each_statement_sees_one_fresh_listing(void)
{
    open_with(2);
    SQL("CREATE TABLE t (n); SELECT count(*) FROM weir_streams", "1");
    CU_ASSERT_EQUAL(listing.started_count, 0);
    SQL("SELECT * FROM weir_collections",
        "1,\"SELECT 1\",2,3,4,\"rerun\",\"why\",5,1,1.5;2,\"SELECT 1\",2,3,4,\"rerun\",null,5,1,1.5");
    SQL("SELECT count(*), min(a.reruns), max(b.reruns) FROM weir_collections a, weir_collections b", "4,2,2");
    SQL("INSERT INTO t SELECT reruns FROM weir_collections; SELECT n, reruns FROM t, weir_collections WHERE id = "
        "t.rowid",
        "3,4;3,4");
    store_inspect(fixture.store, (struct store_inspector){0});
    SQL("SELECT count(*) FROM weir_collections", "0");
    SQL("EXPLAIN WATCH SELECT 1", "unavailable: ...");
    fixture_close(&fixture);
}

/* Keeps the first value, or the error's code made negative. */
static void keep_outcome(void *outcome, struct result *result, const struct error *error)
{
    *(int64_t *)outcome = error ? -(int64_t)error->code : batch_get(result->rows, 0, 0).integer;
}

static struct request *start(const char *sql, int64_t *outcome)
{
    struct error error;
    struct request *request = request_new(fixture.store, &(struct query){.sql = text_of(sql)}, &error);

    REQUIRE(request != NULL);
    request_start(request, keep_outcome, outcome);
    return request;
}

static void a_turn_lists_a_slice(void)
{
    int64_t counts[8] = {0};
    unsigned turns_within_listing = 0;

    open_with(MANY);
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        start("SELECT count(DISTINCT id) FROM weir_collections", &counts[i]);
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        for (; counts[i] == 0; workers_wait(fixture.workers))
            turns_within_listing += listing.listed > 0 && listing.listed < MANY;
        CU_ASSERT_EQUAL(counts[i], MANY);
    }
    CU_ASSERT(turns_within_listing >= 10);
    fixture_close(&fixture);
}

static void a_waiting_statement_can_be_cancelled(void)
{
    int64_t outcome = 0;

    open_with(MANY);
    struct request *request = start("SELECT count(*) FROM weir_collections", &outcome);
    while (listing.listed == 0)
        workers_wait(fixture.workers);
    request_cancel(request);
    /* The listing cannot end while the loop waits here, so only the cancellation ends the statement. */
    while (outcome == 0) {
        REQUIRE(poll(&(struct pollfd){.fd = workers_descriptor(fixture.workers), .events = POLLIN}, 1, -1) == 1);
        workers_poll(fixture.workers);
    }
    CU_ASSERT(outcome == -ERROR_UNAVAILABLE && listing.listed < MANY);
    fixture_close(&fixture);
}

static void closing_serves_a_write_that_waits(void)
{
    int64_t outcome = 0;

    open_with(MANY);
    start("CREATE TABLE t AS SELECT id FROM weir_collections; SELECT count(*) FROM t", &outcome);
    fixture_close(&fixture);
    CU_ASSERT_EQUAL(outcome, MANY);
}

UNIT_MAIN(UNIT_TEST(each_statement_sees_one_fresh_listing), UNIT_TEST(a_turn_lists_a_slice),
          UNIT_TEST(a_waiting_statement_can_be_cancelled), UNIT_TEST(closing_serves_a_write_that_waits))
