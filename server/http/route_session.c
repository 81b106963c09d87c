/* /v1/session: who the caller is. */
#include "server/http/exchange.h"

static bool start(struct exchange *exchange, struct error *error)
{
    (void)error;
    buffer_append_string(&exchange->text, "{\"open\":true,\"user\":null,\"role\":\"admin\"}\n");
    exchange_reply(exchange, HTTP_STATUS_OK, "");
    return true;
}

const struct route route_session = {.method = "GET", .path = "/v1/session", .start = start};
