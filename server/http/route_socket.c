/* GET /v1/ws: a WebSocket is opened, and socket_port.c takes over. */
#include "server/http/exchange.h"
#include "server/http/handshake.h"
#include "server/net/ports.h"

static bool start(struct exchange *exchange, struct error *error)
{
    const struct http_request *request = &exchange->request;

    if (!handshake_check(request, error)) {
        exchange_fail_with(exchange, HTTP_STATUS_BAD_REQUEST, "Sec-WebSocket-Version: 13\r\n", error);
        return true;
    }
    if (request->parameter_count > 0) {
        error_set(error, ERROR_INVALID, "/v1/ws takes no \"%.80s\" in its URL", request->parameters[0].name);
        return error_hint(error, "options go in each message");
    }
    if (!handshake_accept(request, &exchange->text, error))
        return false;
    exchange_upgrade(exchange, exchange->text.bytes, &socket_port);
    return true;
}

const struct route route_socket = {
    .method = "GET", .path = "/v1/ws", .start = start, .endless = true, .reads = ROLE_ANYONE};
