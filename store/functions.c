#include "store/functions.h"

#include "store/coerce.h"

#include <limits.h>

static void normalise_time(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    struct value value = db_value(arguments[0]);
    char text[INSTANT_TEXT_BYTES];
    struct instant instant;

    (void)count;
    if (coerce_compared_time(value, &instant))
        db_return(context, value_text(instant_format(instant, text)));
    else
        sqlite3_result_value(context, arguments[0]);
}

static void check_value(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    struct db *db = sqlite3_user_data(context);
    int type = sqlite3_value_int(arguments[0]);
    const unsigned char *place = sqlite3_value_text(arguments[1]);
    struct value value = db_value(arguments[2]);
    struct buffer scratch = {0};

    (void)count;
    if (type < 0 || type >= TYPE_COUNT || place == NULL) {
        sqlite3_result_error(context, "weir_check() is for the server's own use", -1);
    } else if (value.kind == VALUE_ABSENT) {
        sqlite3_result_error_nomem(context);
    } else if (coerce_value(&value, (enum type)type, &scratch, &db->fault)) {
        db_return(context, value);
    } else {
        error_context(&db->fault, "%s", (const char *)place);
        sqlite3_result_error(context, db->fault.message, -1);
    }
    buffer_free(&scratch);
}

static void arrival_time(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    struct db *db = sqlite3_user_data(context);
    char text[INSTANT_TEXT_BYTES];

    (void)count;
    (void)arguments;
    db->read_clock = true;
    db_return(context, value_text(instant_format(db->clock->now(db->clock), text)));
}

/* These two give a value the affinity that a comparison would, so that it can serve as a key. */
static void apply_numeric_affinity(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    sqlite3_value *copy = sqlite3_value_dup(arguments[0]);

    (void)count;
    if (copy == NULL) {
        sqlite3_result_error_nomem(context);
        return;
    }
    sqlite3_value_numeric_type(copy);
    sqlite3_result_value(context, copy);
    sqlite3_value_free(copy);
}

static void apply_text_affinity(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    int type = sqlite3_value_type(arguments[0]);
    bool number = type == SQLITE_INTEGER || type == SQLITE_FLOAT;
    sqlite3_value *copy = number ? sqlite3_value_dup(arguments[0]) : NULL;
    const char *text = copy ? (const char *)sqlite3_value_text(copy) : NULL;

    (void)count;
    if (!number)
        sqlite3_result_value(context, arguments[0]);
    else if (text != NULL)
        db_return(context, value_text(text_of(text)));
    else
        sqlite3_result_error_nomem(context);
    sqlite3_value_free(copy);
}

/* The in-memory connections have a small length limit, past which printf() gives NULL where other functions fail. So
 * they ask a connection of its own for the real one, and fail if that gives NULL. The file then has the last word. */
static void format_or_fail(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    struct db *db = sqlite3_user_data(context);
    struct buffer sql = {0};
    sqlite3_stmt *call = NULL;

    if (db->formatter == NULL &&
        sqlite3_open_v2(":memory:", &db->formatter, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK) {
        sqlite3_close(db->formatter);
        db->formatter = NULL;
    }
    buffer_append_string(&sql, "SELECT printf(");
    for (int i = 0; i < count; i++)
        buffer_append_string(&sql, i == 0 ? "?" : ", ?");
    buffer_append_byte(&sql, ')');
    bool ok = db->formatter != NULL && buffer_string(&sql) != NULL &&
              sqlite3_prepare_v2(db->formatter, sql.bytes, -1, &call, NULL) == SQLITE_OK;
    if (ok)
        sqlite3_limit(db->formatter, SQLITE_LIMIT_LENGTH, sqlite3_limit(db->sqlite, SQLITE_LIMIT_LENGTH, -1));
    for (int i = 0; ok && i < count; i++)
        ok = sqlite3_bind_value(call, i + 1, arguments[i]) == SQLITE_OK;
    if (ok && sqlite3_step(call) == SQLITE_ROW && sqlite3_column_type(call, 0) != SQLITE_NULL)
        sqlite3_result_value(context, sqlite3_column_value(call, 0));
    else
        sqlite3_result_error_toobig(context);
    sqlite3_finalize(call);
    if (db->formatter != NULL)
        sqlite3_limit(db->formatter, SQLITE_LIMIT_LENGTH, INT_MAX);
    buffer_free(&sql);
}

static bool replace_formatter(struct db *db, const char *name)
{
    return sqlite3_create_function(db->sqlite, name, -1, SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS, db,
                                   format_or_fail, NULL, NULL) == SQLITE_OK;
}

bool functions_install(struct db *db)
{
    static const struct {
        const char *name;
        int argument_count;
        int flags;
        void (*call)(sqlite3_context *, int, sqlite3_value **);
    } functions[] = {
        {"weir_time", 1, SQLITE_DETERMINISTIC, normalise_time},
        {"weir_numeric", 1, SQLITE_DETERMINISTIC, apply_numeric_affinity},
        {"weir_text", 1, SQLITE_DETERMINISTIC, apply_text_affinity},
        {"weir_check", 3, 0, check_value},
        {"weir_now", 0, 0, arrival_time},
    };

    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (sqlite3_create_function(db->sqlite, functions[i].name, functions[i].argument_count,
                                    SQLITE_UTF8 | SQLITE_DIRECTONLY | functions[i].flags, db, functions[i].call, NULL,
                                    NULL) != SQLITE_OK)
            return false;
    }
    return sample_functions_install(db) &&
           (db->role != DB_MEMORY || (replace_formatter(db, "printf") && replace_formatter(db, "format")));
}
