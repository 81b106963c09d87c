#include "base/bounds.h"
#include "base/random.h"
#include "tests/unit/notify/support.h"

static const struct {
    const char *sql;
    bool incremental;
} queries[] = {
    {"SELECT g FROM t", true},
    {"SELECT * FROM t WHERE g = '2' AND s = 'AB'", true},
    {"SELECT rowid, m FROM t WHERE 1.0 = m", true},
    {"SELECT id FROM t WHERE x = 1 AND (g = NULL OR m > 0)", true},
    {"SELECT x.g + 1 AS h FROM main.t AS x WHERE h > 2", true},
    {"SELECT g FROM t ORDER BY m DESC NULLS FIRST, id", true},
    {"SELECT s, id FROM t ORDER BY 1 DESC, 2", true},
    {"SELECT s AS name, id FROM t ORDER BY name COLLATE BINARY NULLS LAST, -id", true},
    {"SELECT id FROM t ORDER BY CAST(s AS TEXT), id", true},
    {"SELECT id FROM t ORDER BY s || '', id", true},
    {"SELECT printf('%.2f|%s', g, s), trim(x, 'a') FROM t", true},
    {"SELECT v FROM k", true},
    {"SELECT * FROM k WHERE v = 1 ORDER BY name", true},
    {"SELECT n FROM s ORDER BY ts DESC", true},
    {"SELECT n % 2 FROM s WHERE n = -1 OR n > 0", true},
    {"SELECT count(*) FROM t WHERE g = 1", true},
    {"SELECT g, max(m) FROM t GROUP BY 1 ORDER BY g", true},
    {"SELECT g FROM t ORDER BY m, id LIMIT 3", true},
    {"SELECT DISTINCT v FROM k", true},
    {"SELECT g FROM t JOIN one USING (g)", true},
    {"SELECT id FROM t WHERE g IN one", true},
    {"SELECT * FROM seen", true},
    {"SELECT g, count(*) OVER () FROM t", false},
    {"SELECT g FROM t UNION SELECT v FROM k WHERE v > 2 EXCEPT SELECT 1", false},
    {"SELECT name, seq FROM sqlite_sequence", false},
};

static void write_randomly(struct fixture *fixture, struct random *random)
{
    static const char *const values[] = {"NULL", "1", "1.0", "2", "'2'", "'ab'", "'AB'", "'b'", "x'61'"};
    static const char *const statements[] = {
        "REPLACE INTO t VALUES (%1$d, %2$s, %3$s, %2$s, %3$s)",
        "UPDATE t SET m = %2$s, s = %3$s WHERE id = %1$d",
        "UPDATE OR IGNORE t SET id = id + 1 WHERE id >= %1$d AND id < 9 AND (%2$s IS NOT %3$s)",
        "DELETE FROM t WHERE id = %1$d OR g IS %2$s AND m IS %3$s",
        "REPLACE INTO k VALUES (coalesce(%2$s, 'n'), %1$d %% 3 + 0 * length(%3$s))",
        "DELETE FROM k WHERE name = %2$s OR v = %1$d AND %3$s",
        "DELETE FROM s WHERE n = %1$d; INSERT INTO s VALUES (datetime(%1$d %% 3, 'unixepoch'), %1$d - (%2$s IS %3$s))",
        "DELETE FROM one; INSERT INTO one VALUES (%1$d %% 3), (%2$s), (%3$s); DELETE FROM s WHERE n = %1$d",
    };
    const char *format = statements[random_below(random, COUNT_OF(statements))];
    int id = (int)random_below(random, 9);
    const char *first = values[random_below(random, COUNT_OF(values))];

    EXPECT_TEXT(fixture_sql(fixture, format, id, first, values[random_below(random, COUNT_OF(values))]), "", format);
}

static void each_plan_follows_sqlite_and_is_silent_without_a_change(void)
{
    struct random random = {unit_seed()};
    struct watching *watching = watching_start(
        "CREATE TABLE t (id INTEGER PRIMARY KEY AUTOINCREMENT, g INTEGER, s TEXT COLLATE NOCASE, x TEXT, m);"
        "CREATE TABLE k (name TEXT PRIMARY KEY, v); CREATE TABLE one (g); CREATE STREAM s (ts TIMESTAMP, n LONG);"
        "CREATE VIEW seen AS SELECT id, m FROM t NATURAL JOIN one",
        64 * MIB);
    char *before[COUNT_OF(queries)] = {0};

    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        watching_open(watching, i, queries[i].sql);
        EXPECT(subscriber_inspect(watching->subscriber, i).incremental == queries[i].incremental, "the plan of %s",
               queries[i].sql);
    }
    for (int round = 0; round < 300; round++) {
        /* Commits between two flushes become one push. */
        for (uint64_t left = 1 + random_below(&random, 3); left > 0; left--)
            write_randomly(&watching->fixture, &random);
        watching_settle(watching);
        for (size_t i = 0; i < COUNT_OF(queries); i++) {
            struct copy *copy = &watching->copies[i];
            char *got = copy_show(copy);
            char *wanted = copy_canonical(fixture_read_file(&watching->fixture, queries[i].sql), copy->ordered);
            REQUIRE(EXPECT_TEXT(got, wanted, queries[i].sql));
            EXPECT(before[i] == NULL || strcmp(before[i], got) != 0 || copy->pushes == 0, "%s: a push of nothing",
                   queries[i].sql);
            copy->pushes = 0;
            free(before[i]);
            free(wanted);
            before[i] = got;
        }
    }
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        EXPECT(strrchr(buffer_string(&watching->copies[i].events), 'R') == watching->copies[i].events.bytes,
               "%s was reset", queries[i].sql);
        free(before[i]);
    }
    watching_stop(watching);
}

