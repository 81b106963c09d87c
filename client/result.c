#include "client/result.h"

#include <stdlib.h>

struct weir_result {
    struct weir_columns *columns; /* NULL before the first piece */
    struct arena arena;           /* of the rows */
    struct weir_row **rows;
    size_t row_count, row_capacity;
    uint64_t changes, seq;
    bool stale;
};

struct weir_result *result_new(void)
{
    return calloc(1, sizeof(struct weir_result));
}

bool result_add_piece(struct weir_result *result, const Weir__Wire__Result *piece, struct error *error)
{
    struct rows_reader reader;

    if (result->columns == NULL)
        result->columns = columns_new(piece->columns, piece->n_columns, error);
    if (result->columns == NULL || !row_reader_init(&reader, piece->rows, result->columns, error))
        return false;
    if (!ARRAY_RESERVE(result->rows, result->row_capacity, result->row_count + reader.row_count))
        return error_no_memory(error);
    for (uint32_t i = 0; i < reader.row_count; i++) {
        struct weir_row *row = arena_take(&result->arena, row_size(&reader));
        if (row == NULL)
            return error_no_memory(error);
        row_read(row, result->columns, &reader);
        result->rows[result->row_count++] = row;
    }
    result->changes = MAX(result->changes, piece->changes);
    result->seq = MAX(result->seq, piece->seq);
    result->stale = piece->stale;
    return true;
}

void result_drop_rows(struct weir_result *result)
{
    arena_reset(&result->arena);
    result->row_count = 0;
}

const struct weir_columns *weir_result_columns(const struct weir_result *result)
{
    return result->columns;
}

size_t weir_result_row_count(const struct weir_result *result)
{
    return result->row_count;
}

const struct weir_row *weir_result_row(const struct weir_result *result, size_t position)
{
    return position < result->row_count ? result->rows[position] : NULL;
}

uint64_t weir_result_changes(const struct weir_result *result)
{
    return result->changes;
}

uint64_t weir_result_seq(const struct weir_result *result)
{
    return result->seq;
}

bool weir_result_is_stale(const struct weir_result *result)
{
    return result->stale;
}

void weir_result_free(struct weir_result *result)
{
    if (result == NULL)
        return;
    arena_free(&result->arena);
    free(result->rows);
    free(result->columns);
    free(result);
}
