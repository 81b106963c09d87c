/* How long to wait before trying again. Any one unit of time will do. */
#pragma once

#include "base/macros.h"
#include "base/random.h"

/* `first`, doubled for each earlier failure in a row up to `longest`. A `first` that is longer stays as it is. */
static inline int64_t pause_after(uint64_t earlier_failures, int64_t first, int64_t longest)
{
    if (earlier_failures < 63 && first <= longest >> earlier_failures)
        return first << earlier_failures;
    return MAX(first, longest);
}

/* From 0 to `most`. Added to a pause or taken from it, it parts those who failed together. */
static inline int64_t pause_jitter(struct random *random, int64_t most)
{
    return (int64_t)random_below(random, (uint64_t)most + 1);
}
