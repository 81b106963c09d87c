/* Plans running a query again; planning.h has the contract.
 *
 * The result is right whatever the key. A good key makes a changed row one update under its old id, so the query is
 * made to give its groups, or the keys of its tables, as hidden columns. Where it cannot be, visible columns stand in.
 */
#include "notify/plan/planning.h"
#include "store/sql/literal.h"

struct hidden {
    struct buffer sql;        /* each starts with a comma */
    struct buffer collations; /* a byte for each */
};

/* What a GROUP BY term stands for, if it is the number or alias of a result column. */
static struct span resolve_group(struct planning *planning, struct span term)
{
    struct select_column column;
    struct value literal = literal_number(term.first);
    int64_t number = literal.kind == VALUE_INTEGER ? literal.integer : 0;

    if (term.first + 1 != term.end)
        return term;
    for (struct span list = planning->select.columns; select_next_column(&list, &column);) {
        if (--number == 0 ||
            (column.alias != NULL && token_spells(column.alias, token_unquote(term.first, &planning->rewrite.arena))))
            return column.expression;
    }
    return term;
}

/* A group's spelling may change while it stays the same group. */
static enum collation group_collation(struct planning *planning, struct span term)
{
    const struct description *description = &planning->description;
    const struct token *named = span_search(term, "COLLATE");
    const struct token *qualifier = NULL;
    const struct token *name = select_column_name(term, &qualifier);
    enum collation collation = COLLATION_BINARY;

    if (named != NULL)
        table_parse_collation(token_unquote(named + 1, &planning->rewrite.arena), &collation);
    for (size_t i = 0; name != NULL && i < description->table_count; i++) {
        int column = table_find_column(description->tables[i], token_unquote(name, &planning->rewrite.arena));
        if (column >= 0)
            collation = MAX(collation, description->tables[i]->columns[column].collation);
    }
    return collation;
}

static void hide_groups(struct planning *planning, struct hidden *hidden)
{
    for (struct span list = planning->select.group_by, term; span_next_item(&list, &term);) {
        term = resolve_group(planning, term);
        buffer_append_byte(&hidden->collations, (char)group_collation(planning, term));
        buffer_append_string(&hidden->sql, ", ");
        rewrite_render(&planning->rewrite, term, &hidden->sql);
    }
}

static bool hide_table_keys(struct planning *planning, struct hidden *hidden)
{
    struct select_source source;

    for (struct span from = planning->select.from; select_next_source(&from, &source);) {
        const struct table *table = source.name ? catalog_find(store_catalog(planning->planner.store),
                                                               token_unquote(source.name, &planning->rewrite.arena))
                                                : NULL;
        if (table == NULL || table->kind > TABLE_STREAM)
            return false;
        for (uint32_t i = 0; i < MAX(table->key_count, 1); i++) {
            buffer_append_byte(&hidden->collations, (char)(table->key_count > 0 ? table->key[i].collation : 0));
            buffer_printf(&hidden->sql, ", %.*s.", (int)source.alias->text.size, source.alias->text.bytes);
            buffer_append_name(&hidden->sql,
                               table->key_count > 0 ? table->columns[table->key[i].column].name : table->rowid);
        }
    }
    return true;
}

bool rerun_is_accepted(struct store *store, const char *sql, uint32_t column_count)
{
    struct script script = {0};
    struct description description = {0};
    struct error ignored;
    bool ok = sql != NULL && script_parse(&script, text_of(sql), &ignored) &&
              store_describe(store, &script, &description, &ignored) && description.result.column_count == column_count;

    description_free(&description);
    script_free(&script);
    return ok;
}

/* The statement, with `extra` after its result columns. */
static const char *render(struct planning *planning, struct text extra)
{
    struct span all = planning->rewrite.span;
    const struct token *cut = extra.size > 0 ? planning->select.columns.end : all.end;
    struct buffer sql = {0};

    rewrite_render(&planning->rewrite, (struct span){all.first, cut}, &sql);
    buffer_append(&sql, extra.bytes, extra.size);
    buffer_append_byte(&sql, ' ');
    rewrite_render(&planning->rewrite, (struct span){cut, all.end}, &sql);
    return plan_keep_text(planning->plan, &sql);
}

static bool use_hidden_key(struct planning *planning)
{
    const struct select *select = &planning->select;
    struct plan *plan = planning->plan;
    struct shape *shape = &plan->shape;
    struct hidden hidden = {0};
    bool ok = !select->distinct && !select->compound && !select->values;

    hide_groups(planning, &hidden);
    if (ok && span_empty(select->group_by) && !functions_has_aggregate(select->columns))
        ok = hide_table_keys(planning, &hidden);
    uint32_t count = (uint32_t)hidden.collations.size;
    ok = ok && !hidden.sql.failed && !hidden.collations.failed;
    plan->rerun_sql = ok ? render(planning, buffer_text(&hidden.sql)) : NULL;
    ok = ok && rerun_is_accepted(planning->planner.store, plan->rerun_sql, shape->visible + count) &&
         (shape->key = ARENA_NEW(&plan->arena, struct key_part, count)) != NULL;
    for (uint32_t i = 0; ok && i < count; i++)
        shape->key[shape->key_count++] = (struct key_part){shape->width++, (enum collation)hidden.collations.bytes[i]};
    buffer_free(&hidden.sql);
    buffer_free(&hidden.collations);
    return ok;
}

/* Columns that come from primary keys; or else those that come from any column, as a view's groups would; or all. */
static void use_visible_key(struct planning *planning)
{
    struct plan *plan = planning->plan;
    struct shape *shape = &plan->shape;
    enum column_origin best = ORIGIN_EXPRESSION;

    for (uint32_t i = 0; i < shape->visible; i++)
        best = MAX(best, planning->description.origins[i]);
    plan->rerun_sql = render(planning, (struct text){"", 0});
    shape->key = ARENA_NEW(&plan->arena, struct key_part, shape->visible);
    for (uint32_t i = 0; shape->key != NULL && i < shape->visible; i++) {
        if (planning->description.origins[i] == best)
            shape->key[shape->key_count++] = (struct key_part){i, COLLATION_BINARY};
    }
}

void rerun_build(struct planning *planning)
{
    if (!use_hidden_key(planning))
        use_visible_key(planning);
}
