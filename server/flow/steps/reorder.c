/* REORDER: holds each row until the watermark reaches its time.
 *
 *   key    the row's serial, so that rows of one time leave as they came
 *   value  the row
 */
#include "server/flow/steps/held.h"

struct reorder {
    struct step step;
    struct state *rows;
    struct buffer key, row;
};

static bool row_decode(struct step *step, struct state_entry *entry, struct decoder *in)
{
    return held_decode(((struct reorder *)step)->rows, entry, in);
}

static const struct entry_type row_type = {sizeof(struct held), .encode = held_encode, .decode = row_decode,
                                           .clear = held_clear};

static bool reorder_build(struct step *step, struct span text, struct error *error)
{
    text.first++;
    return step_take_end(step, text, error) &&
           ((((struct reorder *)step)->rows = state_new(step, &row_type)) != NULL || error_no_memory(error));
}

static bool reorder_advance(struct step *step, struct error *error)
{
    struct state *rows = ((struct reorder *)step)->rows;

    for (struct held *held = NULL; (held = state_due(rows, step_watermark(step))) != NULL;) {
        struct decoder cells = held_read(held);
        decode_cells(&cells, step->schema.count, step_row(step));
        state_remove(rows, &held->entry);
        if (!step_end_row(step, 1, error))
            return false;
    }
    return step_pass_watermark(step, step_watermark(step), error);
}

static bool reorder_push(struct step *step, uint32_t side, const struct batch *rows, struct error *error)
{
    struct reorder *reorder = (struct reorder *)step;

    (void)side;
    for (uint32_t row = 0; row < rows->row_count; row++) {
        struct instant time = flow_row_time(step->input, rows, row);
        if (instant_compare(time, step_watermark(step)) < 0) {
            step_reject_late(step, step->input, rows, row);
            continue;
        }
        if (instant_compare(time, step_replayed_until(step)) < 0) {
            if (!step_copy_row(step, rows, row, error))
                return false;
            continue;
        }
        reorder->key.size = reorder->row.size = 0;
        encode_integer(&reorder->key, step->serial++);
        encode_row(&reorder->row, rows, row);
        struct held *held = held_add(reorder->rows, &reorder->key, &reorder->row);
        if (held == NULL)
            return error_no_memory(error);
        state_schedule(reorder->rows, &held->entry, time);
    }
    return reorder_advance(step, error); /* for rows right at the watermark */
}

static void reorder_close(struct step *step)
{
    buffer_free(&((struct reorder *)step)->key);
    buffer_free(&((struct reorder *)step)->row);
}

const struct step_type reorder_step = {"REORDER",
                                       sizeof(struct reorder),
                                       .build = reorder_build,
                                       .push = reorder_push,
                                       .advance = reorder_advance,
                                       .close = reorder_close};
