/* /v1/flows. A change is one SQL statement, and the reply is then read from weir_flows. */
#include "server/flow/run/form.h"
#include "server/http/exchange.h"
#include "store/request.h"

#include <stdlib.h>

#define FLOW_JSON                                                                                                    \
    "json_object('name', name, 'options', json(options), 'steps', json(steps), 'sql', sql, 'state', state,"          \
    " 'watermark', watermark, 'lag', lag, 'lag_rows', lag_rows, 'late_rows', late_rows, 'state_bytes', state_bytes," \
    " 'last_error', last_error, 'inputs', json(inputs), 'targets', json(targets), 'description', description,"       \
    " 'meta', json(meta))"

struct flow_call {
    struct request *request; /* while one runs */
    struct text name;        /* empty for the list */
    struct form_place place;
};

/* Frees `sql`. */
static bool send_sql(struct exchange *exchange, struct buffer *sql, request_done_fn *done, struct error *error)
{
    struct flow_call *call = exchange->state;

    if (sql->failed)
        error_no_memory(error);
    else
        call->request = request_new(exchange->connection->hub->store, &(struct query){.sql = buffer_text(sql)}, error);
    buffer_free(sql);
    if (call->request != NULL)
        request_start(call->request, done, exchange);
    return call->request != NULL;
}

static void described(void *context, struct result *result, const struct error *failure)
{
    struct exchange *exchange = context;
    struct flow_call *call = exchange->state;
    struct result_piece piece;
    struct error error;

    call->request = NULL;
    if (failure != NULL || !result_next(result, SIZE_MAX, &piece, &error)) {
        exchange_fail(exchange, failure ? failure : &error);
    } else if (piece.count == 0) {
        error_set(&error, ERROR_NOT_FOUND, "no such flow: %.*s", TEXT_SHOWN(call->name));
        exchange_fail(exchange, &error);
    } else {
        struct text json = value_bytes(batch_get(piece.rows, piece.first, 0));
        buffer_append(&exchange->text, json.bytes, json.size);
        buffer_append_byte(&exchange->text, '\n');
        exchange_reply(exchange, HTTP_STATUS_OK, "");
    }
}

static bool describe(struct exchange *exchange, struct error *error)
{
    const struct flow_call *call = exchange->state;
    struct buffer sql = {0};

    if (call->name.size == 0) {
        buffer_append_string(&sql, "SELECT json_group_array(" FLOW_JSON ") FROM weir_flows");
    } else {
        buffer_append_string(&sql, "SELECT " FLOW_JSON " FROM weir_flows WHERE name COLLATE NOCASE = ");
        buffer_append_quoted(&sql, call->name, '\'');
    }
    return send_sql(exchange, &sql, described, error);
}

static void changed(void *context, struct result *result, const struct error *failure)
{
    struct exchange *exchange = context;
    struct flow_call *call = exchange->state;
    struct error error;

    (void)result;
    call->request = NULL;
    if (failure != NULL) {
        error = *failure;
        flow_form_locate(&call->place, &error);
        exchange_fail(exchange, &error);
    } else if (strcmp(exchange->request.method, "DELETE") == 0) {
        buffer_append_string(&exchange->text, "{}\n");
        exchange_reply(exchange, HTTP_STATUS_OK, "");
    } else if (!describe(exchange, &error)) {
        exchange_fail(exchange, &error);
    }
}

static void append_statement(struct buffer *sql, const char *verb, struct text name)
{
    buffer_printf(sql, "%s FLOW ", verb);
    buffer_append_quoted(sql, name, '"');
}

/* Takes the action off the end of the name. */
static bool read_action(const struct exchange *exchange, struct flow_call *call, struct buffer *sql,
                        struct error *error)
{
    const char *slash = strrchr(exchange->name, '/');
    const char *from = http_request_parameter(&exchange->request, "from");

    if (slash == NULL || !text_in(text_of(slash + 1), "pause resume rebuild"))
        return error_set(error, ERROR_NOT_FOUND, "POST takes /v1/flows/NAME/pause, /resume or /rebuild");
    call->name.size = (size_t)(slash - exchange->name);
    append_statement(sql, slash + 1, call->name);
    if (from != NULL && text_is(text_of(slash + 1), "rebuild")) {
        buffer_append_string(sql, " FROM ");
        buffer_append_quoted(sql, text_of(from), '\'');
    }
    return true;
}

static bool start(struct exchange *exchange, struct error *error)
{
    struct flow_call *call = exchange->state = calloc(1, sizeof *call);
    struct text method = text_of(exchange->request.method);
    struct buffer sql = {0};
    bool ok = true;

    if (call == NULL)
        return error_no_memory(error);
    call->name = text_of(exchange->name);
    call->place.is_json = true;
    if (text_in(method, "GET HEAD"))
        return describe(exchange, error);
    if (text_is(method, "PUT"))
        ok = flow_form_read(call->name, buffer_text(&exchange->request.body), &sql, &call->place, error);
    else if (text_is(method, "POST"))
        ok = read_action(exchange, call, &sql, error);
    else
        append_statement(&sql, "DROP", call->name);
    if (!ok)
        buffer_free(&sql);
    else if (!(ok = send_sql(exchange, &sql, changed, error)))
        flow_form_locate(&call->place, error);
    return ok;
}

static void cancel(void *state)
{
    const struct flow_call *call = state;

    if (call->request != NULL)
        request_cancel(call->request);
}

static void release(void *state)
{
    struct flow_call *call = state;

    if (call->request != NULL)
        request_abandon(call->request);
    free(call);
}

const struct route route_flows = {"GET", "/v1/flows", start, NULL, release, cancel, false};
const struct route route_flow = {"GET, PUT, POST, DELETE", "/v1/flows/", start, NULL, release, cancel, false};
