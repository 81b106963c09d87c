/* The protocols of the three ports. */
#pragma once

#include "server/net/connection.h"

/* How long the requests of a peer that has stopped sending may run before they are cancelled. A half-closed socket
 * looks just like one whose client has vanished, and that one's query should not run on. */
#define ENDED_GRACE_MS 2000

/* How another node begins on the client port. As the length of a frame it is far over the limit. */
#define NODE_PREAMBLE "NODE"

extern const struct protocol client_port;
extern const struct protocol data_port;
extern const struct protocol http_port;

/* What the data port becomes once its first bytes have shown which it is. */
extern const struct protocol data_frames;
extern const struct protocol data_lines;
/* What an HTTP connection becomes at /v1/ws. */
extern const struct protocol socket_port;
