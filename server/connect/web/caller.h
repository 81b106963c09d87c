/* Who may call a connector that listens for HTTP or WebSockets. */
#pragma once

#include "server/connect/transport.h"
#include "server/http/exchange.h"

/* Checks the head of a request: its Host and Origin as the HTTP port does, the credentials, and the path if the address
 * has one. It answers if it refuses. */
bool caller_admit(struct exchange *exchange, const struct destination *destination);
