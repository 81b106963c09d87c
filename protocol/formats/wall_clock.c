#include "protocol/formats/wall_clock.h"

#include <stdlib.h>

#define DAY_S 86400

/* Where several rows share each time, as those of several sensors do, the next time is due after as many as before. */
static int64_t expect(const struct wall_clock *clock)
{
    return clock->previous_s + (clock->run >= clock->previous_run ? clock->step_s : 0);
}

static void follow(struct wall_clock *clock, int64_t utc_s)
{
    if (clock->run > 0 && utc_s == clock->previous_s)
        clock->run++;
    else
        *clock = (struct wall_clock){utc_s, clock->run > 0 ? utc_s - clock->previous_s : 0, 1, clock->run};
}

bool wall_clock_to_utc(struct wall_clock *clock, const struct time_zone *zone, int64_t local_s, int64_t *utc_s)
{
    int64_t first_s = time_zone_to_utc_s(zone, local_s);
    int64_t second_s = local_s - time_zone_offset_s(zone, first_s + DAY_S);

    if (first_s + time_zone_offset_s(zone, first_s) != local_s)
        return false;
    bool repeated = second_s > first_s && second_s + time_zone_offset_s(zone, second_s) == local_s;
    bool continues = clock->run > 0 && llabs(first_s - clock->previous_s) < DAY_S / 2;
    bool second = repeated && continues && llabs(second_s - expect(clock)) < llabs(first_s - expect(clock));
    *utc_s = second ? second_s : first_s;
    follow(clock, *utc_s);
    return true;
}
