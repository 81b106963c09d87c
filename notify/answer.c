#include "notify/answer.h"

#include "base/hash.h"
#include "notify/diff.h"

#include <assert.h>
#include <stdlib.h>

struct answer {
    struct shape shape;
    struct arena arena;
    struct sequence order;    /* of every row, also where the client sees no order */
    struct hash_table by_key; /* only for a unique key */
    uint64_t next_id;
    size_t bytes;
    struct buffer scratch;
};

struct key_probe {
    const struct shape *shape;
    const struct row *row;
};

struct answer *answer_new(const struct shape *shape)
{
    struct answer *answer = calloc(1, sizeof *answer);

    if (answer == NULL)
        return NULL;
    answer->next_id = 1;
    answer->shape = *shape;
    answer->shape.sort = ARENA_NEW(&answer->arena, struct sort_part, shape->sort_count);
    answer->shape.key = ARENA_NEW(&answer->arena, struct key_part, shape->key_count);
    if (answer->arena.failed) {
        answer_free(answer);
        return NULL;
    }
    for (uint32_t i = 0; i < shape->sort_count; i++)
        answer->shape.sort[i] = shape->sort[i];
    for (uint32_t i = 0; i < shape->key_count; i++)
        answer->shape.key[i] = shape->key[i];
    return answer;
}

void answer_free(struct answer *answer)
{
    if (answer == NULL)
        return;
    for (struct sequence_node *node = answer->order.root; node != NULL;) {
        int side = node->child[0] == NULL;
        struct sequence_node *next = node->child[side] ? node->child[side] : node->parent;
        if (node->child[side] != NULL)
            node->child[side] = NULL;
        else
            free(row_of(node));
        node = next;
    }
    hash_free(&answer->by_key);
    buffer_free(&answer->scratch);
    arena_free(&answer->arena);
    free(answer);
}

const struct shape *answer_shape(const struct answer *answer)
{
    return &answer->shape;
}

size_t answer_row_count(const struct answer *answer)
{
    return sequence_count(&answer->order);
}

size_t answer_bytes(const struct answer *answer)
{
    return answer->bytes + answer->by_key.capacity * sizeof(struct hash_slot);
}

struct push *answer_snapshot(const struct answer *answer)
{
    struct push *push = push_new(answer->shape.visible, answer->shape.ordered);
    uint64_t previous_id = 0;

    if (push == NULL || !batch_reserve(push->rows, answer_row_count(answer), 0))
        return push;
    for (struct sequence_node *node = sequence_at(&answer->order, 0); node != NULL; node = sequence_next(node)) {
        push_add(push, OPERATION_INSERT, row_of(node)->id, row_of(node)->values, previous_id);
        previous_id = row_of(node)->id;
    }
    return push;
}

/* Adds the row to `made`, which then owns it. NULL on failure. */
static struct row *make_row(struct answer *answer, const struct batch *rows, uint32_t index, struct row_list *made)
{
    struct row *row = row_new(rows, index);

    if (row == NULL || !row_list_add(made, row)) {
        free(row);
        return NULL;
    }
    row_hash_key(row, &answer->shape, &answer->scratch);
    return answer->scratch.failed ? NULL : row;
}

static int compare_nodes(const struct sequence_node *a, const struct sequence_node *b, const void *shape)
{
    return row_compare(row_of(a), row_of(b), shape);
}

static int compare_rows(const void *a, const void *b, void *shape)
{
    return row_compare(*(struct row *const *)a, *(struct row *const *)b, shape);
}

static int compare_positions(const void *a, const void *b)
{
    return (*(struct row *const *)a)->position < (*(struct row *const *)b)->position ? -1 : 1;
}

/* The row is in `order` already. */
static bool admit(struct answer *answer, struct row *row)
{
    row->fresh = true;
    answer->bytes += row->bytes;
    return !answer->shape.key_is_unique || hash_add(&answer->by_key, row->key_hash, row);
}

