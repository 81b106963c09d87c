#include "store/scope.h"

#define MAX_RESOLVE_DEPTH 32 /* also what ends a recursive CTE */
#define VALUE_PASSING_FUNCTIONS "min max coalesce ifnull nullif lag lead first_value last_value nth_value"

// NOLINTBEGIN(misc-no-recursion): subqueries nest, and MAX_RESOLVE_DEPTH bounds it

enum finding { FOUND_NOTHING, FOUND_OTHER, FOUND_TIME };

static enum finding find_in_scope(struct resolver *resolver, const struct scope *scope, const struct token *table,
                                  struct text name);

static bool spend(struct resolver *resolver, struct span span)
{
    resolver->steps_left -= 1 + MAX(span.end - span.first, 0);
    return resolver->steps_left >= 0;
}

static enum finding finding_of(struct resolver *resolver, const struct scope *scope, struct span expression)
{
    return scope_is_time(resolver, scope, expression) ? FOUND_TIME : FOUND_OTHER;
}

static bool column_is_named(const struct select_column *column, struct text name)
{
    const struct token *table = NULL;
    const struct token *token = column->alias ? column->alias : select_column_name(column->expression, &table);

    return token != NULL && token_spells(token, name);
}

/* Looks for a result column by name, or by `position` when that is not negative. */
static enum finding find_in_select(struct resolver *resolver, const struct scope *outer, struct span subquery,
                                   struct text name, int position)
{
    struct select select;
    struct select_column column;
    enum finding finding = FOUND_NOTHING;

    if (resolver->depth == MAX_RESOLVE_DEPTH || !spend(resolver, subquery))
        return FOUND_OTHER;
    resolver->depth++;
    select_parse(subquery, &select);
    struct scope scope = {.outer = outer, .with = select.with, .from = select.from};
    for (int at = 0; finding == FOUND_NOTHING && select_next_column(&select.columns, &column); at++) {
        if (column.star)
            finding = position < 0 ? find_in_scope(resolver, &scope, column.star_table, name) : FOUND_OTHER;
        else if (position < 0 ? column_is_named(&column, name) : at == position)
            finding = finding_of(resolver, &scope, column.expression);
    }
    resolver->depth--;
    return finding;
}

/* `definition` is: name [(columns)] AS [[NOT] MATERIALIZED] (select) */
static enum finding find_in_cte(struct resolver *resolver, const struct scope *scope, struct span definition,
                                struct text name)
{
    const struct token *close = definition.end - 1;
    struct span item;

    if (!token_is(close, ")"))
        return FOUND_OTHER;
    struct span body = token_inside(close + close->partner);
    if (!token_is(definition.first + 1, "("))
        return find_in_select(resolver, scope, body, name, -1);
    struct span names = token_inside(definition.first + 1);
    for (int position = 0; span_next_item(&names, &item); position++) {
        if (token_spells(item.first, name))
            return find_in_select(resolver, scope, body, name, position);
    }
    return FOUND_NOTHING;
}

/* For a column that is an expression, and so has no declared type. */
static enum finding find_in_view(struct resolver *resolver, const struct table *view, int position)
{
    struct error ignored;
    struct span span;

    resolver->steps_left -= (int64_t)strlen(view->sql);
    if (resolver->steps_left < 0 || tokens_scan(text_of(view->sql), resolver->arena, &span, &ignored) == NULL)
        return FOUND_OTHER;
    span.first = MIN(span_find(span, "AS") + 1, span.end);
    return find_in_select(resolver, NULL, span, (struct text){"", 0}, position) == FOUND_TIME ? FOUND_TIME
                                                                                              : FOUND_OTHER;
}

static enum finding find_in_source(struct resolver *resolver, const struct scope *scope,
                                   const struct select_source *source, struct text name)
{
    if (source->name == NULL)
        return find_in_select(resolver, scope, source->subquery, name, -1);
    struct text source_name = token_unquote(source->name, resolver->arena);
    for (; scope != NULL; scope = scope->outer) {
        for (struct span with = scope->with, item; span_next_item(&with, &item) && spend(resolver, (struct span){0});) {
            if (token_spells(item.first, source_name))
                return find_in_cte(resolver, scope, item, name);
        }
    }
    const struct table *table = catalog_find(resolver->catalog, source_name);
    int index = table ? table_find_column(table, name) : -1;
    if (index < 0)
        return FOUND_NOTHING;
    if (table->kind == TABLE_VIEW && table->columns[index].declared[0] == '\0')
        return find_in_view(resolver, table, index);
    return table->columns[index].checked && table->columns[index].type == TYPE_TIMESTAMP ? FOUND_TIME : FOUND_OTHER;
}

static bool is_called(struct resolver *resolver, const struct select_source *source, const struct token *table)
{
    return table == NULL ||
           (source->alias != NULL && token_spells(source->alias, token_unquote(table, resolver->arena)));
}

static enum finding find_in_scope(struct resolver *resolver, const struct scope *scope, const struct token *table,
                                  struct text name)
{
    enum finding finding = FOUND_NOTHING;
    struct select_source source;
    struct span from = scope->from;

    if (scope->target.name != NULL &&
        (is_called(resolver, &scope->target, table) || token_in(table, "NEW OLD EXCLUDED")))
        finding = find_in_source(resolver, NULL, &scope->target, name);
    while (finding == FOUND_NOTHING && select_next_source(&from, &source) && spend(resolver, (struct span){0})) {
        if (is_called(resolver, &source, table))
            finding = find_in_source(resolver, scope, &source, name);
    }
    return finding;
}

static enum finding find_alias(struct resolver *resolver, const struct scope *scope, struct text name)
{
    struct scope without_aliases = *scope;
    struct select_column column;

    without_aliases.columns = (struct span){0};
    for (struct span columns = scope->columns; select_next_column(&columns, &column);) {
        if (!spend(resolver, column.expression))
            break;
        if (column.alias != NULL && token_spells(column.alias, name))
            return finding_of(resolver, &without_aliases, column.expression);
    }
    return FOUND_NOTHING;
}

/* Whether the expression is one call, perhaps with FILTER and OVER. */
static bool is_call(struct span expression)
{
    const struct token *token = token_skip(expression.first + 1);

    if (!token_is(expression.first + 1, "("))
        return false;
    while (token < expression.end && token_in(token, "FILTER OVER"))
        token = token_skip(token + 1);
    return token == expression.end;
}

bool scope_is_time(struct resolver *resolver, const struct scope *scope, struct span expression)
{
    const struct token *table = NULL;
    enum finding finding = FOUND_NOTHING;

    expression = span_unwrap(expression);
    while (!span_empty(expression) && token_in(expression.first, VALUE_PASSING_FUNCTIONS) && is_call(expression)) {
        struct span arguments = token_inside(expression.first + 1);
        expression = span_unwrap((struct span){arguments.first, span_find(arguments, ",")});
    }
    if (span_empty(expression))
        return false;
    if (token_is(expression.first, "(") && token_skip(expression.first) == expression.end)
        return find_in_select(resolver, scope, token_inside(expression.first), (struct text){"", 0}, 0) == FOUND_TIME;
    const struct token *column = select_column_name(expression, &table);
    for (; column != NULL && scope != NULL && finding == FOUND_NOTHING; scope = scope->outer) {
        struct text name = token_unquote(column, resolver->arena);
        finding = find_in_scope(resolver, scope, table, name);
        if (finding == FOUND_NOTHING && table == NULL)
            finding = find_alias(resolver, scope, name);
    }
    return finding == FOUND_TIME;
}

// NOLINTEND(misc-no-recursion)
