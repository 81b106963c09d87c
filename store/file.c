#include "store/file.h"

#include "store/accounts.h"
#include "store/connector_file.h"
#include "store/flow_file.h"
#include "store/guard.h"
#include "store/journal.h"
#include "store/projects.h"
#include "store/replica_place.h"
#include "store/stream_versions.h"
#include "store/transient.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_SNAPSHOT_TRIES 5000
#define SNAPSHOT_PAUSE_US 100

static const char first_tables[] =
    "CREATE TABLE weir_meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;"
    "CREATE TABLE weir_stream_definitions (name TEXT PRIMARY KEY COLLATE NOCASE, options TEXT NOT NULL) WITHOUT ROWID;"
    "CREATE TABLE weir_stream_states (name TEXT PRIMARY KEY COLLATE NOCASE, next_rowid INTEGER NOT NULL,"
    " rows INTEGER NOT NULL, bytes INTEGER NOT NULL, dropped_rows INTEGER NOT NULL, watermark TEXT, newest TEXT,"
    " arrived TEXT, live INTEGER NOT NULL) WITHOUT ROWID;"
    "CREATE TABLE weir_producers (id TEXT PRIMARY KEY, number INTEGER NOT NULL, accepted INTEGER NOT NULL,"
    " rejected INTEGER NOT NULL, seen TEXT NOT NULL) WITHOUT ROWID;"
    "CREATE INDEX weir_producers_seen ON weir_producers (seen);"
    "CREATE TABLE weir_replies (key TEXT NOT NULL, fingerprint INTEGER NOT NULL, at TEXT NOT NULL,"
    " reply TEXT NOT NULL);"
    "CREATE UNIQUE INDEX weir_replies_key ON weir_replies (key);"
    "CREATE TABLE " DEAD_LETTERS " (ts TIMESTAMP TEXT, origin TEXT, reason TEXT, payload TEXT);";

/* Another program may have dropped a stream's table while no server ran. */
static const char orphans[] =
    "DELETE FROM weir_stream_definitions WHERE name NOT IN"
    " (SELECT name FROM sqlite_schema WHERE type = 'table') AND options ->> 'persist' IS NOT 'false';"
    "DELETE FROM weir_stream_states WHERE name NOT IN (SELECT name FROM weir_stream_definitions);"
    "DELETE FROM weir_stream_versions WHERE stream NOT IN (SELECT name FROM weir_stream_definitions);"
    "DELETE FROM weir_stream_cuts WHERE name NOT IN (SELECT name FROM weir_stream_definitions)";

char *file_name(const char *path, struct error *error)
{
    char *name = NULL;

    if (asprintf(&name, "%s%s", path[0] == '/' ? "" : "./", path) >= 0)
        return name;
    error_no_memory(error);
    return NULL;
}

int file_lock(const char *path, struct error *error)
{
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600); /* it may come to hold secrets */

    if (fd < 0) {
        error_set(error, ERROR_UNAVAILABLE, "%s", strerror(errno));
        return -1;
    }
    if (flock(fd, LOCK_EX | LOCK_NB) == 0)
        return fd;
    if (errno == EWOULDBLOCK) {
        error_set(error, ERROR_CONFLICT, "another server is already using this file");
        error_hint(error, "connect to that server, stop it, or name another file");
    } else {
        error_set(error, ERROR_UNAVAILABLE, "cannot lock it: %s", strerror(errno));
    }
    close(fd);
    return -1;
}

/* 0 for a database that Weir has not served before. */
static bool read_format(struct db *db, int64_t *format, struct error *error)
{
    int64_t known = 0;

    *format = 0;
    if (!db_query_integer(db, &known, error, "SELECT count(*) FROM sqlite_schema WHERE name = 'weir_meta'"))
        return false;
    if (known != 0 && !db_query_integer(db, format, error, "SELECT value FROM weir_meta WHERE key = 'format'"))
        return false;
    if (known != 0 && *format < 1)
        return error_set(error, ERROR_INVALID, "its table weir_meta gives no format version");
    if (*format <= FILE_FORMAT)
        return true;
    error_set(error, ERROR_INVALID, "it has format version %lld, which is newer than this server's (%d)",
              (long long)*format, FILE_FORMAT);
    return error_hint(error, "serve it with a newer version of Weir");
}

