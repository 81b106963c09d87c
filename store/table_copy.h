/* A plain table's copy in the in-memory database. When a function fails, drop the copy. */
#pragma once

#include "store/db.h"
#include "store/table.h"

#define MEMORY_PAGE_BYTES 4096

struct table_copy {
    sqlite3_stmt *insert;
    sqlite3_stmt *delete;
};

/* Makes the table and its indexes in `memory`, with the rows of `disk`. Fails once `memory` holds over `max_bytes`. */
bool table_copy_load(struct table_copy *copy, struct db *memory, struct db *disk, const struct table *table,
                     size_t max_bytes, struct error *error);
bool table_copy_apply(struct table_copy *copy, struct db *memory, const struct table *table,
                      const struct batch *changes, struct error *error);
/* The other way round: writes to the file what has happened to the copy, in order of events. *copy starts zeroed. */
bool table_copy_replay(struct table_copy *copy, struct db *disk, const struct table *table, const struct batch *changes,
                       struct error *error);
/* Frees the statements, and leaves the table. */
void table_copy_close(struct table_copy *copy);
/* False if the table is still there. */
bool table_copy_drop(struct table_copy *copy, struct db *memory, const struct table *table);

/* What all the copies in `memory` take. */
size_t table_copy_total_bytes(struct db *memory);
