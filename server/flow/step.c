/* Rows and watermarks on their way from one step to the next; step.h has the contracts. */
#include "base/bounds.h"
#include "base/json.h"
#include "base/stored_time.h"
#include "server/flow/internal.h"

#include <stdio.h>

#define BATCH_ROWS 1024
#define BATCH_BYTES (256 * KIB)

struct instant step_watermark(const struct step *step)
{
    struct instant lowest = step->watermarks[0];

    for (uint32_t side = 1; side < step->side_count; side++)
        lowest = instant_earlier(step->watermarks[side], lowest);
    return lowest;
}

struct instant step_replayed_until(const struct step *step)
{
    return step->pipeline->replayed_until;
}

struct instant step_clock(const struct step *step)
{
    return step->pipeline->clock;
}

struct snapshot *step_snapshot(const struct step *step)
{
    return step->pipeline->snapshot;
}

struct instant flow_row_time(const struct schema *schema, const struct batch *rows, uint32_t row)
{
    return stored_time_of(batch_get(rows, row, schema->time));
}

static bool check_bounds(const struct pipeline *pipeline, struct error *error)
{
    if (pipeline->failed || pipeline->output.letters.arena.failed)
        return error_no_memory(error);
    if (pipeline->state_bytes > pipeline->max_state_bytes)
        error_fill(error, ERROR_LIMIT, "its state is over the %zu bytes set by its option `memory`, or --result-memory",
                   pipeline->max_state_bytes);
    else if (pipeline->output_bytes + pipeline->backlog_bytes > 2 * pipeline->max_state_bytes + MAX_FRAME_BYTES)
        error_fill(error, ERROR_LIMIT, "it gives more at once than its option `memory`, or --result-memory, allows");
    else
        return evaluator_in_time(pipeline->evaluator, error);
    return error_hint(error, "raise the limit with CREATE OR REPLACE FLOW, and it goes on from where it stopped");
}

bool step_check_bounds(const struct step *step, struct error *error)
{
    return check_bounds(step->pipeline, error);
}

bool step_read_number(const struct step *step, struct value *value, struct error *error)
{
    return evaluator_read_number(step->pipeline->evaluator, value, error);
}

// NOLINTBEGIN(misc-no-recursion): from one step to the next

static bool hand_on(struct step *step, const struct batch *rows, struct error *error)
{
    if (rows->row_count == 0)
        return true;
    step->rows_out += rows->row_count;
    samples_note(step, rows);
    return step_push(step->pipeline->steps[step->index + 1], 0, rows, error);
}

bool step_flush(struct step *step, struct error *error)
{
    bool ok = (!step->out->failed || error_no_memory(error)) && hand_on(step, step->out, error);

    batch_clear(step->out);
    return ok;
}

bool step_push(struct step *step, uint32_t side, const struct batch *rows, struct error *error)
{
    step->rows_in += rows->row_count;
    return step->type->push(step, side, rows, error) && step_flush(step, error) && check_bounds(step->pipeline, error);
}

bool step_advance(struct step *step, struct error *error)
{
    if (step->type->advance == NULL)
        return step_pass_watermark(step, step_watermark(step), error);
    return step->type->advance(step, error) && step_flush(step, error) && check_bounds(step->pipeline, error);
}

bool step_pass_watermark(struct step *step, struct instant watermark, struct error *error)
{
    struct pipeline *pipeline = step->pipeline;

    if (instant_compare(watermark, step->passed) <= 0 || !instant_is_valid(watermark))
        return true;
    if (!step_flush(step, error))
        return false;
    step->passed = watermark;
    for (uint32_t i = 0; step->type->ends_flow && i < pipeline->outlet_count; i++)
        outlet_advance(pipeline->outlets[i], watermark);
    if (step->type->ends_flow)
        return true;
    pipeline->steps[step->index + 1]->watermarks[0] = watermark;
    return step_advance(pipeline->steps[step->index + 1], error);
}

// NOLINTEND(misc-no-recursion)

bool step_end_row(struct step *step, int weight, struct error *error)
{
    batch_end_row(step->out, 0, weight);
    return (step->out->row_count < BATCH_ROWS && step->out->heap.size < BATCH_BYTES && !step->out->failed) ||
           step_flush(step, error);
}

bool step_copy_row(struct step *step, const struct batch *rows, uint32_t row, struct error *error)
{
    for (uint32_t i = 0; i < rows->column_count; i++)
        batch_put(step->out, batch_get(rows, row, i));
    return step_end_row(step, rows->weights[row], error);
}

bool step_emit(struct step *step, const struct batch *rows, struct error *error)
{
    return step_flush(step, error) && hand_on(step, rows, error);
}

void pipeline_add_letter(struct pipeline *pipeline, const char *reason, struct text payload)
{
    records_reject(&pipeline->output.letters, (int64_t)pipeline->output.letters.rejection_count, reason, payload);
    pipeline->output_bytes += sizeof(struct error) + payload.size;
}

static void reject(struct step *step, const struct schema *schema, const struct batch *rows, uint32_t row, bool whole,
                   const char *reason)
{
    struct pipeline *pipeline = step->pipeline;
    struct buffer *json = &pipeline->value;
    struct buffer key = {0};
    struct error placed;

    json->size = 0;
    buffer_append_byte(json, '{');
    for (uint32_t i = 0; i < schema->count; i++) {
        if (!whole && !column_is_shown(&schema->columns[i]) && (i != schema->time || schema->columns[i].shadowed))
            continue;
        buffer_append_string(json, json->size > 1 ? "," : "");
        key.size = 0;
        schema_append_key(schema, i, &key);
        json_append_string(json, buffer_text(&key));
        buffer_append_byte(json, ':');
        json_append_value(json, batch_get(rows, row, i), schema->columns[i].type);
    }
    buffer_append_byte(json, '}');
    error_fill(&placed, ERROR_INVALID, "step %u (%s): %s", step->index + 1, step->keyword, reason);
    pipeline_add_letter(pipeline, placed.message, buffer_text(json));
    pipeline->failed = pipeline->failed || json->failed || key.failed;
    buffer_free(&key);
}

void step_reject(struct step *step, const struct schema *schema, const struct batch *rows, uint32_t row,
                 const char *reason)
{
    if (!step->pipeline->muted && rows->weights[row] > 0)
        reject(step, schema, rows, row, false, reason);
}

bool step_mutes(const struct step *step, const struct batch *rows, uint32_t row)
{
    return step->pipeline->muted &&
           value_compare(batch_get(rows, row, step->input->time), value_text(text_of(step->pipeline->muted_before)),
                         COLLATION_BINARY) < 0;
}

void step_reject_whole(struct step *step, const struct batch *rows, uint32_t row, const char *reason)
{
    if (!step_mutes(step, rows, row) && rows->weights[row] > 0)
        reject(step, step->input, rows, row, true, reason);
}

void step_reject_late(struct step *step, const struct schema *schema, const struct batch *rows, uint32_t row)
{
    char watermark[INSTANT_TEXT_BYTES] = "";
    char reason[INSTANT_TEXT_BYTES + 64];

    if (instant_is_valid(step_watermark(step)))
        instant_format(step_watermark(step), watermark);
    snprintf(reason, sizeof reason, "the row is late%s%s", watermark[0] ? ": the watermark is at " : "", watermark);
    step->pipeline->late_count += !step->pipeline->muted && rows->weights[row] > 0;
    step_reject(step, schema, rows, row, reason);
}
