/* The time of day is passed in, so that tests can set it. Deadlines use the machine's steady clock. */
#pragma once

#include "base/instant.h"

struct clock {
    /* Called from any thread. */
    struct instant (*now)(const struct clock *clock);
};

extern const struct clock clock_system;

/* From an arbitrary start, and never backwards. */
int64_t clock_steady_ns(void);
/* How long this thread has run. */
int64_t clock_processor_ns(void);
