#include "protocol/formats/plan.h"

#include "base/number.h"

#include <stdlib.h>
#include <strings.h>

static bool refuse_source(const struct sheet *sheet, const struct binding *binding, struct error *error)
{
    struct suggestion suggestion = {.wanted = text_of(binding->value)};

    error_fill(error, ERROR_INVALID, "option \"field.%.80s\": the file has no field \"%.80s\"", binding->name,
               binding->value);
    for (uint32_t i = 0; i < sheet->key_count; i++)
        suggestion_offer(&suggestion, sheet->keys[i]->name.bytes);
    return suggestion.best != NULL && error_hint(error, "did you mean \"%s\"?", suggestion.best);
}

struct sheet_key *plan_find_source(const struct sheet *sheet, const struct binding *binding)
{
    struct sheet_key *key = sheet_find_key(sheet, binding->key);
    struct text source = text_of(binding->value);
    int64_t position = 0;

    key = key ? key : sheet_find_key(sheet, source);
    if (key == NULL && sheet->delimiter != 0 && number_parse_integer(source, &position) && position >= 1 &&
        position <= sheet->key_count)
        key = sheet->keys[position - 1];
    return key;
}

/* Leaves *key NULL for a JSON key that a later row may still have. */
static bool find_source(const struct sheet *sheet, const struct binding *binding, bool last, struct sheet_key **key,
                        struct error *error)
{
    struct text source = text_of(binding->value);

    if ((*key = plan_find_source(sheet, binding)) != NULL)
        return true;
    if (sheet->delimiter != 0 && (text_starts_with(source, "$.") || text_starts_with(source, "$["))) {
        error_fill(error, ERROR_INVALID, "option \"field.%.80s\": paths are for JSON and XML", binding->name);
        return error_hint(error, "name a CSV header or position");
    }
    return (sheet->delimiter == 0 && !last) || refuse_source(sheet, binding, error);
}

/* fields[i] is for key i at first. A binding takes the place of its source, or else goes at the end. */
static bool bind(struct plan *plan, const struct binding *binding, bool last, struct error *error)
{
    struct plan_field field = {.name = binding->name};

    if (binding->constant)
        field.constant = (struct cell){binding->value, (uint32_t)strlen(binding->value), CELL_PLAIN};
    else if (!find_source(plan->sheet, binding, last, &field.key, error))
        return false;
    if (!binding->constant && field.key == NULL)
        return true;
    bool replaces = field.key != NULL && plan->fields[field.key->index].name == field.key->name.bytes;
    plan->fields[replaces ? field.key->index : plan->field_count++] = field;
    return true;
}

/* A field of the file gives way to an option that fills the column of its name. */
static void drop_overridden(struct plan *plan)
{
    uint32_t kept = 0;

    for (uint32_t i = 0; i < plan->field_count; i++) {
        const struct plan_field *field = &plan->fields[i];
        bool own_name = field->key != NULL && field->name == field->key->name.bytes;
        if (!own_name || options_find_binding(plan->reader.options, field->name) == NULL)
            plan->fields[kept++] = *field;
    }
    plan->field_count = kept;
}

static enum field_role role_for(const struct field *column, bool grows)
{
    if (column == NULL)
        return grows ? FIELD_NEW : FIELD_IGNORED;
    if (column->type == TYPE_ANY)
        return grows ? FIELD_NEW : FIELD_UNTYPED;
    return grows && column->type == TYPE_LONG ? FIELD_WIDENING : FIELD_TYPED;
}

/* Fields mostly come in the columns' order, so the search starts after the last match. */
static const struct field *find_column(const struct input_target *target, const char *name, uint32_t *start)
{
    for (uint32_t i = 0; i < target->column_count; i++) {
        uint32_t at = (*start + i) % target->column_count;
        if (strcasecmp(name, target->columns[at].name) == 0) {
            *start = at + 1;
            return &target->columns[at];
        }
    }
    return NULL;
}

static void match_columns(struct plan *plan)
{
    uint32_t start = 0;

    for (uint32_t i = 0; i < plan->field_count; i++) {
        struct plan_field *field = &plan->fields[i];
        const struct field *column = find_column(plan->target, field->name, &start);
        field->role = role_for(column, plan->target->grows);
        field->rule.type = column ? column->type : TYPE_ANY;
        field->rule.clock = &field->clock;
        field->rule.keeps_codes = plan->target->grows;
        if (field->key != NULL)
            field->rule.notation = field->key->notation;
        if (plan->reader.options->decimal != 0)
            field->rule.notation.decimal = plan->reader.options->decimal;
    }
}

bool plan_match(struct plan *plan, bool last, struct error *error)
{
    const struct options *options = plan->reader.options;
    const struct sheet *sheet = plan->sheet;

    plan->fields = calloc(sheet->key_count + options->binding_count + 1, sizeof *plan->fields);
    if (plan->fields == NULL)
        return error_no_memory(error);
    plan->field_count = sheet->key_count;
    for (uint32_t i = 0; i < plan->field_count; i++)
        plan->fields[i] = (struct plan_field){.name = sheet->keys[i]->name.bytes, .key = sheet->keys[i]};
    for (size_t i = 0; i < options->binding_count; i++) {
        if (!bind(plan, &options->bindings[i], last, error))
            return false;
    }
    drop_overridden(plan);
    if (plan->field_count > MAX_COLUMNS)
        return error_set(error, ERROR_LIMIT, "the file and its options give %u fields, over the limit of %d columns",
                         plan->field_count, MAX_COLUMNS);
    match_columns(plan);
    return true;
}

void plan_tally(struct plan *plan, struct plan_field *field, unsigned topics)
{
    size_t row_count = field->key ? plan->sheet->row_count : 0;

    field->tally = (struct tally){0};
    if (field->key == NULL)
        tally_add(&field->tally, &plan->reader, field->constant, topics);
    for (size_t i = 0; i < row_count; i++) {
        if (!plan->sheet->rows[i].rejected && !plan->sheet->rows[i].doubtful)
            tally_add(&field->tally, &plan->reader, plan_cell(plan, field, &plan->sheet->rows[i]), topics);
    }
}

bool plan_is_time_name(const char *name)
{
    return text_in(text_of(name), "ts time timestamp date datetime");
}

void plan_free(struct plan *plan)
{
    cell_reader_free(&plan->reader);
    free(plan->fields);
}
