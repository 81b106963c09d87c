/* Keeps other sites' pages away from the server. A page can send requests to it by its address, which shows in Origin,
 * or by a name of its own that it points there, which shows in Host. */
#pragma once

#include "server/http/exchange.h"

/* Sets the exchange's `origin`. `any_host` is for a port that asks for a token, or is meant for a network. */
bool access_check(struct exchange *exchange, bool any_host, struct error *error);
