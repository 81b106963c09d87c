/* GET /v1/watch: one collection as server-sent events. */
#include "server/http/exchange.h"
#include "server/http/json_events.h"
#include "server/http/json_rows.h"

#include <stdlib.h>

#define ONLY_TAG 1

struct watch {
    struct subscriber *subscriber;
    struct json_events events;
};

static void append_event(const struct watch *watch, enum json_event event, const struct piece *piece,
                         struct buffer *out)
{
    const char *token = json_event_token(event, piece);

    buffer_printf(out, "event: %s\n", json_event_name(event));
    if (token != NULL)
        buffer_printf(out, "id: %s\n", token);
    buffer_append_string(out, "data: {");
    json_events_append(&watch->events, event, piece, out);
    buffer_append_string(out, "}\n\n");
}

static void advance(struct exchange *exchange)
{
    struct watch *watch = exchange->state;
    enum json_event listed[MAX_PIECE_EVENTS];
    struct piece piece;

    while (connection_has_room(exchange->connection) && subscriber_next(watch->subscriber, &piece)) {
        size_t count = json_events_of(&watch->events, &piece, listed);
        for (size_t i = 0; i < count; i++)
            append_event(watch, listed[i], &piece, &exchange->text);
        if (piece.kind == PIECE_ERROR) {
            exchange_end(exchange);
            return;
        }
        exchange->text.failed = exchange->text.failed || count == 0;
        exchange_send_chunk(exchange);
    }
}

static bool check_parameters(const struct http_request *request, struct error *error)
{
    const char *durable = http_request_parameter(request, "durable");

    if (http_request_parameter(request, "sql") == NULL) {
        error_set(error, ERROR_INVALID, "the URL has no sql");
        return error_hint(error, "write /v1/watch?sql=SELECT...");
    }
    if (http_request_parameter(request, "every") != NULL || (durable != NULL && !text_is(text_of(durable), "false")))
        return error_set(error, ERROR_INVALID, "durable and every are not supported");
    return true;
}

static bool start(struct exchange *exchange, struct error *error)
{
    struct connection *connection = exchange->connection;
    struct watch *watch = exchange->state = calloc(1, sizeof *watch);
    struct query query;

    if (watch == NULL || (watch->subscriber = connection_subscribe(connection)) == NULL)
        return error_no_memory(error);
    if (!check_parameters(&exchange->request, error))
        return false;
    struct sql_json given = {.sql = text_of(http_request_parameter(&exchange->request, "sql"))};
    bool ok = json_rows_read_query(&exchange->request, &given, &query, error) &&
              subscriber_open(watch->subscriber, ONLY_TAG, &query, NULL, error);
    watch->events.quote_integers = given.quote_integers;
    sql_json_free(&given);
    if (ok)
        exchange_begin(exchange, "text/event-stream");
    return ok;
}

static void release(void *state)
{
    struct watch *watch = state;

    subscriber_free(watch->subscriber);
    json_events_free(&watch->events);
    free(watch);
}

const struct route route_watch = {"GET", "/v1/watch", start, advance, release, NULL, true};
