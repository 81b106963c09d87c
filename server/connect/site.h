/* What all connectors of a server share. It outlasts them. */
#pragma once

#include "server/net/connection.h"

struct site {
    struct hub *hub; /* the event loop, the store, its collections, and the options, which any thread may read */
    struct manager *manager;
    struct list shared;
};

/* The server's one instance of something that a transport keeps for all its users, such as a pool of connections.
 * `type` names it. It is made when first asked for, and freed after the last connector has stopped. NULL on failure. */
struct shared_type {
    void *(*make)(struct site *site, struct error *error);
    void (*free)(void *shared);
};
void *site_shared(struct site *site, const struct shared_type *type, struct error *error);
void site_free_shared(struct site *site);
