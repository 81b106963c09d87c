/* [LEFT] JOIN stream ... WITHIN 'duration'
 *
 * Each side holds its rows until the watermark is past the last time at which a partner could be. It also keeps them in
 * order of their key's hash and then of time, so a row's partners lie side by side.
 *
 *   key    the row's event time, its serial
 *   value  whether it has matched (a byte), the join key (a blob value), the row
 */
#include "server/flow/steps/held.h"
#include "server/flow/steps/join.h"

struct waiting {
    struct held held;
    struct sequence_node node;
    uint64_t hash;
    struct instant time;
    bool matched;
};

struct join_within {
    struct join join;
    struct state *states[2];
    struct sequence orders[2];
    struct waiting *lefts[MAX_WAITING_PAIRS]; /* of each of the pairs */
    struct buffer entry_key;
};

static struct waiting *waiting_of(const struct sequence_node *node)
{
    return node ? CONTAINER_OF(node, struct waiting, node) : NULL;
}

static int compare_with(const struct waiting *waiting, uint64_t hash, struct instant time)
{
    return waiting->hash != hash ? waiting->hash < hash ? -1 : 1 : instant_compare(waiting->time, time);
}

static int compare_waiting(const struct sequence_node *a, const struct sequence_node *b, const void *context)
{
    (void)context;
    return compare_with(waiting_of(a), waiting_of(b)->hash, waiting_of(b)->time);
}

/* The first that is not before that hash and time, or NULL. */
static struct waiting *seek(const struct sequence *order, uint64_t hash, struct instant time)
{
    const struct sequence_node *found = NULL;

    for (const struct sequence_node *node = order->root; node != NULL;) {
        bool before = compare_with(waiting_of(node), hash, time) < 0;
        found = before ? found : node;
        node = node->child[before];
    }
    return waiting_of(found);
}

/* Rows of one time are placed in the order of their serials, when they arrive and when they are restored. */
static void place(struct join_within *within, uint32_t side, struct waiting *waiting)
{
    struct decoder key = {.rest = entry_key(&waiting->held.entry)};
    struct decoder value = held_read(&waiting->held);
    struct value join_key = decode_value(&value);

    waiting->time = decode_instant(&key);
    waiting->hash = value_has_bytes(join_key) ? hash_text(value_bytes(join_key)) : 0;
    sequence_insert_sorted(&within->orders[side], &waiting->node, compare_waiting, NULL);
}

static void waiting_encode(const struct step *step, const struct state_entry *entry, struct buffer *out)
{
    buffer_append_byte(out, (char)((const struct waiting *)entry)->matched);
    held_encode(step, entry, out);
}

static bool waiting_decode(struct join_within *within, uint32_t side, struct state_entry *entry, struct decoder *in)
{
    ((struct waiting *)entry)->matched = decode_bytes(in, 1).bytes[0] != 0;
    if (!held_decode(within->states[side], entry, in))
        return false;
    place(within, side, (struct waiting *)entry);
    return true;
}

static bool left_decode(struct step *step, struct state_entry *entry, struct decoder *in)
{
    return waiting_decode((struct join_within *)step, JOIN_LEFT, entry, in);
}

static bool right_decode(struct step *step, struct state_entry *entry, struct decoder *in)
{
    return waiting_decode((struct join_within *)step, JOIN_RIGHT, entry, in);
}

static const struct entry_type waiting_types[] = {
    {sizeof(struct waiting), .encode = waiting_encode, .decode = left_decode, .clear = held_clear},
    {sizeof(struct waiting), .encode = waiting_encode, .decode = right_decode, .clear = held_clear},
};

static bool within_claims(struct span text)
{
    return join_kind_of(text) == JOIN_WITHIN;
}

static bool within_build(struct step *step, struct span text, struct error *error)
{
    struct join_within *within = (struct join_within *)step;

    if (!join_parse(&within->join, text, error) || !join_add_stream(&within->join, error))
        return false;
    step->reach_ms = within->join.within_ms;
    within->states[JOIN_LEFT] = state_new(step, &waiting_types[JOIN_LEFT]);
    within->states[JOIN_RIGHT] = state_new(step, &waiting_types[JOIN_RIGHT]);
    return !step->arena->failed || error_no_memory(error);
}

