/* A collection's rows, by id and by position. */
#pragma once

#include "base/hash.h"
#include "base/sequence.h"
#include "client/row.h"

/* Starts zeroed. */
struct copy {
    struct hash_table by_id;
    /* The rows are those of `order`, then those of `appended`. Most collections only grow at the end, and an array
     * takes such rows without the cache miss that each level of a tree costs. Any other change moves them into the
     * tree. */
    struct sequence order;
    struct sequence_node **appended;
    size_t appended_count, appended_capacity;
};

/* Memory for a row that a copy can hold, of the size that row_size gives. NULL when there is none. */
struct weir_row *copy_row_new(size_t size);
void copy_row_free(const struct weir_row *row); /* Accepts NULL. */

/* Takes over change->row, and hands back the row that leaves as change->old_row. Does neither on failure. */
bool copy_apply(struct copy *copy, struct weir_change *change, bool ordered, struct error *error);
/* Frees every row, and leaves the copy ready for use. */
void copy_clear(struct copy *copy);

/* NULL when there is none. */
const struct weir_row *copy_at(const struct copy *copy, size_t position);
const struct weir_row *copy_find(const struct copy *copy, uint64_t id);
