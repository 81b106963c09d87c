#include "store/sql/expression.h"

#include "base/macros.h"

#define MAX_DEPTH 1000 /* SQLite's own */

/* From the loosest to the tightest, as in SQLite's parse.y. */
enum level {
    LEVEL_NONE,
    LEVEL_OR,
    LEVEL_AND,
    LEVEL_NOT,
    LEVEL_EQUALITY,
    LEVEL_ORDER,
    LEVEL_BITS,
    LEVEL_SUM,
    LEVEL_PRODUCT,
    LEVEL_CONCATENATION,
    LEVEL_COLLATE,
    LEVEL_PREFIX,
};

#define PATTERN_OPERATORS "LIKE GLOB REGEXP MATCH"

// NOLINTBEGIN(misc-no-recursion): expressions nest, and MAX_DEPTH bounds it

struct parser {
    struct span rest;
    struct arena *arena;
    int depth;
};

static struct expression *parse(struct parser *parser, enum level loosest);

static bool comes(const struct parser *parser, const char *words)
{
    return !span_empty(parser->rest) && token_in(parser->rest.first, words);
}

static bool take(struct parser *parser, const char *words)
{
    bool found = comes(parser, words);

    parser->rest.first += found;
    return found;
}

static struct span take_parentheses(struct parser *parser)
{
    struct span inside = token_inside(parser->rest.first);

    parser->rest.first = inside.end + 1;
    return inside;
}

/* Collects operands in reverse; `finish` turns them round. */
static bool add(struct expression *expression, struct expression *operand)
{
    if (operand == NULL || operand->height >= MAX_DEPTH)
        return false;
    expression->height = MAX(expression->height, operand->height + 1);
    operand->next = expression->operands;
    expression->operands = operand;
    expression->operand_count++;
    return true;
}

static struct expression *finish(const struct parser *parser, struct expression *expression)
{
    struct expression *reversed = expression->operands;

    for (expression->operands = NULL; reversed != NULL;) {
        struct expression *operand = reversed;
        reversed = operand->next;
        operand->next = expression->operands;
        expression->operands = operand;
    }
    expression->span.end = parser->rest.first;
    return expression;
}

static bool add_list(const struct parser *outer, struct expression *expression, struct span list)
{
    struct parser parser = {list, outer->arena, outer->depth};
    bool ok = true;

    for (bool more = !span_empty(list); ok && more; more = take(&parser, ","))
        ok = add(expression, parse(&parser, LEVEL_OR));
    return ok && span_empty(parser.rest);
}

static bool read_case(struct parser *parser, struct expression *expression)
{
    bool ok = comes(parser, "WHEN") || add(expression, parse(parser, LEVEL_OR));

    expression->kind = EXPRESSION_CASE;
    while (ok && take(parser, "WHEN THEN ELSE"))
        ok = add(expression, parse(parser, LEVEL_OR));
    return ok && take(parser, "END");
}

static bool read_cast(struct parser *parser, struct expression *expression)
{
    struct span inside = take_parentheses(parser);
    const struct token *as = span_find(inside, "AS");

    expression->kind = EXPRESSION_CAST;
    expression->inner = (struct span){as + 1, inside.end};
    return as < inside.end && add_list(parser, expression, (struct span){inside.first, as}) &&
           expression->operand_count == 1;
}

static bool read_call(struct parser *parser, struct expression *expression)
{
    struct span arguments = take_parentheses(parser);

    expression->kind = EXPRESSION_CALL;
    expression->distinct = token_is(arguments.first, "DISTINCT");
    arguments.first += token_in(arguments.first, "DISTINCT ALL *");
    bool ok = add_list(parser, expression, arguments);
    if (ok && token_is(parser->rest.first + 1, "(") && take(parser, "FILTER")) {
        struct span filter = take_parentheses(parser);
        expression->filtered = true;
        ok = add_list(parser, expression, (struct span){filter.first + 1, filter.end});
    }
    if (ok && take(parser, "OVER")) {
        expression->windowed = true;
        parser->rest.first = token_skip(parser->rest.first);
    }
    return ok;
}

static bool read_named(struct parser *parser, struct expression *expression)
{
    const struct token *token = expression->token;

    if (token_is(token, "CASE"))
        return read_case(parser, expression);
    if (comes(parser, "(") && token_is(token, "EXISTS")) {
        expression->kind = EXPRESSION_EXISTS;
        expression->inner = take_parentheses(parser);
        return true;
    }
    if (comes(parser, "("))
        return token_is(token, "CAST") ? read_cast(parser, expression) : read_call(parser, expression);
    expression->kind = EXPRESSION_COLUMN;
    while (take(parser, ".")) {
        expression->qualifier = expression->token;
        expression->token = parser->rest.first++;
    }
    return true;
}

