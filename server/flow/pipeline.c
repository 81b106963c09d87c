#include "server/flow/internal.h"

#include <stdlib.h>

#define SLICE_ROWS 2048

void pipeline_begin(struct pipeline *pipeline, struct snapshot *snapshot, int64_t timeout_ms)
{
    pipeline->snapshot = snapshot;
    evaluator_begin(pipeline->evaluator, pipeline->clock, timeout_ms);
}

void pipeline_cancel(struct pipeline *pipeline)
{
    evaluator_cancel(pipeline->evaluator);
}

bool pipeline_push(struct pipeline *pipeline, uint32_t input, const struct batch *rows, uint32_t first, uint32_t end,
                   struct error *error)
{
    struct batch *slice = pipeline->inputs[input].slice;

    if (first == end)
        return true;
    if (end - first == rows->row_count && rows->row_count <= SLICE_ROWS && rows->column_count == slice->column_count &&
        memchr(rows->weights, -1, rows->row_count) == NULL)
        return backlog_deliver_rows(pipeline, 0, input, rows, error);
    while (first < end) {
        batch_clear(slice);
        for (uint32_t slice_end = MIN(first + SLICE_ROWS, end); first < slice_end; first++) {
            for (uint32_t i = 0; i < slice->column_count; i++)
                batch_put(slice, i < rows->column_count ? batch_get(rows, first, i) : value_null());
            batch_end_row(slice, 0, 1);
        }
        if (!(!slice->failed || error_no_memory(error)) || !backlog_deliver_rows(pipeline, 0, input, slice, error))
            return false;
    }
    return true;
}

bool pipeline_advance(struct pipeline *pipeline, uint32_t input, struct instant watermark, struct error *error)
{
    return backlog_deliver_watermark(pipeline, 0, input, watermark, error);
}

bool pipeline_set_clock(struct pipeline *pipeline, struct instant now, struct error *error)
{
    return instant_compare(now, pipeline->clock) <= 0 || backlog_deliver_clock(pipeline, 0, now, error);
}

void pipeline_mute(struct pipeline *pipeline, struct instant from, bool muted)
{
    pipeline->muted = muted;
    /* Stored times sort as text, and all lie between these two. */
    pipeline->muted_before[0] = from.seconds < 0 ? 0 : '~';
    pipeline->muted_before[1] = 0;
    if (instant_is_valid(from))
        instant_format(from, pipeline->muted_before);
}

void pipeline_set_replayed(struct pipeline *pipeline, struct instant until)
{
    pipeline->replayed_until = until;
}

size_t pipeline_output_bytes(const struct pipeline *pipeline)
{
    return pipeline->output_bytes;
}

bool pipeline_take(struct pipeline *pipeline, struct flow_output *output, struct error *error)
{
    for (uint32_t i = 0; i < pipeline->outlet_count; i++)
        outlet_flush(pipeline->outlets[i]);
    saved_take_all(pipeline);
    if (pipeline->failed || pipeline->output.letters.arena.failed)
        return error_no_memory(error);
    *output = pipeline->output;
    pipeline->output = (struct flow_output){0};
    pipeline->output_bytes = 0;
    return true;
}

void flow_output_free(struct flow_output *output)
{
    for (size_t i = 0; i < output->part_count; i++)
        batch_release(output->parts[i].rows);
    free(output->parts);
    records_free(&output->letters);
    batch_release(output->state);
    *output = (struct flow_output){0};
}

bool pipeline_is_due(const struct pipeline *pipeline, struct instant watermark, struct instant now)
{
    for (uint32_t i = 0; i < pipeline->step_count; i++) {
        const struct step *step = pipeline->steps[i];
        bool follows_clock = false;
        for (uint32_t at = 0; at < step->state_count; at++) {
            bool by_clock = state_is_by_clock(step->states[at]);
            if (state_due(step->states[at], by_clock ? now : watermark) != NULL)
                return true;
            follows_clock = follows_clock || by_clock;
        }
        if (follows_clock && instant_compare(step->passed, step_watermark(step)) > 0) /* it makes its own */
            watermark = instant_later(watermark, now);
    }
    return false;
}

struct instant pipeline_open_until(const struct pipeline *pipeline)
{
    struct instant until = INSTANT_NEVER;

    for (uint32_t i = 0; i < pipeline->step_count; i++) {
        if (pipeline->steps[i]->type->open_until != NULL)
            until = instant_later(until, pipeline->steps[i]->type->open_until(pipeline->steps[i]));
    }
    return until;
}

bool pipeline_reads_arrival(const struct pipeline *pipeline)
{
    for (uint32_t i = 0; i < pipeline->step_count; i++) {
        if (pipeline->steps[i]->reads_arrival)
            return true;
    }
    return false;
}

uint32_t pipeline_input_count(const struct pipeline *pipeline)
{
    return pipeline->input_count;
}

const struct table *pipeline_input(const struct pipeline *pipeline, uint32_t input)
{
    return pipeline->inputs[input].table;
}

uint32_t pipeline_target_count(const struct pipeline *pipeline)
{
    return pipeline->outlet_count;
}

const struct flow_target *pipeline_target(const struct pipeline *pipeline, uint32_t target)
{
    return outlet_target(pipeline->outlets[target]);
}

uint32_t pipeline_table_count(const struct pipeline *pipeline)
{
    return pipeline->table_count;
}

const struct table *pipeline_table(const struct pipeline *pipeline, uint32_t index)
{
    return pipeline->tables[index];
}

uint64_t pipeline_state_signature(const struct pipeline *pipeline)
{
    return pipeline->signature;
}

int64_t pipeline_reach_ms(const struct pipeline *pipeline)
{
    int64_t reach_ms = 0;

    for (uint32_t i = 0; i < pipeline->step_count; i++)
        reach_ms += MIN(pipeline->steps[i]->reach_ms, INT64_MAX / 2 / MAX_FLOW_STEPS);
    return reach_ms;
}

struct instant pipeline_watermark(const struct pipeline *pipeline)
{
    return pipeline->steps[pipeline->step_count - 1]->passed;
}

uint64_t pipeline_late_count(const struct pipeline *pipeline)
{
    return pipeline->late_count;
}

uint32_t pipeline_step_count(const struct pipeline *pipeline)
{
    return pipeline->step_count;
}

struct step_report pipeline_step_report(const struct pipeline *pipeline, uint32_t step)
{
    const struct step *of = pipeline->steps[step];
    struct step_report report = {of->keyword, of->rows_in, of->rows_out, 0};

    for (uint32_t i = 0; i < of->state_count; i++)
        report.state_bytes += state_bytes(of->states[i]);
    return report;
}
