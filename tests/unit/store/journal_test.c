/* Records on one file, replays on another, and compares the two. */
#include "base/bounds.h"
#include "base/random.h"
#include "store/journal_format.h"
#include "tests/unit/store/support_journal.h"

#include <stdio.h>

#define COUNT_TO(n) "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < " #n ") "
#define LONG_WORDS COUNT_TO(2500) "INSERT INTO f SELECT hex(randomblob(400)) FROM n"
#define STREAM(name) "CREATE STREAM " name " (ts TIMESTAMP, a TEXT, b DOUBLE)"

// NOLINTBEGIN(bugprone-suspicious-missing-comma): long steps take several lines
/* Each step is a transaction. One that starts with '!' has a request that fails. One that starts with '?' is refused
 * by newer versions of SQLite, and then ends its case. */
static const struct {
    const char *name;
    const char *steps[8];
} cases[] = {
    {"values",
     {"CREATE TABLE t (a, b REAL, c AS (format(b)), d AS (b + 1) STORED, e TEXT)",
      "INSERT INTO t VALUES (3.0, 3, CAST(x'ff00fe' AS TEXT)), (x'', -0.0, ''), (NULL, 9e999, random())",
      "INSERT INTO t (oid) VALUES (-9223372036854775808), (9223372036854775807), (9223372036854775806)",
      "UPDATE t SET oid = 77 WHERE oid = 1; UPDATE t SET a = 3 WHERE a = 3", "DELETE FROM t"}},
    {"unique values swap",
     {"CREATE TABLE t (id INTEGER PRIMARY KEY, u UNIQUE); INSERT INTO t VALUES (1, 1), (5, 2)",
      "UPDATE t SET u = -u; UPDATE t SET u = 3 + u", "REPLACE INTO t VALUES (9, 1)"}},
    {"a unique index after its duplicates go",
     {"CREATE TABLE t (a); INSERT INTO t VALUES (1), (1)",
      "DELETE FROM t WHERE oid = 1; CREATE UNIQUE INDEX u ON t (a)", "DROP INDEX u; INSERT INTO t VALUES (1)"}},
    {"without rowid",
     {"CREATE TABLE k (r REAL, a COLLATE NOCASE, b, PRIMARY KEY (b DESC, a)) WITHOUT ROWID",
      "INSERT INTO k VALUES (1, 'a', 1), (2, 'b', 9007199254740993), (3, x'00', 2.5)",
      "UPDATE k SET a = upper(a) WHERE r = 1", "UPDATE k SET b = b + 2", "DELETE FROM k WHERE r = 2"}},
    {"a key with its own collation",
     {"CREATE TABLE k (a COLLATE NOCASE, v, PRIMARY KEY (a COLLATE BINARY)) WITHOUT ROWID",
      "INSERT INTO k VALUES ('a', 1), ('A', 2)", "DELETE FROM k WHERE v = 1"}},
    {"a key after a generated column",
     {"CREATE TABLE k (g AS (a + 1), a PRIMARY KEY, v) WITHOUT ROWID", "INSERT INTO k VALUES (1, 2), (3, 4)",
      "UPDATE k SET a = 7 WHERE a = 1"}},
    {"columns that hide the rowid",
     {"CREATE TABLE t (rowid, x, _rowid_)", "INSERT INTO t VALUES (7, 1, 7), (7, 2, 7)", "DELETE FROM t WHERE x = 1"}},
    {"a column that comes to hide the rowid",
     {"CREATE TABLE t (rowid, x)", "INSERT INTO t VALUES (7, 1), (7, 2)",
      "?ALTER TABLE t ADD _rowid_; DELETE FROM t WHERE x = 1"}},
    {"triggers fire once",
     {"CREATE TABLE t (a CHECK (a > 0)); CREATE TABLE log (r); CREATE VIEW v (a) AS SELECT * FROM t;"
      "CREATE TRIGGER g AFTER INSERT ON t BEGIN INSERT INTO log VALUES (random()); END;"
      "CREATE TRIGGER i INSTEAD OF INSERT ON v BEGIN INSERT INTO t VALUES (new.a); END",
      "INSERT INTO v VALUES (1), (2)", "ALTER TABLE t RENAME a TO b", "DROP VIEW v; CREATE VIEW v AS SELECT 1"}},
    {"foreign keys",
     {"CREATE TABLE p (id INTEGER PRIMARY KEY, v); CREATE TABLE c (p REFERENCES p ON DELETE CASCADE);"
      "INSERT INTO p VALUES (1, 0), (2, 0); INSERT INTO c VALUES (1), (2)",
      "UPDATE p SET v = 1", "DELETE FROM p WHERE id = 1", "ALTER TABLE p RENAME TO q", "DROP TABLE q"}},
    {"a migration without foreign keys",
     {"CREATE TABLE p (id INTEGER PRIMARY KEY); CREATE TABLE c (p REFERENCES p ON DELETE CASCADE);"
      "INSERT INTO p VALUES (1); INSERT INTO c VALUES (1)",
      "PRAGMA foreign_keys = OFF; CREATE TABLE n (id INTEGER PRIMARY KEY, x); INSERT INTO n SELECT id, 5 FROM p;"
      "DROP TABLE p; ALTER TABLE n RENAME TO p",
      "PRAGMA legacy_alter_table = ON; CREATE VIEW v AS SELECT * FROM c; ALTER TABLE c RENAME TO d"}},
    {"tables swap names",
     {"CREATE TABLE \"a\" (x); CREATE TABLE \"b\" (x); INSERT INTO a VALUES (1); INSERT INTO b VALUES (2)",
      "ALTER TABLE a RENAME TO t; ALTER TABLE b RENAME TO a; ALTER TABLE t RENAME TO b",
      "DROP TABLE a; CREATE TABLE \"a\" (x)"}},
    {"columns come and go",
     {"CREATE TABLE t (a, b, c); CREATE INDEX i ON t (c); INSERT INTO t VALUES (1, 2, 3)",
      "INSERT INTO t VALUES (4, 5, 6); ALTER TABLE t ADD d DEFAULT 7; INSERT INTO t VALUES (0, 0, 0, 0)",
      "ALTER TABLE t DROP b; ALTER TABLE t ADD b", "ALTER TABLE t RENAME COLUMN c TO z",
      "ALTER TABLE t RENAME a TO x; ALTER TABLE t RENAME d TO a; ALTER TABLE t RENAME x TO d"}},
    {"create table as", {"CREATE TABLE t AS " COUNT_TO(50) "SELECT random() AS r, i FROM n"}},
    {"undone work",
     {"CREATE TABLE t (a UNIQUE); INSERT INTO t VALUES (1), (2)",
      "SAVEPOINT s; DELETE FROM t; DROP TABLE t; CREATE TABLE t (k PRIMARY KEY) WITHOUT ROWID; INSERT INTO t VALUES "
      "(1);"
      "ROLLBACK TO s; RELEASE s; INSERT INTO t VALUES (3)",
      "!INSERT INTO t VALUES (4) | CREATE TABLE u (a); INSERT INTO u VALUES (1); INSERT OR FAIL INTO t VALUES (5), (1)",
      "!INSERT INTO t VALUES (6) | INSERT OR ROLLBACK INTO t VALUES (7), (1)",
      "BEGIN; ALTER TABLE t ADD b; UPDATE t SET b = 1; ROLLBACK; DELETE FROM t WHERE a = 1"}},
    {"counters",
     {"CREATE TABLE n (id INTEGER PRIMARY KEY AUTOINCREMENT); DROP TABLE n",
      "CREATE TABLE n (id INTEGER PRIMARY KEY AUTOINCREMENT)", "INSERT INTO n VALUES (9); DELETE FROM n",
      "INSERT INTO n VALUES (NULL); UPDATE sqlite_sequence SET seq = 2", "ALTER TABLE n RENAME TO m"}},
    {"statistics and settings",
     {"CREATE TABLE t (a); CREATE INDEX i ON t (a); INSERT INTO t VALUES (1), (2)", "ANALYZE", "REINDEX",
      "INSERT INTO t VALUES (2); ANALYZE t", "PRAGMA user_version = -4; PRAGMA application_id = 9", "DROP INDEX i"}},
    {"temporary objects",
     {"CREATE TABLE t (a)",
      "CREATE TEMP TABLE t (b, c); INSERT INTO t VALUES (1, 2); INSERT INTO main.t SELECT c FROM t"}},
    {"full-text search",
     {"CREATE VIRTUAL TABLE f USING fts5(x); INSERT INTO f VALUES ('one two')",
      "INSERT INTO f VALUES ('three'); DELETE FROM f WHERE rowid = 1", "ALTER TABLE f RENAME TO h",
      "DROP TABLE h; CREATE VIRTUAL TABLE h USING fts5(x)", "DROP TABLE h; CREATE VIRTUAL TABLE h USING fts4(x)",
      "INSERT INTO h VALUES ('four')", "DROP TABLE h"}},
    {"FTS3 makes a table of its own",
     {"CREATE VIRTUAL TABLE f USING fts3(x)", "INSERT INTO f (f) VALUES ('automerge=2')",
      "INSERT INTO f VALUES ('one')", "DROP TABLE f"}},
    {"r-tree",
     {"CREATE VIRTUAL TABLE r USING rtree(id, a, b)", COUNT_TO(300) "INSERT INTO r SELECT i, i, i + 1 FROM n",
      "DELETE FROM r WHERE id % 2"}},
    {"streams",
     {STREAM("s"), "INSERT INTO s (a) VALUES ('x'), ('y')", "ALTER STREAM s ADD COLUMN c INT", "UPDATE s SET c = 1",
      "ALTER STREAM s SET (keep = '1h')", "DROP STREAM s; " STREAM("s") " WITH (persist = false)",
      "INSERT INTO s (a) VALUES ('z'); CREATE INDEX i ON s (a); ALTER STREAM s ADD COLUMN d INT",
      "DROP STREAM s; " STREAM("s")}},
    {"vacuum",
     {"CREATE TABLE t (a); INSERT INTO t VALUES (1), (2), (3); CREATE VIRTUAL TABLE f USING fts5(x); ANALYZE", "VACUUM",
      "DELETE FROM t WHERE a = 2; CREATE TABLE n (id INTEGER PRIMARY KEY AUTOINCREMENT); DROP TABLE n", "VACUUM",
      "UPDATE t SET a = 4 WHERE a = 3", "ALTER TABLE f RENAME TO g"}},
    {"an index comes back on another column of the same name",
     {"CREATE TABLE t (a); INSERT INTO t VALUES (1), (2); CREATE INDEX i ON t (a)",
      "DROP INDEX i; ALTER TABLE t RENAME a TO old; ALTER TABLE t ADD a DEFAULT 9; CREATE INDEX i ON t (a)"}},
    {"a view comes back in capitals, with its trigger",
     {"CREATE VIEW v AS SELECT 1; CREATE TRIGGER g INSTEAD OF INSERT ON v BEGIN SELECT 1; END",
      "DROP VIEW v; CREATE VIEW V AS SELECT 1; CREATE TRIGGER g INSTEAD OF INSERT ON v BEGIN SELECT 1; END"}},
    {"triggers keep their order",
     {"CREATE TABLE t (a); CREATE TRIGGER z AFTER INSERT ON t BEGIN SELECT new.a; END;"
      "CREATE TRIGGER g AFTER INSERT ON t BEGIN SELECT 1; END",
      "ALTER TABLE t RENAME a TO b", "DROP TRIGGER z; CREATE TRIGGER z AFTER INSERT ON t BEGIN SELECT new.b; END"}},
    {"counters that are written and gone at once",
     {"CREATE TABLE n (id INTEGER PRIMARY KEY AUTOINCREMENT); INSERT INTO n VALUES (1); DELETE FROM sqlite_sequence; "
      "DROP TABLE n"}},
    {"text in double quotes",
     {"CREATE TABLE t (a); ALTER TABLE t ADD b CHECK (b <> \"x\")", "INSERT INTO t VALUES (1, 2)", "VACUUM",
      "ALTER TABLE t RENAME TO u", "CREATE TABLE v (a); ALTER TABLE v RENAME a TO c", "INSERT INTO u VALUES (3, 4)"}},
    {"rows that can be read but not inserted",
     {"CREATE TABLE t (a); CREATE TABLE s (a INT) STRICT; INSERT INTO s VALUES (1)",
      "!INSERT INTO t VALUES ('{'); ALTER TABLE t ADD g AS (a ->> 'x')",
      "!CREATE TABLE u (a); ALTER TABLE u ADD g AS (unknown(a))", "?ALTER TABLE s ADD b INT DEFAULT 'text'",
      "!ALTER TABLE s RENAME TO u", "UPDATE s SET b = 0; ALTER TABLE s RENAME TO u"}},
    {"a key before a computed column",
     {"CREATE TABLE k (s AS (v + 1) STORED, v, a PRIMARY KEY, g AS (a + 1), r REAL) WITHOUT ROWID",
      "INSERT INTO k VALUES (1, 2, 3), (4, 5, 6)", "UPDATE k SET a = 9 WHERE a = 2",
      "REPLACE INTO k VALUES (7, 9, 1); DELETE FROM k WHERE a = 5"}},
};
// NOLINTEND(bugprone-suspicious-missing-comma)

