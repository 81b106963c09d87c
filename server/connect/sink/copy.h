/* A sink's copy of its collection, with each row as a JSON object. It gives a delete the row that left, and turns a
 * snapshot into the changes since the copy was stored. One thread at a time. */
#pragma once

#include "base/hash.h"
#include "notify/notify.h"

/* Starts zeroed. */
struct result_copy {
    struct hash_table by_id; /* the rows that the collection has named */
    struct copied_rows {
        struct copied_row **items;
        size_t count, capacity;
    } unnamed;         /* those from before its snapshot */
    int64_t last_slot; /* a slot names a row in the sink's state */
    size_t bytes;
};

/* Changes as the collection gave them: a row's id is the collection's, and its weight is an enum operation. */
struct result_changes {
    const struct field *columns;
    uint32_t column_count;
    struct batch *rows;
    bool snapshot;   /* they are all the rows that there are */
    const bool *key; /* NULL, or for each column whether it is a part of the rows' key */
};

/* Adds a row that was stored. False when memory runs out. */
bool result_copy_restore(struct result_copy *copy, int64_t slot, struct text object);
/* Adds to `out` a row for each change that makes a difference: its object, with its slot as id and its operation as
 * weight. After a failure the copy can only be freed. */
bool result_copy_apply(struct result_copy *copy, const struct result_changes *changes, size_t max_bytes,
                       struct batch *out, struct error *error);
/* Leaves the copy zeroed. */
void result_copy_free(struct result_copy *copy);
