#include "server/connect/sink/copy.h"

#include "base/bounds.h"
#include "protocol/formats/json_reader.h"
#include "server/connect/sink/page.h"

#include <stdlib.h>

struct copied_row {
    int64_t slot;
    uint64_t id;
    /* While a snapshot is compared with the copy. */
    struct text likeness;
    struct copied_row *partner;

    size_t size;
    char object[];
};

static struct text object_of(const struct copied_row *row)
{
    return (struct text){row->object, row->size};
}

static struct copied_row *new_row(struct result_copy *copy, struct text object)
{
    struct copied_row *row = malloc(sizeof *row + object.size);

    if (row == NULL)
        return NULL;
    *row = (struct copied_row){.size = object.size};
    memcpy(row->object, object.bytes, object.size);
    copy->bytes += sizeof *row + object.size;
    return row;
}

static void free_row(struct result_copy *copy, struct copied_row *row)
{
    copy->bytes -= row ? sizeof *row + row->size : 0;
    free(row);
}

static bool add_to(struct copied_rows *rows, struct copied_row *row)
{
    if (!ARRAY_RESERVE(rows->items, rows->capacity, rows->count + 1))
        return false;
    rows->items[rows->count++] = row;
    return true;
}

static void free_unnamed(struct result_copy *copy)
{
    for (size_t i = 0; i < copy->unnamed.count; i++)
        free_row(copy, copy->unnamed.items[i]);
    free((void *)copy->unnamed.items);
    copy->unnamed = (struct copied_rows){0};
}

bool result_copy_restore(struct result_copy *copy, int64_t slot, struct text object)
{
    struct copied_row *row = new_row(copy, object);

    if (row == NULL || !add_to(&copy->unnamed, row)) {
        free_row(copy, row);
        return false;
    }
    row->slot = slot;
    copy->last_slot = MAX(copy->last_slot, slot);
    return true;
}

static void emit(struct batch *out, enum operation operation, const struct copied_row *row)
{
    batch_put(out, value_text(object_of(row)));
    batch_end_row(out, row->slot, (int)operation);
}

/* `before` is the row that it replaces, or NULL. */
static void emit_arrival(struct result_copy *copy, struct copied_row *row, const struct copied_row *before,
                         struct batch *out)
{
    row->slot = before ? before->slot : ++copy->last_slot;
    if (before == NULL || !text_equal(object_of(before), object_of(row)))
        emit(out, before ? OPERATION_UPDATE : OPERATION_INSERT, row);
}

/* Adds a row of the changes under its id. NULL when memory runs out. */
static struct copied_row *take_row(struct result_copy *copy, const struct result_changes *changes, uint32_t index,
                                   struct buffer *scratch)
{
    scratch->size = 0;
    page_append_object(scratch, changes->columns, changes->column_count, changes->rows, index);
    struct copied_row *row = scratch->failed ? NULL : new_row(copy, buffer_text(scratch));
    if (row != NULL && hash_add(&copy->by_id, hash_integer(row->id = (uint64_t)changes->rows->ids[index]), row))
        return row;
    free_row(copy, row);
    return NULL;
}

static bool follow(struct result_copy *copy, const struct result_changes *changes, struct buffer *scratch,
                   struct batch *out)
{
    bool ok = true;

    for (uint32_t i = 0; ok && i < changes->rows->row_count; i++) {
        uint64_t hash = hash_integer((uint64_t)changes->rows->ids[i]);
        struct copied_row *before = hash_find(&copy->by_id, hash, NULL, NULL);
        if (before != NULL)
            hash_remove(&copy->by_id, hash, before);
        if (changes->rows->weights[i] != OPERATION_DELETE) {
            struct copied_row *row = take_row(copy, changes, i, scratch);
            if ((ok = row != NULL))
                emit_arrival(copy, row, before, out);
        } else if (before != NULL) {
            emit(out, OPERATION_DELETE, before);
        }
        free_row(copy, before);
    }
    return ok;
}

static int compare_likenesses(const void *left, const void *right)
{
    struct text a = (*(struct copied_row *const *)left)->likeness;
    struct text b = (*(struct copied_row *const *)right)->likeness;

    return a.size != b.size ? (a.size > b.size) - (a.size < b.size) : memcmp(a.bytes, b.bytes, a.size);
}

static int compare_slots(const void *left, const void *right)
{
    int64_t a = (*(struct copied_row *const *)left)->slot, b = (*(struct copied_row *const *)right)->slot;

    return (a > b) - (a < b);
}

static void sort(struct copied_rows *rows, int (*compare)(const void *, const void *))
{
    if (rows->count > 1)
        qsort((void *)rows->items, rows->count, sizeof(struct copied_row *), compare);
}

/* Makes partners of rows with the same likeness, unless that is empty. */
static void pair(struct copied_rows *old, struct copied_rows *fresh)
{
    sort(old, compare_likenesses);
    sort(fresh, compare_likenesses);
    for (size_t i = 0, j = 0; i < old->count && j < fresh->count;) {
        int order = compare_likenesses((void *)&old->items[i], (void *)&fresh->items[j]);
        if (order == 0 && old->items[i]->likeness.size > 0) {
            old->items[i]->partner = fresh->items[j];
            fresh->items[j]->partner = old->items[i];
        }
        i += order <= 0;
        j += order >= 0;
    }
}

