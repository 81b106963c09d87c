/* Plans SELECT expressions FROM one table [WHERE ...] [ORDER BY ...]; plan.h has the contract. */
#include "base/bounds.h"
#include "base/number.h"
#include "notify/plan.h"

#define SOURCE_EXPRESSION (UINT32_MAX - 1)

/* A column of the shape. */
struct output {
    struct span expression; /* empty where it is just the table's column `source` */
    const struct token *alias;
    uint32_t source;
};

struct filter {
    struct planning *planning;
    struct plan *plan;
    struct arena *scratch;
    struct table *table;
    struct output *outputs;
    uint32_t capacity;
    bool has_star;
    struct buffer columns;  /* the SQL of every output */
    struct buffer residual; /* what the index leaves of WHERE */
};

static bool is_single_table(const struct planning *planning)
{
    const struct select *select = &planning->select;
    const struct description *description = &planning->plan->description;
    struct span all = planning->rewrite.span;
    struct span from = select->from;
    struct select_source source;

    if (select->distinct || select->compound || !token_is(all.first, "SELECT") || !span_empty(select->group_by) ||
        !span_empty(select->having) || !span_empty(select->window) || !span_empty(select->limit) ||
        description->opaque || description->table_count != 1 || description->tables[0]->kind > TABLE_STREAM)
        return false;
    for (const struct token *token = all.first + 1; token < all.end; token++) {
        if (token_in(token, "SELECT VALUES OVER INDEXED") || (token_is(token, "IN") && !token_is(token + 1, "(")))
            return false;
    }
    return select_next_source(&from, &source) && source.name != NULL && !source.function &&
           token_spells(source.name, text_of(description->tables[0]->name)) && !select_next_source(&from, &source);
}

static uint32_t source_of(const struct filter *filter, struct span expression)
{
    const struct token *qualifier = NULL;
    const struct token *token = select_column_name(expression, &qualifier);

    if (token == NULL)
        return SOURCE_EXPRESSION;
    struct text name = token_unquote(token, filter->scratch);
    int column = table_find_column(filter->table, name);
    if (column >= 0)
        return (uint32_t)column;
    return filter->table->rowid != NULL && text_in(name, "rowid _rowid_ oid") ? SOURCE_ROWID : SOURCE_EXPRESSION;
}

static bool add_output(struct filter *filter, struct output output)
{
    if (filter->plan->shape.width == filter->capacity)
        return false;
    filter->outputs[filter->plan->shape.width++] = output;
    return true;
}

static bool read_columns(struct filter *filter)
{
    struct select_column column;
    bool ok = true;

    filter->plan->shape.width = 0;
    for (struct span list = filter->planning->select.columns; ok && select_next_column(&list, &column);) {
        filter->has_star = filter->has_star || column.star;
        if (!column.star)
            ok = add_output(filter,
                            (struct output){column.expression, column.alias, source_of(filter, column.expression)});
        for (uint32_t i = 0; ok && column.star && i < filter->table->column_count; i++)
            ok = add_output(filter, (struct output){.source = i});
    }
    rewrite_render(&filter->planning->rewrite, filter->planning->select.columns, &filter->columns);
    return ok && filter->plan->shape.width == filter->plan->shape.visible;
}

/* SQLite's rule: a COLLATE anywhere inside wins; else that of a column, also under + and CAST. False if in doubt. */
static bool find_collation(const struct filter *filter, struct span expression, enum collation *collation)
{
    const struct token *named = span_search(expression, "COLLATE");

    if (named != NULL) {
        return span_search((struct span){named + 1, expression.end}, "COLLATE") == NULL &&
               table_parse_collation(token_unquote(named + 1, filter->scratch), collation);
    }
    for (const struct token *before = NULL; before != expression.first;) {
        before = expression.first;
        expression = span_unwrap(expression);
        if (token_is(expression.first, "+")) {
            expression.first++;
        } else if (token_is(expression.first, "CAST") && token_skip(expression.first + 1) == expression.end) {
            expression = token_inside(expression.first + 1);
            expression.end = span_find(expression, "AS");
        }
    }
    uint32_t source = source_of(filter, expression);
    *collation = source < SOURCE_EXPRESSION ? filter->table->columns[source].collation : COLLATION_BINARY;
    return true;
}

