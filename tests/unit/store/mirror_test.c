/* Memory and the file stay in step, whatever part of the file memory holds. */
#include "base/bounds.h"
#include "base/random.h"
#include "store/internal.h"
#include "tests/unit/store/support.h"

#include <stdio.h>

static const char schema[] = "CREATE STREAM s (ts TIMESTAMP, n LONG, v DOUBLE);"
                             "CREATE TABLE keyed (k TEXT PRIMARY KEY COLLATE NOCASE, u UNIQUE, r REAL);"
                             "CREATE TABLE bare (r REAL, a, b INTEGER, PRIMARY KEY (b, a)) WITHOUT ROWID;"
                             "CREATE TABLE computed (g AS (k + 1), k INTEGER PRIMARY KEY, v) WITHOUT ROWID";

static const char *const queries[] = {
    "SELECT rowid, * FROM s ORDER BY rowid",
    "SELECT rowid, * FROM s WHERE ts > '2024-01-01 00:07:00' ORDER BY ts",
    "SELECT rowid FROM s WHERE ts BETWEEN '2024-01-01 00:03:00' AND '2024-01-01 00:09:00' ORDER BY ts DESC",
    "SELECT rowid, * FROM keyed ORDER BY k",
    "SELECT * FROM bare ORDER BY b, a",
    "SELECT * FROM computed ORDER BY k",
};

static void stream_rows(struct fixture *fixture, struct random *random, int round)
{
    struct buffer file = {0};

    buffer_append_string(&file, "ts,n,v\n");
    for (uint64_t left = random_below(random, 8) == 0 ? 300 : 1 + random_below(random, 5); left > 0; left--) {
        int second = round * 4 + (int)random_below(random, 6);
        buffer_printf(&file, "2024-01-01 00:%02d:%02d,%d,%d\n", second / 60, second % 60, (int)random_below(random, 20),
                      (int)random_below(random, 3));
    }
    ingest_start(fixture_decode(fixture, "s", buffer_string(&file), NULL));
    buffer_free(&file);
}

static void upsert_rows(struct fixture *fixture, struct random *random)
{
    char file[200];
    int a = (int)random_below(random, 6);
    int b = (int)random_below(random, 20);

    snprintf(file, sizeof file, "{\"k\": \"K%d\", \"u\": %d}\n{\"k\": \"k%d\", \"r\": %d}\n", a, b, b % 6, a);
    ingest_start(fixture_decode(fixture, "keyed", file, NULL));
    snprintf(file, sizeof file, "{\"a\": %d, \"b\": %d, \"r\": %d}\n", a, b % 3, b);
    struct ingest *ingest = fixture_decode(fixture, "bare", file, NULL);
    ingest->remove = b > 14;
    ingest_start(ingest);
}

static void write_sql(struct fixture *fixture, struct random *random)
{
    static const char *const statements[] = {
        "DELETE FROM s WHERE n = %d AND v = %d %% 3",
        "DELETE FROM s WHERE rowid > (SELECT max(rowid) FROM s) - %d - %d",
        "UPDATE s SET ts = datetime(ts, '+%d minutes') WHERE n = %d AND rowid %% 7 = 0",
        "INSERT INTO s VALUES ('2024-01-01 00:%02d:00', %d, -0.0)",
        "REPLACE INTO keyed (k, u, r) VALUES ('k' || (%d %% 6), %d, 3)",
        "UPDATE OR REPLACE keyed SET u = u + %d - %d",
        "REPLACE INTO bare VALUES (%d, %d %% 6, 1)",
        "UPDATE OR IGNORE bare SET a = a + 1 WHERE r < %d + %d",
        "REPLACE INTO computed VALUES (%d, %d)",
        "SAVEPOINT p; DELETE FROM keyed; INSERT INTO s (n) VALUES (%d + %d); ROLLBACK TO p",
    };
    const char *format = statements[random_below(random, COUNT_OF(statements))];
    int a = (int)random_below(random, 20);

    EXPECT_TEXT(fixture_sql(fixture, format, a, (int)random_below(random, 20)), "", format);
}

/* Asks the in-memory connection itself, so that a read that fell back to the file cannot pass for memory. */
static bool compare(struct fixture *fixture, const char *sql)
{
    uint64_t seq = 0;
    struct db *db = mirror_enter(fixture->store->mirror, &seq);
    struct error error;
    struct buffer got = {0};

    REQUIRE(db != NULL);
    sqlite3_stmt *select = db_prepare(db, &error, "%s", sql);
    struct batch *rows = batch_new((uint32_t)sqlite3_column_count(select));
    bool in_memory = true;
    while (db_next(db, select, &in_memory, &error))
        db_copy_row(select, rows, 0, 1);
    sqlite3_finalize(select);
    mirror_leave(fixture->store->mirror);
    for (uint32_t row = 0; row < rows->row_count; row++) {
        buffer_append_string(&got, row == 0 ? "" : ";");
        fixture_append_row(&got, rows, row);
    }
    if (in_memory)
        EXPECT_TEXT(buffer_string(&got), fixture_read_file(fixture, sql), sql);
    batch_release(rows);
    buffer_free(&got);
    return in_memory;
}

/* Returns how many comparisons memory could not answer. */
static int run_rounds(size_t memory_bytes, int *answered)
{
    struct random random = {unit_seed()};
    struct fixture fixture;
    int refused = 0;

    fixture_open(&fixture, memory_bytes);
    EXPECT_TEXT(fixture_sql(&fixture, "%s", schema), "", "schema");
    for (int round = 0; round < 120; round++) {
        stream_rows(&fixture, &random, round);
        upsert_rows(&fixture, &random);
        write_sql(&fixture, &random);
        fixture_drain(&fixture);
        if (round % 40 == 39)
            fixture_reopen(&fixture);
        for (size_t i = 0; round % 3 == 0 && i < COUNT_OF(queries); i++)
            ++*(compare(&fixture, queries[i]) ? answered : &refused);
    }
    EXPECT_TEXT(fixture_sql(&fixture,
                            "SELECT rows = (SELECT count(*) FROM s), memory_bytes <= %zu FROM weir_streams"
                            " WHERE name = 's'",
                            memory_bytes),
                "1,1", "counts");
    fixture_close(&fixture);
    return refused;
}

static void with_room_for_everything(void)
{
    int answered = 0;
    int refused = run_rounds(64 * MIB, &answered);

    EXPECT(answered > 10 * refused, "memory answered %d, and refused %d", answered, refused);
}

static void with_old_rows_evicted(void)
{
    int answered = 0;
    int refused = run_rounds(100 * KIB, &answered);

    EXPECT(answered > 120 && refused > 0, "memory answered %d, and refused %d", answered, refused);
}

UNIT_MAIN(UNIT_TEST(with_room_for_everything), UNIT_TEST(with_old_rows_evicted))