static bool configure(struct db *db, struct error *error)
{
    if (!db_exec(db, error,
                 "PRAGMA page_size = 16384; PRAGMA synchronous = FULL; PRAGMA cache_size = -8192;"
                 "PRAGMA secure_delete = OFF; PRAGMA foreign_keys = ON; PRAGMA recursive_triggers = OFF"))
        return false;
    sqlite3_stmt *pragma = db_prepare(db, error, "PRAGMA journal_mode = WAL");
    bool ok = true;
    if (db_next(db, pragma, &ok, error) && strcmp(db_column_string(pragma, 0), "wal") != 0)
        ok = error_set(error, ERROR_UNAVAILABLE, "its file system cannot hold a write-ahead log");
    ok = ok && db_finish(db, pragma, error);
    sqlite3_finalize(pragma);
    return ok;
}

/* SQLite reads the missing end of a page as zeros, and takes a file of one byte for an empty one. */
static bool check_length(struct db *db, struct error *error)
{
    struct stat status;
    int64_t page_bytes = 0;

    if (!db_query_integer(db, &page_bytes, error, "PRAGMA page_size"))
        return false;
    if (stat(sqlite3_db_filename(db->sqlite, "main"), &status) != 0 || page_bytes == 0 ||
        status.st_size % page_bytes == 0)
        return true;
    error_set(error, ERROR_UNAVAILABLE, "the file is damaged, or is not a database: it ends inside a page");
    return error_hint(error, DAMAGE_HINT);
}

/* Reading the whole file at each start would take too long, but it is done before Weir first writes to one. */
static bool check_whole(struct db *db, struct error *error)
{
    bool ok = db_exec(db, error, "PRAGMA ignore_check_constraints = ON"); /* a row that breaks one is no damage */
    sqlite3_stmt *check = ok ? db_prepare(db, error, "PRAGMA quick_check(1)") : NULL;

    if (db_next(db, check, &ok, error) && strcmp(db_column_string(check, 0), "ok") != 0) {
        error_set(error, ERROR_UNAVAILABLE, "the file is damaged: %s", db_column_string(check, 0));
        ok = error_hint(error, DAMAGE_HINT);
    }
    sqlite3_finalize(check);
    return ok && db_exec(db, error, "PRAGMA ignore_check_constraints = OFF");
}

bool file_follow_dialect(struct db *db, struct error *error)
{
    int64_t quoted_text = 0;
    int64_t byte_count = 0;

    if (!db_query_integer(db, &byte_count, error, "SELECT length(CAST('a' AS BLOB)) FROM main.weir_meta") ||
        !db_query_integer(db, &quoted_text, error, "SELECT value FROM main.weir_meta WHERE key = 'quoted_text'"))
        return false;
    db->utf16 = byte_count > 1;
    sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_DQS_DML, (int)quoted_text, NULL);
    sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_DQS_DDL, (int)quoted_text, NULL);
    return true;
}

static bool add_missing_tables(struct db *db, struct error *error)
{
    return flow_file_create(db, error) && connector_file_create(db, error) && stream_versions_create_table(db, error) &&
           projects_create_table(db, error) && accounts_create_tables(db, error);
}

static bool adopt(struct db *db, struct error *error)
{
    static const char dialect[] = "INSERT INTO weir_meta SELECT 'quoted_text', count(*) > 0 FROM sqlite_schema"
                                  " WHERE type IN ('view', 'trigger') AND instr(sql, '\"')";

    return db_exec(db, error, "BEGIN IMMEDIATE; %s INSERT INTO weir_meta VALUES ('format', %d), ('seq', 0)",
                   first_tables, FILE_FORMAT) &&
           add_missing_tables(db, error) &&
           file_add_stream(db, "main", DEAD_LETTERS, "ts", "{\"time\":\"ts\",\"keep_rows\":\"1000000\"}", error) &&
           db_exec(db, error, "%s; COMMIT", dialect);
}

static bool remove_orphans(struct db *db, struct error *error)
{
    int64_t changes = sqlite3_total_changes64(db->sqlite);

    return db_exec(db, error, "%s", orphans) &&
           (changes == sqlite3_total_changes64(db->sqlite) || place_forget(db, error));
}

struct db *file_open_writer(const char *path, const struct clock *clock, struct error *error)
{
    struct db *db = db_open(path, DB_WRITER, clock, error);
    int64_t format = 0;

