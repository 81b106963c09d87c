/* Finds the equalities in a join's condition, and how SQLite would compare their operands
 * (sections 4.2 and 7.1 of its datatype3.html). join.h has the contract. */
#include "server/flow/steps/join.h"

/* Text that spells a number becomes that number; a number becomes its text. */
#define AS_NUMBER "CASE WHEN ($) = CAST(($) AS NUMERIC) THEN CAST(($) AS NUMERIC) ELSE ($) END"
#define AS_TEXT "CASE WHEN typeof($) = 'blob' THEN ($) ELSE CAST(($) AS TEXT) END"

enum collating { COLLATES_NOT, COLLATES_AS_COLUMN, COLLATES_AS_TOLD };

struct operand {
    struct span span;
    unsigned sides; /* a bit for each whose columns it reads */
    int column;     /* of its side, if it is one */
    bool has_affinity;
    enum affinity affinity;
    enum collating collating;
    enum collation collation;
};

static void describe_column(struct operand *operand, const struct flow_column *column, bool gives_affinity)
{
    if (gives_affinity) {
        operand->has_affinity = true;
        operand->affinity = table_affinity_of(type_declaration(column->type));
    }
    if (operand->collating == COLLATES_NOT) {
        operand->collating = COLLATES_AS_COLUMN;
        operand->collation = column->collation;
    }
}

struct reading {
    uint32_t left_count;
    unsigned sides;
};

static void note_side(void *context, uint32_t column, struct buffer *sql)
{
    struct reading *reading = context;

    (void)sql;
    reading->sides |= 1U << (column < reading->left_count ? JOIN_LEFT : JOIN_RIGHT);
}

/* Goes in through whatever passes a collation on. False for what is too involved to be a key. */
static bool describe(struct join *join, const struct expression *expression, struct operand *operand)
{
    struct step *step = &join->step;
    bool plain = true, gives_affinity = true;
    struct error ignored;
    uint32_t column = 0;

    for (;; expression = expression->operands) {
        if (expression->kind == EXPRESSION_COLLATE && operand->collating == COLLATES_NOT) {
            operand->collating = COLLATES_AS_TOLD;
            if (!table_parse_collation(token_unquote(expression->token, step->arena), &operand->collation))
                return false;
        } else if (expression->kind == EXPRESSION_CAST && gives_affinity) {
            const char *declared = arena_copy(step->arena, expression->inner.first->text);
            if (declared == NULL || expression->inner.first + 1 != expression->inner.end)
                return false;
            operand->has_affinity = true;
            operand->affinity = table_affinity_of(declared);
            gives_affinity = false;
        } else if (expression->kind == EXPRESSION_PREFIX && token_is(expression->token, "+")) {
            gives_affinity = false;
        } else if (expression->kind != EXPRESSION_PARENTHESES && expression->kind != EXPRESSION_COLLATE &&
                   expression->kind != EXPRESSION_CAST) {
            break;
        }
        if (expression->operand_count > 1)
            return false;
        plain = plain && expression->kind == EXPRESSION_PARENTHESES;
    }
    if (expression->kind != EXPRESSION_COLUMN ||
        !calculation_find_column(step, &join->joined, expression->qualifier, expression->token, &column, &ignored))
        return span_search(expression->span, "COLLATE") == NULL;
    describe_column(operand, &join->joined.columns[column], gives_affinity);
    if (plain)
        operand->column = (int)(column < step->input->count ? column : column - step->input->count);
    return true;
}

static const char *cast_for(const struct operand *operand, const struct operand *other)
{
    bool is_numeric = operand->has_affinity && operand->affinity >= AFFINITY_NUMERIC;

    if (other->has_affinity && other->affinity >= AFFINITY_NUMERIC && !is_numeric)
        return AS_NUMBER;
    return other->has_affinity && other->affinity == AFFINITY_TEXT && !operand->has_affinity ? AS_TEXT : NULL;
}

/* The operands are in the order written. */
static void add_equality(struct join *join, const struct operand operands[2], bool nulls_match)
{
    struct equality *equality = &join->equalities[join->equality_count++];

    equality->nulls_match = nulls_match;
    equality->collation = operands[operands[1].collating > operands[0].collating].collation;
    for (int i = 0; i < 2; i++) {
        enum join_side side = operands[i].sides == 1U << JOIN_LEFT ? JOIN_LEFT : JOIN_RIGHT;
        equality->operands[side] = operands[i].span;
        equality->columns[side] = operands[i].column;
        equality->casts[side] = cast_for(&operands[i], &operands[!i]);
    }
}

