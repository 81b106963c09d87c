/* The packets and markers that wait, and which markers are the same event.
 *
 *   state                key                                     value
 *   progress             empty                                   both positions, the segments, whether they are aligned
 *   each side's packets  the side as a byte, the first position  the row. Its timer is at its time plus `wait`
 *   each side's markers  likewise                                its value and time. Its timer says when it is missed
 */
#include "server/flow/steps/sync.h"

static void progress_encode(const struct step *step, const struct state_entry *entry, struct buffer *out)
{
    const struct sync_progress *progress = (const struct sync_progress *)entry;

    (void)step;
    encode_integer(out, progress->positions[0]);
    encode_integer(out, progress->positions[1]);
    encode_integer(out, progress->segments);
    encode_integer(out, progress->aligned);
}

static bool progress_decode(struct step *step, struct state_entry *entry, struct decoder *in)
{
    struct sync_progress *progress = (struct sync_progress *)entry;

    (void)step;
    progress->positions[0] = decode_integer(in);
    progress->positions[1] = decode_integer(in);
    progress->segments = decode_integer(in);
    progress->aligned = decode_integer(in) != 0;
    return true;
}

static struct sync_side *read_key(struct step *step, const struct state_entry *entry, int64_t *position)
{
    struct decoder key = {.rest = entry_key(entry)};
    bool second = decode_bytes(&key, 1).bytes[0] != 0;

    *position = decode_integer(&key);
    return &((struct sync *)step)->sides[second];
}

static bool packet_decode(struct step *step, struct state_entry *entry, struct decoder *in)
{
    struct sync_packet *packet = (struct sync_packet *)entry;
    struct sync_side *side = read_key(step, entry, &packet->first);
    struct track tracks[MAX_CHANNELS] = {0};
    struct error reason;

    if (!held_packet_decode(side->packet_state, entry, side->layout.schema->count, in))
        return false;
    in->failed = in->failed || !layout_check(&side->layout, packet->held.values, tracks, &reason);
    packet->end = packet->first + tracks[0].count;
    packet->time = instant_add_ms(entry->due, -((struct sync *)step)->wait_ms);
    list_append(&side->packets, &packet->held.link);
    return true;
}

static void marker_encode(const struct step *step, const struct state_entry *entry, struct buffer *out)
{
    (void)step;
    encode_integer(out, ((const struct sync_marker *)entry)->value);
    encode_instant(out, ((const struct sync_marker *)entry)->time);
}

static bool marker_decode(struct step *step, struct state_entry *entry, struct decoder *in)
{
    struct sync_marker *marker = (struct sync_marker *)entry;

    list_append(&read_key(step, entry, &marker->position)->markers, &marker->link);
    marker->value = decode_integer(in);
    marker->time = decode_instant(in);
    return true;
}

bool sync_make_states(struct sync *sync)
{
    static const struct entry_type progress = {sizeof(struct sync_progress), .encode = progress_encode,
                                               .decode = progress_decode};
    static const struct entry_type packets = {sizeof(struct sync_packet), .encode = held_packet_encode,
                                              .decode = packet_decode, .clear = held_packet_clear};
    static const struct entry_type markers = {sizeof(struct sync_marker), .encode = marker_encode,
                                              .decode = marker_decode};
    bool ok = (sync->progress = state_new(&sync->step, &progress)) != NULL;

    for (struct sync_side *side = sync->sides; ok && side < sync->sides + 2; side++) {
        list_init(&side->packets);
        list_init(&side->markers);
        ok = (side->packet_state = state_new(&sync->step, &packets)) &&
             (side->marker_state = state_new(&sync->step, &markers));
    }
    return ok;
}

struct sync_progress *sync_progress(struct sync *sync)
{
    struct sync_progress *progress = state_find(sync->progress, text_of(""));

    return progress ? progress : state_add(sync->progress, text_of(""));
}

static void *add_at(struct sync *sync, struct state *state, uint32_t side, int64_t position)
{
    sync->key.size = 0;
    buffer_append_byte(&sync->key, (char)side);
    encode_integer(&sync->key, position);
    return sync->key.failed ? NULL : state_add(state, buffer_text(&sync->key));
}

