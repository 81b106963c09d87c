/* What operators do at their bounds, where the random test seldom comes. */
#include "base/bounds.h"
#include "notify/plan/plan.h"
#include "tests/unit/notify/support.h"

#include <inttypes.h>

#define SCHEMA                                                                                           \
    "CREATE TABLE t (id INTEGER PRIMARY KEY, g INTEGER, v); CREATE TABLE names (g INTEGER PRIMARY KEY, " \
    "name TEXT); CREATE STREAM s (ts TIMESTAMP, g LONG, n LONG); INSERT INTO names VALUES (0, 'even'), (1, 'odd')"
#define COUNTING "WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c LIMIT %d) "

static struct watching *start(size_t result_bytes)
{
    struct watching *watching = watching_start(SCHEMA, 64 * MIB);

    subscriber_free(watching->subscriber);
    notify_free(watching->notify);
    watching->fixture.result_bytes = result_bytes;
    fixture_reopen(&watching->fixture);
    watching_subscribe(watching);
    return watching;
}

static void change(struct watching *watching, const char *sql)
{
    EXPECT_TEXT(fixture_sql(&watching->fixture, "%s", sql), "", sql);
    watching_settle(watching);
}

static void fill(struct watching *watching, int count, const char *insert)
{
    EXPECT_TEXT(fixture_sql(&watching->fixture, COUNTING "%s FROM c", count, insert), "", insert);
    watching_settle(watching);
}

static void open_query(struct watching *watching, const char *sql)
{
    watching_open(watching, 0, sql);
    watching_settle(watching);
}

/* The copy is the query's answer, by this plan, after so many reruns and one reset. */
static void expect_state(struct watching *watching, const char *sql, const char *summary, uint64_t reruns)
{
    struct collection_status status = subscriber_inspect(watching->subscriber, 0);
    char *got = copy_show(&watching->copies[0]);
    char *wanted = copy_canonical(fixture_sql(&watching->fixture, "%s", sql), watching->copies[0].ordered);

    EXPECT_TEXT(got, wanted, sql);
    EXPECT_TEXT(status.plan->summary, summary, sql);
    EXPECT(status.reruns == reruns && watching->copies[0].resets == 1, "%s: %" PRIu64 " reruns, %d resets", sql,
           status.reruns, watching->copies[0].resets);
    free(got);
    free(wanted);
}

static void spare_rows_grow_as_they_run_out(void)
{
    static const struct {
        const char *sql, *summary;
    } cases[] = {
        {"SELECT id FROM t ORDER BY v LIMIT 3 OFFSET 1", "scan top"},
        {"SELECT min(v) FROM t", "scan top group"},
        {"SELECT g, id, min(v) FROM t GROUP BY g", "scan group"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct watching *watching = start(64 * MIB);
        notify_tune(watching->notify, (struct notify_tuning){2, UINT32_MAX});
        fill(watching, 2000, "INSERT INTO t SELECT i, i % 2, i");
        open_query(watching, cases[i].sql);
        /* That is past 2 and then past 32 spare rows, and not past 512. */
        for (int round = 0; round < 60; round++)
            change(watching, "DELETE FROM t WHERE id IN (SELECT id FROM t ORDER BY v LIMIT 2)");
        expect_state(watching, cases[i].sql, cases[i].summary, 2);
        watching_stop(watching);
    }
}

static void old_rows_leave_without_a_reload(void)
{
    static const char *const queries[] = {
        "SELECT g, n, max(ts) FROM s GROUP BY g",
        "SELECT n % 3, count(*), avg(n) FROM s GROUP BY 1",
        "SELECT g, min(g), count(*) FROM s GROUP BY g",
    };

    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        struct watching *watching = start(64 * KIB);
        notify_tune(watching->notify, (struct notify_tuning){4, UINT32_MAX});
        open_query(watching, queries[i]);
        fill(watching, 20000, "INSERT INTO s SELECT datetime(i, 'unixepoch'), i % 2, i");
        change(watching, "DELETE FROM s WHERE n < 15000");
        expect_state(watching, queries[i], "scan group", 0);
        watching_stop(watching);
    }
}

static void a_join_lets_go_of_a_large_stream(void)
{
    static const char sql[] = "SELECT name, sum(n) FROM names JOIN s USING (g) GROUP BY name";
    struct watching *watching = start(64 * KIB);

    open_query(watching, sql);
    fill(watching, 100, "INSERT INTO s SELECT datetime(i, 'unixepoch'), i % 2, i");
    change(watching, "UPDATE names SET name = upper(name)");
    expect_state(watching, sql, "scan scan join group", 0);
    fill(watching, 5000, "INSERT INTO s SELECT datetime(i, 'unixepoch'), i % 3, i");
    change(watching, "DELETE FROM s WHERE n % 7 = 0");
    expect_state(watching, sql, "scan scan join group", 0);
    change(watching, "INSERT INTO names VALUES (2, 'ODD')");
    change(watching, "DELETE FROM s WHERE n % 5 = 0");
    expect_state(watching, sql, "scan scan join group", 1);
    watching_stop(watching);
}

