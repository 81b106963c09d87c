#include "protocol/formats/sql_json.h"

#include "base/base64.h"
#include "base/number.h"
#include "base/quantity.h"

#define MAX_PARAMETERS 32766 /* SQLite's own default */
#define MAX_REQUEST_MEMBERS 16

struct scratch {
    struct json_reader nested;
    struct buffer bytes;
};

static bool read_number(struct text text, struct value *value, struct error *error)
{
    *value = value_integer(0);
    if (number_parse_integer(text, &value->integer))
        return true;
    *value = value_real(0);
    return number_parse_real(text, &value->real) ||
           error_set(error, ERROR_INVALID, "the number %.*s is out of range", TEXT_SHOWN(text));
}

static bool read_parameter(const struct json_item *item, struct scratch *scratch, struct value *value,
                           struct error *error)
{
    struct text digits;

    if (item->kind == JSON_NUMBER)
        return read_number(item->text, value, error);
    if (item->kind == JSON_OBJECT && json_read_base64(&scratch->nested, item->text, &digits)) {
        buffer_clear(&scratch->bytes);
        if (!base64_decode(&scratch->bytes, digits))
            return error_set(error, ERROR_INVALID, "\"%.*s\" is not base64", TEXT_SHOWN(digits));
        *value = value_blob(buffer_text(&scratch->bytes));
    } else if (item->kind == JSON_BOOL) {
        *value = value_integer(item->text.bytes[0] == 't');
    } else {
        *value = item->kind == JSON_NULL ? value_null() : value_text(item->text);
    }
    return !(scratch->bytes.failed || scratch->nested.arena.failed) || error_no_memory(error);
}

static bool read_names(const struct json_item *items, uint32_t count, struct sql_json *request, struct error *error)
{
    request->parameter_names = ARENA_NEW(&request->arena, const char *, count);
    for (uint32_t i = 0; i < count && request->parameter_names != NULL; i++) {
        if (items[i].key.size == 0 || memchr(items[i].key.bytes, '\0', items[i].key.size) != NULL)
            return error_set(error, ERROR_INVALID, "the name of parameter %u is empty or holds a NUL", i + 1);
        request->parameter_names[i] = arena_copy(&request->arena, items[i].key);
    }
    return !request->arena.failed || error_no_memory(error);
}

static bool read_values(const struct json_item *items, uint32_t count, struct sql_json *request, struct error *error)
{
    struct scratch scratch = {0};
    struct value value;
    bool ok = true;

    request->parameters = batch_new(count);
    if (request->parameters == NULL)
        return error_no_memory(error);
    for (uint32_t i = 0; ok && i < count; i++) {
        ok = read_parameter(&items[i], &scratch, &value, error) || error_context(error, "parameter %u", i + 1);
        if (ok)
            batch_put(request->parameters, value);
    }
    if (ok)
        batch_end_row(request->parameters, 1, 1);
    json_reader_free(&scratch.nested);
    buffer_free(&scratch.bytes);
    return ok && (!request->parameters->failed || error_no_memory(error));
}

static bool take_parameters(const struct json_reader *reader, struct sql_json *request, struct error *error)
{
    enum json_kind kind = reader->items[0].kind;
    uint32_t count = (uint32_t)reader->item_count - 1;

    if (kind != JSON_ARRAY && kind != JSON_OBJECT && kind != JSON_NULL)
        return error_set(error, ERROR_INVALID, "\"params\" must be an array or an object");
    if (reader->overflowed)
        return error_set(error, ERROR_LIMIT, "there are more parameters than the limit of %d", MAX_PARAMETERS);
    return count == 0 || ((kind == JSON_ARRAY || read_names(reader->items + 1, count, request, error)) &&
                          read_values(reader->items + 1, count, request, error));
}

bool sql_json_read_parameters(struct text json, struct sql_json *request, struct error *error)
{
    struct json_reader reader = {.listed_depth = 1, .max_items = MAX_PARAMETERS + 1};
    bool ok = json_read(&reader, json, error) == JSON_OK && take_parameters(&reader, request, error);

    json_reader_free(&reader);
    return ok;
}

static bool take_sql(const struct json_item *item, struct sql_json *request, struct error *error)
{
    if (item->kind != JSON_STRING)
        return error_set(error, ERROR_INVALID, "\"sql\" must be a string");
    request->sql = (struct text){arena_copy(&request->arena, item->text), item->text.size};
    return request->sql.bytes != NULL || error_no_memory(error);
}

static bool take_params(const struct json_item *item, struct sql_json *request, struct error *error)
{
    if (item->kind == JSON_STRING)
        return error_set(error, ERROR_INVALID, "\"params\" must be an array or an object, not a string");
    return sql_json_read_parameters(item->text, request, error);
}

static bool take_timeout(const struct json_item *item, struct sql_json *request, struct error *error)
{
    if (!quantity_parse_duration(item->text, &request->timeout_ms, error))
        return error_context(error, "\"timeout\"");
    return request->timeout_ms > 0 || error_set(error, ERROR_INVALID, "\"timeout\" must be at least 1ms");
}

static bool take_int64(const struct json_item *item, struct sql_json *request, struct error *error)
{
    request->quote_integers = text_is(item->text, "string");
    return request->quote_integers || text_is(item->text, "number") ||
           error_set(error, ERROR_INVALID, "\"int64\" must be \"string\" or \"number\"");
}

static const struct {
    const char *name;
    bool (*take)(const struct json_item *item, struct sql_json *request, struct error *error);
} members[] = {{"sql", take_sql}, {"params", take_params}, {"timeout", take_timeout}, {"int64", take_int64}};

static bool take_member(const struct json_item *item, bool seen[], struct sql_json *request, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        if (!text_equal(item->key, text_of(members[i].name)))
            continue;
        if (seen[i])
            return error_set(error, ERROR_INVALID, "the request gives \"%s\" twice", members[i].name);
        seen[i] = true;
        return item->kind == JSON_NULL || members[i].take(item, request, error);
    }
    error_fill(error, ERROR_INVALID, "the request has an unknown member \"%.*s\"", TEXT_SHOWN(item->key));
    return error_hint(error, "its members are \"sql\", \"params\", \"timeout\" and \"int64\"");
}

bool sql_json_read_member(const struct json_item *item, struct sql_json *request, struct error *error)
{
    bool seen[COUNT_OF(members)] = {false};

    return take_member(item, seen, request, error);
}

static bool take_request(const struct json_reader *reader, struct sql_json *request, struct error *error)
{
    bool seen[COUNT_OF(members)] = {false};

    for (size_t i = 1; i < reader->item_count && reader->items[0].kind == JSON_OBJECT; i++) {
        if (!take_member(&reader->items[i], seen, request, error))
            return false;
    }
    if (request->sql.bytes != NULL)
        return true;
    error_fill(error, ERROR_INVALID, "the request must be a JSON object with \"sql\"");
    return error_hint(error, "as in {\"sql\": \"SELECT ?\", \"params\": [1]}");
}

bool sql_json_read_request(struct text json, struct sql_json *request, struct error *error)
{
    struct json_reader reader = {.listed_depth = 1, .max_items = MAX_REQUEST_MEMBERS};
    bool ok = json_read(&reader, json, error) == JSON_OK && take_request(&reader, request, error);

    json_reader_free(&reader);
    return ok;
}

void sql_json_free(struct sql_json *request)
{
    arena_free(&request->arena);
    batch_release(request->parameters);
    *request = (struct sql_json){0};
}
