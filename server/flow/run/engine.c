#include "server/flow/run/engine.h"

#include "base/bounds.h"

#include <inttypes.h>
#include <stdlib.h>

struct pipeline *engine_build_pipeline(struct flow_text *text, const struct progress *progress, struct catalog *catalog,
                                       size_t max_state_bytes, struct error *error)
{
    /* The pipeline takes as many widths as it finds inputs and tables, whatever is stored. */
    uint32_t *widths = ARENA_NEW(&text->arena, uint32_t, (size_t)2 * MAX_FLOW_STEPS);

    if (widths == NULL) {
        error_no_memory(error);
        return NULL;
    }
    for (uint32_t i = 0; i < MAX_FLOW_STEPS; i++) {
        widths[i] = i < progress->input_width_count ? progress->input_widths[i] : MAX_COLUMNS;
        widths[MAX_FLOW_STEPS + i] = i < progress->table_width_count ? progress->table_widths[i] : MAX_COLUMNS;
    }
    text->steps.input_widths = widths;
    text->steps.table_widths = widths + MAX_FLOW_STEPS;
    return pipeline_new(&text->steps, catalog, max_state_bytes, error);
}

struct engine *engine_new(struct catalog *catalog, const struct flow_definition *flow)
{
    struct engine *engine = calloc(1, sizeof *engine);

    if (engine != NULL)
        *engine = (struct engine){catalog_retain(catalog), .flow = flow};
    return engine;
}

void engine_free(struct engine *engine)
{
    if (engine == NULL)
        return;
    pipeline_free(engine->pipeline);
    batch_release(engine->void_keys);
    arena_free(&engine->arena);
    catalog_release(engine->catalog);
    free(engine);
}

static bool build(struct engine *engine, size_t default_state_bytes, struct error *error)
{
    struct flow_text text = {0};

    if (flow_text_read(&text, engine->flow->text, error)) {
        size_t limit = (size_t)text.statement.options.memory_bytes;
        engine->pipeline = engine_build_pipeline(&text, &engine->progress, engine->catalog,
                                                 limit > 0 ? limit : default_state_bytes, error);
    }
    arena_free(&text.arena);
    return engine->pipeline != NULL;
}

static bool connect_inputs(struct engine *engine, struct error *error)
{
    const struct progress *progress = &engine->progress;

    engine->streams = ARENA_NEW(&engine->arena, struct table *, progress->input_count);
    engine->stream_of = ARENA_NEW(&engine->arena, uint32_t, pipeline_input_count(engine->pipeline));
    engine->missed_rows = ARENA_NEW(&engine->arena, int64_t, progress->input_count);
    if (engine->streams == NULL || engine->stream_of == NULL || engine->missed_rows == NULL)
        return error_no_memory(error);
    bool fits = progress->input_count == engine->flow->input_count;
    for (uint32_t i = 0; fits && i < progress->input_count; i++)
        fits = (engine->streams[i] = catalog_find(engine->catalog, text_of(progress->inputs[i].stream))) != NULL;
    for (uint32_t i = 0; fits && i < pipeline_input_count(engine->pipeline); i++) {
        const struct input_progress *input = progress_input(progress, pipeline_input(engine->pipeline, i)->name);
        fits = input != NULL;
        engine->stream_of[i] = fits ? (uint32_t)(input - progress->inputs) : 0;
    }
    return fits || error_set(error, ERROR_INVALID, "its saved position is not that of its inputs");
}

static bool restore_entry(void *pipeline, struct text key, struct text value, struct error *error)
{
    return pipeline_restore(pipeline, key, value, error);
}

static bool void_entry(void *context, struct text key, struct text value, struct error *error)
{
    const struct engine *engine = context;
    struct batch *keys = engine->void_keys;

    if (key.size > 0 && (uint8_t)key.bytes[0] == FLOW_RETRY_KEY)
        return pipeline_restore(engine->pipeline, key, value, error);
    batch_put(keys, value_blob(key));
    batch_put(keys, value_null());
    batch_end_row(keys, 0, 1);
    return !keys->failed || error_no_memory(error);
}

