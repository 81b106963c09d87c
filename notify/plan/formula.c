/* Writes the SQL by which SQLite evaluates and loads for a step; planning.h has the contracts. */
#include "notify/plan/planning.h"

/* Returns what the term uses. */
static unsigned append_term(struct planner *planner, const struct term *term, unsigned allowed,
                            struct variable_list *inputs, struct buffer *sql)
{
    if (term->uses & USES_CLOCK & ~allowed)
        planner_refuse(planner, "it reads the clock other than for a bound, as in ts > datetime('now', '-1 minute')");
    if (term->uses & USES_SUBQUERY)
        planner_refuse(planner, "it has a subquery in the ON of a LEFT JOIN");
    if (term->uses & USES_AGGREGATE)
        planner_refuse(planner, "a subquery in it uses an aggregate of the query around it");
    term_render(planner, term, inputs, sql);
    return term->uses;
}

static unsigned append_select(struct planner *planner, const struct relation *relation,
                              const struct variable_list *outputs, struct variable_list *inputs, struct buffer *sql)
{
    unsigned uses = 0;

    buffer_append_string(sql, outputs->count > 0 ? "SELECT " : "SELECT 0");
    for (uint32_t i = 0; i < outputs->count; i++) {
        struct variable *output = outputs->items[i];
        buffer_append_string(sql, i == 0 ? "" : ", ");
        if (output->owner == relation && output->definition != NULL)
            uses |= append_term(planner, output->definition, 0, inputs, sql);
        else
            buffer_printf(sql, "c%u", variable_position(planner, inputs, output));
    }
    return uses;
}

static unsigned append_filters(struct planner *planner, const struct term_list *filters, unsigned allowed,
                               struct variable_list *inputs, struct buffer *where)
{
    unsigned uses = 0;

    for (uint32_t i = 0; i < filters->count; i++) {
        buffer_append_string(where, where->size == 0 ? "WHERE (" : " AND (");
        uses |= append_term(planner, filters->items[i], allowed, inputs, where);
        buffer_append_byte(where, ')');
    }
    return uses;
}

static void append_declarations(const struct variable_list *inputs, struct buffer *sql)
{
    buffer_append_string(sql, inputs->count == 0 ? "c0" : "");
    for (uint32_t i = 0; i < inputs->count; i++) {
        struct traits traits = inputs->items[i]->traits;
        buffer_printf(sql, "%sc%u %s", i == 0 ? "" : ", ", i, table_affinity_name(traits.affinity));
        if (traits.collation != COLLATION_BINARY)
            buffer_printf(sql, " COLLATE %s", table_collation_name(traits.collation));
    }
}

static const struct formula *keep_formula(struct planning *planning, struct formula formula, unsigned uses)
{
    struct plan *plan = planning->plan;

    if (plan->parameters == NULL && planning->planner.parameters->column_count > 0)
        plan->parameters = batch_retain(planning->planner.parameters);
    formula.parameters = plan->parameters;
    formula.trims = (uses & USES_TRIM) != 0;
    return plan_keep(plan, &formula, sizeof formula);
}

const struct formula *formula_build(struct planning *planning, const struct relation *relation,
                                    const struct variable_list *outputs, const struct term_list *filters,
                                    struct variable_list *inputs)
{
    struct buffer select = {0};
    struct buffer where = {0};
    struct buffer columns = {0};
    unsigned uses = append_select(&planning->planner, relation, outputs, inputs, &select);

    uses |= append_filters(&planning->planner, filters, 0, inputs, &where);
    append_declarations(inputs, &columns);
    return keep_formula(planning,
                        (struct formula){plan_keep_text(planning->plan, &select),
                                         plan_keep_text(planning->plan, &columns),
                                         .where = plan_keep_text(planning->plan, &where)},
                        uses);
}

const struct formula *formula_build_bound(struct planning *planning, const struct term *bound)
{
    struct variable_list none = {0};
    struct buffer sql = {0};

    buffer_append_string(&sql, "SELECT ");
    unsigned uses = append_term(&planning->planner, bound, USES_CLOCK, &none, &sql);
    return keep_formula(planning, (struct formula){plan_keep_text(planning->plan, &sql), .may_read_clock = true}, uses);
}

/* A table's column keeps its own collation unnamed, so that SQLite sees that an index has this order. */
static void append_order(struct planner *planner, const struct sort_list *order, struct variable_list *outputs,
                         struct buffer *sql)
{
    for (uint32_t i = 0; i < order->count; i++) {
        const struct sort *sort = &order->items[i];
        buffer_printf(sql, "%s %u", i == 0 ? " ORDER BY" : ",",
                      variable_position(planner, outputs, sort->variable) + 1);
        if (sort->variable->definition != NULL || sort->collation != sort->variable->traits.collation)
            buffer_printf(sql, " COLLATE %s", table_collation_name(sort->collation));
        buffer_append_string(sql, sort->descending ? " DESC" : "");
        if (sort->nulls_first == sort->descending)
            buffer_append_string(sql, sort->nulls_first ? " NULLS FIRST" : " NULLS LAST");
    }
}

/* The inner SELECT only renames, and SQLite flattens it away. */
void formula_write_load(struct planner *planner, const struct relation *scan, const struct variable_list *outputs,
                        const struct sort_list *order, struct buffer *sql)
{
    const struct table *table = scan->table;
    struct variable_list inputs = {0};
    struct buffer where = {0};

    append_select(planner, scan, outputs, &inputs, sql);
    append_filters(planner, &scan->filters, 0, &inputs, &where);
    append_filters(planner, &scan->load_filters, USES_CLOCK, &inputs, &where);
    buffer_append_string(sql, inputs.count > 0 ? " FROM (SELECT " : " FROM (SELECT 0");
    for (uint32_t i = 0; i < inputs.count && steps_has(planner, scan, inputs.items[i]); i++) {
        uint32_t column = inputs.items[i]->column;
        buffer_append_string(sql, i == 0 ? "" : ", ");
        buffer_append_name(sql, column == SCAN_ROWID ? table->rowid : table->columns[column].name);
        buffer_printf(sql, " c%u", i);
    }
    buffer_append_string(sql, " FROM ");
    buffer_append_name(sql, table->name);
    buffer_append_byte(sql, ')');
    buffer_append(sql, where.bytes, where.size);
    if (order != NULL)
        append_order(planner, order, &(struct variable_list){outputs->items, outputs->count}, sql);
    sql->failed = sql->failed || where.failed;
    buffer_free(&where);
}
