#include "store/guard.h"

#include "base/bounds.h"
#include "store/evaluator.h"
#include "store/sql/script.h"

#include <inttypes.h>
#include <limits.h>

#define STEPS_BETWEEN_CHECKS 1000
#define LOOP_STEPS_BETWEEN_CHECKS 30
/* A write whose client has gone is finished if it is quick, since the client may have meant just that. */
#define ABANDONED_WRITE_MS 1000
/* One call of an SQL function cannot be interrupted, and some take time by the square of their input. */
#define MAX_LOOP_VALUE_BYTES (32 * KIB)
#define MAX_LOOP_PATTERN_BYTES 500
#define MAX_EXPRESSION_DEPTH 1000 /* SQLite's default, which some builds raise */

/* These take an argument and still only read. */
#define INSPECTING_PRAGMAS                                                                                    \
    "table_info table_xinfo table_list index_list index_info index_xinfo foreign_key_list foreign_key_check " \
    "integrity_check quick_check"
/* The writer undoes these after the request, or they are the user's own fields of the file's header. */
#define SETTABLE_PRAGMAS "user_version application_id defer_foreign_keys legacy_alter_table recursive_triggers"
/* These are harmless without an argument. */
#define PLAIN_PRAGMAS                                                                                              \
    "optimize foreign_keys schema_version data_version page_size page_count freelist_count encoding journal_mode " \
    "synchronous "                                                                                                 \
    "auto_vacuum collation_list function_list module_list pragma_list compile_options database_list"

bool guard_is_builtin_table(struct text name)
{
    return text_starts_with(name, "sqlite_") || text_starts_with(name, "pragma_") || text_is(name, "dbstat");
}

static bool allow_name(const char *name, struct error *error)
{
    return name == NULL || table_check_name(text_of(name), error);
}

static bool allow_pragma(struct text name, const char *argument, bool may_set, struct error *error)
{
    if (text_in(name, INSPECTING_PRAGMAS) || ((argument == NULL || may_set) && text_in(name, SETTABLE_PRAGMAS)) ||
        (argument == NULL && text_in(name, PLAIN_PRAGMAS)))
        return true;
    error_set(error, ERROR_DENIED, "PRAGMA %.*s is not allowed", TEXT_SHOWN(name));
    return error_hint(error, "SQL cannot change how the server stores data");
}

static bool allow(const struct db *db, int action, const char *first, const char *second, struct error *error)
{
    switch (action) {
    case SQLITE_READ:
        /* SQLite itself finds samples by their table or index, to drop them, and loads them while ANALYZE runs. */
        if (text_is(text_of(first), INDEX_SAMPLES) && (db->running || text_in(text_of(second), "tbl idx")))
            return true;
        return script_check_readable(text_of(first), error);
    case SQLITE_SELECT:
    case SQLITE_RECURSIVE:
    case SQLITE_ANALYZE:
    case SQLITE_REINDEX:
        return true;
    case SQLITE_ATTACH:
    case SQLITE_DETACH:
        return error_set(error, ERROR_DENIED, "ATTACH and DETACH are not allowed: SQL cannot reach other files");
    case SQLITE_TRANSACTION:
        return error_set(error, ERROR_INVALID, "a request is one transaction already");
    case SQLITE_PRAGMA:
        return allow_pragma(text_of(first), second, db->may_set, error);
    case SQLITE_FUNCTION:
        return !text_in(text_of(second), "load_extension fts3_tokenizer") ||
               error_set(error, ERROR_DENIED, "%s() is not allowed: SQL cannot load code", second);
    case SQLITE_CREATE_VTABLE: /* `second` is the module */
        return allow_name(first, error) && allow_name(second, error) && script_check_readable(text_of(second), error);
    case SQLITE_DELETE:
        return text_is(text_of(first), DEAD_LETTERS) || allow_name(first, error);
    case SQLITE_ALTER_TABLE: /* `first` is the schema */
        return allow_name(second, error);
    case SQLITE_UPDATE: /* `second` is a column */
        return allow_name(first, error);
    default:
        return allow_name(first, error) && allow_name(second, error);
    }
}

/* The in-memory database's schema and counters are not the file's, and its trims are too slow. A refusal sends the read
 * to the file. */
static bool allow_in_memory(int action, const char *first, const char *second, struct error *error)
{
    bool fine = action == SQLITE_SELECT || action == SQLITE_RECURSIVE;

    if (action == SQLITE_FUNCTION)
        fine = !text_in(text_of(second), SLOW_FUNCTIONS " changes total_changes last_insert_rowid");
    if (action == SQLITE_READ)
        fine = !guard_is_builtin_table(text_of(first));
    return fine || error_set(error, ERROR_UNAVAILABLE, "this needs the data file");
}

