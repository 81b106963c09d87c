/* The parts of the transport for http and https. */
#pragma once

#include "server/connect/transport.h"

extern const struct sender_type http_sender;
extern const struct receiver_type http_poller, http_hook; /* without and with `listen = true` */

/* Any thread. */
bool http_poll_check(const struct connector_spec *spec, struct error *error);
/* The option `method`, or else `usual`. */
const char *http_method_of(const struct connector_spec *spec, const char *usual);