/* Sets *index if the term names a result column, by number or by alias. False if in doubt. */
static bool find_named_output(const struct filter *filter, struct span term, uint32_t *index)
{
    uint32_t visible = filter->plan->shape.visible;
    int64_t number = 0;

    for (term = span_unwrap(term); term.end - term.first > 2 && token_is(term.end - 2, "COLLATE");
         term = span_unwrap(term))
        term.end -= 2;
    if (term.first + 1 != term.end)
        return !token_in(term.first, "+ -") || token_is_name(term.first + 1);
    if (term.first->kind == TOKEN_NUMBER) {
        bool valid = number_parse_integer(term.first->text, &number) && number >= 1 && number <= visible;
        *index = (uint32_t)number - 1;
        return valid;
    }
    for (uint32_t i = 0; i < visible && token_is_name(term.first); i++) {
        const struct token *alias = filter->outputs[i].alias;
        if (alias != NULL && token_spells(alias, token_unquote(term.first, filter->scratch))) {
            *index = i;
            return !filter->has_star || source_of(filter, term) == SOURCE_EXPRESSION;
        }
    }
    return true;
}

/* Finds a column that is in the shape already, or adds it. */
static bool need_source(struct filter *filter, uint32_t source, uint32_t *index)
{
    for (*index = 0; *index < filter->plan->shape.width; ++*index) {
        if (filter->outputs[*index].source == source)
            return true;
    }
    buffer_append_string(&filter->columns, ", ");
    buffer_append_name(&filter->columns,
                       source == SOURCE_ROWID ? filter->table->rowid : filter->table->columns[source].name);
    return add_output(filter, (struct output){.source = source});
}

static bool read_sort_part(struct filter *filter, const struct select_order *order, struct sort_part *part)
{
    struct span term = order->expression;
    uint32_t source = source_of(filter, term);

    *part = (struct sort_part){UINT32_MAX, COLLATION_BINARY, order->descending, order->nulls_first};
    if (!find_named_output(filter, term, &part->column))
        return false;
    if (part->column != UINT32_MAX) {
        const struct output *output = &filter->outputs[part->column];
        if (span_search(term, "COLLATE") != NULL)
            return find_collation(filter, term, &part->collation);
        if (span_empty(output->expression))
            part->collation = filter->table->columns[output->source].collation;
        return span_empty(output->expression) || find_collation(filter, output->expression, &part->collation);
    }
    if (source != SOURCE_EXPRESSION)
        return need_source(filter, source, &part->column) && find_collation(filter, term, &part->collation);
    part->column = filter->plan->shape.width;
    buffer_append_string(&filter->columns, ", ");
    rewrite_render(&filter->planning->rewrite, term, &filter->columns);
    return add_output(filter, (struct output){term, NULL, source}) && find_collation(filter, term, &part->collation);
}

static bool read_order(struct filter *filter)
{
    struct shape *shape = &filter->plan->shape;
    struct span list = filter->planning->select.order_by;
    struct select_order order;

    if ((shape->sort = ARENA_NEW(&filter->plan->arena, struct sort_part, span_item_count(list))) == NULL)
        return false;
    while (select_next_order(&list, &order)) {
        struct sort_part *part = &shape->sort[shape->sort_count++];
        if (!read_sort_part(filter, &order, part))
            return false;
        /* As the stream's index has them, read backwards. */
        shape->latest_tie_first = part->descending && filter->table->kind == TABLE_STREAM &&
                                  filter->outputs[part->column].source == filter->table->time_column;
    }
    return true;
}

static bool read_key(struct filter *filter)
{
    const struct table *table = filter->table;
    struct shape *shape = &filter->plan->shape;

    shape->key_is_unique = true;
    shape->key_count = table->key_is_rowid ? 0 : table->key_count;
    shape->key = ARENA_NEW(&filter->plan->arena, struct key_part, shape->key_count);
    for (uint32_t i = 0; shape->key != NULL && i < shape->key_count; i++) {
        shape->key[i].collation = table->key[i].collation;
        if (!need_source(filter, table->key[i].column, &shape->key[i].column))
            return false;
    }
    return shape->key != NULL;
}

static bool is_constant(struct span span)
{
    span = span_unwrap(span);
    span.first += token_is(span.first, "-") && span.first[1].kind == TOKEN_NUMBER;
    return span.first + 1 == span.end && span.first->kind >= TOKEN_STRING && span.first->kind <= TOKEN_PARAMETER;
}

