#include "base/batch.h"

#include <assert.h>
#include <stdlib.h>

struct batch *batch_new(uint32_t column_count)
{
    struct batch *batch = calloc(1, sizeof *batch);

    if (batch != NULL) {
        atomic_init(&batch->references, 1);
        batch->column_count = column_count;
    }
    return batch;
}

struct batch *batch_retain(struct batch *batch)
{
    atomic_fetch_add_explicit(&batch->references, 1, memory_order_relaxed);
    return batch;
}

void batch_release(struct batch *batch)
{
    if (batch == NULL || atomic_fetch_sub_explicit(&batch->references, 1, memory_order_acq_rel) > 1)
        return;
    free(batch->slots);
    buffer_free(&batch->heap);
    free(batch);
}

/* The four arrays share one allocation: slots, ids, kinds, weights. */
static bool resize(struct batch *batch, size_t capacity)
{
    size_t cell_capacity = capacity * batch->column_count;
    size_t cells = (size_t)batch->row_count * batch->column_count + batch->filled;
    uint64_t *slots = capacity < UINT32_MAX ? malloc(capacity * batch_fixed_row_bytes(batch)) : NULL;

    if (slots == NULL)
        return false;
    int64_t *ids = (int64_t *)slots + cell_capacity;
    uint8_t *kinds = (uint8_t *)(ids + capacity);
    int8_t *weights = (int8_t *)kinds + cell_capacity;
    if (batch->slots != NULL) {
        memcpy(slots, batch->slots, cells * sizeof *slots);
        memcpy(ids, batch->ids, batch->row_count * sizeof *ids);
        memcpy(kinds, batch->kinds, cells);
        memcpy(weights, batch->weights, batch->row_count);
        free(batch->slots);
    }
    batch->slots = slots;
    batch->ids = ids;
    batch->kinds = kinds;
    batch->weights = weights;
    batch->row_capacity = (uint32_t)capacity;
    return true;
}

bool batch_reserve(struct batch *batch, size_t rows, size_t heap_bytes)
{
    size_t needed = batch->row_count + rows;

    if ((needed > batch->row_capacity && !resize(batch, MAX(needed, (size_t)batch->row_capacity * 2))) ||
        (heap_bytes > 0 && buffer_reserve(&batch->heap, heap_bytes) == NULL))
        batch->failed = true;
    return !batch->failed;
}

void batch_end_row(struct batch *batch, int64_t id, int weight)
{
    if (batch->failed || (batch->row_count == batch->row_capacity && !batch_reserve(batch, 1, 0)))
        return;
    assert(batch->filled == batch->column_count);
    batch->ids[batch->row_count] = id;
    batch->weights[batch->row_count++] = (int8_t)weight;
    batch->filled = 0;
    batch->finished_heap_size = batch->heap.size;
}

void batch_cancel_row(struct batch *batch)
{
    batch->filled = 0;
    batch->heap.size = batch->finished_heap_size;
}

void batch_copy_row(struct batch *batch, const struct batch *from, uint32_t row)
{
    for (uint32_t column = 0; column < batch->column_count; column++)
        batch_put(batch, batch_get(from, row, column));
    batch_end_row(batch, from->ids[row], from->weights[row]);
}

void batch_cut(struct batch *batch, uint32_t row_count, size_t heap_size)
{
    batch->row_count = row_count;
    batch->finished_heap_size = heap_size;
    batch_cancel_row(batch);
}

void batch_clear(struct batch *batch)
{
    batch->row_count = batch->filled = 0;
    batch->finished_heap_size = 0;
    batch->failed = false;
    buffer_clear(&batch->heap);
}

void batch_shrink(struct batch *batch, size_t kept_bytes)
{
    batch_clear(batch);
    if (batch->row_capacity * batch_fixed_row_bytes(batch) + batch->heap.capacity <= kept_bytes)
        return;
    free(batch->slots);
    buffer_free(&batch->heap);
    batch->slots = NULL;
    batch->row_capacity = 0;
}

void batch_trim(struct batch *batch)
{
    struct buffer *heap = &batch->heap;

    if (batch->row_count > 0 && batch->row_capacity - batch->row_count > batch->row_count / 16)
        resize(batch, batch->row_count);
    if (heap->capacity - heap->size > heap->size / 16 + 1) {
        char *bytes = realloc(heap->bytes, heap->size + 1);
        if (bytes != NULL) {
            heap->bytes = bytes;
            heap->capacity = heap->size + 1;
        }
    }
}

bool batch_rows_identical(const struct batch *a, uint32_t a_row, const struct batch *b, uint32_t b_row,
                          uint32_t column_count)
{
    for (uint32_t column = 0; column < column_count; column++) {
        if (!value_identical(batch_get(a, a_row, column), batch_get(b, b_row, column)))
            return false;
    }
    return true;
}

size_t batch_row_bytes(const struct batch *batch, uint32_t row)
{
    size_t bytes = 0;

    for (uint32_t column = 0; column < batch->column_count; column++) {
        struct value value = batch_get(batch, row, column);
        bytes += value_has_bytes(value) ? value.size : value_is_missing(value) ? 0 : sizeof value.integer;
    }
    return bytes;
}
