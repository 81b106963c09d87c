/* A node's connection to NATS. It connects in the background, and again whenever that is lost or falls silent. */
#pragma once

#include "base/error.h"
#include "server/cluster/options.h"

#include <nats/nats.h>

struct nats_link;

/* Fails only for options that can never work, and does not wait for a server. NULL on failure. */
struct nats_link *nats_link_open(const struct cluster_options *options, struct error *error);
/* Once nothing uses the connection. Accepts NULL. */
void nats_link_close(struct nats_link *link);

/* The rest is for any thread. */

/* The cluster's NAME, which can be a word of a subject and a part of a stream's name. */
const char *nats_link_name(const struct nats_link *link);
/* NULL until it has first connected, and then the same one until the link is closed. Subscriptions outlast a loss. */
natsConnection *nats_link_connection(struct nats_link *link);
/* Fails while there is no connection, with the reason and no secret. */
bool nats_link_check(struct nats_link *link, struct error *error);
