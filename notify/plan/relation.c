/* Building the tree of relations; planner.h has the contracts. */
#include "notify/plan/planner.h"

#define MAX_RELATIONS 300

struct relation *relation_new(struct planner *planner, enum relation_kind kind)
{
    if (++planner->relation_count > MAX_RELATIONS)
        planner_refuse(planner, "it would take over 300 steps");
    struct relation *relation = planner_ok(planner) ? ARENA_NEW(&planner->arena, struct relation, 1) : NULL;

    if (relation != NULL)
        relation->kind = kind;
    return relation;
}

void relation_add_input(struct planner *planner, struct relation *relation, struct relation *input)
{
    PLAN_ADD(planner, relation->inputs, input);
    relation->reads_stream = relation->reads_stream || input->reads_stream;
    input->parent = relation;
}

struct relation *relation_wrap(struct planner *planner, struct relation **slot, enum relation_kind kind)
{
    struct relation *relation = relation_new(planner, kind);

    if (relation == NULL)
        return NULL;
    relation->parent = (*slot)->parent;
    relation_add_input(planner, relation, *slot);
    return planner_ok(planner) ? *slot = relation : NULL;
}

struct variable *relation_add_variable(struct planner *planner, struct relation *relation, struct traits traits)
{
    struct variable *variable = ARENA_NEW(&planner->arena, struct variable, 1);

    if (variable == NULL)
        return &planner->stand_in_variable;
    *variable = (struct variable){.serial = planner->variable_count++, .owner = relation, .traits = traits};
    PLAN_ADD(planner, relation->own, variable);
    return variable;
}

bool relation_has(const struct relation *relation, const struct variable *variable)
{
    const struct relation *above = variable->owner;

    while (above != NULL && above != relation)
        above = above->parent;
    return above != NULL;
}

static bool is_in(const struct variable *variable, const void *relation)
{
    return relation_has(relation, variable);
}

bool relation_has_all(const struct relation *relation, const struct term *term)
{
    return term_all_variables(term, is_in, relation);
}

const struct sort *relation_key_for(const struct relation *group, const struct variable *variable)
{
    for (uint32_t i = 0; i < group->keys.count; i++) {
        if (group->keys.items[i].variable == variable)
            return &group->keys.items[i];
    }
    return NULL;
}

bool relation_has_plain_key(const struct relation *group, const struct variable *variable)
{
    const struct sort *key = relation_key_for(group, variable);

    return key != NULL && sort_has_one_spelling(key);
}

static bool is_not_computed_by(const struct variable *variable, const void *relation)
{
    return variable->owner != relation || variable->definition == NULL;
}

bool relation_can_evaluate(const struct relation *relation, const struct term *term)
{
    return relation->kind <= RELATION_COMPUTE && term_all_variables(term, is_not_computed_by, relation);
}

struct term *relation_define(struct planner *planner, struct relation **slot, struct term *term)
{
    term = membership_lower(planner, slot, term);
    if (term->kind == TERM_VARIABLE)
        return term;
    struct relation *relation =
        relation_can_evaluate(*slot, term) ? *slot : relation_wrap(planner, slot, RELATION_COMPUTE);
    if (relation == NULL || !planner_spend(planner, relation->own.count))
        return &planner->stand_in;
    for (uint32_t i = 0; i < relation->own.count; i++) {
        if (relation->own.items[i]->definition != NULL && term_equal(relation->own.items[i]->definition, term))
            return term_of(planner, relation->own.items[i], term->traits);
    }
    struct variable *variable = relation_add_variable(planner, relation, term->traits);
    variable->definition = term;
    variable->is_json = (term->uses & USES_JSON) != 0;
    return term_of(planner, variable, term->traits);
}

struct sort relation_define_sort(struct planner *planner, struct relation **slot, struct term *term)
{
    return (struct sort){relation_define(planner, slot, term_without_collation(term))->variable, term->traits.collation,
                         .nulls_first = true};
}

struct relation *relation_join(struct planner *planner, struct relation **slot, struct relation *right,
                               const struct key_list *keys, bool keeps_left)
{
    bool swaps = !keeps_left && right->reads_stream && !(*slot)->reads_stream;
    struct key_list defined = {0};

    for (uint32_t i = 0; i < keys->count; i++) {
        struct join_key key = keys->items[i];
        key.sides[swaps] = relation_define(planner, slot, keys->items[i].sides[0]);
        key.sides[!swaps] = relation_define(planner, &right, keys->items[i].sides[1]);
        PLAN_ADD(planner, defined, key);
    }
    struct relation *join = relation_wrap(planner, slot, RELATION_JOIN);
    if (join != NULL)
        relation_add_input(planner, join, right);
    if (join == NULL || !planner_ok(planner))
        return NULL;
    join->inputs.items[swaps] = join->inputs.items[0];
    join->inputs.items[!swaps] = right;
    join->join_keys = defined;
    join->keeps_left = keeps_left;
    return join;
}
