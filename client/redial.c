#include "client/redial.h"

#include "base/clock.h"
#include "client/report.h"

#include <inttypes.h>

#define FIRST_PAUSE_NS (10 * NS_PER_MS)
#define MAX_PAUSE_NS NS_PER_SECOND

bool redial_can_mend(const struct redial *redial, const struct error *failure)
{
    return redial->patience_ms > 0 && (failure->code == ERROR_DISCONNECTED || failure->code == ERROR_UNAVAILABLE ||
                                       failure->code == ERROR_CONFLICT);
}

void redial_start(struct redial *redial, const struct error *failure)
{
    int64_t now_ns = clock_steady_ns();

    if (redial->trouble.code == ERROR_NONE) {
        redial->deadline_ns = now_ns + redial->patience_ms * NS_PER_MS;
        redial->pause_ns = FIRST_PAUSE_NS;
    }
    redial->trouble = *failure;
    /* Producers that lost the server together should not all come back at one moment. */
    int64_t pause_ns = redial->pause_ns - (int64_t)random_below(&redial->jitter, (uint64_t)redial->pause_ns / 2);
    redial->pause_ns = MIN(2 * redial->pause_ns, MAX_PAUSE_NS);
    redial->expired = now_ns >= redial->deadline_ns;
    poller_schedule(redial->scout.settings->poller, &redial->pause, MIN(now_ns + pause_ns, redial->deadline_ns));
}

void redial_settle(struct redial *redial)
{
    redial->trouble.code = ERROR_NONE;
}

static void on_paused(struct watch *watch, uint32_t events)
{
    struct redial *redial = CONTAINER_OF(watch, struct redial, pause);

    (void)events;
    if (redial->expired) {
        error_fill_context(&redial->trouble, "gave up after %" PRId64 " ms", redial->patience_ms);
        redial->handler->gave_up(redial, &redial->trouble);
        return;
    }
    link_reset(&redial->scout);
    link_dial(&redial->scout, redial->server, 1);
}

static void on_welcome(struct link *scout, const Weir__Wire__Welcome *welcome)
{
    static const struct error finished = {.code = ERROR_DISCONNECTED};
    struct redial *redial = CONTAINER_OF(scout, struct redial, scout);

    link_close(scout, &finished);
    redial->handler->found(redial, (uint16_t)welcome->data_port);
}

static void on_end(struct link *scout)
{
    struct redial *redial = CONTAINER_OF(scout, struct redial, scout);

    if (redial_can_mend(redial, &scout->error))
        redial_start(redial, &scout->error);
    else
        redial->handler->gave_up(redial, &scout->error);
}

void redial_init(struct redial *redial, const struct link_settings *settings, const struct redial_handler *handler)
{
    /* The scout closes at its Welcome, so it never has a reply. */
    static const struct link_handler scouting = {.welcomed = on_welcome, .ended = on_end};

    *redial = (struct redial){.handler = handler, .jitter = {(uint64_t)clock_steady_ns()}, .pause.ready = on_paused};
    link_init(&redial->scout, settings, &scouting);
}

void redial_stop(struct redial *redial, const struct error *reason)
{
    poller_unschedule(&redial->pause);
    link_close(&redial->scout, reason);
}

void redial_free(struct redial *redial)
{
    link_free(&redial->scout);
}
