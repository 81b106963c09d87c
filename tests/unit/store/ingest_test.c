#include "base/bounds.h"
#include "store/internal.h"
#include "tests/unit/store/support.h"

#include <sqlite3.h>

#define SQL(sql, wanted) EXPECT_TEXT(fixture_sql(&fixture, "%s", sql), wanted, sql)
#define INGEST(into, file, wanted) EXPECT_TEXT(fixture_ingest(&fixture, into, file), wanted, file)
#define WATERMARK(wanted) SQL("SELECT time(watermark) FROM weir_streams WHERE name = 's'", wanted)

static void count_commit(void *count, const struct commit *commit)
{
    *(int *)count += (int)commit->change_count;
}

static void streamed_rows_are_published_before_they_are_on_disk(void)
{
    struct fixture fixture;
    struct buffer outcome = {0};
    int changes = 0;

    fixture_open(&fixture, 64 * MIB);
    SQL("CREATE STREAM s (n LONG NOT NULL, tag TEXT DEFAULT 'none')", "");
    store_listen(fixture.store, (struct store_listener){count_commit, &changes});
    ingest_start(fixture_decode(&fixture, "s", "{\"n\": 1}\n{\"tag\": \"x\"}\n", &outcome));
    EXPECT(changes == 2 && outcome.size == 0, "the row and the dead letter are one commit, not yet acknowledged");
    fixture_drain(&fixture);
    EXPECT_TEXT(buffer_string(&outcome), "1/1", "receipt");
    EXPECT_TEXT(fixture_read_file(&fixture, "SELECT * FROM s"), "1,\"none\",\"2024-06-01 12:00:00\"", "file");
    SQL("SELECT origin, reason, payload FROM weir_dead_letters",
        "\"s\",\"NOT NULL constraint failed: s.n\",\"{\\\"tag\\\":\\\"x\\\"}\"");
    buffer_free(&outcome);
    fixture_close(&fixture);
}

static void so_are_upserts_and_deletes(void)
{
    struct fixture fixture;
    int changes = 0;

    fixture_open(&fixture, 64 * MIB);
    SQL("CREATE TABLE t (id INTEGER PRIMARY KEY, a NOT NULL, u UNIQUE, at DEFAULT CURRENT_DATE)", "");
    store_listen(fixture.store, (struct store_listener){count_commit, &changes});
    ingest_start(fixture_decode(&fixture, "t",
                                "{\"a\": 1, \"u\": 1}\n{\"a\": 2}\n{\"id\": 1, \"u\": 5}\n{\"a\": 3, \"u\": 1}\n"
                                "{\"id\": 2, \"u\": 5}\n{\"id\": 9}\n",
                                NULL));
    struct ingest *removal = fixture_decode(&fixture, "t", "id\n2\n77\n", NULL);
    removal->remove = true;
    ingest_start(removal);
    EXPECT(changes == 3, "%d changes were published before the writer had run", changes);
    fixture_drain(&fixture);
    EXPECT_TEXT(fixture_read_file(&fixture, "SELECT * FROM t"), "1,1,5,\"2024-06-01\";3,3,1,\"2024-06-01\"", "file");
    SQL("SELECT reason FROM weir_dead_letters",
        "\"UNIQUE constraint failed: t.u\";\"NOT NULL constraint failed: t.a\"");
    fixture_close(&fixture);
}

static void a_bad_row_is_rejected_alone_whatever_its_rule_does(void)
{
    static const char *const schemas[] = {
        "CREATE STREAM t (n LONG CHECK (n <> 2))",
        "CREATE STREAM t (n LONG); CREATE INDEX i ON t (json(iif(n = 2, 'x', 1)))",
        "CREATE TABLE t (n NOT NULL ON CONFLICT ROLLBACK, m AS (nullif(n, 2)) NOT NULL ON CONFLICT ROLLBACK)",
        "CREATE TABLE t (n); CREATE TRIGGER g AFTER INSERT ON t WHEN new.n = 2 BEGIN SELECT RAISE(ROLLBACK, 'no'); END",
        "CREATE TABLE t (n); CREATE TRIGGER g AFTER INSERT ON t WHEN new.n = 2 BEGIN SELECT RAISE(FAIL, 'no'); END",
        "CREATE TABLE p (id INTEGER PRIMARY KEY); INSERT INTO p VALUES (1), (3);"
        " CREATE TABLE t (n REFERENCES p DEFERRABLE INITIALLY DEFERRED)",
        "CREATE TABLE t (n); CREATE STREAM s (ok BOOL);"
        " CREATE TRIGGER g AFTER INSERT ON t BEGIN INSERT INTO s (ok) VALUES (iif(new.n = 2, 2, 1)); END",
    };

    for (size_t i = 0; i < COUNT_OF(schemas); i++) {
        struct fixture fixture;
        fixture_open(&fixture, 64 * MIB);
        SQL(schemas[i], "");
        EXPECT_TEXT(fixture_ingest(&fixture, "t", "n\n1\n2\n3\n"), "2/1", schemas[i]);
        EXPECT_TEXT(fixture_sql(&fixture, "SELECT n FROM t UNION ALL SELECT payload FROM weir_dead_letters"),
                    "1;3;\"{\\\"n\\\":2}\"", schemas[i]);
        fixture_close(&fixture);
    }
}

