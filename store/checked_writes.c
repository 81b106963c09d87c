#include "store/checked_writes.h"

#include "base/bounds.h"
#include "store/coerce.h"
#include "store/sql/script.h"
#include "store/sql/select.h"

struct insert {
    struct rewrite *rewrite;
    const struct table *table;
    struct span list;   /* "(a, b)", or empty */
    struct span source; /* VALUES ... or SELECT ... */
    uint32_t *columns;  /* that the source fills */
    uint32_t count;
};

/* Appends up to the last argument. */
static void append_check(struct buffer *sql, const struct table *table, const struct column *column)
{
    struct buffer place = {0};

    buffer_printf(&place, COLUMN_PLACE, column->name, table->name);
    buffer_printf(sql, " weir_check(%d, ", (int)column->type);
    buffer_append_quoted(sql, buffer_text(&place), '\'');
    buffer_append_string(sql, ", ");
    sql->failed = sql->failed || place.failed;
    buffer_free(&place);
}

static int column_at(struct rewrite *rewrite, const struct table *table, const struct token *name)
{
    return table_find_column(table, token_unquote(name, &rewrite->arena));
}

static const struct token *assignments_end(struct span span)
{
    const struct token *end = span.first - 1;

    do {
        end = span_find((struct span){end + 1, span.end}, "FROM WHERE RETURNING ORDER LIMIT ON");
    } while (token_is(end, "FROM") && !select_is_from(end));
    return end;
}

static void check_assignment(struct rewrite *rewrite, const struct table *table, const struct token *name,
                             struct span value)
{
    struct buffer before = {0};
    int index = column_at(rewrite, table, name);

    if (index < 0 || !table->columns[index].checked)
        return;
    append_check(&before, table, &table->columns[index]);
    rewrite_wrap(rewrite, value, buffer_string(&before), ")");
    buffer_free(&before);
}

/* "column = value", or "(columns) = (values)". */
static void check_item(struct rewrite *rewrite, const struct table *table, struct span item)
{
    struct span value = {token_skip(item.first) + 1, item.end};
    struct span name;

    if (span_empty(value) || !token_is(value.first - 1, "="))
        return;
    if (!token_is(item.first, "(")) {
        check_assignment(rewrite, table, item.first, value);
        return;
    }
    if (!token_is(value.first, "(") || token_skip(value.first) != item.end || span_is_select(token_inside(value.first)))
        return;
    for (struct span names = token_inside(item.first), values = token_inside(value.first);
         span_next_item(&names, &name) && span_next_item(&values, &value);)
        check_assignment(rewrite, table, name.first, value);
}

/* For each SET in `span`: an UPDATE has one, and an upsert one for each DO UPDATE. */
static void check_assignments(struct rewrite *rewrite, const struct table *table, struct span span)
{
    while ((span.first = span_find(span, "SET") + 1) < span.end) {
        for (struct span list = {span.first, assignments_end(span)}, item; span_next_item(&list, &item);)
            check_item(rewrite, table, item);
    }
}

static const struct token *source_end(struct span span)
{
    const struct token *end = span_find(span, "ON RETURNING");

    while (token_is(end, "ON") && !token_is(end + 1, "CONFLICT"))
        end = span_find((struct span){end + 1, span.end}, "ON RETURNING");
    return end;
}

/* Whether the source is VALUES for all but a last column that holds the time, as when Weir has added `ts`. */
static bool omits_last_time(const struct insert *insert)
{
    const struct token *first = insert->source.first;

    return insert->table->kind == TABLE_STREAM && insert->columns[insert->count - 1] == insert->table->time_column &&
           token_is(first, "VALUES") && token_is(first + 1, "(") &&
           span_item_count(token_inside(first + 1)) + 1 == insert->count;
}

/* False for a list that SQLite should see as it is, since it names the rowid or is wrong. */
static bool list_columns(struct insert *insert)
{
    const struct table *table = insert->table;
    struct span item;

    insert->columns = ARENA_NEW(&insert->rewrite->arena, uint32_t, table->column_count);
    if (insert->columns == NULL)
        return false;
    if (span_empty(insert->list)) {
        for (uint32_t i = 0; i < table->column_count; i++) {
            if (!table->columns[i].generated)
                insert->columns[insert->count++] = i;
        }
        insert->count -= insert->count > 1 && omits_last_time(insert);
    }
    for (struct span list = span_empty(insert->list) ? insert->list : token_inside(insert->list.first);
         span_next_item(&list, &item);) {
        int index = item.first + 1 == item.end ? column_at(insert->rewrite, table, item.first) : -1;
        if (index < 0 || insert->count == table->column_count)
            return false;
        insert->columns[insert->count++] = (uint32_t)index;
    }
    return insert->count > 0;
}

