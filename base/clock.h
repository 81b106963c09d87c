/* The time of day is passed in, so that tests can set it. Deadlines use the machine's steady clock. */
#pragma once

#include "base/instant.h"

struct clock {
    /* Called from any thread. */
    struct instant (*now)(const struct clock *clock);
};

extern const struct clock clock_system;

/* A clock that always tells the same time. */
struct stopped_clock {
    struct clock clock;
    struct instant time;
};
struct stopped_clock clock_stop_at(struct instant time);

/* From an arbitrary start, and never backwards. */
int64_t clock_steady_ns(void);
