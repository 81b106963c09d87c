/* Turns "these rows left, those came" into the fewest changes for the client, and gives the new rows their ids. */
#pragma once

#include "notify/push.h"
#include "notify/row.h"

struct diff {
    const struct shape *shape;
    const struct sequence *order; /* with the fresh rows, and without the leaving ones */
    /* In an ordered result, each list is in order, and its rows have their positions: old for leaving, new for fresh.
     */
    struct row_list leaving;
    struct row_list fresh;
    uint64_t *next_id;
};

/* Adds nothing to the push if the result looks as it did. False when memory runs out. */
bool diff_settle(const struct diff *diff, struct push *push);
