/* Makes a pipeline out of the text of its steps, and frees it. */
#include "base/bounds.h"
#include "server/flow/internal.h"
#include "store/meta.h"

#include <stdlib.h>

struct catalog *step_catalog(const struct step *step)
{
    return step->pipeline->catalog;
}

uint32_t step_add_table(struct step *step, const struct table *table)
{
    struct pipeline *pipeline = step->pipeline;
    uint32_t index = pipeline->table_count++;

    pipeline->tables[index] = table; /* the catalog keeps it */
    return pipeline->table_widths ? MIN(pipeline->table_widths[index], table->column_count) : table->column_count;
}

void step_use_backlog(struct step *step, struct backlog *backlog)
{
    step->backlog = backlog;
    step->pipeline->calls_models = true;
}

static const struct table *find_stream(const struct step *step, const struct token *name, struct error *error)
{
    struct text text = token_unquote(name, step->arena);
    const struct table *table = catalog_find(step_catalog(step), text);

    if (table != NULL && table->kind == TABLE_STREAM)
        return table;
    if (table == NULL) {
        error_fill(error, ERROR_NOT_FOUND, "no such table: %.*s", (int)text.size, text.bytes);
        catalog_suggest(step_catalog(step), error);
    } else {
        error_fill(error, ERROR_INVALID, "\"%s\" is no stream", table->name);
        error_fill_hint(error, "a flow reads streams, and can JOIN a table");
    }
    step_blame(step, name, error);
    return NULL;
}

bool step_add_input(struct step *step, const struct token *name, const struct token *qualifier, struct schema *schema,
                    struct error *error)
{
    struct pipeline *pipeline = step->pipeline;
    const struct table *table = find_stream(step, name, error);
    const char *called = qualifier ? step_keep_name(step, qualifier) : NULL;

    if (table == NULL)
        return false;
    if (step->side_count == MAX_STEP_INPUTS || pipeline->input_count == MAX_FLOW_INPUTS)
        return step_fail(step, name, error, "a step may read %d streams, and a flow %d", MAX_STEP_INPUTS,
                         MAX_FLOW_INPUTS);
    uint32_t width = pipeline->input_widths ? pipeline->input_widths[pipeline->input_count] : table->column_count;
    width = MAX(MIN(width, table->column_count), table->time_column + 1);
    *schema = (struct schema){.time = table->time_column, .from_panes = table->options.panes};
    for (uint32_t i = 0; i < width; i++) {
        const struct column *column = &table->columns[i];
        schema_add(schema,
                   (struct flow_column){column->name, called, column->type, .collation = column->collation,
                                        .unit = meta_field_unit(table->options.meta, column->name, step->arena)},
                   step->arena);
    }
    struct pipeline_input *input = &pipeline->inputs[pipeline->input_count++];
    *input = (struct pipeline_input){table, step, step->side_count++, batch_new(width)};
    return (input->slice != NULL && !step->arena->failed) || error_no_memory(error);
}

static bool check_place(const struct step *step, struct span text, bool last, struct error *error)
{
    if ((step->index == 0) != token_is(text.first, "FROM"))
        return step_fail(step, text.first, error, "a flow starts with FROM, and has only one");
    if (step->type->ends_flow && !last)
        return step_fail(step, text.first, error, "it ends the flow, so no step can follow it");
    if (!step->type->ends_flow && last) {
        step_fail(step, text.first, error, "the flow has no target");
        return error_hint(error, "end it with |> INTO name");
    }
    if (step->input == NULL || !step->input->replaces || step->type->takes_replacements)
        return true;
    step_fail(step, text.first, error, "its rows are panes that replace each other, so it would count them twice");
    return error_hint(error, "use mode = 'discarding' in the window before, or leave out its late and early options");
}

static struct step *add_step(struct pipeline *pipeline, const struct step_type *type, const struct token *keyword)
{
    struct step *step = arena_array(&pipeline->arena, 1, type->size);
    uint32_t index = pipeline->step_count;

    if (step == NULL)
        return NULL;
    *step = (struct step){type,
                          pipeline,
                          &pipeline->arena,
                          index > 0 ? &pipeline->steps[index - 1]->schema : NULL,
                          .side_count = index > 0,
                          .passed = INSTANT_NEVER,
                          .index = index};
    for (uint32_t side = 0; side < MAX_STEP_INPUTS; side++)
        step->watermarks[side] = INSTANT_NEVER;
    for (size_t i = 0; i < MIN(keyword->text.size, sizeof step->keyword - 1); i++)
        step->keyword[i] = (char)(text_lower(keyword->text.bytes[i]) - 'a' + 'A');
    if (index > 0 && !schema_copy(&step->schema, step->input, &pipeline->arena))
        return NULL;
    return pipeline->steps[pipeline->step_count++] = step;
}

