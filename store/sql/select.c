#include "store/sql/select.h"

#include "store/sql/script.h"

/* Words after which an expression must go on. */
#define OPERATOR_WORDS \
    "AND OR NOT IS IN LIKE GLOB REGEXP MATCH BETWEEN ESCAPE COLLATE OVER FROM CASE WHEN THEN ELSE EXISTS"
/* Words that may follow a source, and so are not its alias. */
#define SOURCE_ENDINGS                                                                                        \
    "JOIN NATURAL LEFT RIGHT FULL INNER CROSS OUTER ON USING INDEXED NOT WHERE GROUP HAVING ORDER LIMIT SET " \
    "RETURNING VALUES SELECT WITH DEFAULT FOR WHEN BEGIN"

bool select_is_from(const struct token *token)
{
    return token_is(token, "FROM") && !(token_is(token - 1, "DISTINCT") && token_in(token - 2, "IS NOT"));
}

/* The clause that `token` starts, if any, and how many keywords that takes. */
static struct span *clause_at(struct select *select, const struct token *token, int *keywords)
{
    *keywords = 1 + token_is(token + 1, "BY");
    if (token->kind != TOKEN_WORD)
        return NULL;
    if (token_is(token, "ORDER"))
        return &select->order_by;
    if (token_is(token, "LIMIT"))
        return &select->limit;
    if (select->compound)
        return NULL;
    if (token_is(token, "GROUP"))
        return &select->group_by;
    *keywords = 1;
    if (select_is_from(token))
        return &select->from;
    if (token_is(token, "WHERE"))
        return &select->where;
    if (token_is(token, "HAVING"))
        return &select->having;
    return token_is(token, "WINDOW") && token_is(token + 2, "AS") ? &select->window : NULL;
}

void select_parse(struct span span, struct select *select)
{
    const struct token *token = MIN(statement_verb(span), span.end);
    struct span none = {span.end, span.end};
    struct span ignored = none;
    struct span *open = &ignored;

    *select = (struct select){none, none, none, none, none, none, none, none, none, false, false, false};
    if (token > span.first)
        select->with = (struct span){span.first + 1 + token_is(span.first + 1, "RECURSIVE"), token};
    select->values = token_is(token, "VALUES");
    if (token < span.end && token_is(token, "SELECT")) {
        select->distinct = token_is(token + 1, "DISTINCT");
        token += 1 + token_in(token + 1, "DISTINCT ALL");
        open = &select->columns;
        open->first = MIN(token, span.end);
    }
    for (; token < span.end; token = token_skip(token)) {
        int keywords = 0;
        struct span *next = clause_at(select, token, &keywords);
        if (token_in(token, "UNION INTERSECT EXCEPT RETURNING")) {
            select->compound = true;
            next = &ignored;
        }
        if (next == NULL)
            continue;
        open->end = token;
        open = next;
        *open = (struct span){MIN(token + keywords, span.end), span.end};
    }
}

static const struct token *read_alias(const struct token *token, struct select_source *source)
{
    bool announced = token_is(token, "AS");

    token += announced;
    if ((!token_is_name(token) && token->kind != TOKEN_STRING) || (!announced && token_in(token, SOURCE_ENDINGS)))
        return token;
    source->alias = token;
    return token + 1;
}

const struct token *select_read_source(const struct token *token, struct select_source *source)
{
    if (token_is(token + 1, "."))
        token += 2;
    *source = (struct select_source){.name = token, .alias = token};
    return read_alias(token + 1, source);
}

bool select_next_source(struct span *from, struct select_source *source)
{
    const struct token *token = from->first;

    /* Parentheses around joins change nothing about which sources there are, so step into them. */
    while (token < from->end && token_is(token, "(") && !span_is_select(token_inside(token)))
        token++;
    if (token >= from->end)
        return false;
    if (token_is(token, "(")) {
        *source = (struct select_source){.subquery = token_inside(token)};
        token = read_alias(token_skip(token), source);
    } else {
        token = select_read_source(token, source);
        source->function = token_is(token, "(");
        if (source->function)
            token = read_alias(token_skip(token), source);
    }
    if (source->alias != NULL && source->alias >= from->end) /* the keyword of the next clause */
        source->alias = source->name;
    from->first = span_find((struct span){token, from->end}, ", JOIN") + 1;
    return true;
}

static bool ends_expression(const struct token *token)
{
    return token->kind == TOKEN_SYMBOL ? token_is(token, ")") : !token_in(token, OPERATOR_WORDS);
}

bool select_next_column(struct span *columns, struct select_column *column)
{
    struct span item;

    if (!span_next_item(columns, &item))
        return false;
    const struct token *last = item.end - 1;
    *column = (struct select_column){.expression = item, .star = !span_empty(item) && token_is(last, "*")};
    if (column->star && token_is(last - 1, "."))
        column->star_table = last - 2;
    if (last <= item.first || (!token_is_name(last) && last->kind != TOKEN_STRING))
        return true;
    if (token_is(last - 1, "AS") || (ends_expression(last - 1) && !token_in(last, "END NULL ISNULL NOTNULL"))) {
        column->alias = last;
        column->expression.end = last - token_is(last - 1, "AS");
    }
    return true;
}

const struct token *select_column_name(struct span expression, const struct token **table)
{
    expression = span_unwrap(expression);
    ptrdiff_t size = expression.end - expression.first;
    if (size != 1 && size != 3 && size != 5)
        return NULL;
    for (ptrdiff_t i = 0; i < size; i++) {
        if (i % 2 ? !token_is(expression.first + i, ".") : !token_is_name(expression.first + i))
            return NULL;
    }
    if (size == 1 && token_in(expression.first, "NULL CURRENT_TIME CURRENT_DATE CURRENT_TIMESTAMP"))
        return NULL;
    *table = size > 1 ? expression.end - 3 : NULL;
    return expression.end - 1;
}

bool select_next_order(struct span *order_by, struct select_order *order)
{
    struct span item;
    const struct token *nulls = NULL;

    if (!span_next_item(order_by, &item))
        return false;
    if (item.end - item.first > 2 && token_is(item.end - 2, "NULLS")) {
        nulls = item.end - 1;
        item.end -= 2;
    }
    order->descending = false;
    if (item.end - item.first > 1 && token_in(item.end - 1, "ASC DESC") && !token_is(item.end - 2, ".")) {
        item.end--;
        order->descending = token_is(item.end, "DESC");
    }
    order->nulls_first = nulls ? token_is(nulls, "FIRST") : !order->descending;
    order->expression = item;
    return true;
}
