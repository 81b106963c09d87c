#include "base/bounds.h"
#include "base/random.h"
#include "tests/unit/store/support.h"

struct step {
    const char *sql;
    const char *gives;
};

static void run_steps(const struct step *steps, size_t count)
{
    struct fixture fixture;

    fixture_open(&fixture, 64 * MIB);
    for (size_t i = 0; i < count; i++)
        EXPECT_TEXT(fixture_sql(&fixture, "%s", steps[i].sql), steps[i].gives, steps[i].sql);
    fixture_close(&fixture);
}

#define ISO "'2024-01-02T10:30:00+01:00'"

static void times_are_normalised_where_they_meet_a_time_column(void)
{
    static const struct step steps[] = {
        {"CREATE STREAM s (ts TIMESTAMP, n LONG); CREATE TABLE t (ts TEXT, n); CREATE VIEW v AS SELECT ts AS at FROM s;"
         "INSERT INTO s VALUES (" ISO ", 1); INSERT INTO t VALUES (" ISO ", 1)",
         ""},
        {"SELECT ts FROM s UNION ALL SELECT ts FROM t", "\"2024-01-02 09:30:00\";\"2024-01-02T10:30:00+01:00\""},
        {"SELECT n FROM s WHERE ts = " ISO, "1"},
        {"SELECT n FROM s WHERE " ISO " IS main.s.ts", "1"},
        {"SELECT n FROM s WHERE ts NOT BETWEEN '2024-01-02' AND " ISO, ""},
        {"SELECT n FROM s WHERE ts BETWEEN " ISO " AND " ISO, "1"},
        {"SELECT n FROM s WHERE " ISO " BETWEEN ts AND ts", "1"},
        {"SELECT n FROM s WHERE ts = 1704187800 AND ts < 1704187800000.5", "1"},
        {"SELECT n FROM s WHERE ts IN ('x', " ISO ")", "1"},
        {"SELECT 1 WHERE " ISO " IN (SELECT ts FROM s)", "1"},
        {"SELECT n FROM s WHERE (ts, n) = (" ISO ", 1)", "1"},
        {"SELECT CASE ts WHEN " ISO " THEN 'yes' END FROM s", "\"yes\""},
        {"SELECT count(*) FROM v WHERE at = " ISO, "1"},
        {"SELECT count(*) FROM (SELECT * FROM (SELECT ts x FROM s)) WHERE x = " ISO, "1"},
        {"WITH c(x) AS (SELECT ts FROM s) SELECT count(*) FROM c WHERE c.x = " ISO, "1"},
        {"SELECT n, max(ts) AS last FROM s GROUP BY n HAVING last = " ISO " AND min(ts) = " ISO,
         "1,\"2024-01-02 09:30:00\""},
        {"SELECT (SELECT max(ts) FROM s) = " ISO, "1"},
        {"SELECT n FROM t WHERE ts = " ISO, "1"},
        {"SELECT a.n FROM s a JOIN t b ON b.ts = " ISO " WHERE a.ts = " ISO, "1"},
        {"SELECT n FROM t WHERE EXISTS (SELECT 1 FROM s WHERE ts = " ISO ") AND ts = " ISO, "1"},
        {"WITH s AS (SELECT * FROM t) SELECT n FROM s WHERE ts = " ISO, "1"},
        {"SELECT n FROM s WHERE date(ts) = '2024-01-02' AND ts LIKE '2024-01-02' || '%'", "1"},
        {"CREATE VIEW w AS SELECT n FROM s WHERE ts = " ISO "; SELECT * FROM w", "1"},
        {"CREATE VIEW latest AS SELECT max(ts) AS at FROM s; SELECT count(*) FROM latest WHERE at = " ISO, "1"},
        {"CREATE TRIGGER g AFTER UPDATE ON s WHEN new.ts = " ISO " BEGIN DELETE FROM t WHERE ts = " ISO "; END;"
         "UPDATE s SET n = 2 WHERE ts = " ISO "; SELECT count(*) FROM t",
         "0"},
        {"DELETE FROM s WHERE ts <= " ISO " RETURNING n", "2"},
    };

    run_steps(steps, COUNT_OF(steps));
}

