/* Finds what a column's name refers to, as SQLite does; planner.h has the contracts. */
#include "notify/plan/planner.h"

int named_find(const struct named_list *list, const struct token *name, bool aliased_only)
{
    for (uint32_t i = 0; i < list->count; i++) {
        if ((list->items[i].aliased || !aliased_only) && token_spells(name, list->items[i].name))
            return (int)i;
    }
    return -1;
}

/* A name that starts with a schema passes over subqueries and CTEs. */
static bool may_be_in(struct planner *planner, const struct source *source, const struct token *qualifier)
{
    return qualifier == NULL || (source->alias != NULL && (source->table != NULL || !token_is(qualifier - 1, ".")) &&
                                 token_spells(source->alias, token_unquote(qualifier, &planner->arena)));
}

/* Whether a view or subquery has a rowid depends on how SQLite was built, and two rowids hide each other. */
static struct term *find_rowid(struct planner *planner, const struct names *names, const struct token *qualifier)
{
    struct term *rowid = NULL;

    for (uint32_t i = 0; i < names->sources.count; i++) {
        const struct source *source = &names->sources.items[i];
        bool is_table = source->table != NULL && source->table->kind != TABLE_VIEW;
        if (!may_be_in(planner, source, qualifier) || (is_table && source->rowid == NULL))
            continue;
        if (!is_table || rowid != NULL)
            return planner_refuse(planner, "it has a rowid that is not that of one table");
        rowid = source->rowid;
    }
    return rowid;
}

static struct term *find_in_sources(struct planner *planner, const struct names *names, const struct expression *column)
{
    for (uint32_t i = 0; i < names->sources.count; i++) {
        const struct named_list *columns = &names->sources.items[i].selection.columns;
        if (!may_be_in(planner, &names->sources.items[i], column->qualifier))
            continue;
        int at = named_find(columns, column->token, false);
        if (!planner_spend(planner, 2 * (uint64_t)(at < 0 ? columns->count : (uint32_t)at)))
            return &planner->stand_in;
        if (at >= 0)
            return columns->items[at].term;
    }
    bool is_rowid = text_in(token_unquote(column->token, &planner->arena), "rowid _rowid_ oid");
    return is_rowid ? find_rowid(planner, names, column->qualifier) : NULL;
}

struct term *lookup_column(struct planner *planner, const struct names *names, const struct expression *column)
{
    for (const struct names *level = names; level != NULL; level = level->outer) {
        struct term *term = find_in_sources(planner, level, column);
        if (term != NULL)
            return term;
        int alias = column->qualifier ? -1 : named_find(&level->aliases, column->token, true);
        planner_spend(planner, level->aliases.count);
        if (alias < 0)
            continue;
        term = level->aliases.items[alias].term;
        return level != names && (term->uses & USES_AGGREGATE)
                   ? planner_refuse(planner, "a subquery in it uses an aggregate of the query around it")
                   : term_parenthesised(planner, term);
    }
    if (column->qualifier == NULL && token_in(column->token, "TRUE FALSE"))
        return term_make(planner, token_is(column->token, "TRUE") ? "TRUE" : "FALSE");
    return planner_refuse(planner, "it has a name that is no column of its own FROM clause");
}
