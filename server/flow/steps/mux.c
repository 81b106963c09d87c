/* MUX channel [AT indexes] FROM blocks [, ...] [BY board] [WITH (wait = '10s')], after the sync stream. */
#include "server/flow/steps/mux.h"

#include "base/bounds.h"

#define DEFAULT_WAIT_MS 10000
#define MAX_PACKET_SAMPLES ((int64_t)(MAX_ROW_BYTES / SAMPLE_BYTES))

static uint32_t column_named(const struct schema *schema, const char *name)
{
    for (uint32_t i = 0; i < schema->count; i++) {
        if (column_is_shown(&schema->columns[i]) && text_is(text_of(schema->columns[i].name), name))
            return i;
    }
    return NO_COLUMN;
}

static bool find_fields(struct mux *mux, uint32_t index, const struct token *blamed, struct error *error)
{
    struct mux_side *side = &mux->sides[index];
    const struct field *fields = index == 0 ? run_fields : block_fields;

    for (uint32_t i = 0; i < (index == 0 ? RUN_FIELD_COUNT : (uint32_t)BLOCK_FIELD_COUNT); i++) {
        if ((side->fields[i] = column_named(&side->schema, fields[i].name)) != NO_COLUMN)
            continue;
        step_fail(&mux->step, blamed, error, "%s no column \"%s\"", index == 0 ? "its rows have" : "the stream has",
                  fields[i].name);
        return error_hint(error, "MUX follows the sync stream of a DEMUX, and reads channels FROM its other streams");
    }
    return true;
}

static bool read_channel(struct mux *mux, struct span *text, struct error *error)
{
    struct step *step = &mux->step;
    uint32_t index = step->side_count;
    const struct token *name = NULL;
    const struct token *indexes = NULL;
    const struct token *stream = NULL;

    if (index > MAX_CHANNELS)
        return step_fail(step, text->first, error, "it takes at most %d channels", MAX_CHANNELS);
    if (!step_take_name(step, text, &name, error) ||
        (span_take(text, "AT") && !step_take_name(step, text, &indexes, error)) ||
        !step_take_word(step, text, "FROM", error) || !step_take_name(step, text, &stream, error) ||
        !step_add_input(step, stream, NULL, &mux->sides[index].schema, error))
        return false;
    for (uint32_t i = 1; i < index; i++) {
        if (token_spells(name, text_of(mux->sides[i].name)))
            return step_fail(step, name, error, "it names the channel \"%s\" twice", mux->sides[i].name);
    }
    mux->sides[index].name = step_keep_name(step, name);
    mux->sides[index].indexes_name = indexes ? step_keep_name(step, indexes) : NULL;
    return find_fields(mux, index, stream, error);
}

static bool is_field(const uint32_t *fields, uint32_t count, uint32_t column)
{
    while (count > 0 && fields[count - 1] != column)
        count--;
    return count > 0;
}

/* DEMUX puts the board's columns in both kinds of stream, and no others but the time. */
static bool check_boards(const struct mux *mux, const struct mux_side *side, const struct token *blamed,
                         struct error *error)
{
    for (uint32_t i = 0; i < side->schema.count; i++) {
        const char *name = side->schema.columns[i].name;
        if (i == side->schema.time || is_field(side->fields, BLOCK_FIELD_COUNT, i) ||
            board_columns_have(&side->board, i) || column_named(mux->step.input, name) == NO_COLUMN)
            continue;
        step_fail(&mux->step, blamed, error, "\"%s\" tells boards apart, and BY does not name it", name);
        return error_hint(error, "give MUX the same BY as DEMUX");
    }
    return true;
}

static bool read_boards(struct mux *mux, struct span *text, struct error *error)
{
    const struct span start = *text;

    for (uint32_t i = 0; i < mux->step.side_count; i++) {
        struct mux_side *side = &mux->sides[i];
        *text = start;
        if (!board_columns_take(&side->board, &mux->step, &side->schema, text, error) ||
            (i > 0 && !check_boards(mux, side, start.first, error)))
            return false;
        for (uint32_t at = 0; at < side->board.count; at++) /* a key must be the same on every side */
            side->schema.columns[side->board.columns[at]].collation =
                mux->step.input->columns[mux->sides[0].board.columns[at]].collation;
    }
    return true;
}

static bool prepare(struct mux *mux, struct error *error)
{
    struct step *step = &mux->step;
    uint32_t widest = 0;

    step->schema = (struct schema){0};
    mux->copied = ARENA_NEW(step->arena, uint32_t, step->input->count);
    for (uint32_t i = 0; mux->copied != NULL && i < step->input->count; i++) {
        if (i == step->input->time)
            step->schema.time = step->schema.count;
        else if (!column_is_shown(&step->input->columns[i]) || is_field(mux->sides[0].fields, RUN_FIELD_COUNT, i))
            continue;
        mux->copied[mux->copied_count++] = i;
        packet_copy_column(step, &step->schema, &step->input->columns[i]);
    }
    for (const struct mux_side *side = mux->sides; side < mux->sides + step->side_count; side++) {
        if (side->name != NULL)
            packet_add_column(step, &step->schema, side->name, TYPE_SAMPLES);
        if (side->indexes_name != NULL)
            packet_add_column(step, &step->schema, side->indexes_name, TYPE_SAMPLES);
        widest = MAX(widest, side->schema.count);
    }
    mux->row = ARENA_NEW(step->arena, struct value, widest);
    step->reach_ms = mux->wait_ms;
    return (mux_make_states(mux) && !step->arena->failed) || error_no_memory(error);
}