static bool build_step(struct pipeline *pipeline, struct span text, bool last, struct error *error)
{
    const struct step_type *type = step_type_for(text);
    struct step *step = type ? add_step(pipeline, type, text.first) : NULL;

    if (type == NULL) {
        error_set(error, ERROR_SYNTAX, "step %u: there is no step \"%.*s\"", pipeline->step_count + 1,
                  TEXT_SHOWN(text.first->text));
        step_suggest_keyword(text.first, error);
        return step_blame(&(struct step){.pipeline = pipeline}, text.first, error);
    }
    if (step == NULL)
        return error_no_memory(error);
    const struct token *parameter = text.first;
    while (parameter < text.end && parameter->kind != TOKEN_PARAMETER)
        parameter++;
    bool ok = (parameter == text.end || step_fail(step, parameter, error, "a flow cannot have parameters")) &&
              check_place(step, text, last, error) && type->build(step, text, error) &&
              (step->schema.count < MAX_COLUMNS || step_fail(step, text.first, error, "it has 2,000 columns"));
    if (pipeline->arena.failed || (ok && (step->out = batch_new(step->schema.count)) == NULL))
        return error_no_memory(error);
    if (!ok && error->position == 0)
        step_blame(step, text.first, error);
    return ok || error_context(error, "step %u (%s)", step->index + 1, step->keyword);
}

static uint64_t hash_step(uint64_t hash, const struct step *step, struct span text)
{
    for (const struct token *token = text.first; token < text.end; token++) {
        for (size_t i = 0; i < token->text.size; i++)
            hash = hash_integer(
                hash + (uint8_t)(token->kind == TOKEN_WORD ? text_lower(token->text.bytes[i]) : token->text.bytes[i]));
        hash = hash_integer(hash + 1);
    }
    return hash_integer(hash + step->schema.count + step->shape);
}

static bool build(struct pipeline *pipeline, const struct flow_steps *given, uint32_t *built, struct error *error)
{
    struct text text = span_text((struct span){given->steps[0].first, given->steps[given->count - 1].end});
    struct flow_steps steps;
    struct span all;
    uint64_t hash = 0;

    pipeline->text_offset = (size_t)(text.bytes - given->text);
    if ((text.bytes = pipeline->text = arena_copy(&pipeline->arena, text)) == NULL)
        return error_no_memory(error);
    if (tokens_scan(text, &pipeline->arena, &all, error) == NULL || !flow_steps_split(&steps, text.bytes, all, error))
        return false;
    for (uint32_t i = 0; i < steps.count; i++) {
        if (!build_step(pipeline, steps.steps[i], i + 1 == steps.count, error))
            return false;
        *built = i + 1;
        hash = hash_step(hash, pipeline->steps[i], steps.steps[i]);
        pipeline->signature = pipeline->steps[i]->state_count > 0 ? hash | 1 : pipeline->signature;
    }
    return true;
}

static struct pipeline *allocate(const struct flow_steps *steps, struct catalog *catalog, size_t max_state_bytes,
                                 struct error *error)
{
    struct pipeline *pipeline = calloc(1, sizeof *pipeline);

    if (pipeline == NULL) {
        error_no_memory(error);
        return NULL;
    }
    pipeline->catalog = catalog_retain(catalog);
    pipeline->replayed_until = INSTANT_NEVER;
    pipeline->max_state_bytes = max_state_bytes;
    pipeline->input_widths = steps->input_widths;
    pipeline->table_widths = steps->table_widths;
    pthread_mutex_init(&pipeline->samples_lock, NULL);
    list_init(&pipeline->calculations);
    if ((pipeline->evaluator = evaluator_new(false)) == NULL) {
        error_no_memory(error);
        pipeline_free(pipeline);
        return NULL;
    }
    pipeline_begin(pipeline, NULL, DEFAULT_TIMEOUT_MS);
    return pipeline;
}

struct pipeline *pipeline_new(const struct flow_steps *steps, struct catalog *catalog, size_t max_state_bytes,
                              struct error *error)
{
    struct pipeline *pipeline = allocate(steps, catalog, max_state_bytes, error);
    uint32_t built = 0;

    if (pipeline != NULL && build(pipeline, steps, &built, error))
        return pipeline;
    pipeline_free(pipeline);
    return NULL;
}

struct pipeline *pipeline_try(const struct flow_steps *steps, struct catalog *catalog, uint32_t *built,
                              struct error *error)
{
    struct pipeline *pipeline = allocate(steps, catalog, SIZE_MAX, error);

    *built = 0;
    if (pipeline != NULL)
        build(pipeline, steps, built, error);
    return pipeline;
}

void pipeline_free(struct pipeline *pipeline)
{
    if (pipeline == NULL)
        return;
    for (uint32_t i = 0; i < pipeline->step_count; i++) {
        struct step *step = pipeline->steps[i];
        if (step->type->close != NULL)
            step->type->close(step);
        for (uint32_t at = 0; at < step->state_count; at++)
            state_free(step->states[at]);
        batch_release(step->out);
        samples_free(step);
    }
    for (uint32_t i = 0; i < pipeline->input_count; i++)
        batch_release(pipeline->inputs[i].slice);
    for (uint32_t i = 0; i < pipeline->outlet_count; i++)
        outlet_free(pipeline->outlets[i]);
    evaluator_free(pipeline->evaluator);
    calculations_free(&pipeline->calculations);
    batch_release(pipeline->retries);
    flow_output_free(&pipeline->output);
    buffer_free(&pipeline->key);
    buffer_free(&pipeline->value);
    catalog_release(pipeline->catalog);
    pthread_mutex_destroy(&pipeline->samples_lock);
    arena_free(&pipeline->arena);
    free(pipeline);
}
