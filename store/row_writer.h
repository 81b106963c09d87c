/* Writes single streamed rows through SQLite's rules: inserts, upserts of the columns given, and deletes by key. */
#pragma once

#include "store/db.h"
#include "store/table.h"

/* Set the first two, zero the rest. */
struct row_writer {
    struct db *db;
    const struct table *table;
    bool *given; /* the columns that the statements were made for */
    sqlite3_stmt *insert;
    sqlite3_stmt *update;
    sqlite3_stmt *delete;
};

/* The row has a value for each column, VALUE_ABSENT where none is given. `rowid` is for a stream. */
bool row_writer_put(struct row_writer *writer, const struct batch *rows, uint32_t row, int64_t rowid,
                    struct error *error);
/* A key that names no row is no error. */
bool row_writer_delete(struct row_writer *writer, const struct batch *rows, uint32_t row, struct error *error);
void row_writer_close(struct row_writer *writer);
