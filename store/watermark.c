#include "store/watermark.h"

#define LIVE_WITHIN_MS 60000
#define HORIZON_MS (5 * 60000)

struct watermark watermark_initial(void)
{
    return (struct watermark){INSTANT_NEVER, INSTANT_NEVER, INSTANT_NEVER, false};
}

struct instant watermark_at(const struct watermark *watermark, const struct stream_options *options, struct instant now)
{
    bool follows_clock = watermark->live && options->watermark_ms != OPTION_OFF && options->idle_ms != OPTION_OFF &&
                         instant_compare(instant_add_ms(watermark->arrived, options->idle_ms), now) <= 0;

    if (!follows_clock)
        return watermark->reached;
    return instant_later(watermark->reached, instant_add_ms(now, -options->watermark_ms));
}

struct instant watermark_horizon(struct instant now)
{
    return instant_add_ms(now, HORIZON_MS);
}

void watermark_observe(struct watermark *watermark, const struct stream_options *options, struct instant newest,
                       struct instant now)
{
    watermark->reached = watermark_at(watermark, options, now);
    watermark->arrived = now;
    if (instant_is_valid(newest) && instant_compare(newest, watermark->newest) >= 0) {
        watermark->newest = newest;
        watermark->live = instant_compare(newest, instant_add_ms(now, -LIVE_WITHIN_MS)) >= 0 &&
                          instant_compare(newest, instant_add_ms(now, LIVE_WITHIN_MS)) <= 0;
    }
    if (options->watermark_ms == OPTION_OFF || !instant_is_valid(watermark->newest))
        return;
    struct instant trailing = instant_add_ms(watermark->newest, -options->watermark_ms);
    watermark->reached = instant_later(watermark->reached, instant_earlier(trailing, now));
}
