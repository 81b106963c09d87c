#include "notify/passthrough.h"

#include "notify/row.h"

#include <stdlib.h>

/* Past this many swaps, rows that cancel out are pushed like any others. */
#define MAX_SWAPPED 1000000

static uint64_t id_of(const struct passthrough *passthrough, int64_t rowid)
{
    const uint64_t *id = hash_find(&passthrough->swapped, hash_integer((uint64_t)rowid), NULL, NULL);

    return id ? *id : (uint64_t)rowid;
}

static bool set_id(struct passthrough *passthrough, int64_t rowid, uint64_t id)
{
    uint64_t hash = hash_integer((uint64_t)rowid);
    uint64_t *stored = hash_find(&passthrough->swapped, hash, NULL, NULL);

    if (stored != NULL) {
        hash_remove(&passthrough->swapped, hash, stored);
        free(stored);
    }
    if (id == (uint64_t)rowid)
        return true;
    if ((stored = malloc(sizeof *stored)) != NULL && hash_add(&passthrough->swapped, hash, stored)) {
        *stored = id;
        return true;
    }
    free(stored);
    return false;
}

static int compare_changes(const void *left, const void *right, void *changes)
{
    const int64_t *ids = ((const struct batch *)changes)->ids;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;

    return (ids[a] != ids[b] ? ids[a] < ids[b] : a < b) ? -1 : 1;
}

static struct row *add_row(const struct passthrough *passthrough, const struct batch *changes, uint32_t index,
                           struct row_list *list)
{
    struct row *row = row_new(changes, index);

    if (row == NULL || !row_list_add(list, row)) {
        free(row);
        return NULL;
    }
    row->id = id_of(passthrough, row->rowid);
    return row;
}

/* Of all that happened to one rowid, only the first and the last change count. */
static bool add_net_change(const struct passthrough *passthrough, const struct batch *changes, uint32_t first,
                           uint32_t last, struct row_list *leaving, struct row_list *entering)
{
    bool was = changes->weights[first] < 0;
    bool is = changes->weights[last] > 0;

    if (was && is && batch_rows_identical(changes, first, changes, last, changes->column_count))
        return true;
    struct row *old = was ? add_row(passthrough, changes, first, leaving) : NULL;
    struct row *new = is ? add_row(passthrough, changes, last, entering) : NULL;
    if (old != NULL && new != NULL) {
        old->partner = new;
        new->partner = old;
    }
    return was == (old != NULL) && is == (new != NULL);
}

static bool list_net_changes(const struct passthrough *passthrough, const struct batch *changes,
                             struct row_list *leaving, struct row_list *entering)
{
    uint32_t count = changes->row_count;
    uint32_t *order = calloc(count, sizeof *order);
    bool ok = order != NULL;

    for (uint32_t i = 0; ok && i < count; i++)
        order[i] = i;
    if (ok)
        qsort_r(order, count, sizeof *order, compare_changes, (void *)changes);
    for (uint32_t first = 0, last = 0; ok && last < count; first = ++last) {
        while (last + 1 < count && changes->ids[order[last + 1]] == changes->ids[order[first]])
            last++;
        ok = add_net_change(passthrough, changes, order[first], order[last], leaving, entering);
    }
    free(order);
    return ok;
}

/* Each entering row takes the id of its look-alike. Rowids that are gone take the ids which that leaves over. */
static bool swap_ids(struct passthrough *passthrough, const struct row_list *leaving, const struct row_list *entering)
{
    size_t spare = 0;
    bool ok = true;

    for (size_t i = 0; ok && i < entering->count; i++) {
        ok = set_id(passthrough, entering->items[i]->rowid, leaving->items[i]->id);
        if (leaving->items[i]->partner != NULL)
            continue;
        while (entering->items[spare]->partner != NULL)
            spare++;
        ok = ok && set_id(passthrough, leaving->items[i]->rowid, entering->items[spare++]->id);
    }
    return ok;
}

static void emit(const struct row_list *leaving, const struct row_list *entering, struct push *push)
{
    for (size_t i = 0; i < leaving->count; i++) {
        if (leaving->items[i]->partner == NULL)
            push_add(push, OPERATION_DELETE, leaving->items[i]->id, NULL, 0);
    }
    for (size_t i = 0; i < entering->count; i++) {
        const struct row *row = entering->items[i];
        push_add(push, row->partner ? OPERATION_UPDATE : OPERATION_INSERT, row->id, row->values, 0);
    }
}

void passthrough_rename(const struct passthrough *passthrough, struct batch *rows)
{
    for (uint32_t row = 0; passthrough->swapped.count > 0 && row < rows->row_count; row++)
        rows->ids[row] = (int64_t)id_of(passthrough, rows->ids[row]);
}

size_t passthrough_bytes(const struct passthrough *passthrough)
{
    return passthrough->swapped.capacity * sizeof(struct hash_slot) + passthrough->swapped.count * sizeof(uint64_t);
}

struct push *passthrough_push(struct passthrough *passthrough, struct batch *changes)
{
    struct row_list leaving = {0};
    struct row_list entering = {0};

    if (memchr(changes->weights, -1, changes->row_count) == NULL) {
        passthrough_rename(passthrough, changes);
        return push_of_inserts(changes);
    }
    struct push *push = push_new(changes->column_count, false);
    bool ok = push != NULL && list_net_changes(passthrough, changes, &leaving, &entering);
    if (ok && passthrough->swapped.count < MAX_SWAPPED && row_lists_cancel(&leaving, &entering, changes->column_count))
        ok = swap_ids(passthrough, &leaving, &entering);
    else if (ok)
        emit(&leaving, &entering, push);
    row_list_free_rows(&leaving);
    row_list_free_rows(&entering);
    batch_release(changes);
    if (ok && !push_failed(push))
        return push;
    push_release(push);
    return NULL;
}

void passthrough_clear(struct passthrough *passthrough)
{
    for (size_t i = 0; i < passthrough->swapped.capacity; i++)
        free(passthrough->swapped.slots[i].item);
    hash_free(&passthrough->swapped);
}
