/* A read whose statement memory has kept still answers for the data and the schema of today. */
#include "base/bounds.h"
#include "store/internal.h"
#include "tests/unit/store/support.h"

static size_t kept_count(const struct fixture *fixture)
{
    size_t count = 0;

    for (size_t i = 0; i < SHELF_PLACES; i++)
        count += mirror_shelf(fixture->store->mirror)->statements[i] != NULL;
    return count;
}

/* A read that runs out of time in memory goes to the file, and keeps nothing. */
static void read_until_kept(struct fixture *fixture, const char *sql)
{
    for (int tries = 0; kept_count(fixture) == 0; tries++) {
        REQUIRE(EXPECT(tries < 10000, "memory never answers %s", sql));
        fixture_sql(fixture, "%s", sql);
    }
}

static void kept_statements_follow_each_change(void)
{
    static const struct {
        const char *name, *read, *change, *rows;
    } cases[] = {
        {"new rows", "SELECT * FROM t", "INSERT INTO t VALUES (2)", "1;2"},
        {"new streamed rows", "SELECT n FROM s", "INSERT INTO s (n) VALUES (2)", "1;2"},
        {"an added column", "SELECT * FROM t", "ALTER TABLE t ADD b DEFAULT 7", "1,7"},
        {"a dropped stream", "SELECT n FROM s", "DROP STREAM s", "not_found: ..."},
        {"a new stream of that name", "SELECT n FROM s",
         "DROP STREAM s; CREATE STREAM s (m INT, n INT); INSERT INTO s (m, n) VALUES (3, 4)", "4"},
        {"a replaced view", "SELECT * FROM v", "DROP VIEW v; CREATE VIEW v AS SELECT a, -a FROM t", "1,-1"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct fixture fixture;
        fixture_open(&fixture, 64 * MIB);
        fixture_sql(&fixture, "CREATE TABLE t (a); CREATE STREAM s (n INT); CREATE VIEW v AS SELECT a FROM t;"
                              "INSERT INTO t VALUES (1); INSERT INTO s (n) VALUES (1)");
        read_until_kept(&fixture, cases[i].read);
        fixture_sql(&fixture, "%s", cases[i].change);
        EXPECT_TEXT(fixture_sql(&fixture, "%s", cases[i].read), cases[i].rows, cases[i].name);
        fixture_close(&fixture);
    }
}

static void a_kept_statement_reads_the_clock_again(void)
{
    struct fixture fixture;

    fixture_open(&fixture, 64 * MIB);
    read_until_kept(&fixture, "SELECT time('now')");
    fixture.now_s += 5;
    EXPECT_TEXT(fixture_sql(&fixture, "SELECT time('now')"), "\"12:00:05\"", "five seconds later");
    fixture_close(&fixture);
}

static void a_large_statement_is_not_kept(void)
{
    struct shelf shelf = {0};
    sqlite3_stmt *statement = NULL;
    sqlite3 *sqlite = NULL;

    REQUIRE(sqlite3_open(":memory:", &sqlite) == SQLITE_OK);
    for (int width = 1; width <= 100001; width += 100000) {
        char *sql = sqlite3_mprintf("SELECT '%*s'", width, "");
        REQUIRE(sql != NULL && sqlite3_prepare_v2(sqlite, sql, -1, &statement, NULL) == SQLITE_OK);
        shelf_put(&shelf, statement);
        statement = shelf_take(&shelf, text_of(sql));
        EXPECT((statement != NULL) == (width == 1) && shelf_take(&shelf, text_of(sql)) == NULL, "width %d", width);
        sqlite3_finalize(statement);
        sqlite3_free(sql);
    }
    CU_ASSERT(sqlite3_close(sqlite) == SQLITE_OK);
}

UNIT_MAIN(UNIT_TEST(kept_statements_follow_each_change), UNIT_TEST(a_kept_statement_reads_the_clock_again),
          UNIT_TEST(a_large_statement_is_not_kept))
