/* Aggregate functions that rows can leave as well as enter, with SQLite's results. */
#pragma once

#include "base/exact_sum.h"
#include "notify/operators/operator.h"
#include "notify/operators/ranking.h"

/* The state of one call in one group. Starts zeroed. */
struct accumulator {
    int64_t count;
    union {
        struct {
            struct exact_sum sum;
            int64_t inexact_count; /* of terms that make the sum a real */
        };
        struct {
            struct ranking ranking;
            uint64_t carried_hashes; /* their sum, over all the rows */
        };
    };
};

/* What the calls of one node share. */
struct accumulation {
    struct pass *pass;
    size_t *bytes;
    uint64_t depth;     /* how many rows min and max keep */
    struct value *kept; /* room for any call's kept columns */
};

/* The caller sees to DISTINCT. */
bool accumulator_take(struct accumulator *accumulator, const struct aggregate_call *call, const struct value *row,
                      int weight, const struct accumulation *accumulation);
/* A call that chooses the carried columns also sets those, unless it has no rows. All of them borrow from it. */
bool accumulator_read(const struct accumulator *accumulator, const struct aggregate_call *call, struct value *value,
                      struct value *carried, struct pass *pass);
void accumulator_clear(struct accumulator *accumulator, const struct aggregate_call *call, size_t *bytes);
