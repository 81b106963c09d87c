/* Reads a definition out of the file's schema. */
#pragma once

#include "store/db.h"
#include "store/table.h"

/* What the schema's listing says of one table. */
struct table_entry {
    const char *name;
    const char *type; /* "table", "view", "virtual" or "shadow" */
    const char *sql;
    const char *index_sql;
    const char *options_json; /* empty unless it is a stream */
    const char *signature;
    bool without_rowid;
    bool strict;
    bool transient;
    bool triggered;
    bool referenced; /* by a foreign key */
};

/* Returns NULL on failure. */
struct table *table_load(struct db *db, const struct table_entry *entry, struct error *error);
