/* Writes single streamed rows through SQLite's rules: inserts, upserts of the columns given, and deletes by key. */
#pragma once

#include "store/db.h"
#include "store/table.h"

/* Set the first three, zero the rest. */
struct row_writer {
    struct db *db;
    const struct table *table;
    bool nulls_match; /* a key may hold a NULL, which equals NULL */
    bool *given;      /* the columns that the statements were made for */
    sqlite3_stmt *insert;
    sqlite3_stmt *update;
    sqlite3_stmt *delete;
    sqlite3_stmt *by_key;
    sqlite3_stmt *by_rowid;
};

/* The row has a value for each column, VALUE_ABSENT where none is given. `rowid` is for a stream. */
bool row_writer_put(struct row_writer *writer, const struct batch *rows, uint32_t row, int64_t rowid,
                    struct error *error);
/* A key that names no row is no error. */
bool row_writer_delete(struct row_writer *writer, const struct batch *rows, uint32_t row, struct error *error);
/* Adds to `found` the stored row with this row's key, if there is one. For a row without a key that was `just_put`,
 * that is the last one inserted. */
bool row_writer_read(struct row_writer *writer, const struct batch *rows, uint32_t row, bool just_put,
                     struct batch *found, struct error *error);
void row_writer_close(struct row_writer *writer);
