/* A run through stored rows: the inputs are merged by event time, and the watermarks follow the rows.
 * They move after a fixed weight of rows, not at the end of a run, so no result depends on where runs end. */
#include "server/flow/run/engine.h"

#define READ_ROWS 2048
#define ADVANCE_WEIGHT 256
#define WEIGHT_BYTES 4096 /* a row weighs 1, and 1 more for each of these */

/* The next rows of one input. */
struct feed {
    struct batch *rows;
    uint32_t at;
    struct history_place after; /* the place of the row after them */
};

struct merge {
    struct engine *engine;
    struct slice *slice;
    struct feed *feeds;
    bool by_arrival;
};

static struct history_place end_of(const struct progress *progress, uint32_t stream)
{
    return progress->phase == PHASE_REPLAY ? progress->inputs[stream].replay_end : HISTORY_END;
}

static struct history_place place_of(const struct merge *merge, uint32_t stream, uint32_t row)
{
    const struct feed *feed = &merge->feeds[stream];
    struct history_place place = {INSTANT_NEVER, 0};

    if (row == feed->rows->row_count)
        return feed->after;
    struct value time = batch_get(feed->rows, row, merge->engine->streams[stream]->time_column);
    place.rowid = feed->rows->ids[row];
    if (time.kind != VALUE_TEXT || !instant_parse(value_bytes(time), &place.time))
        place.time = merge->engine->progress.inputs[stream].place.time;
    return place;
}

static bool refill(struct merge *merge, uint32_t stream, struct error *error)
{
    struct input_progress *input = &merge->engine->progress.inputs[stream];
    const struct table *table = merge->engine->streams[stream];
    struct feed *feed = &merge->feeds[stream];
    bool more = true;

    if (feed->rows == NULL && (feed->rows = batch_new(table->column_count)) == NULL)
        return error_no_memory(error);
    if (feed->at < feed->rows->row_count || history_place_compare(input->place, HISTORY_END) == 0)
        return true;
    batch_clear(feed->rows);
    feed->at = 0;
    feed->after = input->place;
    if (!flow_read_history(merge->slice->snapshot, table, &feed->after, input->next_rowid, READ_ROWS, feed->rows, &more,
                           error))
        return false;
    feed->after = more ? feed->after : HISTORY_END;
    input->place = place_of(merge, stream, 0);
    return true;
}

/* The input whose row is next, but for `other`; or the count of inputs if none has one. Ties go to the first. */
static uint32_t earliest(const struct progress *progress, uint32_t other)
{
    uint32_t best = progress->input_count;

    for (uint32_t i = 0; i < progress->input_count; i++) {
        struct history_place place = progress->inputs[i].place;
        if (i != other && history_place_compare(place, end_of(progress, i)) < 0 &&
            (best == progress->input_count || instant_compare(place.time, progress->inputs[best].place.time) < 0))
            best = i;
    }
    return best;
}

static bool pass(struct engine *engine, struct instant time, struct error *error)
{
    struct progress *progress = &engine->progress;

    progress->passed = progress->phase == PHASE_REPLAY ? instant_earlier(time, progress->replay_passed) : time;
    for (uint32_t i = 0; i < progress->input_count; i++) {
        if (!engine_advance(engine, i, instant_earlier(progress->passed, progress->inputs[i].watermark), error))
            return false;
    }
    return true;
}