/* Adds `column = constant` to the plan's condition, which then decides it exactly. */
static bool index_equality(struct filter *filter, struct span column, struct span constant, struct buffer *key)
{
    struct condition *condition = &filter->plan->condition;
    uint32_t source = source_of(filter, column);
    struct buffer sql = {0};

    if (source >= SOURCE_EXPRESSION || !is_constant(constant) || condition->column_count == filter->table->column_count)
        return false;
    rewrite_render(&filter->planning->rewrite, constant, &sql);
    bool ok = evaluator_append_constant(filter->planning->store, buffer_string(&sql), filter->planning->parameters,
                                        &filter->table->columns[source], key);
    if (ok)
        ((struct key_part *)condition->columns)[condition->column_count++] =
            (struct key_part){source, filter->table->columns[source].collation};
    buffer_free(&sql);
    return ok;
}

static bool read_where(struct filter *filter)
{
    struct condition *condition = &filter->plan->condition;
    struct buffer key = {0};
    struct span term;

    if ((condition->columns = ARENA_NEW(filter->scratch, struct key_part, filter->table->column_count)) == NULL)
        return false;
    for (struct span where = span_unwrap(filter->planning->select.where); select_next_conjunct(&where, &term);) {
        term = span_unwrap(term);
        struct span left = {term.first, span_find(term, "= ==")};
        struct span right = {left.end + 1, term.end};
        if (!span_empty(right) &&
            (index_equality(filter, left, right, &key) || index_equality(filter, right, left, &key)))
            continue;
        buffer_append_string(&filter->residual, filter->residual.size == 0 ? " WHERE (" : " AND (");
        rewrite_render(&filter->planning->rewrite, term, &filter->residual);
        buffer_append_byte(&filter->residual, ')');
    }
    size_t size = condition->column_count * sizeof *condition->columns;
    void *kept = arena_take(&filter->plan->arena, size);
    condition->columns = kept ? memcpy(kept, condition->columns, size) : NULL;
    condition->keys = &filter->plan->key;
    condition->key_count = 1;
    filter->plan->key.size = key.size;
    filter->plan->key.bytes = plan_keep(filter->plan, &key);
    return !filter->plan->arena.failed;
}

static void append_select(const struct filter *filter, const char *last_column, struct buffer *sql)
{
    buffer_printf(sql, "SELECT %.*s%s%s FROM ", (int)filter->columns.size, filter->columns.bytes,
                  last_column ? ", " : "", last_column ? last_column : "");
    rewrite_render(&filter->planning->rewrite, filter->planning->select.from, sql);
}

static bool choose_mapping(struct filter *filter)
{
    struct plan *plan = filter->plan;
    bool native = filter->residual.size == 0;
    struct buffer sql = {0};
    struct error ignored;

    plan->sources = ARENA_NEW(&plan->arena, uint32_t, plan->shape.width);
    for (uint32_t i = 0; plan->sources != NULL && i < plan->shape.width; i++) {
        plan->sources[i] = filter->outputs[i].source;
        native = native && plan->sources[i] != SOURCE_EXPRESSION;
    }
    if (native)
        return plan->sources != NULL;
    append_select(filter, NULL, &sql);
    buffer_append(&sql, filter->residual.bytes, filter->residual.size);
    if (buffer_string(&sql) != NULL) {
        plan->evaluator = evaluator_new(filter->planning->store, filter->table, sql.bytes, filter->planning->parameters,
                                        plan->description.trims, &ignored);
    }
    buffer_free(&sql);
    return plan->evaluator != NULL;
}

bool plan_filter(struct planning *planning)
{
    struct plan *plan = planning->plan;
    struct buffer sql = {0};

    if (!is_single_table(planning))
        return false;
    struct filter filter = {planning, plan, &planning->rewrite.arena, .table = plan->description.tables[0]};
    size_t most = plan->shape.visible + span_item_count(planning->select.order_by) + filter.table->key_count;
    filter.capacity = (uint32_t)MIN(most, MAX_COLUMNS - 1); /* the snapshot has the rowid too */
    filter.outputs = ARENA_NEW(filter.scratch, struct output, filter.capacity);
    bool ok = filter.outputs != NULL && read_columns(&filter) && read_order(&filter) && read_key(&filter) &&
              read_where(&filter) && !filter.columns.failed && !filter.residual.failed && choose_mapping(&filter);
    if (ok) {
        append_select(&filter, filter.table->rowid ? filter.table->rowid : "0", &sql);
        buffer_append_string(&sql, span_empty(planning->select.where) ? "" : " WHERE ");
        rewrite_render(&planning->rewrite, planning->select.where, &sql);
        plan->snapshot_sql = plan_keep(plan, &sql);
        plan->table = filter.table;
    }
    buffer_free(&filter.columns);
    buffer_free(&filter.residual);
    return ok;
}
