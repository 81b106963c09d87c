/* Contenders that send a feed's rows by the clock, and time each until its subscriber has it. Their work is a feed_work
 * whose ticks come from pace_new_ticks. */
#pragma once

#include "tests/bench/feed.h"

enum { PACE_MEDIAN, PACE_99TH };
#define PACE_FIGURES                                            \
    {                                                           \
        "median, microseconds", "99th percentile, microseconds" \
    }

/* Like ticks_new, but each tick's size is its place, so that a subscriber can tell which it has. */
struct ticks *pace_new_ticks(size_t count);

/* One row at a time, after a pause, timed from its sending. The client and the server are placed on cores. */
bool pace_singly(const void *work, const struct bench_options *options, struct score *score, struct error *error);
/* Rows fall due at the work's rate whether or not the server keeps up, and are timed from then. */
bool pace_steadily(const void *work, const struct bench_options *options, struct score *score, struct error *error);
