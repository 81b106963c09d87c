/* GET /healthz */
#include "server/http/exchange.h"

#include <inttypes.h>

static bool start(struct exchange *exchange, struct error *error)
{
    (void)error;
    buffer_printf(&exchange->text, "{\"status\":\"ok\",\"version\":\"" WEIR_VERSION "\",\"seq\":%" PRIu64 "}\n",
                  store_seq(exchange->connection->hub->store));
    exchange_reply(exchange, HTTP_STATUS_OK, "");
    return true;
}

const struct route route_health = {.method = "GET", .path = "/healthz", .start = start, .reads = ROLE_ANYONE};
