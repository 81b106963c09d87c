/* SQLite's failures as Weir's errors; db.h has the contract. */
#include "store/db.h"

/* SQLite gives all of these the one code SQLITE_ERROR, so only its words tell them apart. */
static enum error_code code_of_message(const char *message)
{
    static const struct {
        const char *words;
        enum error_code code;
    } codes[] = {
        {"syntax error", ERROR_SYNTAX},        {"incomplete input", ERROR_SYNTAX},
        {"unrecognized token", ERROR_SYNTAX},  {"no such table", ERROR_NOT_FOUND},
        {"no such view", ERROR_NOT_FOUND},     {"no such index", ERROR_NOT_FOUND},
        {"no such trigger", ERROR_NOT_FOUND},  {"already exists", ERROR_CONFLICT},
        {"there is already", ERROR_CONFLICT},  {"too many ", ERROR_LIMIT},
        {"is too large", ERROR_LIMIT},         {"parser stack overflow", ERROR_LIMIT},
        {"Recursion limit", ERROR_LIMIT},      {"not authorized", ERROR_DENIED},
        {"may not be modified", ERROR_DENIED},
    };

    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        if (strstr(message, codes[i].words) != NULL)
            return codes[i].code;
    }
    return ERROR_INVALID;
}

/* Newer versions put advice after the name of a missing column. Weir has a hint for that, and looks for the name last.
 */
static void fill_plain_error(const char *message, struct error *error)
{
    static const char before[] = "no such column: \"";
    const char *after = strstr(message, "\" - should this be a string literal");
    const char *name = strstr(message, before);

    if (name != NULL && after != NULL && after >= name + strlen(before)) {
        name += strlen(before);
        error_fill(error, ERROR_INVALID, "%.*s%.*s", (int)(name - 1 - message), message, (int)(after - name), name);
    } else if (strstr(message, "too many columns") != NULL) {
        error_fill(error, ERROR_LIMIT, "%s: the limit is 2000 columns", message);
    } else {
        error_fill(error, code_of_message(message), "%s", message);
    }
}

static void fill_disk_error(struct db *db, const char *message, struct error *error)
{
    int system = sqlite3_system_errno(db->sqlite);

    if (system != 0 && sqlite3_errcode(db->sqlite) != SQLITE_FULL) /* for that one, SQLite leaves an earlier errno */
        error_fill(error, ERROR_UNAVAILABLE, "%s (%s)", message, strerror(system));
    else
        error_fill(error, ERROR_UNAVAILABLE, "%s", message);
    error_fill_hint(error, "check the disk that holds the data file, and its free space");
}

void db_fill_error(struct db *db, struct error *error)
{
    const char *message = sqlite3_errmsg(db->sqlite);

    if (db->fault.code != ERROR_NONE) {
        *error = db->fault;
        db->fault.code = ERROR_NONE;
        return;
    }
    switch (sqlite3_errcode(db->sqlite) & 0xFF) {
    case SQLITE_ERROR:
        fill_plain_error(message, error);
        break;
    case SQLITE_CONSTRAINT:
        error_fill(error, ERROR_CONSTRAINT, "%s", message);
        break;
    case SQLITE_MISMATCH:
    case SQLITE_RANGE:
        error_fill(error, ERROR_INVALID, "%s", message);
        break;
    case SQLITE_AUTH:
    case SQLITE_READONLY:
        error_fill(error, ERROR_DENIED, "%s", message);
        break;
    case SQLITE_TOOBIG:
        error_too_large(error, "a value or row is over the limit of 16 MiB");
        break;
    case SQLITE_CORRUPT:
        db->damaged = true;
        error_fill(error, ERROR_UNAVAILABLE, "the file is damaged: %s", message);
        error_fill_hint(error, DAMAGE_HINT);
        break;
    case SQLITE_FULL:
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN:
        fill_disk_error(db, message, error);
        break;
    default:
        error_fill(error, ERROR_UNAVAILABLE, "%s", message);
    }
}