static void a_rejected_last_row_leaves_the_earlier_ones_counted(void)
{
    struct fixture fixture;

    fixture_open(&fixture, 64 * MIB);
    SQL("CREATE STREAM s (ts TIMESTAMP, n LONG CHECK (n > 0))", "");
    INGEST("s", "ts,n\n2024-01-01 10:00:02,1\n2024-01-01 11:00:00,0\n", "1/1");
    WATERMARK("\"10:00:00\"");
    INGEST("s", "n\n2\n3\n", "2/0");
    SQL("SELECT n FROM s", "1;2;3");
    fixture_close(&fixture);
}

static void a_stream_grows_with_its_data(void)
{
    struct fixture fixture;

    fixture_open(&fixture, 64 * MIB);
    INGEST("s", "{\"a\": 1, \"big\": 9007199254740993, \"later\": null}", "1/0");
    SQL("CREATE INDEX i ON s (a)", "");
    INGEST("s", "{\"A\": 1.5, \"later\": 2, \"we\\\"ird\": \"x\"}", "1/0");
    INGEST("s", "{\"big\": 0.5}", "0/1");
    fixture_reopen(&fixture);
    SQL("SELECT a, big, later, \"we\"\"ird\" FROM s", "1.0,9007199254740993,null,null;1.5,null,2,\"x\"");
    SQL("SELECT type FROM pragma_table_info('s')", "\"DOUBLE\";\"LONG\";\"LONG\";\"TIMESTAMP TEXT\";\"TEXT\"");
    SQL("PRAGMA integrity_check", "\"ok\"");
    fixture_close(&fixture);
}

static void the_widest_stream_takes_rows_both_ways(void)
{
    struct fixture fixture;
    struct buffer columns = {0};

    for (int i = 1; i < MAX_COLUMNS; i++)
        buffer_printf(&columns, "%sc%d LONG", i == 1 ? "" : ", ", i);
    fixture_open(&fixture, 64 * MIB);
    EXPECT_TEXT(fixture_sql(&fixture, "CREATE STREAM s (%s)", buffer_string(&columns)), "", "2000 with ts");
    INGEST("s", "c1999\n1\n2\n", "2/0");
    SQL("DELETE FROM s WHERE c1999 = 2; INSERT INTO s (c1999) VALUES (3)", "");
    INGEST("s", "c1999\n4\n", "1/0");
    fixture_reopen(&fixture);
    SQL("SELECT rowid, c1999 FROM s", "1,1;3,3;4,4");
    SQL("ALTER STREAM s ADD COLUMN more LONG", "limit: ...");
    buffer_free(&columns);
    fixture_close(&fixture);
}

static void the_watermark_follows_rows_then_the_clock(void)
{
    struct fixture fixture;

    fixture_open(&fixture, 64 * MIB);
    SQL("CREATE STREAM s (ts TIMESTAMP) WITH (watermark = '10s')", "");
    WATERMARK("null");
    INGEST("s", "ts\n2024-06-01 11:00:00\n2024-06-01 10:00:00\n", "2/0");
    fixture.now_s += 60;
    WATERMARK("\"10:59:50\""); /* history is not live */
    INGEST("s", "ts\n2024-06-01 12:06:01\n", "1/0");
    WATERMARK("\"10:59:50\""); /* over five minutes ahead */
    SQL("INSERT INTO s VALUES ('2024-06-01 12:00:30')", "");
    fixture.now_s += 4;
    WATERMARK("\"12:00:20\"");
    fixture.now_s += 1;
    WATERMARK("\"12:00:55\"");
    fixture_reopen(&fixture);
    SQL("ALTER STREAM s SET (idle = 'off'); ADVANCE STREAM s TO '2024-01-01'", "");
    WATERMARK("\"12:00:55\"");
    INGEST("s", "ts\n2024-06-01 12:04:00\n", "1/0");
    WATERMARK("\"12:01:05\""); /* not past the clock */
    SQL("ADVANCE STREAM s TO '2024-06-01T15:00:00+02:00'", "");
    WATERMARK("\"13:00:00\"");
    fixture_close(&fixture);
}

