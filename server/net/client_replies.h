/* Results and pushes as replies of the client port. */
#pragma once

#include "server/net/peer.h"

/* These send the next piece, or an error, and return whether more pieces follow. */
bool client_send_result(struct peer *peer, uint64_t id, struct result *result, bool first);
bool client_send_chunk(struct peer *peer, uint64_t id, struct result *backup);

void client_send_piece(struct peer *peer, const struct piece *piece);
