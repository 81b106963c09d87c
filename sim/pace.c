#include "sim/pace.h"

#include "base/macros.h"

#include <math.h>

#define MAX_CATCH_UP_S 0.25
#define MAX_WAIT_MS 60000
#define NS_PER_US 1000

struct pace pace_new(double rate, int64_t now_ns)
{
    return (struct pace){.rate = rate, .credit = 1, .updated_ns = now_ns};
}

size_t pace_due(struct pace *pace, double rate, int64_t now_ns, size_t most)
{
    if (isfinite(pace->rate))
        pace->credit += pace->rate * (double)(now_ns - pace->updated_ns) / (double)NS_PER_SECOND;
    pace->rate = rate;
    pace->updated_ns = now_ns;
    if (isinf(rate)) {
        pace->credit = 0;
        return most;
    }
    pace->credit = fmin(pace->credit, 1 + rate * MAX_CATCH_UP_S);
    return rate > 0 ? (size_t)fmin(pace->credit, (double)most) : 0;
}

void pace_spend(struct pace *pace, size_t rows)
{
    pace->credit = fmax(pace->credit - (double)rows, 0);
}

int pace_wait_ms(const struct pace *pace)
{
    return pace->rate > 0 ? (int)fmin(ceil(fmax(1 - pace->credit, 0) * 1000 / pace->rate), MAX_WAIT_MS) : -1;
}

int64_t timeline_read_clock_ns(const struct clock *clock)
{
    struct instant now = clock->now(clock);

    return now.seconds * NS_PER_SECOND + now.nanoseconds - now.nanoseconds % NS_PER_US;
}

bool timeline_in_history(struct timeline *timeline, int64_t clock_ns)
{
    if (timeline->step_ns > 0 && timeline->next_ns >= clock_ns)
        *timeline = (struct timeline){.next_ns = clock_ns};
    return timeline->step_ns > 0;
}

int64_t timeline_next(struct timeline *timeline, int64_t clock_ns)
{
    bool in_history = timeline_in_history(timeline, clock_ns);
    int64_t time_ns = in_history ? timeline->next_ns : MAX(timeline->next_ns, clock_ns);

    /* Rows of one moment are a nanosecond apart, so no rate can carry them far past the clock. */
    if (__builtin_add_overflow(time_ns, in_history ? timeline->step_ns : 1, &timeline->next_ns))
        timeline->next_ns = INT64_MAX;
    return time_ns;
}