static void streams_check_what_sql_writes(void)
{
    static const struct step steps[] = {
        {"CREATE STREAM s (n INT, ok BOOL DEFAULT 'true'); CREATE TABLE t (n, at)", ""},
        {"INSERT INTO s (n) VALUES ('7') RETURNING rowid, *", "1,7,1,\"2024-06-01 12:00:00\""},
        {"INSERT INTO s VALUES (8, 'false') RETURNING ok", "0"},
        {"INSERT INTO s (n) VALUES (1), (2147483648)", "invalid: column \"n\" of \"s\": 2147483648 is not an INT..."},
        {"UPDATE s SET (n, ok) = (1, 2)", "invalid: column \"ok\" of \"s\": 2 is not a BOOL..."},
        {"INSERT INTO s (ts) VALUES (20240102)", "invalid: column \"ts\" of \"s\": 20240102 is not a TIMESTAMP..."},
        {"CREATE INDEX backwards ON s (ok, n DESC); PRAGMA optimize; SELECT n FROM s INDEXED BY backwards ORDER BY ts",
         "7;8"},
        {"UPDATE s SET ts = NULL", "constraint: NOT NULL constraint failed: s.ts"},
        {"UPDATE s SET rowid = 9 WHERE n = 7", "invalid: the rowids of stream \"s\" cannot be changed"},
        {"CREATE TRIGGER g AFTER INSERT ON t BEGIN INSERT INTO s (n, ts) VALUES (new.n, new.at); END", ""},
        {"INSERT INTO t VALUES ('many', NULL)", "invalid: column \"n\" of \"s\": \"many\" is not an INT..."},
        {"DELETE FROM s WHERE n = 8; INSERT INTO t VALUES (9, " ISO "), (10, NULL); ASSERT changes() = 2", ""},
        {"SELECT rowid, n, ts FROM s WHERE n > 7", "4,9,\"2024-01-02 09:30:00\";5,10,\"2024-06-01 12:00:00\""},
        {"DELETE FROM s; INSERT INTO s DEFAULT VALUES; SELECT last_insert_rowid(), changes()", "6,1"},
        {"DELETE FROM s; INSERT INTO s (n) VALUES (1) RETURNING rowid", "7"},
        {"CREATE UNIQUE INDEX once ON s (ts); INSERT INTO s (n, ts) VALUES (2, '2024-06-01T12:00:00Z')"
         " ON CONFLICT (ts) DO UPDATE SET n = excluded.n + 1 RETURNING n",
         "3"},
        {"INSERT INTO s (oid, n) VALUES (1, 1)", "invalid: the rowids of stream \"s\" are the server's to give"},
        {"UPDATE s SET (ok, ts) = ('false', " ISO ") RETURNING ok, ts", "0,\"2024-01-02 09:30:00\""},
        {"DELETE FROM s; INSERT INTO s DEFAULT VALUES RETURNING rowid > 7, ts", "1,\"2024-06-01 12:00:00\""},
        {"SELECT rows FROM weir_streams WHERE name = 's'", "1"},
    };

    run_steps(steps, COUNT_OF(steps));
}

static void fts3_takes_the_commands_that_make_a_table(void)
{
    static const struct step steps[] = {
        {"CREATE VIRTUAL TABLE f USING fts3(x); CREATE VIRTUAL TABLE g USING fts3(x)", ""},
        {"INSERT INTO f (f) VALUES ('automerge=2'); ASSERT 0, 'no'", "constraint: no"},
        {"INSERT INTO f VALUES ('one')", ""},
        {"INSERT INTO f (f) VALUES ('automerge=2')", ""},
        {"INSERT INTO g (g) VALUES ('merge=10,2')", ""},
        {"INSERT INTO f VALUES ('two')", ""},
        {"SELECT value FROM f_stat", "2"},
        {"SELECT x FROM f WHERE f MATCH 'one OR two'", "\"one\";\"two\""},
    };

    run_steps(steps, COUNT_OF(steps));
}

static void requests_leave_nothing_behind(void)
{
    static const struct step steps[] = {
        {"CREATE TABLE t (a); CREATE TEMP TABLE scratch (a); INSERT INTO scratch VALUES (1); INSERT INTO t SELECT * "
         "FROM scratch",
         ""},
        {"INSERT INTO scratch VALUES (2)", "not_found: no such table: scratch"},
        {"DELETE FROM t WHERE 0; SELECT last_insert_rowid(), changes()", "0,0"},
        {"CREATE STREAM s (n LONG); DROP TABLE t; ASSERT 0, 'no'", "constraint: no"},
        {"SELECT * FROM t", "1"},
        {"SELECT * FROM s", "not_found: no such table: s"},
        {"BEGIN; CREATE STREAM s (n LONG); ROLLBACK; CREATE TABLE s (n); INSERT INTO s VALUES ('text'); SELECT * FROM "
         "s",
         "\"text\""},
        {"SAVEPOINT weir_write", "denied: ..."},
        {"ALTER TABLE t RENAME TO weir_t", "denied: ..."},
        {"UPDATE weir_meta SET value = 9", "denied: ..."},
        {"UPDATE sqlite_schema SET sql = ''", "denied: ..."},
        {"INSERT INTO t VALUES (2), (3); DELETE FROM t WHERE a = 1", ""},
        {"CREATE TABLE json_each (a)", "denied: ..."},
        {"CREATE TABLE c (a REFERENCES weir_stream_states (rows))", "denied: ..."},
        {"DELETE FROM t WHERE 0; PRAGMA \"recursive_triggers\" = ON", "denied: ..."},
        {"PRAGMA recursive_triggers = ON; PRAGMA recursive_triggers", "1"},
        {"DELETE FROM t WHERE 0; PRAGMA recursive_triggers", "0"},
        {"CREATE TABLE p (id INTEGER PRIMARY KEY); CREATE TABLE c (a REFERENCES p)", ""},
        {"PRAGMA defer_foreign_keys = ON; INSERT INTO c VALUES (7); PRAGMA defer_foreign_keys = OFF",
         "constraint: ..."},
        {"CREATE TABLE h (a, b AS (printf('%s%s', a, a))); INSERT INTO h VALUES ('x'), (hex(zeroblob(10000)))", ""},
        {"SELECT length(b) FROM h", "2;40000"},
        {"VACUUM", ""},
        {"DELETE FROM t WHERE a = 3", ""},
        {"SELECT a FROM t", "2"},
        {"SELECT length(printf('%100000d', 1)), count(*) FROM sqlite_schema WHERE name = 'weir_meta'", "100000,1"},
    };

    run_steps(steps, COUNT_OF(steps));
}

