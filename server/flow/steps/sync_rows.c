/* Walks along both boards' samples. They go on side by side, a packet of the first board at a time, until one board
 * reaches a marker that both recorded. What the other has left before that marker is the excess. Neither passes a
 * marker that is not settled, so only the samples near one wait. */
#include "server/flow/steps/sync.h"

#include <inttypes.h>

struct walk {
    struct sync *sync;
    struct sync_progress *progress;
    bool matched;
    int64_t room[2]; /* samples that each board has before its first marker, or before the end of what has come */
    bool moved;
};

static void gather_packet(struct sync_side *side, const struct sync_packet *packet, int64_t first, int64_t end)
{
    for (uint32_t i = 0; i < side->layout.count; i++) {
        struct track track = layout_track(&side->layout, packet->held.values, i);
        int64_t from = track_count_before(&track, first - packet->first);
        int64_t to = track_count_before(&track, end - packet->first);
        struct text samples = samples_slice(track.samples, (size_t)from, (size_t)(to - from));
        buffer_append(&side->samples[i], samples.bytes, samples.size);
        for (int64_t at = from; i > 0 && at < to; at++)
            samples_append(&side->indexes[i], (int32_t)(packet->first + track_index(&track, at) - first));
    }
}

/* Gives a board's next samples, or as many of padding, as the values of its channels. Returns how many values those
 * are, or 0 when memory runs out. */
static uint32_t gather(const struct walk *walk, uint32_t index, int64_t count, bool pads, struct value *values)
{
    struct sync_side *side = &walk->sync->sides[index];
    int64_t first = walk->progress->positions[index];
    uint32_t value_count = 0;

    for (uint32_t i = 0; i < side->layout.count; i++)
        side->samples[i].size = side->indexes[i].size = 0;
    for (int64_t i = 0; pads && i < count; i++)
        samples_append(&side->samples[0], walk->sync->fill);
    LIST_EACH(link, &side->packets) {
        const struct sync_packet *packet = CONTAINER_OF(link, struct sync_packet, held.link);
        if (pads || packet->first >= first + count)
            break;
        gather_packet(side, packet, first, first + count);
    }
    for (uint32_t i = 0; i < side->layout.count; i++) {
        if (side->samples[i].failed || side->indexes[i].failed)
            return 0;
        values[value_count++] = value_blob(buffer_text(&side->samples[i]));
        if (i > 0)
            values[value_count++] = value_blob(buffer_text(&side->indexes[i]));
    }
    return value_count;
}

static struct value next_time(const struct walk *walk, uint32_t side, char text[INSTANT_TEXT_BYTES])
{
    const struct sync_packet *packet = sync_first_packet(&walk->sync->sides[side]);
    int64_t index = walk->progress->positions[side] - packet->first;

    return value_text(instant_format(packet_sample_time(packet->time, index, walk->sync->rate), text));
}

static void move(struct walk *walk, uint32_t side, int64_t count)
{
    sync_move(walk->sync, walk->progress, side, walk->progress->positions[side] + count);
    walk->moved = true;
}

/* `padded` is the board that gives no samples, from 1; or 0. */
static bool emit(struct walk *walk, int64_t count, uint32_t padded, struct error *error)
{
    struct sync *sync = walk->sync;
    const struct sync_packet *packet = sync_first_packet(&sync->sides[0]);
    struct batch *row = step_row(&sync->step);
    struct value values[2 * MAX_CHANNELS];
    char text[INSTANT_TEXT_BYTES];

    batch_put(row, next_time(walk, 0, text));
    for (uint32_t i = 0; i < packet->held.count; i++) {
        if (layout_is_detail(&sync->sides[0].layout, i))
            batch_put(row, packet->held.values[i]);
    }
    batch_put(row, value_integer(walk->progress->segments - 1));
    batch_put(row, value_integer(padded));
    for (uint32_t side = 0; side < 2; side++) {
        uint32_t value_count = gather(walk, side, count, padded == side + 1, values);
        if (value_count == 0)
            return error_no_memory(error);
        for (uint32_t i = 0; i < value_count; i++)
            batch_put(row, values[i]);
        move(walk, side, padded == side + 1 ? 0 : count);
    }
    return step_end_row(&sync->step, 1, error);
}

