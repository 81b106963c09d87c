/* Turns relations into steps, from the result down. Each is asked for some variables, and asks its inputs only for
 * what it needs to give those, so no column that goes unused is ever copied or held. */
#include "base/bounds.h"
#include "notify/plan/planning.h"

struct column_list LIST_OF(uint32_t);

/* A step while it is being built. */
struct draft {
    struct planning *planning;
    struct planner *planner;
    const struct relation *relation;
    struct built_step built;
    struct variable_list inputs[2];
};

bool steps_has(struct planner *planner, const struct relation *relation, const struct variable *variable)
{
    if (variable->owner != relation)
        planner_refuse(planner, "a subquery in it uses the query around it other than by = in its own WHERE");
    else if (variable->refusal != NULL)
        planner_refuse(planner, variable->refusal);
    return planner_ok(planner);
}

static uint32_t *positions_of(struct planning *planning, const struct variable_list *wanted, struct variable_list *list)
{
    uint32_t *positions = ARENA_NEW(&planning->plan->arena, uint32_t, wanted->count);

    for (uint32_t i = 0; positions != NULL && i < wanted->count; i++)
        positions[i] = variable_position(&planning->planner, list, wanted->items[i]);
    return positions;
}

static struct sort_part *parts_of(struct planning *planning, const struct sort_list *sorts, struct variable_list *list)
{
    struct sort_part *parts = ARENA_NEW(&planning->plan->arena, struct sort_part, sorts->count);

    for (uint32_t i = 0; parts != NULL && i < sorts->count; i++) {
        const struct sort *sort = &sorts->items[i];
        parts[i] = (struct sort_part){variable_position(&planning->planner, list, sort->variable), sort->collation,
                                      sort->descending, sort->nulls_first};
    }
    return parts;
}

static struct key_part *keys_of(struct planning *planning, const struct sort_list *sorts, struct variable_list *list)
{
    struct key_part *keys = ARENA_NEW(&planning->plan->arena, struct key_part, sorts->count);

    for (uint32_t i = 0; keys != NULL && i < sorts->count; i++) {
        keys[i] = (struct key_part){variable_position(&planning->planner, list, sorts->items[i].variable),
                                    sorts->items[i].collation};
    }
    return keys;
}

static bool computes_any(const struct relation *relation, const struct variable_list *outputs)
{
    for (uint32_t i = 0; i < outputs->count; i++) {
        if (outputs->items[i]->owner == relation && outputs->items[i]->definition != NULL)
            return true;
    }
    return false;
}

/* For a step whose own row is its input, with nothing to pick. */
static void pass_through(struct draft *draft)
{
    draft->inputs[0] = draft->built.outputs;
}

/* SQLite 3.40's sorter can turn a generated 2.0 into 2, and a later change would then not find the loaded row. */
static bool sorts_faithfully(const struct table *table)
{
    for (uint32_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].generated && table->columns[i].affinity == AFFINITY_REAL)
            return false;
    }
    return true;
}

static void draft_scan(struct draft *draft)
{
    const struct relation *scan = draft->relation;
    struct plan_step *step = &draft->built.step;
    const struct variable_list *outputs = &draft->built.outputs;
    struct plan *plan = draft->planning->plan;
    struct variable_list loaded = {0};
    struct buffer sql = {0};

    indexing_choose(draft->planner, scan, &draft->built.scan);
    if (draft->built.scan.residual.count > 0 || computes_any(scan, outputs))
        step->formula = formula_build(draft->planning, scan, outputs, &draft->built.scan.residual, &draft->inputs[0]);
    else
        pass_through(draft);
    uint32_t *columns = ARENA_NEW(&draft->planning->plan->arena, uint32_t, draft->inputs[0].count);
    for (uint32_t i = 0; columns != NULL && i < draft->inputs[0].count; i++)
        columns[i] = draft->inputs[0].items[i]->column;
    for (uint32_t i = 0; i < outputs->count; i++)
        PLAN_ADD(draft->planner, loaded, outputs->items[i]);
    if (!plan->holds_rows)
        PLAN_ADD(draft->planner, loaded, draft->planning->rowid);
    bool limited = scan->parent != NULL && scan->parent->kind == RELATION_TOP && sorts_faithfully(scan->table);
    step->type = &scan_operator;
    formula_write_load(draft->planner, scan, &loaded, limited ? &scan->parent->order : NULL, &sql);
    step->scan = (struct scan_step){columns, NULL, limited};
    if (plan->holds_rows || buffer_string(&sql) == NULL)
        step->scan.sql = plan_keep_text(plan, &sql);
    else
        plan->filter_sql = sql.bytes;
}