static bool read_operand(struct parser *parser, struct expression *expression)
{
    const struct token *token = expression->token;

    if (token_is(token, "(")) {
        expression->inner = take_parentheses(parser);
        expression->kind = span_is_select(expression->inner) ? EXPRESSION_SUBQUERY : EXPRESSION_PARENTHESES;
        return expression->kind == EXPRESSION_SUBQUERY ||
               (add_list(parser, expression, expression->inner) && expression->operand_count > 0);
    }
    parser->rest.first++;
    if (token_in(token, "NOT - + ~")) {
        expression->kind = EXPRESSION_PREFIX;
        return add(expression, parse(parser, token_is(token, "NOT") ? LEVEL_NOT : LEVEL_PREFIX));
    }
    if ((token_is_name(token) && !token_in(token, "NULL CURRENT_TIME CURRENT_DATE CURRENT_TIMESTAMP")) ||
        (token->kind == TOKEN_STRING && comes(parser, ".")))
        return read_named(parser, expression);
    return token->kind != TOKEN_SYMBOL;
}

static enum level level_of(const struct token *token)
{
    static const char *const operators[] = {
        [LEVEL_OR] = "OR",
        [LEVEL_AND] = "AND",
        [LEVEL_EQUALITY] = "= == != <> IS IN NOT BETWEEN ISNULL NOTNULL LIKE GLOB REGEXP MATCH",
        [LEVEL_ORDER] = "< <= > >=",
        [LEVEL_BITS] = "& | << >>",
        [LEVEL_SUM] = "+ -",
        [LEVEL_PRODUCT] = "* / %",
        [LEVEL_CONCATENATION] = "|| -> ->>",
        [LEVEL_COLLATE] = "COLLATE",
    };

    for (enum level level = LEVEL_OR; level <= LEVEL_COLLATE; level++) {
        if (operators[level] != NULL && token_in(token, operators[level]))
            return level;
    }
    return LEVEL_NONE;
}

static bool read_in(struct parser *parser, struct expression *expression)
{
    bool listed = comes(parser, "(");

    expression->kind = EXPRESSION_IN_SELECT;
    if (listed) {
        expression->inner = take_parentheses(parser);
    } else {
        expression->inner.first = parser->rest.first;
        parser->rest.first += token_is(parser->rest.first + 1, ".") ? 3 : 1;
        if (comes(parser, "("))
            take_parentheses(parser);
        expression->inner.end = parser->rest.first;
    }
    if (!listed || span_is_select(expression->inner))
        return true;
    expression->kind = EXPRESSION_IN_LIST;
    return add_list(parser, expression, expression->inner);
}

/* What follows the first operand. */
static bool read_operator(struct parser *parser, struct expression *expression, enum level level)
{
    expression->negated = take(parser, "NOT");
    const struct token *token = expression->token = parser->rest.first++;

    expression->kind = EXPRESSION_OPERATOR;
    if (token_in(token, "ISNULL NOTNULL NULL"))
        return true;
    if (token_is(token, "IN"))
        return read_in(parser, expression);
    if (token_is(token, "COLLATE")) {
        expression->kind = EXPRESSION_COLLATE;
        expression->token = parser->rest.first++;
        return true;
    }
    if (token_is(token, "BETWEEN")) {
        expression->kind = EXPRESSION_BETWEEN;
        if (!add(expression, parse(parser, LEVEL_NOT)) || !take(parser, "AND"))
            return false;
    } else if (token_is(token, "IS")) {
        take(parser, "NOT");
        parser->rest.first += comes(parser, "DISTINCT") ? 2 : 0;
    }
    return add(expression, parse(parser, level + 1)) &&
           (!token_in(token, PATTERN_OPERATORS) || !take(parser, "ESCAPE") ||
            add(expression, parse(parser, level + 1)));
}

static struct expression *begin(const struct parser *parser, const struct token *first)
{
    struct expression *expression = ARENA_NEW(parser->arena, struct expression, 1);

    if (expression != NULL)
        expression->span.first = expression->token = first;
    return expression;
}

/* Reads as far as the operators bind at least as tightly as `loosest`. */
static struct expression *parse(struct parser *parser, enum level loosest)
{
    const struct token *first = parser->rest.first;
    struct expression *left = span_empty(parser->rest) ? NULL : begin(parser, first);
    int depth = parser->depth++;

    if (left == NULL || depth >= MAX_DEPTH || !read_operand(parser, left))
        return NULL;
    finish(parser, left);
    while (!span_empty(parser->rest)) {
        enum level level = level_of(parser->rest.first);
        if (level < loosest)
            break;
        struct expression *whole = begin(parser, first);
        if (whole == NULL || !add(whole, left) || !read_operator(parser, whole, level))
            return NULL;
        left = finish(parser, whole);
    }
    parser->depth = depth;
    return parser->rest.first <= parser->rest.end ? left : NULL;
}

// NOLINTEND(misc-no-recursion)

struct expression *expression_parse(struct span span, struct arena *arena)
{
    struct parser parser = {span, arena, 0};
    struct expression *expression = parse(&parser, LEVEL_OR);

    return span_empty(parser.rest) ? expression : NULL;
}

const struct expression *expression_unwrap(const struct expression *expression)
{
    while (expression->kind == EXPRESSION_COLLATE ||
           (expression->kind == EXPRESSION_PARENTHESES && expression->operand_count == 1))
        expression = expression->operands;
    return expression;
}