bool engine_load(struct engine *engine, struct snapshot *snapshot, size_t default_state_bytes, struct error *error)
{
    const char *name = engine->flow->name;
    struct flow_position position;
    uint64_t generation = 0;

    if (!flow_read_position(snapshot, name, &engine->arena, &generation, &position, error))
        return false;
    if (generation != engine->flow->generation)
        return error_set(error, ERROR_UNAVAILABLE, "its definition is changing");
    engine->has_progress = progress_decode(&engine->progress, &position, &engine->arena, error);
    if (!engine->has_progress || !build(engine, default_state_bytes, error) || !connect_inputs(engine, error))
        return false;
    uint64_t signature = pipeline_state_signature(engine->pipeline);
    if (signature == engine->progress.signature)
        return flow_read_state(snapshot, name, restore_entry, engine->pipeline, error);
    progress_start_replay(&engine->progress, signature); /* a column has changed under it */
    return ((engine->void_keys = batch_new(2)) != NULL || error_no_memory(error)) &&
           flow_read_state(snapshot, name, void_entry, engine, error);
}

static bool push_to_each(struct engine *engine, uint32_t stream, const struct batch *rows, uint32_t first, uint32_t end,
                         struct error *error)
{
    for (uint32_t i = 0; i < pipeline_input_count(engine->pipeline); i++) {
        if (engine->stream_of[i] == stream && !pipeline_push(engine->pipeline, i, rows, first, end, error))
            return false;
    }
    return true;
}

bool engine_push(struct engine *engine, uint32_t stream, const struct batch *rows, uint32_t first, uint32_t end,
                 struct error *error)
{
    /* A stream that is read twice goes row by row, or the order of the results would depend on the batches. */
    uint32_t count = pipeline_input_count(engine->pipeline) > engine->progress.input_count ? 1 : end - first;

    for (; first < end; first += count) {
        if (!push_to_each(engine, stream, rows, first, first + count, error))
            return false;
    }
    return true;
}

bool engine_advance(struct engine *engine, uint32_t stream, struct instant watermark, struct error *error)
{
    for (uint32_t i = 0; i < pipeline_input_count(engine->pipeline); i++) {
        if (engine->stream_of[i] == stream && !pipeline_advance(engine->pipeline, i, watermark, error))
            return false;
    }
    return true;
}

static bool output_is_closed(const struct engine *engine)
{
    return engine->completed || engine->answered || (engine->from_history && engine->progress.phase == PHASE_LIVE);
}

bool engine_output_is_full(const struct engine *engine)
{
    return output_is_closed(engine) || pipeline_output_bytes(engine->pipeline) >= MAX_OUTPUT_BYTES;
}

uint32_t engine_room(const struct engine *engine)
{
    uint32_t room = pipeline_room(engine->pipeline);

    return MAX(room, 1);
}

bool engine_must_call(struct engine *engine)
{
    return engine->must_call = pipeline_waits(engine->pipeline);
}

bool engine_must_stop(const struct engine *engine, const struct slice *slice)
{
    return engine_output_is_full(engine) || engine->must_call || pipeline_room(engine->pipeline) == 0 ||
           clock_steady_ns() >= slice->end_ns;
}

bool engine_has_retries(const struct engine *engine)
{
    return engine->progress.phase == PHASE_LIVE && pipeline_has_retries(engine->pipeline);
}

static bool push_retries(struct engine *engine, const struct slice *slice, struct error *error)
{
    do {
        if (!pipeline_push_retry(engine->pipeline, error))
            return false;
    } while (pipeline_has_retries(engine->pipeline) && !engine_must_stop(engine, slice));
    return true;
}

static bool read_input(struct engine *engine, struct slice *slice, struct error *error)
{
    if (engine_has_retries(engine))
        return push_retries(engine, slice, error);
    return (engine->progress.phase == PHASE_LIVE || engine_read_history(engine, slice, error)) &&
           (engine->progress.phase != PHASE_LIVE || engine->from_history || engine_follow_marks(engine, slice, error));
}

bool engine_run(struct engine *engine, struct slice *slice, struct error *error)
{
    bool answers = engine->call != NULL;

    if (!answers && output_is_closed(engine))
        return true;
    pipeline_begin(engine->pipeline, slice->snapshot, DEFAULT_TIMEOUT_MS);
    engine->must_call = false;
    bool ok = (answers ? pipeline_answer_call(engine->pipeline, error) : read_input(engine, slice, error)) &&
              pipeline_prepare_call(engine->pipeline, &engine->call, error);
    engine->answered = answers && engine->call == NULL;
    pipeline_begin(engine->pipeline, NULL, DEFAULT_TIMEOUT_MS);
    return ok;
}