static bool mux_build(struct step *step, struct span text, struct error *error)
{
    struct mux *mux = (struct mux *)step;
    struct step_option option;
    struct span list;

    mux->wait_ms = DEFAULT_WAIT_MS;
    if (!(schema_copy(&mux->sides[0].schema, step->input, step->arena) || error_no_memory(error)) ||
        !find_fields(mux, 0, text.first++, error))
        return false;
    do {
        if (!read_channel(mux, &text, error))
            return false;
    } while (span_take(&text, ","));
    bool ok = read_boards(mux, &text, error) && step_take_options(step, &text, &list, error);
    while (ok && !span_empty(list))
        ok = step_take_option(step, &list, "wait", &option, error) &&
             packet_take_wait(step, option.value, &mux->wait_ms, error);
    return ok && step_take_end(step, text, error) && prepare(mux, error);
}

static bool is_within(struct value value, int64_t least, int64_t most)
{
    return value.kind == VALUE_INTEGER && value.integer >= least && value.integer <= most;
}

static bool is_run(const struct value *row, const uint32_t *fields)
{
    struct value count = row[fields[RUN_COUNT]];
    struct value total = row[fields[RUN_TOTAL]];
    struct value offsets = row[fields[RUN_OFFSETS]];

    return is_within(row[fields[RUN_PACKET]], 0, INT64_MAX - 1) && is_within(total, 1, MAX_PACKET_SAMPLES) &&
           is_within(row[fields[RUN_NUMBER]], 0, total.integer - 1) && row[fields[RUN_CHANNEL]].kind == VALUE_TEXT &&
           is_within(row[fields[RUN_PRIMARY_BLOCK]], 0, INT64_MAX) &&
           is_within(row[fields[RUN_PRIMARY_INDEX]], 0, MAX_PACKET_SAMPLES) &&
           (value_is_missing(row[fields[RUN_SECONDARY_BLOCK]]) ||
            (is_within(row[fields[RUN_SECONDARY_BLOCK]], 0, INT64_MAX) &&
             is_within(row[fields[RUN_SECONDARY_INDEX]], 0, MAX_PACKET_SAMPLES))) &&
           is_within(count, 1, MAX_PACKET_SAMPLES) &&
           (value_is_missing(offsets)
                ? is_within(row[fields[RUN_STEP]], 1, MAX_PACKET_SAMPLES)
                : offsets.kind == VALUE_BLOB && offsets.size == (size_t)count.integer * SAMPLE_BYTES);
}

/* Sets *time to that of its last packet. */
static bool is_block(const struct value *row, const uint32_t *fields, struct instant *time)
{
    struct value samples = row[fields[BLOCK_SAMPLES]];
    struct value last = row[fields[BLOCK_LAST_PACKET_TIME]];

    return is_within(row[fields[BLOCK_NUMBER]], 0, INT64_MAX) && samples.kind == VALUE_BLOB && samples.size > 0 &&
           samples.size % SAMPLE_BYTES == 0 && last.kind == VALUE_TEXT && instant_parse(value_bytes(last), time);
}

static bool mux_push(struct step *step, uint32_t index, const struct batch *rows, struct error *error)
{
    struct mux *mux = (struct mux *)step;
    const struct mux_side *side = &mux->sides[index];

    for (uint32_t at = 0; at < rows->row_count; at++) {
        struct instant time = flow_row_time(&side->schema, rows, at);
        const char *reason = NULL;
        packet_read_row(rows, at, mux->row);
        if (!(index == 0 ? is_run(mux->row, side->fields) : is_block(mux->row, side->fields, &time)))
            reason = "the row is not one that DEMUX writes: a value is missing or out of range";
        else if (instant_compare(instant_add_ms(time, mux->wait_ms), step_watermark(step)) <= 0)
            step_reject_late(step, &side->schema, rows, at);
        else if (!(index == 0 ? mux_take_run(mux, time, &reason, error)
                              : mux_take_block(mux, index, time, &reason, error)))
            return false;
        if (reason != NULL)
            step_reject(step, &side->schema, rows, at, reason);
    }
    return true;
}

static void mux_close(struct step *step)
{
    struct mux *mux = (struct mux *)step;

    for (uint32_t i = 0; i < MAX_STEP_INPUTS; i++) {
        buffer_free(&mux->sides[i].samples);
        buffer_free(&mux->sides[i].indexes);
    }
    buffer_free(&mux->key);
    buffer_free(&mux->starts);
}

const struct step_type mux_step = {
    "MUX", sizeof(struct mux), .build = mux_build, .push = mux_push, .advance = mux_advance, .close = mux_close};