static void a_write_gives_the_fewest_events(void)
{
    static const struct {
        const char *name, *query, *write, *events;
    } cases[] = {
        {"REPLACE keeps a text key's id", "SELECT * FROM t", "REPLACE INTO t VALUES ('a', 9, 'x')", "u"},
        {"a group keeps its id", "SELECT sum(v) FROM t GROUP BY g", "UPDATE t SET v = 9 WHERE k = 'c'", "u"},
        {"so does a total", "SELECT sum(v) FROM t", "DELETE FROM t WHERE k = 'a'", "u"},
        {"and a joined row", "SELECT a.v FROM t a JOIN t b USING (k)", "UPDATE t SET v = 9 WHERE k = 'c'", "u"},
        {"and a view's row", "SELECT * FROM w", "UPDATE t SET v = 9 WHERE k = 'c'", "u"},
        {"one row moves", "SELECT k FROM t ORDER BY v", "UPDATE t SET v = 9 WHERE k = 'a'", "u"},
        {"one row moves in a rerun", "SELECT k, (SELECT 1) FROM t ORDER BY v", "UPDATE t SET v = 9 WHERE k = 'a'", "u"},
        {"another table is made", "SELECT * FROM t",
         "CREATE TABLE IF NOT EXISTS t (a); CREATE TABLE u (a); CREATE INDEX i ON t (v)", ""},
        {"a column is added", "SELECT k FROM t WHERE v = 1", "ALTER TABLE t ADD COLUMN z", "Ri"},
        {"a view is replaced", "SELECT * FROM w", "DROP VIEW w; CREATE VIEW w AS SELECT 1", "Ri"},
        {"the table is dropped", "SELECT * FROM t", "DROP TABLE t", "E"},
        {"a key differs in case alone", "SELECT v FROM t LIMIT 9", "UPDATE t SET k = 'A', v = 9 WHERE k = 'a'", "di"},
        {"an expression fails", "SELECT json(v) FROM t", "UPDATE t SET v = 'no' WHERE k = 'a'", "E"},
        {"a value is too long for the loop", "SELECT length(g) FROM t",
         "UPDATE t SET g = hex(zeroblob(50000)) WHERE k = 'a'", "u"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct watching *watching =
            watching_start("CREATE TABLE t (k TEXT PRIMARY KEY, v, g); CREATE VIEW w AS SELECT k, v FROM t;"
                           "INSERT INTO t VALUES ('a', 1, 'x'), ('b', 2, 'x'), ('c', 3, 'y')",
                           64 * MIB);
        watching_open(watching, 0, cases[i].query);
        watching_settle(watching);
        buffer_clear(&watching->copies[0].events);
        EXPECT_TEXT(fixture_sql(&watching->fixture, "%s", cases[i].write), "", cases[i].name);
        watching_settle(watching);
        EXPECT_TEXT(buffer_string(&watching->copies[0].events), cases[i].events, cases[i].name);
        watching_stop(watching);
    }
}

static void a_query_that_hides_its_clock_still_follows_it(void)
{
    struct watching *watching = watching_start("CREATE STREAM s (n LONG)", 64 * MIB);
    struct copy *copy = &watching->copies[0];

    watching_open(watching, 0, "SELECT n FROM s WHERE unixepoch() - unixepoch(ts) < 60");
    watching_settle(watching);
    EXPECT_TEXT(fixture_ingest(&watching->fixture, "s", "n\n1\n"), "1/0", "ingest");
    watching_settle(watching);
    EXPECT(copy->count == 1 && !subscriber_inspect(watching->subscriber, 0).incremental, "%zu rows", copy->count);
    watching->fixture.now_s += 60;
    while (copy->count > 0)
        watching_settle(watching);
    watching_stop(watching);
}

UNIT_MAIN(UNIT_TEST(each_plan_follows_sqlite_and_is_silent_without_a_change),
          UNIT_TEST(a_write_gives_the_fewest_events), UNIT_TEST(a_query_that_hides_its_clock_still_follows_it))
