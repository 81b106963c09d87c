/* GET /v1/watch: one collection as server-sent events. */
#include "base/json.h"
#include "base/number.h"
#include "server/http/exchange.h"
#include "server/http/json_rows.h"

#include <inttypes.h>
#include <stdlib.h>

#define ONLY_TAG 1

struct watch {
    struct subscriber *subscriber;
    bool quote_integers;
    struct field *columns; /* their types alone, from the last reset */
};

static void append_id(struct buffer *out, uint64_t id)
{
    char digits[NUMBER_TEXT_BYTES];

    buffer_append_byte(out, '"');
    buffer_append(out, digits, number_format_integer((int64_t)id, digits));
    buffer_append_byte(out, '"');
}

static void append_reset(struct watch *watch, const struct piece *piece, struct buffer *out)
{
    free(watch->columns);
    watch->columns = calloc(piece->column_count, sizeof *watch->columns);
    out->failed = out->failed || watch->columns == NULL;
    for (uint32_t i = 0; watch->columns != NULL && i < piece->column_count; i++)
        watch->columns[i].type = piece->columns[i].type;
    buffer_append_string(out, "event: reset\ndata: {\"columns\":");
    json_rows_append_names(out, piece->columns, piece->column_count);
    buffer_printf(out, ",\"ordered\":%s}\n\n", piece->ordered ? "true" : "false");
}

static void append_changes(const struct watch *watch, const struct piece *piece, struct buffer *out)
{
    static const char *const names[] = {
        [OPERATION_INSERT] = "insert", [OPERATION_UPDATE] = "update", [OPERATION_DELETE] = "delete"};
    uint32_t row = 0;

    buffer_append_string(out, "event: change\n");
    if (!piece->more)
        buffer_printf(out, "id: %s\n", piece->token);
    buffer_printf(out, "data: {\"seq\":%" PRIu64 ",\"more\":%s,\"changes\":[", piece->seq,
                  piece->more ? "true" : "false");
    for (size_t i = 0; i < piece->change_count; i++) {
        buffer_append_string(out, i == 0 ? "{\"op\":\"" : "},{\"op\":\"");
        buffer_append_string(out, names[piece->operations[i]]);
        buffer_append_string(out, "\",\"id\":");
        append_id(out, piece->ids[i]);
        if (piece->operations[i] == OPERATION_DELETE)
            continue;
        buffer_append_string(out, ",\"row\":");
        json_rows_append_row(out, watch->columns, piece->rows, piece->first_row + row, watch->quote_integers);
        if (piece->ordered)
            buffer_append_string(out, piece->after[row] == 0 ? ",\"after\":null" : ",\"after\":");
        if (piece->ordered && piece->after[row] != 0)
            append_id(out, piece->after[row]);
        row++;
    }
    buffer_append_string(out, piece->change_count > 0 ? "}]}\n\n" : "]}\n\n");
}

static void advance(struct exchange *exchange)
{
    struct watch *watch = exchange->state;
    struct buffer *out = &exchange->text;
    struct piece piece;

    while (connection_has_room(exchange->connection) && subscriber_next(watch->subscriber, &piece)) {
        if (piece.kind == PIECE_ERROR) {
            buffer_append_string(out, "event: error\ndata: {\"error\":");
            json_append_error(out, piece.error);
            buffer_append_string(out, "}\n\n");
            exchange_end(exchange);
            return;
        }
        if (piece.reset)
            append_reset(watch, &piece, out);
        if (piece.kind == PIECE_PROGRESS)
            buffer_printf(out, "event: progress\ndata: {\"seq\":%" PRIu64 "}\n\n", piece.seq);
        else if (watch->columns != NULL)
            append_changes(watch, &piece, out);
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
              subscriber_open(watch->subscriber, ONLY_TAG, &query, error);
    watch->quote_integers = given.quote_integers;
    sql_json_free(&given);
    if (ok)
        exchange_begin(exchange, "text/event-stream");
    return ok;
}

static void release(void *state)
{
    struct watch *watch = state;

    subscriber_free(watch->subscriber);
    free(watch->columns);
    free(watch);
}

const struct route route_watch = {"GET", "/v1/watch", start, advance, release, NULL, true};