/* Skips a board's next samples. With a reason, they become a dead letter. */
static bool discard(struct walk *walk, uint32_t side, int64_t count, const char *why, struct error *error)
{
    struct value values[2 * MAX_CHANNELS];
    char text[INSTANT_TEXT_BYTES];
    struct error reason;

    if (why != NULL) {
        values[0] = next_time(walk, side, text);
        error_fill(&reason, ERROR_INVALID, "%" PRId64 " sample%s of the %s board: %s", count, count == 1 ? "" : "s",
                   side == 0 ? "first" : "second", why);
        if (gather(walk, side, count, false, values + 1) == 0 ||
            !packet_reject(&walk->sync->step, &walk->sync->sides[side].part_schema, values, reason.message))
            return error_no_memory(error);
    }
    move(walk, side, count);
    return true;
}

/* Of a board's first packet, or 0. */
static int64_t rest_of_packet(const struct walk *walk, uint32_t side)
{
    const struct sync_packet *packet = sync_first_packet(&walk->sync->sides[side]);

    return packet ? packet->end - walk->progress->positions[side] : 0;
}

static bool give_up(struct walk *walk, uint32_t side, struct error *error)
{
    walk->progress->aligned = false;
    return discard(walk, side, rest_of_packet(walk, side), "the other board had none for them in time", error);
}

static bool skip_unaligned(struct walk *walk, struct error *error)
{
    for (uint32_t side = 0; side < 2; side++) {
        int64_t rest = rest_of_packet(walk, side);
        int64_t count = MIN(rest, walk->room[side]);
        if (count > 0 && (walk->matched || count == rest))
            return discard(walk, side, count,
                           walk->sync->excess == EXCESS_DROP ? NULL : "no marker of both boards comes before them",
                           error);
    }
    return true;
}

static bool take_excess(struct walk *walk, uint32_t side, struct error *error)
{
    int64_t count = MIN(rest_of_packet(walk, side), walk->room[side]);

    if (walk->sync->excess == EXCESS_PAD)
        return emit(walk, count, 2 - side, error);
    return discard(walk, side, count, walk->sync->excess == EXCESS_DROP ? NULL : "its segment is the longer", error);
}

/* Packets that are `wait` apart are not paired, even if the watermark has not yet ended that wait. */
static bool pair(struct walk *walk, int64_t count, struct error *error)
{
    const struct sync_packet *own = sync_first_packet(&walk->sync->sides[0]);

    LIST_EACH(link, &walk->sync->sides[1].packets) {
        const struct sync_packet *other = CONTAINER_OF(link, struct sync_packet, held.link);
        if (other->first >= walk->progress->positions[1] + count)
            break;
        if (instant_compare(own->held.entry.due, other->time) <= 0)
            return give_up(walk, 0, error);
        if (instant_compare(other->held.entry.due, own->time) <= 0)
            return give_up(walk, 1, error);
    }
    return emit(walk, count, 0, error);
}

static void look_ahead(struct walk *walk)
{
    walk->matched = sync_match_markers(walk->sync);
    for (uint32_t i = 0; i < 2; i++) {
        const struct sync_side *side = &walk->sync->sides[i];
        const struct sync_marker *marker = sync_first_marker(side);
        int64_t end = walk->progress->positions[i];
        if (!list_empty(&side->packets))
            end = marker ? marker->position : CONTAINER_OF(side->packets.previous, struct sync_packet, held.link)->end;
        walk->room[i] = end - walk->progress->positions[i];
    }
}

static bool take_next(struct walk *walk, struct error *error)
{
    look_ahead(walk);
    int64_t rest = rest_of_packet(walk, 0);
    int64_t count = MIN(rest, MIN(walk->room[0], walk->room[1]));
    if (walk->matched && walk->room[0] == 0 && walk->room[1] == 0) {
        sync_forget_marker(&walk->sync->sides[0]);
        sync_forget_marker(&walk->sync->sides[1]);
        walk->progress->segments++;
        walk->progress->aligned = walk->moved = true;
        state_touch(walk->sync->progress, &walk->progress->entry);
        return true;
    }
    if (!walk->progress->aligned)
        return skip_unaligned(walk, error);
    if (walk->matched && count == 0)
        return take_excess(walk, walk->room[0] == 0, error);
    return count == 0 || (!walk->matched && count < rest) || pair(walk, count, error);
}

bool sync_proceed(struct sync *sync, struct error *error)
{
    struct walk walk = {sync, sync_progress(sync), .moved = true};
    bool ok = walk.progress != NULL || error_no_memory(error);

    while (ok && walk.moved) {
        walk.moved = false;
        ok = take_next(&walk, error);
        for (uint32_t side = 0; ok && !walk.moved && side < 2; side++) {
            if (state_due(sync->sides[side].packet_state, step_watermark(&sync->step)) != NULL)
                ok = give_up(&walk, side, error);
        }
    }
    return ok;
}
