/* The parts of the transport for http and https. */
#pragma once

#include "server/connect/transport.h"

extern const struct sender_type http_sender;

/* The option `method`, or else `usual`. */
const char *http_method_of(const struct connector_spec *spec, const char *usual);
