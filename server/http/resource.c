#include "server/http/resource.h"

#include "protocol/formats/json_reader.h"
#include "server/auth/auth.h"
#include "store/trial.h"

#include <stdlib.h>

struct resource_call {
    const struct resource *resource;
    struct request *request; /* while one runs */
    struct text name;        /* empty for the list */
    struct form_place place;
};

/* Frees `sql`. */
static bool send_sql(struct exchange *exchange, struct buffer *sql, request_done_fn *done, struct error *error)
{
    struct resource_call *call = exchange->state;

    if (sql->failed)
        error_no_memory(error);
    else
        call->request = auth_new_request(exchange->connection, &(struct query){.sql = buffer_text(sql)}, error);
    buffer_free(sql);
    if (call->request != NULL)
        request_start(call->request, done, exchange);
    return call->request != NULL;
}

static void described(void *context, struct result *result, const struct error *failure)
{
    struct exchange *exchange = context;
    struct resource_call *call = exchange->state;
    struct result_piece piece;
    struct error error;

    call->request = NULL;
    if (failure != NULL || !result_next(result, SIZE_MAX, &piece, &error)) {
        exchange_fail(exchange, failure ? failure : &error);
    } else if (piece.count == 0) {
        error_set(&error, ERROR_NOT_FOUND, "no such %s: %.*s", call->resource->noun, TEXT_SHOWN(call->name));
        exchange_fail(exchange, &error);
    } else {
        struct text json = value_bytes(batch_get(piece.rows, piece.first, 0));
        buffer_append(&exchange->text, json.bytes, json.size);
        buffer_append_byte(&exchange->text, '\n');
        exchange_reply(exchange, HTTP_STATUS_OK, "");
    }
}

/* Puts the outcome of a trial into the object. */
static void append_outcome(struct buffer *sql, const char *json, const struct batch *outcome)
{
    struct value answered = batch_get(outcome, 0, TRIAL_ANSWERED);

    buffer_printf(sql, "json_set(%s, '$.answered', json('%s'), '$.message', ", json,
                  answered.kind == VALUE_NULL ? "null"
                  : answered.integer          ? "true"
                                              : "false");
    buffer_append_quoted(sql, value_bytes(batch_get(outcome, 0, TRIAL_MESSAGE)), '\'');
    buffer_append_byte(sql, ')');
}

/* `outcome` is the row of a trial, or NULL. */
static bool describe(struct exchange *exchange, const struct batch *outcome, struct error *error)
{
    const struct resource_call *call = exchange->state;
    const struct resource *resource = call->resource;
    struct buffer sql = {0};

    buffer_append_string(&sql, "SELECT ");
    if (outcome != NULL)
        append_outcome(&sql, resource->json, outcome);
    else
        buffer_printf(&sql, call->name.size == 0 ? "json_group_array(%s)" : "%s", resource->json);
    buffer_printf(&sql, " FROM %s", resource->table);
    if (call->name.size > 0) {
        buffer_append_string(&sql, " WHERE name COLLATE NOCASE = ");
        buffer_append_quoted(&sql, call->name, '\'');
    }
    return send_sql(exchange, &sql, described, error);
}

static void changed(void *context, struct result *result, const struct error *failure)
{
    struct exchange *exchange = context;
    struct resource_call *call = exchange->state;
    struct error error;

    call->request = NULL;
    if (failure != NULL) {
        error = *failure;
        form_locate(&call->place, &error);
        exchange_fail(exchange, &error);
    } else if (strcmp(exchange->request.method, "DELETE") == 0) {
        buffer_append_string(&exchange->text, "{}\n");
        exchange_reply(exchange, HTTP_STATUS_OK, "");
    } else if (!describe(exchange, result->trial.name ? result->rows : NULL, &error)) {
        exchange_fail(exchange, &error);
    }
}

static bool read_definition(struct resource_call *call, struct text given, struct buffer *sql, struct error *error)
{
    const struct resource *resource = call->resource;

    if (!text_starts_with(text_trim(given), "{"))
        return form_read_text(resource->noun, resource->joint, call->name, given, sql, &call->place, error);
    struct json_reader json = {.listed_depth = 1, .max_items = 3};
    bool is_wrapped = json_read(&json, given, &(struct error){0}) == JSON_OK && json.item_count == 2 &&
                      text_is(json.items[1].key, "sql") && json.items[1].kind == JSON_STRING;
    bool ok = is_wrapped ? form_read_text(resource->noun, resource->joint, call->name, json.items[1].text, sql,
                                          &call->place, error)
                         : resource->read_json(resource, call->name, given, sql, error);
    json_reader_free(&json);
    error->position = 0;
    return ok;
}

/* Takes the action off the end of the name. */
static bool read_action(const struct exchange *exchange, struct resource_call *call, struct buffer *sql,
                        struct error *error)
{
    const char *slash = strrchr(exchange->name, '/');
    const char *from = http_request_parameter(&exchange->request, "from");

    if (slash == NULL || slash[1] == '\0' || !text_in(text_of(slash + 1), call->resource->actions)) {
        error_set(error, ERROR_NOT_FOUND, "POST takes %sNAME/ACTION, and the actions here are: %s",
                  exchange->route->path, call->resource->actions);
        return error_hint(error, "PUT makes or replaces a %s", call->resource->noun);
    }
    call->name.size = (size_t)(slash - exchange->name);
    form_append_opening(sql, slash + 1, call->resource->noun, "", call->name);
    if (from != NULL && text_is(text_of(slash + 1), "rebuild")) {
        buffer_append_string(sql, " FROM ");
        buffer_append_quoted(sql, text_of(from), '\'');
    }
    return true;
}

bool resource_start(const struct resource *resource, struct exchange *exchange, struct error *error)
{
    struct resource_call *call = exchange->state = calloc(1, sizeof *call);
    struct text method = text_of(exchange->request.method);
    struct buffer sql = {0};
    bool ok = true;

    if (call == NULL)
        return error_no_memory(error);
    call->resource = resource;
    call->name = text_of(exchange->name);
    call->place.is_json = true;
    if (text_in(method, "GET HEAD"))
        return describe(exchange, NULL, error);
    if (text_is(method, "PUT"))
        ok = read_definition(call, buffer_text(&exchange->request.body), &sql, error);
    else if (text_is(method, "POST"))
        ok = read_action(exchange, call, &sql, error);
    else
        form_append_opening(&sql, "DROP", resource->noun, "", call->name);
    if (!ok)
        buffer_free(&sql);
    else if (!(ok = send_sql(exchange, &sql, changed, error)))
        form_locate(&call->place, error);
    return ok;
}

void resource_cancel(void *state)
{
    const struct resource_call *call = state;

    if (call->request != NULL)
        request_cancel(call->request);
}

void resource_release(void *state)
{
    struct resource_call *call = state;

    if (call->request != NULL)
        request_abandon(call->request);
    free(call);
}
