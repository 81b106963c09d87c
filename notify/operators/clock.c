/* A comparison with a bound that moves with the clock. It holds, in order, the rows that the bound has yet to reach,
 * so time costs only the rows that are due. If the bound goes back, it asks for a reload. */
#include "notify/operators/held.h"
#include "notify/operators/operator.h"
#include "notify/operators/ranking.h"

struct clock_node {
    struct node node;
    struct ranking ahead;
    struct batch *bound; /* one value */
    struct batch *next_bound;
};

static bool is_ahead(const struct clock_node *clock, const struct value *row)
{
    const struct clock_step *step = &clock->node.step->clock;
    const struct sort_part *part = step->order.parts;
    int order = value_compare(row[part->column], batch_get(clock->bound, 0, 0), part->collation);

    return order > 0 || (order == 0 && step->equal_is_ahead);
}

static bool read_bound(const struct node *node, struct batch *bound, struct pass *pass)
{
    batch_clear(bound);
    return evaluator_run(pass->evaluator, node->step->formula, NULL, NULL, bound, SIZE_MAX, pass->error) ||
           pass_unevaluated(pass);
}

static bool clock_open(struct node *node, struct pass *pass)
{
    struct clock_node *clock = (struct clock_node *)node;

    if ((clock->bound = batch_new(1)) == NULL || (clock->next_bound = batch_new(1)) == NULL)
        return pass_no_memory(pass);
    return read_bound(node, clock->bound, pass);
}

static bool clock_take(struct node *node, uint32_t side, const struct value *row, int weight, struct pass *pass)
{
    struct clock_node *clock = (struct clock_node *)node;
    const struct clock_step *step = &node->step->clock;

    (void)side;
    if (row[step->order.parts->column].kind == VALUE_NULL || batch_get(clock->bound, 0, 0).kind == VALUE_NULL)
        return true;
    bool ahead = is_ahead(clock, row);
    if (ahead == step->passes_ahead)
        node_emit(node, row, weight);
    if (!ahead)
        return true;
    if (weight > 0)
        return ranking_add(&clock->ahead, &step->order, row, &node->bytes) != NULL || pass_no_memory(pass);
    /* The load leaves out the rows that a clock further up would drop, and that one drops them now too. */
    struct ranked *ranked = ranking_find(&clock->ahead, &step->order, row);
    if (ranked != NULL)
        ranking_remove(&clock->ahead, ranked, &node->bytes);
    return true;
}

static bool clock_settle(struct node *node, bool *more, struct pass *pass)
{
    struct clock_node *clock = (struct clock_node *)node;
    const struct clock_step *step = &node->step->clock;
    struct batch *bound = clock->next_bound;

    if (!read_bound(node, bound, pass))
        return false;
    struct value now = batch_get(bound, 0, 0);
    struct value before = batch_get(clock->bound, 0, 0);
    if (value_compare(now, before, step->order.parts->collation) < 0 ||
        (before.kind == VALUE_NULL && now.kind != VALUE_NULL))
        return pass_stop(pass, CIRCUIT_RELOAD);
    clock->next_bound = clock->bound;
    clock->bound = bound;
    for (struct ranked *first = NULL; (first = ranking_at(&clock->ahead, 0)) != NULL &&
                                      !is_ahead(clock, first->values) && !(*more = node_is_full(node));) {
        node_emit(node, first->values, step->passes_ahead ? -1 : 1);
        ranking_remove(&clock->ahead, first, &node->bytes);
    }
    return true;
}

static void clock_close(struct node *node)
{
    struct clock_node *clock = (struct clock_node *)node;

    ranking_clear(&clock->ahead, &node->bytes);
    batch_release(clock->bound);
    batch_release(clock->next_bound);
}

const struct operator_type clock_operator = {
    "clock", sizeof(struct clock_node), clock_open, clock_take, clock_settle, NULL, clock_close};
