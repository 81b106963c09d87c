/* Turns a field's local times into UTC. When clocks go back, an hour shows twice, and only the rows before a time can
 * tell which is meant. */
#pragma once

#include "base/time_zone.h"

/* What a field's times have done so far. Starts zeroed. */
struct wall_clock {
    int64_t previous_s; /* in UTC */
    int64_t step_s;     /* to that from the time before it */
    int64_t run;        /* rows with that time */
    int64_t previous_run;
};

/* False for a time that the clocks skip. Of two readings it takes the one that continues the rows so far, in either
 * direction, or else the earlier. */
bool wall_clock_to_utc(struct wall_clock *clock, const struct time_zone *zone, int64_t local_s, int64_t *utc_s);
