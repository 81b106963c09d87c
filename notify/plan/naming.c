/* The names by which a query knows the columns of its subqueries; planner.h has the contracts. */
#include "notify/plan/planner.h"

struct text naming_of_column(struct planner *planner, const struct select_column *column)
{
    const struct expression *expression = expression_parse(column->expression, &planner->arena);
    const struct token *end = column->expression.end;

    if (column->alias != NULL)
        return token_unquote(column->alias, &planner->arena);
    if (expression != NULL && expression_unwrap(expression)->kind == EXPRESSION_COLUMN)
        return token_unquote(expression_unwrap(expression)->token, &planner->arena);
    /* All up to the next token, so with any comment. */
    const char *first = column->expression.first->text.bytes;
    const char *last = end->kind == TOKEN_END ? end[-1].text.bytes + end[-1].text.size : end->text.bytes;
    while (last > first && strchr(BLANKS, last[-1]) != NULL)
        last--;
    return (struct text){first, (size_t)(last - first)};
}

static struct text numbered(struct planner *planner, struct text stem, const char *separator, uint32_t number)
{
    struct buffer name = {0};

    buffer_printf(&name, "%.*s%s%u", (int)stem.size, stem.bytes, separator, number);
    return planner_keep(planner, &name);
}

static struct text without_number(struct text name)
{
    size_t size = name.size;

    while (size > 1 && name.bytes[size - 1] >= '0' && name.bytes[size - 1] <= '9')
        size--;
    return size > 0 && name.bytes[size - 1] == ':' ? (struct text){name.bytes, size - 1} : name;
}

static bool is_taken(struct planner *planner, const struct named_list *columns, uint32_t index)
{
    uint32_t earlier = 0;

    while (earlier < index && !text_equal_nocase(columns->items[earlier].name, columns->items[index].name))
        earlier++;
    return planner_spend(planner, earlier) && earlier < index;
}

/* A second "a" is "a:1". From the fifth on SQLite draws the numbers at random, so no query can rely on them. */
void naming_settle(struct planner *planner, struct span renames, struct named_list *columns)
{
    struct span rename;

    for (uint32_t i = 0; i < columns->count && planner_ok(planner); i++) {
        struct text *name = &columns->items[i].name;
        if (span_next_item(&renames, &rename))
            *name = token_unquote(rename.first, &planner->arena);
        if (text_in(*name, "true false"))
            *name = numbered(planner, text_of("column"), "", i + 1);
        for (uint32_t number = 1; is_taken(planner, columns, i); number = number < 4 ? number + 1 : number + i)
            *name = numbered(planner, without_number(*name), ":", number);
    }
}
