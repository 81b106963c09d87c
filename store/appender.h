/* Writes streamed rows that memory has already taken. They have their rowids, and cannot break a rule. */
#pragma once

#include "store/table_copy.h"

#define MAX_APPENDER_TABLES 64

/* Starts zeroed. Keeps statements for the tables written last. */
struct appender {
    struct append_statements {
        struct table *table;
        sqlite3_stmt *many; /* rows_per_statement rows */
        sqlite3_stmt *one;  /* with its rowid */
        sqlite3_stmt *last_rowid;
        uint32_t rows_per_statement;
        struct table_copy copy; /* in place of those, for a plain table */
    } tables[MAX_APPENDER_TABLES];
    size_t next_replaced;
};

bool appender_write(struct appender *appender, struct db *db, struct table *table, const struct batch *rows,
                    struct error *error);
/* Leaves the appender ready for use. */
void appender_clear(struct appender *appender);
