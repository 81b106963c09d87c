/* The sender on a station, for TCP and WebSockets. It dials, or sends to all who are connected to its port.
 *
 * A shipment is done once each connection that got it has acknowledged it or ended, and at least one has acknowledged.
 * A WebSocket does that with the pong to a ping that follows the messages. Plain TCP has only the peer's kernel. */
#pragma once

#include "server/connect/transport.h"

extern const struct sender_type tcp_sender, websocket_sender;