void engine_describe(const struct engine *engine, struct flow_facts *facts)
{
    const struct progress *progress = &engine->progress;

    *facts = (struct flow_facts){progress->phase, progress->rebuilds, progress->ordinal,
                                 .watermark = progress_watermark(progress), .clock = progress->clock};
    if (progress->phase != PHASE_LIVE)
        facts->watermark = instant_earlier(facts->watermark, progress->passed);
    for (uint32_t i = 0; i < progress->input_count; i++)
        facts->rowid_sum += progress->inputs[i].next_rowid;
    if (engine->pipeline == NULL)
        return;
    facts->late_rows = pipeline_late_count(engine->pipeline);
    facts->step_count = pipeline_step_count(engine->pipeline);
    for (uint32_t i = 0; i < facts->step_count; i++) {
        facts->steps[i] = pipeline_step_report(engine->pipeline, i);
        facts->steps[i].keyword = NULL;
    }
}

static struct instant newest_time(const struct flow_target *target, const struct batch *rows)
{
    struct value newest = value_null();
    struct instant time;

    if (rows->row_count == 0)
        return INSTANT_NEVER;
    for (uint32_t row = 0; target->time_field != UINT32_MAX && row < rows->row_count; row++) {
        struct value value = batch_get(rows, row, target->time_field);
        newest = value_compare(value, newest, COLLATION_BINARY) > 0 ? value : newest;
    }
    return newest.kind == VALUE_TEXT && instant_parse(value_bytes(newest), &time) ? time : INSTANT_BEYOND;
}

/* The deletions of a void state go before the entries of the new one. */
static bool add_void_keys(struct engine *engine, struct flow_output *output)
{
    for (uint32_t row = 0; output->state != NULL && row < output->state->row_count; row++)
        batch_copy_row(engine->void_keys, output->state, row);
    batch_release(output->state);
    output->state = engine->void_keys;
    engine->void_keys = NULL;
    return !output->state->failed;
}

static bool report_missed_rows(struct engine *engine, struct engine_output *output)
{
    struct records *letters = &output->output.letters;

    output->loss.code = ERROR_NONE;
    for (uint32_t i = 0; i < engine->progress.input_count; i++) {
        if (engine->missed_rows[i] == 0)
            continue;
        error_fill(&output->loss, ERROR_LIMIT,
                   "%" PRId64 " rows of \"%s\", which has persist = false, were gone before the flow read them",
                   engine->missed_rows[i], engine->streams[i]->name);
        records_reject(letters, 0, output->loss.message, text_of(""));
        engine->missed_rows[i] = 0;
    }
    return !letters->arena.failed;
}

static struct flow_rows rows_for(const struct flow_target *target, const struct flow_part *part)
{
    return (struct flow_rows){target->name,    target->fields, target->field_count, part->rows, part->remove,
                              part->watermark, false};
}

bool engine_take(struct engine *engine, struct engine_output *output, struct error *error)
{
    struct progress *progress = &engine->progress;
    uint32_t target_count = pipeline_target_count(engine->pipeline);

    if (!pipeline_take(engine->pipeline, &output->output, error))
        return false;
    output->parts = ARENA_NEW(&output->arena, struct flow_rows, output->output.part_count + target_count);
    if (output->parts == NULL || !report_missed_rows(engine, output) ||
        (engine->void_keys != NULL && !add_void_keys(engine, &output->output)))
        return error_no_memory(error);
    for (size_t i = 0; i < output->output.part_count; i++) {
        const struct flow_part *part = &output->output.parts[i];
        const struct flow_target *target = pipeline_target(engine->pipeline, part->target);
        output->parts[output->part_count++] = rows_for(target, part);
        if (progress->signature != 0)
            progress->newest_result = instant_later(progress->newest_result, newest_time(target, part->rows));
    }
    for (uint32_t i = 0; engine->completed && i < target_count; i++) {
        const struct flow_target *target = pipeline_target(engine->pipeline, i);
        if (!target->is_stream)
            continue;
        output->parts[output->part_count] = rows_for(target, &(struct flow_part){.watermark = INSTANT_NEVER});
        output->parts[output->part_count++].complete = true;
    }
    output->from_history = engine->from_history;
    engine->completed = engine->answered = engine->from_history = false;
    if (progress->phase != PHASE_REPLAY)
        progress->results_watermark = pipeline_watermark(engine->pipeline);
    engine_describe(engine, &output->facts);
    return progress_encode(progress, &output->arena, &output->position, error);
}

void engine_output_free(struct engine_output *output)
{
    flow_output_free(&output->output);
    arena_free(&output->arena);
    output->parts = NULL;
    output->part_count = 0;
}
