#include "server/http/handshake.h"

#include "base/base64.h"
#include "base/entropy.h"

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

bool handshake_check(const struct http_request *request, struct error *error)
{
    if (!request->takes_chunks || !header_lists(request, "Upgrade", "websocket") ||
        !header_lists(request, "Connection", "Upgrade")) {
        error_set(error, ERROR_INVALID, "%.80s is a WebSocket, and this is not the HTTP/1.1 request that opens one",
                  request->path);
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

static bool append_proof(struct buffer *out, const char *key, struct error *error)
{
    char joined[KEY_DIGITS + sizeof KEY_SUFFIX];
    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned size = 0;

    snprintf(joined, sizeof joined, "%s" KEY_SUFFIX, key);
    if (!EVP_Digest(joined, strlen(joined), digest, &size, EVP_sha1(), NULL))
        return error_set(error, ERROR_UNAVAILABLE, "OpenSSL could not compute the SHA-1 that a WebSocket needs");
    base64_encode(out, (struct text){(const char *)digest, size});
    return !out->failed || error_no_memory(error);
}

bool handshake_accept(const struct http_request *request, struct buffer *headers, struct error *error)
{
    const char *key = http_request_header(request, "Sec-WebSocket-Key");

    if (!check_key(key, error))
        return false;
    buffer_append_string(headers, "Upgrade: websocket\r\nSec-WebSocket-Accept: ");
    if (!append_proof(headers, key, error))
        return false;
    buffer_append_string(headers, "\r\n");
    return buffer_string(headers) != NULL || error_no_memory(error);
}

bool handshake_offer(struct buffer *headers, struct buffer *proof, struct error *error)
{
    char nonce[KEY_BYTES];

    if (!entropy_fill(nonce, sizeof nonce, error))
        return false;
    buffer_append_string(headers, "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
                                  "Sec-WebSocket-Key: ");
    base64_encode(headers, (struct text){nonce, sizeof nonce});
    if (buffer_string(headers) == NULL)
        return error_no_memory(error);
    if (!append_proof(proof, headers->bytes + headers->size - KEY_DIGITS, error))
        return false;
    buffer_append_string(headers, "\r\n");
    return true;
}

bool handshake_confirm(const struct http_request *answer, struct text proof, struct error *error)
{
    const char *given = http_request_header(answer, "Sec-WebSocket-Accept");

    if (answer->status != HTTP_STATUS_SWITCHING_PROTOCOLS)
        return error_set(error, ERROR_UNAVAILABLE, "it answered with status %u, and opened no WebSocket",
                         answer->status);
    return (header_lists(answer, "Upgrade", "websocket") && given != NULL && text_equal(text_of(given), proof)) ||
           error_set(error, ERROR_UNAVAILABLE, "its answer to the WebSocket's handshake is wrong");
}