static void one_row_with_many_partners_needs_no_reload(void)
{
    static const char sql[] =
        "SELECT name, count(*), sum(v) FROM t LEFT JOIN names ON names.g = t.g AND name <> v GROUP BY 1";
    struct watching *watching = start(64 * MIB);

    fill(watching, 9000, "INSERT INTO t SELECT i, i % 2, i");
    open_query(watching, sql);
    change(watching, "UPDATE names SET name = 'other' WHERE g = 1; DELETE FROM names WHERE g = 0");
    expect_state(watching, sql, "scan scan join group", 0);
    watching_stop(watching);
}

static void long_values_need_no_reload(void)
{
    static const char *const queries[] = {"SELECT id, length(v || 'x') FROM t", "SELECT sum(length(v || 'x')) FROM t"};

    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        struct watching *watching = start(64 * MIB);
        open_query(watching, queries[i]);
        change(watching, "INSERT INTO t VALUES (1, 0, 'short'), (2, 0, hex(zeroblob(100000))), (3, 0, '')");
        change(watching, "DELETE FROM t WHERE id < 3");
        expect_state(watching, queries[i], i == 0 ? "scan" : "scan group", 0);
        watching_stop(watching);
    }
}

static void rows_come_and_go_with_the_clock(void)
{
    static const char sql[] = "SELECT g, count(*), min(n) FROM s WHERE ts BETWEEN datetime('now', '-10 seconds') AND "
                              "CURRENT_TIMESTAMP GROUP BY g";
    struct watching *watching = start(64 * MIB);

    fill(watching, 60, "INSERT INTO s SELECT datetime('now', (i - 30) || ' seconds'), i % 2, i");
    open_query(watching, sql);
    for (int second = 0; second < 45; second++) {
        expect_state(watching, sql, "scan clock clock group", 0);
        watching->fixture.now_s++;
        watching_settle(watching);
    }
    EXPECT(watching->copies[0].count == 0, "%zu groups are left", watching->copies[0].count);
    watching->fixture.now_s -= 20;
    watching_settle(watching);
    expect_state(watching, sql, "scan clock clock group", 1);
    watching_stop(watching);
}

static void operators_past_the_limit_give_way_to_a_rerun(void)
{
    struct watching *watching = start(64 * KIB);

    open_query(watching, "SELECT count(DISTINCT v) FROM t");
    fill(watching, 5000, "INSERT INTO t SELECT i, 0, i");
    char *got = copy_show(&watching->copies[0]);
    const char *fallback = subscriber_inspect(watching->subscriber, 0).plan->fallback;
    EXPECT_TEXT(got, "5000;", "the count");
    EXPECT(fallback != NULL && strstr(fallback, "--result-memory") != NULL, "the reason is %s", fallback);
    free(got);
    watching_stop(watching);
}

static void what_sqlite_refuses_ends_the_collection(void)
{
    static const struct {
        const char *sql, *insert, *error;
    } cases[] = {
        {"SELECT v, count(*) FROM t GROUP BY v", "INSERT INTO t SELECT i, 0, i", "--result-memory"},
        {"SELECT * FROM t ORDER BY v", "INSERT INTO t SELECT i, 0, i", "--result-memory"},
        {"SELECT a.id FROM t a JOIN t b USING (g)", "INSERT INTO t SELECT i, 0, i", "--result-memory"},
        {"SELECT sum(v) FROM t", "INSERT INTO t SELECT i, 0, 9223372036854775807", "integer overflow"},
        {"SELECT max(json(v)) FROM t GROUP BY g", "INSERT INTO t SELECT i, 0, 'no'", "malformed JSON"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct watching *watching = start(64 * KIB);
        open_query(watching, cases[i].sql);
        fill(watching, 5000, cases[i].insert);
        const char *message = watching->copies[0].error.message;
        EXPECT(strstr(message, cases[i].error) != NULL, "%s: \"%s\"", cases[i].sql, message);
        watching_stop(watching);
    }
}

UNIT_MAIN(UNIT_TEST(spare_rows_grow_as_they_run_out), UNIT_TEST(old_rows_leave_without_a_reload),
          UNIT_TEST(a_join_lets_go_of_a_large_stream), UNIT_TEST(one_row_with_many_partners_needs_no_reload),
          UNIT_TEST(long_values_need_no_reload), UNIT_TEST(rows_come_and_go_with_the_clock),
          UNIT_TEST(operators_past_the_limit_give_way_to_a_rerun), UNIT_TEST(what_sqlite_refuses_ends_the_collection))
