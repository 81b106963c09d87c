/* How this server names itself, in a cluster or alone. */
#pragma once

#include "server/cluster/cluster.h"

/* Fills in the name, host and ports, and zeroes the rest. The hub has its addresses. It resolves the file's path, so it
 * is for the server's start. */
void own_card_fill(const struct hub *hub, struct node_card *card);
