/* One SQLite connection, used by one thread at a time. */
#pragma once

#include "base/batch.h"
#include "base/clock.h"
#include "base/error.h"
#include "store/subject.h"

#include <sqlite3.h>

enum db_role {
    DB_WRITER,
    DB_READER,
    DB_MEMORY, /* on the event loop, where nothing may take long */
};

enum cancellation { CANCEL_NONE, CANCEL_SOON, CANCEL_NOW };

/* When a user's SQL must stop. */
struct deadline {
    int64_t started_ns;
    int64_t timeout_ms;
    atomic_int cancellation; /* set from the loop */
};

typedef void db_observer_fn(void *context, int action, const char *first, const char *second, const char *view);

#define DAMAGE_HINT "restore a backup, or save what is left with .recover in the sqlite3 shell"
#define MAX_CACHED_STATEMENTS 96

struct db {
    sqlite3 *sqlite;
    enum db_role role;
    const struct clock *clock;
    bool read_clock;    /* some SQL has asked for the time since this was cleared */
    bool damaged;       /* it has met a page that makes no sense */
    bool doomed;        /* memory ran out for a ROLLBACK, so the open transaction must never commit */
    bool utf16;         /* its text sorts and converts otherwise than in memory */
    bool has_transient; /* the writer's last commit was to two databases */
    struct error fault; /* why one of our callbacks failed the running statement */

    /* See guard.h. */
    bool guarded;
    bool evaluates; /* a DB_MEMORY that only sees queries which the file has accepted */
    bool rows_only; /* the request was let in as one that changes no definition */
    bool running;   /* its statement is prepared, so any other that is prepared now is SQLite's own */
    bool may_set;   /* the running PRAGMA is one whose setting the writer will undo */
    struct deadline *deadline;
    struct batch *census_rows[CENSUS_SUBJECTS]; /* once the statement has read them */
    db_observer_fn *observe;
    void *observer;

    sqlite3 *formatter; /* see functions.c */
    sqlite3_vfs vfs;    /* the default one, with `clock` for its time */
    char vfs_name[32];
    struct {
        const char *sql;
        sqlite3_stmt *statement;
    } cache[MAX_CACHED_STATEMENTS];
};

/* `path` is ignored for DB_MEMORY. Reads nothing from the file yet. Returns NULL on failure. */
struct db *db_open(const char *path, enum db_role role, const struct clock *clock, struct error *error);
void db_close(struct db *db); /* Accepts NULL. */

/* Sets one of SQLite's SQLITE_DBCONFIG_ switches, and returns what it was. */
bool db_switch(struct db *db, int option, bool on);

/* Turns the connection's last failure into *error, and returns false. */
void db_fill_error(struct db *db, struct error *error);
#define db_fail(db, error) (db_fill_error(db, error), error_failed())

/* Formats are those of sqlite3_mprintf: a name goes in "%w", text in %Q. Preparing returns NULL on failure. */
bool db_exec(struct db *db, struct error *error, const char *format, ...);
sqlite3_stmt *db_prepare(struct db *db, struct error *error, const char *format, ...);
/* Prepares what was built in `sql`, and frees that. */
sqlite3_stmt *db_prepare_built(struct db *db, struct buffer *sql, struct error *error);
/* The first value of the first row; 0 if there is no row. */
bool db_query_integer(struct db *db, int64_t *integer, struct error *error, const char *format, ...);
/* A statement that the connection keeps, found by the address of its constant text. Reset it after use. */
sqlite3_stmt *db_cached(struct db *db, const char *sql, struct error *error);
bool db_exec_cached(struct db *db, const char *sql, struct error *error);
/* The same with these parameters, whose bytes it borrows. */
sqlite3_stmt *db_bound(struct db *db, const char *sql, const struct value *values, size_t count, struct error *error);
#define DB_BOUND(db, sql, error, ...)                      \
    db_bound(db, sql, (const struct value[]){__VA_ARGS__}, \
             sizeof((const struct value[]){__VA_ARGS__}) / sizeof(struct value), error)
#define DB_RUN(db, sql, error, ...) db_finish(db, DB_BOUND(db, sql, error, __VA_ARGS__), error)
/* Ends the open transaction, if there is one. */
void db_roll_back(struct db *db);

/* Steps once. At the end, or on failure (which clears *ok), resets the statement and returns false. */
bool db_step(struct db *db, sqlite3_stmt *statement, bool *ok, struct error *error);

/* The same as a loop's condition: it also ends once the body has cleared *ok, and fails for a NULL statement. */
static inline bool db_next(struct db *db, sqlite3_stmt *statement, bool *ok, struct error *error)
{
    *ok = *ok && statement != NULL;
    if (*ok)
        return db_step(db, statement, ok, error);
    sqlite3_reset(statement);
    return false;
}

/* Steps to the end and resets. NULL, from a failed prepare, fails. */
bool db_finish(struct db *db, sqlite3_stmt *statement, struct error *error);
/* Steps once for an integer, and resets. */
bool db_step_integer(struct db *db, sqlite3_stmt *statement, int64_t *integer, struct error *error);

/* Borrows the value's bytes until the statement is reset. Parameters count from 1. */
static inline bool db_bind(sqlite3_stmt *statement, int parameter, struct value value)
{
    switch (value.kind) {
    case VALUE_INTEGER:
        return sqlite3_bind_int64(statement, parameter, value.integer) == SQLITE_OK;
    case VALUE_REAL:
        return sqlite3_bind_double(statement, parameter, value.real) == SQLITE_OK;
    case VALUE_TEXT:
        return sqlite3_bind_text(statement, parameter, value.bytes, (int)value.size, SQLITE_STATIC) == SQLITE_OK;
    case VALUE_BLOB:
        return sqlite3_bind_blob(statement, parameter, value.bytes, (int)value.size, SQLITE_STATIC) == SQLITE_OK;
    default:
        return sqlite3_bind_null(statement, parameter) == SQLITE_OK;
    }
}

/* Binds column n of a row to parameter n + 1, as far as the statement has parameters. */
bool db_bind_row(struct db *db, sqlite3_stmt *statement, const struct batch *values, uint32_t row, struct error *error);

/* Borrows from `from`. The kind is VALUE_ABSENT if memory ran out. */
struct value db_value(sqlite3_value *from);
struct value db_column(sqlite3_stmt *statement, int column);
/* Text, or "" for NULL and when memory runs out. The next step then fails; ask db_columns_read to know before that. */
const char *db_column_string(sqlite3_stmt *statement, int column);
bool db_columns_read(struct db *db, struct error *error);
/* Adds the statement's first `rows->column_count` columns as a row. */
void db_copy_row(sqlite3_stmt *statement, struct batch *rows, int64_t id, int weight);
/* Copies the value as the result of a function or virtual column. */
void db_return(sqlite3_context *context, struct value value);
