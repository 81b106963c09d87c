/* Plans one SELECT, clause by clause in the order in which SQL applies them; planner.h has the contract. */
#include "base/number.h"
#include "notify/plan/planner.h"
#include "store/sql/script.h"

#define MAX_DEPTH 40
#define MAX_MEMBERS 64

/* One member of a compound, or the whole of a simple SELECT. */
struct core {
    struct select select;
    struct names *names; /* whose aliases are the result columns, as they were written */
    uint32_t first_serial;
    struct term_list conjuncts, keys;
    struct term_list terms; /* what comes after grouping: the columns, the ORDER BY terms, and HAVING */
    bool groups;
};

static void add_star(struct planner *planner, const struct names *names, const struct token *table,
                     struct named_list *columns)
{
    struct text name = table ? token_unquote(table, &planner->arena) : text_of("");

    for (const struct source *source = names->sources.items; source < names->sources.items + names->sources.count;
         source++) {
        bool wanted = table == NULL || (source->alias != NULL && token_spells(source->alias, name));
        for (uint32_t i = 0; wanted && i < source->selection.columns.count; i++) {
            struct named column = source->selection.columns.items[i];
            if (table != NULL || !column.merged)
                PLAN_ADD(planner, *columns, (struct named){column.name, column.term, .aliased = true});
        }
    }
}

static void bind_columns(struct planner *planner, struct core *core)
{
    struct names *without_aliases = ARENA_NEW(&planner->arena, struct names, 1);
    struct select_column column;

    if (without_aliases == NULL)
        return;
    *without_aliases = *core->names;
    for (struct span list = core->select.columns; select_next_column(&list, &column);) {
        if (column.star) {
            add_star(planner, core->names, column.star_table, &core->names->aliases);
            continue;
        }
        struct named named = {naming_of_column(planner, &column),
                              bind_span(planner, without_aliases, column.expression), .aliased = column.alias != NULL};
        core->groups = core->groups || (named.term->uses & USES_AGGREGATE);
        PLAN_ADD(planner, core->names->aliases, named);
    }
    for (uint32_t i = 0; i < core->names->aliases.count; i++)
        PLAN_ADD(planner, core->terms, core->names->aliases.items[i].term);
}

/* The result column that a term of GROUP BY or ORDER BY gives the number or alias of, or -1. */
static int column_named(struct planner *planner, const struct named_list *columns, const struct expression *expression,
                        bool by_alias)
{
    const struct expression *inner = expression_unwrap(expression);
    int64_t number = 0;

    if (inner->kind == EXPRESSION_COLUMN)
        return by_alias && inner->qualifier == NULL ? named_find(columns, inner->token, true) : -1;
    const struct expression *plain = inner;
    while (plain->kind == EXPRESSION_PREFIX && token_in(plain->token, "+ -"))
        plain = expression_unwrap(plain->operands);
    if (plain->kind != EXPRESSION_CONSTANT || plain->token->kind != TOKEN_NUMBER)
        return -1;
    if (plain == inner && number_parse_integer(inner->token->text, &number) && number >= 1 && number <= columns->count)
        return (int)number - 1;
    planner_refuse(planner, "it groups or sorts by an unusual number");
    return -1;
}

/* The term, under the outermost COLLATE of the expression that names it. */
static struct term *collated_as(struct planner *planner, struct term *term, const struct expression *expression)
{
    while (expression->kind == EXPRESSION_PARENTHESES && expression->operand_count == 1)
        expression = expression->operands;
    if (expression->kind != EXPRESSION_COLLATE)
        return term;
    enum collation collation = COLLATION_BINARY;
    table_parse_collation(token_unquote(expression->token, &planner->arena), &collation);
    return term_collated(planner, term, collation);
}

static struct term *bind_sort(struct planner *planner, const struct core *core, struct span span, bool by_alias)
{
    const struct expression *expression = expression_parse(span, &planner->arena);
    int column = expression ? column_named(planner, &core->names->aliases, expression, by_alias) : -1;

    return column < 0 ? bind_span(planner, core->names, span)
                      : collated_as(planner, core->names->aliases.items[column].term, expression);
}

