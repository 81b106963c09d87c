/* How fast rows have come over the last few seconds. */
#pragma once

#include "base/instant.h"

#define ARRIVAL_RATE_SECONDS 5

/* Starts zeroed. */
struct arrival_rate {
    struct {
        int64_t second, rows;
    } slots[ARRIVAL_RATE_SECONDS];
};

void arrival_rate_add(struct arrival_rate *rate, struct instant now, int64_t rows);
double arrival_rate_per_second(const struct arrival_rate *rate, struct instant now);
