#include "notify/diff.h"

#include "base/hash.h"

#include <assert.h>

struct probe {
    const struct shape *shape;
    const struct row *row;
    bool exact; /* the visible values must be the same too */
};

static bool matches(const void *item, const void *key)
{
    const struct probe *probe = key;

    return row_same_key(item, probe->row, probe->shape) &&
           (!probe->exact || row_looks_same(item, probe->row, probe->shape->visible));
}

static struct row *find(const struct hash_table *table, const struct probe *probe, uint64_t *hash)
{
    *hash = probe->row->key_hash ^ (probe->exact ? values_hash(probe->row->values, probe->shape->visible) : 0);
    return hash_find(table, *hash, matches, probe);
}

/* Of leaving rows that match each other, the last is in the table, and the rest hang off it in order. */
static bool match(const struct diff *diff, bool exact)
{
    struct hash_table table = {0};
    uint64_t hash = 0;
    bool ok = true;

    for (size_t i = diff->leaving.count; ok && i-- > 0;) {
        struct row *row = diff->leaving.items[i];
        if (row->partner != NULL)
            continue;
        struct row *last = find(&table, &(struct probe){diff->shape, row, exact}, &hash);
        row->twin = last ? last->twin : NULL;
        if (last != NULL)
            last->twin = row;
        else
            ok = hash_add(&table, hash, row);
    }
    for (size_t i = 0; ok && i < diff->fresh.count && table.count > 0; i++) {
        struct row *row = diff->fresh.items[i];
        struct row *last = row->partner ? NULL : find(&table, &(struct probe){diff->shape, row, exact}, &hash);
        if (last == NULL)
            continue;
        row->partner = last->twin ? last->twin : last;
        row->partner->partner = row;
        row->id = row->partner->id;
        if (last->twin != NULL)
            last->twin = last->twin->twin;
        else
            hash_remove(&table, hash, last);
    }
    hash_free(&table);
    return ok;
}

static bool is_as_before(const struct diff *diff, const struct row *row)
{
    return row->partner != NULL && row_looks_same(row, row->partner, diff->shape->visible);
}

static bool list_changed(const struct diff *diff, const struct row_list *all, struct row_list *changed)
{
    for (size_t i = 0; i < all->count; i++) {
        if (!is_as_before(diff, all->items[i]) && !row_list_add(changed, all->items[i]))
            return false;
    }
    return true;
}

/* If the rows that changed cancel out, the new ones take over the ids of the old, and the client need not know. */
static bool cancels_unordered(const struct diff *diff)
{
    struct row_list leaving = {0};
    struct row_list fresh = {0};
    bool cancels = list_changed(diff, &diff->leaving, &leaving) && list_changed(diff, &diff->fresh, &fresh) &&
                   row_lists_cancel(&leaving, &fresh, diff->shape->visible);

    for (size_t i = 0; cancels && i < fresh.count; i++)
        fresh.items[i]->id = leaving.items[i]->id;
    row_list_free(&leaving);
    row_list_free(&fresh);
    return cancels;
}

static struct row *next_of(const struct row *row)
{
    return row_of(sequence_next(&row->node));
}

struct renaming {
    struct row *row;
    uint64_t id;
};

/* Likewise if every place looks as it did. This walks the old order and the new side by side, but only where they are
 * out of step: elsewhere they hold the same rows. */
static bool cancels_ordered(const struct diff *diff)
{
    struct row *const *leaving = diff->leaving.items;
    size_t count = diff->leaving.count;
    struct buffer renamings = {0};
    struct row *now = NULL;
    struct row *stayer = NULL;
    size_t left = 0, came = 0, position = 0;
    bool same = true;

    for (; same && (left < count || came < count); position++) {
        if (left == came) {
            position = MIN(leaving[left]->position, diff->fresh.items[came]->position);
            now = stayer = row_of(sequence_at(diff->order, position));
        }
        struct row *then = left < count && leaving[left]->position == position ? leaving[left++] : NULL;
        for (; then == NULL; stayer = next_of(stayer))
            then = stayer->fresh ? NULL : stayer;
        assert(now != NULL);
        same = row_looks_same(then, now, diff->shape->visible);
        if (now->id != then->id)
            buffer_append(&renamings, &(struct renaming){now, then->id}, sizeof(struct renaming));
        came += now->fresh;
        now = next_of(now);
    }
    same = same && !renamings.failed;
    for (size_t at = 0; same && at < renamings.size; at += sizeof(struct renaming)) {
        const struct renaming *renaming = (const struct renaming *)(void *)(renamings.bytes + at);
        renaming->row->id = renaming->id;
    }
    buffer_free(&renamings);
    return same;
}

/* Settles the largest set of unchanged rows that are still in order, among themselves and with the untouched ones:
 * the longest increasing subsequence of their old positions. */
static bool settle_in_place(const struct diff *diff)
{
    struct row_list ends = {0}; /* of the best run of each length */
    bool ok = true;

    for (size_t i = 0; i < diff->leaving.count; i++)
        diff->leaving.items[i]->anchor = diff->leaving.items[i]->position - (uint32_t)i;
    for (size_t i = 0; ok && i < diff->fresh.count; i++) {
        struct row *row = diff->fresh.items[i];
        size_t low = 0;
        if (!is_as_before(diff, row) || row->partner->anchor != row->position - i)
            continue;
        for (size_t high = ends.count; low < high;) {
            size_t middle = (low + high) / 2;
            if (ends.items[middle]->partner->position < row->partner->position)
                low = middle + 1;
            else
                high = middle;
        }
        row->twin = low > 0 ? ends.items[low - 1] : NULL;
        if (low < ends.count)
            ends.items[low] = row;
        else
            ok = row_list_add(&ends, row);
    }
    for (struct row *row = ends.count > 0 ? ends.items[ends.count - 1] : NULL; row != NULL; row = row->twin)
        row->settled = true;
    row_list_free(&ends);
    return ok;
}

static void emit(const struct diff *diff, struct push *push)
{
    bool ordered = diff->shape->ordered;

    for (size_t i = 0; i < diff->leaving.count; i++) {
        if (diff->leaving.items[i]->partner == NULL)
            push_add(push, OPERATION_DELETE, diff->leaving.items[i]->id, NULL, 0);
    }
    for (size_t i = 0; i < diff->fresh.count; i++) {
        struct row *row = diff->fresh.items[i];
        if (ordered ? row->settled : is_as_before(diff, row))
            continue;
        if (row->partner == NULL)
            row->id = (*diff->next_id)++;
        const struct row *previous = ordered ? row_of(sequence_previous(&row->node)) : NULL;
        push_add(push, row->partner ? OPERATION_UPDATE : OPERATION_INSERT, row->id, row->values,
                 previous ? previous->id : 0);
    }
}

bool diff_settle(const struct diff *diff, struct push *push)
{
    const struct shape *shape = diff->shape;
    bool ok = match(diff, true) && match(diff, false);

    if (ok && !(diff->leaving.count == diff->fresh.count &&
                (shape->ordered ? cancels_ordered(diff) : cancels_unordered(diff)))) {
        ok = !shape->ordered || settle_in_place(diff);
        emit(diff, push);
    }
    for (size_t i = 0; i < diff->fresh.count; i++) {
        struct row *row = diff->fresh.items[i];
        row->fresh = row->settled = false;
        row->partner = row->twin = NULL;
    }
    return ok && !push_failed(push);
}
