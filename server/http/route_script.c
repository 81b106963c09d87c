/* GET /weir.js */
#include "server/console/files.h"
#include "server/http/exchange.h"

static bool start(struct exchange *exchange, struct error *error)
{
    buffer_append(&exchange->text, console_weir_js.bytes, console_weir_js.size);
    if (exchange->text.failed)
        return error_no_memory(error);
    exchange_reply_as(exchange, "text/javascript; charset=utf-8");
    return true;
}

const struct route route_script = {.method = "GET", .path = "/weir.js", .start = start};
