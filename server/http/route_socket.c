/* GET /v1/ws: the opening handshake of a WebSocket (RFC 6455, section 4.2). socket_port.c takes over from it. */
#include "base/base64.h"
#include "server/http/exchange.h"
#include "server/net/ports.h"

#include <openssl/evp.h>
#include <stdio.h>

#define KEY_BYTES 16
#define KEY_DIGITS 24
#define KEY_SUFFIX "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"

static bool header_lists(const struct http_request *request, const char *name, const char *word)
{
    for (const char *list = http_request_header(request, name); list != NULL && *list != '\0';) {
        if (text_is(http_list_next(&list), word))
            return true;
    }
    return false;
}

static bool check_upgrade(const struct http_request *request, struct error *error)
{
    if (!request->takes_chunks || !header_lists(request, "Upgrade", "websocket") ||
        !header_lists(request, "Connection", "Upgrade")) {
        error_set(error, ERROR_INVALID, "/v1/ws is a WebSocket, and this is not the HTTP/1.1 request that opens one");
        return error_hint(error, "use a WebSocket client, or /weir.js in a browser");
    }
    return header_lists(request, "Sec-WebSocket-Version", "13") ||
           error_set(error, ERROR_INVALID, "Sec-WebSocket-Version must be 13");
}

static bool check_key(const char *key, struct error *error)
{
    struct buffer nonce = {0};
    bool valid =
        key != NULL && strlen(key) == KEY_DIGITS && base64_decode(&nonce, text_of(key)) && nonce.size == KEY_BYTES;
    bool failed = nonce.failed;

    buffer_free(&nonce);
    if (failed)
        return error_no_memory(error);
    return valid || error_set(error, ERROR_INVALID, "Sec-WebSocket-Key must be %d bytes in base64", KEY_BYTES);
}

static bool append_acceptance(struct buffer *headers, const char *key, struct error *error)
{
    char joined[KEY_DIGITS + sizeof KEY_SUFFIX];
    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned size = 0;

    snprintf(joined, sizeof joined, "%s" KEY_SUFFIX, key);
    if (!EVP_Digest(joined, strlen(joined), digest, &size, EVP_sha1(), NULL))
        return error_set(error, ERROR_UNAVAILABLE, "OpenSSL could not compute the SHA-1 that a WebSocket needs");
    buffer_append_string(headers, "Upgrade: websocket\r\nSec-WebSocket-Accept: ");
    base64_encode(headers, (struct text){(const char *)digest, size});
    buffer_append_string(headers, "\r\n");
    return buffer_string(headers) != NULL || error_no_memory(error);
}

static bool start(struct exchange *exchange, struct error *error)
{
    const struct http_request *request = &exchange->request;
    const char *key = http_request_header(request, "Sec-WebSocket-Key");

    if (!check_upgrade(request, error)) {
        exchange_fail_with(exchange, HTTP_STATUS_BAD_REQUEST, "Sec-WebSocket-Version: 13\r\n", error);
        return true;
    }
    if (request->parameter_count > 0) {
        error_set(error, ERROR_INVALID, "/v1/ws takes no \"%.80s\" in its URL", request->parameters[0].name);
        return error_hint(error, "options go in each message");
    }
    if (!check_key(key, error) || !append_acceptance(&exchange->text, key, error))
        return false;
    exchange_upgrade(exchange, exchange->text.bytes, &socket_port);
    return true;
}

const struct route route_socket = {.method = "GET", .path = "/v1/ws", .start = start, .endless = true};
