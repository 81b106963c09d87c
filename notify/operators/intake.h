/* The changed rows that wait for a plan's scan steps, in the order of their commits. */
#pragma once

#include "notify/operators/step.h"

struct parcel {
    struct batch *rows;
    uint64_t seq;
    uint32_t step;
    bool whole; /* a commit's own batch, with all the table's columns; otherwise the step's own rows */
};

/* Starts zeroed. */
struct intake {
    struct parcel *parcels;
    size_t count, capacity;
    size_t bytes;
    uint32_t usual_rows, usual_heap_bytes; /* of the last parcel, to size the next */
    struct batch *spare;                   /* empty, for the next parcel */
};

/* Adds changed rows for `steps[step]`. A `seq` other than 0 keeps them apart from those of other commits.
 * False when memory runs out. */
bool intake_add(struct intake *intake, const struct plan_step *steps, uint32_t step, const struct batch *rows,
                uint32_t first, uint32_t end, uint64_t seq);
/* If one parcel of its step's own rows is all that there is, takes those out. Otherwise NULL. */
struct batch *intake_take_only(struct intake *intake);
/* Drops the parcels up to that commit. */
void intake_drop(struct intake *intake, uint64_t seq);
/* Takes over rows that have served. If nobody shares them, the next parcel uses their memory. */
void intake_recycle(struct intake *intake, struct batch *rows);
void intake_free(struct intake *intake);

/* Adds rows of a parcel to `out`, as the step's own rows. */
void parcel_copy(const struct parcel *parcel, const struct plan_step *step, uint32_t first, uint32_t end,
                 struct batch *out);
