/* Plans UNION ALL; planner.h has the contract. */
#include "base/number.h"
#include "notify/plan/planner.h"

#define TEXT_FUNCTIONS "lower upper substr trim ltrim rtrim printf format hex typeof date time datetime strftime"
#define NUMBER_FUNCTIONS "count sum total avg abs round length unixepoch julianday"

struct uniting {
    struct selection *members;
    uint32_t count;
    struct relation *relation;
};

static struct variable *add_variable(struct planner *planner, const struct uniting *uniting, struct traits traits)
{
    struct variable **arms = ARENA_NEW(&planner->arena, struct variable *, uniting->count);
    struct variable *variable = relation_add_variable(planner, uniting->relation, traits);

    variable->arms = arms;
    return planner_ok(planner) ? variable : NULL;
}

static bool is_null(const struct variable *variable)
{
    return variable->definition != NULL && text_is(variable->definition->pattern, "NULL");
}

static int class_of(struct traits traits)
{
    return traits.has_affinity ? (int)MIN(traits.affinity, AFFINITY_NUMERIC) : -1;
}

/* Whether its values would stay as they are in a column of that class. For arithmetic, 1.0 may still become 1. */
static bool suits_class(const struct term *term, int class)
{
    const struct term *definition = term->variable->definition;
    const struct expression *origin = definition ? definition->origin : NULL;

    if (class <= AFFINITY_BLOB || term->traits.has_affinity)
        return class <= AFFINITY_BLOB || class_of(term->traits) == class;
    if (origin == NULL || origin->token == NULL)
        return false;
    if (origin->kind == EXPRESSION_CONSTANT)
        return origin->token->kind == (class == AFFINITY_TEXT ? TOKEN_STRING : TOKEN_NUMBER);
    if (origin->kind == EXPRESSION_CALL)
        return token_in(origin->token, class == AFFINITY_TEXT ? TEXT_FUNCTIONS : NUMBER_FUNCTIONS);
    if (origin->kind == EXPRESSION_PREFIX)
        return class != AFFINITY_TEXT && token_is(origin->token, "-");
    return origin->kind == EXPRESSION_OPERATOR && token_in(origin->token, class == AFFINITY_TEXT ? "||" : "+ - * / %");
}

/* Inside another query, SQLite may give a column the affinity and collation of any of its parts. */
static void check_nested(struct variable *variable, const struct uniting *uniting, uint32_t column)
{
    struct traits first = uniting->members[0].columns.items[column].term->traits;
    bool any_real = false;

    for (uint32_t i = 0; i < uniting->count; i++) {
        const struct term *term = uniting->members[i].columns.items[column].term;
        if (is_null(term->variable))
            continue;
        any_real = any_real || (term->traits.has_affinity && term->traits.affinity == AFFINITY_REAL);
        variable->traits.doubtful =
            variable->traits.doubtful || term->traits.doubtful || class_of(term->traits) != class_of(first);
        /* If SQLite stores the rows on their way, it converts them; otherwise not. */
        if (!suits_class(term, class_of(first)) ||
            (first.has_affinity && first.affinity > AFFINITY_TEXT && term->traits.fractional && !first.fractional))
            variable->refusal = "the parts of a UNION ALL inside it differ in a column's type";
        if (term->traits.collation != first.collation ||
            (term->traits.strength == COLLATED_BY_NAME) != (first.strength == COLLATED_BY_NAME))
            variable->refusal = "the parts of a UNION ALL inside it differ in collation";
    }
    if (any_real && !variable->traits.fractional)
        variable->refusal = "a UNION ALL inside it mixes a REAL column with other values";
}

static void unite_column(struct planner *planner, const struct uniting *uniting, uint32_t column, bool nested,
                         struct selection *selection)
{
    struct named first = uniting->members[0].columns.items[column];
    struct variable *variable = add_variable(planner, uniting, first.term->traits);

