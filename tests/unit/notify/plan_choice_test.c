/* Queries at the edge of what the planner takes, each reduced from a case of random_test.c. */
#include "base/bounds.h"
#include "notify/plan/plan.h"
#include "tests/unit/notify/support.h"

static const struct {
    const char *name, *query, *summary;
} cases[] = {
    {"a filtered max beside a key of several spellings", "SELECT s, max(i) FILTER (WHERE i < 2) FROM t GROUP BY s",
     "scan group"},
    {"a filtered max beside a column that is no key", "SELECT s, max(i) FILTER (WHERE i < 2) FROM t", "rerun"},
    {"SQLite converts the text of a UNION ALL that it stores",
     "SELECT x FROM t LEFT JOIN (SELECT i AS x, i AS k FROM t UNION ALL SELECT n, i FROM t) ON k = i", "rerun"},
    {"and likewise its numbers", "WITH w AS MATERIALIZED (SELECT n FROM t UNION ALL SELECT i FROM t) SELECT * FROM w",
     "rerun"},
    {"and the text of an expression",
     "WITH w AS MATERIALIZED (SELECT i FROM t UNION ALL SELECT trim(n) FROM t) SELECT * FROM w", "rerun"},
    {"text may be united with text",
     "SELECT * FROM (SELECT n FROM t UNION ALL SELECT 'x' FROM t UNION ALL SELECT n || 1 FROM t)",
     "scan scan scan union"},
    {"a row that one clock bound kept from the load leaves another",
     "SELECT n FROM t WHERE i > unixepoch() * 0 AND n > unixepoch() * 0", "scan clock clock"},
    {"an expression may be united with a column", "SELECT sum(i) FROM (SELECT i FROM t UNION ALL SELECT -i * 2 FROM t)",
     "scan scan union group"},
    {"a rowid made text takes the other side's collation", "SELECT i FROM t WHERE CAST(rowid AS TEXT) = r", "scan"},
    {"also as a join's key", "SELECT k.id, t.i FROM t CROSS JOIN k ON CAST(+k.id AS TEXT) = t.r", "scan scan join"},
    {"a rowid leaves a compound's order to the next part", "SELECT id FROM k UNION ALL SELECT s FROM t ORDER BY 1",
     "scan scan union"},
};

static void each_gets_its_plan_and_the_answer_of_sqlite(void)
{
    struct watching *watching =
        watching_start("CREATE TABLE t (i INTEGER, n TEXT, s TEXT COLLATE NOCASE, r TEXT COLLATE RTRIM);"
                       "CREATE TABLE k (id INTEGER PRIMARY KEY); INSERT INTO k VALUES (2), (3);"
                       "INSERT INTO t VALUES (0, '5', 'A', '1'), (3, '6', 'B', '2 ')",
                       64 * MIB);

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        watching_open(watching, i, cases[i].query);
    watching_settle(watching);
    EXPECT_TEXT(fixture_sql(&watching->fixture, "INSERT INTO t VALUES (1, '7', 'a', '3  '); DELETE FROM t WHERE i = 0"),
                "", "the write");
    watching_settle(watching);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct collection_status status = subscriber_inspect(watching->subscriber, i);
        char *got = copy_show(&watching->copies[i]);
        char *wanted =
            copy_canonical(fixture_read_file(&watching->fixture, cases[i].query), watching->copies[i].ordered);
        EXPECT_TEXT(got, wanted, cases[i].name);
        EXPECT_TEXT(status.plan->summary, cases[i].summary, cases[i].name);
        EXPECT(!status.incremental || status.reruns == 0, "%s: it was loaded again", cases[i].name);
        free(got);
        free(wanted);
    }
    watching_stop(watching);
}

UNIT_MAIN(UNIT_TEST(each_gets_its_plan_and_the_answer_of_sqlite))
