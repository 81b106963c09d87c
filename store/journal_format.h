/* A transcript is a run of records: a byte for the kind, a 32-bit size, and that many bytes. Numbers are little-endian.
 * Those bytes are a schema's name, an object's name, each with a NUL after it, and then what the kind adds.
 * A kind never changes its meaning: a new format takes new kinds, and an unknown one fails the replay.
 *
 * Packed rows are 32-bit counts of columns and of rows, then a batch's kinds, slots, ids and heap: see base/batch.h. */
#pragma once

#include "store/db.h"

enum journal_kind {
    /* These three add the object's type and its CREATE statement, each with a NUL after it. */
    JOURNAL_DROP = 1,
    JOURNAL_EDIT = 2, /* the statement's text changes, and what is stored stays */
    JOURNAL_CREATE = 3,
    JOURNAL_CHECK = 4,   /* adds the 64-bit journal_hash_objects that the schema must now have */
    JOURNAL_REFRESH = 5, /* the catalog has changed */
    JOURNAL_SET = 6,     /* the object is user_version or application_id; adds its 64-bit value */
    JOURNAL_CLEAR = 7,   /* all of a table's rows go */
    JOURNAL_DELETE = 8,  /* adds packed keys: the first and last of a run of rowids, or else primary keys */
    JOURNAL_INSERT = 9,  /* adds packed rows, without generated columns */
    JOURNAL_APPEND = 10, /* adds packed rows of a stream */
};

#define JOURNAL_HEAD_BYTES (1 + sizeof(uint32_t))
#define JOURNAL_SETTINGS                 \
    {                                    \
        "user_version", "application_id" \
    }
#define JOURNAL_COUNTERS "sqlite_sequence"
#define JOURNAL_VACUUM_PREFIX "weir_vacuum_"

#define journal_damaged(error) \
    error_set(error, ERROR_INVALID, "a commit in the cluster's log is damaged, or does not fit this file")

void journal_pack(struct buffer *out, const struct batch *rows);
/* Every row has the weight 1. NULL on failure. */
struct batch *journal_unpack(struct text bytes, struct error *error);

/* The statistics of streams in memory end with the process, and only some builds of SQLite have sqlite_stat4. So
 * nodes differ in these, and no transcript has them. */
bool journal_is_private(const char *schema, const char *table);

/* A schema's objects, in order of their keys. A row's id is its rowid there, which tells the order of creation. NULL on
 * failure. */
enum { OBJECT_KEY, OBJECT_TYPE, OBJECT_NAME, OBJECT_TABLE, OBJECT_SQL, OBJECT_FIELDS };
struct batch *journal_list_objects(struct db *db, const char *schema, struct error *error);
const char *journal_object(const struct batch *objects, uint32_t row, uint32_t field);
uint64_t journal_hash_objects(const struct batch *objects);

bool journal_has_counters(struct db *db, const char *schema);
/* Makes their table, unless it is there. */
bool journal_make_counters(struct db *db, const char *schema, struct error *error);

/* The size of the words before the name in a stored CREATE statement; 0 if SQLite would not have written them. */
size_t journal_opening_size(const char *sql);
bool journal_is_virtual(const char *sql);