static bool bind_core(struct planner *planner, struct core *core, const struct select_context *context)
{
    const struct select *select = &core->select;
    struct select_order order;

    if (span_empty(select->from))
        planner_refuse(planner, "VALUES, or a SELECT without FROM, has no operator");
    if ((core->names = ARENA_NEW(&planner->arena, struct names, 1)) == NULL)
        return false;
    *core->names = (struct names){context->outer, .ctes = context->ctes};
    core->first_serial = planner->variable_count;
    core->groups = !span_empty(select->group_by) || !span_empty(select->having);
    sources_read(planner, select->from, core->names);
    if (!planner_ok(planner))
        return false;
    from_merge_columns(planner, core->names);
    bind_columns(planner, core);
    from_bind(planner, core->names, &core->conjuncts);
    if (!span_empty(select->where))
        term_split(planner, bind_span(planner, core->names, select->where), &core->conjuncts);
    for (struct span list = select->group_by, item; span_next_item(&list, &item);) {
        struct term *key = bind_sort(planner, core, item, false);
        PLAN_ADD(planner, core->keys, key);
    }
    for (struct span list = select->order_by; select_next_order(&list, &order);) {
        struct term *term = bind_sort(planner, core, order.expression, true);
        PLAN_ADD(planner, core->terms, term);
    }
    if (!span_empty(select->having))
        term_split(planner, bind_span(planner, core->names, select->having), &core->terms);
    return planner_ok(planner);
}

static bool is_outer(const struct variable *variable, const void *first_serial)
{
    return variable->serial < *(const uint32_t *)first_serial;
}

static bool is_inner(const struct variable *variable, const void *first_serial)
{
    return !is_outer(variable, first_serial);
}

static void take_correlations(struct planner *planner, struct core *core, struct key_list *correlations)
{
    for (uint32_t i = 0; i < core->conjuncts.count; i++) {
        struct term *term = core->conjuncts.items[i];
        /* A condition on the outer row alone is a key too: its truth must equal 1. */
        if ((term->uses & (USES_VARIABLE | USES_CLOCK | USES_SUBQUERY)) == USES_VARIABLE &&
            term_all_variables(term, is_outer, &core->first_serial))
            term =
                term_compare(planner, term_make(planner, "iif($, 1, 0)", term), COMPARE_EQUAL, term_make(planner, "1"));
        for (uint32_t inner = 0; term_is_equality(term) && !(term->uses & USES_SUBQUERY) && inner < 2; inner++) {
            const struct term *outer = term->operands[!inner];
            if ((outer->uses & USES_VARIABLE) && term_all_variables(outer, is_outer, &core->first_serial) &&
                term_all_variables(term->operands[inner], is_inner, &core->first_serial)) {
                term_add_key(planner, term, !inner, correlations);
                core->conjuncts.items[i] = NULL;
            }
        }
    }
}

/* Leaves the ORDER BY terms in `sorts`. */
static void build_core(struct planner *planner, struct core *core, struct selection *selection, struct sort_list *sorts)
{
    uint32_t column_count = core->names->aliases.count;
    uint32_t having = column_count + (uint32_t)span_item_count(core->select.order_by);
    struct sort_list distinct = {0};

    from_build(planner, core->names, &core->conjuncts, selection);
    if (core->groups)
        grouping_build(planner, selection, &core->keys, &core->terms);
    filter_apply_all(planner, &selection->root,
                     &(struct term_list){core->terms.items + having, core->terms.count - having});
    for (uint32_t i = 0; i < column_count; i++) {
        struct named column = core->names->aliases.items[i];
        column.term = relation_define(planner, &selection->root, core->terms.items[i]);
        PLAN_ADD(planner, selection->columns, column);
        PLAN_ADD(planner, distinct, (struct sort){column.term->variable, column.term->traits.collation, false, true});
    }
    for (uint32_t i = column_count; i < having; i++) {
        struct sort sort = relation_define_sort(planner, &selection->root, core->terms.items[i]);
        PLAN_ADD(planner, *sorts, sort);
    }
    if (core->select.distinct)
        grouping_add(planner, selection, &distinct);
}

static void build_simple(struct planner *planner, const struct select *select, const struct select_context *context,
                         struct selection *selection, struct sort_list *sorts)
{
    struct core core = {.select = *select};

