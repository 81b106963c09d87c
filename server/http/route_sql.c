/* POST /v1/sql */
#include "base/bounds.h"
#include "server/http/exchange.h"
#include "server/http/json_rows.h"

#include <inttypes.h>
#include <stdlib.h>

#define CHUNK_BYTES (128 * KIB)

struct sql_call {
    struct request *request; /* while it runs */
    bool quote_integers;
    struct result result;
    uint32_t sent_rows;
    bool chunked;
};

static void request_done(void *context, struct result *result, const struct error *error)
{
    struct exchange *exchange = context;
    struct sql_call *call = exchange->state;

    call->request = NULL;
    connection_wake(exchange->connection);
    if (error != NULL) {
        exchange_fail(exchange, error);
        return;
    }
    call->result = *result;
    *result = (struct result){0};
    buffer_append_string(&exchange->text, "{\"columns\":");
    json_rows_append_names(&exchange->text, call->result.columns, call->result.column_count);
    buffer_append_string(&exchange->text, ",\"rows\":[");
}

static bool start(struct exchange *exchange, struct error *error)
{
    struct sql_call *call = exchange->state = calloc(1, sizeof *call);
    struct text body = buffer_text(&exchange->request.body);
    struct sql_json given = {0};
    struct query query;

    if (call == NULL)
        return error_no_memory(error);
    /* No SQL starts with a brace, so this needs no Content-Type, which curl and fetch both get wrong by default. */
    bool is_json = text_starts_with(text_trim(body), "{");
    if (!is_json)
        given.sql = body;
    if ((!is_json || sql_json_read_request(body, &given, error)) &&
        json_rows_read_query(&exchange->request, &given, &query, error))
        call->request = request_new(exchange->connection->hub->store, &query, error);
    call->quote_integers = given.quote_integers;
    sql_json_free(&given);
    if (call->request != NULL)
        request_start(call->request, request_done, exchange);
    return call->request != NULL;
}

static void advance(struct exchange *exchange)
{
    struct sql_call *call = exchange->state;
    const struct result *result = &call->result;

    if (call->request != NULL)
        return;
    while (call->sent_rows < result_row_count(result)) {
        if (exchange->text.size >= CHUNK_BYTES) {
            if (!call->chunked)
                exchange_begin(exchange, "application/json");
            call->chunked = true;
            exchange_send_chunk(exchange);
        }
        if (!connection_has_room(exchange->connection))
            return;
        buffer_append_string(&exchange->text, call->sent_rows == 0 ? "" : ",");
        json_rows_append_row(&exchange->text, result->columns, result->rows, call->sent_rows++, call->quote_integers);
    }
    buffer_printf(&exchange->text, "],\"changes\":%" PRId64 ",\"seq\":%" PRIu64 "}\n", result->changes, result->seq);
    if (call->chunked)
        exchange_end(exchange);
    else
        exchange_reply(exchange, HTTP_STATUS_OK, "");
}

static void cancel(void *state)
{
    const struct sql_call *call = state;

    if (call->request != NULL)
        request_cancel(call->request);
}

static void release(void *state)
{
    struct sql_call *call = state;

    if (call->request != NULL)
        request_abandon(call->request);
    result_free(&call->result);
    free(call);
}

const struct route route_sql = {"POST", "/v1/sql", start, advance, release, cancel, false};