static void a_statement_that_expands_without_end_is_refused(void)
{
    struct fixture fixture;
    struct buffer sql = {0};

    buffer_append_string(&sql, "WITH c0(x) AS (SELECT rowid FROM weir_dead_letters)");
    for (int i = 1; i <= 40; i++)
        buffer_printf(&sql, ", c%d(x) AS (SELECT x + x FROM c%d)", i, i - 1);
    fixture_open(&fixture, 64 * MIB);
    EXPECT_TEXT(fixture_sql(&fixture, "%s SELECT x FROM c40", buffer_string(&sql)),
                "limit: the statement is too complex...", "40 levels");
    EXPECT_TEXT(fixture_sql(&fixture, "%s SELECT count(x) FROM c4", buffer_string(&sql)), "0", "4 levels");
    buffer_free(&sql);
    fixture_close(&fixture);
}

/* Weir reads SQL before SQLite does, so it must survive what SQLite would refuse. */
static void scrambled_statements_get_an_answer(void)
{
    static const char *const starts[] = {"SELECT",           "INSERT INTO s",  "UPDATE s SET",
                                         "CREATE STREAM x",  "ALTER STREAM s", "ALTER TABLE s ADD",
                                         "ADVANCE STREAM s", "ASSERT",         "WITH",
                                         "CREATE TRIGGER",   "DROP",           "PRAGMA",
                                         "REPLACE",          "EXPLAIN",        "CREATE STREAM y (a"};
    static const char *const words[] = {
        "s",    "ts",    "n",    ",",       ".",   "=",          "()",     "(ts)",     "(n, ts)", "(SELECT ts FROM s)",
        ISO,    "1",     "FROM", "AS",      "SET", "WITH",       "SELECT", "VALUES",   "ON",      "TO",
        "IN",   "NOT",   "IS",   "BETWEEN", "AND", "DEFAULT",    "BEGIN",  "END",      ";",       "*",
        "CASE", "WHEN",  "INT",  "OR",      "(,)", "(keep = 1)", "WHERE",  "ORDER BY", "max(",    ")",
        "IF",   "EXISTS"};
    struct random random = {unit_seed()};
    struct fixture fixture;
    struct buffer sql = {0};

    fixture_open(&fixture, 64 * MIB);
    EXPECT_TEXT(fixture_sql(&fixture, "CREATE STREAM s (ts TIMESTAMP, n LONG)"), "", "set-up");
    for (int i = 0; i < 6000; i++) {
        buffer_clear(&sql);
        buffer_append_string(&sql, starts[random_below(&random, COUNT_OF(starts))]);
        for (uint64_t left = random_below(&random, 8); left > 0; left--)
            buffer_printf(&sql, " %s", words[random_below(&random, COUNT_OF(words))]);
        const char *answer = fixture_sql(&fixture, "%s", buffer_string(&sql));
        EXPECT(!text_starts_with(text_of(answer), "unavailable") && !text_starts_with(text_of(answer), "none"),
               "%s: %s", sql.bytes, answer);
    }
    buffer_free(&sql);
    EXPECT_TEXT(fixture_sql(&fixture, "PRAGMA integrity_check"), "\"ok\"", "afterwards");
    fixture_close(&fixture);
}

UNIT_MAIN(UNIT_TEST(times_are_normalised_where_they_meet_a_time_column), UNIT_TEST(streams_check_what_sql_writes),
          UNIT_TEST(fts3_takes_the_commands_that_make_a_table), UNIT_TEST(requests_leave_nothing_behind),
          UNIT_TEST(a_statement_that_expands_without_end_is_refused), UNIT_TEST(scrambled_statements_get_an_answer))
