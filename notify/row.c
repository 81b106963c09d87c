#include "notify/row.h"

#include "base/hash.h"

#include <stdlib.h>

struct row *row_new(const struct batch *rows, uint32_t index)
{
    size_t size = sizeof(struct row) + rows->column_count * sizeof(struct value);

    for (uint32_t i = 0; i < rows->column_count; i++)
        size += batch_get(rows, index, i).size;
    struct row *row = malloc(size);
    if (row == NULL)
        return NULL;
    *row = (struct row){.rowid = rows->ids[index], .bytes = (uint32_t)size};
    for (uint32_t i = 0; i < rows->column_count; i++)
        row->values[i] = batch_get(rows, index, i);
    values_copy(row->values, row->values, rows->column_count);
    return row;
}

bool row_make_key(struct buffer *key, const struct value *row, const struct key_part *parts, uint32_t count)
{
    bool whole = true;

    key->size = 0;
    for (uint32_t i = 0; i < count; i++) {
        value_append_key(key, row[parts[i].column], parts[i].collation);
        whole = whole && row[parts[i].column].kind != VALUE_NULL;
    }
    return whole;
}

void row_hash_key(struct row *row, const struct shape *shape, struct buffer *scratch)
{
    row_make_key(scratch, row->values, shape->key, shape->key_count);
    row->key_hash = hash_text(buffer_text(scratch));
}

bool row_same_key(const struct row *a, const struct row *b, const struct shape *shape)
{
    for (const struct key_part *part = shape->key; part < shape->key + shape->key_count; part++) {
        if (value_compare(a->values[part->column], b->values[part->column], part->collation) != 0)
            return false;
    }
    return true;
}

int row_sort(const struct value *a, const struct value *b, const struct sort_part *parts, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        const struct sort_part *part = &parts[i];
        struct value left = a[part->column];
        struct value right = b[part->column];
        int order = value_compare(left, right, part->collation);
        if (order == 0)
            continue;
        bool reversed = left.kind == VALUE_NULL || right.kind == VALUE_NULL ? !part->nulls_first : part->descending;
        return (order < 0) != reversed ? -1 : 1;
    }
    return 0;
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
    return values_compare_exactly((*(struct row *const *)left)->values, (*(struct row *const *)right)->values,
                                  *(const uint32_t *)visible);
}

bool row_lists_cancel(struct row_list *a, struct row_list *b, uint32_t visible)
{
    uint64_t balance = 0;

    if (a->count != b->count)
        return false;
    for (size_t i = 0; i < a->count; i++)
        balance += values_hash(a->items[i]->values, visible) - values_hash(b->items[i]->values, visible);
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