static void run_cases(bool one_by_one)
{
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct pair pair;
        bool ok = true;
        pair_open(&pair);
        for (size_t k = 0; ok && k < COUNT_OF(cases[i].steps) && cases[i].steps[k] != NULL; k++) {
            const char *step = cases[i].steps[k];
            bool succeeded = pair_write(&pair, step + (*step == '!' || *step == '?'));
            if (*step == '?' && !succeeded && sqlite3_libversion_number() >= 3041000)
                break;
            ok = EXPECT(succeeded == (*step != '!'), "%s: %s: %s", cases[i].name, step, pair.error.message) &&
                 (!one_by_one || pair_agrees(&pair, step));
        }
        CU_ASSERT(ok && pair_agrees(&pair, cases[i].name));
        pair_close(&pair);
    }
}

static void each_commit_replays_alone(void)
{
    run_cases(true);
}

static void commits_replay_together(void)
{
    run_cases(false);
}

static void write_and_replay(struct pair *pair, const char *sql)
{
    bool ok = pair_write(pair, sql);

    REQUIRE(EXPECT(ok, "%s: %s", sql, pair->error.message) && pair_agrees(pair, sql));
}

static void a_small_change_to_a_large_table_is_small(void)
{
    static const char *const changes[] = {"ALTER TABLE t ADD b DEFAULT 1", "ALTER TABLE t RENAME a TO c",
                                          "CREATE INDEX i ON t (c)",       "ALTER STREAM s ADD COLUMN c INT",
                                          "DELETE FROM t WHERE oid > 10",  "DROP STREAM s"};
    struct pair pair;

    pair_open(&pair);
    write_and_replay(&pair, STREAM("s") "; CREATE TABLE t (a); " COUNT_TO(5000) "INSERT INTO t SELECT i FROM n");
    pair_append(&pair, "s", 5000);
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        CU_ASSERT(pair_write(&pair, changes[i]));
        EXPECT(transcript_size(pair.pending[pair.pending_count - 1]) < KIB, "%s", changes[i]);
    }
    CU_ASSERT(pair_agrees(&pair, "small changes"));
    pair_close(&pair);
}

