/* The keys and values that flows and connectors keep in the file. */
#pragma once

#include "store/db.h"

/* Lends `take` the first two columns of each row, a key and its value. NULL, from a failed prepare, fails. */
typedef bool entry_fn(void *context, struct text key, struct text value, struct error *error);
bool entries_read(struct db *db, sqlite3_stmt *select, entry_fn *take, void *context, struct error *error);

/* Constant SQL for a table of keys and values. The parameters are the owner, the key and the value. */
struct entries_sql {
    const char *put, *delete;
};
/* Stores both as blobs. A NULL value deletes the key. */
bool entries_write_one(struct db *db, const struct entries_sql *sql, int64_t owner, struct text key, struct value value,
                       struct error *error);
/* The same for rows of a key and its value. */
bool entries_write(struct db *db, const struct entries_sql *sql, int64_t owner, const struct batch *entries,
                   struct error *error);
