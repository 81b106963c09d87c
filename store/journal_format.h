/* A transcript is a run of records: a byte for the kind, a 32-bit size, and that many bytes. Numbers are little-endian.
 * Each begins with a schema's name and a NUL. A kind never changes its meaning, and an unknown one fails the replay.
 *
 *   SCHEMA   the type, name and SQL of each of its objects, with a NUL after each; makes all but indexes
 *   INDEXES  the same once the rows are in place, for the indexes
 *   HEADER   user_version and application_id, 64 bits each
 *   CLEAR    a table's name and a NUL
 *   DELETE   the same, then packed keys
 *   INSERT   the same, then packed rows without generated columns
 *   APPEND   the same, then packed rows of a stream
 *
 * Packed rows are 32-bit counts of columns and rows, then a batch's kinds, slots, ids and heap: see base/batch.h. */
#pragma once

#include "store/db.h"
#include "store/table.h"

enum journal_record {
    JOURNAL_SCHEMA = 1,
    JOURNAL_INDEXES,
    JOURNAL_HEADER,
    JOURNAL_CLEAR,
    JOURNAL_DELETE,
    JOURNAL_INSERT,
    JOURNAL_APPEND
};

#define JOURNAL_OBJECTS                                                                                 \
    "SELECT type, name, sql FROM \"%w\".sqlite_schema WHERE sql NOT NULL AND name <> 'sqlite_sequence'" \
    " ORDER BY type <> 'table', type = 'trigger', rootpage > 0, rowid"

void journal_pack(struct buffer *out, const struct batch *rows);
/* Every row has the weight 1. NULL on failure. */
struct batch *journal_unpack(struct text bytes, struct error *error);

/* How any stored table's rows are named, be it in the catalog or not. The buffers hold SQL. */
struct journal_shape {
    bool exists, has_rowid, has_generated;
    struct buffer columns;  /* the stored ones, then the rowid */
    struct buffer identity; /* a condition on the rowid or primary key */
    uint32_t column_count;  /* without the rowid */
    uint32_t key_count;     /* 0 with a rowid */
    int *key;
};

/* Free the shape after a failure too. */
bool journal_shape_load(struct journal_shape *shape, struct db *db, const char *schema, const char *name,
                        struct error *error);
void journal_shape_free(struct journal_shape *shape);
/* Binds the row's values, then its id if the statement has a parameter left. */
bool journal_bind(struct db *db, sqlite3_stmt *statement, const struct batch *rows, uint32_t row, struct error *error);
/* Appends what a SCHEMA record lists. */
bool journal_list_objects(struct db *db, const char *schema, struct buffer *list, struct error *error);
bool journal_lists(struct text list, const char *sql);
