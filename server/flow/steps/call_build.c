/* CALL model [AS prefix]: checks the model's inputs and outputs against the rows. */
#include "server/flow/calculation.h"
#include "server/flow/steps/call.h"
#include "server/flow/steps/projection.h"
#include "store/meta.h"

static bool find_model(struct caller *caller, const struct token *name, struct error *error)
{
    const struct catalog *catalog = step_catalog(&caller->step);
    struct suggestion suggestion = {.wanted = token_unquote(name, caller->step.arena)};

    caller->model = catalog_find_connector(catalog, CONNECTOR_MODEL, suggestion.wanted);
    if (caller->model != NULL)
        return true;
    for (size_t i = 0; i < catalog->connector_count; i++) {
        if (catalog->connectors[i]->spec.kind == CONNECTOR_MODEL)
            suggestion_offer(&suggestion, catalog->connectors[i]->spec.name);
    }
    error_fill(error, ERROR_NOT_FOUND, "no such model: %.*s", TEXT_SHOWN(suggestion.wanted));
    if (suggestion.best != NULL)
        error_fill_hint(error, "did you mean \"%s\"?", suggestion.best);
    else
        error_fill_hint(error, "CREATE MODEL defines one");
    return step_blame(&caller->step, name, error);
}

static const char *unit_of(const struct caller *caller, const struct field *field)
{
    return meta_field_unit(connector_option(&caller->model->spec, "meta"), field->name, caller->step.arena);
}

static bool find_source(const struct caller *caller, const struct token *place, const struct field *input,
                        uint32_t *source, struct error *error)
{
    const struct step *step = &caller->step;
    const struct token name = {text_of(input->name), .kind = TOKEN_WORD};
    bool named = false;

    for (uint32_t i = 0; i < step->input->count; i++)
        named =
            named || (column_is_shown(&step->input->columns[i]) && text_is(name.text, step->input->columns[i].name));
    if (named && calculation_find_column(step, step->input, NULL, &name, source, error))
        return true;
    step_fail(step, place, error, "the model \"%s\" needs the input \"%s\" (%s), and the rows have %s of that name",
              caller->model->spec.name, input->name, type_name(input->type), named ? "two columns" : "no column");
    return error_hint(error, "make it first, with RENAME column AS %s or EXTEND expression AS %s", input->name,
                      input->name);
}

static bool check_source(const struct caller *caller, const struct token *place, const struct field *input,
                         const struct flow_column *column, struct error *error)
{
    const char *model = caller->model->spec.name;
    const char *unit = unit_of(caller, input);

    if (!schema_type_fits(column->type, input->type) && !step_input_may_have_widened(&caller->step)) {
        step_fail(&caller->step, place, error, "\"%s\" is %s, and the model \"%s\" takes it as %s", column->name,
                  type_name(column->type), model, type_name(input->type));
        return error_hint(error, "convert it first, with SET %s = CAST(%s AS ...)", column->name, column->name);
    }
    if (unit == NULL || column->unit == NULL)
        return true;
    const char *given = meta_terms_equal(unit, column->unit) ? column->other_unit : column->unit;
    if (given == NULL)
        return true;
    step_fail(&caller->step, place, error, "\"%s\" has the unit %s, and the model \"%s\" takes it in %s", column->name,
              given, model, unit);
    return error_hint(error, "convert it first, with SET %s = %s * factor", column->name, column->name);
}

static bool add_output(struct caller *caller, const struct token *place, const struct token *prefix,
                       const struct field *output, struct error *error)
{
    struct step *step = &caller->step;
    struct buffer *name = &caller->scratch;

    name->size = 0;
    buffer_printf(name, "%s%s%s", prefix ? step_keep_name(step, prefix) : "", prefix ? "_" : "", output->name);
    struct flow_column column = {arena_copy(step->arena, buffer_text(name)), .type = output->type,
                                 .unit = unit_of(caller, output)};
    if (name->failed || column.name == NULL || !schema_add(&step->schema, column, step->arena))
        return error_no_memory(error);
    step->shape = hash_integer(step->shape + table_hash_name(text_of(output->name)) + output->type);
    return projection_check_name(step, step->schema.count - 1, prefix ? prefix : place,
                                 "CALL model AS prefix names the outputs prefix_NAME; or RENAME or DROP that column",
                                 error);
}

bool caller_build(struct step *step, struct span text, struct error *error)
{
    struct caller *caller = (struct caller *)step;
    const struct token *name = NULL, *prefix = NULL;
    int64_t batch_rows = DEFAULT_MODEL_BATCH_ROWS;

    text.first++;
    if (!step_take_name(step, &text, &name, error) ||
        (span_take(&text, "AS") && !step_take_name(step, &text, &prefix, error)))
        return false;
    if (!step_take_end(step, text, error))
        return error_hint(error, "a model takes the columns that are named as its inputs: RENAME or EXTEND them first");
    if (!find_model(caller, name, error))
        return false;
    const struct connector_spec *spec = &caller->model->spec;
    if (!connector_option_count(spec, MODEL_BATCH_OPTION, 1, MAX_MODEL_BATCH_ROWS, &batch_rows, error))
        return false;
    caller->backlog.full_rows = caller->most_rows = (uint32_t)batch_rows;
    step_use_backlog(step, &caller->backlog);
    if ((caller->sources = ARENA_NEW(step->arena, uint32_t, spec->input_count + 1)) == NULL ||
        (caller->inputs = batch_new(spec->input_count)) == NULL)
        return error_no_memory(error);
    if ((caller->encoder = encoder_new(&(struct output_options){0}, spec->inputs, spec->input_count, error)) == NULL)
        return false;
    for (uint32_t i = 0; i < spec->input_count; i++) {
        if (!find_source(caller, name, &spec->inputs[i], &caller->sources[i], error) ||
            !check_source(caller, name, &spec->inputs[i], &step->input->columns[caller->sources[i]], error))
            return false;
    }
    for (uint32_t i = 0; i < spec->output_count; i++) {
        if (!add_output(caller, name, prefix, &spec->outputs[i], error))
            return false;
    }
    return true;
}
