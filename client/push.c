#include "client/push.h"

#include <stdlib.h>

#define MAX_IDLE_CHANGES 16384 /* the room that a snapshot may leave allocated */

const struct weir_change *weir_push_change(const struct weir_push *push, size_t index)
{
    return index < push->change_count ? &CONTAINER_OF(push, struct push, shown)->changes[index] : NULL;
}

static bool lists_fit(const Weir__Wire__Push *piece, size_t row_count, bool ordered)
{
    size_t with_rows = 0;

    for (size_t i = 0; i < piece->operations.len; i++) {
        if (piece->operations.data[i] < WEIR_INSERT || piece->operations.data[i] > WEIR_DELETE)
            return false;
        with_rows += piece->operations.data[i] != WEIR_DELETE;
    }
    return piece->n_ids == piece->operations.len && row_count == with_rows && (!ordered || piece->n_after == with_rows);
}

static bool add_changes(struct push *push, const Weir__Wire__Push *piece, struct rows_reader *reader,
                        const struct weir_columns *columns, bool ordered)
{
    size_t rows_read = 0;

    if (!ARRAY_RESERVE(push->changes, push->capacity, push->shown.change_count + piece->n_ids))
        return false;
    for (size_t i = 0; i < piece->n_ids; i++) {
        struct weir_change change = {.operation = (enum weir_operation)piece->operations.data[i], .id = piece->ids[i]};

        if (change.operation != WEIR_DELETE) {
            size_t size = row_size(reader);
            struct weir_row *row = push->keeps_rows ? copy_row_new(size) : arena_take(&push->arena, size);
            if (row == NULL)
                return false;
            row_read(row, columns, reader);
            change.row = row;
            change.after = ordered ? piece->after[rows_read++] : 0;
        }
        push->changes[push->shown.change_count++] = change;
    }
    return true;
}

bool push_add_piece(struct push *push, const Weir__Wire__Push *piece, const struct weir_columns *columns, bool ordered,
                    struct error *error)
{
    struct rows_reader reader;

    if (piece->reset) {
        push_clear(push);
        push->shown.reset = true;
        push->ordered = piece->ordered;
        push->columns = columns_new(piece->columns, piece->n_columns, error);
        if (push->columns == NULL)
            return false;
    }
    if (push->shown.reset) {
        columns = push->columns;
        ordered = push->ordered;
    }
    if (columns == NULL)
        return error_set(error, ERROR_INVALID, "the server sent changes before a snapshot");
    if (!row_reader_init(&reader, piece->rows, columns, error))
        return false;
    if (!lists_fit(piece, reader.row_count, ordered))
        return error_set(error, ERROR_INVALID, "the server sent a push whose lists do not fit its operations");
    push->shown.seq = piece->seq;
    return add_changes(push, piece, &reader, columns, ordered) || error_no_memory(error);
}

bool push_apply(struct push *push, struct copy *copy, bool ordered, struct error *error)
{
    for (; push->keeps_rows && push->applied < push->shown.change_count; push->applied++) {
        if (!copy_apply(copy, &push->changes[push->applied], ordered, error))
            return false;
    }
    return true;
}

void push_clear(struct push *push)
{
    for (size_t i = 0; push->keeps_rows && i < push->shown.change_count; i++)
        copy_row_free(i < push->applied ? push->changes[i].old_row : push->changes[i].row);
    if (push->capacity > MAX_IDLE_CHANGES) {
        free(push->changes);
        push->changes = NULL;
        push->capacity = 0;
    }
    arena_reset(&push->arena);
    free(push->columns);
    push->columns = NULL;
    push->shown = (struct weir_push){0};
    push->applied = 0;
}

void push_free(struct push *push)
{
    if (push == NULL)
        return;
    push_clear(push);
    arena_free(&push->arena);
    free(push->changes);
    free(push);
}
