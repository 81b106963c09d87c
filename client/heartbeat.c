#include "client/heartbeat.h"

#include "base/clock.h"
#include "client/report.h"

#define SILENT_TICKS 3

static void schedule_tick(struct heartbeat *heartbeat)
{
    int64_t period_ns = heartbeat->silence_ms * NS_PER_MS / SILENT_TICKS;

    poller_schedule(heartbeat->link->settings->poller, &heartbeat->tick, clock_steady_ns() + period_ns);
}

/* A collection whose snapshot is slow gets no progress. A Cancel of no request is answered at once, and out of turn. */
static void ping(struct link *link)
{
    struct error ignored;

    link_send_cancel(link, 0, &ignored);
}

static void on_tick(struct watch *watch, uint32_t events)
{
    struct heartbeat *heartbeat = CONTAINER_OF(watch, struct heartbeat, tick);
    struct error error;

    (void)events;
    heartbeat->quiet_ticks = heartbeat->link->heard ? 0 : heartbeat->quiet_ticks + 1;
    heartbeat->link->heard = false;
    if (heartbeat->quiet_ticks == SILENT_TICKS) {
        error_fill(&error, ERROR_DISCONNECTED, "the server was silent for %u ms", heartbeat->silence_ms);
        link_drop(heartbeat->link, &error);
        return;
    }
    if (heartbeat->quiet_ticks == 1)
        ping(heartbeat->link);
    schedule_tick(heartbeat);
}

void heartbeat_init(struct heartbeat *heartbeat, struct link *link, uint32_t silence_ms)
{
    *heartbeat = (struct heartbeat){.link = link, .silence_ms = silence_ms, .tick.ready = on_tick};
}

void heartbeat_start(struct heartbeat *heartbeat)
{
    if (poller_is_scheduled(&heartbeat->tick))
        return;
    heartbeat->quiet_ticks = 0;
    schedule_tick(heartbeat);
}

void heartbeat_stop(struct heartbeat *heartbeat)
{
    poller_unschedule(&heartbeat->tick);
}
