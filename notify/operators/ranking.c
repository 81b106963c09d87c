#include "notify/operators/ranking.h"

#include "notify/operators/held.h"

static struct ranked *ranked_of(const struct sequence_node *node)
{
    return node ? CONTAINER_OF(node, struct ranked, node) : NULL;
}

static int compare(const struct value *a, const struct value *b, const struct row_order *order)
{
    int result = row_sort(a, b, order->parts, order->part_count);

    return result != 0 ? result : values_compare_exactly(a, b, order->width);
}

static int compare_nodes(const struct sequence_node *a, const struct sequence_node *b, const void *order)
{
    return compare(ranked_of(a)->values, ranked_of(b)->values, order);
}

bool ranking_admits(const struct ranking *ranking, const struct row_order *order, const struct value *row)
{
    return ranking->horizon == NULL || compare(row, ranking->horizon->values, order) < 0;
}

struct ranked *ranking_add(struct ranking *ranking, const struct row_order *order, const struct value *row,
                           size_t *bytes)
{
    struct ranked *ranked = held_new(sizeof *ranked, row, order->width, bytes);

    if (ranked != NULL) {
        ranked->count = 1;
        sequence_insert_sorted(&ranking->rows, &ranked->node, compare_nodes, order);
    }
    return ranked;
}

struct ranked *ranking_find(const struct ranking *ranking, const struct row_order *order, const struct value *row)
{
    const struct sequence_node *node = ranking->rows.root;

    for (int side = 0; node != NULL && (side = compare(row, ranked_of(node)->values, order)) != 0;)
        node = node->child[side > 0];
    return ranked_of(node);
}

struct ranked *ranking_at(const struct ranking *ranking, uint64_t position)
{
    return ranked_of(sequence_at(&ranking->rows, position));
}

void ranking_remove(struct ranking *ranking, struct ranked *ranked, size_t *bytes)
{
    sequence_remove(&ranking->rows, &ranked->node);
    held_free(ranked, bytes);
}

void ranking_trim(struct ranking *ranking, uint64_t capacity, size_t *bytes)
{
    for (size_t count = sequence_count(&ranking->rows); count > capacity; count--) {
        held_free(ranking->horizon, bytes);
        ranking->horizon = ranking_at(ranking, count - 1);
        sequence_remove(&ranking->rows, &ranking->horizon->node);
    }
}

void ranking_clear(struct ranking *ranking, size_t *bytes)
{
    for (struct sequence_node *node = NULL; (node = sequence_dismantle(&ranking->rows)) != NULL;)
        held_free(ranked_of(node), bytes);
    held_free(ranking->horizon, bytes);
    *ranking = (struct ranking){0};
}
