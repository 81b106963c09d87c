/* The changes of one push, gathered apart from the collection's copy until the last piece is in. */
#pragma once

#include "client/copy.h"

/* Starts zeroed, from calloc. */
struct push {
    struct weir_push shown;
    struct weir_change *changes;
    size_t capacity;
    size_t applied; /* changes whose rows the copy has taken over */

    bool keeps_rows; /* its rows come from copy_row_new, and not from `arena` */
    struct arena arena;

    /* With a reset, what the collection is to have. Whoever takes the columns sets them to NULL. */
    struct weir_columns *columns;
    bool ordered;
};

/* `columns` and `ordered` are the collection's own; `columns` is NULL before its first reset. */
bool push_add_piece(struct push *push, const Weir__Wire__Push *piece, const struct weir_columns *columns, bool ordered,
                    struct error *error);
/* A failure leaves the copy half changed. */
bool push_apply(struct push *push, struct copy *copy, bool ordered, struct error *error);

/* Frees the rows that no copy holds, and leaves the push ready for the next one. */
void push_clear(struct push *push);
void push_free(struct push *push); /* Accepts NULL. */