bool answer_replace(struct answer *answer, const struct batch *rows, struct push *push)
{
    struct diff diff = {&answer->shape, &answer->order, .next_id = &answer->next_id};
    bool ok = true;

    for (struct sequence_node *node = sequence_at(&answer->order, 0); ok && node != NULL; node = sequence_next(node)) {
        row_of(node)->position = (uint32_t)diff.leaving.count;
        ok = row_list_add(&diff.leaving, row_of(node));
    }
    for (uint32_t i = 0; ok && i < rows->row_count; i++)
        ok = make_row(answer, rows, i, &diff.fresh) != NULL;
    if (!ok) {
        row_list_free(&diff.leaving);
        row_list_free_rows(&diff.fresh);
        return false;
    }
    if (answer->shape.sort_count > 0 && diff.fresh.count > 1)
        qsort_r(diff.fresh.items, diff.fresh.count, sizeof(struct row *), compare_rows, &answer->shape);
    answer->order = (struct sequence){0};
    answer->bytes = 0;
    hash_free(&answer->by_key);
    for (size_t i = 0; i < diff.fresh.count; i++) {
        diff.fresh.items[i]->position = (uint32_t)i;
        sequence_insert_after(&answer->order, i > 0 ? &diff.fresh.items[i - 1]->node : NULL,
                              &diff.fresh.items[i]->node);
        ok = ok && admit(answer, diff.fresh.items[i]);
    }
    ok = ok && diff_settle(&diff, push);
    row_list_free_rows(&diff.leaving);
    row_list_free(&diff.fresh);
    return ok;
}

/* A commit lists its changes by rowid, so a key's new row can come before its old one leaves. The rowid tells which. */
static bool is_same_row(const void *item, const void *key)
{
    const struct row *row = item;
    const struct key_probe *probe = key;

    return row->rowid == probe->row->rowid && row_same_key(row, probe->row, probe->shape);
}

static struct row *find(const struct answer *answer, const struct row *like)
{
    return hash_find(&answer->by_key, like->key_hash, is_same_row, &(struct key_probe){&answer->shape, like});
}

/* Takes the old positions, before anything has moved. */
static bool list_leaving(const struct answer *answer, const struct batch *changes, const struct row_list *made,
                         struct diff *diff)
{
    for (uint32_t i = 0; i < changes->row_count; i++) {
        struct row *old = changes->weights[i] < 0 ? find(answer, made->items[i]) : NULL;
        if (old == NULL || old->leaving)
            continue;
        if (!row_list_add(&diff->leaving, old))
            return false;
        old->leaving = true;
        old->position = answer->shape.ordered ? (uint32_t)sequence_position(&old->node) : 0;
    }
    return true;
}

static void take_out(struct answer *answer, struct row *row)
{
    sequence_remove(&answer->order, &row->node);
    hash_remove(&answer->by_key, row->key_hash, row);
    answer->bytes -= row->bytes;
    row->fresh = false;
}

/* The old rows are gone by now, so a row that leaves here is one that entered earlier in these changes. */
static bool place_fresh(struct answer *answer, const struct batch *changes, const struct row_list *made)
{
    for (uint32_t i = 0; i < changes->row_count; i++) {
        struct row *row = made->items[i];
        if (changes->weights[i] < 0) {
            struct row *earlier = find(answer, row);
            if (earlier != NULL)
                take_out(answer, earlier);
            continue;
        }
        if (answer->shape.ordered)
            sequence_insert_sorted(&answer->order, &row->node, compare_nodes, &answer->shape);
        else
            sequence_insert_after(&answer->order, NULL, &row->node);
        if (!admit(answer, row))
            return false;
    }
    return true;
}

static bool list_fresh(const struct answer *answer, const struct row_list *made, struct diff *diff)
{
    for (size_t i = 0; i < made->count; i++) {
        struct row *row = made->items[i];
        if (!row->fresh)
            continue;
        row->position = answer->shape.ordered ? (uint32_t)sequence_position(&row->node) : 0;
        if (!row_list_add(&diff->fresh, row))
            return false;
    }
    if (answer->shape.ordered && diff->fresh.count > 1)
        qsort(diff->fresh.items, diff->fresh.count, sizeof(struct row *), compare_positions);
    if (answer->shape.ordered && diff->leaving.count > 1)
        qsort(diff->leaving.items, diff->leaving.count, sizeof(struct row *), compare_positions);
    return true;
}

bool answer_apply(struct answer *answer, const struct batch *changes, struct push *push)
{
    struct diff diff = {&answer->shape, &answer->order, .next_id = &answer->next_id};
    struct row_list made = {0};
    bool ok = true;

    assert(answer->shape.key_is_unique);
    for (uint32_t i = 0; ok && i < changes->row_count; i++)
        ok = make_row(answer, changes, i, &made) != NULL;
    ok = ok && list_leaving(answer, changes, &made, &diff);
    for (size_t i = 0; i < diff.leaving.count; i++)
        take_out(answer, diff.leaving.items[i]);
    ok = ok && place_fresh(answer, changes, &made) && list_fresh(answer, &made, &diff);
    for (size_t i = 0; i < made.count; i++) {
        if (!made.items[i]->fresh)
            free(made.items[i]);
    }
    ok = ok && diff_settle(&diff, push);
    row_list_free(&made);
    row_list_free(&diff.fresh);
    row_list_free_rows(&diff.leaving);
    return ok;
}
