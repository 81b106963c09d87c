/* [LEFT] JOIN table ...: one query for each row, whose parameters are the row's cells. */
#include "base/bounds.h"
#include "server/flow/steps/join.h"

#define MAX_MATCHES 10000
#define MAX_MATCH_BYTES (64 * MIB)

struct join_table {
    struct join join;
    const struct table *table;
    uint32_t *sources; /* the left column of each parameter */
    struct value *parameters;
    uint32_t parameter_count;
    bool collates; /* the condition reads a column whose collation is not BINARY */
    struct buffer sql;
    struct batch *matches;
};

static bool table_claims(struct span text)
{
    return join_kind_of(text) == JOIN_TABLE;
}

static bool find_table(struct join_table *lookup, struct error *error)
{
    struct join *join = &lookup->join;
    struct step *step = &join->step;
    struct text name = token_unquote(join->name, step->arena);
    const struct table *table = catalog_find(step_catalog(step), name);
    const char *qualifier = step_keep_name(step, join->alias);

    if (table == NULL) {
        error_fill(error, ERROR_NOT_FOUND, "no such table: %.*s", (int)name.size, name.bytes);
        catalog_suggest(step_catalog(step), error);
        return step_blame(step, join->name, error);
    }
    if (table->kind == TABLE_STREAM) {
        step_fail(step, join->name, error, "\"%s\" is a stream, so the join must say which of its rows", table->name);
        return error_hint(error, "end the step with WITHIN '5s', or use JOIN LATEST");
    }
    if (table->kind == TABLE_OPAQUE || table->column_count == 0)
        return step_fail(step, join->name, error, "\"%s\" is no plain table, or view that can be read", table->name);
    uint32_t width = step_add_table(step, table);
    for (uint32_t i = 0; i < width; i++) {
        const struct column *column = &table->columns[i];
        schema_add(&join->right,
                   (struct flow_column){column->name, qualifier, column->type, .collation = column->collation},
                   step->arena);
    }
    lookup->table = table;
    lookup->sources = ARENA_NEW(step->arena, uint32_t, step->input->count);
    lookup->parameters = ARENA_NEW(step->arena, struct value, step->input->count);
    lookup->matches = batch_new(width);
    return (lookup->matches != NULL && !step->arena->failed) || error_no_memory(error);
}

static uint32_t parameter_of(struct join_table *lookup, uint32_t column)
{
    uint32_t at = 0;

    while (at < lookup->parameter_count && lookup->sources[at] != column)
        at++;
    lookup->sources[at] = column;
    lookup->parameter_count = MAX(lookup->parameter_count, at + 1);
    return at;
}

/* A CAST gives a parameter its column's affinity. */
static void write_parameter(const struct join_table *lookup, uint32_t parameter, struct buffer *sql)
{
    enum type type = lookup->join.joined.columns[lookup->sources[parameter]].type;
    enum affinity affinity = type == TYPE_SAMPLES ? AFFINITY_BLOB : table_affinity_of(type_declaration(type));

    if (affinity == AFFINITY_BLOB)
        buffer_printf(sql, "?%u", parameter + 1);
    else
        buffer_printf(sql, "CAST(?%u AS %s)", parameter + 1, affinity == AFFINITY_TEXT ? "TEXT" : "NUMERIC");
}

static void write_column(void *context, uint32_t column, struct buffer *sql)
{
    struct join_table *lookup = context;

    lookup->collates = lookup->collates || lookup->join.joined.columns[column].collation != COLLATION_BINARY;
    if (column >= lookup->join.step.input->count) {
        buffer_append_string(sql, "weir_right.");
        buffer_append_name(sql, lookup->join.joined.columns[column].name);
    } else if (lookup->collates) {
        buffer_printf(sql, "weir_left.c%u", parameter_of(lookup, column));
    } else {
        write_parameter(lookup, parameter_of(lookup, column), sql);
    }
}

static bool write_condition(struct join_table *lookup, struct error *error)
{
    struct join *join = &lookup->join;

    if (!span_empty(join->on))
        return calculation_render(&join->step, &join->joined, join->on, write_column, lookup, &lookup->sql, error);
    buffer_append_string(&lookup->sql, "1");
    for (uint32_t i = 0; i < join->equality_count; i++) {
        buffer_append_string(&lookup->sql, " AND ");
        write_column(lookup, (uint32_t)join->equalities[i].columns[JOIN_LEFT], &lookup->sql);
        buffer_append_string(&lookup->sql, " = ");
        write_column(lookup, join->step.input->count + (uint32_t)join->equalities[i].columns[JOIN_RIGHT], &lookup->sql);
    }
    return true;
}

/* Only a subquery can give a parameter a column's collation. It is left out where it changes nothing, since SQLite
 * would not push the condition into a view. The condition is written once beforehand, to learn what it reads. */
