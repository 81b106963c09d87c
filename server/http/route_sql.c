/* POST /v1/sql */
#include "server/auth/auth.h"
#include "server/http/json_rows.h"
#include "server/http/routes.h"

#include <inttypes.h>
#include <stdlib.h>

struct sql_call {
    struct request *request; /* while it runs */
    bool quote_integers;
    struct result result;
    bool chunked;
};

static void append_opening(struct buffer *out, const struct result *result)
{
    buffer_append_string(out, "{\"columns\":");
    json_rows_append_names(out, result->columns, result->column_count);
    buffer_append_string(out, ",\"rows\":[");
}

static void append_rows(struct buffer *out, const struct result *result, const struct result_piece *piece,
                        bool after_rows, bool quote_integers)
{
    buffer_append_string(out, after_rows && piece->count > 0 ? "," : "");
    json_rows_append_piece(out, result, piece, quote_integers);
    if (!piece->more)
        buffer_printf(out, "],\"changes\":%" PRId64 ",\"seq\":%" PRIu64 "%s}\n", result->changes, result->seq,
                      result->stale ? JSON_STALE : "");
}

void route_sql_render(const struct once *once, const void *outcome, struct buffer *reply)
{
    const struct result *result = outcome;
    struct result_piece all = {result->rows, 0, result->rows ? result->rows->row_count : 0, false};

    append_opening(reply, result);
    append_rows(reply, result, &all, false, once->quote_integers);
}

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
    if (result->reply.size > 0) {
        buffer_append(&exchange->text, result->reply.bytes, result->reply.size);
        exchange_reply(exchange, HTTP_STATUS_OK, "");
        return;
    }
    call->result = *result;
    call->result.stale = exchange->stale;
    *result = (struct result){0};
    append_opening(&exchange->text, &call->result);
}

static bool start(struct exchange *exchange, struct error *error)
{
    struct sql_call *call = exchange->state = calloc(1, sizeof *call);
    struct text body = buffer_text(&exchange->request.body);
    struct sql_json given = {0};
    struct query query;
    struct once once;

    if (call == NULL)
        return error_no_memory(error);
    /* No SQL starts with a brace, so this needs no Content-Type, which curl and fetch both get wrong by default. */
    bool is_json = text_starts_with(text_trim(body), "{");
    if (!is_json)
        given.sql = body;
    if ((!is_json || sql_json_read_request(body, &given, error)) &&
        json_rows_read_query(&exchange->request, &given, &query, error) &&
        json_rows_read_key(&exchange->request, exchange->connection->identity.user, &once, error)) {
        once.render = route_sql_render;
        once.quote_integers = given.quote_integers;
        query.once = &once;
        call->request = auth_new_request(exchange->connection, &query, error);
    }
    call->quote_integers = given.quote_integers;
    sql_json_free(&given);
    if (call->request != NULL)
        request_start(call->request, request_done, exchange);
    return call->request != NULL;
}

static void advance(struct exchange *exchange)
{
    struct sql_call *call = exchange->state;
    struct result_piece piece = {.more = true};
    struct error error;

    while (call->request == NULL && piece.more && connection_has_room(exchange->connection)) {
        if (!result_next(&call->result, JSON_PIECE_BYTES, &piece, &error)) {
            if (call->chunked) /* it is too late for a status, and a body that is cut off shows as one */
                connection_abort(exchange->connection);
            else
                exchange_fail(exchange, &error);
            return;
        }
        append_rows(&exchange->text, &call->result, &piece, call->chunked, call->quote_integers);
        if (piece.more && !call->chunked)
            exchange_begin(exchange, "application/json");
        call->chunked = call->chunked || piece.more;
        if (call->chunked)
            exchange_send_chunk(exchange);
    }
    if (!piece.more && call->chunked)
        exchange_end(exchange);
    else if (!piece.more)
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

/* What the SQL needs is checked once it is read. */
const struct route route_sql = {"POST", "/v1/sql", start, advance, release, cancel, false, .changes = ROLE_READ};
