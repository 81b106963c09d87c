/* A node's times, all in proportion to --cluster-timeout. A follower judges the writer's silence by the writer's. */
#pragma once

#include "base/instant.h"
#include "base/macros.h"

#include <time.h>

#define DEFAULT_TAKEOVER_MS 3000
/* Nodes speak to each other at least this often, so that those that differ in --cluster-timeout stay in touch. */
#define MAX_CHATTER_MS 500
#define RETRY_MS 50
#define LOG_PAUSE_MS 10000

struct timing {
    int64_t takeover_ms;  /* a follower that reads nothing for this long stands for election */
    int64_t lease_ms;     /* so for this long after it sent an append that succeeded, a writer is the only one */
    int64_t heartbeat_ms; /* between an idle writer's entries */
    int64_t probe_ms;     /* between a follower's questions to a silent log; and how long NATS may be away */
    int64_t silence_ms;   /* a follower that reads nothing for this long is stale */
    int64_t lag_ms;       /* and so is one that is this far behind */
    int64_t request_ms;   /* for one answer from NATS */
    int64_t append_ms;    /* for the outcome of an append; by default more than an election in NATS takes */
};

static inline struct timing timing_of(int64_t takeover_ms)
{
    int64_t ms = takeover_ms ? takeover_ms : DEFAULT_TAKEOVER_MS;

    return (struct timing){ms, ms * 2 / 3, ms / 6, ms / 3, 2 * ms, 4 * ms, MIN(MAX(ms / 3, 1000), 5000), 4 * ms};
}

/* It goes on while the process is stopped, and while the machine sleeps. */
static inline int64_t timing_now_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * 1000 + now.tv_nsec / NS_PER_MS;
}

/* For a complaint that may come again and again. *logged_ms starts at 0. */
static inline bool timing_may_log(int64_t *logged_ms)
{
    int64_t now_ms = timing_now_ms();

    if (*logged_ms != 0 && now_ms - *logged_ms < LOG_PAUSE_MS)
        return false;
    *logged_ms = now_ms;
    return true;
}
