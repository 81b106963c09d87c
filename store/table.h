/* The definition of a table, stream or view. It never changes, and any thread may read or release it. */
#pragma once

#include "base/type.h"
#include "base/value.h"
#include "store/stream_options.h"

#include <stdatomic.h>

#define RESERVED_PREFIX "weir_"
#define DEAD_LETTERS "weir_dead_letters"
#define PROJECTS "weir_projects"                            /* a plain table, so that its changes are pushed */
#define INFERRED_KEY "CONSTRAINT weir_inferred PRIMARY KEY" /* marks a table that grows as a stream can */
#define TRANSIENT_SCHEMA "weir_transient"                   /* see transient.h */

enum table_kind {
    TABLE_PLAIN,
    TABLE_STREAM,
    TABLE_VIEW,
    TABLE_OPAQUE, /* its changes cannot be followed row by row: a virtual table, or SQLite's or Weir's own */
};

enum affinity { AFFINITY_BLOB, AFFINITY_TEXT, AFFINITY_NUMERIC, AFFINITY_INTEGER, AFFINITY_REAL };

struct column {
    const char *name;
    const char *declared;
    enum type type; /* what streamed rows must hold here */
    enum affinity affinity;
    enum collation collation;
    bool checked; /* SQL writes must hold it too: any column of a stream, and a TIMESTAMP TEXT anywhere */
    bool generated;
    bool not_null;
    bool has_default;
    struct value default_value; /* of a stream. VALUE_ABSENT when only SQLite can work it out */
};

struct key_part {
    uint32_t column;
    enum collation collation;
};

struct table {
    atomic_uint references;
    struct arena arena;
    const char *name;
    const char *schema;    /* "main" or TRANSIENT_SCHEMA */
    const char *qualified; /* both, as SQL */
    enum table_kind kind;
    const char *sql;       /* its CREATE statement */
    const char *index_sql; /* those of its indexes */
    const char *signature; /* equal for two definitions just when everything here is */

    struct column *columns;
    struct field *fields; /* the columns' names and types again, as decoders take them */
    uint32_t column_count;
    struct key_part *key; /* the declared primary key */
    uint32_t key_count;
    bool key_is_rowid;
    const char *rowid; /* a name for it that no column hides; NULL in a WITHOUT ROWID table */
    bool triggered;
    bool memory_first; /* memory alone can tell what the disk will make of a streamed row */

    /* Streams only, but for `options.grows`. */
    struct stream_options options;
    const char *options_json;
    uint32_t time_column;

    /* Unless NULL, this stands for NAME:VERSION, and has only the name, columns and time that producers see. */
    const struct stream_definition *version;
    uint32_t alias_count; /* its last columns, which are other ways to give the first */
};

struct table *table_retain(struct table *table);
void table_release(struct table *table); /* Accepts NULL. */

/* The column's index, or -1. */
int table_find_column(const struct table *table, struct text name);
bool table_in_key(const struct table *table, uint32_t column);

/* Fails for a name that users may not give to anything. */
bool table_check_name(struct text name, struct error *error);
/* Equal for names that differ only in letter case. */
uint64_t table_hash_name(struct text name);

/* Of a column's declared type, or a CAST's. */
enum affinity table_affinity_of(const char *declared);
const char *table_affinity_name(enum affinity affinity);
const char *table_collation_name(enum collation collation);
bool table_parse_collation(struct text name, enum collation *collation);

/* Appends definitions of columns that compare and sort as the table's do, without constraints. */
void table_append_columns(const struct table *table, struct buffer *sql);
/* Appends "SELECT every column, the rowid or 0 FROM table". With 2000 columns there is no room for the rowid,
 * and it is left out. */
void table_append_select(const struct table *table, struct buffer *sql);
/* Appends " WHERE ..." for the one row whose rowid, or else primary key, is in the first parameters. */
void table_append_identity(const struct table *table, struct buffer *sql);
