#include "client/values.h"

#include "base/bounds.h"

bool values_check(const struct weir_value *values, size_t count, bool allow_absent, size_t *bytes, struct error *error)
{
    *bytes = 0;
    if (values == NULL && count > 0)
        return error_set(error, ERROR_INVALID, "the values are missing");
    for (size_t i = 0; i < count; i++) {
        const struct weir_value *value = &values[i];

        if ((unsigned)value->kind > WEIR_ABSENT)
            return error_set(error, ERROR_INVALID, "value %zu is of no known kind", i + 1);
        if (value->kind == WEIR_ABSENT && !allow_absent)
            return error_set(error, ERROR_INVALID, "value %zu is absent, which only a producer takes", i + 1);
        if (value->kind != WEIR_TEXT && value->kind != WEIR_BLOB)
            continue;
        if (value->bytes == NULL && value->size > 0)
            return error_set(error, ERROR_INVALID, "value %zu has a size but no bytes", i + 1);
        if (value->size > MAX_ROW_BYTES)
            return error_too_large(error, "value %zu has %zu bytes, over a row's limit of 16 MiB", i + 1, value->size);
        *bytes += value->size;
    }
    return true;
}

void values_add_row(struct batch *batch, const struct weir_value *values)
{
    for (uint32_t column = 0; column < batch->column_count; column++) {
        /* The integer spans the whole union. */
        struct value value = {.kind = (enum value_kind)values[column].kind, .integer = values[column].integer};

        if (value_has_bytes(value)) {
            value.size = (uint32_t)values[column].size;
            value.bytes = value.size > 0 ? value.bytes : "";
        }
        batch_put(batch, value);
    }
    batch_end_row(batch, 0, 1);
}
