#include "base/clock.h"

#include "base/macros.h"

#include <time.h>

static struct instant system_now(const struct clock *clock)
{
    struct timespec now;

    (void)clock;
    clock_gettime(CLOCK_REALTIME, &now);
    return (struct instant){now.tv_sec, (int32_t)(now.tv_nsec / 1000 * 1000)};
}

const struct clock clock_system = {system_now};

int64_t clock_steady_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static struct instant tell_stopped(const struct clock *clock)
{
    return CONTAINER_OF(clock, struct stopped_clock, clock)->time;
}

struct stopped_clock clock_stop_at(struct instant time)
{
    return (struct stopped_clock){{tell_stopped}, time};
}