    if (!bind_core(planner, &core, context))
        return;
    if (context->correlations != NULL && span_empty(select->limit)) {
        core.select.distinct = false;
        if (!core.groups)
            take_correlations(planner, &core, context->correlations);
    }
    build_core(planner, &core, selection, sorts);
}

/* The ORDER BY of a compound names a column of any of its members. */
static int find_in_members(struct planner *planner, const struct core *cores, uint32_t count,
                           const struct expression *expression)
{
    for (const struct core *core = cores; core < cores + count && planner_ok(planner); core++) {
        const struct named_list *columns = &core->names->aliases;
        int column = column_named(planner, columns, expression, true);
        if (column >= 0 || !planner_ok(planner))
            return column;
        const struct term *term = bind_expression(planner, core->names, expression_unwrap(expression));
        planner->refusal = NULL; /* the names may be another member's */
        for (uint32_t i = 0; i < columns->count; i++) {
            if (term != &planner->stand_in && term_equal(term, term_without_collation(columns->items[i].term)))
                return (int)i;
        }
    }
    return -1;
}

static void build_compound(struct planner *planner, struct span span, const struct select *select,
                           const struct select_context *context, struct selection *selection, struct sort_list *sorts)
{
    struct core *cores = ARENA_NEW(&planner->arena, struct core, MAX_MEMBERS);
    struct selection *members = ARENA_NEW(&planner->arena, struct selection, MAX_MEMBERS);
    struct span rest = {statement_verb(span), span_find(span, "ORDER LIMIT")};
    struct select_order order;
    uint32_t count = 0;

    for (; planner_ok(planner) && !span_empty(rest); count++) {
        struct span member = {rest.first, span_find(rest, "UNION INTERSECT EXCEPT")};
        rest.first = member.end + 2;
        if (count == MAX_MEMBERS || (member.end < rest.end && !token_is(member.end + 1, "ALL"))) {
            planner_refuse(planner, count == MAX_MEMBERS
                                        ? "its UNION ALL has over 64 parts"
                                        : "UNION, INTERSECT and EXCEPT have no operator; UNION ALL has");
            return;
        }
        select_parse(member, &cores[count].select);
        if (bind_core(planner, &cores[count], context))
            build_core(planner, &cores[count], &members[count], sorts);
    }
    if (planner_ok(planner))
        union_build(planner, members, count, context->use != SELECT_ANSWERS, selection);
    for (struct span list = select->order_by; planner_ok(planner) && select_next_order(&list, &order);) {
        const struct expression *expression = expression_parse(order.expression, &planner->arena);
        int column = expression ? find_in_members(planner, cores, count, expression) : -1;
        struct term *term = column >= 0 ? collated_as(planner, selection->columns.items[column].term, expression)
                                        : planner_refuse(planner, "the planner cannot match its ORDER BY to a column");
        struct sort sort = relation_define_sort(planner, &selection->root, term);
        PLAN_ADD(planner, *sorts, sort);
    }
}

bool select_build(struct planner *planner, struct span span, struct select_context context, struct selection *selection)
{
    struct ctes *ctes = ARENA_NEW(&planner->arena, struct ctes, 1);
    struct sort_list sorts = {0};
    struct select select;

    if (planner->depth == MAX_DEPTH)
        planner_refuse(planner, "it is nested too deeply");
    if (ctes == NULL || !planner_ok(planner))
        return false;
    planner->depth++;
    select_parse(span, &select);
    *ctes = (struct ctes){context.ctes, .with = select.with};
    context.ctes = ctes;
    if (context.use == SELECT_EXISTS && select.limit.first + 1 == select.limit.end &&
        text_is(select.limit.first->text, "1"))
        select.limit.first = select.limit.end;
    if (context.use == SELECT_EXISTS && select.distinct && !span_empty(select.limit))
        planner_refuse(planner, "it has DISTINCT and LIMIT inside EXISTS, where SQLite may ignore the first");
    if (select.compound)
        build_compound(planner, span, &select, &context, selection, &sorts);
    else
        build_simple(planner, &select, &context, selection, &sorts);
    if (planner_ok(planner))
        ordering_build(planner, &select, &sorts, selection);
    planner->depth--;
    return planner_ok(planner);
}
