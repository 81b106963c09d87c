/* A position's bytes, in the encodings of state.h:
 *
 *   the version, the phase, whether it rebuilds, the signature, the unpassed weight
 *   the instants: clock, history_from, passed, replay_from, replay_passed, results_watermark, newest_result
 *   the count of input widths, and each; the same for table widths
 *   for each cursor, in order of name: the first rowid, the watermark, the place, the replay's end, whether it is
 *   complete
 *
 * A place is an instant and a rowid. */
#include "server/flow/run/progress.h"

#include "server/flow/state.h"

#include <strings.h>

#define PROGRESS_VERSION 1
#define FIRST_INSTANT ((struct instant){INT64_C(-62167219200), 0})
#define INSTANTS_OF(progress)                                                                         \
    {                                                                                                 \
        &(progress)->clock, &(progress)->history_from, &(progress)->passed, &(progress)->replay_from, \
            &(progress)->replay_passed, &(progress)->results_watermark, &(progress)->newest_result    \
    }

int history_place_compare(struct history_place a, struct history_place b)
{
    int order = instant_compare(a.time, b.time);

    return order != 0 ? order : (a.rowid > b.rowid) - (a.rowid < b.rowid);
}

struct input_progress *progress_input(const struct progress *progress, const char *stream)
{
    for (uint32_t i = 0; i < progress->input_count; i++) {
        if (strcasecmp(progress->inputs[i].stream, stream) == 0)
            return &progress->inputs[i];
    }
    return NULL;
}

struct instant progress_watermark(const struct progress *progress)
{
    struct instant lowest = INSTANT_BEYOND;

    for (uint32_t i = 0; i < progress->input_count; i++)
        lowest = instant_earlier(lowest, progress->inputs[i].watermark);
    return lowest;
}

void progress_skip_to(struct input_progress *input, const struct stream_position *position)
{
    input->complete = input->complete && input->next_rowid == position->next_rowid;
    input->next_rowid = position->next_rowid;
    input->watermark = instant_later(input->watermark, position->watermark);
}

void progress_start_history(struct progress *progress, struct instant from, bool rebuilds)
{
    progress->phase = PHASE_HISTORY;
    progress->history_from = from;
    progress->rebuilds = rebuilds;
    progress->passed = progress->results_watermark = progress->newest_result = INSTANT_NEVER;
    progress->unpassed = 0;
    for (uint32_t i = 0; i < progress->input_count; i++) {
        progress->inputs[i].first_rowid = 0;
        progress->inputs[i].place = HISTORY_START;
    }
}

/* What the old steps held back, as in an open window, is written if the new ones let it out. Nothing else is. */
void progress_start_replay(struct progress *progress, uint64_t signature)
{
    struct instant from = instant_later(progress->results_watermark, instant_just_after(progress->newest_result));
    bool again = progress->phase == PHASE_REPLAY;

    if (again)
        from = instant_later(from, progress->replay_from);
    else if (progress->signature == 0)
        from = INSTANT_BEYOND;
    else if (progress->phase == PHASE_HISTORY)
        from = instant_later(from, progress->history_from);
    progress->signature = signature;
    if (progress->phase == PHASE_WAITING)
        return;
    if (!again)
        progress->replay_passed = progress->phase == PHASE_LIVE ? INSTANT_BEYOND : progress->passed;
    for (uint32_t i = 0; i < progress->input_count; i++) {
        struct input_progress *input = &progress->inputs[i];
        input->replay_end = again ? input->replay_end : input->place;
        input->place = signature != 0 ? HISTORY_START : (struct history_place){from, 0};
        if (history_place_compare(input->place, input->replay_end) > 0)
            input->place = input->replay_end;
    }
    progress->phase = PHASE_REPLAY;
    progress->replay_from = from;
    progress->passed = INSTANT_NEVER;
    progress->unpassed = 0;
}

static void encode_widths(struct buffer *out, const uint32_t *widths, uint32_t count)
{
    encode_integer(out, count);
    for (uint32_t i = 0; i < count; i++)
        encode_integer(out, widths[i]);
}

static void encode_place(struct buffer *out, struct history_place place)
{
    encode_instant(out, place.time);
    encode_integer(out, place.rowid);
}

