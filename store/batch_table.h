/* Shows batches to SQLite as a read-only virtual table, which needs no CREATE statement. */
#pragma once

#include "store/db.h"

#define MAX_SCAN_BOUNDS 4

struct scan_bound {
    struct value time; /* text; rows equal to it may be wanted */
    bool upper;
};

/* What a query needs. A scan may give rows outside the bounds, but must keep to the order. */
struct scan_request {
    struct scan_bound bounds[MAX_SCAN_BOUNDS];
    size_t bound_count;
    bool by_time; /* and then by arrival */
};

struct scan_part {
    const struct batch *rows;
    uint32_t first;
    uint32_t end;
};

struct scan {
    struct scan_part *parts;
    size_t count;
    size_t capacity;
    struct batch *owned; /* released when the scan ends */
};

bool scan_add(struct scan *scan, const struct batch *rows, uint32_t first, uint32_t end);

struct batch_source {
    const char *columns; /* as in CREATE TABLE, without the parentheses */
    int time_column;     /* or -1 */
    bool (*scan)(struct db *db, void *context, const struct scan_request *request, struct scan *scan,
                 struct error *error);
    void *context;
    int64_t *current; /* unless NULL, gets the index in its batch of each row as SQLite reaches it */
};

/* Copies *source. Replaces a table of that name; statements already prepared keep the old one. */
bool batch_table_add(struct db *db, const char *name, const struct batch_source *source, struct error *error);
void batch_table_remove(struct db *db, const char *name);