static bool is_equality(const struct expression *term)
{
    if (term->kind != EXPRESSION_OPERATOR || term->operand_count != 2)
        return false;
    if (token_is(term->token, "IS"))
        return token_is(term->token + 1, "NOT") ? token_is(term->token + 2, "DISTINCT")
                                                : !token_is(term->token + 1, "DISTINCT");
    return token_in(term->token, "= ==");
}

static bool read_term(struct join *join, const struct expression *term, struct error *error)
{
    struct step *step = &join->step;
    struct operand operands[2] = {{.column = -1}, {.column = -1}};
    bool is_key = is_equality(term) && join->equality_count < MAX_JOIN_EQUALITIES;
    const struct expression *part = term->operands;

    for (int i = 0; is_key && i < 2; i++, part = part->next) {
        struct reading reading = {step->input->count, 0};
        struct buffer unused = {0};
        bool ok = calculation_render(step, &join->joined, part->span, note_side, &reading, &unused, error);
        buffer_free(&unused);
        if (!ok)
            return false;
        operands[i].span = part->span;
        operands[i].sides = reading.sides;
        is_key = describe(join, part, &operands[i]);
    }
    if (is_key && operands[0].sides != 0 && operands[1].sides != 0 && (operands[0].sides & operands[1].sides) == 0) {
        add_equality(join, operands, token_is(term->token, "IS"));
        return true;
    }
    if (is_key && operands[0].column >= 0 && operands[0].column == operands[1].column) {
        step_fail(step, term->span.first, error, "it compares a column with itself");
        return error_hint(error, "put %.*s. before the one on the right", TEXT_SHOWN(join->alias->text));
    }
    if (join->others == NULL && (join->others = calculation_new(step, &join->joined)) == NULL)
        return error_no_memory(error);
    return calculation_set_condition(join->others, term->span, error);
}

// NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it
static bool read_terms(struct join *join, const struct expression *condition, int depth, struct error *error)
{
    while (condition->kind == EXPRESSION_PARENTHESES && condition->operand_count == 1)
        condition = condition->operands;
    if (condition->kind != EXPRESSION_OPERATOR || !token_is(condition->token, "AND") || depth == MAX_PARENTHESIS_DEPTH)
        return read_term(join, condition, error);
    return read_terms(join, condition->operands, depth + 1, error) &&
           read_terms(join, condition->operands->next, depth + 1, error);
}

static bool read_shared(struct join *join, struct error *error)
{
    const struct step *step = &join->step;
    const struct schema *sides[] = {step->input, &join->right};
    struct span rest = join->shared;

    do {
        struct operand operands[2];
        const struct token *name = NULL;
        if (!step_take_name(step, &rest, &name, error))
            return false;
        if (join->equality_count == MAX_JOIN_EQUALITIES)
            return step_fail(step, name, error, "USING may name %d columns", MAX_JOIN_EQUALITIES);
        for (enum join_side side = JOIN_LEFT; side <= JOIN_RIGHT; side++) {
            uint32_t column = 0;
            if (!calculation_find_column(step, sides[side], NULL, name, &column, error))
                return error_context(error, "on the %s", side == JOIN_LEFT ? "left" : "right");
            operands[side] = (struct operand){{name, name + 1}, 1U << side, .column = (int)column};
            describe_column(&operands[side], &sides[side]->columns[column], true);
        }
        add_equality(join, operands, false);
    } while (span_take(&rest, ","));
    return span_empty(rest) || step_expect(step, rest.first, "a comma", error);
}

bool join_read_condition(struct join *join, struct error *error)
{
    struct step *step = &join->step;

    for (uint32_t i = 0; i < step->input->count; i++) {
        const struct flow_column *column = &step->input->columns[i];
        if (!column->hidden && column->qualifier != NULL && token_spells(join->alias, text_of(column->qualifier))) {
            step_fail(step, join->alias, error, "both sides are called \"%s\"", column->qualifier);
            return error_hint(error, "give this one another name with AS");
        }
    }
    schema_copy(&join->joined, step->input, step->arena);
    join->joined.from_panes = step->input->from_panes || join->right.from_panes;
    for (uint32_t i = 0; !step->arena->failed && i < join->right.count; i++)
        schema_add(&join->joined, join->right.columns[i], step->arena);
    if (step->arena->failed)
        return error_no_memory(error);
    if (span_empty(join->on))
        return span_empty(join->shared) || read_shared(join, error);
    const struct expression *condition = calculation_parse(step, join->on, error);
    return condition != NULL && read_terms(join, condition, 0, error) &&
           (join->others == NULL || calculation_finish(join->others, error));
}
