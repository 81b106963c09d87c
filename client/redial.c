#include "client/redial.h"

#include "client/report.h"

bool redial_can_mend(const struct redial *redial, const struct error *failure)
{
    return redial->backoff.patience_ms > 0 && (failure->code == ERROR_DISCONNECTED ||
                                               failure->code == ERROR_UNAVAILABLE || failure->code == ERROR_CONFLICT);
}

static void on_paused(struct watch *watch, uint32_t events)
{
    struct redial *redial = CONTAINER_OF(watch, struct redial, backoff.pause);
    struct error error;

    (void)events;
    if (!backoff_check(&redial->backoff, &error)) {
        redial->handler->gave_up(redial, &error);
        return;
    }
    link_reset(&redial->scout);
    if (redial->nodes == NULL) {
        link_dial(&redial->scout, redial->server);
        return;
    }
    bool is_lost = redial->backoff.trouble.code == ERROR_DISCONNECTED;
    link_dial_round(&redial->scout, redial->nodes,
                    is_lost ? endpoint_after(redial->nodes, redial->server) : redial->server, LINK_PREFER_FRESH);
}

static void on_welcome(struct link *scout, const Weir__Wire__Welcome *welcome)
{
    struct redial *redial = CONTAINER_OF(scout, struct redial, scout);

    redial->server = scout->endpoint;
    redial->handler->found(redial, (uint16_t)welcome->data_port);
}

static void on_end(struct link *scout)
{
    struct redial *redial = CONTAINER_OF(scout, struct redial, scout);

    if (redial_can_mend(redial, &scout->error))
        backoff_start(&redial->backoff, &scout->error);
    else
        redial->handler->gave_up(redial, &scout->error);
}

void redial_init(struct redial *redial, const struct link_settings *settings, const struct redial_handler *handler)
{
    static const struct link_handler scouting = {.welcomed = on_welcome, .ended = on_end};

    *redial = (struct redial){.handler = handler};
    backoff_init(&redial->backoff, settings->poller, on_paused);
    link_init(&redial->scout, settings, &scouting);
}

void redial_stop(struct redial *redial, const struct error *reason)
{
    backoff_stop(&redial->backoff);
    link_close(&redial->scout, reason);
}

void redial_free(struct redial *redial)
{
    link_free(&redial->scout);
}
