#include "server/flow/backlog.h"

#include "server/flow/internal.h"

#include <stdlib.h>

static void weigh(struct step *step, size_t bytes)
{
    step->backlog->bytes += bytes;
    step->pipeline->backlog_bytes += bytes;
}

bool backlog_add_row(struct step *step, const struct batch *rows, uint32_t row, int64_t id, size_t extra_bytes,
                     struct error *error)
{
    struct backlog *backlog = step->backlog;

    if (backlog->rows == NULL) {
        backlog->clock = step->pipeline->clock;
        if ((backlog->rows = batch_new(rows->column_count)) == NULL)
            return error_no_memory(error);
    }
    size_t before = batch_bytes(backlog->rows);
    batch_copy_row(backlog->rows, rows, row);
    if (backlog->rows->failed)
        return error_no_memory(error);
    backlog->rows->ids[backlog->rows->row_count - 1] = id;
    weigh(step, batch_bytes(backlog->rows) - before + extra_bytes);
    return true;
}

bool backlog_add_event(struct step *step, struct backlog_event event, struct error *error)
{
    struct backlog *backlog = step->backlog;

    if (!ARRAY_RESERVE(backlog->events, backlog->event_capacity, backlog->event_count + 1)) {
        batch_release(event.rows);
        return error_no_memory(error);
    }
    event.before_row = backlog->rows->row_count;
    backlog->events[backlog->event_count++] = event;
    weigh(step, sizeof event + (event.rows ? batch_bytes(event.rows) : 0));
    return true;
}

/* The first step in [first, end) that has a backlog, or NULL. */
static struct step *find_holder(const struct pipeline *pipeline, uint32_t first, uint32_t end)
{
    for (uint32_t i = first; pipeline->backlog_bytes > 0 && i < end; i++) {
        if (backlog_row_count(pipeline->steps[i]->backlog) > 0)
            return pipeline->steps[i];
    }
    return NULL;
}

struct step *backlog_first_holder(const struct pipeline *pipeline)
{
    return find_holder(pipeline, 0, pipeline->step_count);
}

bool backlog_deliver_rows(struct pipeline *pipeline, uint32_t from, uint32_t input, const struct batch *rows,
                          struct error *error)
{
    const struct pipeline_input *to = &pipeline->inputs[input];
    struct step *holder = find_holder(pipeline, from, to->step->index);

    if (holder == NULL)
        return step_push(to->step, to->side, rows, error);
    struct batch *copy = batch_new(rows->column_count);
    for (uint32_t row = 0; copy != NULL && row < rows->row_count; row++)
        batch_copy_row(copy, rows, row);
    if (copy != NULL && !copy->failed)
        return backlog_add_event(holder, (struct backlog_event){BACKLOG_INPUT_ROWS, input, .rows = copy}, error);
    batch_release(copy);
    return error_no_memory(error);
}

bool backlog_deliver_watermark(struct pipeline *pipeline, uint32_t from, uint32_t input, struct instant watermark,
                               struct error *error)
{
    const struct pipeline_input *to = &pipeline->inputs[input];
    struct step *holder = find_holder(pipeline, from, to->step->index);

    if (instant_compare(watermark, to->step->watermarks[to->side]) <= 0)
        return true;
    if (holder != NULL)
        return backlog_add_event(holder, (struct backlog_event){BACKLOG_INPUT_WATERMARK, input, .time = watermark},
                                 error);
    to->step->watermarks[to->side] = watermark;
    return step_advance(to->step, error);
}

static void show_clock(struct pipeline *pipeline, struct instant now)
{
    pipeline->clock = now;
    evaluator_set_time(pipeline->evaluator, now);
}

bool backlog_deliver_clock(struct pipeline *pipeline, uint32_t from, struct instant now, struct error *error)
{
    show_clock(pipeline, now);
    for (uint32_t i = from; i < pipeline->step_count; i++) {
        struct step *step = pipeline->steps[i];
        if (backlog_row_count(step->backlog) > 0)
            return backlog_add_event(step, (struct backlog_event){BACKLOG_CLOCK, .time = now}, error);
        if (step->type->advance != NULL && !step_advance(step, error))
            return false;
    }
    return true;
}

static bool replay(struct step *step, const struct backlog_event *event, struct error *error)
{
    if (event->kind == BACKLOG_WATERMARK)
        return step_pass_watermark(step, event->time, error);
    if (event->kind == BACKLOG_CLOCK)
        return backlog_deliver_clock(step->pipeline, step->index + 1, event->time, error);
    if (event->kind == BACKLOG_INPUT_WATERMARK)
        return backlog_deliver_watermark(step->pipeline, step->index + 1, event->input, event->time, error);
    return backlog_deliver_rows(step->pipeline, step->index + 1, event->input, event->rows, error);
}

static bool has_due_event(const struct backlog *backlog)
{
    return backlog->next_event < backlog->event_count &&
           backlog->events[backlog->next_event].before_row == backlog->next_row;
}

bool backlog_release(struct step *step, uint32_t count, backlog_pass_fn *pass, struct error *error)
{
    struct backlog *backlog = step->backlog;
    struct instant now = step->pipeline->clock;
    bool ok = true;

    show_clock(step->pipeline, backlog->clock);
    for (uint32_t i = 0; ok && i < count; i++) {
        ok = pass(step, backlog->next_row++, error);
        while (ok && has_due_event(backlog))
            ok = step_flush(step, error) && replay(step, &backlog->events[backlog->next_event++], error);
    }
    ok = ok && step_flush(step, error) && step_check_bounds(step, error);
    backlog->clock = step->pipeline->clock;
    show_clock(step->pipeline, now);
    if (backlog->next_row == backlog->rows->row_count)
        backlog_free(step);
    return ok;
}

void backlog_free(struct step *step)
{
    struct backlog *backlog = step->backlog;

    for (size_t i = 0; i < backlog->event_count; i++)
        batch_release(backlog->events[i].rows);
    free(backlog->events);
    batch_release(backlog->rows);
    step->pipeline->backlog_bytes -= backlog->bytes;
    *backlog = (struct backlog){.full_rows = backlog->full_rows};
}

bool pipeline_waits(const struct pipeline *pipeline)
{
    return pipeline->backlog_bytes > 0;
}

uint32_t pipeline_room(const struct pipeline *pipeline)
{
    uint32_t room = pipeline->backlog_bytes < MAX_BACKLOG_BYTES ? UINT32_MAX : 0;

    for (uint32_t i = 0; pipeline->calls_models && i < pipeline->step_count; i++) {
        const struct backlog *backlog = pipeline->steps[i]->backlog;
        if (backlog != NULL)
            room = MIN(room, backlog->full_rows - MIN(backlog_row_count(backlog), backlog->full_rows));
    }
    return room;
}
