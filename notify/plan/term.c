/* Making, comparing and writing out terms; planner.h has the contracts. */
#include "notify/plan/planner.h"

#include <stdarg.h>

#define MAX_MADE_OPERANDS 4
#define TERM_EFFORT 64

// NOLINTBEGIN(misc-no-recursion): terms nest, and SQLite has bounded their depth

struct term *term_finish(struct planner *planner, const struct term *draft)
{
    struct term *term = ARENA_NEW(&planner->arena, struct term, 1);
    struct term **operands = ARENA_NEW(&planner->arena, struct term *, draft->operand_count);

    if (term == NULL || operands == NULL)
        return &planner->stand_in;
    planner_spend(planner, TERM_EFFORT + draft->operand_count);
    *term = *draft;
    term->operands = operands;
    term->uses = term->own_uses;
    for (uint32_t i = 0; i < term->operand_count; i++) {
        operands[i] = draft->operands[i];
        term->uses |= operands[i]->uses;
        if (term->compares && operands[i]->traits.doubtful)
            return planner_refuse(planner, "it compares a column whose type differs between the parts of a UNION ALL");
    }
    if (term->takes_json && (term->uses & USES_JSON_VARIABLE))
        return planner_refuse(planner, "it builds JSON from the JSON of a subquery or group");
    return term;
}

struct term *term_of(struct planner *planner, struct variable *variable, struct traits traits)
{
    unsigned uses = USES_VARIABLE | (variable->is_json ? USES_JSON | USES_JSON_VARIABLE : 0);

    return term_finish(planner,
                       &(struct term){TERM_VARIABLE, .own_uses = uses, .traits = traits, .variable = variable});
}

struct term *term_parenthesised(struct planner *planner, const struct term *term)
{
    struct term draft = *term;

    draft.parenthesised = term->kind != TERM_VARIABLE && term->kind != TERM_CONSTANT && term->kind != TERM_CALL &&
                          term->kind != TERM_ROW && term->kind != TERM_AGGREGATE;
    return term_finish(planner, &draft);
}

struct term *term_make(struct planner *planner, const char *pattern, ...)
{
    struct term *operands[MAX_MADE_OPERANDS];
    char *copy = arena_copy(&planner->arena, text_of(pattern));
    struct term draft = {.pattern = {copy, strlen(pattern)}, .operands = operands};
    va_list arguments;

    va_start(arguments, pattern);
    for (size_t i = 0; copy != NULL && i < draft.pattern.size; i++) {
        if (copy[i] != '$')
            continue;
        copy[i] = '\0';
        operands[draft.operand_count++] = term_parenthesised(planner, va_arg(arguments, struct term *));
    }
    va_end(arguments);
    draft.kind = draft.operand_count == 0 ? TERM_CONSTANT : TERM_OTHER;
    draft.parenthesised = draft.operand_count > 0;
    return copy ? term_finish(planner, &draft) : &planner->stand_in;
}

struct term *term_compare(struct planner *planner, struct term *left, enum comparison comparison, struct term *right)
{
    static const char *const patterns[] = {"$ = $", "$ < $", "$ <= $", "$ > $", "$ >= $"};
    struct term draft = *term_make(planner, patterns[comparison], left, right);

    draft.kind = draft.operand_count == 2 ? TERM_COMPARISON : draft.kind;
    draft.comparison = comparison;
    draft.compares = true;
    return term_finish(planner, &draft);
}

enum comparison comparison_mirrored(enum comparison comparison)
{
    static const enum comparison mirrored[] = {COMPARE_EQUAL, COMPARE_MORE, COMPARE_AT_LEAST, COMPARE_LESS,
                                               COMPARE_AT_MOST};

    return mirrored[comparison];
}

static bool is_numeric(struct traits traits)
{
    return traits.has_affinity && traits.affinity >= AFFINITY_NUMERIC;
}

/* The rules are in "Datatypes In SQLite", 4.2 and 7.1. */
struct term *term_converted(struct planner *planner, struct term *term, struct traits other)
{
    if (is_numeric(other) && !is_numeric(term->traits))
        return term_make(planner, "weir_numeric($)", term);
    if (other.has_affinity && other.affinity == AFFINITY_TEXT && !term->traits.has_affinity)
        return term_make(planner, "weir_text($)", term);
    return term_without_collation(term);
}

struct join_key term_sides(struct planner *planner, const struct term *comparison)
{
    if (comparison->operand_count != 2)
        return (struct join_key){{&planner->stand_in, &planner->stand_in}, COLLATION_BINARY};
    struct term *left = comparison->operands[0];
    struct term *right = comparison->operands[1];
    const struct term *decides = right->traits.strength > left->traits.strength ? right : left;

    return (struct join_key){
        {term_converted(planner, left, right->traits), term_converted(planner, right, left->traits)},
        decides->traits.collation};
}

void term_add_key(struct planner *planner, const struct term *equality, bool swapped, struct key_list *keys)
{
    struct join_key key = term_sides(planner, equality);

    PLAN_ADD(planner, *keys, (struct join_key){{key.sides[swapped], key.sides[!swapped]}, key.collation});
}

struct term *term_collated(struct planner *planner, struct term *term, enum collation collation)
{
    char pattern[32];

    stpcpy(stpcpy(pattern, "$ COLLATE "), table_collation_name(collation));
    struct term draft = *term_make(planner, pattern, term);
    draft.kind = draft.operand_count == 1 ? TERM_COLLATE : draft.kind;
    draft.traits = term->traits;
    draft.traits.strength = COLLATED_BY_NAME;
    draft.traits.collation = collation;
    return term_finish(planner, &draft);
}

