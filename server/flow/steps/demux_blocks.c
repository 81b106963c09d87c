/* Cuts each channel of each board into blocks. A part-filled block is saved as the pieces that packets added to it, so
 * a commit writes only the samples that are new.
 *
 *   state   key                                   value
 *   lanes   the board, the channel as a byte      the board's values; packets, blocks and samples so far; if it has a
 *                                                 timer, the open block's time and those of its first and last packets
 *   pieces  its lane's, its place in the block    its samples */
#include "server/flow/steps/demux.h"

struct lane {
    struct held_packet board;
    int64_t packets, block;
    int64_t position; /* of the next sample */
    /* The open block, while there is a timer to flush it. */
    struct buffer samples;
    struct list pieces;
    struct instant time, earliest, latest;
    struct sequence_node order;
};

struct piece {
    struct state_entry entry;
    struct list link;
    const struct lane *lane;
    size_t offset, size;
};

static struct demux_target *target_of(struct demux *demux, const struct lane *lane)
{
    struct text key = entry_key(&lane->board.entry);

    return &demux->targets[(uint8_t)key.bytes[key.size - 1] % MAX_CHANNELS];
}

static int compare_lanes(const struct sequence_node *a, const struct sequence_node *b, const void *context)
{
    (void)context;
    return instant_compare(CONTAINER_OF(a, struct lane, order)->earliest,
                           CONTAINER_OF(b, struct lane, order)->earliest);
}

static void lane_encode(const struct step *step, const struct state_entry *entry, struct buffer *out)
{
    const struct lane *lane = (const struct lane *)entry;

    held_packet_encode(step, entry, out);
    encode_integer(out, lane->packets);
    encode_integer(out, lane->block);
    encode_integer(out, lane->position);
    if (entry_is_scheduled(entry)) {
        encode_instant(out, lane->time);
        encode_instant(out, lane->earliest);
        encode_instant(out, lane->latest);
    }
}

static bool lane_decode(struct step *step, struct state_entry *entry, struct decoder *in)
{
    struct demux *demux = (struct demux *)step;
    struct lane *lane = (struct lane *)entry;
    bool ok = held_packet_decode(demux->lanes, entry, demux->board.count, in);

    list_init(&lane->pieces);
    lane->packets = decode_integer(in);
    lane->block = decode_integer(in);
    lane->position = decode_integer(in);
    if (entry_is_scheduled(entry)) {
        lane->time = decode_instant(in);
        lane->earliest = decode_instant(in);
        lane->latest = decode_instant(in);
        sequence_insert_sorted(&target_of(demux, lane)->open, &lane->order, compare_lanes, NULL);
    }
    return ok;
}

static void lane_clear(const struct step *step, struct state_entry *entry)
{
    held_packet_clear(step, entry);
    buffer_free(&((struct lane *)entry)->samples);
}

static bool fill_piece(struct demux *demux, struct lane *lane, struct piece *piece, struct text samples)
{
    piece->lane = lane;
    piece->offset = lane->samples.size;
    piece->size = samples.size;
    list_append(&lane->pieces, &piece->link);
    buffer_append(&lane->samples, samples.bytes, samples.size);
    state_weigh(demux->pieces, &piece->entry, samples.size);
    return !lane->samples.failed;
}

static void piece_encode(const struct step *step, const struct state_entry *entry, struct buffer *out)
{
    const struct piece *piece = (const struct piece *)entry;

    (void)step;
    buffer_append(out, piece->lane->samples.bytes + piece->offset, piece->size);
}

static bool piece_decode(struct step *step, struct state_entry *entry, struct decoder *in)
{
    struct demux *demux = (struct demux *)step;
    struct text key = entry_key(entry);
    struct lane *lane = state_find(demux->lanes, (struct text){key.bytes, key.size - MIN(key.size, sizeof(int64_t))});

    in->failed = in->failed || lane == NULL;
    return lane == NULL || fill_piece(demux, lane, (struct piece *)entry, decode_bytes(in, in->rest.size));
}

bool demux_make_states(struct demux *demux)
{
    static const struct entry_type lanes = {sizeof(struct lane), .encode = lane_encode, .decode = lane_decode,
                                            .clear = lane_clear};
    static const struct entry_type pieces = {sizeof(struct piece), .encode = piece_encode, .decode = piece_decode};

    return (demux->lanes = state_new(&demux->step, &lanes)) && (demux->pieces = state_new(&demux->step, &pieces));
}

/* Leaves its key in demux->key. NULL when memory runs out. */
static struct lane *find_lane(struct demux *demux, uint32_t channel)
{
    struct value board[MAX_BOARD_COLUMNS];

    board_key(&demux->board, demux->step.input, demux->row, &demux->key);
    buffer_append_byte(&demux->key, (char)channel);
    struct lane *lane = state_find(demux->lanes, buffer_text(&demux->key));
    if (demux->key.failed || lane != NULL)
        return demux->key.failed ? NULL : lane;
    if ((lane = state_add(demux->lanes, buffer_text(&demux->key))) == NULL)
        return NULL;
    list_init(&lane->pieces);
    for (uint32_t i = 0; i < demux->board.count; i++)
        board[i] = demux->row[demux->board.columns[i]];
    return held_packet_fill(demux->lanes, &lane->board, board, demux->board.count) ? lane : NULL;
}

