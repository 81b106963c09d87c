/* When rows are due, and the times that they carry. The caller reads the clocks. */
#pragma once

#include "base/clock.h"

/* Rows earn their turn as time passes. Times are by the steady clock. */
struct pace {
    double rate;   /* rows a second */
    double credit; /* rows that are due, with the fraction of the next */
    int64_t updated_ns;
};

/* One row is due at once. */
struct pace pace_new(double rate, int64_t now_ns);
/* Counts the time since the last call at the old rate, then takes the new one. Returns the rows due, up to `most`.
 * A stall is made up for by no more than a moment's worth of rows. */
size_t pace_due(struct pace *pace, double rate, int64_t now_ns, size_t most);
void pace_spend(struct pace *pace, size_t rows);
/* Until the next row is due, as a timeout for poll: -1 while paused. */
int pace_wait_ms(const struct pace *pace);

/* Strictly increasing times: steps of simulated history until those reach the clock, then the clock. */
struct timeline {
    int64_t next_ns; /* of history; afterwards, the earliest that the next row may have */
    int64_t step_ns; /* 0 once it follows the clock */
};

/* The `clock_ns` of the two below: to the microsecond, so that the last three digits order the rows of one moment. */
int64_t timeline_read_clock_ns(const struct clock *clock);
/* Whether history is left to send at `clock_ns`. */
bool timeline_in_history(struct timeline *timeline, int64_t clock_ns);
int64_t timeline_next(struct timeline *timeline, int64_t clock_ns);
