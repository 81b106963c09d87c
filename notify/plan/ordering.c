/* Plans ORDER BY, LIMIT and OFFSET; planner.h has the contract. */
#include "base/number.h"
#include "notify/plan/planner.h"

static bool is_stream_time(const struct variable *variable)
{
    const struct table *table = variable->owner->table;

    return table != NULL && table->kind == TABLE_STREAM && variable->definition == NULL &&
           variable->column == table->time_column;
}

static void add_order(struct planner *planner, struct span order_by, struct sort_list *sorts,
                      struct selection *selection)
{
    struct select_order order;

    for (uint32_t i = 0; i < sorts->count && select_next_order(&order_by, &order); i++) {
        sorts->items[i].descending = order.descending;
        sorts->items[i].nulls_first = order.nulls_first;
    }
    struct sort last = sorts->items[sorts->count - 1];
    for (uint32_t i = 0; i < selection->order.count; i++) {
        struct sort tie = selection->order.items[i];
        /* Equal times order by arrival, as the stream's index has them, read backwards. */
        if (last.descending && is_stream_time(last.variable) && tie.variable->owner == last.variable->owner &&
            tie.variable->column == SCAN_ROWID)
            tie = (struct sort){tie.variable, .descending = true};
        PLAN_ADD(planner, *sorts, tie);
    }
    selection->order = *sorts;
    selection->ordered = selection->sorted = true;
}

static bool read_limits(struct planner *planner, struct span clause, int64_t *limit, int64_t *offset)
{
    const struct token *second = span_find(clause, ", OFFSET");
    struct term_list terms = {0};

    for (struct span part = {clause.first, second}; !span_empty(part); part = (struct span){part.end + 1, clause.end}) {
        struct term *term = term_make(planner, "weir_numeric($)", bind_span(planner, NULL, part));
        if (term->uses & (USES_CLOCK | USES_SUBQUERY))
            return false;
        PLAN_ADD(planner, terms, term);
    }
    struct batch *values = planner_evaluate(planner, &terms);
    bool ok = values != NULL;
    for (uint32_t i = 0; ok && i < values->row_count; i++) {
        struct value value = batch_get(values, i, 0);
        int64_t *number = (i == 0) == (second < clause.end && token_is(second, ",")) ? offset : limit;
        *number = value.integer;
        ok = value.kind == VALUE_INTEGER || (value.kind == VALUE_REAL && number_is_whole(value.real, number));
    }
    batch_release(values);
    return ok;
}

/* As an aggregate of all rows has, or a table whose key is equal to constants. */
static bool has_one_row_at_most(struct planner *planner, const struct selection *selection)
{
    const struct relation *root = selection->root;

    for (const struct relation *below = root; below->kind == RELATION_COMPUTE || below->always;
         below = below->inputs.items[0]) {
        if (below->always)
            return true;
    }
    for (uint32_t i = 0; root->kind == RELATION_SCAN && i < selection->identity.count; i++) {
        const struct sort *part = &selection->identity.items[i];
        struct constant_test test;
        bool fixed = false;
        for (uint32_t at = 0; !fixed && at < root->filters.count; at++) {
            fixed = indexing_read_test(planner, root->filters.items[at], &test) && test.variable == part->variable &&
                    test.collation == part->collation && test.comparison == COMPARE_EQUAL && test.constants.count == 1;
        }
        if (!fixed)
            return false;
    }
    return root->kind == RELATION_SCAN && selection->identity.count > 0;
}

void ordering_build(struct planner *planner, const struct select *select, struct sort_list *sorts,
                    struct selection *selection)
{
    int64_t limit = -1;
    int64_t offset = 0;

    if (sorts->count > 0)
        add_order(planner, select->order_by, sorts, selection);
    if (!span_empty(select->limit) && !read_limits(planner, select->limit, &limit, &offset))
        planner_refuse(planner, "its LIMIT is no constant whole number");
    if (limit < 0 && offset <= 0)
        return;
    if (!selection->sorted && limit != 0 && !has_one_row_at_most(planner, selection))
        planner_refuse(planner, "it has a LIMIT without ORDER BY, so only SQLite can say which rows it takes");
    struct relation *top = relation_wrap(planner, &selection->root, RELATION_TOP);
    if (top == NULL)
        return;
    sorts_append(planner, &top->order, &selection->order);
    top->offset = (uint64_t)MAX(offset, 0);
    top->end = limit < 0 ? UINT64_MAX : top->offset + (uint64_t)limit;
}