    if (db == NULL)
        return NULL;
    /* Closing would fold a log that some other version left into a file that is then refused. */
    bool has_log = access(sqlite3_filename_wal(sqlite3_db_filename(db->sqlite, "main")), F_OK) == 0;
    sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log, NULL);
    if (read_format(db, &format, error) && (has_log || check_length(db, error)) &&
        (format != 0 || check_whole(db, error)) && configure(db, error) &&
        (format == 0 ? adopt(db, error) : add_missing_tables(db, error) && remove_orphans(db, error)) &&
        journal_clear_vacuum(db, error) && file_follow_dialect(db, error)) {
        sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
        return db;
    }
    db_close(db);
    return NULL;
}

bool file_read_seq(struct db *db, uint64_t *seq, struct error *error)
{
    static const char sql[] = "SELECT value FROM main.weir_meta WHERE key = 'seq'";

    return db_step_integer(db, db_cached(db, sql, error), (int64_t *)seq, error);
}

bool file_begin_read(struct db *db, uint64_t *seq, struct error *error)
{
    for (int tries = 0; tries < MAX_SNAPSHOT_TRIES; tries++) {
        bool same = db->role == DB_WRITER;
        db_roll_back(db); /* also in case that failed last time, and left an old snapshot */
        if (!db_exec_cached(db, "BEGIN", error) || !file_read_seq(db, seq, error) ||
            (!same && !transient_check_mark(db, *seq, &same, error)))
            return false;
        if (same)
            return true;
        usleep(SNAPSHOT_PAUSE_US);
    }
    return error_set(error, ERROR_UNAVAILABLE, "the streams in memory are out of step with the file");
}

bool file_write_seq(struct db *db, uint64_t seq, struct error *error)
{
    static const char sql[] = "UPDATE main.weir_meta SET value = ?1 WHERE key = 'seq'";
    sqlite3_stmt *update = db_cached(db, sql, error);

    return update != NULL && db_bind(update, 1, value_integer((int64_t)seq)) && db_finish(db, update, error) &&
           transient_mark(db, seq, error);
}

bool file_add_stream(struct db *db, const char *schema, const char *name, const char *time_column,
                     const char *options_json, struct error *error)
{
    return db_exec(db, error,
                   "CREATE INDEX %s.\"weir_time_%w\" ON \"%w\" (\"%w\");"
                   "REPLACE INTO main.weir_stream_definitions VALUES (%Q, %Q)",
                   schema, name, name, time_column, name, options_json);
}

bool file_drop_stream(struct db *db, const char *schema, const char *name, struct error *error)
{
    return db_exec(db, error,
                   "DROP TABLE %s.\"%w\"; DELETE FROM main.weir_stream_definitions WHERE name = %Q;"
                   "DELETE FROM main.weir_stream_states WHERE name = %Q;"
                   "DELETE FROM main.weir_stream_versions WHERE stream = %Q;"
                   "DELETE FROM main.weir_stream_cuts WHERE name = %Q",
                   schema, name, name, name, name, name);
}

/* SQLite runs every stored definition again, and those of another program may have text in double quotes. */
bool file_vacuum(struct db *db, struct error *error)
{
    bool quoted_text = db_switch(db, SQLITE_DBCONFIG_DQS_DDL, true);
    bool ok = db_exec(db, error, "VACUUM");

    db_switch(db, SQLITE_DBCONFIG_DQS_DDL, quoted_text);
    return ok;
}

bool file_edit_schema(struct db *db, const char *schema, struct error *error, const char *format, ...)
{
    va_list arguments;
    int64_t version = 0;

    va_start(arguments, format);
    char *edit = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    bool defensive = db_switch(db, SQLITE_DBCONFIG_DEFENSIVE, false);
    db_switch(db, SQLITE_DBCONFIG_WRITABLE_SCHEMA, true);
    bool ok = (edit != NULL || error_no_memory(error)) &&
              db_query_integer(db, &version, error, "PRAGMA %s.schema_version", schema) &&
              db_exec(db, error, "%s; PRAGMA %s.schema_version = %lld; PRAGMA writable_schema = RESET", edit, schema,
                      (long long)version + 1);
    db_switch(db, SQLITE_DBCONFIG_WRITABLE_SCHEMA, false);
    db_switch(db, SQLITE_DBCONFIG_DEFENSIVE, defensive);
    sqlite3_free(edit);
    return ok;
}
