/* Rows, each with an id and a weight: +1 for a row that enters, -1 for one that leaves. An update is both.
 * The wire, the store and collections all pass this one shape, with no allocation for a row.
 *
 *   kinds   one byte a cell, row after row
 *   slots   eight bytes a cell: an integer, a double, or  size << 32 | offset  into the heap
 *   heap    the bytes of all text and blobs
 *
 * A batch is built by one owner. Once shared it does not change, and any thread may read or release it. */
#pragma once

#include "base/value.h"

#include <stdatomic.h>

struct batch {
    atomic_uint references;
    uint32_t column_count;
    uint32_t row_count;
    uint32_t row_capacity;
    uint32_t filled; /* cells of the row that is being added */
    bool failed;     /* memory ran out: rows are missing, and no more are taken. Check once, at the end */
    uint8_t *kinds;
    uint64_t *slots;
    int64_t *ids; /* the rowid of a stored row; the line of an input row */
    int8_t *weights;
    struct buffer heap;
    size_t finished_heap_size; /* without the row that is being added */
};

/* Returns NULL when memory runs out. The caller holds the one reference. */
struct batch *batch_new(uint32_t column_count);
struct batch *batch_retain(struct batch *batch);
void batch_release(struct batch *batch); /* Accepts NULL. */

/* Makes room for this many more rows and heap bytes. */
bool batch_reserve(struct batch *batch, size_t rows, size_t heap_bytes);

/* A row is added by one batch_put for each column, then batch_end_row. The value must not lie in this batch. */
static inline void batch_put(struct batch *batch, struct value value)
{
    if (batch->failed || (batch->row_count == batch->row_capacity && !batch_reserve(batch, 1, 0)))
        return;
    size_t cell = (size_t)batch->row_count * batch->column_count + batch->filled++;
    batch->kinds[cell] = (uint8_t)value.kind;
    if (!value_has_bytes(value)) {
        batch->slots[cell] = (uint64_t)value.integer;
        return;
    }
    batch->slots[cell] = (uint64_t)value.size << 32 | (uint32_t)batch->heap.size;
    buffer_append(&batch->heap, value.bytes, value.size);
    batch->failed = batch->heap.failed || batch->heap.size > UINT32_MAX;
}

void batch_end_row(struct batch *batch, int64_t id, int weight);
/* Forgets the cells put since the last batch_end_row. */
void batch_cancel_row(struct batch *batch);
/* Adds a row of `from`, which has the same columns, with its id and weight. */
void batch_copy_row(struct batch *batch, const struct batch *from, uint32_t row);
/* Goes back to when the batch had this many rows and heap bytes. */
void batch_cut(struct batch *batch, uint32_t row_count, size_t heap_size);
/* Drops every row and a failure, and keeps the memory. */
void batch_clear(struct batch *batch);
/* Likewise, but keeps the memory only if it is within `kept_bytes`. */
void batch_shrink(struct batch *batch, size_t kept_bytes);
/* Gives back spare capacity. */
void batch_trim(struct batch *batch);

/* The value's bytes last until the batch changes or is freed. */
static inline struct value batch_get(const struct batch *batch, uint32_t row, uint32_t column)
{
    size_t cell = (size_t)row * batch->column_count + column;
    struct value value = {.kind = (enum value_kind)batch->kinds[cell], .integer = (int64_t)batch->slots[cell]};

    if (value_has_bytes(value)) {
        value.size = (uint32_t)(batch->slots[cell] >> 32);
        value.bytes = batch->heap.bytes + (uint32_t)batch->slots[cell];
    }
    return value;
}

/* Whether the first `column_count` values of two rows are identical. */
bool batch_rows_identical(const struct batch *a, uint32_t a_row, const struct batch *b, uint32_t b_row,
                          uint32_t column_count);
/* The size of a row's data: its text and blobs, and 8 for each number. */
size_t batch_row_bytes(const struct batch *batch, uint32_t row);

static inline size_t batch_fixed_row_bytes(const struct batch *batch)
{
    return ((size_t)batch->column_count + 1) * (sizeof(uint64_t) + 1);
}

/* The memory that the rows take, without spare capacity. */
static inline size_t batch_bytes(const struct batch *batch)
{
    return sizeof *batch + batch->row_count * batch_fixed_row_bytes(batch) + batch->heap.size;
}
