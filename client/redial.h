/* Finds a server's data port again after a failure: after each pause of a backoff, a Hello to the client port.
 * In a cluster it goes to each node, until one is fresh. */
#pragma once

#include "client/backoff.h"
#include "client/link.h"

struct redial;

/* Called from poller_run alone. */
struct redial_handler {
    void (*found)(struct redial *redial, uint16_t data_port);
    void (*gave_up)(struct redial *redial, const struct error *reason);
};

struct redial {
    const struct redial_handler *handler;
    const struct endpoint *server;     /* its client port. Borrowed, and set before the first failure */
    const struct endpoint_list *nodes; /* of its cluster, if there are others; likewise */
    struct backoff backoff;            /* backoff_start looks for the server after a pause */
    struct link scout;
};

/* It must not move. Its backoff has no patience until the owner sets some. */
void redial_init(struct redial *redial, const struct link_settings *settings, const struct redial_handler *handler);
/* Whether trying again could help with this failure. */
bool redial_can_mend(const struct redial *redial, const struct error *failure);
/* No handler is called afterwards. */
void redial_stop(struct redial *redial, const struct error *reason);
/* Of one that was stopped. */
void redial_free(struct redial *redial);
