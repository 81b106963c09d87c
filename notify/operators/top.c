/* ORDER BY with LIMIT and OFFSET. It keeps spare rows to refill from, and asks for a reload once those run out. */
#include "base/list.h"
#include "notify/operators/held.h"
#include "notify/operators/operator.h"
#include "notify/operators/ranking.h"

#include <stdlib.h>

/* Many rows come and go again within one pass, so only the balance of each is passed on. */
struct balance {
    struct keyed keyed;
    struct list link;
    int64_t weight;
};

struct top {
    struct node node;
    struct ranking ranking;
    struct hash_table balances;
    struct list unsettled;
    struct buffer key;
    struct value *row;
};

uint64_t top_capacity(const struct plan_step *step, const struct circuit_limits *limits)
{
    return MIN(step->top.end, INT64_MAX / 2) + limits->spare_rows;
}

static bool top_open(struct node *node, struct pass *pass)
{
    struct top *top = (struct top *)node;

    list_init(&top->unsettled);
    return (top->row = calloc(node->step->input_widths[0] + 1, sizeof *top->row)) != NULL || pass_no_memory(pass);
}

static void drop(struct top *top, struct balance *balance)
{
    list_remove(&balance->link);
    keyed_remove(&top->balances, balance, &top->node.bytes);
}

static bool book(struct top *top, uint64_t position, int weight)
{
    const struct ranked *ranked = ranking_at(&top->ranking, position);

    if (ranked == NULL)
        return true;
    held_pack(&top->key, ranked->values, top->node.step->input_widths[0]);
    struct balance *balance = keyed_find(&top->balances, buffer_text(&top->key));
    if (top->key.failed)
        return false;
    if (balance == NULL) {
        if ((balance = keyed_add(&top->balances, buffer_text(&top->key), sizeof *balance, &top->node.bytes)) == NULL)
            return false;
        list_append(&top->unsettled, &balance->link);
    }
    if ((balance->weight += weight) == 0)
        drop(top, balance);
    return true;
}

static bool top_take(struct node *node, uint32_t side, const struct value *row, int weight, struct pass *pass)
{
    struct top *top = (struct top *)node;
    const struct top_step *step = &node->step->top;

    (void)side;
    if (weight > 0 && !ranking_admits(&top->ranking, &step->order, row))
        return true;
    struct ranked *ranked = weight > 0 ? ranking_add(&top->ranking, &step->order, row, &node->bytes)
                                       : ranking_find(&top->ranking, &step->order, row);
    if (ranked == NULL)
        return weight < 0 || pass_no_memory(pass);
    /* With the row in place: it, or the one that it pushes over the offset, is in; the one past the end is out. */
    uint64_t position = sequence_position(&ranked->node);
    if (position < step->end && !(book(top, MAX(position, step->offset), weight) && book(top, step->end, -weight)))
        return pass_no_memory(pass);
    if (weight > 0)
        ranking_trim(&top->ranking, top_capacity(node->step, &pass->limits), &node->bytes);
    else
        ranking_remove(&top->ranking, ranked, &node->bytes);
    return true;
}

static bool top_settle(struct node *node, bool *more, struct pass *pass)
{
    struct top *top = (struct top *)node;

    if (top->ranking.horizon != NULL && sequence_count(&top->ranking.rows) < node->step->top.end)
        return pass_stop(pass, CIRCUIT_EXHAUSTED);
    while (!list_empty(&top->unsettled) && !(*more = node_is_full(node))) {
        struct balance *balance = CONTAINER_OF(top->unsettled.next, struct balance, link);
        int weight = balance->weight > 0 ? 1 : -1;
        held_unpack(keyed_key(balance), top->row);
        node_emit(node, top->row, weight);
        if ((balance->weight -= weight) == 0)
            drop(top, balance);
    }
    return true;
}

static void top_close(struct node *node)
{
    struct top *top = (struct top *)node;

    ranking_clear(&top->ranking, &node->bytes);
    keyed_clear(&top->balances, &node->bytes);
    buffer_free(&top->key);
    free(top->row);
}

const struct operator_type top_operator = {"top", sizeof(struct top), top_open, top_take, top_settle, NULL, top_close};
