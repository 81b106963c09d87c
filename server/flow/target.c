/* Matches a flow's columns to its target, or says what a missing target must be. */
#include "server/flow/internal.h"

#define NO_FIELD UINT32_MAX

struct matching {
    struct step *step;
    const struct token *name;
    const struct schema *schema;
    struct flow_target *target;
    struct field *fields;
    uint32_t *sources;
    uint32_t *keys;
};

static uint32_t field_named(const struct matching *matching, const char *name)
{
    for (uint32_t i = 0; i < matching->target->field_count; i++) {
        if (text_is(text_of(matching->fields[i].name), name))
            return i;
    }
    return NO_FIELD;
}

static uint32_t field_of(const struct matching *matching, uint32_t column)
{
    for (uint32_t i = 0; i < matching->target->field_count; i++) {
        if (matching->sources[i] == column)
            return i;
    }
    return NO_FIELD;
}

static uint32_t add_field(struct matching *matching, const char *name, uint32_t column)
{
    uint32_t field = matching->target->field_count++;
    const struct flow_column *from = &matching->schema->columns[column];

    matching->fields[field] = (struct field){name, from->type};
    matching->target->units[field] = from->other_unit == NULL ? from->unit : NULL;
    matching->sources[field] = column;
    return field;
}

/* The second column of a name takes its qualifier, or else `prefix`, as in quotes_price. */
static bool add_column(struct matching *matching, uint32_t index, const char *prefix, struct error *error)
{
    const struct flow_column *column = &matching->schema->columns[index];
    const char *name = column->name;
    struct buffer longer = {0};

    prefix = prefix ? prefix : column->qualifier;
    if (field_named(matching, name) != NO_FIELD && prefix != NULL) {
        buffer_printf(&longer, "%s_%s", prefix, name);
        name = longer.failed ? NULL : arena_copy(matching->step->arena, buffer_text(&longer));
        buffer_free(&longer);
    }
    if (name == NULL)
        return error_no_memory(error);
    if (field_named(matching, name) == NO_FIELD)
        return add_field(matching, name, index) != NO_FIELD;
    step_fail(matching->step, matching->name, error, "two columns are named \"%s\"", name);
    return error_hint(error, "RENAME or DROP one of them first");
}

static bool need_column(struct matching *matching, uint32_t column, uint32_t *field, struct error *error)
{
    bool ok = field_of(matching, column) != NO_FIELD ||
              add_column(matching, column, column == matching->schema->time ? "event" : "key", error);

    *field = field_of(matching, column);
    return ok;
}

static bool describe_missing(struct matching *matching, struct error *error)
{
    const struct schema *schema = matching->schema;
    struct flow_target *target = matching->target;

    for (uint32_t i = 0; i < schema->count; i++) {
        if (column_is_shown(&schema->columns[i]) && !add_column(matching, i, NULL, error))
            return false;
    }
    if (!need_column(matching, schema->time, &target->time_field, error))
        return false;
    if (!target->is_stream)
        matching->keys[target->key_count++] = target->time_field;
    for (uint32_t i = 0; !target->is_stream && i < schema->count; i++) {
        if (schema->columns[i].role == ROLE_KEY &&
            !need_column(matching, i, &matching->keys[target->key_count++], error))
            return false;
    }
    return true;
}

static bool refuse_column(const struct matching *matching, const char *name, struct error *error)
{
    const struct table *table = matching->target->table;
    struct suggestion suggestion = {.wanted = text_of(name)};

    for (uint32_t i = 0; i < table->column_count; i++)
        suggestion_offer(&suggestion, table->columns[i].name);
    step_fail(matching->step, matching->name, error, "\"%s\" has no column \"%s\" that takes values", table->name,
              name);
    if (suggestion.best != NULL && !text_is(text_of(name), suggestion.best))
        return error_hint(error, "did you mean \"%s\"?", suggestion.best);
    return error_hint(error, "DROP or RENAME it first, or add it to the target");
}

/* What a window adds by itself is left out where the target has no place for it. */
static bool match_column(struct matching *matching, uint32_t index, struct error *error)
{
    const struct table *table = matching->target->table;
    const struct flow_column *column = &matching->schema->columns[index];

    if (!add_column(matching, index, NULL, error))
        return false;
    const struct field *field = &matching->fields[matching->target->field_count - 1];
    int at = table_find_column(table, text_of(field->name));
    if (at < 0 && (index == matching->schema->time || column->role == ROLE_WINDOW_END || column->role == ROLE_PANE)) {
        matching->target->field_count--;
        return true;
    }
    if (at < 0 || table->columns[at].generated)
        return (at < 0 && table->options.grows) || refuse_column(matching, field->name, error);
    if (step_input_may_have_widened(matching->step) || schema_type_fits(field->type, table->columns[at].type) ||
        (table->options.grows && schema_type_fits(table->columns[at].type, field->type)))
        return true;
    step_fail(matching->step, matching->name, error, "\"%s\" is %s, which does not fit the %s column of \"%s\"",
              field->name, type_name(field->type), type_name(table->columns[at].type), table->name);
    return error_hint(error, "CAST it first");
}

