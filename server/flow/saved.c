/* A flow's state as keys and values:
 *
 *   key                                   value
 *   0                                     the version, the clock, the count of late rows
 *   step (from 1), 0                      its serial, rows in and out, the watermark passed on, that of each side
 *   step, state (from 1), an entry's key  see state.c
 *   FLOW_RETRY_KEY, a number              a dead letter to try again: see pipeline_has_retries
 */
#include "server/flow/internal.h"

#define STATE_VERSION 1

void saved_begin_key(const struct step *step, uint32_t state_number)
{
    struct buffer *key = &step->pipeline->key;

    key->size = 0;
    buffer_append_byte(key, (char)(step->index + 1));
    buffer_append_byte(key, (char)state_number);
}

void saved_put(struct pipeline *pipeline, bool present)
{
    struct batch **rows = &pipeline->output.state;

    if (*rows == NULL)
        *rows = batch_new(2);
    if ((pipeline->failed = pipeline->failed || *rows == NULL || pipeline->key.failed || pipeline->value.failed))
        return;
    size_t before = batch_bytes(*rows);
    batch_put(*rows, value_blob(buffer_text(&pipeline->key)));
    batch_put(*rows, present ? value_blob(buffer_text(&pipeline->value)) : value_null());
    batch_end_row(*rows, 0, 1);
    pipeline->output_bytes += batch_bytes(*rows) - before;
    pipeline->failed = (*rows)->failed;
}

static void put_if_changed(struct pipeline *pipeline, uint64_t *saved_hash)
{
    uint64_t hash = hash_text(buffer_text(&pipeline->value));

    if (hash != *saved_hash)
        saved_put(pipeline, true);
    *saved_hash = hash;
}

static void save_step(struct step *step)
{
    struct buffer *value = &step->pipeline->value;

    saved_begin_key(step, 0);
    value->size = 0;
    encode_integer(value, step->serial);
    encode_integer(value, (int64_t)step->rows_in);
    encode_integer(value, (int64_t)step->rows_out);
    encode_instant(value, step->passed);
    for (uint32_t side = 0; side < step->side_count; side++)
        encode_instant(value, step->watermarks[side]);
    put_if_changed(step->pipeline, &step->pipeline->saved_hashes[step->index + 1]);
    for (uint32_t i = 0; i < step->state_count; i++)
        state_save(step->states[i]);
}

void saved_take_all(struct pipeline *pipeline)
{
    pipeline->key.size = pipeline->value.size = 0;
    buffer_append_byte(&pipeline->key, 0);
    encode_integer(&pipeline->value, STATE_VERSION);
    encode_instant(&pipeline->value, pipeline->clock);
    encode_integer(&pipeline->value, (int64_t)pipeline->late_count);
    put_if_changed(pipeline, &pipeline->saved_hashes[0]);
    for (uint32_t i = 0; i < pipeline->step_count; i++)
        save_step(pipeline->steps[i]);
}

bool saved_is_damaged(struct error *error)
{
    error_set(error, ERROR_INVALID, "its saved state cannot be read");
    return error_hint(error, "REBUILD FLOW makes it again from the stored rows");
}

/* After OR REPLACE, the record may be that of another step which had this place and no state. */
static void restore_step(struct step *step, struct decoder *in)
{
    step->serial = decode_integer(in);
    step->rows_in = (uint64_t)decode_integer(in);
    step->rows_out = (uint64_t)decode_integer(in);
    step->passed = decode_instant(in);
    for (uint32_t side = 0; side < step->side_count && in->rest.size > 0; side++)
        step->watermarks[side] = decode_instant(in);
}

bool pipeline_restore(struct pipeline *pipeline, struct text key, struct text value, struct error *error)
{
    uint32_t step_number = key.size > 0 ? (uint8_t)key.bytes[0] : 0;
    uint32_t state_number = key.size > 1 ? (uint8_t)key.bytes[1] : 0;
    struct step *step =
        step_number > 0 && step_number <= pipeline->step_count ? pipeline->steps[step_number - 1] : NULL;
    struct decoder in = {.rest = value};

    if (step_number == FLOW_RETRY_KEY)
        return pipeline_keep_retry(pipeline, key, value, error);
    if (state_number > 0) {
        return step != NULL && state_number <= step->state_count
                   ? state_restore(step->states[state_number - 1], (struct text){key.bytes + 2, key.size - 2}, value,
                                   error)
                   : saved_is_damaged(error);
    }
    if (step_number == 0) {
        in.failed = decode_integer(&in) != STATE_VERSION;
        pipeline->clock = decode_instant(&in);
        pipeline->late_count = (uint64_t)decode_integer(&in);
    } else if (step != NULL) {
        restore_step(step, &in);
    }
    if (step_number <= pipeline->step_count)
        pipeline->saved_hashes[step_number] = hash_text(value);
    return !in.failed || saved_is_damaged(error);
}
