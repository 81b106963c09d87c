/* Results and pushes as replies of the client port. */
#pragma once

#include "server/net/peer.h"

/* Sends the next piece of a result, from row *sent_rows, and moves that on. Returns whether more pieces follow. */
bool client_send_result(struct peer *peer, uint64_t id, const struct result *result, uint32_t *sent_rows);
void client_send_piece(struct peer *peer, const struct piece *piece);
