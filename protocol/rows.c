#include "protocol/rows.h"

bool rows_pack(const struct batch *batch, uint32_t first, uint32_t count, struct arena *arena, Weir__Wire__Rows *rows)
{
    size_t start = (size_t)first * batch->column_count;
    size_t cells = (size_t)count * batch->column_count;

    *rows = (Weir__Wire__Rows)WEIR__WIRE__ROWS__INIT;
    rows->column_count = batch->column_count;
    if (cells == 0)
        return true;
    rows->kinds = (ProtobufCBinaryData){cells, batch->kinds + start};
    rows->integers = arena_take(arena, cells * sizeof *rows->integers);
    rows->reals = arena_take(arena, cells * sizeof *rows->reals);
    rows->sizes = arena_take(arena, cells * sizeof *rows->sizes);
    if (rows->integers == NULL || rows->reals == NULL || rows->sizes == NULL)
        return false;
    for (uint32_t row = first; row < first + count; row++) {
        for (uint32_t column = 0; column < batch->column_count; column++) {
            struct value value = batch_get(batch, row, column);
            if (value.kind == VALUE_INTEGER || value.kind == VALUE_TIME) {
                rows->integers[rows->n_integers++] = value.integer;
            } else if (value.kind == VALUE_REAL) {
                rows->reals[rows->n_reals++] = value.real;
            } else if (value_has_bytes(value)) {
                /* A batch's heap is filled in cell order, so it is the message's `data` as it stands. */
                if (rows->n_sizes == 0)
                    rows->data.data = (uint8_t *)value.bytes;
                rows->sizes[rows->n_sizes++] = value.size;
                rows->data.len += value.size;
            }
        }
    }
    return true;
}

static bool lists_fit_kinds(const Weir__Wire__Rows *rows)
{
    size_t counts[VALUE_ABSENT + 1] = {0};
    uint64_t data_size = 0;

    for (size_t i = 0; i < rows->kinds.len; i++) {
        if (rows->kinds.data[i] > VALUE_ABSENT)
            return false;
        counts[rows->kinds.data[i]]++;
    }
    for (size_t i = 0; i < rows->n_sizes; i++)
        data_size += rows->sizes[i];
    return counts[VALUE_INTEGER] + counts[VALUE_TIME] == rows->n_integers && counts[VALUE_REAL] == rows->n_reals &&
           counts[VALUE_TEXT] + counts[VALUE_BLOB] == rows->n_sizes && data_size == rows->data.len;
}

bool rows_reader_init(struct rows_reader *reader, const Weir__Wire__Rows *rows, struct error *error)
{
    *reader = (struct rows_reader){.rows = rows};
    if (rows == NULL)
        return true;
    if (rows->column_count == 0 ? rows->kinds.len > 0 : rows->kinds.len % rows->column_count != 0)
        return error_set(error, ERROR_INVALID, "%zu values do not make rows of %u columns", rows->kinds.len,
                         rows->column_count);
    if (!lists_fit_kinds(rows))
        return error_set(error, ERROR_INVALID, "the lists of a Rows message do not fit its kinds");
    reader->column_count = rows->column_count;
    reader->row_count = rows->column_count ? (uint32_t)(rows->kinds.len / rows->column_count) : 0;
    return true;
}

struct batch *rows_unpack(const Weir__Wire__Rows *rows, struct error *error)
{
    struct rows_reader reader;

    if (!rows_reader_init(&reader, rows, error))
        return NULL;
    struct batch *batch = batch_new(reader.column_count);
    if (batch == NULL || (rows != NULL && !batch_reserve(batch, reader.row_count, rows->data.len + 1))) {
        batch_release(batch);
        error_no_memory(error);
        return NULL;
    }
    for (uint32_t row = 0; row < reader.row_count; row++) {
        for (uint32_t column = 0; column < reader.column_count; column++)
            batch_put(batch, rows_reader_next(&reader));
        batch_end_row(batch, row + 1, 1);
    }
    return batch;
}