static void a_row_with_a_computed_column_is_sent_alone(void)
{
    struct pair pair;

    pair_open(&pair);
    write_and_replay(&pair, "CREATE TABLE k (a PRIMARY KEY, g AS (a + 1)) WITHOUT ROWID;" COUNT_TO(
                                500) "INSERT INTO k SELECT i FROM n");
    CU_ASSERT(pair_write(&pair, "UPDATE k SET a = 0 WHERE a = 7") && transcript_size(pair.pending[0]) < KIB);
    CU_ASSERT(pair_agrees(&pair, "one key"));
    pair_close(&pair);
}

static void a_merging_index_writes_nothing_at_commit(void)
{
    struct pair pair;

    pair_open(&pair);
    CU_ASSERT(pair_write(&pair, "CREATE VIRTUAL TABLE f USING fts4(x);" LONG_WORDS));
    CU_ASSERT(pair_write(&pair, "INSERT INTO f (f) VALUES ('merge=1000,2'); INSERT INTO f (f) VALUES ('automerge=2')"));
    write_and_replay(&pair, LONG_WORDS);
    pair_close(&pair);
}

static void a_vacuum_that_was_cut_short_leaves_nothing(void)
{
    struct pair pair;

    pair_open(&pair);
    write_and_replay(&pair, "CREATE TABLE t (a)");
    side_integer(&pair.follower, "CREATE INDEX " JOURNAL_VACUUM_PREFIX "t ON t (0) WHERE 0");
    CU_ASSERT(pair_write(&pair, "ALTER TABLE t RENAME a TO b") && pair_replay(&pair));
    pair_restart_follower(&pair);
    CU_ASSERT(pair_agrees(&pair, "a restart"));
    pair_close(&pair);
}

