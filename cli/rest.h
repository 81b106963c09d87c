/* One call of the HTTP port of the server that a connection has reached, for what the client port does not offer. */
#pragma once

#include "base/buffer.h"
#include "cli/connection.h"

/* Appends "http://HOST:PORT", or the same with https. */
void rest_append_origin(const struct connection *connection, struct buffer *out);

/* `body` is JSON, or empty. Fills the empty *reply; one that is a refusal becomes *error. A stop signal ends it. */
bool rest_call(const struct connection *connection, const char *method, const char *path, struct text body,
               struct buffer *reply, struct error *error);
