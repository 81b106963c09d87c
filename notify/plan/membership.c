/* IN and EXISTS need no operator of their own: each is a join with the distinct keys of its subquery. */
#include "notify/plan/planner.h"

struct subquery {
    struct selection selection;
    struct key_list keys; /* the outer side first */
    struct relation *group;
};

static struct span select_of(struct planner *planner, const struct expression *origin)
{
    struct buffer sql = {0};

    if (span_is_select(origin->inner))
        return origin->inner;
    buffer_append_string(&sql, "SELECT * FROM ");
    for (const struct token *token = origin->inner.first; token < origin->inner.end; token++)
        buffer_append(&sql, token->text.bytes, token->text.size);
    return planner_scan(planner, &sql);
}

static bool build(struct planner *planner, const struct term *term, struct subquery *subquery)
{
    struct select_context context = {term->operand_count > 0 ? SELECT_IS_SET : SELECT_EXISTS, term->names->ctes,
                                     term->names, &subquery->keys};

    return select_build(planner, select_of(planner, term->origin), context, &subquery->selection);
}

static void match_values(struct planner *planner, const struct term *term, struct subquery *subquery)
{
    const struct named_list *columns = &subquery->selection.columns;

    for (uint32_t i = 0; term->operand_count > 0 && i < columns->count; i++) {
        struct term *value = term->operands[0];
        value = value->kind == TERM_ROW ? value->operands[MIN(i, value->operand_count - 1)] : value;
        term_add_key(planner, term_compare(planner, value, COMPARE_EQUAL, columns->items[i].term), false,
                     &subquery->keys);
    }
}

static bool group_by_keys(struct planner *planner, struct subquery *subquery)
{
    struct sort_list sorts = {0};

    for (uint32_t i = 0; i < subquery->keys.count; i++) {
        struct join_key *key = &subquery->keys.items[i];
        key->sides[1] = relation_define(planner, &subquery->selection.root, key->sides[1]);
        PLAN_ADD(planner, sorts, (struct sort){key->sides[1]->variable, .collation = key->collation});
    }
    if ((subquery->group = grouping_add(planner, &subquery->selection, &sorts)) != NULL)
        subquery->group->any_spelling = true;
    return planner_ok(planner);
}

/* Gives a term that is NULL just where a row has no match. */
static struct term *join_matches(struct planner *planner, struct relation **slot, const struct term *term,
                                 bool keeps_left)
{
    struct subquery subquery = {0};

    if (!build(planner, term, &subquery))
        return &planner->stand_in;
    match_values(planner, term, &subquery);
    if (!group_by_keys(planner, &subquery))
        return &planner->stand_in;
    struct term *mark = subquery.keys.count > 0
                            ? subquery.keys.items[0].sides[1]
                            : relation_define(planner, &subquery.selection.root, term_make(planner, "1"));
    relation_join(planner, slot, subquery.selection.root, &subquery.keys, keeps_left);
    return mark;
}

/* Gives a term that is NULL where the set is empty, and otherwise says whether it holds a NULL. */
static struct term *join_nulls(struct planner *planner, struct relation **slot, const struct term *term)
{
    struct subquery subquery = {0};

    if (!build(planner, term, &subquery) || !group_by_keys(planner, &subquery))
        return &planner->stand_in;
    struct term *value = subquery.selection.columns.items[0].term;
    struct term *rows = grouping_add_call(planner, subquery.group, (struct call){.kind = AGGREGATE_ROWS},
                                          term_make(planner, "count(*)"));
    struct term *values =
        grouping_add_call(planner, subquery.group, (struct call){AGGREGATE_COUNT, .argument.variable = value->variable},
                          term_make(planner, "count($)", value));
    struct term *has_null =
        relation_define(planner, &subquery.selection.root, term_make(planner, "$ > $", rows, values));
    relation_join(planner, slot, subquery.selection.root, &subquery.keys, true);
    return has_null;
}

// NOLINTBEGIN(misc-no-recursion): one may be in the operand of another, and SQLite has bounded the depth

static struct term *with_plain_operand(struct planner *planner, struct relation **slot, struct term *term)
{
    struct term draft = *term;
    struct term *operand = term->operand_count > 0 ? membership_lower(planner, slot, term->operands[0]) : NULL;

    draft.operands = &operand;
    return term_finish(planner, &draft);
}

static struct term *lower(struct planner *planner, struct term *term, void *slot)
{
    if (!planner_ok(planner) || !(term->uses & USES_SUBQUERY))
        return term;
    if (term->kind != TERM_MEMBERSHIP)
        return NULL;
    if (term->operand_count == 0)
        return term_make(planner, "$ IS NOT NULL", join_matches(planner, slot, term, true));
    if (term->operands[0]->kind == TERM_ROW)
        return planner_refuse(planner, "a row value with IN has an operator only as a plain condition");
    if ((term = with_plain_operand(planner, slot, term))->kind != TERM_MEMBERSHIP)
        return term;
    struct term *match = join_matches(planner, slot, term, true);
    struct term *has_null = join_nulls(planner, slot, term);
    struct term *is_in = term_make(
        planner, "CASE WHEN $ IS NOT NULL THEN 1 WHEN $ IS NULL THEN 0 WHEN $ IS NULL OR $ THEN NULL ELSE 0 END", match,
        has_null, term->operands[0], has_null);
    is_in = term->origin->negated ? term_make(planner, "NOT $", is_in) : is_in;
    return term->traits.strength == COLLATED_BY_NAME ? term_collated(planner, is_in, term->traits.collation) : is_in;
}

struct term *membership_lower(struct planner *planner, struct relation **slot, struct term *term)
{
    return term_map(planner, term, lower, slot);
}

// NOLINTEND(misc-no-recursion)

struct term *membership_require(struct planner *planner, struct relation **slot, struct term *conjunct)
{
    if (conjunct->kind != TERM_MEMBERSHIP || conjunct->origin->negated)
        return membership_lower(planner, slot, conjunct);
    conjunct = with_plain_operand(planner, slot, conjunct);
    if (planner_ok(planner))
        join_matches(planner, slot, conjunct, false);
    return NULL;
}