/* Builds  (columns) WITH "VALUES"(c0, ...) AS (  and  ) SELECT weir_check(c0), ... FROM "VALUES" WHERE 1.
 * The name is for SQLite's message about a wrong number of values. */
static void wrap_source(const struct insert *insert, bool give_rowids)
{
    const struct table *table = insert->table;
    bool add_time = table->kind == TABLE_STREAM && !table->columns[table->time_column].has_default;
    struct buffer before = {0};
    struct buffer after = {0};

    for (uint32_t i = 0; i < insert->count; i++) {
        const struct column *column = &table->columns[insert->columns[i]];
        bool is_time = table->kind == TABLE_STREAM && insert->columns[i] == table->time_column;
        add_time = add_time && !is_time;
        buffer_append_string(&before, i == 0 ? "(" : ", ");
        buffer_append_name(&before, column->name);
        buffer_append_string(&after, i == 0 ? ") SELECT " : ", ");
        if (column->checked)
            append_check(&after, table, column);
        buffer_printf(&after, is_time ? "coalesce(c%u, weir_now())%s" : "c%u%s", i, column->checked ? ")" : "");
    }
    if (add_time) {
        buffer_append_string(&before, ", ");
        buffer_append_name(&before, table->columns[table->time_column].name);
        buffer_append_string(&after, ", weir_now()");
    }
    if (give_rowids) {
        buffer_printf(&before, ", %s", table->rowid);
        buffer_append_string(&after, ", weir_rowid()");
    }
    for (uint32_t i = 0; i < insert->count; i++)
        buffer_printf(&before, i == 0 ? ") WITH \"VALUES\"(c%u" : ", c%u", i);
    buffer_append_string(&before, ") AS (");
    buffer_append_string(&after, " FROM \"VALUES\" WHERE 1 ");
    rewrite_replace(insert->rewrite, insert->list, "");
    rewrite_wrap(insert->rewrite, insert->source, buffer_string(&before), buffer_string(&after));
    buffer_free(&before);
    buffer_free(&after);
}

static bool has_checked_column(const struct table *table)
{
    for (uint32_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].checked)
            return true;
    }
    return false;
}

static bool check_no_rowid(const struct insert *insert, struct error *error)
{
    for (const struct token *token = insert->list.first; token < insert->list.end; token++) {
        struct text name = token_unquote(token, &insert->rewrite->arena);
        if (text_in(name, "rowid _rowid_ oid") && table_find_column(insert->table, name) < 0)
            return error_set(error, ERROR_INVALID, "the rowids of stream \"%s\" are the server's to give",
                             insert->table->name);
    }
    return true;
}

/* Makes DEFAULT VALUES give the time column a NULL, which then becomes the arrival time as in any other row. */
static bool list_time_alone(struct insert *insert)
{
    const struct table *table = insert->table;

    if (table->kind != TABLE_STREAM || table->columns[table->time_column].has_default || !span_empty(insert->list) ||
        insert->source.first + 2 != insert->source.end || !token_is(insert->source.first, "DEFAULT") ||
        !token_is(insert->source.first + 1, "VALUES") ||
        (insert->columns = ARENA_NEW(&insert->rewrite->arena, uint32_t, 1)) == NULL)
        return false;
    rewrite_replace(insert->rewrite, insert->source, "VALUES (NULL)");
    insert->columns[insert->count++] = table->time_column;
    return true;
}

bool checked_writes_rewrite(const struct catalog *catalog, struct rewrite *rewrite, const struct table **numbered,
                            struct error *error)
{
    const struct token *verb = statement_verb(rewrite->span);
    const struct token *end = rewrite->span.end;
    const struct token *name = verb + (token_is(verb + 1, "OR") ? 3 : 1);
    struct select_source target;

    name += token_is(name, "INTO");
    if (token_is(verb, "DELETE") || name >= end)
        return true;
    const struct token *next = MIN(select_read_source(name, &target), end);
    const struct table *table = catalog_find(catalog, token_unquote(target.name, &rewrite->arena));
    if (table == NULL || !has_checked_column(table))
        return true;
    check_assignments(rewrite, table, (struct span){next, end});
    if (token_is(verb, "UPDATE"))
        return true;
    struct insert insert = {rewrite, table, .list = {next, token_is(next, "(") ? token_skip(next) : next}};
    insert.source = (struct span){insert.list.end, source_end((struct span){insert.list.end, end})};
    if (table->kind == TABLE_STREAM && !check_no_rowid(&insert, error))
        return false;
    if (span_is_select(insert.source) ? !list_columns(&insert) : !list_time_alone(&insert))
        return true;
    /* A trigger may insert into the stream between two rows, and take a rowid that was promised. */
    if (table->kind == TABLE_STREAM && !table->triggered && table->column_count < MAX_COLUMNS)
        *numbered = table;
    wrap_source(&insert, *numbered != NULL);
    return true;
}
