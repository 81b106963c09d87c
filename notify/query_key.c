#include "notify/query_key.h"

#include "store/sql/script.h"

#include <stdlib.h>

static void append_value(struct buffer *out, struct value value)
{
    int64_t number = value_has_bytes(value) ? value.size : value.kind == VALUE_NULL ? 0 : value.integer;

    buffer_append_byte(out, (char)value.kind);
    buffer_append(out, &number, sizeof number);
    if (value_has_bytes(value))
        buffer_append(out, value.bytes, value.size);
}

static struct query_key *pack(const struct query *query, int64_t every_ms, const struct batch *parameters)
{
    struct buffer bytes = {0};

    buffer_append(&bytes, query->sql.bytes, query->sql.size);
    for (uint32_t i = 0; i < parameters->column_count; i++)
        append_value(&bytes, batch_get(parameters, 0, i));
    struct query_key *key = bytes.failed ? NULL : malloc(sizeof *key + bytes.size);
    if (key != NULL) {
        *key = (struct query_key){query->timeout_ms, every_ms, (uint32_t)bytes.size, (uint32_t)query->sql.size,
                                  parameters->column_count};
        memcpy(key->bytes, buffer_text(&bytes).bytes, bytes.size);
    }
    buffer_free(&bytes);
    return key;
}

struct query_key *query_key_new(const struct query *query, int64_t every_ms, struct error *error)
{
    struct script script = {0};
    struct batch *parameters = script_parse(&script, query->sql, error)
                                   ? script_bind(&script, query->parameters, query->parameter_names, error)
                                   : NULL;
    struct query_key *key = parameters ? pack(query, every_ms, parameters) : NULL;

    if (parameters != NULL && key == NULL)
        error_no_memory(error);
    batch_release(parameters);
    script_free(&script);
    return key;
}

struct batch *query_key_parameters(const struct query_key *key)
{
    struct batch *parameters = batch_new(key->parameter_count);
    const char *at = key->bytes + key->sql_size;

    if (parameters == NULL)
        return NULL;
    for (uint32_t i = 0; i < key->parameter_count; i++) {
        struct value value = {.kind = (enum value_kind)at[0]};
        memcpy(&value.integer, at + 1, sizeof value.integer);
        at += 1 + sizeof value.integer;
        if (value_has_bytes(value)) {
            value.size = (uint32_t)value.integer;
            value.bytes = at;
            at += value.size;
        }
        batch_put(parameters, value);
    }
    batch_end_row(parameters, 0, 1);
    if (!parameters->failed)
        return parameters;
    batch_release(parameters);
    return NULL;
}
