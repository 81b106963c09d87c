/* Holds runs and blocks until a packet is whole. A board's packets leave in the order of their numbers, as soon as they
 * can; after a gap, when their timers are due. Every key is the board, a side as a byte, and a number.
 *
 *   state    side, number                      value
 *   boards   0, 0                              the number of the next packet
 *   packets  0, the packet                     how many runs it has. Its timer is at its time plus `wait`
 *   runs     0, the packet; and then the run   the row
 *   blocks   the channel's, the block          the row
 *   leases   as for blocks                     how many of the block's samples no packet has taken yet */
#include "server/flow/steps/mux.h"

#include <inttypes.h>

#define KEY_TAIL_BYTES (1 + sizeof(int64_t))

struct tally {
    struct state_entry entry;
    int64_t number;
    /* These are for packets, and are not saved. */
    struct list runs;
    int64_t ready; /* runs that are known to be here with their blocks */
};

static void tally_encode(const struct step *step, const struct state_entry *entry, struct buffer *out)
{
    (void)step;
    encode_integer(out, ((const struct tally *)entry)->number);
}

static bool tally_decode(struct step *step, struct state_entry *entry, struct decoder *in)
{
    (void)step;
    ((struct tally *)entry)->number = decode_integer(in);
    list_init(&((struct tally *)entry)->runs);
    return true;
}

static bool run_decode(struct step *step, struct state_entry *entry, struct decoder *in)
{
    struct mux *mux = (struct mux *)step;
    struct text key = entry_key(entry);
    struct tally *packet =
        state_find(mux->packets, (struct text){key.bytes, key.size - MIN(key.size, sizeof(int64_t))});

    if (packet != NULL)
        list_append(&packet->runs, &((struct held_packet *)entry)->link);
    in->failed = in->failed || packet == NULL;
    return held_packet_decode(mux->runs, entry, step->input->count, in);
}

static const struct mux_side *side_of_block(const struct mux *mux, struct text key)
{
    return &mux->sides[key.size < KEY_TAIL_BYTES ? 0 : (uint8_t)key.bytes[key.size - KEY_TAIL_BYTES] % MAX_STEP_INPUTS];
}

static bool block_decode(struct step *step, struct state_entry *entry, struct decoder *in)
{
    struct mux *mux = (struct mux *)step;

    return held_packet_decode(mux->blocks, entry, side_of_block(mux, entry_key(entry))->schema.count, in);
}

bool mux_make_states(struct mux *mux)
{
    static const struct entry_type tallies = {sizeof(struct tally), .encode = tally_encode, .decode = tally_decode};
    static const struct entry_type runs = {sizeof(struct held_packet), .encode = held_packet_encode,
                                           .decode = run_decode, .clear = held_packet_clear};
    static const struct entry_type blocks = {sizeof(struct held_packet), .encode = held_packet_encode,
                                             .decode = block_decode, .clear = held_packet_clear};
    struct step *step = &mux->step;

    return (mux->boards = state_new(step, &tallies)) && (mux->packets = state_new(step, &tallies)) &&
           (mux->runs = state_new(step, &runs)) && (mux->blocks = state_new(step, &blocks)) &&
           (mux->leases = state_new(step, &tallies));
}

/* Has room for the longest key of that board, so that making one cannot fail. */
static bool choose_board(struct mux *mux, uint32_t side, const struct value *row)
{
    board_key(&mux->sides[side].board, &mux->sides[side].schema, row, &mux->key);
    return buffer_reserve(&mux->key, 2 * KEY_TAIL_BYTES) != NULL;
}

static bool emit(struct mux *mux, const struct held_packet *first, struct error *error)
{
    struct batch *row = step_row(&mux->step);

    for (uint32_t i = 0; i < mux->copied_count; i++)
        batch_put(row, first->values[mux->copied[i]]);
    for (const struct mux_side *side = mux->sides + 1; side < mux->sides + mux->step.side_count; side++) {
        if (side->samples.failed || side->indexes.failed)
            return error_no_memory(error);
        batch_put(row, value_blob(buffer_text(&side->samples)));
        if (side->indexes_name != NULL)
            batch_put(row, value_blob(buffer_text(&side->indexes)));
    }
    return step_end_row(&mux->step, 1, error);
}

static void forget_run(struct mux *mux, struct held_packet *run)
{
    struct mux_source source = mux_source_of(mux, run);
    struct tally *lease = source.block ? state_find(mux->leases, entry_key(&source.block->entry)) : NULL;

    state_remove(mux->runs, &run->entry);
    if (lease == NULL)
        return;
    state_touch(mux->leases, &lease->entry);
    if ((lease->number -= source.count) <= 0) {
        state_remove(mux->leases, &lease->entry);
        state_remove(mux->blocks, &source.block->entry);
    }
}

static bool set_next(struct mux *mux, int64_t number)
{
    struct text key = mux_key(mux, 0, 0, -1);
    struct tally *board = state_find(mux->boards, key);

    if (board == NULL && (board = state_add(mux->boards, key)) == NULL)
        return false;
    board->number = number;
    state_touch(mux->boards, &board->entry);
    return true;
}

/* Of those that have come. Their list is in the order of arrival, which a restart forgets. */
static const struct held_packet *lowest_run(const struct mux *mux, const struct tally *packet)
{
    const struct held_packet *lowest = CONTAINER_OF(packet->runs.next, struct held_packet, link);

    LIST_EACH(link, &packet->runs) {
        const struct held_packet *run = CONTAINER_OF(link, struct held_packet, link);
        lowest = mux_field(mux, run, RUN_NUMBER).integer < mux_field(mux, lowest, RUN_NUMBER).integer ? run : lowest;
    }
    return lowest;
}