static void draft_compute(struct draft *draft)
{
    draft->built.step.type = &compute_operator;
    draft->built.step.formula = formula_build(draft->planning, draft->relation, &draft->built.outputs,
                                              &draft->relation->filters, &draft->inputs[0]);
}

/* For a top or a clock. */
static struct row_order draft_ordered(struct draft *draft)
{
    const struct sort_list *order = &draft->relation->order;

    draft->built.step.picks = positions_of(draft->planning, &draft->built.outputs, &draft->inputs[0]);
    const struct sort_part *parts = parts_of(draft->planning, order, &draft->inputs[0]);
    return (struct row_order){parts, order->count, draft->inputs[0].count};
}

static void draft_top(struct draft *draft)
{
    draft->built.step.type = &top_operator;
    draft->built.step.top = (struct top_step){draft_ordered(draft), draft->relation->offset, draft->relation->end};
}

static void draft_clock(struct draft *draft)
{
    enum comparison comparison = draft->relation->comparison;

    draft->built.step.type = &clock_operator;
    draft->built.step.formula = formula_build_bound(draft->planning, draft->relation->bound);
    draft->built.step.clock = (struct clock_step){draft_ordered(draft), comparison >= COMPARE_MORE,
                                                  comparison == COMPARE_AT_LEAST || comparison == COMPARE_LESS};
    draft->planning->plan->follows_clock = true;
}

static void draft_join(struct draft *draft)
{
    const struct relation *join = draft->relation;
    struct plan_step *step = &draft->built.step;
    struct variable_list used = {0};
    struct variable_list own = {0};
    struct buffer ignored = {0};

    step->type = &join_operator;
    step->join = (struct join_step){join->keeps_left, .key_count = join->join_keys.count};
    for (uint32_t i = 0; i < draft->built.outputs.count; i++)
        variable_position(draft->planner, &used, draft->built.outputs.items[i]);
    for (uint32_t i = 0; i < join->filters.count; i++)
        term_render(draft->planner, join->filters.items[i], &used, &ignored);
    buffer_free(&ignored);
    for (uint32_t i = 0; i < used.count; i++)
        PLAN_ADD(draft->planner, draft->inputs[relation_has(join->inputs.items[1], used.items[i])], used.items[i]);
    for (uint32_t side = 0; side < 2; side++) {
        struct sort_list keys = {0};
        for (const struct join_key *key = join->join_keys.items;
             keys.count < join->join_keys.count && planner_ok(draft->planner); key++)
            PLAN_ADD(draft->planner, keys, (struct sort){key->sides[side]->variable, .collation = key->collation});
        step->join.keys[side] = keys_of(draft->planning, &keys, &draft->inputs[side]);
        for (uint32_t i = 0; i < draft->inputs[side].count; i++)
            PLAN_ADD(draft->planner, own, draft->inputs[side].items[i]);
    }
    step->picks = positions_of(draft->planning, &draft->built.outputs, &own);
    if (join->filters.count > 0)
        step->formula = formula_build(draft->planning, join, &(struct variable_list){0}, &join->filters, &own);
}

static bool is_among(const struct variable_list *list, const struct variable *variable)
{
    for (uint32_t i = 0; i < list->count; i++) {
        if (list->items[i] == variable)
            return true;
    }
    return false;
}

