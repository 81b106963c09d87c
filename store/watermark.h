/* How far a stream's event time has come. A pure function of what arrived and of the clock, so it needs no timer. */
#pragma once

#include "base/instant.h"
#include "store/stream_options.h"

/* Each time is INSTANT_NEVER until there is one. */
struct watermark {
    struct instant reached;
    struct instant newest;  /* the latest event time that counted */
    struct instant arrived; /* the clock when rows last came */
    bool live;              /* `newest` was within a minute of the clock when it came */
};

struct watermark watermark_initial(void);

/* The watermark at `now`, which is past `reached` while a live stream is idle. */
struct instant watermark_at(const struct watermark *watermark, const struct stream_options *options,
                            struct instant now);

/* Rows with a later event time than this are stored, but do not move the watermark. */
struct instant watermark_horizon(struct instant now);

/* Rows have come, and `newest` is their latest time within the horizon, or INSTANT_NEVER. */
void watermark_observe(struct watermark *watermark, const struct stream_options *options, struct instant newest,
                       struct instant now);
