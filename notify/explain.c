#include "notify/plan.h"

static const struct field columns[] = {
    {"id", TYPE_LONG}, {"parent", TYPE_LONG}, {"step", TYPE_TEXT}, {"detail", TYPE_TEXT}};

const char *plan_summary(const struct plan *plan)
{
    if (plan->table == NULL)
        return "rerun";
    return plan->shape.ordered ? "ordered filter" : "filter";
}

const char *plan_fallback(const struct plan *plan)
{
    return plan->table == NULL ? "the query is not a filter of one table, or it reads the clock" : NULL;
}

/* Each step feeds the one before it. */
static void add_step(struct batch *rows, const char *step, const char *detail)
{
    batch_put(rows, value_integer(rows->row_count + 1));
    batch_put(rows, value_integer(rows->row_count));
    batch_put(rows, value_text(text_of(step)));
    batch_put(rows, value_text(text_of(detail)));
    batch_end_row(rows, rows->row_count + 1, 1);
}

static void add_steps(struct batch *rows, const struct plan *plan)
{
    if (plan->table == NULL) {
        add_step(rows, "rerun", plan_fallback(plan));
        return;
    }
    if (plan->shape.ordered)
        add_step(rows, "order", "rows are held in order");
    if (plan->evaluator != NULL)
        add_step(rows, "evaluate", "expressions of each changed row");
    add_step(rows, plan->condition.column_count > 0 ? "lookup" : "scan", plan->table->name);
}

bool plan_explain(struct store *store, const struct script *script, struct span select, struct batch *parameters,
                  struct result *result, struct error *error)
{
    struct plan *plan = plan_new(store, script, parameters, PLAN_ANY, error);

    (void)select;
    if (plan == NULL)
        return false;
    result->columns = ARENA_NEW(&result->arena, struct field, COUNT_OF(columns));
    result->rows = batch_new(COUNT_OF(columns));
    if (result->columns != NULL && result->rows != NULL) {
        memcpy(result->columns, columns, sizeof columns);
        result->column_count = COUNT_OF(columns);
        add_steps(result->rows, plan);
    }
    plan_release(plan);
    return (result->columns != NULL && result->rows != NULL && !result->rows->failed) || error_no_memory(error);
}