struct term *term_without_collation(struct term *term)
{
    while (term->kind == TERM_COLLATE)
        term = term->operands[0];
    return term;
}

bool term_equal(const struct term *a, const struct term *b)
{
    if (a->kind != b->kind || a->operand_count != b->operand_count || a->variable != b->variable ||
        a->traits.strength != b->traits.strength || (a->kind == TERM_MEMBERSHIP && a->origin != b->origin) ||
        !(a->kind == TERM_CONSTANT ? text_equal : text_equal_nocase)(a->pattern, b->pattern))
        return false;
    for (uint32_t i = 0; i < a->operand_count; i++) {
        if (!term_equal(a->operands[i], b->operands[i]))
            return false;
    }
    return true;
}

struct term *term_map(struct planner *planner, struct term *term, term_replace_fn *replace, void *context)
{
    struct term *replaced = replace(planner, term, context);
    struct term draft = *term;

    if (replaced != NULL || term->operand_count == 0)
        return replaced ? replaced : term;
    if ((draft.operands = ARENA_NEW(&planner->arena, struct term *, term->operand_count)) == NULL)
        return &planner->stand_in;
    for (uint32_t i = 0; i < term->operand_count; i++)
        draft.operands[i] = term_map(planner, term->operands[i], replace, context);
    return term_finish(planner, &draft);
}

bool term_all_variables(const struct term *term, bool (*holds)(const struct variable *, const void *),
                        const void *context)
{
    for (uint32_t i = 0; (term->uses & USES_VARIABLE) && i < term->operand_count; i++) {
        if (!term_all_variables(term->operands[i], holds, context))
            return false;
    }
    return term->kind != TERM_VARIABLE || holds(term->variable, context);
}

static bool is_equality_of_rows(const struct term *term)
{
    return term->origin != NULL && term->origin->kind == EXPRESSION_OPERATOR && token_in(term->origin->token, "= ==") &&
           term->operands[0]->kind == TERM_ROW && term->operands[1]->kind == TERM_ROW &&
           term->operands[0]->operand_count == term->operands[1]->operand_count;
}

void term_split(struct planner *planner, struct term *condition, struct term_list *conjuncts)
{
    struct term **operands = condition->operands;

    if (condition->kind == TERM_AND) {
        term_split(planner, operands[0], conjuncts);
        term_split(planner, operands[1], conjuncts);
    } else if (condition->kind == TERM_BETWEEN) {
        struct term *lower = term_compare(planner, operands[0], COMPARE_AT_LEAST, operands[1]);
        struct term *upper = term_compare(planner, operands[0], COMPARE_AT_MOST, operands[2]);
        PLAN_ADD(planner, *conjuncts, lower);
        PLAN_ADD(planner, *conjuncts, upper);
    } else if (is_equality_of_rows(condition)) {
        for (uint32_t i = 0; i < operands[0]->operand_count; i++)
            term_split(planner,
                       term_compare(planner, operands[0]->operands[i], COMPARE_EQUAL, operands[1]->operands[i]),
                       conjuncts);
    } else {
        PLAN_ADD(planner, *conjuncts, condition);
    }
}

/* The column has the variable's affinity and collation. A + takes the first away, and a function both. */
static void render_column(uint32_t position, struct traits traits, struct buffer *out)
{
    if (traits.strength == COLLATED_NOT && traits.has_affinity)
        buffer_printf(out, "CAST(coalesce(c%u, NULL) AS %s)", position, table_affinity_name(traits.affinity));
    else if (traits.strength == COLLATED_NOT)
        buffer_printf(out, "coalesce(c%u, NULL)", position);
    else if (traits.strength == COLLATED_BY_NAME)
        buffer_printf(out, "(%sc%u COLLATE %s)", traits.has_affinity ? "" : "+", position,
                      table_collation_name(traits.collation));
    else
        buffer_printf(out, traits.has_affinity ? "c%u" : "(+c%u)", position);
}

static void render(struct planner *planner, const struct term *term, bool parenthesised, struct variable_list *inputs,
                   struct buffer *out)
{
    const struct variable *variable = term->variable;

    planner_spend(planner, term->pattern.size);
    if (term->kind == TERM_VARIABLE && inputs != NULL) {
        render_column(variable_position(planner, inputs, term->variable), term->traits, out);
    } else if (term->kind == TERM_VARIABLE && variable->name.size == 0 && variable->definition != NULL) {
        render(planner, variable->definition, variable->definition->parenthesised, NULL, out);
    } else if (term->kind == TERM_VARIABLE) {
        buffer_append(out, variable->name.bytes, variable->name.size);
    } else {
        buffer_append_string(out, parenthesised ? "(" : "");
        for (size_t at = 0, next = 0; at < term->pattern.size; at++) {
            const struct term *operand = term->pattern.bytes[at] == '\0' ? term->operands[next++] : NULL;
            if (operand != NULL)
                render(planner, operand, operand->parenthesised, inputs, out);
            else
                buffer_append_byte(out, term->pattern.bytes[at]);
        }
        buffer_append_string(out, parenthesised ? ")" : "");
    }
}

// NOLINTEND(misc-no-recursion)

void term_render(struct planner *planner, const struct term *term, struct variable_list *inputs, struct buffer *out)
{
    render(planner, term, false, inputs, out);
}
