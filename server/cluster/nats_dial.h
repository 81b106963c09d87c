/* Makes the connections of a nats_link. Any thread. */
#pragma once

#include "server/cluster/nats_address.h"
#include "server/cluster/nats_link.h"

#define NATS_DIAL_MS 2000 /* for a server to accept a connection, and to take what is written to it */

/* Reads the files that the options name, and fails if they can never work. */
bool nats_dial_check(const struct cluster_options *options, const struct nats_server *server, struct error *error);
/* Blocks. Reads those files again, so that renewed ones are used. NULL on failure. */
struct nats_session *nats_dial(const struct cluster_options *options, const struct nats_server *server,
                               struct error *error);
