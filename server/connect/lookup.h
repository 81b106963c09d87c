/* Finds a host's addresses without blocking the loop. All connectors share a few threads, which start when needed. */
#pragma once

#include "server/connect/site.h"

#include <netdb.h>

struct lookup;

/* Called once, from a later event. `found` holds TCP addresses in the order to try; the callee frees it with
 * freeaddrinfo. If it is NULL, `error` says why. The lookup is gone after this. */
typedef void lookup_done_fn(void *context, struct addrinfo *found, const struct error *error);

/* Copies `host`, which is a name or a numeric address without brackets. NULL on failure. */
struct lookup *lookup_start(struct site *site, const char *host, uint16_t port, lookup_done_fn *done, void *context,
                            struct error *error);
/* `done` is not called after this. Accepts NULL. */
void lookup_cancel(struct lookup *lookup);