/* Whether it matters which of a group's rows gives the carried variables. */
static bool needs_choice(const struct relation *group, const struct variable_list *carried)
{
    for (uint32_t i = 0; i < carried->count && !group->any_spelling; i++) {
        if (!relation_has_plain_key(group, carried->items[i]))
            return true;
    }
    return false;
}

/* SQLite takes them from the row of the last min or max, and otherwise from the first row. */
static struct call chooser_of(struct planner *planner, const struct relation *group,
                              const struct variable_list *carried)
{
    struct call chooser = {.kind = AGGREGATE_FIRST};

    for (uint32_t i = 0; i < group->calls.count; i++)
        chooser = group->calls.items[i].kind >= AGGREGATE_MIN ? group->calls.items[i] : chooser;
    if (!chooser.filtered)
        return chooser;
    /* Any row's spelling of a key will do. */
    for (uint32_t i = 0; i < carried->count; i++) {
        if (relation_key_for(group, carried->items[i]) == NULL)
            planner_refuse(planner, "it has a min or max with FILTER beside a column that is no key");
    }
    return (struct call){.kind = AGGREGATE_FIRST};
}

static struct aggregate_call draft_call(struct draft *draft, const struct call *call,
                                        const struct variable_list *carried)
{
    struct aggregate_call built = {call->kind, .distinct = call->distinct, .carried_count = carried->count};
    struct variable_list kept = {0};
    struct sort_list order = {0};

    if (call->argument.variable != NULL) {
        built.argument = (struct key_part){
            variable_position(draft->planner, &draft->inputs[0], call->argument.variable), call->argument.collation};
        PLAN_ADD(draft->planner, order, call->argument);
    }
    if (call->kind < AGGREGATE_MIN)
        return built;
    for (uint32_t i = 0; i < carried->count; i++)
        PLAN_ADD(draft->planner, kept, carried->items[i]);
    if (carried->count > 0 || !sort_has_one_spelling(&call->argument))
        sorts_append(draft->planner, &order, &draft->relation->order);
    const struct sort_part *parts = parts_of(draft->planning, &order, &kept);
    built.order = (struct row_order){parts, order.count, kept.count};
    built.kept = positions_of(draft->planning, &kept, &draft->inputs[0]);
    return built;
}

static void draft_group(struct draft *draft)
{
    const struct relation *group = draft->relation;
    const struct variable_list *outputs = &draft->built.outputs;
    struct group_step *step = &draft->built.step.group;
    struct variable_list own = {0};
    struct aggregate_call *calls =
        ARENA_NEW(&draft->planning->plan->arena, struct aggregate_call, group->calls.count + 1);

    for (uint32_t i = 0; i < outputs->count; i++) {
        if (outputs->items[i]->owner != group || !steps_has(draft->planner, group, outputs->items[i]))
            variable_position(draft->planner, &own, outputs->items[i]);
    }
    struct variable_list carried = own; /* results are added to `own` only after these */
    bool chooses = needs_choice(group, &carried);
    struct call chooser = chooses ? chooser_of(draft->planner, group, &carried) : (struct call){0};
    draft->built.step.type = &group_operator;
    *step = (struct group_step){keys_of(draft->planning, &group->keys, &draft->inputs[0]), group->keys.count,
                                group->always, .carried_count = carried.count, .calls = calls};
    step->carried = positions_of(draft->planning, &carried, &draft->inputs[0]);
    for (uint32_t i = 0; calls != NULL && i < group->calls.count; i++) {
        const struct call *call = &group->calls.items[i];
        bool is_chooser = call->result == chooser.result;
        if (!is_chooser && !is_among(outputs, call->result))
            continue;
        calls[step->call_count++] = draft_call(draft, call, is_chooser ? &carried : &(struct variable_list){0});
        PLAN_ADD(draft->planner, own, call->result);
    }
    if (calls != NULL && chooser.kind == AGGREGATE_FIRST)
        calls[step->call_count++] = draft_call(draft, &chooser, &carried);
    draft->built.step.picks = positions_of(draft->planning, outputs, &own);
}

static void draft_union(struct draft *draft)
{
    draft->built.step.type = &union_operator;
    pass_through(draft);
}

