/* Seeded pseudo-random numbers (SplitMix64), the same on every machine. Not for secrets. */
#pragma once

#include "base/hash.h"

struct random {
    uint64_t state; /* starts as the seed */
};

static inline uint64_t random_next(struct random *random)
{
    return hash_integer(random->state += 0x9E3779B97F4A7C15U);
}

/* From 0 up to but not including `bound`. */
static inline uint64_t random_below(struct random *random, uint64_t bound)
{
    return random_next(random) % bound;
}

/* From 0 up to but not including 1. */
static inline double random_unit(struct random *random)
{
    return (double)(random_next(random) >> 11) * 0x1p-53;
}