/* Pushes the stream's next rows, up to another input's turn or the next move of the watermarks. */
static bool push_some(struct merge *merge, uint32_t stream, struct error *error)
{
    struct engine *engine = merge->engine;
    struct progress *progress = &engine->progress;
    struct input_progress *input = &progress->inputs[stream];
    struct feed *feed = &merge->feeds[stream];
    struct history_place end = end_of(progress, stream);
    uint32_t rival = earliest(progress, stream), first = feed->at, most = engine_room(engine);
    bool wanted = feed->rows->ids[first] >= input->first_rowid;
    struct instant time;

    if (rival < progress->input_count) {
        struct history_place turn = {progress->inputs[rival].place.time, rival < stream ? INT64_MIN : INT64_MAX};
        end = history_place_compare(turn, end) < 0 ? turn : end;
    }
    do {
        time = input->place.time;
        progress->unpassed += 1 + (int64_t)(batch_row_bytes(feed->rows, feed->at) / WEIGHT_BYTES);
        input->place = place_of(merge, stream, ++feed->at);
    } while (feed->at < feed->rows->row_count && feed->at - first < most && progress->unpassed < ADVANCE_WEIGHT &&
             history_place_compare(input->place, end) < 0 &&
             wanted == (feed->rows->ids[feed->at] >= input->first_rowid) &&
             (!merge->by_arrival || instant_compare(input->place.time, time) == 0));
    if (progress->phase == PHASE_REPLAY && instant_compare(time, progress->replay_from) < 0)
        progress->newest_result = instant_later(progress->newest_result, time); /* the old steps saw to these rows */
    if (merge->by_arrival && !pipeline_set_clock(engine->pipeline, instant_earlier(time, progress->clock), error))
        return false;
    if (wanted && !engine_push(engine, stream, feed->rows, first, feed->at, error))
        return false;
    if (progress->unpassed < ADVANCE_WEIGHT)
        return true;
    progress->unpassed = 0;
    return pass(engine, time, error);
}

static void mute(const struct engine *engine)
{
    const struct progress *progress = &engine->progress;

    pipeline_set_replayed(engine->pipeline, progress->phase == PHASE_REPLAY ? progress->replay_from : INSTANT_NEVER);
    if (progress->phase == PHASE_REPLAY)
        pipeline_mute(engine->pipeline, progress->replay_from, true);
    else
        pipeline_mute(engine->pipeline, progress->history_from, progress->rebuilds);
}

static bool end_phase(struct engine *engine, struct error *error)
{
    struct progress *progress = &engine->progress;
    bool was_live = progress->phase == PHASE_HISTORY || instant_compare(progress->replay_passed, INSTANT_BEYOND) == 0;

    if ((was_live && !pipeline_set_clock(engine->pipeline, progress->clock, error)) ||
        !pass(engine, INSTANT_BEYOND, error))
        return false;
    if (engine_must_call(engine))
        return true;
    progress->phase = was_live ? PHASE_LIVE : PHASE_HISTORY;
    if (was_live) {
        progress->history_from = INSTANT_BEYOND;
        progress->rebuilds = false;
    }
    mute(engine);
    return true;
}

static bool merge_step(struct merge *merge, struct error *error)
{
    const struct progress *progress = &merge->engine->progress;

    for (uint32_t i = 0; i < progress->input_count; i++) {
        if (!refill(merge, i, error))
            return false;
    }
    uint32_t stream = earliest(progress, UINT32_MAX);
    return stream < progress->input_count ? push_some(merge, stream, error) : end_phase(merge->engine, error);
}

/* All that the flows before it have written is its history. */
static void stop_waiting(struct progress *progress, const struct slice *slice)
{
    for (uint32_t i = 0; i < progress->input_count; i++)
        progress_skip_to(&progress->inputs[i], &slice->positions[i]);
    progress->ordinal = slice->horizon;
    progress->clock = instant_later(progress->clock, slice->now);
    progress->phase = PHASE_HISTORY;
}

bool engine_read_history(struct engine *engine, struct slice *slice, struct error *error)
{
    struct progress *progress = &engine->progress;
    struct arena arena = {0};
    struct merge merge = {engine, slice, ARENA_NEW(&arena, struct feed, progress->input_count),
                          pipeline_reads_arrival(engine->pipeline)};

    if (merge.feeds == NULL)
        return error_no_memory(error);
    if (progress->phase == PHASE_WAITING)
        stop_waiting(progress, slice);
    mute(engine);
    /* Stored rows have no time of arrival. Where a window goes by that, their event time stands in for it. */
    bool ok = merge.by_arrival || pipeline_set_clock(engine->pipeline, progress->clock, error);
    do {
        engine->from_history = engine->from_history || progress->phase == PHASE_HISTORY;
        ok = ok && merge_step(&merge, error);
    } while (ok && progress->phase != PHASE_LIVE && !engine_must_stop(engine, slice));
    if (progress->phase == PHASE_LIVE && pipeline_output_bytes(engine->pipeline) == 0)
        engine->from_history = false;
    for (uint32_t i = 0; i < progress->input_count; i++)
        batch_release(merge.feeds[i].rows);
    arena_free(&arena);
    return ok;
}
