#include "store/arrival_order.h"

#include "store/sql/select.h"

static const struct table *only_stream(const struct catalog *catalog, const struct select *select, struct arena *arena)
{
    struct span from = select->from;
    struct select_source source, another;

    if (select->distinct || select->compound || !span_empty(select->group_by) || !select_next_source(&from, &source) ||
        source.name == NULL || source.function || select_next_source(&from, &another))
        return NULL;
    const struct table *table = catalog_find(catalog, token_unquote(source.name, arena));
    return table != NULL && table->kind == TABLE_STREAM ? table : NULL;
}

static bool has_alias(struct span columns, const char *name)
{
    for (struct select_column column; select_next_column(&columns, &column);) {
        if (column.alias != NULL && token_spells(column.alias, text_of(name)))
            return true;
    }
    return false;
}

void arrival_order_rewrite(const struct catalog *catalog, struct rewrite *rewrite)
{
    struct select select;
    struct select_order last = {0};
    const struct token *qualifier = NULL;
    char term[32];

    if (!token_is(rewrite->span.first, "SELECT"))
        return;
    select_parse(rewrite->span, &select);
    const struct table *stream = span_empty(select.order_by) ? NULL : only_stream(catalog, &select, &rewrite->arena);
    if (stream == NULL)
        return;
    for (struct span list = select.order_by; select_next_order(&list, &last);)
        continue;
    const char *time = stream->columns[stream->time_column].name;
    const struct token *name = select_column_name(last.expression, &qualifier);
    if (name == NULL || !token_spells(name, text_of(time)) || has_alias(select.columns, time) ||
        has_alias(select.columns, stream->rowid))
        return;
    stpcpy(stpcpy(stpcpy(term, ", "), stream->rowid), last.descending ? " DESC" : "");
    rewrite_wrap(rewrite, select.order_by, "", term);
}
