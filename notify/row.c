#include "notify/row.h"

#include "base/hash.h"

#include <stdlib.h>

struct row *row_new(const struct batch *rows, uint32_t index)
{
    size_t fixed = sizeof(struct row) + rows->column_count * sizeof(struct value);
    size_t size = fixed;

    for (uint32_t i = 0; i < rows->column_count; i++)
        size += batch_get(rows, index, i).size;
    struct row *row = malloc(size);
    if (row == NULL)
        return NULL;
    *row = (struct row){.rowid = rows->ids[index], .bytes = (uint32_t)size};
    char *bytes = (char *)row + fixed;
    for (uint32_t i = 0; i < rows->column_count; i++) {
        struct value value = batch_get(rows, index, i);
        if (value_has_bytes(value)) {
            value.bytes = memcpy(bytes, value.bytes, value.size);
            bytes += value.size;
        }
        row->values[i] = value;
    }
    return row;
}

static bool key_needs_rowid(const struct row *row, const struct shape *shape)
{
    for (uint32_t i = 0; i < shape->key_count; i++) {
        if (row->values[shape->key[i].column].kind == VALUE_NULL)
            return true;
    }
    return shape->key_count == 0;
}

void row_hash_key(struct row *row, const struct shape *shape, struct buffer *scratch)
{
    scratch->size = 0;
    for (uint32_t i = 0; i < shape->key_count; i++)
        value_append_key(scratch, row->values[shape->key[i].column], shape->key[i].collation);
    row->key_hash = shape->key_count > 0 ? hash_text(buffer_text(scratch)) : 0;
    if (key_needs_rowid(row, shape))
        row->key_hash ^= hash_integer((uint64_t)row->rowid);
}

static int compare_keys(const struct row *a, const struct row *b, const struct shape *shape)
{
    int order = 0;

    for (uint32_t i = 0; order == 0 && i < shape->key_count; i++)
        order =
            value_compare(a->values[shape->key[i].column], b->values[shape->key[i].column], shape->key[i].collation);
    return order;
}

bool row_same_key(const struct row *a, const struct row *b, const struct shape *shape)
{
    return compare_keys(a, b, shape) == 0 && (a->rowid == b->rowid || !key_needs_rowid(a, shape));
}

int row_compare(const struct row *a, const struct row *b, const struct shape *shape)
{
    for (uint32_t i = 0; i < shape->sort_count; i++) {
        const struct sort_part *part = &shape->sort[i];
        struct value left = a->values[part->column];
        struct value right = b->values[part->column];
        int order = value_compare(left, right, part->collation);
        if (order == 0)
            continue;
        bool reversed = left.kind == VALUE_NULL || right.kind == VALUE_NULL ? !part->nulls_first : part->descending;
        return (order < 0) != reversed ? -1 : 1;
    }
    if (a->rowid == b->rowid)
        return compare_keys(a, b, shape);
    return (a->rowid < b->rowid) != shape->latest_tie_first ? -1 : 1;
}

uint64_t row_hash_visible(const struct row *row, uint32_t visible)
{
    uint64_t hash = 0;

    for (uint32_t i = 0; i < visible; i++) {
        struct value value = row->values[i];
        uint64_t contents = value_has_bytes(value)     ? hash_text(value_bytes(value))
                            : value.kind == VALUE_NULL ? 0
                                                       : (uint64_t)value.integer;
        hash = hash_integer(hash_integer(hash + value.kind + 1) ^ contents);
    }
    return hash;
}

bool row_looks_same(const struct row *a, const struct row *b, uint32_t visible)
{
    for (uint32_t i = 0; i < visible; i++) {
        if (!value_identical(a->values[i], b->values[i]))
            return false;
    }
    return true;
}

bool row_list_add(struct row_list *list, struct row *row)
{
    if (!ARRAY_RESERVE(list->items, list->capacity, list->count + 1))
        return false;
    list->items[list->count++] = row;
    return true;
}

void row_list_free(struct row_list *list)
{
    free(list->items);
    *list = (struct row_list){0};
}

void row_list_free_rows(struct row_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    row_list_free(list);
}

static int compare_looks(const void *left, const void *right, void *visible)
{
    const struct row *a = *(struct row *const *)left;
    const struct row *b = *(struct row *const *)right;
    int order = 0;

    for (uint32_t i = 0; order == 0 && i < *(const uint32_t *)visible; i++) {
        order = (int)a->values[i].kind - (int)b->values[i].kind;
        order = order != 0 ? order : value_compare(a->values[i], b->values[i], COLLATION_BINARY);
    }
    return order;
}

bool row_lists_cancel(struct row_list *a, struct row_list *b, uint32_t visible)
{
    uint64_t balance = 0;

    if (a->count != b->count)
        return false;
    for (size_t i = 0; i < a->count; i++)
        balance += row_hash_visible(a->items[i], visible) - row_hash_visible(b->items[i], visible);
    if (balance != 0 || a->count == 0)
        return balance == 0;
    qsort_r(a->items, a->count, sizeof(struct row *), compare_looks, &visible);
    qsort_r(b->items, b->count, sizeof(struct row *), compare_looks, &visible);
    for (size_t i = 0; i < a->count; i++) {
        if (!row_looks_same(a->items[i], b->items[i], visible))
            return false;
    }
    return true;
}
