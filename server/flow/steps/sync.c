/* SYNC stream [AS name] [WHERE condition] ON channels MARKER markers AT indexes [AND channels MARKER markers AT
 * indexes] [WITH (excess = 'drop', fill = 0, within = '500ms', wait = '10s', rate = n)] */
#include "server/flow/steps/sync.h"

#include "base/number.h"

#define DEFAULT_WITHIN_MS 500
#define DEFAULT_WAIT_MS 10000

static bool read_layout(const struct step *step, struct layout *layout, struct span *text, struct error *error)
{
    do {
        if (!layout_take_channel(layout, step, text, error))
            return false;
    } while (span_take(text, ","));
    return step_take_word(step, text, "MARKER", error) && layout_take_channel(layout, step, text, error) &&
           (layout->channels[layout->count - 1].indexes != NO_COLUMN ||
            step_expect(step, text->first, "AT and the column of the markers' indexes", error));
}

static bool read_other(struct sync *sync, struct span *text, const char **called, struct error *error)
{
    struct step *step = &sync->step;
    const struct token *name = NULL;

    if (!step_take_name(step, text, &name, error))
        return false;
    const struct token *alias = name;
    if ((span_take(text, "AS") && !step_take_name(step, text, &alias, error)) ||
        !step_add_input(step, name, alias, &sync->other, error))
        return false;
    *called = step_keep_name(step, alias);
    if (!span_take(text, "WHERE"))
        return true;
    struct span condition = {text->first, span_find(*text, "ON")};
    text->first = condition.end;
    return ((sync->condition = calculation_new(step, &sync->other)) != NULL || error_no_memory(error)) &&
           calculation_set_condition(sync->condition, condition, error) && calculation_finish(sync->condition, error);
}

static bool read_excess(struct sync *sync, struct span value, struct error *error)
{
    static const char *const names[] = {[EXCESS_DROP] = "drop", [EXCESS_PAD] = "pad", [EXCESS_REJECT] = "dead_letters"};

    for (size_t i = 0; value.first + 1 == value.end && i < COUNT_OF(names); i++) {
        sync->excess = (enum excess)i;
        if (token_spells(value.first, text_of(names[i])))
            return true;
    }
    return step_fail(&sync->step, value.first, error, "excess is 'drop', 'pad' or 'dead_letters'");
}

static bool read_fill(struct sync *sync, struct span value, struct error *error)
{
    const struct token *start = value.first;
    bool negative = span_take(&value, "-");
    int64_t fill = 0;

    if (value.first + 1 != value.end || !number_parse_integer(value.first->text, &fill) ||
        fill > (int64_t)INT32_MAX + negative)
        return step_fail(&sync->step, start, error, "fill is a sample: a whole number of 32 bits");
    sync->fill = (int32_t)(negative ? -fill : fill);
    return true;
}

static bool read_option(struct sync *sync, const struct step_option *option, struct error *error)
{
    if (token_is(option->name, "excess"))
        return read_excess(sync, option->value, error);
    if (token_is(option->name, "fill"))
        return read_fill(sync, option->value, error);
    if (token_is(option->name, "rate"))
        return packet_take_rate(&sync->step, option->value, &sync->rate, error);
    return packet_take_wait(&sync->step, option->value,
                            token_is(option->name, "wait") ? &sync->wait_ms : &sync->within_ms, error);
}

static bool read_options(struct sync *sync, struct span *text, struct error *error)
{
    const struct token *start = text->first;
    struct step_option option;
    struct span list;
    bool ok = step_take_options(&sync->step, text, &list, error);

    sync->within_ms = DEFAULT_WITHIN_MS;
    sync->wait_ms = DEFAULT_WAIT_MS;
    while (ok && !span_empty(list))
        ok = step_take_option(&sync->step, &list, "excess fill within wait rate", &option, error) &&
             read_option(sync, &option, error);
    if (!ok || sync->wait_ms / 2 >= sync->within_ms)
        return ok;
    step_fail(&sync->step, start, error, "wait must be at least twice as long as within");
    return error_hint(error, "by default they are '10s' and '500ms'");
}

/* "" when memory runs out, which fails the build. */
static const char *join_names(const struct step *step, const char *prefix, const char *name, const char *suffix)
{
    struct buffer joined = {0};

    buffer_printf(&joined, "%s%s%s%s", prefix, prefix[0] ? "_" : "", name, suffix);
    const char *kept = arena_copy(step->arena, buffer_text(&joined));
    step->arena->failed = step->arena->failed || joined.failed;
    buffer_free(&joined);
    return kept ? kept : "";
}

