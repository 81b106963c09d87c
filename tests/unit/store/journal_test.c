/* Records on one file, replays on another, and compares the two. */
#include "store/file.h"
#include "store/journal.h"
#include "store/transient.h"
#include "tests/unit/unit.h"

#include <stdlib.h>
#include <unistd.h>

static const struct {
    const char *sql, *reshaped;
} steps[] = {
    {"CREATE TABLE t (a, b REAL, c AS (b * 2)); INSERT INTO t VALUES (1, 3), (1, 4), (x'00ff', random())", NULL},
    {"DELETE FROM t WHERE b = 4; CREATE UNIQUE INDEX u ON t (a)", NULL},
    {"CREATE TABLE k (a, b, PRIMARY KEY (b, a)) WITHOUT ROWID;"
     "CREATE TRIGGER g AFTER INSERT ON t BEGIN INSERT INTO k VALUES (random(), 'x'); END",
     NULL},
    {"INSERT INTO t VALUES (7, 7), (8, 8); UPDATE k SET b = 'y'", NULL},
    {"SAVEPOINT s; DELETE FROM t; ROLLBACK TO s; RELEASE s; DELETE FROM k", NULL},
    {"ALTER TABLE t ADD COLUMN d DEFAULT 5", "t"},
    {"CREATE TABLE c AS SELECT random() r FROM t; CREATE VIEW v AS SELECT * FROM c", NULL},
    {"CREATE TABLE n (id INTEGER PRIMARY KEY AUTOINCREMENT); INSERT INTO n VALUES (9); DELETE FROM n", NULL},
    {"CREATE VIRTUAL TABLE f USING fts5(x); INSERT INTO f VALUES ('one two')", NULL},
    {"INSERT INTO f VALUES ('three'); DELETE FROM f WHERE rowid = 1", NULL},
    {"ALTER TABLE f RENAME TO h", "f"},
    {"ANALYZE main; PRAGMA user_version = 4", NULL},
    {"DROP TABLE h", "h"},
};

static void dump_rows(struct db *db, sqlite3_stmt *select, struct buffer *out)
{
    struct error error;
    bool ok = true;

    while (db_next(db, select, &ok, &error)) {
        for (int i = 0; i < sqlite3_column_count(select); i++) {
            buffer_printf(out, "|%d:", sqlite3_column_type(select, i));
            const void *bytes = sqlite3_column_blob(select, i);
            buffer_append(out, bytes, (size_t)sqlite3_column_bytes(select, i));
        }
    }
    CU_ASSERT(ok);
    sqlite3_finalize(select);
}

static struct buffer dump(struct db *db)
{
    struct buffer out = {0};
    struct error error;
    sqlite3_stmt *tables = db_prepare(db, &error,
                                      "SELECT name, wr FROM pragma_table_list WHERE schema = 'main'"
                                      " AND type IN ('table', 'shadow') AND name <> 'sqlite_schema' ORDER BY 1");
    bool ok = true;

    dump_rows(db, db_prepare(db, &error, "SELECT name, sql FROM sqlite_schema ORDER BY 1"), &out);
    dump_rows(db, db_prepare(db, &error, "PRAGMA user_version"), &out);
    while (db_next(db, tables, &ok, &error))
        dump_rows(db,
                  db_prepare(db, &error, "SELECT %s, * FROM \"%w\"", sqlite3_column_int(tables, 1) ? "0" : "rowid",
                             db_column_string(tables, 0)),
                  &out);
    CU_ASSERT(ok);
    sqlite3_finalize(tables);
    return out;
}

static void open_session(struct session *session, char *path)
{
    struct error error;

    close(mkstemp(path));
    struct db *db = file_open_writer(path, &clock_system, &error);
    CU_ASSERT_FATAL(db != NULL && session_init(session, db, &error) &&
                    db_exec(db, &error, "ATTACH ':memory:' AS " TRANSIENT_SCHEMA) && session_refresh(session, &error));
    capture_stop(&session->capture);
}

static void close_session(struct session *session, const char *path)
{
    catalog_release(session->catalog);
    db_close(session->db);
    unlink(path);
}

static void a_replay_gives_the_same_file(void)
{
    char paths[2][32] = {"/tmp/weir-journal-XXXXXX", "/tmp/weir-journal-XXXXXX"};
    struct session writer, follower;
    struct appender appender = {0};
    struct error error = {0};

    open_session(&writer, paths[0]);
    open_session(&follower, paths[1]);
    struct db *before = db_open(paths[1], DB_READER, &clock_system, &error);
    struct journal *journal = journal_open(&writer, paths[0], &error);
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        struct group group = {0};
        capture_stop(&writer.capture);
        capture_start(&writer.capture, writer.catalog);
        struct transcript *transcript = NULL;
        writer.schema_touched =
            strstr(steps[i].sql, "TABLE") || strstr(steps[i].sql, "INDEX") || strstr(steps[i].sql, "ANALYZE");
        bool ok = db_exec(writer.db, &error, "BEGIN") && journal_note_group(journal, &error) &&
                  db_exec(writer.db, &error, "%s", steps[i].sql) &&
                  (steps[i].reshaped == NULL || session_reshape(&writer, steps[i].reshaped, &error)) &&
                  (transcript = journal_finish(journal, &error)) != NULL && db_exec(follower.db, &error, "BEGIN") &&
                  journal_replay(&follower, before, &appender, &transcript, 1, &group, &error) &&
                  db_exec(follower.db, &error, "COMMIT") && db_exec(writer.db, &error, "COMMIT");
        if (!ok)
            fprintf(stderr, "%s: %s\n", steps[i].sql, error.message);
        CU_ASSERT_FATAL(ok);
        struct buffer wanted = dump(writer.db), got = dump(follower.db);
        if (wanted.size != got.size || memcmp(wanted.bytes, got.bytes, got.size) != 0) {
            fprintf(stderr, "the files differ after %s\n", steps[i].sql);
            CU_FAIL("the files differ");
        }
        buffer_free(&wanted);
        buffer_free(&got);
        group_clear(&group);
    }
    journal_close(journal);
    db_close(before);
    close_session(&writer, paths[0]);
    close_session(&follower, paths[1]);
}

UNIT_MAIN(UNIT_TEST(a_replay_gives_the_same_file))
