#include "client/copy.h"

#include <inttypes.h>
#include <stdlib.h>

/* One allocation holds a sequence node and then its row. The id needs no place: hash_integer is one to one. */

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
    return (struct weir_row *)row_of(malloc(sizeof(struct sequence_node) + size));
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

/* Finds the row that the changed one is to follow. Without an order, an update keeps its place and an insert is last.
 */
static bool find_place(const struct copy *copy, const struct weir_change *change, bool ordered,
                       struct sequence_node *old, struct sequence_node **previous)
{
    if (!ordered) {
        *previous = old || copy->by_id.count == 0 ? old : sequence_at(&copy->order, copy->by_id.count - 1);
        return true;
    }
    *previous = change->after ? find(copy, change->after) : NULL;
    return change->after == 0 || (*previous != NULL && *previous != old);
}

bool copy_apply(struct copy *copy, struct weir_change *change, bool ordered, struct error *error)
{
    struct sequence_node *old = find(copy, change->id);
    struct sequence_node *previous = NULL;

    if ((old == NULL) != (change->operation == WEIR_INSERT))
        return misfit(change, error);
    if (change->row != NULL) {
        if (!find_place(copy, change, ordered, old, &previous))
            return misfit(change, error);
        if (!hash_add(&copy->by_id, hash_integer(change->id), node_of(change->row)))
            return error_no_memory(error);
        sequence_insert_after(&copy->order, previous, node_of(change->row));
    }
    if (old != NULL) {
        hash_remove(&copy->by_id, hash_integer(change->id), old);
        sequence_remove(&copy->order, old);
    }
    change->old_row = row_of(old);
    return true;
}

void copy_clear(struct copy *copy)
{
    for (size_t i = 0; i < copy->by_id.capacity; i++)
        free(copy->by_id.slots[i].item);
    hash_free(&copy->by_id);
    copy->order = (struct sequence){0};
}

const struct weir_row *copy_at(const struct copy *copy, size_t position)
{
    return row_of(sequence_at(&copy->order, position));
}

const struct weir_row *copy_find(const struct copy *copy, uint64_t id)
{
    return row_of(find(copy, id));
}