/* A hidden column still serves a target that has a column of its name. */
static void match_hidden(struct matching *matching)
{
    const struct schema *schema = matching->schema;
    const struct table *table = matching->target->table;
    const char *time = table->kind == TABLE_STREAM ? table->columns[table->time_column].name : NULL;

    if (time != NULL && field_named(matching, time) == NO_FIELD)
        add_field(matching, time, schema->time);
    for (uint32_t i = 0; i < schema->count; i++) {
        const struct flow_column *column = &schema->columns[i];
        if (column->hidden && (i == schema->time || column->role != ROLE_PLAIN) &&
            table_find_column(table, text_of(column->name)) >= 0 && field_named(matching, column->name) == NO_FIELD)
            add_field(matching, column->name, i);
    }
    matching->target->time_field = time ? field_named(matching, time) : field_of(matching, schema->time);
}

static bool match_keys(struct matching *matching, struct error *error)
{
    struct flow_target *target = matching->target;
    const struct table *table = target->table;

    for (uint32_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        bool is_key = !target->is_stream && table_in_key(table, i);
        bool needed = is_key ? !table->key_is_rowid : column->not_null && !column->has_default && !column->generated;
        if (needed && field_named(matching, column->name) == NO_FIELD)
            return step_fail(matching->step, matching->name, error, "\"%s\" needs a value for \"%s\"", table->name,
                             column->name);
    }
    for (uint32_t i = 0; !target->is_stream && i < table->key_count; i++) {
        matching->keys[i] = field_named(matching, table->columns[table->key[i].column].name);
        target->key_count += matching->keys[i] != NO_FIELD;
    }
    if (target->is_stream || target->key_count > 0 || !matching->schema->replaces)
        return true;
    step_fail(matching->step, matching->name, error,
              "\"%s\" has no key by which a later pane can replace an earlier one", table->name);
    return error_hint(error, "give it a primary key of window_start and the GROUP BY columns");
}

static bool describe_existing(struct matching *matching, bool must_be_stream, struct error *error)
{
    const struct table *table = matching->target->table;

    if (table->kind > TABLE_STREAM || (must_be_stream && table->kind != TABLE_STREAM))
        return step_fail(matching->step, matching->name, error, "\"%s\" is no %s", table->name,
                         must_be_stream ? "stream" : "stream or plain table");
    for (uint32_t i = 0; i < matching->schema->count; i++) {
        if (column_is_shown(&matching->schema->columns[i]) && !match_column(matching, i, error))
            return false;
    }
    match_hidden(matching);
    return match_keys(matching, error);
}

static bool reads_growing_stream(const struct pipeline *pipeline)
{
    for (uint32_t i = 0; i < pipeline_input_count(pipeline); i++) {
        if (pipeline_input(pipeline, i)->options.grows)
            return true;
    }
    return false;
}

bool step_input_may_have_widened(const struct step *step)
{
    return step->pipeline->input_widths != NULL && reads_growing_stream(step->pipeline);
}

bool flow_target_describe(struct step *step, const struct token *name, bool must_be_stream, const struct schema *schema,
                          struct flow_target *target, uint32_t **sources, struct error *error)
{
    const char *text = step_keep_name(step, name);
    const struct table *table = catalog_find(step_catalog(step), text_of(text));
    uint32_t most = schema->count + 1 + (table ? table->key_count : 0);
    struct matching matching = {step,
                                name,
                                schema,
                                target,
                                ARENA_NEW(step->arena, struct field, most),
                                *sources = ARENA_NEW(step->arena, uint32_t, most),
                                ARENA_NEW(step->arena, uint32_t, most)};
    bool is_stream = table ? table->kind == TABLE_STREAM : must_be_stream || !schema->replaces;
    const char **units = ARENA_NEW(step->arena, const char *, most);

    if (step->arena->failed)
        return error_no_memory(error);
    *target = (struct flow_target){table ? table->name : text,
                                   table,
                                   is_stream,
                                   matching.fields,
                                   .keys = matching.keys,
                                   .holds_panes = is_stream && (schema->replaces || schema->from_panes),
                                   .may_widen = reads_growing_stream(step->pipeline),
                                   .units = units};
    if (!table_check_name(text_of(text), error))
        return step_blame(step, name, error);
    return table ? describe_existing(&matching, must_be_stream, error) : describe_missing(&matching, error);
}
