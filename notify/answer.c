#include "notify/answer.h"

#include "base/hash.h"
#include "notify/diff.h"

#include <assert.h>
#include <stdlib.h>

struct answer {
    struct shape shape;
    struct arena arena;
    struct sequence order;         /* of every row, also where the client sees no order */
    struct hash_table by_contents; /* if it is incremental */
    bool incremental, astray;
    uint64_t next_id;
    size_t bytes;
    struct buffer scratch;
};

struct probe {
    uint32_t width;
    const struct row *row;
};

struct answer *answer_new(const struct shape *shape, bool incremental)
{
    struct answer *answer = calloc(1, sizeof *answer);

    if (answer == NULL)
        return NULL;
    answer->next_id = 1;
    answer->incremental = incremental;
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
    for (struct sequence_node *node = NULL; (node = sequence_dismantle(&answer->order)) != NULL;)
        free(row_of(node));
    hash_free(&answer->by_contents);
    buffer_free(&answer->scratch);
    arena_free(&answer->arena);
    free(answer);
}

const struct shape *answer_shape(const struct answer *answer)
{
    return &answer->shape;
}

bool answer_is_astray(const struct answer *answer)
{
    return answer->astray;
}

size_t answer_row_count(const struct answer *answer)
{
    return sequence_count(&answer->order);
}

size_t answer_bytes(const struct answer *answer)
{
    return answer->bytes + answer->by_contents.capacity * sizeof(struct hash_slot);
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

static int compare(const struct row *a, const struct row *b, const struct shape *shape)
{
    int order = row_sort(a->values, b->values, shape->sort, shape->sort_count);

    return order != 0 ? order : values_compare_exactly(a->values, b->values, shape->width);
}

static int compare_nodes(const struct sequence_node *a, const struct sequence_node *b, const void *shape)
{
    return compare(row_of(a), row_of(b), shape);
}

static int compare_rows(const void *a, const void *b, void *shape)
{
    return compare(*(struct row *const *)a, *(struct row *const *)b, shape);
}

static int compare_positions(const void *a, const void *b)
{
    return (*(struct row *const *)a)->position < (*(struct row *const *)b)->position ? -1 : 1;
}

static uint64_t hash_of(const struct answer *answer, const struct row *row)
{
    return values_hash(row->values, answer->shape.width);
}

static bool admit(struct answer *answer, struct row *row)
{
    row->fresh = true;
    answer->bytes += row->bytes;
    return !answer->incremental || hash_add(&answer->by_contents, hash_of(answer, row), row);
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
    answer->astray = false;
    hash_free(&answer->by_contents);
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

static bool is_identical(const void *item, const void *key)
{
    const struct probe *probe = key;

    return values_identical(((const struct row *)item)->values, probe->row->values, probe->width);
}

/* A row that entered earlier in the same changes just stops being fresh. */
static bool dismiss(struct answer *answer, const struct row *like, struct row_list *leaving)
{
    uint64_t hash = hash_of(answer, like);
    struct row *row = hash_find(&answer->by_contents, hash, is_identical, &(struct probe){answer->shape.width, like});

    answer->astray = answer->astray || row == NULL;
    if (row == NULL)
        return true;
    hash_remove(&answer->by_contents, hash, row);
    answer->bytes -= row->bytes;
    if (row->fresh) {
        row->fresh = false;
        return true;
    }
    row->position = answer->shape.ordered ? (uint32_t)sequence_position(&row->node) : 0;
    return row_list_add(leaving, row);
}

/* Every old position has been taken by now. */
static void move_rows(struct answer *answer, struct diff *diff)
{
    for (size_t i = 0; i < diff->leaving.count; i++)
        sequence_remove(&answer->order, &diff->leaving.items[i]->node);
    for (size_t i = 0; i < diff->fresh.count; i++) {
        if (answer->shape.ordered)
            sequence_insert_sorted(&answer->order, &diff->fresh.items[i]->node, compare_nodes, &answer->shape);
        else
            sequence_insert_after(&answer->order, NULL, &diff->fresh.items[i]->node);
    }
    if (!answer->shape.ordered)
        return;
    for (size_t i = 0; i < diff->fresh.count; i++)
        diff->fresh.items[i]->position = (uint32_t)sequence_position(&diff->fresh.items[i]->node);
    if (diff->fresh.count > 1)
        qsort(diff->fresh.items, diff->fresh.count, sizeof(struct row *), compare_positions);
    if (diff->leaving.count > 1)
        qsort(diff->leaving.items, diff->leaving.count, sizeof(struct row *), compare_positions);
}

static void free_unless_fresh(struct row_list *made)
{
    size_t count = made->count;

    made->count = 0;
    for (size_t i = 0; i < count; i++) {
        if (made->items[i]->fresh)
            made->items[made->count++] = made->items[i];
        else
            free(made->items[i]);
    }
}

bool answer_apply(struct answer *answer, const struct batch *changes, struct push *push)
{
    struct diff diff = {&answer->shape, &answer->order, .next_id = &answer->next_id};
    bool ok = true;

    assert(answer->incremental);
    for (uint32_t i = 0; ok && i < changes->row_count; i++) {
        struct row *row = make_row(answer, changes, i, &diff.fresh);
        ok = row != NULL && (changes->weights[i] > 0 ? admit(answer, row) : dismiss(answer, row, &diff.leaving));
    }
    free_unless_fresh(&diff.fresh);
    move_rows(answer, &diff);
    ok = ok && diff_settle(&diff, push);
    row_list_free(&diff.fresh);
    row_list_free_rows(&diff.leaving);
    return ok;
}
