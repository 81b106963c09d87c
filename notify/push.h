/* The changes that take a client's copy from one commit to a later one. */
#pragma once

#include "base/list.h"
#include "notify/notify.h"

struct push {
    struct list link;
    uint64_t seq;
    struct batch *rows; /* of the inserts and updates */
    /* A change's operation, id and (for a row) `after`. All are empty in a push of inserts alone, under their rows'
     * ids. */
    struct buffer operations, ids, after;
    bool ordered;

    /* With a reset: the columns, in an arena of the push's own. */
    bool reset;
    struct field *columns;
    struct arena arena;

    bool started;
    size_t sent_changes;
    uint32_t sent_rows;
    size_t counted_bytes; /* as its subscriber has it */
};

/* These return NULL when memory runs out. push_of_inserts takes over the rows, which must all have the weight +1. */
struct push *push_new(uint32_t column_count, bool ordered);
struct push *push_of_inserts(struct batch *rows);
void push_release(struct push *push); /* Accepts NULL. */

/* `values` is ignored for a delete. */
void push_add(struct push *push, enum operation operation, uint64_t id, const struct value *values, uint64_t after);
void push_make_reset(struct push *push, const struct field *columns);
/* Whether memory ran out in either of those. */
bool push_failed(const struct push *push);

size_t push_change_count(const struct push *push);
size_t push_bytes(const struct push *push);

/* Fills the piece's reset, changes, seq and `more` with what comes next. */
void push_next_piece(struct push *push, struct piece *piece);
