#include "store/db.h"

#include "store/budget.h"
#include "store/functions.h"
#include "store/guard.h"

#include <assert.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define BUSY_TIMEOUT_MS 5000
#define UNIX_EPOCH_JULIAN_MS INT64_C(210866760000000)

static void configure_sqlite(void)
{
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); /* it takes a global lock for each allocation */
    budget_install();
}

static int tell_time(sqlite3_vfs *vfs, sqlite3_int64 *julian_ms)
{
    struct db *db = CONTAINER_OF(vfs, struct db, vfs);
    struct instant now = db->clock->now(db->clock);

    db->read_clock = true;
    *julian_ms = UNIX_EPOCH_JULIAN_MS + now.seconds * 1000 + now.nanoseconds / NS_PER_MS;
    return SQLITE_OK;
}

static bool register_vfs(struct db *db)
{
    sqlite3_vfs *base = sqlite3_vfs_find(NULL);

    if (base == NULL)
        return false;
    snprintf(db->vfs_name, sizeof db->vfs_name, "weir-%p", (void *)db);
    sqlite3_mutex *registry = sqlite3_mutex_alloc(SQLITE_MUTEX_STATIC_MAIN);
    sqlite3_mutex_enter(registry); /* registering changes the default's link to the next */
    db->vfs = *base;
    sqlite3_mutex_leave(registry);
    db->vfs.zName = db->vfs_name;
    db->vfs.xCurrentTimeInt64 = tell_time;
    return sqlite3_vfs_register(&db->vfs, 0) == SQLITE_OK;
}

static bool connect_to(struct db *db, const char *path, struct error *error)
{
    int access = db->role == DB_READER ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE;

    if (!register_vfs(db))
        return error_no_memory(error);
    if (sqlite3_open_v2(db->role == DB_MEMORY ? ":memory:" : path, &db->sqlite,
                        access | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_URI, db->vfs_name) != SQLITE_OK)
        return db_fail(db, error);
    sqlite3_extended_result_codes(db->sqlite, 1);
    sqlite3_busy_timeout(db->sqlite, BUSY_TIMEOUT_MS);
    guard_install(db);
    return functions_install(db) || db_fail(db, error);
}

struct db *db_open(const char *path, enum db_role role, const struct clock *clock, struct error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct db *db = calloc(1, sizeof *db);

    if (db == NULL) {
        error_no_memory(error);
        return NULL;
    }
    pthread_once(&once, configure_sqlite);
    db->role = role;
    db->clock = clock;
    if (connect_to(db, path, error))
        return db;
    db_close(db);
    return NULL;
}

void db_close(struct db *db)
{
    if (db == NULL)
        return;
    for (size_t i = 0; i < MAX_CACHED_STATEMENTS; i++)
        sqlite3_finalize(db->cache[i].statement);
    int status = sqlite3_close(db->sqlite);
    assert(status == SQLITE_OK);
    sqlite3_close(db->formatter);
    sqlite3_vfs_unregister(&db->vfs);
    free(db);
}

bool db_switch(struct db *db, int option, bool on)
{
    int before = 0;

    sqlite3_db_config(db->sqlite, option, -1, &before);
    sqlite3_db_config(db->sqlite, option, on, NULL);
    return before != 0;
}

static sqlite3_stmt *prepare_text(struct db *db, const char *sql, struct error *error)
{
    sqlite3_stmt *statement = NULL;

    if (sql == NULL)
        error_no_memory(error);
    else if (sqlite3_prepare_v2(db->sqlite, sql, -1, &statement, NULL) != SQLITE_OK)
        db_fill_error(db, error);
    return statement;
}

static sqlite3_stmt *prepare_formatted(struct db *db, struct error *error, const char *format, va_list arguments)
{
    char *sql = sqlite3_vmprintf(format, arguments);
    sqlite3_stmt *statement = prepare_text(db, sql, error);

    sqlite3_free(sql);
    return statement;
}

bool db_exec(struct db *db, struct error *error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *sql = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    if (sql == NULL)
        return error_no_memory(error);
    int status = sqlite3_exec(db->sqlite, sql, NULL, NULL, NULL);
    sqlite3_free(sql);
    return status == SQLITE_OK || db_fail(db, error);
}

sqlite3_stmt *db_prepare(struct db *db, struct error *error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    sqlite3_stmt *statement = prepare_formatted(db, error, format, arguments);
    va_end(arguments);
    return statement;
}

sqlite3_stmt *db_prepare_built(struct db *db, struct buffer *sql, struct error *error)
{
    sqlite3_stmt *statement = prepare_text(db, buffer_string(sql), error);

    buffer_free(sql);
    return statement;
}

bool db_query_integer(struct db *db, int64_t *integer, struct error *error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    sqlite3_stmt *statement = prepare_formatted(db, error, format, arguments);
    va_end(arguments);
    bool ok = db_step_integer(db, statement, integer, error);
    sqlite3_finalize(statement);
    return ok;
}

