/* GET /v1/watch: one collection as server-sent events. */
#include "base/quantity.h"
#include "server/http/exchange.h"
#include "server/http/json_events.h"
#include "server/http/json_rows.h"

#include <stdlib.h>

#define ONLY_TAG 1
/* An EventSource sends the last id that it saw when it reconnects. In the middle of a push no token describes its copy,
 * so it gets an id that is never honoured. An empty one would bring back the URL's own `resume`. */
#define NO_TOKEN "none"

struct watch {
    struct subscriber *subscriber;
    struct json_events events;
};

static void append_event(const struct watch *watch, enum json_event event, const struct piece *piece,
                         struct buffer *out)
{
    const char *token = json_event_token(event, piece);

    buffer_printf(out, "event: %s\n", json_event_name(event));
    if (piece->kind == PIECE_CHANGES)
        buffer_printf(out, "id: %s\n", token ? token : NO_TOKEN);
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

static bool read_options(const struct http_request *request, struct watch_options *options, struct error *error)
{
    const char *last_id = http_request_header(request, "Last-Event-ID");
    const char *durable = http_request_parameter(request, "durable");
    const char *every = http_request_parameter(request, "every");

    if (http_request_parameter(request, "sql") == NULL) {
        error_set(error, ERROR_INVALID, "the URL has no sql");
        return error_hint(error, "write /v1/watch?sql=SELECT...");
    }
    if (durable != NULL && !text_in(text_of(durable), "true false"))
        return error_set(error, ERROR_INVALID, "durable must be true or false");
    options->durable = durable != NULL && text_is(text_of(durable), "true");
    options->resume = last_id != NULL && last_id[0] != '\0' ? last_id : http_request_parameter(request, "resume");
    return every == NULL || quantity_parse_duration(text_of(every), &options->every_ms, error) ||
           error_context(error, "every");
}

static bool start(struct exchange *exchange, struct error *error)
{
    struct connection *connection = exchange->connection;
    struct watch *watch = exchange->state = calloc(1, sizeof *watch);
    struct watch_options options = {0};
    struct query query;

    if (watch == NULL || (watch->subscriber = connection_subscribe(connection)) == NULL)
        return error_no_memory(error);
    if (!read_options(&exchange->request, &options, error))
        return false;
    struct sql_json given = {.sql = text_of(http_request_parameter(&exchange->request, "sql"))};
    bool ok = json_rows_read_query(&exchange->request, &given, &query, error) &&
              subscriber_open(watch->subscriber, ONLY_TAG, &query, &options, error);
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

const struct route route_watch = {"GET", "/v1/watch", start, advance, release, NULL, true, .reads = ROLE_READ};
