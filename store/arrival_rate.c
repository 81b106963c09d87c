#include "store/arrival_rate.h"

#include "base/macros.h"

void arrival_rate_add(struct arrival_rate *rate, struct instant now, int64_t rows)
{
    int64_t second = MAX(now.seconds, 0);
    size_t slot = (size_t)(second % ARRIVAL_RATE_SECONDS);

    if (rate->slots[slot].second != second)
        rate->slots[slot].rows = 0;
    rate->slots[slot].second = second;
    rate->slots[slot].rows += rows;
}

double arrival_rate_per_second(const struct arrival_rate *rate, struct instant now)
{
    int64_t rows = 0;

    for (size_t i = 0; i < ARRIVAL_RATE_SECONDS; i++) {
        if (rate->slots[i].second > now.seconds - ARRIVAL_RATE_SECONDS)
            rows += rate->slots[i].rows;
    }
    return (double)rows / (ARRIVAL_RATE_SECONDS - 1 + now.nanoseconds / 1e9); /* this second is not yet a whole one */
}