    if (variable == NULL)
        return;
    struct traits *traits = &variable->traits;
    *traits = nested ? *traits : traits_beside_text(*traits);
    traits->rowid = false;
    traits->fractional = true;
    for (uint32_t i = 0; i < uniting->count; i++) {
        const struct term *term = uniting->members[i].columns.items[column].term;
        variable->arms[i] = term->variable;
        variable->is_json = variable->is_json || term->variable->is_json;
        traits->fractional = traits->fractional && (term->traits.fractional || is_null(term->variable));
        traits->one_kind = traits->one_kind && term->traits.one_kind && term->traits.has_affinity &&
                           term->traits.affinity == traits->affinity;
        if (traits->strength == COLLATED_NOT) { /* ORDER BY takes the first collation that there is */
            traits->strength = traits_beside_text(term->traits).strength;
            traits->collation = traits_beside_text(term->traits).collation;
        }
    }
    if (nested)
        check_nested(variable, uniting, column);
    variable->name = first.name.size > 0 ? first.name : text_of("\"\"");
    first.term = term_of(planner, variable, *traits);
    PLAN_ADD(planner, selection->columns, first);
}

/* A variable that is `value` in one member, and NULL in the others. */
static struct variable *pad(struct planner *planner, const struct uniting *uniting, uint32_t member,
                            struct variable *value)
{
    planner_spend(planner, uniting->relation->own.count);
    for (uint32_t i = 0; i < uniting->relation->own.count; i++) {
        struct variable *earlier = uniting->relation->own.items[i];
        if (earlier->name.size == 0 && earlier->arms[member] == value)
            return earlier;
    }
    struct variable *variable = add_variable(planner, uniting, value->traits);
    for (uint32_t i = 0; variable != NULL && i < uniting->count; i++) {
        variable->arms[i] =
            i == member ? value
                        : relation_define(planner, &uniting->members[i].root, term_make(planner, "NULL"))->variable;
    }
    return variable;
}

static void add_padded(struct planner *planner, const struct uniting *uniting, uint32_t member,
                       const struct sort_list *sorts, struct sort_list *united)
{
    for (uint32_t i = 0; planner_ok(planner) && i < sorts->count; i++) {
        struct sort sort = sorts->items[i];
        sort.variable = pad(planner, uniting, member, sort.variable);
        PLAN_ADD(planner, *united, sort);
    }
}

static void add_member_number(struct planner *planner, const struct uniting *uniting, struct selection *selection)
{
    struct variable *number = add_variable(planner, uniting, (struct traits){.one_kind = true});

    for (uint32_t i = 0; number != NULL && i < uniting->count; i++) {
        char digits[NUMBER_TEXT_BYTES];
        number_format_integer(i, digits);
        number->arms[i] = relation_define(planner, &uniting->members[i].root, term_make(planner, digits))->variable;
    }
    PLAN_ADD(planner, selection->identity, (struct sort){.variable = number});
    PLAN_ADD(planner, selection->order, (struct sort){.variable = number});
}

void union_build(struct planner *planner, struct selection *members, uint32_t count, bool nested,
                 struct selection *selection)
{
    struct uniting uniting = {members, count, selection->root = relation_new(planner, RELATION_UNION)};

    for (uint32_t i = 1; i < count; i++) {
        if (members[i].columns.count != members[0].columns.count)
            planner_refuse(planner, "the planner cannot read its columns");
    }
    for (uint32_t column = 0; planner_ok(planner) && column < members[0].columns.count; column++)
        unite_column(planner, &uniting, column, nested, selection);
    if (!planner_ok(planner))
        return;
    add_member_number(planner, &uniting, selection);
    for (uint32_t i = 0; i < count; i++) {
        add_padded(planner, &uniting, i, &members[i].identity, &selection->identity);
        add_padded(planner, &uniting, i, &members[i].order, &selection->order);
    }
    for (uint32_t i = 0; i < count; i++)
        relation_add_input(planner, uniting.relation, members[i].root);
}
