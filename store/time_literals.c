#include "store/time_literals.h"

#include "store/coerce.h"
#include "store/scope.h"
#include "store/sql/literal.h"
#include "store/sql/script.h"

#include <stdio.h>

#define MAX_RESOLVE_STEPS 2000000
#define COMPARISONS "= == != <> < <= > >= IS"
/* These bind tighter than a comparison, so a value beside one is not what is compared. */
#define TIGHTER_OPERATORS "|| -> ->> * / % + - & | << >> ~ ."
/* Words that a parenthesis may follow without being a function's arguments. */
#define LEADING_WORDS "AND OR NOT WHERE ON HAVING WHEN THEN ELSE SELECT BY SET CASE BETWEEN IS FROM ASSERT DISTINCT"

// NOLINTBEGIN(misc-no-recursion): parentheses nest, and MAX_PARENTHESIS_DEPTH bounds it

struct walk {
    struct resolver resolver;
    struct rewrite *rewrite;
};

static void walk_statement(struct walk *walk, const struct scope *outer, struct span span);

static bool spells_time(const struct token *token, struct instant *time)
{
    if (token->kind == TOKEN_STRING)
        return coerce_compared_time(value_text((struct text){token->text.bytes + 1, token->text.size - 2}), time);
    return coerce_compared_time(literal_number(token), time);
}

static void normalise(struct rewrite *rewrite, const struct token *token)
{
    char stored[INSTANT_TEXT_BYTES];
    char quoted[INSTANT_TEXT_BYTES + 2];
    struct instant time;

    if (token->kind == TOKEN_PARAMETER) {
        rewrite_wrap(rewrite, (struct span){token, token + 1}, " weir_time(", ")");
    } else if (spells_time(token, &time)) {
        snprintf(quoted, sizeof quoted, "'%s'", instant_format(time, stored).bytes);
        rewrite_replace_token(rewrite, token, quoted);
    }
}

static bool is_candidate(const struct token *token)
{
    struct instant time;

    return token->kind == TOKEN_PARAMETER || spells_time(token, &time);
}

/* The value, column, call or parenthesis that starts at `token`; empty if it is part of something larger. */
static struct span operand_from(const struct token *token, struct span within)
{
    const struct token *end = token_skip(token);

    while (token_is(end, ".") && token_is_name(end + 1))
        end += 2;
    if (token->kind == TOKEN_WORD && token_is(end, "("))
        end = token_skip(end);
    return (struct span){token, end > within.end || token_in(end, TIGHTER_OPERATORS) ? token : end};
}

/* Likewise the one that ends just before `end`. */
static struct span operand_until(const struct token *end, struct span within)
{
    const struct token *first = end - 1;

    if (token_is(first, ")")) {
        first += first->partner;
        first -= first[-1].kind == TOKEN_WORD && !token_in(first - 1, LEADING_WORDS);
    }
    while (token_is(first - 1, ".") && token_is_name(first - 2))
        first -= 2;
    return (struct span){first < within.first || token_in(first - 1, TIGHTER_OPERATORS) ? end : first, end};
}

static bool is_row_value(struct span span)
{
    return !span_empty(span) && token_is(span.first, "(") && token_skip(span.first) == span.end &&
           !span_is_select(token_inside(span.first));
}

/* Normalises `constant` if `other` is a time. Returns whether it did. */
static bool meet(struct walk *walk, const struct scope *scope, struct span constant, struct span other)
{
    constant = span_unwrap(constant);
    other = span_unwrap(other);
    if (is_row_value(constant) && is_row_value(other)) {
        struct span constants = token_inside(constant.first);
        struct span others = token_inside(other.first);
        while (span_next_item(&constants, &constant) && span_next_item(&others, &other))
            meet(walk, scope, constant, other);
        return false;
    }
    if (constant.first + 1 != constant.end || !is_candidate(constant.first) ||
        !scope_is_time(&walk->resolver, scope, other))
        return false;
    normalise(walk->rewrite, constant.first);
    return true;
}

static void meet_both_ways(struct walk *walk, const struct scope *scope, struct span left, struct span right)
{
    if (!meet(walk, scope, right, left))
        meet(walk, scope, left, right);
}

