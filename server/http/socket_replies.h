/* Writes the server's JSON messages to a WebSocket. Each has the `id` of its request, unless that is 0. */
#pragma once

#include "server/http/json_events.h"
#include "server/http/websocket.h"

void socket_send_error(struct websocket *socket, uint64_t id, const struct error *error);
/* An event that has no data, such as "done". */
void socket_send_bare(struct websocket *socket, uint64_t id, const char *event);
void socket_send_heartbeat(struct websocket *socket, bool stale);
/* The "done" of an await, with the commit that it waits for. */
void socket_send_awaited(struct websocket *socket, uint64_t id, uint64_t seq);
/* Sends the next part of the result, or an error. Returns whether there is more. */
bool socket_send_result(struct websocket *socket, uint64_t id, struct result *result, bool first, bool quote_integers);
void socket_send_piece(struct websocket *socket, struct json_events *events, const struct piece *piece);