static void append_key(struct json_reader *json, const struct result_changes *changes, struct buffer *key)
{
    for (uint32_t i = 0; i < changes->column_count; i++) {
        for (size_t at = 1; changes->key[i] && at < json->item_count; at++) {
            const struct json_item *member = &json->items[at];
            if (!text_is(member->key, changes->columns[i].name))
                continue;
            buffer_printf(key, "%d:%zu:", member->kind, member->text.size);
            buffer_append(key, member->text.bytes, member->text.size);
        }
    }
}

/* Gives the rows that have no partner their keys as likenesses, and the others none. */
static bool liken_by_key(struct copied_rows *rows, const struct result_changes *changes, struct buffer *key,
                         struct arena *arena)
{
    struct json_reader json = {.listed_depth = 1, .max_items = MAX_COLUMNS + 1};
    struct error ignored;

    for (size_t i = 0; i < rows->count; i++) {
        struct copied_row *row = rows->items[i];
        key->size = 0;
        if (row->partner == NULL && json_read(&json, object_of(row), &ignored) == JSON_OK)
            append_key(&json, changes, key);
        row->likeness = key->size > 0 ? (struct text){arena_copy(arena, buffer_text(key)), key->size} : text_of("");
    }
    json_reader_free(&json);
    return !key->failed && !arena->failed;
}

static void liken_by_values(struct copied_rows *rows)
{
    for (size_t i = 0; i < rows->count; i++) {
        rows->items[i]->likeness = object_of(rows->items[i]);
        rows->items[i]->partner = NULL;
    }
}

static bool forget_ids(struct result_copy *copy)
{
    if (!ARRAY_RESERVE(copy->unnamed.items, copy->unnamed.capacity, copy->unnamed.count + copy->by_id.count))
        return false;
    for (size_t i = 0; i < copy->by_id.capacity; i++) {
        if (copy->by_id.slots[i].item != NULL)
            copy->unnamed.items[copy->unnamed.count++] = copy->by_id.slots[i].item;
    }
    hash_free(&copy->by_id);
    return true;
}

/* Deletes come first, so that a row which could not be paired leaves before its successor arrives. */
static void emit_difference(struct result_copy *copy, const struct result_changes *changes, struct batch *out)
{
    sort(&copy->unnamed, compare_slots);
    for (size_t i = 0; i < copy->unnamed.count; i++) {
        if (copy->unnamed.items[i]->partner == NULL)
            emit(out, OPERATION_DELETE, copy->unnamed.items[i]);
    }
    for (uint32_t i = 0; i < changes->rows->row_count; i++) {
        struct copied_row *row = hash_find(&copy->by_id, hash_integer((uint64_t)changes->rows->ids[i]), NULL, NULL);
        emit_arrival(copy, row, row->partner, out);
    }
    free_unnamed(copy);
}

static bool reconcile(struct result_copy *copy, const struct result_changes *changes, struct buffer *scratch,
                      struct batch *out)
{
    struct copied_rows fresh = {0};
    struct arena keys = {0};
    bool ok = forget_ids(copy);

    for (uint32_t i = 0; ok && i < changes->rows->row_count; i++) {
        struct copied_row *row = take_row(copy, changes, i, scratch);
        ok = row != NULL && add_to(&fresh, row);
    }
    if (ok) {
        liken_by_values(&copy->unnamed);
        liken_by_values(&fresh);
        pair(&copy->unnamed, &fresh);
    }
    if (ok && changes->key != NULL &&
        (ok = liken_by_key(&copy->unnamed, changes, scratch, &keys) && liken_by_key(&fresh, changes, scratch, &keys)))
        pair(&copy->unnamed, &fresh);
    if (ok)
        emit_difference(copy, changes, out);
    free((void *)fresh.items);
    arena_free(&keys);
    return ok;
}

bool result_copy_apply(struct result_copy *copy, const struct result_changes *changes, size_t max_bytes,
                       struct batch *out, struct error *error)
{
    struct buffer scratch = {0};
    bool ok = changes->snapshot ? reconcile(copy, changes, &scratch, out) : follow(copy, changes, &scratch, out);

    buffer_free(&scratch);
    if (!ok || out->failed)
        return error_no_memory(error);
    if (copy->bytes <= max_bytes)
        return true;
    error_fill(error, ERROR_LIMIT, "the sink's copy of its result is over the limit of %zu bytes", max_bytes);
    return error_hint(error, "narrow the query or raise --result-memory; a sink on a stream keeps no copy");
}

void result_copy_free(struct result_copy *copy)
{
    for (size_t i = 0; i < copy->by_id.capacity; i++)
        free(copy->by_id.slots[i].item);
    hash_free(&copy->by_id);
    free_unnamed(copy);
    *copy = (struct result_copy){0};
}