static void a_file_in_parts_moves_the_watermark_at_its_end(void)
{
    static const char *const schemas[] = {"CREATE STREAM s (ts TIMESTAMP)", "CREATE STREAM s (ts TIMESTAMP UNIQUE)"};

    for (size_t i = 0; i < COUNT_OF(schemas); i++) {
        struct fixture fixture;
        fixture_open(&fixture, 64 * MIB);
        SQL(schemas[i], "");
        struct ingest *part = fixture_decode(&fixture, "s", "ts\n2024-06-01 11:00:02\n", NULL);
        part->unfinished = true;
        ingest_start(part);
        fixture_drain(&fixture);
        WATERMARK("null");
        part = fixture_decode(&fixture, "s", "ts\n2024-06-01 09:00:00\n", NULL);
        REQUIRE(instant_parse(text_of("2024-06-01 11:00:02"), &part->newest));
        ingest_start(part);
        fixture_drain(&fixture);
        WATERMARK("\"11:00:00\"");
        fixture_close(&fixture);
    }
}

static void retention_deletes_the_oldest_by_event_time(void)
{
    static const char *const cases[][2] = {{"keep = '1h'", "3;4"},
                                           {"keep_rows = 3", "2;3;4"},
                                           {"keep_bytes = 27", "4"},
                                           {"keep = '1y', keep_rows = 0", ""}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct fixture fixture;
        fixture_open(&fixture, 64 * MIB);
        EXPECT_TEXT(fixture_sql(&fixture, "CREATE STREAM s (ts TIMESTAMP, n LONG) WITH (%s)", cases[i][0]), "",
                    cases[i][0]);
        INGEST("s",
               "ts,n\n2024-01-01 04:00:02,4\n2024-01-01 01:00:00,1\n2024-01-01 03:00:00,3\n2024-01-01 02:59:59,2\n",
               "4/0");
        store_tick(fixture.store);
        fixture_drain(&fixture);
        EXPECT_TEXT(fixture_sql(&fixture, "SELECT n FROM s ORDER BY n"), cases[i][1], cases[i][0]);
        SQL("SELECT rows + dropped_rows FROM weir_streams WHERE name = 's'", "4");
        fixture_close(&fixture);
    }
}

/* A row has 19 bytes of time, 8 of number, 3 of text, 1000 of blob and a NULL. */
static void retention_counts_the_bytes_of_each_kind_of_value(void)
{
    static const char *const cases[][2] = {{"keep_bytes = 2060", "3;4"}, {"keep_bytes = 2059", "4"}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct fixture fixture;
        fixture_open(&fixture, 64 * MIB);
        EXPECT_TEXT(
            fixture_sql(&fixture,
                        "CREATE STREAM s (ts TIMESTAMP, n DOUBLE, \"t\"\"x\" TEXT, b BLOB, none TEXT) WITH (%s);"
                        "INSERT INTO s SELECT '2024-01-01 00:00:0' || value, value, 'aé', zeroblob(1000), NULL"
                        " FROM json_each('[1, 2, 3, 4]')",
                        cases[i][0]),
            "", cases[i][0]);
        store_tick(fixture.store);
        fixture_drain(&fixture);
        EXPECT_TEXT(fixture_sql(&fixture, "SELECT CAST(n AS INT) FROM s ORDER BY n"), cases[i][1], cases[i][0]);
        fixture_close(&fixture);
    }
}

static void a_stream_in_memory_reuses_its_pages_and_frees_them_once_most_are_empty(void)
{
    static const char add[] = "INSERT INTO m (b) SELECT zeroblob(1000000) FROM json_each('[1, 2, 3, 4]')";
    struct fixture fixture;

    fixture_open(&fixture, 256 * MIB);
    struct heap_vfs *heap = mirror_heap(fixture.store->mirror);
    SQL("CREATE STREAM m (b BLOB) WITH (persist = false)", "");
    for (int round = 0; round < 10; round++) {
        SQL(add, "");
        SQL("DELETE FROM m WHERE rowid <= (SELECT max(rowid) - 12 FROM m)", "");
    }
    EXPECT(heap_vfs_bytes(heap) < 24 * MIB, "%zu bytes for 12 MB of rows", heap_vfs_bytes(heap));
    SQL("DELETE FROM m", "");
    for (int round = 0; round < 2; round++) { /* the log is folded in, and then starts over */
        SQL("INSERT INTO m (b) VALUES (zeroblob(1500000))", "");
        SQL("DELETE FROM m", "");
    }
    EXPECT(heap_vfs_bytes(heap) < 6 * MIB, "%zu bytes for no rows", heap_vfs_bytes(heap));
    fixture_close(&fixture);
}