/* A part of an evenly spaced channel may start anywhere between two samples, so every secondary one gets indexes. */
static void add_channels(const struct step *step, struct schema *schema, const struct layout *layout,
                         const char *prefix)
{
    for (uint32_t i = 0; i < layout->count; i++) {
        const struct channel_columns *channel = &layout->channels[i];
        bool even = channel->indexes == NO_COLUMN;
        const char *samples = layout->schema->columns[channel->samples].name;
        const char *indexes = even ? samples : layout->schema->columns[channel->indexes].name;
        packet_add_column(step, schema, join_names(step, prefix, samples, ""), TYPE_SAMPLES);
        if (i > 0)
            packet_add_column(step, schema, join_names(step, prefix, indexes, even ? "_at" : ""), TYPE_SAMPLES);
    }
}

static bool prepare(struct sync *sync, const char *called, struct error *error)
{
    struct step *step = &sync->step;
    const struct schema *input = step->input;

    step->schema = (struct schema){0};
    packet_copy_column(step, &step->schema, &input->columns[input->time]);
    for (uint32_t i = 0; i < input->count; i++) {
        if (layout_is_detail(&sync->sides[0].layout, i))
            packet_copy_column(step, &step->schema, &input->columns[i]);
    }
    packet_add_column(step, &step->schema, "segment", TYPE_LONG);
    packet_add_column(step, &step->schema, "padded", TYPE_INT);
    for (uint32_t i = 0; i < 2; i++) {
        struct sync_side *side = &sync->sides[i];
        add_channels(step, &step->schema, &side->layout, i == 0 ? "" : called);
        packet_copy_column(step, &side->part_schema, &input->columns[input->time]);
        add_channels(step, &side->part_schema, &side->layout, i == 0 ? "" : called);
    }
    sync->row = ARENA_NEW(step->arena, struct value, MAX(input->count, sync->other.count));
    step->reach_ms = sync->wait_ms;
    return (sync_make_states(sync) && !step->arena->failed) || error_no_memory(error);
}

static bool sync_build(struct step *step, struct span text, struct error *error)
{
    struct sync *sync = (struct sync *)step;
    const char *called = "";

    text.first++;
    sync->sides[0].layout.schema = step->input;
    sync->sides[1].layout.schema = &sync->other;
    if (!read_other(sync, &text, &called, error) || !step_take_word(step, &text, "ON", error))
        return false;
    struct span again = text;
    return read_layout(step, &sync->sides[0].layout, &text, error) &&
           read_layout(step, &sync->sides[1].layout, span_take(&text, "AND") ? &text : &again, error) &&
           read_options(sync, &text, error) && step_take_end(step, text, error) && prepare(sync, called, error);
}

static bool sync_push(struct step *step, uint32_t side, const struct batch *rows, struct error *error)
{
    struct sync *sync = (struct sync *)step;
    const struct layout *layout = &sync->sides[side].layout;
    bool filters = side == 1 && sync->condition != NULL;
    const struct batch *chosen = filters ? calculation_run(sync->condition, rows, error) : rows;
    struct track tracks[MAX_CHANNELS];

    for (uint32_t i = 0; chosen != NULL && i < chosen->row_count; i++) {
        uint32_t at = filters ? (uint32_t)chosen->ids[i] : i;
        if (!layout_admit(layout, step, rows, at, sync->row, tracks))
            continue;
        if (!(sync_hold(sync, side, flow_row_time(layout->schema, rows, at), tracks) || error_no_memory(error)) ||
            !sync_proceed(sync, error))
            return false;
    }
    return chosen != NULL;
}

static bool sync_advance(struct step *step, struct error *error)
{
    struct sync *sync = (struct sync *)step;

    return sync_proceed(sync, error) &&
           step_pass_watermark(step, packet_hold_watermark(step, sync->sides[0].packet_state, sync->wait_ms), error);
}

static void sync_close(struct step *step)
{
    struct sync *sync = (struct sync *)step;

    for (struct sync_side *side = sync->sides; side < sync->sides + 2; side++) {
        for (uint32_t i = 0; i < MAX_CHANNELS; i++) {
            buffer_free(&side->samples[i]);
            buffer_free(&side->indexes[i]);
        }
    }
    buffer_free(&sync->key);
}

const struct step_type sync_step = {
    "SYNC", sizeof(struct sync), .build = sync_build, .push = sync_push, .advance = sync_advance, .close = sync_close};
