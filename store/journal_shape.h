/* How a stored table's rows are read and named. Unlike the catalog, this knows SQLite's and Weir's own tables too. */
#pragma once

#include "store/db.h"

struct journal_shape {
    struct buffer columns;  /* SQL: those that are not generated */
    struct buffer computed; /* SQL: ", typeof(column)" for each that is generated and not stored */
    const char *rowid;      /* a name for it; NULL if there is none */
    struct buffer identity; /* SQL: a condition with a parameter for each part of a key */
    uint32_t column_count;
    uint32_t key_count;  /* with a rowid it is 2, for the first and last of a run */
    int *key;            /* the primary key's columns; NULL with a rowid */
    bool key_is_shifted; /* the preupdate hook misplaces what follows a computed column */
};

/* The shape is zeroed or was loaded before. Free it after a failure too. */
bool journal_shape_load(struct journal_shape *shape, struct db *db, const char *schema, const char *name,
                        struct error *error);
void journal_shape_free(struct journal_shape *shape);
