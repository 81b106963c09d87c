/* The URLs that HTTP and WebSocket connectors go to, and the rules for redirects. Any thread. */
#pragma once

#include "base/error.h"

#include <curl/curl.h>

/* Encodes spaces and letters beyond ASCII. NULL on failure, whose message does not show the URL. */
CURLU *url_parse(const char *text, struct error *error);
bool url_is_loopback(CURLU *url);
/* Fails for a step out of HTTP, from https down to http, or from another machine to this one. */
bool url_check_redirect(CURLU *from, CURLU *to, struct error *error);
/* Whether what was meant for `from` may go to `to`: it has the same origin, or is its https on the usual ports. */
bool url_shares_secrets(CURLU *from, CURLU *to);
