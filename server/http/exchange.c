#include "server/http/exchange.h"

#include "base/json.h"

#include <stdio.h>

bool exchange_read(struct exchange *exchange, struct error *error)
{
    struct connection *connection = exchange->connection;
    size_t consumed = 0;
    bool ok = http_request_read(&exchange->request, connection_input(connection), &consumed, error);

    connection_consume(connection, consumed);
    connection_set_alarm(connection, HTTP_SILENCE_MS);
    return ok;
}

void exchange_invite_body(struct exchange *exchange)
{
    const char *expectation = http_request_header(&exchange->request, "Expect");

    if (expectation != NULL && text_is(text_of(expectation), "100-continue") && exchange->request.takes_chunks)
        buffer_append_string(&exchange->connection->output, "HTTP/1.1 100 Continue\r\n\r\n");
}

static void append_head(struct exchange *exchange, int status, const char *content_type)
{
    struct buffer *output = &exchange->connection->output;

    buffer_printf(
        output, "HTTP/1.1 %d %s\r\nCache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\nConnection: %s\r\n",
        status, http_status_str((enum http_status)status), exchange->request.keep_alive ? "keep-alive" : "close");
    if (status != HTTP_STATUS_NO_CONTENT) /* a client would parse the missing body as its type says */
        buffer_printf(output, "Content-Type: %s\r\n", content_type);
    if (exchange->stale)
        buffer_append_string(output, "Weir-Stale: true\r\nAccess-Control-Expose-Headers: Weir-Stale\r\n");
    if (exchange->origin != NULL)
        buffer_printf(output, "Access-Control-Allow-Origin: %s\r\nVary: Origin\r\n", exchange->origin);
}

static void append_text(struct exchange *exchange)
{
    struct buffer *output = &exchange->connection->output;

    buffer_append(output, exchange->text.bytes, exchange->text.size);
    output->failed = output->failed || exchange->text.failed;
    buffer_free(&exchange->text);
}

static void mark_answered(struct exchange *exchange)
{
    exchange->answered = true;
    connection_wake(exchange->connection);
}

static void reply(struct exchange *exchange, int status, const char *content_type, const char *headers)
{
    append_head(exchange, status, content_type);
    if (status == HTTP_STATUS_NO_CONTENT)
        buffer_printf(&exchange->connection->output, "%s\r\n", headers);
    else
        buffer_printf(&exchange->connection->output, "%sContent-Length: %zu\r\n\r\n", headers, exchange->text.size);
    if (exchange->request.method != NULL && strcmp(exchange->request.method, "HEAD") == 0)
        exchange->text.size = 0;
    append_text(exchange);
    mark_answered(exchange);
}

void exchange_reply(struct exchange *exchange, int status, const char *headers)
{
    reply(exchange, status, "application/json", headers);
}

void exchange_reply_as(struct exchange *exchange, const char *content_type, const char *headers)
{
    reply(exchange, HTTP_STATUS_OK, content_type, headers);
}

void exchange_upgrade(struct exchange *exchange, const char *headers, const struct protocol *successor)
{
    buffer_printf(&exchange->connection->output, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\n%s\r\n",
                  headers);
    exchange->successor = successor;
    mark_answered(exchange);
}

void exchange_fail_with(struct exchange *exchange, int status, const char *headers, const struct error *error)
{
    buffer_clear(&exchange->text);
    buffer_append_string(&exchange->text, "{\"error\":");
    json_append_error(&exchange->text, error);
    buffer_append_string(&exchange->text, "}\n");
    exchange_reply(exchange, status, headers);
}

void exchange_fail(struct exchange *exchange, const struct error *error)
{
    static const enum http_status statuses[] = {
        [ERROR_NONE] = HTTP_STATUS_INTERNAL_SERVER_ERROR,
        [ERROR_SYNTAX] = HTTP_STATUS_BAD_REQUEST,
        [ERROR_INVALID] = HTTP_STATUS_BAD_REQUEST,
        [ERROR_LIMIT] = HTTP_STATUS_BAD_REQUEST,
        [ERROR_CONSTRAINT] = HTTP_STATUS_CONFLICT,
        [ERROR_CONFLICT] = HTTP_STATUS_CONFLICT,
        [ERROR_NOT_FOUND] = HTTP_STATUS_NOT_FOUND,
        [ERROR_DENIED] = HTTP_STATUS_FORBIDDEN,
        [ERROR_UNAVAILABLE] = HTTP_STATUS_SERVICE_UNAVAILABLE,
    };
    char retry[32];

    snprintf(retry, sizeof retry, "Retry-After: %u\r\n", error->retry_after_s);
    if (error->retry_after_s > 0)
        exchange_fail_with(exchange, HTTP_STATUS_TOO_MANY_REQUESTS, retry, error);
    else if (error->not_applied)
        exchange_fail_with(exchange, HTTP_STATUS_SERVICE_UNAVAILABLE, RETRY_SOON, error);
    else if (error->code == ERROR_DENIED && exchange->connection->visit.port == PORT_HTTP &&
             exchange->connection->identity.role == ROLE_NONE)
        exchange_fail_with(exchange, HTTP_STATUS_UNAUTHORIZED, "WWW-Authenticate: Bearer realm=\"Weir\"\r\n", error);
    else
        exchange_fail_with(exchange, (int)(error->too_large ? HTTP_STATUS_PAYLOAD_TOO_LARGE : statuses[error->code]),
                           "", error);
}

void exchange_begin(struct exchange *exchange, const char *content_type)
{
    struct http_request *request = &exchange->request;

    request->keep_alive = request->keep_alive && request->takes_chunks && !exchange->route->endless;
    if (!exchange->route->endless && !exchange->in_grace) /* a result that nobody reads is not held for ever */
        connection_set_alarm(exchange->connection, STALLED_MS);
    exchange->begun = true;
    append_head(exchange, HTTP_STATUS_OK, content_type);
    buffer_append_string(&exchange->connection->output,
                         request->takes_chunks ? "Transfer-Encoding: chunked\r\n\r\n" : "\r\n");
}

void exchange_send_chunk(struct exchange *exchange)
{
    bool framed = exchange->request.takes_chunks && exchange->text.size > 0;

    if (framed)
        buffer_printf(&exchange->connection->output, "%zx\r\n", exchange->text.size);
    append_text(exchange);
    if (framed)
        buffer_append_string(&exchange->connection->output, "\r\n");
}

void exchange_cut_short(struct exchange *exchange, const struct error *error)
{
    exchange->request.keep_alive = false;
    if (!exchange->begun) {
        exchange_fail(exchange, error);
    } else if (exchange->route->endless) {
        buffer_append_string(&exchange->text, "event: error\ndata: {\"error\":");
        json_append_error(&exchange->text, error);
        buffer_append_string(&exchange->text, "}\n\n");
        exchange_end(exchange);
    }
}

void exchange_end(struct exchange *exchange)
{
    exchange_send_chunk(exchange);
    if (exchange->request.takes_chunks)
        buffer_append_string(&exchange->connection->output, "0\r\n\r\n");
    mark_answered(exchange);
}
