#include "store/entries.h"

bool entries_read(struct db *db, sqlite3_stmt *select, entry_fn *take, void *context, struct error *error)
{
    int limit = sqlite3_limit(db->sqlite, SQLITE_LIMIT_LENGTH, INT32_MAX); /* an entry may be larger than a row */
    bool ok = true;

    while (db_next(db, select, &ok, error)) {
        struct value key = db_column(select, 0);
        struct value value = db_column(select, 1);
        ok = value_has_bytes(key) && value_has_bytes(value) ? take(context, value_bytes(key), value_bytes(value), error)
                                                            : error_no_memory(error);
    }
    sqlite3_limit(db->sqlite, SQLITE_LIMIT_LENGTH, limit);
    return ok;
}

bool entries_write_one(struct db *db, const struct entries_sql *sql, int64_t owner, struct text key, struct value value,
                       struct error *error)
{
    if (value.kind == VALUE_NULL)
        return DB_RUN(db, sql->delete, error, value_integer(owner), value_blob(key));
    return DB_RUN(db, sql->put, error, value_integer(owner), value_blob(key), value_blob(value_bytes(value)));
}

bool entries_write(struct db *db, const struct entries_sql *sql, int64_t owner, const struct batch *entries,
                   struct error *error)
{
    bool ok = !entries->failed || error_no_memory(error);

    for (uint32_t row = 0; ok && row < entries->row_count; row++)
        ok = entries_write_one(db, sql, owner, value_bytes(batch_get(entries, row, 0)), batch_get(entries, row, 1),
                               error);
    return ok;
}
