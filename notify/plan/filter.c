/* Sinks a conjunct towards the scans, where an index can use it and nothing has to hold the rows that it drops. */
#include "notify/plan/planner.h"

// NOLINTBEGIN(misc-no-recursion): down the tree of relations, whose size is bounded

struct substitution {
    const struct variable *from; /* or NULL, for each variable of a union */
    struct variable *to;
    uint32_t arm;
};

static struct term *substitute(struct planner *planner, struct term *term, void *context)
{
    const struct substitution *substitution = context;

    if (term->kind != TERM_VARIABLE)
        return NULL;
    return term_of(planner, substitution->from ? substitution->to : term->variable->arms[substitution->arm],
                   term->traits);
}

static bool compare_alike(struct traits a, struct traits b)
{
    return a.has_affinity == b.has_affinity && a.affinity == b.affinity && a.collation == b.collation;
}

/* What bounds a key on one side of a join bounds it on the other. */
static void carry_across(struct planner *planner, struct relation *join, uint32_t side, struct term *term)
{
    struct constant_test test;

    for (uint32_t i = 0; i < join->join_keys.count && indexing_read_test(planner, term, &test); i++) {
        const struct join_key *key = &join->join_keys.items[i];
        struct substitution across = {key->sides[side]->variable, key->sides[!side]->variable, 0};
        if (across.from == test.variable && key->collation == test.collation &&
            compare_alike(across.from->traits, across.to->traits)) {
            filter_apply(planner, &join->inputs.items[!side], term_map(planner, term, substitute, &across));
            return; /* once for each key would multiply from join to join */
        }
    }
}

static bool sink_into_join(struct planner *planner, struct relation *join, struct term *term)
{
    for (uint32_t side = 0; side < (join->keeps_left ? 1 : 2); side++) {
        if (relation_has_all(join->inputs.items[side], term)) {
            filter_apply(planner, &join->inputs.items[side], term);
            carry_across(planner, join, side, term);
            return true;
        }
    }
    return false;
}

static bool is_plain_key(const struct variable *variable, const void *group)
{
    return relation_has_plain_key(group, variable);
}

/* It must hold for all of a group's rows, or for none. */
static bool passes_group(struct planner *planner, const struct relation *group, struct term *term)
{
    struct constant_test test;

    return !group->always &&
           (term_all_variables(term, is_plain_key, group) ||
            (indexing_read_test(planner, term, &test) && relation_key_for(group, test.variable) != NULL &&
             relation_key_for(group, test.variable)->collation == test.collation));
}

static bool is_alike_in_all_arms(const struct variable *variable, const void *relation)
{
    bool alike = variable->owner == relation;

    for (uint32_t i = 0; alike && i < variable->owner->inputs.count; i++)
        alike = compare_alike(variable->traits, variable->arms[i]->traits);
    return alike;
}

static bool sink_into_union(struct planner *planner, struct relation *relation, struct term *term)
{
    if (!term_all_variables(term, is_alike_in_all_arms, relation))
        return false;
    for (struct substitution in = {0}; in.arm < relation->inputs.count; in.arm++)
        filter_apply(planner, &relation->inputs.items[in.arm], term_map(planner, term, substitute, &in));
    return true;
}

/* False if the term has to stay above the relation. */
static bool sink(struct planner *planner, struct relation *relation, struct term *term)
{
    bool timed = (term->uses & USES_CLOCK) != 0;

    if (relation->kind == RELATION_JOIN)
        return sink_into_join(planner, relation, term);
    if (relation->kind == RELATION_UNION)
        return sink_into_union(planner, relation, term);
    if (relation->kind == RELATION_TOP || (relation->kind == RELATION_SCAN && timed) ||
        (relation->kind == RELATION_GROUP && !passes_group(planner, relation, term)) ||
        (relation->kind <= RELATION_COMPUTE && !relation_can_evaluate(relation, term)))
        return false;
    if (relation->kind > RELATION_COMPUTE || timed)
        filter_apply(planner, &relation->inputs.items[0], term);
    else if (relation->kind == RELATION_SCAN || !sink(planner, relation->inputs.items[0], term))
        PLAN_ADD(planner, relation->filters, term);
    return true;
}

static void add_clock(struct planner *planner, struct relation **slot, struct term *term, uint32_t bound_side)
{
    struct join_key sides = term_sides(planner, term);
    enum comparison comparison = bound_side == 1 ? term->comparison : comparison_mirrored(term->comparison);
    struct sort value = relation_define_sort(planner, slot, sides.sides[!bound_side]);
    struct relation *below = *slot;
    struct relation *clock = relation_wrap(planner, slot, RELATION_CLOCK);

    if (clock == NULL)
        return;
    value.collation = sides.collation;
    PLAN_ADD(planner, clock->order, value);
    PLAN_ADD(planner, clock->filters, term);
    clock->bound = sides.sides[bound_side];
    clock->comparison = comparison;
    if (comparison >= COMPARE_MORE && relation_can_evaluate(below, term))
        PLAN_ADD(planner, below->load_filters, term);
}

static bool is_clock_alone(const struct term *term)
{
    return (term->uses & (USES_CLOCK | USES_VARIABLE)) == USES_CLOCK;
}

void filter_apply(struct planner *planner, struct relation **slot, struct term *conjunct)
{
    struct term **sides = conjunct->operands;
    bool timed = conjunct->kind == TERM_COMPARISON && (is_clock_alone(sides[0]) || is_clock_alone(sides[1])) &&
                 !(sides[0]->uses & sides[1]->uses & USES_CLOCK);
    struct relation *compute = NULL;

    if (!planner_ok(planner) || sink(planner, *slot, conjunct))
        return;
    if (timed && conjunct->comparison == COMPARE_EQUAL) {
        filter_apply(planner, slot, term_compare(planner, sides[0], COMPARE_AT_LEAST, sides[1]));
        filter_apply(planner, slot, term_compare(planner, sides[0], COMPARE_AT_MOST, sides[1]));
    } else if (timed) {
        add_clock(planner, slot, conjunct, is_clock_alone(sides[1]));
    } else if ((compute = relation_wrap(planner, slot, RELATION_COMPUTE)) != NULL) {
        PLAN_ADD(planner, compute->filters, conjunct);
    }
}

// NOLINTEND(misc-no-recursion)

/* The joins for subqueries come first, so that a filter can be carried across them. */
void filter_apply_all(struct planner *planner, struct relation **slot, struct term_list *conjuncts)
{
    for (uint32_t i = 0; i < conjuncts->count; i++) {
        if (conjuncts->items[i] != NULL)
            conjuncts->items[i] = membership_require(planner, slot, conjuncts->items[i]);
    }
    for (uint32_t i = 0; i < conjuncts->count; i++) {
        if (conjuncts->items[i] != NULL)
            filter_apply(planner, slot, conjuncts->items[i]);
    }
}
