/* Puts dead letters through CALL again. They come with the saved state, and leave it in the commit of their results. */
#include "server/flow/internal.h"
#include "server/flow/steps/call.h"

#include <stdio.h>

bool pipeline_keep_retry(struct pipeline *pipeline, struct text key, struct text value, struct error *error)
{
    if (pipeline->retries == NULL && (pipeline->retries = batch_new(2)) == NULL)
        return error_no_memory(error);
    batch_put(pipeline->retries, value_blob(key));
    batch_put(pipeline->retries, value_blob(value));
    batch_end_row(pipeline->retries, 0, 1);
    return !pipeline->retries->failed || error_no_memory(error);
}

bool pipeline_has_retries(const struct pipeline *pipeline)
{
    return pipeline->retries != NULL;
}

/* The flow may have been replaced since: the same model counts for more than the same place. NULL if it has no CALL. */
static struct caller *caller_for(const struct pipeline *pipeline, const char *reason)
{
    struct caller *best = NULL;
    char words[sizeof(struct error)];
    int best_score = -1;

    for (uint32_t i = 0; i < pipeline->step_count; i++) {
        struct caller *caller = (struct caller *)pipeline->steps[i];
        if (pipeline->steps[i]->type != &call_step)
            continue;
        snprintf(words, sizeof words, "step %u ", i + 1);
        int score = text_starts_with(text_of(reason), words);
        snprintf(words, sizeof words, CALL_REASON, caller->model->spec.name);
        score += strstr(reason, words) != NULL ? 2 : 0;
        best = score > best_score ? caller : best;
        best_score = MAX(best_score, score);
    }
    return best;
}

static bool retry(struct pipeline *pipeline, struct text saved, struct error *error)
{
    struct decoder in = {.rest = saved};
    struct value old_reason = decode_value(&in), payload = decode_value(&in);
    struct error why;

    if (in.failed || !value_has_bytes(old_reason) || !value_has_bytes(payload))
        return saved_is_damaged(error);
    error_fill(&why, ERROR_INVALID, "%.*s", (int)old_reason.size, old_reason.bytes);
    struct caller *caller = caller_for(pipeline, why.message);
    struct batch *rows = caller ? batch_new(caller->step.input->count) : NULL;
    bool ok = caller == NULL || rows != NULL || error_no_memory(error);

    if (rows != NULL && caller_read_letter(caller, value_bytes(payload), rows, &why)) {
        ok = caller_take_row(caller, rows, 0, error);
    } else if (ok && (why.code != ERROR_UNAVAILABLE || (ok = error_no_memory(error)))) {
        if (caller != NULL)
            error_fill_context(&why, "step %u (CALL): model \"%s\"", caller->step.index + 1, caller->model->spec.name);
        pipeline_add_letter(pipeline, why.message, value_bytes(payload));
    }
    batch_release(rows);
    return ok;
}

bool pipeline_push_retry(struct pipeline *pipeline, struct error *error)
{
    struct text key = value_bytes(batch_get(pipeline->retries, pipeline->next_retry, 0));

    if (!retry(pipeline, value_bytes(batch_get(pipeline->retries, pipeline->next_retry, 1)), error))
        return false;
    pipeline->key.size = 0;
    buffer_append(&pipeline->key, key.bytes, key.size);
    saved_put(pipeline, false);
    if (++pipeline->next_retry == pipeline->retries->row_count) {
        batch_release(pipeline->retries);
        pipeline->retries = NULL;
    }
    return true;
}
