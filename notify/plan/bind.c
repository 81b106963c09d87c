/* Makes an expression into a term, and works out its traits; planner.h has the contracts. */
#include "notify/plan/planner.h"

#define COMPARING_OPERATORS "= == != <> < <= > >= IS"

static bool needs_blank(const struct buffer *pattern, const struct token *token, bool is_call)
{
    return pattern->size > 0 && !token_is(token - 1, "(") && !token_in(token, ") ,") &&
           !(is_call && pattern->size == token[-1].text.size);
}

static struct text pattern_of(struct planner *planner, const struct expression *expression)
{
    const struct expression *operand = expression->operands;
    bool is_call = expression->kind == EXPRESSION_CALL || expression->kind == EXPRESSION_CAST;
    struct buffer pattern = {0};

    for (const struct token *token = expression->span.first; token < expression->span.end;) {
        buffer_append_string(&pattern, needs_blank(&pattern, token, is_call) ? " " : "");
        if (operand != NULL && token == operand->span.first) {
            buffer_append_byte(&pattern, '\0');
            token = operand->span.end;
            operand = operand->next;
        } else {
            buffer_append(&pattern, token->text.bytes, token->text.size);
            token++;
        }
    }
    return planner_keep(planner, &pattern);
}

static void classify_constant(struct term *draft)
{
    const struct token *token = draft->origin->token;

    draft->kind = TERM_CONSTANT;
    draft->own_uses = token->kind == TOKEN_WORD && !token_is(token, "NULL") ? USES_CLOCK : 0;
    draft->traits.one_kind = true;
    draft->traits.fractional = token->kind == TOKEN_NUMBER && memchr(token->text.bytes, '.', token->text.size) != NULL;
}

static bool has_row(const struct term *draft)
{
    return draft->operands[0]->kind == TERM_ROW || draft->operands[draft->operand_count - 1]->kind == TERM_ROW;
}

static void classify_operator(struct term *draft)
{
    static const char *const comparisons[] = {"= ==", "<", "<=", ">", ">="};
    const struct token *token = draft->origin->token;

    draft->kind = token_is(token, "AND") ? TERM_AND : token_is(token, "OR") ? TERM_OR : TERM_OTHER;
    draft->compares = token_in(token, COMPARING_OPERATORS);
    draft->own_uses = token_is(token, "->") ? USES_JSON : 0;
    draft->traits.one_kind = !token_in(token, "+ - * / % ->>");
    draft->traits.fractional =
        token_in(token, "+ - * /") &&
        (draft->operands[0]->traits.fractional || draft->operands[draft->operand_count - 1]->traits.fractional);
    for (enum comparison comparison = COMPARE_EQUAL; comparison <= COMPARE_AT_LEAST && !has_row(draft); comparison++) {
        if (token_in(token, comparisons[comparison])) {
            draft->kind = TERM_COMPARISON;
            draft->comparison = comparison;
        }
    }
}

static void classify_prefix(struct term *draft)
{
    const struct token *token = draft->origin->token;
    struct traits operand = draft->operands[0]->traits;

    draft->kind = token_is(token, "NOT") ? TERM_NOT : TERM_OTHER;
    draft->traits.fractional = token_in(token, "+ -") && operand.fractional;
    if (token_is(token, "+")) {
        draft->traits.strength = operand.strength;
        draft->traits.collation = operand.collation;
    }
}

static void classify_cast(struct planner *planner, struct term *draft)
{
    struct traits operand = draft->operands[0]->traits;
    struct buffer type = {0};

    for (const struct token *token = draft->origin->inner.first; token < draft->origin->inner.end; token++) {
        const char *gap = token[-1].text.bytes + token[-1].text.size;
        if (type.size > 0 && gap + strspn(gap, BLANKS) < token->text.bytes) /* SQLite reads it as part of the type */
            planner_refuse(planner, "it has a comment inside the name of a type");
        buffer_printf(&type, "%.*s ", (int)token->text.size, token->text.bytes);
    }
    buffer_append_byte(&type, ' '); /* unlike a column without a type, a CAST without one is NUMERIC */
    enum affinity affinity = table_affinity_of(planner_keep(planner, &type).bytes);
    draft->traits = (struct traits){true,
                                    affinity,
                                    operand.strength,
                                    operand.collation,
                                    .one_kind = affinity != AFFINITY_NUMERIC,
                                    .fractional = affinity == AFFINITY_REAL};
}

