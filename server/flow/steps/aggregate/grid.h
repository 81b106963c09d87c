/* Where the windows of TUMBLE and HOP lie. They are numbered in the order of their starts. Times are milliseconds. */
#pragma once

#include "base/instant.h"
#include "base/time_zone.h"

struct grid {
    int64_t size, every; /* in months, or else in milliseconds */
    bool in_months;
    int64_t offset_ms;      /* from the start of 1970 to that of window 0 */
    struct time_zone *zone; /* whose clocks all these follow, or NULL for UTC */
};

int64_t grid_start_ms(const struct grid *grid, int64_t number);
int64_t grid_end_ms(const struct grid *grid, int64_t number);
/* The first window that ends after this time. */
int64_t grid_first_open(const struct grid *grid, int64_t time_ms);

/* Rounded down. */
static inline int64_t grid_ms_of(struct instant time)
{
    return time.seconds * 1000 + time.nanoseconds / NS_PER_MS;
}

static inline struct instant grid_instant(int64_t time_ms)
{
    return instant_add_ms((struct instant){0}, time_ms);
}