static int compare_sizes(void *context, int left_size, const void *left, int right_size, const void *right)
{
    (void)context, (void)left, (void)right;
    return left_size - right_size;
}

static void a_table_that_a_follower_could_not_create_is_not_sent(void)
{
    struct pair pair;

    pair_open(&pair);
    sqlite3 *both[] = {pair.writer.session.db->sqlite, pair.follower.session.db->sqlite};
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        sqlite3_create_collation(both[i], "sizes", SQLITE_UTF8, NULL, compare_sizes);
        CU_ASSERT_EQUAL(sqlite3_exec(both[i], "CREATE TABLE t (a COLLATE sizes)", NULL, NULL, NULL), SQLITE_OK);
        sqlite3_create_collation(both[i], "sizes", SQLITE_UTF8, NULL, NULL);
    }
    write_and_replay(&pair, "CREATE TABLE u (a); INSERT INTO t VALUES (1)");
    CU_ASSERT_FALSE(pair_write(&pair, "SAVEPOINT s; DROP TABLE t; ROLLBACK TO s; DROP TABLE u"));
    CU_ASSERT_STRING_EQUAL(pair.error.message, "a cluster cannot copy \"t\": no such collation sequence: sizes");
    write_and_replay(&pair, "DROP TABLE t");
    pair_close(&pair);
}