static void visit_operator(struct walk *walk, const struct scope *scope, const struct token *token, struct span within)
{
    struct span left = operand_until(token - (token_is(token - 1, "NOT") && token->kind == TOKEN_WORD), within);
    const struct token *next = token + 1;
    struct span item;

    if (token_is(token, "IN")) {
        struct span list = token_is(next, "(") ? token_inside(next) : (struct span){next, next};
        if (span_is_select(list))
            meet(walk, scope, left, operand_from(next, within));
        while (!span_is_select(list) && span_next_item(&list, &item))
            meet_both_ways(walk, scope, left, item);
        return;
    }
    if (token_is(token, "BETWEEN")) {
        const struct token *and = span_find((struct span){next, within.end}, "AND");
        meet_both_ways(walk, scope, left, operand_from(and+1, within));
    } else if (token_is(token, "IS")) {
        next += token_is(next, "NOT");
        next += token_is(next, "DISTINCT") ? 2 : 0;
    }
    meet_both_ways(walk, scope, left, operand_from(next, within));
}

/* CASE value WHEN a ... WHEN b ... compares the value with each. */
static void visit_case(struct walk *walk, const struct scope *scope, const struct token *token, struct span within)
{
    struct span value = operand_from(token + 1, within);
    int depth = 1;

    if (span_empty(value) || !token_is(value.end, "WHEN"))
        return;
    for (token = value.end; token < within.end && depth > 0; token = token_skip(token)) {
        depth += token_is(token, "CASE") - token_is(token, "END");
        if (depth == 1 && token_is(token, "WHEN"))
            meet(walk, scope, operand_from(token + 1, within), value);
    }
}

static void walk_expression(struct walk *walk, const struct scope *scope, struct span span)
{
    for (const struct token *token = span.first; token < span.end; token = token_skip(token)) {
        if (token_is(token, "(") && span_is_select(token_inside(token)))
            walk_statement(walk, scope, token_inside(token));
        else if (token_is(token, "("))
            walk_expression(walk, scope, token_inside(token));
        else if (token_in(token, COMPARISONS " IN BETWEEN"))
            visit_operator(walk, scope, token, span);
        else if (token_is(token, "CASE"))
            visit_case(walk, scope, token, span);
    }
}

/* The token that names what an INSERT, UPDATE, index or trigger works on, or NULL. */
static const struct token *target_of(struct span head)
{
    const struct token *verb = head.first;

    if (token_is(verb, "UPDATE"))
        return verb + (token_is(verb + 1, "OR") ? 3 : 1);
    if (!token_in(verb, "INSERT REPLACE") && !(token_is(verb, "CREATE") && span_find(head, "INDEX TRIGGER") < head.end))
        return NULL;
    const struct token *before = span_find(head, token_is(verb, "CREATE") ? "ON" : "INTO");
    return before < head.end ? before + 1 : NULL;
}

/* A statement is a head, which may be empty, and then the members of a SELECT or the statements of a trigger. */
static void walk_statement(struct walk *walk, const struct scope *outer, struct span span)
{
    const struct token *verb = MIN(statement_verb(span), span.end);
    struct span head = {verb, span_find((struct span){verb, span.end}, "SELECT WITH BEGIN")};
    struct select select;

    select_parse((struct span){span.first, head.end}, &select);
    struct scope scope = {.outer = outer, .with = select.with, .from = select.from};
    if (!span_empty(head) && target_of(head) != NULL)
        select_read_source(target_of(head), &scope.target);
    walk_expression(walk, &scope, (struct span){span.first, head.end});
    for (struct span part = {head.end, head.end}; part.first < span.end; part.first = part.end) {
        if (token_is(part.first, "SELECT")) {
            part.end = span_find((struct span){part.first + 1, span.end}, "SELECT");
            select_parse(part, &select);
            walk_expression(walk, &(struct scope){.outer = &scope, .from = select.from, .columns = select.columns},
                            part);
            continue;
        }
        bool in_trigger = !token_is(part.first, "WITH");
        part.end = in_trigger ? span_find((struct span){part.first + 1, span.end}, ";") : span.end;
        if ((part.first > verb || in_trigger) && walk->resolver.depth < 2) {
            walk->resolver.depth++; /* no valid statement nests these deeper without a parenthesis */
            walk_statement(walk, &scope, (struct span){part.first + in_trigger, part.end});
            walk->resolver.depth--;
        }
    }
}

// NOLINTEND(misc-no-recursion)

bool time_literals_normalise(const struct catalog *catalog, struct rewrite *rewrite, struct error *error)
{
    struct walk walk = {{catalog, &rewrite->arena, MAX_RESOLVE_STEPS, 0}, rewrite};
    struct span span = rewrite->span;
    const struct token *token = span.first;

    while (token < span.end && !is_candidate(token))
        token++;
    if (token == span.end)
        return true;
    while (span.first < span.end && token_in(span.first, "EXPLAIN QUERY PLAN"))
        span.first++;
    walk_statement(&walk, NULL, span);
    return walk.resolver.steps_left >= 0 ||
           error_set(error, ERROR_LIMIT, "the statement has too many subqueries and comparisons to check its times");
}
