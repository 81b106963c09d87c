/* DEMUX primary [INTO stream] [BLOCK n] [, channel [AT indexes] INTO stream [BLOCK n]] ... [BY board] [SYNC INTO
 * stream] [WITH (rate = n, flush = '10s')] */
#include "server/flow/steps/demux.h"

#define MAX_BLOCK_SAMPLES 1000000
#define DEFAULT_FLUSH_MS 10000

/* `names` gets each channel's target, or NULL. */
static bool read_channels(struct demux *demux, struct span *text, const struct token **names, struct error *error)
{
    const struct step *step = &demux->step;

    do {
        uint32_t channel = demux->layout.count;
        if (!layout_take_channel(&demux->layout, step, text, error))
            return false;
        if ((channel > 0 || token_is(text->first, "INTO")) &&
            (!step_take_word(step, text, "INTO", error) || !step_take_name(step, text, &names[channel], error)))
            return false;
        if (span_take(text, "BLOCK") &&
            !step_take_count(step, text, MAX_BLOCK_SAMPLES, &demux->targets[channel].block_size, error))
            return false;
    } while (span_take(text, ","));
    return true;
}

static bool read_options(struct demux *demux, struct span *text, struct error *error)
{
    const struct step *step = &demux->step;
    struct step_option option;
    struct span list;
    bool ok = step_take_options(step, text, &list, error);

    demux->flush_ms = DEFAULT_FLUSH_MS;
    while (ok && !span_empty(list)) {
        ok = step_take_option(step, &list, "rate flush", &option, error) &&
             (token_is(option.name, "rate") ? packet_take_rate(step, option.value, &demux->rate, error)
                                            : packet_take_wait(step, option.value, &demux->flush_ms, error));
    }
    return ok;
}

static void describe(struct demux *demux, struct schema *schema, const struct field *fields, size_t count)
{
    const struct step *step = &demux->step;

    packet_copy_column(step, schema, &step->input->columns[step->input->time]);
    for (uint32_t i = 0; i < demux->board.count; i++)
        packet_copy_column(step, schema, &step->input->columns[demux->board.columns[i]]);
    for (size_t i = 0; i < count; i++)
        packet_add_column(step, schema, fields[i].name, fields[i].type);
}

static bool prepare(struct demux *demux, struct error *error)
{
    struct step *step = &demux->step;
    const struct schema *input = step->input;

    describe(demux, &demux->block_schema, block_fields, BLOCK_FIELD_COUNT);
    describe(demux, &demux->sync_schema, run_fields, RUN_FIELD_COUNT);
    demux->row = ARENA_NEW(step->arena, struct value, input->count);
    demux->details = ARENA_NEW(step->arena, uint32_t, input->count);
    for (uint32_t i = 0; demux->details != NULL && i < input->count; i++) {
        if (layout_is_detail(&demux->layout, i) && !board_columns_have(&demux->board, i)) {
            demux->details[demux->detail_count++] = i;
            packet_copy_column(step, &demux->sync_schema, &input->columns[i]);
        }
    }
    demux->block_row = batch_new(demux->block_schema.count);
    demux->sync_row = batch_new(demux->sync_schema.count);
    demux->sync_passed = INSTANT_NEVER;
    step->reach_ms = demux->flush_ms;
    return (demux->block_row && demux->sync_row && demux_make_states(demux) && !step->arena->failed) ||
           error_no_memory(error);
}

static bool demux_build(struct step *step, struct span text, struct error *error)
{
    struct demux *demux = (struct demux *)step;
    const struct token *names[MAX_CHANNELS] = {NULL};
    const struct token *sync = NULL;

    text.first++;
    demux->layout.schema = step->input;
    if (!read_channels(demux, &text, names, error) ||
        !board_columns_take(&demux->board, step, step->input, &text, error) ||
        (span_take(&text, "SYNC") &&
         (!step_take_word(step, &text, "INTO", error) || !step_take_name(step, &text, &sync, error))) ||
        !read_options(demux, &text, error) || !step_take_end(step, text, error) || !prepare(demux, error))
        return false;
    if (names[0] == NULL && demux->layout.count == 1)
        return step_expect(step, text.first, "INTO and a stream for the channel", error);
    for (uint32_t i = 0; i < demux->layout.count; i++) {
        demux->targets[i].passed = INSTANT_NEVER;
        if (names[i] && !(demux->targets[i].outlet = outlet_new(step, names[i], true, &demux->block_schema, error)))
            return false;
    }
    return sync == NULL || (demux->sync = outlet_new(step, sync, true, &demux->sync_schema, error)) != NULL;
}

bool demux_send(struct outlet *outlet, struct batch *row, struct error *error)
{
    batch_end_row(row, 0, 1);
    bool ok = (!row->failed || error_no_memory(error)) && outlet_take(outlet, row, 0, error);
    batch_clear(row);
    return ok;
}

static bool demux_push(struct step *step, uint32_t side, const struct batch *rows, struct error *error)
{
    struct demux *demux = (struct demux *)step;

    (void)side;
    for (uint32_t at = 0; at < rows->row_count; at++) {
        int64_t packet = 0;
        if (!layout_admit(&demux->layout, step, rows, at, demux->row, demux->tracks))
            continue;
        demux->time = flow_row_time(step->input, rows, at);
        for (uint32_t channel = 0; channel < demux->layout.count; channel++) {
            if (!demux_cut_channel(demux, channel, &packet, error))
                return false;
        }
        if (demux->sync != NULL && !demux_write_runs(demux, packet, error))
            return false;
    }
    return true;
}

/* Each stream has a watermark of its own, so that a slow channel's blocks hold back no other's. */
static bool demux_advance(struct step *step, struct error *error)
{
    struct demux *demux = (struct demux *)step;
    struct instant watermark = step_watermark(step);

    if (!instant_is_valid(watermark))
        return true;
    if (demux->sync != NULL && instant_compare(watermark, demux->sync_passed) > 0)
        outlet_advance(demux->sync, demux->sync_passed = watermark);
    return demux_flush_blocks(demux, &step->passed, error);
}

static void demux_close(struct step *step)
{
    struct demux *demux = (struct demux *)step;

    buffer_free(&demux->key);
    buffer_free(&demux->offsets);
    batch_release(demux->block_row);
    batch_release(demux->sync_row);
}

const struct step_type demux_step = {"DEMUX",
                                     sizeof(struct demux),
                                     .build = demux_build,
                                     .push = demux_push,
                                     .advance = demux_advance,
                                     .close = demux_close,
                                     .ends_flow = true};
