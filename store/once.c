#include "store/once.h"

#include "base/bounds.h"
#include "store/db.h"

#define MAX_REPLY_BYTES (4 * MIB)
#define STORED_KEY "iif(?3 = '', ?1, ?3 || char(10) || ?1)" /* no key holds a line end */

static sqlite3_stmt *prepare_keyed(struct db *db, const char *sql, const struct once *once, struct error *error)
{
    sqlite3_stmt *statement = db_cached(db, sql, error);

    if (statement != NULL) {
        db_bind(statement, 1, value_text(text_of(once->key)));
        db_bind(statement, 2, value_integer((int64_t)once->fingerprint));
        db_bind(statement, 3, value_text(text_of(once->user)));
    }
    return statement;
}

bool once_recall(struct db *db, const struct once *once, struct buffer *reply, struct error *error)
{
    static const char sql[] = "SELECT fingerprint = ?2, reply FROM main.weir_replies"
                              " WHERE key = " STORED_KEY " AND at >= datetime('now', '-1 day')";
    sqlite3_stmt *select = prepare_keyed(db, sql, once, error);
    bool ok = true;

    while (db_next(db, select, &ok, error)) {
        struct value stored = db_column(select, 1);
        if (sqlite3_column_int(select, 0) == 0)
            ok = error_set(error, ERROR_CONFLICT, "the Idempotency-Key \"%s\" was used for another request", once->key);
        else if (value_has_bytes(stored))
            buffer_append(reply, stored.bytes, stored.size);
        ok = ok && (reply->size > 0 || error_no_memory(error));
    }
    return ok;
}

bool once_record(struct db *db, const struct once *once, const void *outcome, struct buffer *reply, struct error *error)
{
    static const char save[] = "REPLACE INTO main.weir_replies VALUES (" STORED_KEY ", ?2, datetime('now'), ?4)";
    /* Each new key clears a few old ones, which keeps up with them at no great cost to any one write. */
    static const char prune[] = "DELETE FROM main.weir_replies WHERE at < datetime('now', '-1 day')"
                                " AND rowid IN (SELECT rowid FROM main.weir_replies ORDER BY rowid LIMIT 8)";

    once->render(once, outcome, reply);
    if (reply->failed)
        return error_no_memory(error);
    if (reply->size > MAX_REPLY_BYTES)
        return error_set(error, ERROR_LIMIT, "the reply to a write with an Idempotency-Key is limited to 4 MiB");
    sqlite3_stmt *replace = prepare_keyed(db, save, once, error);
    return replace != NULL && db_bind(replace, 4, value_text(buffer_text(reply))) && db_finish(db, replace, error) &&
           db_exec_cached(db, prune, error);
}