sqlite3_stmt *db_cached(struct db *db, const char *sql, struct error *error)
{
    size_t at = 0;

    while (db->cache[at].sql != NULL && db->cache[at].sql != sql) {
        at++;
        assert(at < MAX_CACHED_STATEMENTS);
    }
    db->cache[at].sql = sql;
    if (db->cache[at].statement == NULL)
        db->cache[at].statement = prepare_text(db, sql, error);
    return db->cache[at].statement;
}

bool db_exec_cached(struct db *db, const char *sql, struct error *error)
{
    return db_finish(db, db_cached(db, sql, error), error);
}

sqlite3_stmt *db_bound(struct db *db, const char *sql, const struct value *values, size_t count, struct error *error)
{
    sqlite3_stmt *statement = db_cached(db, sql, error);

    for (size_t i = 0; statement != NULL && i < count; i++) {
        if (!db_bind(statement, (int)i + 1, values[i])) {
            db_fill_error(db, error);
            return NULL;
        }
    }
    return statement;
}

void db_roll_back(struct db *db)
{
    struct error ignored;

    if (!sqlite3_get_autocommit(db->sqlite))
        db_exec_cached(db, "ROLLBACK", &ignored);
    db->doomed = !sqlite3_get_autocommit(db->sqlite);
}

bool db_step(struct db *db, sqlite3_stmt *statement, bool *ok, struct error *error)
{
    int status = sqlite3_step(statement);

    if (status == SQLITE_ROW)
        return true;
    *ok = status == SQLITE_DONE || db_fail(db, error);
    sqlite3_reset(statement);
    return false;
}

bool db_finish(struct db *db, sqlite3_stmt *statement, struct error *error)
{
    bool ok = true;

    while (db_next(db, statement, &ok, error))
        continue;
    return ok;
}

bool db_step_integer(struct db *db, sqlite3_stmt *statement, int64_t *integer, struct error *error)
{
    bool ok = true;

    *integer = db_next(db, statement, &ok, error) ? sqlite3_column_int64(statement, 0) : 0;
    sqlite3_reset(statement);
    return ok;
}

bool db_bind_row(struct db *db, sqlite3_stmt *statement, const struct batch *values, uint32_t row, struct error *error)
{
    uint32_t count = MIN((uint32_t)sqlite3_bind_parameter_count(statement), values->column_count);

    for (uint32_t i = 0; i < count; i++) {
        if (!db_bind(statement, (int)i + 1, batch_get(values, row, i)))
            return db_fail(db, error);
    }
    return true;
}

struct value db_value(sqlite3_value *from)
{
    int type = sqlite3_value_type(from);

    if (type == SQLITE_INTEGER)
        return value_integer(sqlite3_value_int64(from));
    if (type == SQLITE_FLOAT)
        return value_real(sqlite3_value_double(from));
    if (type == SQLITE_NULL)
        return value_null();
    const void *bytes = type == SQLITE_TEXT ? sqlite3_value_text(from) : sqlite3_value_blob(from);
    struct text text = {bytes, (size_t)sqlite3_value_bytes(from)};
    if (bytes == NULL && (type == SQLITE_TEXT || text.size > 0))
        return value_absent();
    return type == SQLITE_TEXT ? value_text(text) : value_blob(text);
}

struct value db_column(sqlite3_stmt *statement, int column)
{
    return db_value(sqlite3_column_value(statement, column)); /* "unprotected" only matters to a shared connection */
}

const char *db_column_string(sqlite3_stmt *statement, int column)
{
    const unsigned char *text = sqlite3_column_text(statement, column);

    return text ? (const char *)text : "";
}

bool db_columns_read(struct db *db, struct error *error)
{
    return sqlite3_errcode(db->sqlite) != SQLITE_NOMEM || error_no_memory(error);
}

void db_copy_row(sqlite3_stmt *statement, struct batch *rows, int64_t id, int weight)
{
    for (uint32_t column = 0; column < rows->column_count; column++) {
        struct value value = db_column(statement, (int)column);
        rows->failed = rows->failed || value.kind == VALUE_ABSENT;
        batch_put(rows, value);
    }
    batch_end_row(rows, id, weight);
}

void db_return(sqlite3_context *context, struct value value)
{
    sqlite3_destructor_type copy = SQLITE_TRANSIENT; // NOLINT(performance-no-int-to-ptr): SQLite's own constant

    if (value.kind == VALUE_INTEGER)
        sqlite3_result_int64(context, value.integer);
    else if (value.kind == VALUE_REAL)
        sqlite3_result_double(context, value.real);
    else if (value.kind == VALUE_TEXT)
        sqlite3_result_text(context, value.bytes, (int)value.size, copy);
    else if (value.kind == VALUE_BLOB)
        sqlite3_result_blob(context, value.bytes, (int)value.size, copy);
    else
        sqlite3_result_null(context);
}