static void other_programs_write_the_file_only_while_it_is_not_served(void)
{
    static const char insert[] = "INSERT INTO s VALUES (2, '2024-01-01 00:00:00')";
    struct fixture fixture;
    sqlite3 *other = NULL;

    fixture_open(&fixture, 64 * MIB);
    INGEST("s", "n\n1\n", "1/0");
    fixture_reopen(&fixture);
    REQUIRE(sqlite3_open(fixture.path, &other) == SQLITE_OK);
    EXPECT(sqlite3_exec(other, insert, NULL, NULL, NULL) == SQLITE_BUSY, "%s", sqlite3_errmsg(other));
    sqlite3_close(other);
    store_close(fixture.store);
    fixture.store = NULL;
    REQUIRE(sqlite3_open(fixture.path, &other) == SQLITE_OK);
    EXPECT(sqlite3_exec(other, insert, NULL, NULL, NULL) == SQLITE_OK, "%s", sqlite3_errmsg(other));
    sqlite3_close(other);
    fixture_reopen(&fixture);
    INGEST("s", "n\n3\n", "1/0");
    SQL("SELECT rowid, n FROM s UNION ALL SELECT rows, 0 FROM weir_streams WHERE name = 's'", "1,1;2,2;3,3;3,0");
    fixture_close(&fixture);
}

/* Returns what the commit has added to the log. */
static int64_t send_numbered(struct fixture *fixture, uint64_t number)
{
    int64_t before = writer_log_bytes(fixture->store->writer);
    struct ingest *ingest = fixture_decode(fixture, "s", "{\"n\": 1}\n", NULL);

    ingest->producer = "gauge";
    ingest->number = number;
    ingest_start(ingest);
    fixture_drain(fixture);
    return writer_log_bytes(fixture->store->writer) - before;
}

static void a_producer_is_dated_once_a_day(void)
{
    static const char stored[] = "SELECT number, accepted, seen FROM weir_producers";
    struct fixture fixture;

    fixture_open(&fixture, 64 * MIB);
    SQL("CREATE STREAM s (n LONG)", "");
    send_numbered(&fixture, 1);
    int64_t same_day_bytes = send_numbered(&fixture, 2);
    EXPECT_TEXT(fixture_read_file(&fixture, stored), "2,2,\"2024-06-01\"", "the same day");
    fixture.now_s += 86400;
    CU_ASSERT(send_numbered(&fixture, 3) > same_day_bytes);
    EXPECT_TEXT(fixture_read_file(&fixture, stored), "3,3,\"2024-06-02\"", "the next day");
    fixture_close(&fixture);
}

static void a_lone_row_waits_for_the_pushes_unless_one_is_durable(void)
{
    struct fixture fixture;

    fixture_open(&fixture, 64 * MIB);
    SQL("CREATE STREAM s (n LONG)", "");
    for (int round = 0; round < 3; round++) {
        bool durable = round == 1;
        if (round > 0)
            store_note_durable_watcher(fixture.store, durable);
        ingest_start(fixture_decode(&fixture, "s", "{\"n\": 1}\n", NULL));
        workers_poll(fixture.workers);
        EXPECT(list_linked(&fixture.store->handover.task.link) == !durable, "round %d", round);
        fixture_drain(&fixture);
    }
    EXPECT_TEXT(fixture_read_file(&fixture, "SELECT count(*) FROM s"), "3", "all are stored");
    fixture_close(&fixture);
}

UNIT_MAIN(UNIT_TEST(a_lone_row_waits_for_the_pushes_unless_one_is_durable), UNIT_TEST(a_producer_is_dated_once_a_day),
          UNIT_TEST(streamed_rows_are_published_before_they_are_on_disk), UNIT_TEST(so_are_upserts_and_deletes),
          UNIT_TEST(a_bad_row_is_rejected_alone_whatever_its_rule_does),
          UNIT_TEST(a_rejected_last_row_leaves_the_earlier_ones_counted), UNIT_TEST(a_stream_grows_with_its_data),
          UNIT_TEST(the_widest_stream_takes_rows_both_ways), UNIT_TEST(the_watermark_follows_rows_then_the_clock),
          UNIT_TEST(a_file_in_parts_moves_the_watermark_at_its_end),
          UNIT_TEST(retention_deletes_the_oldest_by_event_time),
          UNIT_TEST(retention_counts_the_bytes_of_each_kind_of_value),
          UNIT_TEST(a_stream_in_memory_reuses_its_pages_and_frees_them_once_most_are_empty),
          UNIT_TEST(other_programs_write_the_file_only_while_it_is_not_served))