static bool emit_pairs(struct join_within *within, struct error *error)
{
    struct join *join = &within->join;
    const struct batch *met = join_filter_pairs(join, error);

    for (uint32_t i = 0; met != NULL && i < met->row_count; i++) {
        struct waiting *left = within->lefts[met->ids[i]];
        if (join->keeps_unmatched && !left->matched) {
            left->matched = true;
            state_touch(within->states[JOIN_LEFT], &left->held.entry);
        }
        if (!step_copy_row(&join->step, join->pairs, (uint32_t)met->ids[i], error))
            return false;
    }
    batch_clear(join->pairs);
    return met != NULL;
}

/* Under the join's `key`. NULL when memory runs out. */
static struct waiting *hold(struct join_within *within, uint32_t side, const struct batch *rows, uint32_t row,
                            struct instant time)
{
    struct join *join = &within->join;

    within->entry_key.size = join->row.size = 0;
    encode_instant(&within->entry_key, time);
    encode_integer(&within->entry_key, join->step.serial++);
    encode_value(&join->row, value_blob(buffer_text(&join->key)));
    encode_row(&join->row, rows, row);
    struct waiting *waiting = join->key.failed ? NULL : held_add(within->states[side], &within->entry_key, &join->row);
    if (waiting == NULL)
        return NULL;
    place(within, side, waiting);
    state_schedule(within->states[side], &waiting->held.entry, held_due_after(time, join->within_ms));
    return waiting;
}

static bool pair_up(struct join_within *within, uint32_t side, const struct batch *rows, uint32_t row,
                    struct waiting *own, struct error *error)
{
    struct join *join = &within->join;
    struct instant last = instant_add_ms(own->time, join->within_ms);

    for (struct waiting *other = seek(&within->orders[!side], own->hash, instant_add_ms(own->time, -join->within_ms));
         other != NULL && compare_with(other, own->hash, last) <= 0; other = waiting_of(sequence_next(&other->node))) {
        struct decoder cells = held_read(&other->held);
        if (!value_identical(decode_value(&cells), value_blob(buffer_text(&join->key))))
            continue;
        within->lefts[join->pairs->row_count] = side == JOIN_LEFT ? own : other;
        join_add_pair(join, side, rows, row, cells);
        if (join_is_full(join) && !emit_pairs(within, error))
            return false;
    }
    return true;
}

static bool within_push(struct step *step, uint32_t side, const struct batch *rows, struct error *error)
{
    struct join_within *within = (struct join_within *)step;
    struct join *join = &within->join;
    const struct batch *keys = join_run_keys(join, side, rows, error);

    for (uint32_t i = 0; keys != NULL && i < keys->row_count; i++) {
        uint32_t row = (uint32_t)keys->ids[i];
        struct instant time;
        if (!join_is_on_time(join, side, rows, row, &time) ||
            (!join_make_key(join, keys, i) && (side == JOIN_RIGHT || !join->keeps_unmatched)))
            continue;
        struct waiting *own = hold(within, side, rows, row, time);
        if (!(own != NULL || error_no_memory(error)) || !pair_up(within, side, rows, row, own, error))
            return false;
    }
    return keys != NULL && emit_pairs(within, error);
}

static bool emit_unmatched(struct join *join, const struct waiting *left, struct error *error)
{
    struct decoder cells = held_read(&left->held);

    decode_value(&cells);
    decode_cells(&cells, join->step.input->count, step_row(&join->step));
    for (uint32_t i = 0; i < join->right.count; i++)
        batch_put(step_row(&join->step), value_null());
    return step_end_row(&join->step, 1, error);
}

static bool within_advance(struct step *step, struct error *error)
{
    struct join_within *within = (struct join_within *)step;
    struct instant watermark = step_watermark(step);

    for (enum join_side side = JOIN_LEFT; side <= JOIN_RIGHT; side++) {
        for (struct waiting *waiting = NULL; (waiting = state_due(within->states[side], watermark)) != NULL;) {
            if (side == JOIN_LEFT && within->join.keeps_unmatched && !waiting->matched &&
                !emit_unmatched(&within->join, waiting, error))
                return false;
            sequence_remove(&within->orders[side], &waiting->node);
            state_remove(within->states[side], &waiting->held.entry);
        }
    }
    /* A left row that still waits may come out yet. */
    const struct waiting *oldest = state_first(within->states[JOIN_LEFT]);
    return step_pass_watermark(step, oldest ? instant_earlier(oldest->time, watermark) : watermark, error);
}

static void within_close(struct step *step)
{
    buffer_free(&((struct join_within *)step)->entry_key);
    join_close(step);
}

const struct step_type join_within_step = {JOIN_KEYWORDS,        sizeof(struct join_within), within_claims,
                                           within_build,         .push = within_push,        .advance = within_advance,
                                           .close = within_close};
