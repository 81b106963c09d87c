/* A listening port. */
#pragma once

#include "server/net/connection.h"

struct listener;

/* Listens at the hub's bind address, which has passed listener_check_bind, and fills in the hub's host. A *port of 0
 * becomes the one that was picked. `flag` is for messages. Returns NULL on failure. */
struct listener *listener_open(struct hub *hub, enum port kind, const struct protocol *protocol, uint16_t *port,
                               const char *flag, struct error *error);
/* Likewise at any host that has passed listener_check_bind. It borrows what the terms point to. */
struct listener *listener_open_at(struct hub *hub, const char *host, uint16_t *port,
                                  const struct connection_terms *terms, struct error *error);
void listener_close(struct listener *listener); /* Accepts NULL. */

/* Whether `host` is "localhost" or a numeric loopback address. An IPv6 one may be in brackets. */
bool listener_is_loopback(struct text host);
/* Any thread. Only a server with users may listen beyond loopback. */
bool listener_check_bind(const struct hub *hub, const char *host, struct error *error);
