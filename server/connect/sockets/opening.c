#include "server/connect/sockets/opening.h"

#include "server/connect/web/caller.h"
#include "server/connect/web/credentials.h"
#include "server/connect/web/retry_after.h"
#include "server/connect/web/url.h"
#include "server/http/handshake.h"

#include <stdlib.h>

struct opening {
    const struct station *station;
    struct exchange exchange; /* the caller's request, or the answer to ours */
    struct buffer proof;      /* empty until ours is sent */
};

struct opening *opening_new(const struct station *station, struct connection *connection)
{
    struct opening *opening = calloc(1, sizeof *opening);

    if (opening == NULL)
        return NULL;
    opening->station = station;
    opening->exchange.connection = connection;
    if (station->listens)
        http_request_reset(&opening->exchange.request);
    else
        http_request_expect_answer(&opening->exchange.request);
    return opening;
}

void opening_free(struct opening *opening)
{
    if (opening == NULL)
        return;
    http_request_reset(&opening->exchange.request);
    buffer_free(&opening->exchange.text);
    buffer_free(&opening->proof);
    free(opening);
}

static void append_part(struct buffer *out, const char *before, CURLU *url, CURLUPart part)
{
    char *text = NULL;
    CURLUcode code = curl_url_get(url, part, &text, 0);

    if (code == CURLUE_OK)
        buffer_printf(out, "%s%s", before, text);
    out->failed = out->failed || code == CURLUE_OUT_OF_MEMORY;
    curl_free(text);
}

static bool ask(struct opening *opening, struct error *why)
{
    const struct destination *destination = &opening->station->destination;
    struct buffer *out = &opening->exchange.connection->output;
    CURLU *url = url_parse(destination->address->url, why);

    if (url == NULL)
        return false;
    append_part(out, "GET ", url, CURLUPART_PATH);
    append_part(out, "?", url, CURLUPART_QUERY);
    buffer_append_string(out, " HTTP/1.1\r\n");
    if (!credentials_have_header(destination, "Host")) {
        append_part(out, "Host: ", url, CURLUPART_HOST);
        append_part(out, ":", url, CURLUPART_PORT);
        buffer_append_string(out, "\r\n");
    }
    curl_url_cleanup(url);
    if (!credentials_have_header(destination, "User-Agent"))
        buffer_append_string(out, "User-Agent: weir/" WEIR_VERSION "\r\n");
    credentials_append(destination, out);
    if (!handshake_offer(out, &opening->proof, why))
        return false;
    buffer_append_string(out, "\r\n");
    return true;
}

static bool confirm(const struct opening *opening, struct error *why, int64_t *wait_ms)
{
    const struct http_request *answer = &opening->exchange.request;

    *wait_ms = retry_after_ms(http_request_header(answer, "Retry-After"), http_request_header(answer, "Date"));
    return handshake_confirm(answer, buffer_text(&opening->proof), why);
}

static bool welcome(struct opening *opening, struct error *why)
{
    struct exchange *exchange = &opening->exchange;

    exchange->request.keep_alive = false;
    if (!caller_admit(exchange, &opening->station->destination))
        return false;
    if (!handshake_check(&exchange->request, why) || !handshake_accept(&exchange->request, &exchange->text, why)) {
        exchange_fail_with(exchange, HTTP_STATUS_BAD_REQUEST, "Sec-WebSocket-Version: 13\r\n", why);
        return false;
    }
    exchange_upgrade(exchange, exchange->text.bytes, NULL);
    return true;
}

/* The parser stops before the head's last byte. That one is skipped here, lest it take frames for a body. */
static enum opening_outcome shake_hands(struct opening *opening, struct error *why, int64_t *wait_ms)
{
    struct connection *connection = opening->exchange.connection;
    struct http_request *head = &opening->exchange.request;
    bool listens = opening->station->listens;
    size_t consumed = 0;

    if (!listens && opening->proof.size == 0 && !ask(opening, why))
        return OPENING_FAILED;
    if (connection_input(connection).size == 0)
        return OPENING_WAITS;
    if (!http_request_read(head, connection_input(connection), &consumed, why))
        return OPENING_FAILED;
    connection_consume(connection, consumed + (head->stage != HTTP_READING_HEAD));
    if (head->stage == HTTP_READING_HEAD)
        return OPENING_WAITS;
    return (listens ? welcome(opening, why) : confirm(opening, why, wait_ms)) ? OPENING_DONE : OPENING_FAILED;
}

enum opening_outcome opening_advance(struct opening *opening, struct error *why, int64_t *wait_ms)
{
    struct connection *connection = opening->exchange.connection;
    enum opening_outcome outcome = OPENING_WAITS;

    if (connection_is_established(connection))
        outcome = opening->station->has_websockets ? shake_hands(opening, why, wait_ms) : OPENING_DONE;
    if (outcome != OPENING_WAITS || !(connection->ended || connection->gone || connection->alarmed))
        return outcome;
    if (connection->alarmed)
        error_fill(why, ERROR_UNAVAILABLE, "the other side did not finish the handshake in time");
    else
        connection_explain(connection, why);
    return OPENING_FAILED;
}
