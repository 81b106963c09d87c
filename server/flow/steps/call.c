/* CALL at work: rows wait in a backlog, go to the model a batch at a time, and come out with its answers. */
#include "server/flow/steps/call.h"

#include "base/bounds.h"
#include "server/flow/internal.h"

#define MAX_CALL_BYTES MIB /* of its rows as JSON, unless it has just one */

static void caller_reject(struct caller *caller, const struct batch *rows, uint32_t row, const struct error *why)
{
    struct error reason;

    error_fill(&reason, why->code, CALL_REASON "%s", caller->model->spec.name, why->message);
    secrets_scrub(&caller->model->secrets, &reason);
    step_reject_whole(&caller->step, rows, row, reason.message);
}

/* False if it was no fault of the row's, but that memory ran out. */
static bool reject_or_fail(struct caller *caller, const struct batch *rows, uint32_t row, const struct error *why,
                           struct error *error)
{
    if (why->code == ERROR_UNAVAILABLE)
        return error_no_memory(error);
    caller_reject(caller, rows, row, why);
    return true;
}

bool caller_take_row(struct caller *caller, const struct batch *rows, uint32_t row, struct error *error)
{
    size_t start = caller->lines.size;
    struct error why;

    if (caller_append_line(caller, rows, row, &why))
        return backlog_add_row(&caller->step, rows, row, (int64_t)caller->lines.size, caller->lines.size - start,
                               error);
    caller->lines.size = start;
    return reject_or_fail(caller, rows, row, &why, error);
}

static bool no_state_follows(const struct step *step)
{
    for (uint32_t i = step->index + 1; i < step->pipeline->step_count; i++) {
        if (step->pipeline->steps[i]->state_count > 0)
            return false;
    }
    return true;
}

/* A replay does not ask the model about rows whose results would be dropped. */
static bool call_push(struct step *step, uint32_t side, const struct batch *rows, struct error *error)
{
    bool skips = step->pipeline->muted && no_state_follows(step);

    (void)side;
    for (uint32_t row = 0; row < rows->row_count; row++) {
        if (!(skips && step_mutes(step, rows, row)) && !caller_take_row((struct caller *)step, rows, row, error))
            return false;
    }
    return true;
}

static bool call_advance(struct step *step, struct error *error)
{
    if (backlog_row_count(step->backlog) == 0)
        return step_pass_watermark(step, step_watermark(step), error);
    return backlog_add_event(step, (struct backlog_event){BACKLOG_WATERMARK, .time = step_watermark(step)}, error);
}

/* Cuts the next call from the backlog. */
static bool prepare(struct caller *caller, struct error *error)
{
    struct model_call *call = &caller->call;
    const struct batch *rows = caller->backlog.rows;
    uint32_t first = caller->first_row = caller->backlog.next_row, end = first + 1;
    size_t start = first > 0 ? (size_t)rows->ids[first - 1] : 0;

    while (end < rows->row_count && end - first < caller->most_rows && (size_t)rows->ids[end] - start <= MAX_CALL_BYTES)
        end++;
    *call = (struct model_call){caller->model->spec.name, caller->model->generation, .row_count = end - first};
    buffer_append(&call->lines, caller->lines.bytes + start, (size_t)rows->ids[end - 1] - start);
    call->identity = hash_integer(hash_integer((uint64_t)caller->step.serial) + caller->step.index);
    return !call->lines.failed || error_no_memory(error);
}

bool pipeline_prepare_call(struct pipeline *pipeline, struct model_call **call, struct error *error)
{
    struct caller *caller = (struct caller *)backlog_first_holder(pipeline);

    *call = caller ? &caller->call : NULL;
    return caller == NULL || prepare(caller, error);
}

static bool pass_answered(struct step *step, uint32_t row, struct error *error)
{
    struct caller *caller = (struct caller *)step;
    const struct batch *rows = caller->backlog.rows;
    struct error why;

    for (uint32_t i = 0; i < rows->column_count; i++)
        batch_put(step_row(step), batch_get(rows, row, i));
    if (caller_put_outputs(caller, &caller->answers.items[1 + row - caller->first_row], &why))
        return step_end_row(step, rows->weights[row], error);
    batch_cancel_row(step_row(step));
    return reject_or_fail(caller, rows, row, &why, error);
}

static bool pass_failed(struct step *step, uint32_t row, struct error *error)
{
    struct caller *caller = (struct caller *)step;

    (void)error;
    caller_reject(caller, caller->backlog.rows, row, &caller->call.error);
    return true;
}

static bool read_answers(struct caller *caller, struct error *error)
{
    caller->answers = (struct json_reader){.listed_depth = 1, .max_items = (size_t)caller->call.row_count + 1};
    enum json_status status = json_read(&caller->answers, buffer_text(&caller->call.answer), error);

    if (status == JSON_NO_MEMORY)
        return false;
    return (status <= JSON_BAD_TEXT && caller->answers.item_count == caller->answers.max_items) ||
           error_set(error, ERROR_INVALID, "the answer of the model \"%s\" cannot be read", caller->call.model);
}

static void end_call(struct caller *caller)
{
    buffer_free(&caller->call.lines);
    buffer_free(&caller->call.answer);
    json_reader_free(&caller->answers);
}

/* A refused batch is halved until the rows at fault stand alone. Batches then grow again. */
bool pipeline_answer_call(struct pipeline *pipeline, struct error *error)
{
    struct caller *caller = (struct caller *)backlog_first_holder(pipeline);
    struct model_call *call = &caller->call;
    bool answered = call->outcome == CALL_ANSWERED, ok = true;

    if (call->outcome == CALL_REFUSED && call->row_count > 1) {
        caller->most_rows = call->row_count / 2;
    } else {
        caller->most_rows = answered ? MIN(caller->most_rows * 2, caller->backlog.full_rows) : caller->most_rows;
        caller->step.serial += call->row_count;
        ok = (!answered || read_answers(caller, error)) &&
             backlog_release(&caller->step, call->row_count, answered ? pass_answered : pass_failed, error);
    }
    end_call(caller);
    if (backlog_row_count(&caller->backlog) == 0)
        buffer_free(&caller->lines);
    return ok;
}

static void call_close(struct step *step)
{
    struct caller *caller = (struct caller *)step;

    if (step->backlog != NULL)
        backlog_free(step);
    end_call(caller);
    encoder_free(caller->encoder);
    batch_release(caller->inputs);
    json_reader_free(&caller->members);
    json_reader_free(&caller->nested);
    buffer_free(&caller->lines);
    buffer_free(&caller->scratch);
    buffer_free(&caller->bytes);
}

const struct step_type call_step = {"CALL",
                                    sizeof(struct caller),
                                    .build = caller_build,
                                    .push = call_push,
                                    .advance = call_advance,
                                    .close = call_close,
                                    .takes_replacements = true};
