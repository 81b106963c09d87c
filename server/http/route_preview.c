/* POST /v1/preview/sources/NAME and /v1/preview/sample */
#include "base/quantity.h"
#include "server/connect/form.h"
#include "server/connect/preview.h"
#include "server/connect/sample.h"
#include "server/http/catalog_call.h"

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

/* The context of a catalog call. */
struct sampling {
    struct sample sample;
    struct input_target plan;
    struct input_option *options;
    struct message_header *headers;
    struct field *columns;
};

static void write_sample(struct catalog_call *call)
{
    struct sampling *sampling = call->context;

    sampling->sample.message.body = buffer_text(&call->body);
    buffer_append_string(&call->text, "{\"answered\":true");
    sample_describe(&sampling->sample, false, &call->text);
    buffer_append_string(&call->text, "}\n");
    if (call->text.failed)
        (void)error_no_memory(&call->error);
}

static bool read_flag(const char *name, const char *value, bool *flag, struct error *error)
{
    *flag = text_is(text_of(value), "true");
    return text_in(text_of(value), "true false") || error_set(error, ERROR_INVALID, "%s is true or false", name);
}

static bool add_column(struct sampling *sampling, const char *name, const char *type, struct error *error)
{
    struct field *column = &sampling->columns[sampling->plan.column_count++];

    sampling->sample.plan = &sampling->plan;
    column->name = name;
    return type_parse(text_of(type), &column->type) ||
           error_set(error, ERROR_INVALID, "there is no type \"%.80s\"", type);
}

static bool read_parameter(struct catalog_call *call, const char *name, const char *value, struct error *error)
{
    struct sampling *sampling = call->context;
    struct sample *sample = &sampling->sample;

    if (strcmp(name, "partial") == 0)
        return read_flag(name, value, &sample->partial, error);
    if (strcmp(name, "message") == 0)
        return read_flag(name, value, &sample->is_message, error);
    if (text_starts_with(text_of(name), "column."))
        return add_column(sampling, name + strlen("column."), value, error);
    if (strcmp(name, "into") == 0)
        sample->table = catalog_find_target(call->catalog, text_of(value));
    else if (strcmp(name, "time") == 0)
        sampling->plan.time_column = value;
    else if (strcmp(name, "message.topic") == 0)
        sample->message.topic = text_of(value);
    else if (strcmp(name, "message.key") == 0)
        sample->message.key = text_of(value);
    else if (text_starts_with(text_of(name), "message.header."))
        sampling->headers[sample->message.header_count++] =
            (struct message_header){text_of(name + strlen("message.header.")), text_of(value)};
    else
        sampling->options[sample->option_count++] = (struct input_option){name, value};
    return true;
}

static bool read_parameters(struct catalog_call *call, const struct http_request *request, struct error *error)
{
    struct sampling *sampling = call->context;
    size_t room = request->parameter_count + 1;

    sampling->sample.options = sampling->options = ARENA_NEW(&call->arena, struct input_option, room);
    sampling->sample.message.headers = sampling->headers = ARENA_NEW(&call->arena, struct message_header, room);
    sampling->plan.columns = sampling->columns = ARENA_NEW(&call->arena, struct field, room);
    for (size_t i = 0; i < request->parameter_count; i++) {
        const char *name = arena_copy(&call->arena, text_of(request->parameters[i].name));
        const char *value = arena_copy(&call->arena, text_of(request->parameters[i].value));
        if (call->arena.failed)
            break;
        if (!read_parameter(call, name, value, error))
            return false;
    }
    if (sampling->plan.column_count > MAX_COLUMNS)
        return error_set(error, ERROR_LIMIT, "the limit is %d columns", MAX_COLUMNS);
    return !call->arena.failed || error_no_memory(error);
}

static bool start_sample(struct exchange *exchange, struct error *error)
{
    struct catalog_call *call = catalog_call_new(exchange, sizeof(struct sampling));

    if (call == NULL)
        return error_no_memory(error);
    if (!read_parameters(call, &exchange->request, error))
        return false;
    call->write = write_sample;
    call->content_type = "application/json";
    catalog_call_start(call);
    return true;
}

const struct route route_preview_sample = {.method = "POST",
                                           .path = "/v1/preview/sample",
                                           .start = start_sample,
                                           .release = catalog_call_release,
                                           .changes = ROLE_WRITE};
