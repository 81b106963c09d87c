/* Finds out who sends an HTTP request, from its Authorization header, InfluxDB's `u` and `p`, or the console's cookie,
 * and whether its route allows them. */
#pragma once

#include "server/http/exchange.h"

/* Call when the head is read. On success `exchange->checking` may be set: a password is being checked, and the
 * connection is woken when that is cleared, by when a refusal has been answered. */
bool admission_check(struct exchange *exchange, enum role role, struct error *error);

/* Appends the Set-Cookie line for a session, or for its end if `secret` is empty. */
void admission_append_cookie(const struct exchange *exchange, const char *secret, struct buffer *headers);