/* Passes a packet on, or makes a dead letter of it. It chooses that packet's board. */
static bool settle(struct mux *mux, struct tally *packet, struct error *error)
{
    const struct held_packet *lowest = lowest_run(mux, packet);
    int64_t number = mux_field(mux, lowest, RUN_PACKET).integer;
    struct error reason = {0};

    if (!choose_board(mux, 0, lowest->values))
        return error_no_memory(error);
    const struct held_packet *first = mux_gather(mux, number, packet->number, &reason);
    if (mux->starts.failed ||
        (first == NULL && !packet_reject(&mux->step, mux->step.input, lowest->values, reason.message)))
        return error_no_memory(error);
    if (first != NULL && !emit(mux, first, error))
        return false;
    for (struct list *link = NULL; (link = list_shift(&packet->runs)) != NULL;)
        forget_run(mux, CONTAINER_OF(link, struct held_packet, link));
    state_remove(mux->packets, &packet->entry);
    return set_next(mux, number + 1) || error_no_memory(error);
}

static bool is_whole(struct mux *mux, struct tally *packet, int64_t number)
{
    for (; packet->ready < packet->number; packet->ready++) {
        const struct held_packet *run = state_find(mux->runs, mux_key(mux, 0, number, packet->ready));
        struct mux_source source = run ? mux_source_of(mux, run) : (struct mux_source){0};
        if (run == NULL || (source.side > 0 && source.block == NULL))
            return false;
    }
    return true;
}

/* Passes on the chosen board's next packets, as far as they are whole. */
static bool drain(struct mux *mux, struct error *error)
{
    for (;;) {
        const struct tally *board = state_find(mux->boards, mux_key(mux, 0, 0, -1));
        int64_t number = board ? board->number : 0;
        struct tally *packet = state_find(mux->packets, mux_key(mux, 0, number, -1));
        if (packet == NULL || !is_whole(mux, packet, number))
            return true;
        if (!settle(mux, packet, error))
            return false;
    }
}

static struct tally *add_tally(struct mux *mux, struct state *state, struct text key, int64_t number,
                               struct instant time)
{
    struct tally *tally = state_add(state, key);

    if (tally != NULL) {
        tally->number = number;
        list_init(&tally->runs);
        state_schedule(state, &tally->entry, instant_add_ms(time, mux->wait_ms));
    }
    return tally;
}

bool mux_take_run(struct mux *mux, struct instant time, const char **reason, struct error *error)
{
    const uint32_t *fields = mux->sides[0].fields;
    int64_t number = mux->row[fields[RUN_PACKET]].integer;
    int64_t index = mux->row[fields[RUN_NUMBER]].integer;

    if (!choose_board(mux, 0, mux->row))
        return error_no_memory(error);
    if (state_find(mux->runs, mux_key(mux, 0, number, index)) != NULL) {
        *reason = "that run of that packet has come already";
        return true;
    }
    struct tally *packet = state_find(mux->packets, mux_key(mux, 0, number, -1));
    if (packet == NULL)
        packet = add_tally(mux, mux->packets, mux_key(mux, 0, number, -1), mux->row[fields[RUN_TOTAL]].integer, time);
    struct held_packet *run = packet ? state_add(mux->runs, mux_key(mux, 0, number, index)) : NULL;
    if (run == NULL || !held_packet_fill(mux->runs, run, mux->row, mux->step.input->count))
        return error_no_memory(error);
    list_append(&packet->runs, &run->link);
    return drain(mux, error);
}

bool mux_take_block(struct mux *mux, uint32_t side, struct instant last_packet, const char **reason,
                    struct error *error)
{
    const uint32_t *fields = mux->sides[side].fields;
    int64_t count = (int64_t)samples_count(value_bytes(mux->row[fields[BLOCK_SAMPLES]]));

    if (!choose_board(mux, side, mux->row))
        return error_no_memory(error);
    struct text key = mux_key(mux, side, mux->row[fields[BLOCK_NUMBER]].integer, -1);
    if (state_find(mux->blocks, key) != NULL) {
        *reason = "that block has come already";
        return true;
    }
    struct held_packet *block = state_add(mux->blocks, key);
    if (block == NULL || !held_packet_fill(mux->blocks, block, mux->row, mux->sides[side].schema.count) ||
        add_tally(mux, mux->leases, key, count, last_packet) == NULL)
        return error_no_memory(error);
    return drain(mux, error);
}

static bool end_lease(struct mux *mux, struct tally *lease, struct error *error)
{
    struct text key = entry_key(&lease->entry);
    struct held_packet *block = state_find(mux->blocks, key);
    struct error reason;

    error_fill(&reason, ERROR_INVALID, "the sync stream has no place for %" PRId64 " of the block's samples",
               lease->number);
    bool ok =
        block == NULL || packet_reject(&mux->step, &side_of_block(mux, key)->schema, block->values, reason.message);
    if (block != NULL)
        state_remove(mux->blocks, &block->entry);
    state_remove(mux->leases, &lease->entry);
    return ok || error_no_memory(error);
}

bool mux_advance(struct step *step, struct error *error)
{
    struct mux *mux = (struct mux *)step;
    struct instant watermark = step_watermark(step);
    struct tally *due = NULL;

    while ((due = state_due(mux->packets, watermark)) != NULL) {
        if (!settle(mux, due, error) || !drain(mux, error))
            return false;
    }
    while ((due = state_due(mux->leases, watermark)) != NULL) {
        if (!end_lease(mux, due, error))
            return false;
    }
    return step_pass_watermark(step, packet_hold_watermark(step, mux->packets, mux->wait_ms), error);
}
