/* The options `user`, `password` and `header.NAME` as HTTP has them: to send, or to demand of a caller. */
#pragma once

#include "server/connect/transport.h"
#include "server/http/request.h"

/* Refuses what could break out of its line, and the headers that frame a request. Any thread. */
bool credentials_check(const struct destination *destination, struct error *error);
/* The NAME of an option `header.NAME`, or NULL. Any thread. */
const char *credentials_header_name(const struct connector_option *option);
bool credentials_are_given(const struct destination *destination);
/* Whether the connector has a `header.NAME` of this name, in any letter case. */
bool credentials_have_header(const struct destination *destination, const char *name);
/* Appends a line "Name: value\r\n" for each. */
void credentials_append(const struct destination *destination, struct buffer *lines);
/* Fails with ERROR_DENIED unless the request has them all. */
bool credentials_demand(const struct destination *destination, const struct http_request *request, struct error *error);

/* Whether it can be a header's value. */
bool http_is_value(struct text text);
