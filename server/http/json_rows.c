#include "server/http/json_rows.h"

#include "base/json.h"
#include "base/quantity.h"

#include <stdio.h>

bool json_rows_read_query(const struct http_request *request, struct sql_json *given, struct query *query,
                          struct error *error)
{
    const char *parameters = http_request_parameter(request, "params");
    const char *timeout = http_request_parameter(request, "timeout");
    const char *int64 = http_request_parameter(request, "int64");

    if (parameters != NULL && given->parameters != NULL)
        return error_set(error, ERROR_INVALID, "params are given both in the URL and in the body");
    if (parameters != NULL && !sql_json_read_parameters(text_of(parameters), given, error))
        return false;
    if (timeout != NULL && !quantity_parse_duration(text_of(timeout), &given->timeout_ms, error))
        return error_context(error, "timeout");
    if (int64 != NULL && !text_in(text_of(int64), "string number"))
        return error_set(error, ERROR_INVALID, "int64 must be \"string\" or \"number\"");
    given->quote_integers = given->quote_integers || (int64 != NULL && text_is(text_of(int64), "string"));
    *query = (struct query){given->sql, given->parameters, given->parameter_names, .timeout_ms = given->timeout_ms};
    return true;
}

bool json_rows_read_key(const struct http_request *request, const char *user, struct once *once, struct error *error)
{
    const char *key = http_request_header(request, "Idempotency-Key");

    *once = (struct once){0};
    if (key == NULL)
        return true;
    if (key[0] == '\0' || strlen(key) > MAX_KEY_BYTES || !text_is_utf8(text_of(key)))
        return error_set(error, ERROR_INVALID, "an Idempotency-Key is text of 1 to %d bytes", MAX_KEY_BYTES);
    memcpy(once->key, key, strlen(key) + 1);
    snprintf(once->user, sizeof once->user, "%s", user);
    once->fingerprint = hash_integer(hash_text(buffer_text(&request->target))) ^ hash_text(buffer_text(&request->body));
    return true;
}

void json_rows_append_names(struct buffer *out, const struct field *columns, uint32_t count)
{
    buffer_append_byte(out, '[');
    for (uint32_t i = 0; i < count; i++) {
        buffer_append_string(out, i == 0 ? "" : ",");
        json_append_string(out, text_of(columns[i].name));
    }
    buffer_append_byte(out, ']');
}

void json_rows_append_row(struct buffer *out, const struct field *columns, const struct batch *rows, uint32_t row,
                          bool quote_integers)
{
    buffer_append_byte(out, '[');
    for (uint32_t i = 0; i < rows->column_count; i++) {
        struct value value = batch_get(rows, row, i);
        bool quoted = quote_integers && value.kind == VALUE_INTEGER;
        if (i > 0)
            buffer_append_byte(out, ',');
        if (quoted)
            buffer_append_byte(out, '"');
        json_append_value(out, value, columns[i].type);
        if (quoted)
            buffer_append_byte(out, '"');
    }
    buffer_append_byte(out, ']');
}

void json_rows_append_piece(struct buffer *out, const struct result *result, const struct result_piece *piece,
                            bool quote_integers)
{
    for (uint32_t row = 0; row < piece->count; row++) {
        buffer_append_string(out, row > 0 ? "," : "");
        json_rows_append_row(out, result->columns, piece->rows, piece->first + row, quote_integers);
    }
}
