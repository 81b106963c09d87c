#include "notify/push.h"

#include "base/bounds.h"

#include <assert.h>
#include <stdlib.h>

#define MAX_PIECE_CHANGES 4096
#define MAX_PIECE_BYTES (64 * KIB) /* or one row */

static_assert(OPERATION_INSERT == 1, "the weights of entering rows serve as their operations");

struct push *push_of_inserts(struct batch *rows)
{
    struct push *push = rows ? malloc(sizeof *push) : NULL;

    if (push == NULL)
        batch_release(rows);
    else
        *push = (struct push){.rows = rows, .references = 1};
    return push;
}

struct push *push_new(uint32_t column_count, bool ordered)
{
    struct push *push = push_of_inserts(batch_new(column_count));

    if (push != NULL)
        push->ordered = ordered;
    return push;
}

struct push *push_retain(struct push *push)
{
    push->references++;
    return push;
}

void push_release(struct push *push)
{
    if (push == NULL || --push->references > 0)
        return;
    batch_release(push->rows);
    buffer_free(&push->operations);
    buffer_free(&push->ids);
    buffer_free(&push->after);
    free(push);
}

void push_add(struct push *push, enum operation operation, uint64_t id, const struct value *values, uint64_t after)
{
    buffer_append_byte(&push->operations, (char)operation);
    buffer_append(&push->ids, &id, sizeof id);
    if (operation == OPERATION_DELETE)
        return;
    for (uint32_t i = 0; i < push->rows->column_count; i++)
        batch_put(push->rows, values[i]);
    batch_end_row(push->rows, (int64_t)id, 1);
    if (push->ordered)
        buffer_append(&push->after, &after, sizeof after);
}

bool push_failed(const struct push *push)
{
    return push->rows->failed || push->operations.failed || push->ids.failed || push->after.failed;
}

size_t push_change_count(const struct push *push)
{
    return push->operations.size > 0 ? push->operations.size : push->rows->row_count;
}

size_t push_bytes(const struct push *push)
{
    const struct batch *rows = push->rows;
    size_t spare_cells = (size_t)(rows->row_capacity - rows->row_count) * (rows->column_count + 1);

    return sizeof *push + batch_bytes(rows) + spare_cells * (sizeof *rows->slots + sizeof *rows->kinds) +
           (rows->heap.capacity - rows->heap.size) + push->operations.capacity + push->ids.capacity +
           push->after.capacity;
}

void push_next_piece(const struct push *push, struct push_cursor *cursor, struct piece *piece)
{
    const struct batch *rows = push->rows;
    bool listed = push->operations.size > 0;
    size_t left = push_change_count(push) - cursor->changes;
    bool whole = left <= MAX_PIECE_CHANGES && batch_bytes(rows) <= MAX_PIECE_BYTES;

    piece->seq = push->seq;
    piece->number = cursor->pieces++;
    piece->reset = push->reset && piece->number == 0;
    piece->column_count = rows->column_count;
    piece->ordered = push->ordered;
    piece->rows = rows;
    piece->first_row = cursor->rows;
    if (left > 0) {
        piece->operations =
            (listed ? (const uint8_t *)push->operations.bytes : (const uint8_t *)rows->weights) + cursor->changes;
        piece->ids =
            (listed ? (const uint64_t *)(void *)push->ids.bytes : (const uint64_t *)rows->ids) + cursor->changes;
        piece->after = push->after.size > 0 ? (const uint64_t *)(void *)push->after.bytes + cursor->rows : NULL;
    }
    piece->change_count = whole ? left : 0;
    piece->row_count = whole ? rows->row_count - cursor->rows : 0;
    for (size_t bytes = 0; piece->change_count < MIN(left, MAX_PIECE_CHANGES) && bytes < MAX_PIECE_BYTES;) {
        if (piece->operations[piece->change_count++] != OPERATION_DELETE)
            bytes += rows->column_count + batch_row_bytes(rows, piece->first_row + piece->row_count++);
    }
    cursor->changes += (uint32_t)piece->change_count;
    cursor->rows += piece->row_count;
    piece->more = piece->change_count < left;
}