static bool is_about_rows(int action)
{
    return action == SQLITE_READ || action == SQLITE_INSERT || action == SQLITE_UPDATE || action == SQLITE_DELETE;
}

/* A request's role follows from how script.h reads it. This holds even if SQLite were to read it otherwise. */
static bool allow_rows_only(const struct db *db, int action, struct error *error)
{
    if (action == SQLITE_CREATE_TABLE && db->running) /* FTS3 makes a table of its own when it is first told to merge */
        return true;
    return is_about_rows(action) || action == SQLITE_SELECT || action == SQLITE_RECURSIVE ||
           action == SQLITE_FUNCTION || action == SQLITE_SAVEPOINT || action == SQLITE_PRAGMA ||
           error_set(error, ERROR_DENIED, "this needs the role design");
}

static int authorize(void *context, int action, const char *first, const char *second, const char *schema,
                     const char *view)
{
    struct db *db = context;

    (void)schema;
    /* A trigger or view is a user's SQL, even if one of Weir's own statements runs it. */
    if (!db->guarded && (view == NULL || !is_about_rows(action)))
        return SQLITE_OK;
    if (!db->guarded)
        return allow(db, action, first, second, &db->fault) ? SQLITE_OK : SQLITE_DENY;
    if (db->observe != NULL)
        db->observe(db->observer, action, first, second, view);
    /* SQLite asks this of itself when it connects a virtual table. It refuses it to users in any case. */
    if (action == SQLITE_UPDATE && text_is(text_of(first), "sqlite_master"))
        return SQLITE_OK;
    bool allowed = allow(db, action, first, second, &db->fault) &&
                   (!db->rows_only || allow_rows_only(db, action, &db->fault)) &&
                   (db->role != DB_MEMORY || db->evaluates || allow_in_memory(action, first, second, &db->fault));
    return allowed ? SQLITE_OK : SQLITE_DENY;
}

bool deadline_check(struct deadline *deadline, struct error *error)
{
    int64_t elapsed_ms = (clock_steady_ns() - deadline->started_ns) / NS_PER_MS;
    int cancellation = atomic_load(&deadline->cancellation);

    if (cancellation == CANCEL_NOW || (cancellation == CANCEL_SOON && elapsed_ms >= ABANDONED_WRITE_MS))
        return error_set(error, ERROR_UNAVAILABLE, "the request was cancelled");
    if (elapsed_ms < deadline->timeout_ms)
        return true;
    error_set(error, ERROR_LIMIT, "the request ran past its timeout of %" PRId64 " ms", deadline->timeout_ms);
    return error_hint(error, "set a longer `timeout`, or add an index");
}

static int check_progress(void *context)
{
    struct db *db = context;

    return db->deadline != NULL && !deadline_check(db->deadline, &db->fault);
}

void guard_install(struct db *db)
{
    sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, 0, NULL);
    sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER, 0, NULL);
    sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_DQS_DML, 0, NULL); /* or a misspelt "name" is silently text */
    sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_DQS_DDL, db->role == DB_MEMORY, NULL);
    sqlite3_limit(db->sqlite, SQLITE_LIMIT_COLUMN, MAX_COLUMNS);
    sqlite3_limit(db->sqlite, SQLITE_LIMIT_EXPR_DEPTH, MAX_EXPRESSION_DEPTH);
    if (db->role == DB_MEMORY)
        sqlite3_limit(db->sqlite, SQLITE_LIMIT_LIKE_PATTERN_LENGTH, MAX_LOOP_PATTERN_BYTES);
    sqlite3_set_authorizer(db->sqlite, authorize, db);
}

void guard_enter(struct db *db, struct deadline *deadline)
{
    db->guarded = true;
    db->deadline = deadline;
    db->fault.code = ERROR_NONE;
    if (deadline != NULL)
        sqlite3_progress_handler(db->sqlite, db->role == DB_MEMORY ? LOOP_STEPS_BETWEEN_CHECKS : STEPS_BETWEEN_CHECKS,
                                 check_progress, db);
    /* On disk the limit also covers a row's header, which takes up to nine bytes for each column. */
    sqlite3_limit(db->sqlite, SQLITE_LIMIT_LENGTH,
                  db->role == DB_MEMORY ? (int)MAX_LOOP_VALUE_BYTES : (int)MAX_ROW_BYTES + 9 * MAX_COLUMNS);
}

void guard_leave(struct db *db)
{
    db->guarded = db->rows_only = db->running = false;
    db->deadline = NULL;
    for (size_t i = 0; i < CENSUS_SUBJECTS; i++) {
        batch_release(db->census_rows[i]);
        db->census_rows[i] = NULL;
    }
    db->fault.code = ERROR_NONE;
    sqlite3_progress_handler(db->sqlite, 0, NULL, NULL);
    sqlite3_limit(db->sqlite, SQLITE_LIMIT_LENGTH, INT_MAX);
}
