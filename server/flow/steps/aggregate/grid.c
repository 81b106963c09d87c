#include "server/flow/steps/aggregate/grid.h"

/* `place` is in the unit of the grid's size. */
static int64_t time_ms_at(const struct grid *grid, int64_t place)
{
    int64_t local_ms = (grid->in_months ? instant_month_start_s(place) * 1000 : place) + grid->offset_ms;

    if (grid->zone == NULL)
        return local_ms;
    int64_t local_s = instant_floor_divide(local_ms, 1000);
    int64_t utc_s = time_zone_to_utc_s(grid->zone, local_s);
    bool skipped = utc_s + time_zone_offset_s(grid->zone, utc_s) != local_s;
    return utc_s * 1000 + (skipped ? 0 : local_ms - local_s * 1000);
}

int64_t grid_start_ms(const struct grid *grid, int64_t number)
{
    return time_ms_at(grid, number * grid->every);
}

int64_t grid_end_ms(const struct grid *grid, int64_t number)
{
    return time_ms_at(grid, number * grid->every + grid->size);
}

int64_t grid_first_open(const struct grid *grid, int64_t time_ms)
{
    int64_t place = time_ms - grid->offset_ms;

    if (grid->zone != NULL)
        place += (int64_t)time_zone_offset_s(grid->zone, instant_floor_divide(time_ms, 1000)) * 1000;
    if (grid->in_months)
        place = instant_month_of(instant_floor_divide(place, 1000));
    int64_t number = instant_floor_divide(place - grid->size, grid->every) + 1;
    /* Where clocks were put back, they may have shown a later time already. */
    while (grid->zone != NULL && grid_end_ms(grid, number) <= time_ms)
        number++;
    return number;
}