static void too_many_keys_send_the_table_instead(void)
{
    struct pair pair;

    pair_open(&pair);
    write_and_replay(&pair, "CREATE TABLE k (a PRIMARY KEY, v) WITHOUT ROWID; INSERT INTO k VALUES (1, 1)");
    CU_ASSERT(pair_write(&pair, COUNT_TO(40) "INSERT INTO k SELECT zeroblob(1000000), i FROM n WHERE 1"
                                             " ON CONFLICT DO UPDATE SET v = excluded.v"));
    CU_ASSERT(transcript_size(pair.pending[0]) < MIB); /* it has the long key in its row alone */
    CU_ASSERT(pair_agrees(&pair, "many keys"));
    pair_close(&pair);
}

static void a_commit_larger_than_memory_holds_replays(void)
{
    struct pair pair;

    pair_open(&pair);
    CU_ASSERT(pair_write(&pair, "CREATE TABLE t AS " COUNT_TO(18) "SELECT zeroblob(1000000 + i) AS b FROM n"));
    CU_ASSERT(transcript_size(pair.pending[0]) > 16 * MIB && pair_replay(&pair));
    CU_ASSERT_EQUAL(side_integer(&pair.follower, "SELECT sum(length(b)) FROM t"), 18000171);
    pair_close(&pair);
}

