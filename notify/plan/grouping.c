/* Plans aggregates; planner.h has the contracts. A variable that the group neither computes nor has as a key is simply
 * used above it, and steps.c then has the group carry it. */
#include "notify/plan/planner.h"

struct relation *grouping_add(struct planner *planner, struct selection *selection, const struct sort_list *keys)
{
    struct relation *group = relation_wrap(planner, &selection->root, RELATION_GROUP);

    if (group == NULL)
        return NULL;
    group->keys = *keys;
    group->order = selection->order;
    selection->identity = selection->order = (struct sort_list){0};
    selection->sorted = false;
    sorts_append(planner, &selection->identity, keys);
    sorts_append(planner, &selection->order, keys);
    return group;
}

struct term *grouping_add_call(struct planner *planner, struct relation *group, struct call call, struct term *term)
{
    call.result = relation_add_variable(planner, group, term->traits);
    call.result->definition = term;
    call.result->is_json = call.kind >= AGGREGATE_MIN && (term->uses & USES_JSON);
    if (call.distinct && call.kind != AGGREGATE_COUNT && !sort_has_one_spelling(&call.argument))
        call.result->refusal = "a DISTINCT sum of values that are equal but not the same has no operator";
    PLAN_ADD(planner, group->calls, call);
    return term_of(planner, call.result, term->traits);
}

static struct term *plan_call(struct planner *planner, struct relation *group, struct term *term)
{
    const struct expression *origin = term->origin;
    struct call call = {functions_aggregate_kind(origin), .filtered = origin->filtered};

    if (!relation_has_all(group, term))
        return planner_refuse(planner, "a subquery in it uses an aggregate of the query around it");
    planner_spend(planner, group->own.count);
    for (uint32_t i = 0; i < group->own.count; i++) {
        if (term_equal(group->own.items[i]->definition, term))
            return term_of(planner, group->own.items[i], term->traits);
    }
    call.distinct = origin->distinct && call.kind < AGGREGATE_MIN;
    if (term->operand_count == 0)
        return grouping_add_call(planner, group, call, term);
    struct term *argument = call.kind == AGGREGATE_ROWS ? term_make(planner, "1") : term->operands[0];
    enum collation collation = argument->traits.collation;
    if (call.filtered)
        argument = term_make(planner, "iif($, $, NULL)", term->operands[term->operand_count - 1], argument);
    call.kind = MAX(call.kind, AGGREGATE_COUNT);
    call.argument = relation_define_sort(planner, &group->inputs.items[0], argument);
    call.argument.collation = collation;
    call.argument.descending = call.kind == AGGREGATE_MAX;
    call.argument.nulls_first = false;
    return grouping_add_call(planner, group, call, term);
}

struct extraction {
    struct relation *group;
    const struct term_list *keys;
};

static struct term *extract(struct planner *planner, struct term *term, void *context)
{
    const struct extraction *extraction = context;

    if (!planner_ok(planner) || term->kind == TERM_VARIABLE || !(term->uses & (USES_VARIABLE | USES_AGGREGATE)))
        return term;
    if (term->kind == TERM_AGGREGATE)
        return plan_call(planner, extraction->group, term);
    planner_spend(planner, extraction->keys->count);
    for (uint32_t i = 0; i < extraction->keys->count; i++) {
        if (term_equal(term, term_without_collation(extraction->keys->items[i])))
            return term_of(planner, extraction->group->keys.items[i].variable, term->traits);
    }
    return NULL;
}

/* One min or max of a table is its first row in some order, which an index may give at once. */
static void look_only_at_top(struct planner *planner, struct relation *group)
{
    if (!planner_ok(planner) || !group->always || group->calls.count != 1 ||
        group->calls.items[0].kind < AGGREGATE_MIN || group->inputs.items[0]->kind != RELATION_SCAN)
        return;
    struct relation *top = relation_wrap(planner, &group->inputs.items[0], RELATION_TOP);
    if (top == NULL)
        return;
    top->end = 1;
    PLAN_ADD(planner, top->order, group->calls.items[0].argument);
    sorts_append(planner, &top->order, &group->order);
}

void grouping_build(struct planner *planner, struct selection *selection, const struct term_list *keys,
                    struct term_list *terms)
{
    struct sort_list sorts = {0};

    for (uint32_t i = 0; i < keys->count; i++) {
        struct sort key = relation_define_sort(planner, &selection->root, keys->items[i]);
        PLAN_ADD(planner, sorts, key);
    }
    struct extraction extraction = {grouping_add(planner, selection, &sorts), keys};
    if (extraction.group == NULL)
        return;
    extraction.group->always = keys->count == 0;
    for (uint32_t i = 0; i < terms->count; i++)
        terms->items[i] = term_map(planner, terms->items[i], extract, &extraction);
    look_only_at_top(planner, extraction.group);
}
