/* Random changes to a schema's tables. */
#pragma once

#include "base/records.h"
#include "tests/unit/notify/random/schema.h"

/* One commit. */
struct random_write {
    const char *sql;       /* for Weir, or NULL for an ingest or retention */
    const char *plain_sql; /* what does the same in SQLite */
    bool refused;
    unsigned tables; /* a bit for each that it may change */

    const char *into; /* of an ingest, whose records the caller takes over */
    bool remove;
    struct records records;
};

struct scribe {
    struct dice *dice;
    const struct schema *schema;
    int64_t now_s;
    size_t burst_table;
    int64_t row_counts[TABLE_COUNT];  /* the caller keeps these current */
    int64_t last_rowids[TABLE_COUNT]; /* of streams, which never use one again */
};

/* Gives the table about its usual number of rows. */
void draw_filling(struct scribe *scribe, size_t table, struct random_write *write);
/* Adds so many rows to one table; or, for 0, deletes most of those again. */
void draw_burst(struct scribe *scribe, size_t count, struct random_write *write);
void draw_write(struct scribe *scribe, struct random_write *write);
