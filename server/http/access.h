/* Keeps web pages away from a server that has no users. A page can send requests to loopback, by its address or by a
 * name of its own that it points there; the first shows in Origin and the second in Host. */
#pragma once

#include "server/http/request.h"

/* `allowed` is a comma-separated list of origins, or NULL. Sets *origin to the request's if it is on that list. */
bool access_check(const struct http_request *request, const char *allowed, const char **origin, struct error *error);
