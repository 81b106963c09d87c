#include "client/vigil.h"

#include "base/clock.h"
#include "client/report.h"

#define TICKS_PER_SILENCE 3

static void schedule_tick(struct vigil *vigil)
{
    vigil->link->heard = false;
    poller_schedule(vigil->settings.poller, &vigil->tick,
                    clock_steady_ns() + vigil->silence_ms * NS_PER_MS / TICKS_PER_SILENCE);
}

static void on_tick(struct watch *watch, uint32_t events)
{
    struct vigil *vigil = CONTAINER_OF(watch, struct vigil, tick);

    (void)events;
    if (vigil->link->heard || vigil->link->state != LINK_OPEN) {
        schedule_tick(vigil);
        return;
    }
    link_reset(&vigil->scout);
    link_dial(&vigil->scout, vigil->node);
}

static void on_welcome(struct link *scout, const Weir__Wire__Welcome *welcome)
{
    (void)welcome;
    schedule_tick(CONTAINER_OF(scout, struct vigil, scout));
}

/* A refusal is a sign of life too. */
static void on_end(struct link *scout)
{
    struct vigil *vigil = CONTAINER_OF(scout, struct vigil, scout);

    if (vigil->link->heard || scout->error.code != ERROR_DISCONNECTED)
        schedule_tick(vigil);
    else
        link_drop(vigil->link, &scout->error);
}

void vigil_init(struct vigil *vigil, struct link *link)
{
    static const struct link_handler scouting = {.welcomed = on_welcome, .ended = on_end};

    *vigil = (struct vigil){.link = link, .tick.ready = on_tick, .settings = *link->settings};
    link_init(&vigil->scout, &vigil->settings, &scouting);
}

void vigil_start(struct vigil *vigil, const struct endpoint *node, uint32_t silence_ms)
{
    if (vigil->node != NULL)
        return;
    vigil->node = node;
    vigil->silence_ms = silence_ms;
    vigil->settings.connect_timeout_ms = silence_ms - silence_ms / TICKS_PER_SILENCE;
    schedule_tick(vigil);
}

void vigil_stop(struct vigil *vigil)
{
    static const struct error finished = {.code = ERROR_DISCONNECTED};

    if (vigil->node == NULL)
        return;
    vigil->node = NULL;
    poller_unschedule(&vigil->tick);
    link_close(&vigil->scout, &finished);
}

void vigil_free(struct vigil *vigil)
{
    link_free(&vigil->scout);
}
