#include "store/result.h"

static bool has_more(const struct batch *rows, uint32_t next)
{
    return rows != NULL && next < rows->row_count;
}

bool result_next(struct result *result, size_t max_bytes, struct result_piece *piece, struct error *error)
{
    if (!has_more(result->unspooled, result->next_unspooled) && spool_has_more(result->spool)) {
        if (result->unspooled == NULL && (result->unspooled = batch_new(result->column_count)) == NULL)
            return error_no_memory(error);
        if (!spool_read_batch(result->spool, result->unspooled, error))
            return false;
        result->next_unspooled = 0;
    }
    bool spooled = has_more(result->unspooled, result->next_unspooled);
    uint32_t *next = spooled ? &result->next_unspooled : &result->next_row;
    *piece = (struct result_piece){.rows = spooled ? result->unspooled : result->rows, .first = *next};
    for (size_t bytes = 0; has_more(piece->rows, *next) && bytes < max_bytes; piece->count++)
        bytes += result->column_count + batch_row_bytes(piece->rows, (*next)++);
    piece->more = has_more(result->unspooled, result->next_unspooled) || spool_has_more(result->spool) ||
                  has_more(result->rows, result->next_row);
    return true;
}

void result_clear_rows(struct result *result)
{
    arena_reset(&result->arena);
    spool_free(result->spool);
    batch_release(result->rows);
    result->spool = NULL;
    result->rows = NULL;
    result->columns = NULL;
    result->column_count = 0;
    result->trial = (struct trial){0};
}

void result_free(struct result *result)
{
    result_clear_rows(result);
    arena_free(&result->arena);
    batch_release(result->unspooled);
    buffer_free(&result->reply);
    *result = (struct result){0};
}