static void a_replay_tells_what_memory_must_take_over(void)
{
    struct pair pair;
    const struct commit *commit = &pair.replayed.commit;

    pair_open(&pair);
    write_and_replay(&pair, STREAM("s"));
    CU_ASSERT(commit->schema_changed);
    pair_append(&pair, "s", 250);
    pair_append(&pair, "s", 3);
    CU_ASSERT(pair_agrees(&pair, "appends") && !commit->schema_changed && !commit->accounts_changed);
    CU_ASSERT(commit->change_count == 1 && commit->changes[0].rows->row_count == 253);
    write_and_replay(&pair, "ADVANCE STREAM s TO '2030-01-01'");
    CU_ASSERT(commit->change_count == 1 && commit->changes[0].rows->row_count == 0);
    write_and_replay(&pair, "ALTER STREAM s SET (keep = '1h')");
    CU_ASSERT(commit->schema_changed);
    CU_ASSERT_EQUAL(catalog_find(pair.follower.session.catalog, text_of("s"))->options.keep_ms, 3600000);
    pair_close(&pair);
}

static void a_restarted_follower_may_lack_rows_in_memory(void)
{
    struct pair pair;

    pair_open(&pair);
    write_and_replay(&pair, STREAM("s") " WITH (persist = false)");
    pair_append(&pair, "s", 10);
    CU_ASSERT(pair_agrees(&pair, "rows in memory"));
    pair_restart_follower(&pair);
    pair_append(&pair, "s", 5);
    CU_ASSERT(pair_write(&pair, "DELETE FROM s WHERE rowid IN (1, 2, 11)") && pair_replay(&pair));
    CU_ASSERT_EQUAL(side_integer(&pair.follower, "SELECT count(*) FROM s"), 4);
    int64_t counted = side_integer(&pair.follower, "SELECT rows FROM weir_stream_states WHERE name = 's'");
    CU_ASSERT_EQUAL(counted, 12); /* the writer's, by which a take-over can tell that rows are missing */
    pair_close(&pair);
}

static void a_former_writer_forgets_what_its_virtual_tables_knew(void)
{
    struct pair pair;

    pair_open(&pair);
    write_and_replay(&pair, "CREATE VIRTUAL TABLE f USING fts5(x)");
    for (int i = 0; i < 4; i++) {
        write_and_replay(&pair, "INSERT INTO f VALUES ('word')");
        CU_ASSERT_EQUAL(side_integer(&pair.writer, "SELECT count(*) FROM f('word')"), i + 1);
        pair_swap(&pair);
    }
    pair_close(&pair);
}

static void another_schema_is_noticed(void)
{
    struct pair pair;

    pair_open(&pair);
    side_integer(&pair.follower, "CREATE TABLE stray (a)");
    CU_ASSERT(pair_write(&pair, "CREATE TABLE t (a)") && !pair_replay(&pair));
    CU_ASSERT_STRING_EQUAL(pair.error.message, "this file's schema differs from the writer's");
    pair_close(&pair);
}

