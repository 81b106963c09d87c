/* A node that has dialled this one, to forward its writes or to copy the file. Loop thread only. */
#pragma once

#include "server/cluster/channel.h"

extern const struct protocol node_port; /* see ports.h */
extern const struct once_renders node_renders;

struct switchboard *peers_switchboard(struct peers *peers);
