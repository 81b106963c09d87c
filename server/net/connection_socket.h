/* Moves a connection's bytes through its socket, or through TLS. For connection.c, which says when and how many. */
#pragma once

#include "server/net/connection.h"

/* Reads until the input holds `bound` bytes, and wakes the connection. The buffer grows only as far as the peer fills
 * it, so a quiet connection costs little. */
void connection_read(struct connection *connection, size_t bound);
/* Gives the kernel as much of the output as it takes at once. */
void connection_send(struct connection *connection);
/* Keeps its memory, unless that is large. */
void connection_empty_buffer(struct buffer *buffer);