static void what_a_transcript_lacks_is_not_committed(void)
{
    struct pair pair;
    struct error error;

    pair_open(&pair);
    write_and_replay(&pair, "CREATE TABLE t (a)");
    struct db *db = pair.writer.session.db;
    CU_ASSERT(db_exec(db, &error, "BEGIN") && journal_finish(pair.journal, &error) != NULL);
    CU_ASSERT_FALSE(db_exec(db, &error, "INSERT INTO t VALUES (1); COMMIT"));
    CU_ASSERT(pair_agrees(&pair, "a late change"));
    pair_close(&pair);
}

static void packed_rows_that_are_cut_short_are_refused(void)
{
    struct batch *rows = batch_new(2);
    struct buffer packed = {0};
    struct error error;

    batch_put(rows, value_integer(1));
    batch_put(rows, value_text(text_of("text")));
    batch_end_row(rows, 7, 1);
    journal_pack(&packed, rows);
    for (size_t size = 0; size < packed.size; size++)
        CU_ASSERT_PTR_NULL(journal_unpack((struct text){packed.bytes, size}, &error));
    struct batch *again = journal_unpack(buffer_text(&packed), &error);
    CU_ASSERT(again != NULL && again->ids[0] == 7 && batch_rows_identical(rows, 0, again, 0, 2));
    batch_release(again);
    batch_release(rows);
    buffer_free(&packed);
}

/* '@' stands for a table, '$' for a stream, '^' for a column and '#' for a digit. */
static const char *const templates[] = {
    "CREATE TABLE IF NOT EXISTS @ (a, b REAL, c UNIQUE)",
    "CREATE TABLE IF NOT EXISTS @ (a INTEGER PRIMARY KEY AUTOINCREMENT, b, c)",
    "CREATE TABLE IF NOT EXISTS @ (b, a PRIMARY KEY, c REAL) WITHOUT ROWID",
    "CREATE TABLE IF NOT EXISTS @ (a, b REFERENCES @ (c) ON DELETE CASCADE ON UPDATE SET NULL, c UNIQUE)",
    "CREATE VIRTUAL TABLE IF NOT EXISTS @ USING fts5(a, b, c)",
    "CREATE TABLE @ AS SELECT *, random() FROM @",
    "DROP TABLE @",
    "ALTER TABLE @ RENAME TO @",
    "ALTER TABLE @ ADD ^ DEFAULT #",
    "ALTER TABLE @ DROP ^",
    "ALTER TABLE @ RENAME ^ TO ^",
    "CREATE UNIQUE INDEX i# ON @ (^)",
    "DROP INDEX IF EXISTS i#",
    "ALTER TABLE @ ADD g# AS (^ + #)",
    "CREATE TRIGGER g# AFTER UPDATE ON @ BEGIN DELETE FROM @ WHERE a = #; END",
    "DROP TRIGGER IF EXISTS g#",
    "INSERT INTO @ (a, b, c) VALUES (#, NULL, random()), (##, #, #)",
    "REPLACE INTO @ (a, b, c) VALUES (#, NULL, #), (#, NULL, #.5), (##, NULL, 'x#')",
    "INSERT OR IGNORE INTO @ (a, c) SELECT abs(random() % 50), randomblob(2) FROM @ LIMIT 9",
    "INSERT OR ROLLBACK INTO @ (a, c) VALUES (#, #)",
    "UPDATE OR REPLACE @ SET ^ = # WHERE a > #",
    "UPDATE OR FAIL @ SET a = a + 1",
    "DELETE FROM @ WHERE a % 3 = # % 3",
    "DELETE FROM @",
    "ANALYZE",
    "CREATE STREAM IF NOT EXISTS $ (ts TIMESTAMP, a TEXT, b DOUBLE)",
    "CREATE STREAM IF NOT EXISTS $ (ts TIMESTAMP, a TEXT, b DOUBLE) WITH (persist = false)",
    "DROP STREAM $",
    "ALTER STREAM $ ADD COLUMN x# INT",
    "INSERT INTO $ (a, b) VALUES ('#', #)",
    "UPDATE $ SET b = # WHERE rowid % 7 = #",
    "DELETE FROM $ WHERE rowid % 4 = # % 4",
};

