/* Reads the tables, views, CTEs and subqueries of a FROM clause. */
#include "notify/plan/planner.h"

#define JOIN_WORDS "NATURAL LEFT RIGHT FULL INNER CROSS OUTER"

static struct term *add_column(struct planner *planner, struct relation *scan, uint32_t index, struct column column)
{
    struct traits traits = {true,
                            column.affinity,
                            COLLATED_BY_COLUMN,
                            column.collation,
                            .one_kind = column.affinity != AFFINITY_BLOB,
                            .fractional = column.affinity == AFFINITY_REAL,
                            .rowid = index == SCAN_ROWID ||
                                     (scan->table->key_is_rowid && index == scan->table->key[0].column)};
    struct variable *variable = relation_add_variable(planner, scan, traits);

    variable->name = text_of(column.name);
    variable->column = index;
    variable->is_json =
        column.generated && (strcasestr(scan->table->sql, "json") != NULL || strstr(scan->table->sql, "->") != NULL);
    return term_of(planner, variable, traits);
}

static void read_table(struct planner *planner, struct table *table, struct source *source)
{
    struct selection *selection = &source->selection;
    struct relation *scan = selection->root = relation_new(planner, RELATION_SCAN);

    if (scan == NULL)
        return;
    scan->table = table;
    scan->reads_stream = table->kind == TABLE_STREAM;
    for (uint32_t i = 0; i < table->column_count; i++) {
        struct term *column = add_column(planner, scan, i, table->columns[i]);
        PLAN_ADD(planner, selection->columns, (struct named){text_of(table->columns[i].name), .term = column});
    }
    for (uint32_t i = 0; planner_ok(planner) && i < table->key_count && selection->columns.items != NULL; i++) {
        struct term *column = selection->columns.items[table->key[i].column].term;
        PLAN_ADD(planner, selection->identity, (struct sort){column->variable, table->key[i].collation, false, true});
        source->rowid = table->key_is_rowid ? column : NULL;
    }
    if (table->rowid == NULL) {
        sorts_append(planner, &selection->order, &selection->identity);
        return;
    }
    if (source->rowid == NULL)
        source->rowid = add_column(planner, scan, SCAN_ROWID, (struct column){"rowid", .affinity = AFFINITY_INTEGER});
    PLAN_ADD(planner, selection->order, (struct sort){source->rowid->variable, .nulls_first = true});
    if (table->key_count == 0)
        sorts_append(planner, &selection->identity, &selection->order);
}

/* `renames` is the parenthesis after the name of a CTE, if it is one. */
static void read_select(struct planner *planner, struct span select, const struct ctes *ctes,
                        const struct token *renames, struct source *source)
{
    struct named_list *columns = &source->selection.columns;
    struct span names = renames && token_is(renames, "(") ? token_inside(renames) : (struct span){0};
    const struct table *view = source->table;

    if (!select_build(planner, select, (struct select_context){SELECT_IS_SOURCE, .ctes = ctes}, &source->selection))
        return;
    if (view == NULL)
        naming_settle(planner, names, columns);
    else if (view->column_count != columns->count)
        planner_refuse(planner, "the planner cannot read its columns");
    for (uint32_t i = 0; planner_ok(planner) && i < columns->count; i++) {
        struct named *column = &columns->items[i];
        struct traits traits = column->term->traits;
        if (view != NULL)
            column->name = text_of(view->columns[i].name);
        if (column->term->variable->name.size == 0)
            column->term->variable->name = column->name.size > 0 ? column->name : text_of("\"\"");
        traits.strength = COLLATED_BY_COLUMN;
        traits.rowid = false;
        column->term = term_of(planner, column->term->variable, traits);
    }
}

static void read_view(struct planner *planner, const struct table *view, struct source *source)
{
    struct buffer sql = {0};

    buffer_append_string(&sql, view->sql);
    struct span all = planner_scan(planner, &sql);
    const struct token *as = span_find(all, "AS");
    if (planner_ok(planner))
        read_select(planner, (struct span){as + 1, all.end}, NULL, NULL, source);
}

static bool is_expanding(const struct ctes *ctes, const struct token *name)
{
    while (ctes != NULL && ctes->expanding != name)
        ctes = ctes->outer;
    return ctes != NULL;
}

/* False if there is none of that name. */
static bool read_cte(struct planner *planner, const struct ctes *seen, struct text name, struct source *source)
{
    for (const struct ctes *ctes = seen; ctes != NULL; ctes = ctes->outer) {
        for (struct span list = ctes->with, item; span_next_item(&list, &item);) {
            if (!token_spells(item.first, name))
                continue;
            const struct token *open = item.end - 1 + item.end[-1].partner;
            struct ctes inside = {ctes, .expanding = item.first};
            if (is_expanding(seen, item.first))
                planner_refuse(planner, "a recursive CTE has no operator");
            else
                read_select(planner, token_inside(open), &inside, item.first + 1, source);
            return true;
        }
    }
    return false;
}

static void read_source(struct planner *planner, const struct ctes *ctes, const struct select_source *written,
                        struct source *source)
{
    const struct token *after = (written->name ? written->name : written->subquery.end) + 1;

    /* These end a source in other statements, but here can only be its alias. */
    source->alias = token_in(after, "WITH FOR BEGIN") ? after : written->alias;
    if (written->name == NULL) {
        read_select(planner, written->subquery, ctes, NULL, source);
        return;
    }
    struct text name = token_unquote(written->name, &planner->arena);
    struct table *table = catalog_find(store_catalog(planner->store), name);
    if (!token_is(written->name - 1, ".") && read_cte(planner, ctes, name, source))
        return;
    source->table = table;
    if (written->function || table == NULL || table->kind == TABLE_OPAQUE)
        planner_refuse(planner, "a table-valued function has no operator");
    else if (table->kind == TABLE_VIEW)
        read_view(planner, table, source);
    else
        read_table(planner, table, source);
}

/* Takes the words before a JOIN off the end of `item`. They are about the next source. */
static void read_join_words(struct planner *planner, struct span *item, struct source *next)
{
    bool joins = token_is(item->end, "JOIN");

    for (; joins && item->end - 1 > item->first && token_in(item->end - 1, JOIN_WORDS) &&
           !token_in(item->end - 2, ". AS");
         item->end--) {
        next->left = next->left || token_is(item->end - 1, "LEFT");
        next->natural = next->natural || token_is(item->end - 1, "NATURAL");
        if (token_in(item->end - 1, "RIGHT FULL"))
            planner_refuse(planner, "RIGHT JOIN and FULL JOIN have no operator");
    }
}

void sources_read(struct planner *planner, struct span from, struct names *names)
{
    struct select_source written;

    for (struct source next = {0}; planner_ok(planner) && !span_empty(from);) {
        struct span item = {from.first, span_find(from, ", JOIN")};
        struct source source = next;
        from.first = item.end + 1;
        next = (struct source){0};
        read_join_words(planner, &item, &next);
        const struct token *condition = span_find(item, "ON USING");
        if (condition < item.end && token_is(condition, "ON"))
            source.on = (struct span){condition + 1, item.end};
        else if (condition < item.end)
            source.using = token_inside(condition + 1);
        if ((token_is(item.first, "(") && !span_is_select(token_inside(item.first))) ||
            !select_next_source(&item, &written))
            planner_refuse(planner, "parentheses around a join have no operator");
        else
            read_source(planner, names->ctes, &written, &source);
        PLAN_ADD(planner, names->sources, source);
    }
}