static struct variable_list arm_of(const struct draft *draft, uint32_t arm)
{
    const struct variable_list *outputs = &draft->built.outputs;
    struct variable_list variables = {0};

    for (uint32_t i = 0; i < outputs->count && steps_has(draft->planner, draft->relation, outputs->items[i]); i++)
        PLAN_ADD(draft->planner, variables, outputs->items[i]->arms[arm]);
    return variables;
}

/* Returns the step's index. */
// NOLINTNEXTLINE(misc-no-recursion): down the tree of relations, whose size is bounded
static uint32_t build(struct planning *planning, const struct relation *relation, struct variable_list outputs)
{
    static void (*const drafters[])(struct draft *) = {draft_scan,  draft_compute, draft_clock, draft_join,
                                                       draft_group, draft_top,     draft_union};
    struct planner *planner = &planning->planner;
    struct draft draft = {planning, planner, relation, .built = {.relation = relation, .outputs = outputs}};
    struct column_list inputs = {0};

    if (relation->kind == RELATION_COMPUTE && relation->filters.count == 0 && !computes_any(relation, &outputs))
        return build(planning, relation->inputs.items[0], outputs);
    drafters[relation->kind](&draft);
    if (MAX(outputs.count, draft.inputs[0].count + draft.inputs[1].count) >= MAX_COLUMNS)
        planner_refuse(planner, "a step would have 2,000 columns");
    /* A join's right side goes first, so that it is whole before the left side meets it. */
    for (uint32_t i = 0; planner_ok(planner) && i < relation->inputs.count; i++) {
        uint32_t input = relation->kind == RELATION_JOIN ? 1 - i : i;
        uint32_t index = build(planning, relation->inputs.items[input],
                               relation->kind == RELATION_UNION ? arm_of(&draft, input) : draft.inputs[input]);
        PLAN_ADD(planner, inputs, index);
    }
    for (uint32_t i = 0; planner_ok(planner) && i < inputs.count; i++) {
        planning->built.items[inputs.items[i]].step.parent = planning->built.count;
        planning->built.items[inputs.items[i]].step.side = relation->kind == RELATION_JOIN ? 1 - i : 0;
    }
    struct plan_step *step = &draft.built.step;
    step->parent = NO_STEP;
    step->width = outputs.count;
    step->input_widths[0] = draft.inputs[0].count;
    step->input_widths[1] = draft.inputs[1].count;
    PLAN_ADD(planner, planning->built, draft.built);
    return planning->built.count - 1;
}

/* The rowid, if the selection is a filter of one table whose rows go by it. */
static struct variable *rowid_of_plain_filter(const struct selection *selection)
{
    const struct table *table = selection->root->table;

    if (table == NULL || selection->ordered || table->rowid == NULL || (table->key_count > 0 && !table->key_is_rowid))
        return NULL;
    return selection->identity.items[0].variable;
}

void steps_build(struct planning *planning, const struct selection *selection)
{
    struct plan *plan = planning->plan;
    struct shape *shape = &plan->shape;
    struct variable_list outputs = {0};

    for (uint32_t i = 0; i < selection->columns.count; i++)
        PLAN_ADD(&planning->planner, outputs, selection->columns.items[i].term->variable);
    planning->rowid = rowid_of_plain_filter(selection);
    plan->holds_rows = planning->rowid == NULL;
    if (plan->holds_rows) {
        shape->key = keys_of(planning, &selection->identity, &outputs);
        shape->key_count = selection->identity.count;
        shape->sort = parts_of(planning, &selection->order, &outputs); /* unordered too: they tell rows apart */
        shape->sort_count = selection->ordered ? selection->order.count : 0;
    }
    shape->width = outputs.count;
    if (planner_ok(&planning->planner))
        build(planning, selection->root, outputs);
    plan->steps = ARENA_NEW(&plan->arena, struct plan_step, planning->built.count);
    for (; plan->steps != NULL && plan->step_count < planning->built.count; plan->step_count++)
        plan->steps[plan->step_count] = planning->built.items[plan->step_count].step;
}
