/* EXPLAIN WATCH: the plan as rows, from the result down. */
#include "notify/operators/operator.h"
#include "notify/plan/planning.h"

#include <inttypes.h>

static const struct field columns[] = {
    {"id", TYPE_LONG}, {"parent", TYPE_LONG}, {"step", TYPE_TEXT}, {"detail", TYPE_TEXT}};

static void begin_part(struct buffer *out, const char *label)
{
    buffer_printf(out, "%s%s", out->size > 0 ? "; " : "", label);
}

static void append_variable(struct planner *planner, struct variable *variable, struct buffer *out)
{
    term_render(planner, variable->definition ? variable->definition : term_of(planner, variable, variable->traits),
                NULL, out);
}

static void append_terms(struct planner *planner, const char *label, const struct term_list *terms, struct buffer *out)
{
    for (uint32_t i = 0; i < terms->count; i++) {
        bool enclosed = terms->items[i]->kind == TERM_OR && terms->count > 1;
        if (i == 0)
            begin_part(out, label);
        buffer_printf(out, "%s%s", i == 0 ? "" : " AND ", enclosed ? "(" : "");
        term_render(planner, terms->items[i], NULL, out);
        buffer_append_string(out, enclosed ? ")" : "");
    }
}

static void append_sorts(struct planner *planner, const char *label, const struct sort_list *sorts, struct buffer *out)
{
    const char *separator = NULL;

    for (uint32_t i = 0; i < sorts->count; i++) {
        struct variable *variable = sorts->items[i].variable;
        if (variable->arms != NULL && variable->name.size == 0)
            continue;
        if (separator == NULL)
            begin_part(out, label);
        buffer_append_string(out, separator ? separator : "");
        append_variable(planner, variable, out);
        buffer_append_string(out, sorts->items[i].descending ? " DESC" : "");
        separator = ", ";
    }
}

static void append_computed(struct planner *planner, const struct built_step *built, struct buffer *out)
{
    struct sort_list computed = {0};

    for (uint32_t i = 0; i < built->outputs.count; i++) {
        struct variable *output = built->outputs.items[i];
        if (output->owner == built->relation && output->definition != NULL && output->definition->uses != 0)
            PLAN_ADD(planner, computed, (struct sort){.variable = output});
    }
    append_sorts(planner, "computes ", &computed, out);
}

static void append_join(struct planner *planner, const struct relation *join, struct buffer *out)
{
    buffer_append_string(out, join->keeps_left ? "left" : "inner");
    for (uint32_t i = 0; i < join->join_keys.count; i++) {
        buffer_append_string(out, i == 0 ? " on " : " AND ");
        append_variable(planner, join->join_keys.items[i].sides[0]->variable, out);
        buffer_append_string(out, " = ");
        append_variable(planner, join->join_keys.items[i].sides[1]->variable, out);
    }
    append_terms(planner, "evaluates ", &join->filters, out);
}

static void append_detail(struct planner *planner, const struct built_step *built, struct buffer *out)
{
    const struct relation *relation = built->relation;

    switch (relation->kind) {
    case RELATION_SCAN:
        buffer_append_string(out, relation->table->name);
        append_terms(planner, "index finds ", &built->scan.indexed, out);
        append_terms(planner, "evaluates ", &built->scan.residual, out);
        break;
    case RELATION_COMPUTE:
    case RELATION_CLOCK:
        append_terms(planner, relation->kind == RELATION_CLOCK ? "" : "evaluates ", &relation->filters, out);
        break;
    case RELATION_JOIN:
        append_join(planner, relation, out);
        break;
    case RELATION_GROUP:
        buffer_append_string(out, relation->keys.count == 0 ? "all rows" : "");
        append_sorts(planner, "by ", &relation->keys, out);
        break;
    case RELATION_TOP:
        if (relation->end != UINT64_MAX)
            buffer_printf(out, "limit %" PRIu64 "%s", relation->end - relation->offset, relation->offset ? " " : "");
        if (relation->offset > 0)
            buffer_printf(out, "offset %" PRIu64, relation->offset);
        append_sorts(planner, "by ", &relation->order, out);
        break;
    case RELATION_UNION:
        buffer_append_string(out, "all");
    }
    append_computed(planner, built, out);
}

static void add_row(struct batch *rows, int64_t parent, const char *step, struct text detail)
{
    batch_put(rows, value_integer(rows->row_count + 1));
    batch_put(rows, value_integer(parent));
    batch_put(rows, value_text(text_of(step)));
    batch_put(rows, value_text(detail));
    batch_end_row(rows, rows->row_count + 1, 1);
}

static void add_rows(struct planning *planning, struct batch *rows)
{
    const struct plan *plan = planning->plan;
    struct buffer detail = {0};

    if (plan->steps == NULL)
        add_row(rows, 0, "rerun", text_of(plan->fallback));
    for (uint32_t i = plan->step_count; i-- > 0;) {
        const struct built_step *built = &planning->built.items[i];
        detail.size = 0;
        append_detail(&planning->planner, built, &detail);
        add_row(rows, built->step.parent == NO_STEP ? 0 : plan->step_count - built->step.parent, built->step.type->name,
                buffer_text(&detail));
    }
    rows->failed = rows->failed || detail.failed || planning->planner.arena.failed;
    buffer_free(&detail);
}

bool plan_explain(struct store *store, const struct script *script, struct batch *parameters, struct result *result,
                  struct error *error)
{
    struct planning planning;
    bool ok = planning_run(&planning, &(struct plan_request){store, script, .parameters = parameters}, error);

    if (ok) {
        result->columns = ARENA_NEW(&result->arena, struct field, COUNT_OF(columns));
        result->rows = batch_new(COUNT_OF(columns));
        ok = (result->columns != NULL && result->rows != NULL) || error_no_memory(error);
    }
    if (ok) {
        memcpy(result->columns, columns, sizeof columns);
        result->column_count = COUNT_OF(columns);
        add_rows(&planning, result->rows);
        ok = !result->rows->failed || error_no_memory(error);
    }
    planning_free(&planning);
    return ok;
}
