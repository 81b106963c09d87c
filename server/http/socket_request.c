#include "server/http/socket_request.h"

#include "base/number.h"
#include "base/quantity.h"

#include <inttypes.h>

#define MAX_MEMBERS 16 /* more than any op has, so one that is past it follows one that is refused */

static const struct op_form {
    const char *name;
    const char *required;
    const char *members; /* besides "id" and "op" */
} forms[] = {
    [SOCKET_SQL] = {"sql", "sql", "sql params timeout int64"},
    [SOCKET_WATCH] = {"watch", "sql", "sql params timeout int64 resume durable every"},
    [SOCKET_AWAIT] = {"await", "collection", "collection seq"},
    [SOCKET_CLOSE] = {"close", "collection", "collection"},
    [SOCKET_CANCEL] = {"cancel", "request", "request"},
    [SOCKET_HEARTBEAT] = {"heartbeat", "every", "every"},
};

static const struct json_item *find_member(const struct json_reader *reader, struct text name)
{
    for (size_t i = 1; i < reader->item_count; i++) {
        if (text_equal(reader->items[i].key, name))
            return &reader->items[i];
    }
    return NULL;
}

static bool read_whole(const struct json_item *item, int64_t least, uint64_t *number, struct error *error)
{
    int64_t read = 0;

    if (item->kind != JSON_NUMBER || !number_parse_integer(item->text, &read) || read < least) {
        return error_set(error, ERROR_INVALID, "\"%.*s\" must be a whole number from %" PRId64, TEXT_SHOWN(item->key),
                         least);
    }
    *number = (uint64_t)read;
    return true;
}

static bool read_id(const struct json_reader *reader, struct socket_request *request, struct error *error)
{
    const struct json_item *id = find_member(reader, text_of("id"));

    if (id != NULL)
        return read_whole(id, 1, &request->id, error);
    error_set(error, ERROR_INVALID, "a message must be a JSON object with \"id\" and \"op\"");
    return error_hint(error, "as in {\"id\": 1, \"op\": \"sql\", \"sql\": \"SELECT 1\"}");
}

static bool read_op(const struct json_reader *reader, struct socket_request *request, struct error *error)
{
    const struct json_item *op = find_member(reader, text_of("op"));

    for (size_t i = 0; op != NULL && i < COUNT_OF(forms); i++) {
        request->op = (enum socket_op)i;
        if (text_equal(op->text, text_of(forms[i].name)))
            return true;
    }
    if (op == NULL)
        error_set(error, ERROR_INVALID, "the message has no \"op\"");
    else
        error_set(error, ERROR_INVALID, "there is no op \"%.*s\"", TEXT_SHOWN(op->text));
    return error_hint(error, "the ops are sql, watch, await, close, cancel and heartbeat");
}

static bool read_resume(const struct json_item *item, struct socket_request *request, struct error *error)
{
    if (item->kind != JSON_STRING)
        return error_set(error, ERROR_INVALID, "\"resume\" must be a string");
    request->options.resume = arena_copy(&request->sql.arena, item->text);
    return request->options.resume != NULL || error_no_memory(error);
}

static bool read_value(const struct json_item *item, struct socket_request *request, struct error *error)
{
    if (text_in(item->key, "collection request"))
        return read_whole(item, 1, &request->target, error);
    if (text_is(item->key, "seq"))
        return read_whole(item, 0, &request->seq, error);
    if (text_is(item->key, "resume"))
        return read_resume(item, request, error);
    if (text_is(item->key, "every"))
        return quantity_parse_duration(item->text, &request->options.every_ms, error) ||
               error_context(error, "\"every\"");
    if (!text_is(item->key, "durable"))
        return sql_json_read_member(item, &request->sql, error);
    request->options.durable = text_is(item->text, "true");
    return item->kind == JSON_BOOL || error_set(error, ERROR_INVALID, "\"durable\" must be true or false");
}

/* Unlike text_in alone, it minds letter case, as JSON does. */
static bool is_listed(struct text name, const char *names)
{
    return text_in(name, names) && memmem(names, strlen(names), name.bytes, name.size) != NULL;
}

static bool read_member(const struct json_reader *reader, const struct json_item *item, struct socket_request *request,
                        struct error *error)
{
    const struct op_form *form = &forms[request->op];

    if (find_member(reader, item->key) != item)
        return error_set(error, ERROR_INVALID, "the message gives \"%.*s\" twice", TEXT_SHOWN(item->key));
    if (text_equal(item->key, text_of("id")) || text_equal(item->key, text_of("op")))
        return true;
    if (is_listed(item->key, form->members))
        return item->kind == JSON_NULL || read_value(item, request, error);
    error_set(error, ERROR_INVALID, "the op %s has no member \"%.*s\"", form->name, TEXT_SHOWN(item->key));
    return error_hint(error, "its members are: id op %s", form->members);
}

static bool read_members(const struct json_reader *reader, struct socket_request *request, struct error *error)
{
    const struct op_form *form = &forms[request->op];
    const struct json_item *required = find_member(reader, text_of(form->required));

    for (size_t i = 1; i < reader->item_count; i++) {
        if (!read_member(reader, &reader->items[i], request, error))
            return false;
    }
    return (required != NULL && required->kind != JSON_NULL) ||
           error_set(error, ERROR_INVALID, "the op %s needs \"%s\"", form->name, form->required);
}

bool socket_request_read(struct text json, struct socket_request *request, struct error *error)
{
    struct json_reader reader = {.listed_depth = 1, .max_items = MAX_MEMBERS};
    struct error lesser;
    bool ok = json_read(&reader, json, error) == JSON_OK;

    ok = read_id(&reader, request, ok ? error : &lesser) && ok && read_op(&reader, request, error) &&
         read_members(&reader, request, error);
    json_reader_free(&reader);
    return ok;
}

struct query socket_request_query(const struct socket_request *request)
{
    const struct sql_json *given = &request->sql;

    return (struct query){given->sql, given->parameters, given->parameter_names, .timeout_ms = given->timeout_ms};
}

void socket_request_free(struct socket_request *request)
{
    sql_json_free(&request->sql);
}
