/* A sum of integers and doubles that is kept exactly, so that taking a term out again leaves no trace of it.
 *
 * Every finite double is a whole multiple of 2^-1074, so their sum is one long two's complement number. Only a window
 * of its 64-bit limbs is stored: below the window are zeros, and above it copies of the sign.
 *
 *   limb     34 ...   18      17   .   16  ...   0
 *   worth             2^64    1        2^-64     2^-1088
 *                   [ the window for prices  ]
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXACT_SUM_INLINE_LIMBS 4
#define EXACT_SUM_ALL_LIMBS 35

/* Starts zeroed, and may be moved. Terms from about 1e-22 to 1e19 need no memory beyond its 64 bytes. */
struct exact_sum {
    uint64_t integer[2];    /* of the integer terms, low limb first */
    uint32_t infinities[2]; /* how many are positive, and how many negative */
    uint8_t first_limb;
    uint8_t limb_count;
    union {
        uint64_t inline_limbs[EXACT_SUM_INLINE_LIMBS];
        uint64_t *heap_limbs; /* when there are more */
    };
};

/* `sign` is +1 or -1. A real is never NaN, and may be infinite. */
void exact_sum_add_integer(struct exact_sum *sum, int64_t term, int sign);
/* False, with the sum unchanged, when memory runs out. Taking out a term that was added cannot fail. */
bool exact_sum_add_real(struct exact_sum *sum, double term, int sign);
/* Adds all the terms of `other`. False, with the sum unchanged, when memory runs out. */
bool exact_sum_merge(struct exact_sum *sum, const struct exact_sum *other);
/* For saving a sum and making it again: its `limb_count` limbs, and the adding of such a window of limbs. */
const uint64_t *exact_sum_limbs(const struct exact_sum *sum);
bool exact_sum_add_limbs(struct exact_sum *sum, unsigned first, unsigned count, const uint64_t *limbs);

/* Of the integer terms alone. False if that does not fit. */
bool exact_sum_integer(const struct exact_sum *sum, int64_t *total);
/* Of all terms, rounded once, to nearest even. NaN if it holds both infinities, and never -0.0. Does not allocate. */
double exact_sum_real(const struct exact_sum *sum);

size_t exact_sum_heap_bytes(const struct exact_sum *sum);
/* Leaves the sum zeroed. */
void exact_sum_free(struct exact_sum *sum);