static bool write_query(struct join_table *lookup, struct error *error)
{
    struct buffer *sql = &lookup->sql;

    if (!write_condition(lookup, error))
        return false;
    sql->size = 0;
    for (uint32_t i = 0; i < lookup->join.right.count; i++) {
        buffer_append_string(sql, i == 0 ? "SELECT weir_right." : ", weir_right.");
        buffer_append_name(sql, lookup->table->columns[i].name);
    }
    buffer_append_string(sql, lookup->collates ? " FROM (SELECT 0" : " FROM");
    for (uint32_t i = 0; lookup->collates && i < lookup->parameter_count; i++) {
        buffer_append_string(sql, ", ");
        write_parameter(lookup, i, sql);
        buffer_printf(sql, " COLLATE %s AS c%u",
                      table_collation_name(lookup->join.joined.columns[lookup->sources[i]].collation), i);
    }
    buffer_printf(sql, "%s %s AS weir_right WHERE ", lookup->collates ? ") AS weir_left CROSS JOIN" : "",
                  lookup->table->qualified);
    return write_condition(lookup, error) && (buffer_string(sql) != NULL || error_no_memory(error));
}

/* The joined rows of one pane would all have its key, so each would replace the one before. */
static bool check_panes(const struct join_table *lookup, struct error *error)
{
    const struct join *join = &lookup->join;
    uint32_t equated = 0;

    for (uint32_t part = 0; part < lookup->table->key_count; part++) {
        bool found = false;
        for (uint32_t i = 0; i < join->equality_count; i++)
            found = found || join->equalities[i].columns[JOIN_RIGHT] == (int)lookup->table->key[part].column;
        equated += found;
    }
    if (!join->step.input->replaces || (equated > 0 && equated == lookup->table->key_count))
        return true;
    step_fail(&join->step, join->name, error, "its rows are panes that replace each other, so each may match one row");
    return error_hint(error, "join on the table's whole primary key, or before the window");
}

/* The query is not prepared until there is a snapshot, so SQLite checks the condition on its own. */
static bool check_condition(struct join *join, struct error *error)
{
    struct calculation *check = calculation_new(&join->step, &join->joined);

    return (check != NULL || error_no_memory(error)) &&
           (span_empty(join->on) ||
            (calculation_set_condition(check, join->on, error) && calculation_finish(check, error)));
}

static bool table_build(struct step *step, struct span text, struct error *error)
{
    struct join_table *lookup = (struct join_table *)step;
    struct join *join = &lookup->join;

    return join_parse(join, text, error) && find_table(lookup, error) && join_read_condition(join, error) &&
           check_condition(join, error) && check_panes(lookup, error) && write_query(lookup, error) &&
           join_set_schema(join, error);
}

static bool fetch_matches(struct join_table *lookup, struct snapshot_lookup *query, const struct batch *rows,
                          uint32_t row, struct error *error)
{
    for (uint32_t i = 0; i < lookup->parameter_count; i++)
        lookup->parameters[i] = batch_get(rows, row, lookup->sources[i]);
    batch_shrink(lookup->matches, MIB);
    if (!snapshot_bind(query, lookup->parameters, lookup->parameter_count, error))
        return false;
    for (bool more = true; more;) {
        if (!snapshot_fetch(query, lookup->matches, &more, error))
            return false;
        if (lookup->matches->row_count > MAX_MATCHES ||
            batch_bytes(lookup->matches) + lookup->matches->row_count * batch_row_bytes(rows, row) > MAX_MATCH_BYTES)
            return error_set(error, ERROR_LIMIT, "the row matches over 10,000 rows, or 64 MiB, of \"%s\"",
                             lookup->table->name);
    }
    return true;
}

/* Whether a query failed because of its row. If the run is out of time, one that reads nothing fails too. */
static bool is_fault_of_row(struct join_table *lookup, struct error *error)
{
    struct snapshot_lookup *nothing =
        error->code == ERROR_UNAVAILABLE
            ? NULL
            : snapshot_prepare(step_snapshot(&lookup->join.step), "SELECT 0 WHERE 0", error);
    bool more = false;

    return nothing != NULL && snapshot_fetch(nothing, lookup->matches, &more, error);
}

static bool emit_matches(struct join_table *lookup, const struct batch *rows, uint32_t row, struct error *error)
{
    struct step *step = &lookup->join.step;
    const struct batch *matches = lookup->matches;

    for (uint32_t match = 0; match < MAX(matches->row_count, (uint32_t)lookup->join.keeps_unmatched); match++) {
        for (uint32_t i = 0; i < rows->column_count; i++)
            batch_put(step_row(step), batch_get(rows, row, i));
        for (uint32_t i = 0; i < matches->column_count; i++)
            batch_put(step_row(step), matches->row_count > 0 ? batch_get(matches, match, i) : value_null());
        if (!step_end_row(step, rows->weights[row], error))
            return false;
    }
    return true;
}

static bool table_push(struct step *step, uint32_t side, const struct batch *rows, struct error *error)
{
    struct join_table *lookup = (struct join_table *)step;
    struct snapshot_lookup *query = snapshot_prepare(step_snapshot(step), lookup->sql.bytes, error);

    (void)side;
    for (uint32_t row = 0; query != NULL && row < rows->row_count; row++) {
        bool fetched = fetch_matches(lookup, query, rows, row, error);
        if (fetched ? !emit_matches(lookup, rows, row, error) : !is_fault_of_row(lookup, error))
            return false;
        if (!fetched)
            step_reject(step, step->input, rows, row, error->message);
    }
    return query != NULL;
}

static void table_close(struct step *step)
{
    buffer_free(&((struct join_table *)step)->sql);
    batch_release(((struct join_table *)step)->matches);
}

const struct step_type join_table_step = {
    JOIN_KEYWORDS,        sizeof(struct join_table), table_claims, table_build, .push = table_push,
    .close = table_close, .takes_replacements = true};