bool sync_hold(struct sync *sync, uint32_t index, struct instant time, const struct track *tracks)
{
    struct sync_side *side = &sync->sides[index];
    const struct track *markers = &tracks[side->layout.count - 1];
    const struct sync_progress *progress = sync_progress(sync);

    if (progress == NULL)
        return false;
    int64_t first = list_empty(&side->packets)
                        ? progress->positions[index]
                        : CONTAINER_OF(side->packets.previous, struct sync_packet, held.link)->end;
    struct sync_packet *packet = add_at(sync, side->packet_state, index, first);
    if (packet == NULL || !held_packet_fill(side->packet_state, &packet->held, sync->row, side->layout.schema->count))
        return false;
    packet->first = first;
    packet->end = first + tracks[0].count;
    packet->time = time;
    list_append(&side->packets, &packet->held.link);
    state_schedule(side->packet_state, &packet->held.entry, instant_add_ms(time, sync->wait_ms));
    for (int64_t i = 0; i < markers->count; i++) {
        struct sync_marker *marker = add_at(sync, side->marker_state, index, first + track_index(markers, i));
        if (marker == NULL)
            return false;
        marker->position = first + track_index(markers, i);
        marker->value = samples_at(markers->samples, (size_t)i);
        marker->time = packet_sample_time(time, track_index(markers, i), sync->rate);
        list_append(&side->markers, &marker->link);
        state_schedule(side->marker_state, &marker->entry, instant_add_ms(marker->time, sync->within_ms));
    }
    return true;
}

struct sync_packet *sync_first_packet(const struct sync_side *side)
{
    return list_empty(&side->packets) ? NULL : CONTAINER_OF(side->packets.next, struct sync_packet, held.link);
}

static struct sync_marker *marker_after(const struct sync_side *side, const struct list *link)
{
    return link->next == &side->markers ? NULL : CONTAINER_OF(link->next, struct sync_marker, link);
}

struct sync_marker *sync_first_marker(const struct sync_side *side)
{
    return marker_after(side, &side->markers);
}

void sync_forget_marker(struct sync_side *side)
{
    state_remove(side->marker_state, &CONTAINER_OF(list_shift(&side->markers), struct sync_marker, link)->entry);
}

/* The first of a board's markers that can be the same event. Sets *may_come to whether one could still arrive. */
static const struct sync_marker *find_partner(const struct sync *sync, const struct sync_side *side,
                                              const struct sync_marker *marker, bool *may_come)
{
    *may_come = instant_compare(step_watermark(&sync->step), marker->entry.due) < 0;
    for (const struct sync_marker *other = sync_first_marker(side); other != NULL;
         other = marker_after(side, &other->link)) {
        if (instant_compare(other->time, marker->entry.due) >= 0) {
            *may_come = false;
            break;
        }
        if (other->value == marker->value && instant_compare(marker->time, other->entry.due) < 0)
            return other;
    }
    return NULL;
}

/* Whether a board has a marker before all of the other's. */
static bool is_earlier(const struct sync_side *side, const struct sync_side *other)
{
    const struct sync_marker *own = sync_first_marker(side);
    const struct sync_marker *others = sync_first_marker(other);

    return own != NULL && (others == NULL || instant_compare(own->time, others->time) < 0);
}

/* The earliest marker is always settled first, so the order in which the two boards' packets come does not matter. */
bool sync_match_markers(struct sync *sync)
{
    for (;;) {
        struct sync_side *own = is_earlier(&sync->sides[1], &sync->sides[0]) ? &sync->sides[1] : &sync->sides[0];
        struct sync_side *other = own == &sync->sides[0] ? &sync->sides[1] : &sync->sides[0];
        bool may_come = false;
        if (list_empty(&own->markers))
            return false;
        const struct sync_marker *partner = find_partner(sync, other, sync_first_marker(own), &may_come);
        while (partner != NULL && sync_first_marker(other) != partner)
            sync_forget_marker(other);
        if (partner != NULL || may_come)
            return partner != NULL;
        sync_forget_marker(own);
    }
}

void sync_move(struct sync *sync, struct sync_progress *progress, uint32_t index, int64_t position)
{
    struct sync_side *side = &sync->sides[index];
    struct sync_packet *packet = NULL;
    const struct sync_marker *marker = NULL;

    progress->positions[index] = position;
    state_touch(sync->progress, &progress->entry);
    while ((packet = sync_first_packet(side)) != NULL && packet->end <= position) {
        list_shift(&side->packets);
        state_remove(side->packet_state, &packet->held.entry);
    }
    while ((marker = sync_first_marker(side)) != NULL && marker->position < position)
        sync_forget_marker(side);
}