static void append_statement(struct buffer *sql, struct random *random)
{
    for (const char *at = templates[random_below(random, COUNT_OF(templates))]; *at != '\0'; at++) {
        if (*at == '@' || *at == '$')
            buffer_printf(sql, "%c%d", *at == '@' ? 't' : 's', (int)random_below(random, *at == '@' ? 3 : 2));
        else if (*at == '^' || *at == '#')
            buffer_append_byte(sql,
                               (char)(*at == '^' ? 'a' + random_below(random, 4) : '0' + random_below(random, 10)));
        else
            buffer_append_byte(sql, *at);
    }
}

static void append_requests(struct buffer *sql, struct random *random)
{
    for (uint64_t left = 1 + random_below(random, 4); left > 0; left--) {
        bool undoes = random_below(random, 6) == 0;
        buffer_append_string(sql, undoes ? "SAVEPOINT p; " : "");
        append_statement(sql, random);
        if (undoes || random_below(random, 4) == 0) {
            buffer_append_string(sql, undoes ? "; ROLLBACK TO p; RELEASE p; " : "; ");
            append_statement(sql, random);
        }
        buffer_append_string(sql, left > 1 ? " | " : "");
    }
}

static bool run_seed(uint64_t seed)
{
    struct random random = {seed};
    struct buffer sql = {0};
    struct pair pair;
    bool ok = true;

    pair_open(&pair);
    for (int round = 0; ok && round < 40; round++) {
        buffer_clear(&sql);
        for (uint64_t left = 1 + random_below(&random, 3); left > 0; left--) {
            buffer_append_byte(&sql, '\n');
            size_t start = sql.size;
            append_requests(&sql, &random);
            pair_write(&pair, buffer_string(&sql) + start);
            if (random_below(&random, 3) == 0)
                pair_append(&pair, random_below(&random, 2) ? "s0" : "s1", 1 + (uint32_t)random_below(&random, 120));
        }
        ok = pair_agrees(&pair, buffer_string(&sql));
        if (random_below(&random, 10) == 0)
            pair_swap(&pair);
    }
    EXPECT(ok && pair.seq > 40, "seed %llu, with %llu commits", (unsigned long long)seed, (unsigned long long)pair.seq);
    pair_close(&pair);
    buffer_free(&sql);
    return ok;
}

static void random_work_replays(void)
{
    const char *asked = getenv("WEIR_TRIALS");
    uint64_t seed = unit_seed();

    for (uint64_t left = asked ? strtoull(asked, NULL, 10) : 3; left > 0 && run_seed(seed++); left--)
        continue;
}

UNIT_MAIN(UNIT_TEST(each_commit_replays_alone), UNIT_TEST(commits_replay_together),
          UNIT_TEST(a_small_change_to_a_large_table_is_small), UNIT_TEST(a_row_with_a_computed_column_is_sent_alone),
          UNIT_TEST(a_merging_index_writes_nothing_at_commit), UNIT_TEST(a_vacuum_that_was_cut_short_leaves_nothing),
          UNIT_TEST(a_table_that_a_follower_could_not_create_is_not_sent),
          UNIT_TEST(too_many_keys_send_the_table_instead), UNIT_TEST(a_commit_larger_than_memory_holds_replays),
          UNIT_TEST(a_replay_tells_what_memory_must_take_over), UNIT_TEST(a_restarted_follower_may_lack_rows_in_memory),
          UNIT_TEST(a_former_writer_forgets_what_its_virtual_tables_knew), UNIT_TEST(another_schema_is_noticed),
          UNIT_TEST(what_a_transcript_lacks_is_not_committed), UNIT_TEST(packed_rows_that_are_cut_short_are_refused),
          UNIT_TEST(random_work_replays))
