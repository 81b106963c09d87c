/* The opening handshake of a WebSocket (RFC 6455, section 4), from either end. */
#pragma once

#include "server/http/request.h"

/* Whether the request asks for a WebSocket of our version. */
bool handshake_check(const struct http_request *request, struct error *error);
/* Appends the lines that accept it, but for `Connection`, and a NUL. */
bool handshake_accept(const struct http_request *request, struct buffer *headers, struct error *error);

/* Appends the lines that ask for one, and to `proof` what the answer must hold. */
bool handshake_offer(struct buffer *headers, struct buffer *proof, struct error *error);
bool handshake_confirm(const struct http_request *answer, struct text proof, struct error *error);
