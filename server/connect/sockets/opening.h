/* What goes before a channel's first message: the handshakes of TLS and of a WebSocket, from either end. */
#pragma once

#include "server/connect/sockets/station.h"

struct opening;

enum opening_outcome { OPENING_WAITS, OPENING_DONE, OPENING_FAILED };

/* NULL when memory runs out. */
struct opening *opening_new(const struct station *station, struct connection *connection);
/* Call it whenever the connection is served. It fails once the alarm has gone off. A refusal may ask for a pause. */
enum opening_outcome opening_advance(struct opening *opening, struct error *why, int64_t *wait_ms);
void opening_free(struct opening *opening); /* Accepts NULL. */
