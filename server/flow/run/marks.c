/* A live flow's run: each mark in turn, from memory or from the file, to the same effect. */
#include "server/flow/run/engine.h"

#define PUSH_ROWS 1024 /* between two looks at the time and the output */
#define MARKS_AT_ONCE 128

static bool set_clock(struct engine *engine, struct instant now, struct error *error)
{
    engine->progress.clock = instant_later(engine->progress.clock, now);
    return pipeline_set_clock(engine->pipeline, engine->progress.clock, error);
}

static bool advance(struct engine *engine, uint32_t stream, struct instant watermark, struct error *error)
{
    struct input_progress *input = &engine->progress.inputs[stream];

    input->watermark = instant_later(input->watermark, watermark);
    return engine_advance(engine, stream, input->watermark, error);
}

static bool push_next(struct engine *engine, const struct slice *slice, uint32_t stream, const struct mark *mark,
                      struct error *error)
{
    int64_t *next = &engine->progress.inputs[stream].next_rowid;
    uint32_t most = MIN(engine_room(engine), PUSH_ROWS);

    if (mark->rows != NULL) {
        uint32_t first = mark->first_row + (uint32_t)(*next - mark->first_rowid);
        uint32_t count = (uint32_t)MIN(mark->end_rowid - *next, most);
        *next += count;
        return engine_push(engine, stream, mark->rows, first, first + count, error);
    }
    struct batch *rows = batch_new(engine->streams[stream]->column_count);
    if (rows == NULL)
        return error_no_memory(error);
    int64_t first_rowid = *next;
    bool ok = flow_read_rows(slice->snapshot, engine->streams[stream], next, mark->end_rowid, most, rows, error) &&
              engine_push(engine, stream, rows, 0, rows->row_count, error);
    if (!engine->streams[stream]->options.persists)
        engine->missed_rows[stream] += *next - first_rowid - rows->row_count;
    batch_release(rows);
    return ok;
}

static bool note_late(struct slice *slice, uint64_t ordinal, uint64_t count, struct error *error)
{
    if (count == 0)
        return true;
    if (!ARRAY_RESERVE(slice->lates, slice->late_capacity, slice->late_count + 1))
        return error_no_memory(error);
    slice->lates[slice->late_count++] = (struct late_rows){ordinal, count};
    return true;
}

/* Nothing older is to come, so the watermarks of the complete inputs go to the end of the last open window.
 * The flows after this one are told only once all of its inputs are complete. */
static bool complete(struct engine *engine, uint32_t stream, struct error *error)
{
    struct progress *progress = &engine->progress;

    progress->inputs[stream].complete = true;
    /* One step's results open the next one's windows. */
    for (uint32_t step = 0; step < pipeline_step_count(engine->pipeline) && !engine_must_call(engine); step++) {
        struct instant until = pipeline_open_until(engine->pipeline);
        for (uint32_t i = 0; instant_is_valid(until) && i < progress->input_count; i++) {
            if (progress->inputs[i].complete && !advance(engine, i, until, error))
                return false;
        }
    }
    engine->completed = !engine_must_call(engine);
    for (uint32_t i = 0; i < progress->input_count; i++)
        engine->completed = engine->completed && progress->inputs[i].complete;
    return true;
}

/* It may stop among the rows, or after them. The mark is then handled again, without those that were pushed. */
static bool handle(struct engine *engine, struct slice *slice, const struct mark *mark, struct error *error)
{
    struct input_progress *input = progress_input(&engine->progress, mark->stream->name);
    uint32_t stream = (uint32_t)(input - engine->progress.inputs);
    bool ok = set_clock(engine, mark->clock, error) && advance(engine, stream, mark->before, error);
    uint64_t late = pipeline_late_count(engine->pipeline);

    input->next_rowid = MAX(input->next_rowid, mark->first_rowid);
    for (bool goes_on = ok; goes_on && input->next_rowid < mark->end_rowid;) {
        input->complete = false;
        ok = push_next(engine, slice, stream, mark, error);
        goes_on = ok && !engine_must_stop(engine, slice);
    }
    if (!ok || !note_late(slice, mark->ordinal, pipeline_late_count(engine->pipeline) - late, error))
        return false;
    if (input->next_rowid < mark->end_rowid)
        return true;
    ok = advance(engine, stream, mark->after, error) && (!mark->complete || complete(engine, stream, error));
    if (!engine->must_call)
        engine->progress.ordinal = mark->ordinal;
    return ok;
}

static bool follow_queue(struct engine *engine, struct slice *slice, struct error *error)
{
    LIST_EACH(link, &slice->marks) {
        const struct mark *mark = &CONTAINER_OF(link, struct queued_mark, link)->mark;
        if (mark->ordinal > engine->progress.ordinal && !handle(engine, slice, mark, error))
            return false;
        if (engine->progress.ordinal < mark->ordinal ||
            (link->next != &slice->marks && engine_must_stop(engine, slice)))
            return true;
    }
    slice->finished = true;
    return true;
}

static bool follow_file(struct engine *engine, struct slice *slice, struct error *error)
{
    struct progress *progress = &engine->progress;
    struct mark marks[MARKS_AT_ONCE];

    for (size_t count = MARKS_AT_ONCE; count == MARKS_AT_ONCE && progress->ordinal < slice->horizon;) {
        if (!flow_read_marks(slice->snapshot, engine->streams, progress->input_count, progress->ordinal, marks, &count,
                             error))
            return false;
        for (size_t i = 0; i < count; i++) {
            if (marks[i].ordinal > slice->horizon) {
                count = 0;
                break;
            }
            if (!handle(engine, slice, &marks[i], error))
                return false;
            if (progress->ordinal < marks[i].ordinal || engine_must_stop(engine, slice))
                return true;
        }
    }
    slice->finished = true;
    return true;
}

bool engine_follow_marks(struct engine *engine, struct slice *slice, struct error *error)
{
    if (!(slice->from_file ? follow_file(engine, slice, error) : follow_queue(engine, slice, error)))
        return false;
    if (!slice->finished)
        return true;
    engine->progress.ordinal = MAX(engine->progress.ordinal, slice->horizon);
    if (slice->positions == NULL)
        return true;
    /* An idle stream has no marks, though its watermark moves. */
    bool ok = set_clock(engine, slice->now, error);
    for (uint32_t i = 0; ok && i < engine->progress.input_count; i++)
        ok = advance(engine, i, slice->positions[i].watermark, error);
    return ok;
}