/* The samples end at the lane's position. */
static bool send_block(struct demux *demux, struct lane *lane, struct text samples, struct error *error)
{
    struct outlet *outlet = target_of(demux, lane)->outlet;
    struct batch *row = demux->block_row;
    int64_t block = lane->block++;
    char text[INSTANT_TEXT_BYTES];

    if (outlet == NULL)
        return true;
    batch_put(row, value_text(instant_format(lane->time, text)));
    for (uint32_t i = 0; i < lane->board.count; i++)
        batch_put(row, lane->board.values[i]);
    batch_put(row, value_integer(block));
    batch_put(row, value_integer(lane->position - (int64_t)samples_count(samples)));
    batch_put(row, value_text(instant_format(lane->latest, text)));
    batch_put(row, value_blob(samples));
    return demux_send(outlet, row, error);
}

static bool send_open_block(struct demux *demux, struct lane *lane, struct error *error)
{
    bool ok = (!lane->samples.failed || error_no_memory(error)) &&
              send_block(demux, lane, buffer_text(&lane->samples), error);

    for (struct list *link = NULL; (link = list_shift(&lane->pieces)) != NULL;)
        state_remove(demux->pieces, &CONTAINER_OF(link, struct piece, link)->entry);
    buffer_free(&lane->samples);
    sequence_remove(&target_of(demux, lane)->open, &lane->order);
    state_unschedule(demux->lanes, &lane->board.entry);
    return ok;
}

/* Keeps samples that do not fill the block. */
static bool keep_piece(struct demux *demux, struct lane *lane, struct text samples)
{
    struct sequence *open = &target_of(demux, lane)->open;
    size_t lane_key_size = demux->key.size;

    if (entry_is_scheduled(&lane->board.entry))
        sequence_remove(open, &lane->order);
    if (!entry_is_scheduled(&lane->board.entry) || instant_compare(demux->time, lane->earliest) < 0)
        lane->earliest = demux->time;
    sequence_insert_sorted(open, &lane->order, compare_lanes, NULL);
    state_schedule(demux->lanes, &lane->board.entry, instant_add_ms(lane->earliest, demux->flush_ms));
    encode_integer(&demux->key, (int64_t)lane->samples.size);
    struct piece *piece = demux->key.failed ? NULL : state_add(demux->pieces, buffer_text(&demux->key));
    demux->key.size = lane_key_size;
    return piece != NULL && fill_piece(demux, lane, piece, samples);
}

static bool cut(struct demux *demux, struct lane *lane, const struct track *track, int64_t size, struct error *error)
{
    for (int64_t at = 0; at < track->count;) {
        int64_t held = (int64_t)samples_count(buffer_text(&lane->samples));
        int64_t count = MIN(size - held, track->count - at);
        struct text samples = samples_slice(track->samples, (size_t)at, (size_t)count);
        if (held == 0)
            lane->time = packet_sample_time(demux->time, track_index(track, at), demux->rate);
        lane->latest = held == 0 ? demux->time : instant_later(lane->latest, demux->time);
        lane->position += count;
        at += count;
        if (held + count < size)
            return keep_piece(demux, lane, samples) || error_no_memory(error);
        if (held > 0)
            buffer_append(&lane->samples, samples.bytes, samples.size);
        if (!(held > 0 ? send_open_block(demux, lane, error) : send_block(demux, lane, samples, error)))
            return false;
    }
    return true;
}

bool demux_cut_channel(struct demux *demux, uint32_t channel, int64_t *packet, struct error *error)
{
    const struct track *track = &demux->tracks[channel];
    int64_t size = demux->targets[channel].block_size ? demux->targets[channel].block_size : MAX(track->count, 1);
    struct lane *lane = find_lane(demux, channel);

    if (lane == NULL)
        return error_no_memory(error);
    /* A packet flushes what the watermark would have, so that blocks are the same however far that trails. */
    if (entry_is_scheduled(&lane->board.entry) && instant_compare(lane->board.entry.due, demux->time) <= 0 &&
        !send_open_block(demux, lane, error))
        return false;
    *packet = lane->packets++;
    state_touch(demux->lanes, &lane->board.entry);
    demux->places[channel] = (struct place){lane->block, (int64_t)samples_count(buffer_text(&lane->samples)), size};
    return cut(demux, lane, track, size, error);
}

bool demux_flush_blocks(struct demux *demux, struct instant *lowest_watermark, struct error *error)
{
    struct instant input = step_watermark(&demux->step);

    for (struct lane *lane = NULL; (lane = state_due(demux->lanes, input)) != NULL;) {
        if (!send_open_block(demux, lane, error))
            return false;
    }
    *lowest_watermark = input;
    for (struct demux_target *target = demux->targets; target < demux->targets + demux->layout.count; target++) {
        const struct sequence_node *first = sequence_at(&target->open, 0);
        struct instant watermark = first ? CONTAINER_OF(first, struct lane, order)->earliest : input;
        watermark = instant_earlier(watermark, input);
        *lowest_watermark = instant_earlier(watermark, *lowest_watermark);
        if (target->outlet != NULL && instant_compare(watermark, target->passed) > 0)
            outlet_advance(target->outlet, target->passed = watermark);
    }
    return true;
}
