#include "client/copy.h"

#include <inttypes.h>
#include <stdlib.h>

/* One allocation holds a sequence node and then its row. The id is not stored, since hash_integer is one to one. */

static const struct weir_row *row_of(const struct sequence_node *node)
{
    return node ? (const struct weir_row *)(node + 1) : NULL;
}

static struct sequence_node *node_of(const struct weir_row *row)
{
    return row ? (struct sequence_node *)row - 1 : NULL;
}

struct weir_row *copy_row_new(size_t size)
{
    struct sequence_node *node = malloc(sizeof *node + size);

    return node ? (struct weir_row *)(node + 1) : NULL;
}

void copy_row_free(const struct weir_row *row)
{
    free(node_of(row));
}

static struct sequence_node *find(const struct copy *copy, uint64_t id)
{
    return hash_find(&copy->by_id, hash_integer(id), NULL, NULL);
}

static bool misfit(const struct weir_change *change, struct error *error)
{
    return error_set(error, ERROR_INVALID,
                     "the server sent a change to row %" PRIu64 " that does not fit the collection", change->id);
}

static struct sequence_node *node_at(const struct copy *copy, size_t position)
{
    size_t in_order = copy->by_id.count - copy->appended_count;

    if (position < in_order)
        return sequence_at(&copy->order, position);
    return position < copy->by_id.count ? copy->appended[position - in_order] : NULL;
}

static bool append(struct copy *copy, const struct weir_change *change)
{
    if (!ARRAY_RESERVE(copy->appended, copy->appended_capacity, copy->appended_count + 1) ||
        !hash_add(&copy->by_id, hash_integer(change->id), node_of(change->row)))
        return false;
    copy->appended[copy->appended_count++] = node_of(change->row);
    return true;
}

static void move_appended(struct copy *copy)
{
    if (copy->appended_count == 0)
        return;
    struct sequence_node *last = sequence_at(&copy->order, sequence_count(&copy->order) - 1);
    for (size_t i = 0; i < copy->appended_count; last = copy->appended[i++])
        sequence_insert_after(&copy->order, last, copy->appended[i]);
    copy->appended_count = 0;
}

/* Puts any new row after `previous`, and takes out any old one. */
static bool replace(struct copy *copy, const struct weir_change *change, struct sequence_node *previous,
                    struct sequence_node *old)
{
    move_appended(copy);
    if (change->row != NULL) {
        if (!hash_add(&copy->by_id, hash_integer(change->id), node_of(change->row)))
            return false;
        sequence_insert_after(&copy->order, previous, node_of(change->row));
    }
    if (old != NULL) {
        hash_remove(&copy->by_id, hash_integer(change->id), old);
        sequence_remove(&copy->order, old);
    }
    return true;
}

bool copy_apply(struct copy *copy, struct weir_change *change, bool ordered, struct error *error)
{
    struct sequence_node *old = find(copy, change->id);
    struct sequence_node *previous = change->after ? find(copy, change->after) : NULL;

    if ((old == NULL) != (change->operation == WEIR_INSERT) ||
        (change->after != 0 && (previous == NULL || previous == old)))
        return misfit(change, error);
    /* Without an order, an insert comes last and an update keeps its place. */
    bool comes_last = old == NULL && (!ordered || previous == node_at(copy, copy->by_id.count - 1));
    if (!(comes_last ? append(copy, change) : replace(copy, change, ordered ? previous : old, old)))
        return error_no_memory(error);
    change->old_row = row_of(old);
    return true;
}

void copy_clear(struct copy *copy)
{
    for (size_t i = 0; i < copy->by_id.capacity; i++)
        free(copy->by_id.slots[i].item);
    hash_free(&copy->by_id);
    free(copy->appended);
    *copy = (struct copy){0};
}

const struct weir_row *copy_at(const struct copy *copy, size_t position)
{
    return row_of(node_at(copy, position));
}

const struct weir_row *copy_find(const struct copy *copy, uint64_t id)
{
    return row_of(find(copy, id));
}
