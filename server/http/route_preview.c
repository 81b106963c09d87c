/* POST /v1/preview/sources/NAME and /v1/preview/sample */
#include "base/quantity.h"
#include "server/connect/form.h"
#include "server/connect/preview.h"
#include "server/connect/sample.h"
#include "server/http/exchange.h"

#include <stdlib.h>

#define DEFAULT_WAIT_MS 10000
#define MAX_WAIT_MS 60000

static void previewed(void *context, struct text json, const struct error *failure)
{
    struct exchange *exchange = context;

    if (failure != NULL) {
        exchange_fail(exchange, failure);
        return;
    }
    buffer_append(&exchange->text, json.bytes, json.size);
    exchange_reply(exchange, HTTP_STATUS_OK, "");
}

static bool start_source(struct exchange *exchange, struct error *error)
{
    const char *wait = http_request_parameter(&exchange->request, "wait");
    int64_t wait_ms = DEFAULT_WAIT_MS;
    struct buffer sql = {0};

    if (wait != NULL && !quantity_parse_duration(text_of(wait), &wait_ms, error))
        return error_context(error, "wait");
    if (wait_ms > MAX_WAIT_MS)
        return error_set(error, ERROR_LIMIT, "a preview may wait %d s at most", MAX_WAIT_MS / 1000);
    if (connector_form_read(CONNECTOR_SOURCE, text_of(exchange->name), buffer_text(&exchange->request.body), &sql,
                            error) &&
        (buffer_string(&sql) != NULL || error_no_memory(error)))
        exchange->state =
            preview_start(exchange->connection->hub->site, buffer_text(&sql),
                          exchange->connection->identity.role < ROLE_ADMIN, wait_ms, previewed, exchange, error);
    buffer_free(&sql);
    error->position = 0; /* it would be a place in SQL that the client never saw */
    return exchange->state != NULL;
}

static void release_source(void *state)
{
    preview_free(state);
}

static void cancel_source(void *state)
{
    preview_hurry(state);
}

const struct route route_preview_source = {.method = "POST",
                                           .path = "/v1/preview/sources/",
                                           .start = start_source,
                                           .release = release_source,
                                           .cancel = cancel_source,
                                           .changes = ROLE_DESIGN};

/* It owns all that the worker reads, since the connection may go first. */
struct sample_call {
    struct task task;
    struct exchange *exchange; /* NULL once it is released */
    bool running;
    struct arena arena;
    struct catalog *catalog;
    struct buffer body, json;
    struct sample sample;
    struct input_target plan;
    struct input_option *options;
    struct message_header *headers;
    struct field *columns;
};

static void release_sample(void *state)
{
    struct sample_call *call = state;

    call->exchange = NULL;
    if (call->running)
        return;
    arena_free(&call->arena);
    catalog_release(call->catalog);
    buffer_free(&call->body);
    buffer_free(&call->json);
    free(call);
}

static void describe(struct task *task)
{
    struct sample_call *call = CONTAINER_OF(task, struct sample_call, task);

    buffer_append_string(&call->json, "{\"answered\":true");
    sample_describe(&call->sample, false, &call->json);
    buffer_append_string(&call->json, "}\n");
}

static void described(struct task *task)
{
    struct sample_call *call = CONTAINER_OF(task, struct sample_call, task);
    struct error error;

    call->running = false;
    if (call->exchange == NULL)
        release_sample(call);
    else
        previewed(call->exchange, buffer_text(&call->json),
                  call->json.failed && !error_no_memory(&error) ? &error : NULL);
}

static bool read_flag(const char *name, const char *value, bool *flag, struct error *error)
{
    *flag = text_is(text_of(value), "true");
    return text_in(text_of(value), "true false") || error_set(error, ERROR_INVALID, "%s is true or false", name);
}

static bool add_column(struct sample_call *call, const char *name, const char *type, struct error *error)
{
    struct field *column = &call->columns[call->plan.column_count++];

    call->sample.plan = &call->plan;
    column->name = name;
    return type_parse(text_of(type), &column->type) ||
           error_set(error, ERROR_INVALID, "there is no type \"%.80s\"", type);
}

static bool read_parameter(struct sample_call *call, const char *name, const char *value, struct error *error)
{
    struct sample *sample = &call->sample;

    if (strcmp(name, "partial") == 0)
        return read_flag(name, value, &sample->partial, error);
    if (strcmp(name, "message") == 0)
        return read_flag(name, value, &sample->is_message, error);
    if (text_starts_with(text_of(name), "column."))
        return add_column(call, name + strlen("column."), value, error);
    if (strcmp(name, "into") == 0)
        sample->table = catalog_find_target(call->catalog, text_of(value));
    else if (strcmp(name, "time") == 0)
        call->plan.time_column = value;
    else if (strcmp(name, "message.topic") == 0)
        sample->message.topic = text_of(value);
    else if (strcmp(name, "message.key") == 0)
        sample->message.key = text_of(value);
    else if (text_starts_with(text_of(name), "message.header."))
        call->headers[sample->message.header_count++] =
            (struct message_header){text_of(name + strlen("message.header.")), text_of(value)};
    else
        call->options[sample->option_count++] = (struct input_option){name, value};
    return true;
}

static bool read_parameters(struct sample_call *call, const struct http_request *request, struct error *error)
{
    size_t room = request->parameter_count + 1;

    call->sample.options = call->options = ARENA_NEW(&call->arena, struct input_option, room);
    call->sample.message.headers = call->headers = ARENA_NEW(&call->arena, struct message_header, room);
    call->plan.columns = call->columns = ARENA_NEW(&call->arena, struct field, room);
    for (size_t i = 0; i < request->parameter_count; i++) {
        const char *name = arena_copy(&call->arena, text_of(request->parameters[i].name));
        const char *value = arena_copy(&call->arena, text_of(request->parameters[i].value));
        if (call->arena.failed)
            break;
        if (!read_parameter(call, name, value, error))
            return false;
    }
    if (call->plan.column_count > MAX_COLUMNS)
        return error_set(error, ERROR_LIMIT, "the limit is %d columns", MAX_COLUMNS);
    return !call->arena.failed || error_no_memory(error);
}

static bool start_sample(struct exchange *exchange, struct error *error)
{
    struct store *store = exchange->connection->hub->store;
    struct sample_call *call = exchange->state = calloc(1, sizeof *call);

    if (call == NULL)
        return error_no_memory(error);
    call->exchange = exchange;
    call->catalog = catalog_retain(store_catalog(store));
    if (!read_parameters(call, &exchange->request, error))
        return false;
    call->body = exchange->request.body;
    exchange->request.body = (struct buffer){0};
    call->sample.message.body = buffer_text(&call->body);
    call->task = (struct task){.run = describe, .done = described};
    call->running = true;
    workers_submit(store_options(store)->workers, &call->task);
    return true;
}

const struct route route_preview_sample = {.method = "POST",
                                           .path = "/v1/preview/sample",
                                           .start = start_sample,
                                           .release = release_sample,
                                           .changes = ROLE_WRITE};