static struct instant unread_from(const struct input_progress *input)
{
    struct instant time = instant_later(input->place.time, FIRST_INSTANT);

    return instant_is_valid(time) ? time : INSTANT_NEVER;
}

bool progress_encode(const struct progress *progress, struct arena *arena, struct flow_position *position,
                     struct error *error)
{
    const struct instant *const instants[] = INSTANTS_OF(progress);
    struct flow_cursor *cursors = ARENA_NEW(arena, struct flow_cursor, progress->input_count);
    struct buffer out = {0};

    encode_integer(&out, PROGRESS_VERSION);
    encode_integer(&out, progress->phase);
    encode_integer(&out, progress->rebuilds);
    encode_integer(&out, (int64_t)progress->signature);
    encode_integer(&out, progress->unpassed);
    for (size_t i = 0; i < COUNT_OF(instants); i++)
        encode_instant(&out, *instants[i]);
    encode_widths(&out, progress->input_widths, progress->input_width_count);
    encode_widths(&out, progress->table_widths, progress->table_width_count);
    for (uint32_t i = 0; cursors != NULL && i < progress->input_count; i++) {
        const struct input_progress *input = &progress->inputs[i];
        cursors[i] = (struct flow_cursor){input->stream, input->next_rowid, unread_from(input)};
        encode_integer(&out, input->first_rowid);
        encode_instant(&out, input->watermark);
        encode_place(&out, input->place);
        encode_place(&out, input->replay_end);
        encode_integer(&out, input->complete);
    }
    *position = (struct flow_position){
        progress->ordinal, cursors, progress->input_count, {arena_copy(arena, buffer_text(&out)), out.size}};
    bool ok = !out.failed && !arena->failed;
    buffer_free(&out);
    return ok || error_no_memory(error);
}

static uint32_t *decode_widths(struct decoder *in, uint32_t *count, struct arena *arena)
{
    uint64_t wanted = (uint64_t)decode_integer(in);

    in->failed = in->failed || wanted > in->rest.size;
    *count = in->failed ? 0 : (uint32_t)wanted;
    uint32_t *widths = ARENA_NEW(arena, uint32_t, *count + 1);
    for (uint32_t i = 0; widths != NULL && i < *count; i++)
        widths[i] = (uint32_t)decode_integer(in);
    return widths;
}

static struct history_place decode_place(struct decoder *in)
{
    struct instant time = decode_instant(in);

    return (struct history_place){time, decode_integer(in)};
}

bool progress_decode(struct progress *progress, const struct flow_position *position, struct arena *arena,
                     struct error *error)
{
    struct instant *const instants[] = INSTANTS_OF(progress);
    struct decoder in = {.rest = position->bytes};
    int64_t version = decode_integer(&in);
    int64_t phase = decode_integer(&in);

    *progress = (struct progress){position->ordinal, (enum phase)(phase & 3), .input_count = position->cursor_count};
    progress->rebuilds = decode_integer(&in) != 0;
    progress->signature = (uint64_t)decode_integer(&in);
    progress->unpassed = decode_integer(&in);
    for (size_t i = 0; i < COUNT_OF(instants); i++)
        *instants[i] = decode_instant(&in);
    progress->input_widths = decode_widths(&in, &progress->input_width_count, arena);
    progress->table_widths = decode_widths(&in, &progress->table_width_count, arena);
    progress->inputs = ARENA_NEW(arena, struct input_progress, progress->input_count);
    for (uint32_t i = 0; progress->inputs != NULL && i < progress->input_count; i++) {
        struct input_progress *input = &progress->inputs[i];
        input->stream = position->cursors[i].stream;
        input->next_rowid = position->cursors[i].next_rowid;
        input->first_rowid = decode_integer(&in);
        input->watermark = decode_instant(&in);
        input->place = decode_place(&in);
        input->replay_end = decode_place(&in);
        input->complete = decode_integer(&in) != 0;
    }
    if (arena->failed)
        return error_no_memory(error);
    if (!in.failed && in.rest.size == 0 && version == PROGRESS_VERSION && phase == progress->phase)
        return true;
    error_set(error, ERROR_INVALID, "its saved position cannot be read");
    return error_hint(error, "drop the flow, and create it again");
}
