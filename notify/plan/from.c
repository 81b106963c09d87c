/* Joins the sources of a FROM clause, in an order that gives each join a key. */
#include "notify/plan/planner.h"

static bool is_shared(const struct source *source, struct text name)
{
    bool shared = source->natural;

    for (struct span list = source->using, item; !shared && span_next_item(&list, &item);)
        shared = token_spells(item.first, name);
    return shared;
}

static struct term *find_earlier(struct planner *planner, const struct names *names, uint32_t count, struct text name)
{
    for (uint32_t i = 0; i < count && planner_ok(planner); i++) {
        const struct named_list *columns = &names->sources.items[i].selection.columns;
        planner_spend(planner, columns->count);
        for (uint32_t at = 0; at < columns->count; at++) {
            if (text_equal_nocase(columns->items[at].name, name))
                return columns->items[at].term;
        }
    }
    return NULL;
}

void from_merge_columns(struct planner *planner, const struct names *names)
{
    for (uint32_t i = 1; i < names->sources.count; i++) {
        struct source *source = &names->sources.items[i];
        for (uint32_t at = 0; at < source->selection.columns.count; at++) {
            struct named *column = &source->selection.columns.items[at];
            struct term *earlier =
                is_shared(source, column->name) ? find_earlier(planner, names, i, column->name) : NULL;
            if (earlier == NULL)
                continue;
            column->merged = true;
            term_split(planner, term_compare(planner, earlier, COMPARE_EQUAL, column->term), &source->conditions);
        }
    }
}

void from_bind(struct planner *planner, const struct names *names, struct term_list *conjuncts)
{
    for (uint32_t i = 0; i < names->sources.count; i++) {
        struct source *source = &names->sources.items[i];
        if (!span_empty(source->on))
            term_split(planner, bind_span(planner, names, source->on), &source->conditions);
        for (uint32_t at = 0; !source->left && at < source->conditions.count; at++)
            PLAN_ADD(planner, *conjuncts, source->conditions.items[at]);
    }
}

static bool is_side(const struct term *term, const struct relation *relation)
{
    return (term->uses & (USES_VARIABLE | USES_CLOCK | USES_SUBQUERY)) == USES_VARIABLE &&
           relation_has_all(relation, term);
}

/* Moves the equalities of a left and a right side from `terms` to `keys`. */
static void take_keys(struct planner *planner, const struct relation *left, const struct relation *right,
                      struct term_list *terms, struct key_list *keys)
{
    for (uint32_t i = 0; i < terms->count; i++) {
        const struct term *term = terms->items[i];
        for (uint32_t swapped = 0; term != NULL && term_is_equality(term) && swapped < 2; swapped++) {
            if (is_side(term->operands[swapped], left) && is_side(term->operands[!swapped], right)) {
                term_add_key(planner, term, swapped, keys);
                terms->items[i] = NULL;
            }
        }
    }
}

static bool is_on_either_side(const struct variable *variable, const void *context)
{
    const struct relation *const *sides = context;

    return relation_has(sides[0], variable) || relation_has(sides[1], variable);
}

/* A left join waits for every source that its conditions name. */
static bool is_ready(const struct selection *joined, const struct source *source)
{
    const struct relation *sides[] = {joined->root, source->selection.root};

    for (uint32_t i = 0; i < source->conditions.count; i++) {
        const struct term *term = source->conditions.items[i];
        if (term != NULL && !term_all_variables(term, is_on_either_side, sides))
            return false;
    }
    return true;
}

/* Whether a row of the other side has at most one partner on this one. */
static bool keys_cover(const struct key_list *keys, uint32_t side, const struct sort_list *identity)
{
    for (uint32_t i = 0; i < identity->count; i++) {
        const struct sort *part = &identity->items[i];
        bool covered = false;
        for (const struct join_key *key = keys->items; key < keys->items + keys->count; key++) {
            covered = covered || (key->sides[side]->variable == part->variable &&
                                  (key->collation == part->collation || key->collation == COLLATION_BINARY));
        }
        if (!covered)
            return false;
    }
    return true;
}

static void add_source(struct planner *planner, struct selection *joined, struct source *source,
                       const struct key_list *keys)
{
    struct selection *right = &source->selection;
    struct term_list residual = {0};

    for (uint32_t i = 0; source->left && i < source->conditions.count; i++) {
        struct term *term = source->conditions.items[i];
        if (term != NULL && !(term->uses & USES_SUBQUERY) && relation_has_all(right->root, term))
            filter_apply(planner, &right->root, term);
        else if (term != NULL)
            PLAN_ADD(planner, residual, term);
    }
    struct relation *join = relation_join(planner, &joined->root, right->root, keys, source->left);
    if (join != NULL)
        join->filters = residual;
    source->placed = true;
    if (keys_cover(keys, 1, &right->identity))
        return;
    if (!source->left && keys_cover(keys, 0, &joined->identity))
        joined->identity = (struct sort_list){0};
    sorts_append(planner, &joined->identity, &right->identity);
    sorts_append(planner, &joined->order, &right->order);
}

static bool join_next(struct planner *planner, const struct names *names, struct term_list *conjuncts,
                      struct selection *joined)
{
    for (uint32_t i = 1; i < names->sources.count; i++) {
        struct source *source = &names->sources.items[i];
        struct key_list keys = {0};
        if (source->placed || (source->left && !is_ready(joined, source)))
            continue;
        take_keys(planner, joined->root, source->selection.root, source->left ? &source->conditions : conjuncts, &keys);
        if (keys.count > 0 || source->selection.identity.count == 0) { /* the latter is a total: one row */
            add_source(planner, joined, source, &keys);
            return true;
        }
    }
    return false;
}

void from_build(struct planner *planner, const struct names *names, struct term_list *conjuncts,
                struct selection *selection)
{
    const struct selection *first = &names->sources.items[0].selection;

    selection->root = first->root;
    selection->sorted = first->sorted && names->sources.count == 1;
    sorts_append(planner, &selection->identity, &first->identity);
    sorts_append(planner, &selection->order, &first->order);
    for (uint32_t i = 1; planner_ok(planner) && i < names->sources.count; i++) {
        if (!join_next(planner, names, conjuncts, selection))
            planner_refuse(planner, "it has a join without an = between its two sides");
    }
    filter_apply_all(planner, &selection->root, conjuncts);
}
