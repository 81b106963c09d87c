#include "cli/grid.h"

#include "base/json.h"
#include "client/values.h"

#include <stdlib.h>

struct value grid_row_value(const struct weir_row *row, size_t column)
{
    return value_of_client(weir_row_at(row, column));
}

static struct value result_value(const void *source, size_t row, size_t column)
{
    return grid_row_value(weir_result_row(source, row), column);
}

static struct value collection_value(const void *source, size_t row, size_t column)
{
    return grid_row_value(weir_collection_row(source, row), column);
}

static bool take_columns(struct grid *grid, const struct weir_columns *columns, struct error *error)
{
    grid->column_count = weir_columns_count(columns);
    grid->columns = calloc(grid->column_count + 1, sizeof *grid->columns);
    if (grid->columns == NULL)
        return error_no_memory(error);
    for (size_t i = 0; i < grid->column_count; i++)
        grid->columns[i] = (struct field){weir_columns_name(columns, i), (enum type)weir_columns_type(columns, i)};
    return true;
}

bool grid_of_result(struct grid *grid, const struct weir_result *result, struct error *error)
{
    *grid = (struct grid){.row_count = weir_result_row_count(result), .source = result, .get = result_value};
    return take_columns(grid, weir_result_columns(result), error);
}

bool grid_of_collection(struct grid *grid, const struct weir_collection *collection, struct error *error)
{
    *grid = (struct grid){
        .row_count = weir_collection_row_count(collection), .source = collection, .get = collection_value};
    return take_columns(grid, weir_collection_columns(collection), error);
}

void grid_free(struct grid *grid)
{
    free(grid->columns);
    grid->columns = NULL;
}

static void append_hex(struct buffer *out, struct text bytes)
{
    static const char digits[] = "0123456789abcdef";

    buffer_append_string(out, "x'");
    for (size_t i = 0; i < bytes.size; i++) {
        unsigned char byte = (unsigned char)bytes.bytes[i];
        buffer_append(out, (char[]){digits[byte >> 4], digits[byte & 0xF]}, 2);
    }
    buffer_append_byte(out, '\'');
}

struct text grid_text(const struct grid *grid, struct value value, size_t column, struct buffer *scratch)
{
    enum type type = grid->columns[column].type;

    if (value.kind == VALUE_TEXT)
        return value_bytes(value);
    scratch->size = 0;
    if (value.kind == VALUE_BLOB && (type != TYPE_SAMPLES || value.size % sizeof(int32_t) != 0))
        append_hex(scratch, value_bytes(value));
    else if (value.kind != VALUE_NULL)
        json_append_value(scratch, value, type);
    return buffer_text(scratch);
}