static void classify(struct planner *planner, struct term *draft)
{
    const struct expression *origin = draft->origin;
    struct term *first = draft->operands[0];

    /* These two pass a column's collation on. */
    if ((origin->kind == EXPRESSION_PREFIX || origin->kind == EXPRESSION_CAST) && first->kind == TERM_VARIABLE)
        draft->operands[0] = term_of(planner, first->variable, traits_beside_text(first->traits));
    switch (origin->kind) {
    case EXPRESSION_PREFIX:
        classify_prefix(draft);
        break;
    case EXPRESSION_OPERATOR:
        classify_operator(draft);
        break;
    case EXPRESSION_CAST:
        classify_cast(planner, draft);
        break;
    case EXPRESSION_COLLATE:
        draft->kind = TERM_COLLATE;
        draft->traits = draft->operands[0]->traits;
        draft->traits.strength = COLLATED_BY_NAME;
        if (!table_parse_collation(token_unquote(origin->token, &planner->arena), &draft->traits.collation))
            planner_refuse(planner, "it names an unknown collation");
        break;
    case EXPRESSION_BETWEEN:
    case EXPRESSION_IN_LIST:
        draft->compares = true;
        if (!origin->negated && !has_row(draft))
            draft->kind = origin->kind == EXPRESSION_BETWEEN ? TERM_BETWEEN : TERM_IN_LIST;
        break;
    default: /* a row, or a CASE */
        draft->kind = origin->kind == EXPRESSION_PARENTHESES ? TERM_ROW : TERM_OTHER;
        draft->compares = !token_is(origin->span.first + 1, "WHEN");
    }
}

// NOLINTBEGIN(misc-no-recursion): expressions nest, and SQLite has bounded their depth

static bool is_empty_list(const struct expression *expression)
{
    return expression->kind == EXPRESSION_IN_LIST && expression->operand_count == 1;
}

static bool is_and(const struct expression *expression)
{
    return expression->kind == EXPRESSION_OPERATOR && token_is(expression->token, "AND");
}

/* SQLite's parser drops what is joined to one of these by AND, and the left side of an empty list. It has checked
 * nothing in them. Whether an aggregate there makes the query one depends on its version. */
static bool is_plainly_false(const struct expression *expression)
{
    struct text text = expression->token->text;
    size_t at = text_starts_with(text, "0x") ? 2 : 0;

    if (expression->kind == EXPRESSION_PARENTHESES)
        return expression->operand_count == 1 && is_plainly_false(expression->operands);
    if (is_and(expression))
        return is_plainly_false(expression->operands->next) || is_plainly_false(expression->operands);
    if (expression->kind != EXPRESSION_CONSTANT)
        return is_empty_list(expression) && !expression->negated;
    while (at < text.size && (text.bytes[at] == '0' || text.bytes[at] == '_'))
        at++;
    return at == text.size;
}

struct term *bind_expression(struct planner *planner, const struct names *names, const struct expression *expression)
{
    struct term draft = {.origin = expression, .names = names};

    if (expression->kind == EXPRESSION_COLUMN)
        return lookup_column(planner, names, expression);
    if (is_empty_list(expression) || (is_and(expression) && is_plainly_false(expression))) {
        if (functions_has_aggregate(expression->span))
            return planner_refuse(planner, "it has an aggregate whose value cannot matter");
        return term_make(planner, is_and(expression) ? "0" : expression->negated ? "TRUE" : "FALSE");
    }
    if (expression->kind == EXPRESSION_SUBQUERY)
        return planner_refuse(planner, "a subquery that gives one value has no operator");
    if (expression->kind == EXPRESSION_PARENTHESES && expression->operand_count == 1)
        return term_parenthesised(planner, bind_expression(planner, names, expression->operands));
    if ((draft.operands = ARENA_NEW(&planner->arena, struct term *, expression->operand_count)) == NULL)
        return &planner->stand_in;
    for (const struct expression *operand = expression->operands; operand != NULL; operand = operand->next) {
        struct term *term = draft.operands[draft.operand_count++] = bind_expression(planner, names, operand);
        bool is_filter = expression->filtered && operand->next == NULL;
        /* A COLLATE holds for everything around it, and the first one wins. */
        if (term->traits.strength == COLLATED_BY_NAME && draft.traits.strength == COLLATED_NOT && !is_filter)
            draft.traits = (struct traits){.strength = COLLATED_BY_NAME, .collation = term->traits.collation};
    }
    draft.pattern = pattern_of(planner, expression);
    if (expression->kind == EXPRESSION_IN_SELECT || expression->kind == EXPRESSION_EXISTS) {
        draft.kind = TERM_MEMBERSHIP;
        draft.own_uses = USES_SUBQUERY;
    } else if (expression->kind == EXPRESSION_CALL) {
        functions_classify(planner, &draft);
    } else if (draft.operand_count == 0) {
        classify_constant(&draft);
    } else {
        classify(planner, &draft);
    }
    return term_finish(planner, &draft);
}

// NOLINTEND(misc-no-recursion)

struct term *bind_span(struct planner *planner, const struct names *names, struct span span)
{
    const struct expression *expression = expression_parse(span, &planner->arena);

    return expression ? bind_expression(planner, names, expression)
                      : planner_refuse(planner, "it has an expression that the planner cannot read");
}
