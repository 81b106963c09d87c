/* Timers of the event loop. */
#pragma once

#include <event2/event.h>
#include <stdbool.h>
#include <stdint.h>

/* Replaces any time that it had. False when memory runs out. */
static inline bool timer_set(struct event *timer, int64_t ms)
{
    return event_add(timer, &(struct timeval){ms / 1000, ms % 1000 * 1000}) == 0;
}
