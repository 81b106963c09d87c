/* Finds a server's data port again after a failure: pauses that grow, a Hello to the client port, and a time limit. */
#pragma once

#include "base/random.h"
#include "client/link.h"

struct redial;

/* Called from poller_run alone. */
struct redial_handler {
    void (*found)(struct redial *redial, uint16_t data_port);
    void (*gave_up)(struct redial *redial, const struct error *reason);
};

struct redial {
    const struct redial_handler *handler;
    const struct endpoint *server; /* its client port. Borrowed, and set before the first failure */
    int64_t patience_ms;           /* 0 never tries again */
    struct random jitter;

    struct error trouble; /* the latest failure; ERROR_NONE while all is well */
    int64_t deadline_ns, pause_ns;
    bool expired; /* that failure came after the deadline */
    struct watch pause;
    struct link scout;
};

/* It must not move. It has no patience until the owner sets some. */
void redial_init(struct redial *redial, const struct link_settings *settings, const struct redial_handler *handler);
/* Whether trying again could help with this failure. */
bool redial_can_mend(const struct redial *redial, const struct error *failure);
/* Looks for the server after a pause. The time limit counts from the first failure since redial_settle. */
void redial_start(struct redial *redial, const struct error *failure);
/* Says that the server has done useful work. */
void redial_settle(struct redial *redial);
/* No handler is called afterwards. */
void redial_stop(struct redial *redial, const struct error *reason);
/* Of one that was stopped. */
void redial_free(struct redial *redial);
