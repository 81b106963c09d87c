/* Inner and left joins on equal keys. Both sides are held by key, with identical rows as one.
 *
 * When memory is short the left side is let go. Its rows are still joined as they come, and only a change on the right
 * needs a reload. The planner puts streams on the left. */
#include "base/list.h"
#include "notify/operators/held.h"
#include "notify/operators/operator.h"

#include <stdlib.h>

#define MAX_LOOP_PARTNERS 2000

enum { LEFT, RIGHT };

struct bucket {
    struct keyed keyed;
    struct list rows[2];
    int64_t counts[2];
};

/* Its key is the row. */
struct joined {
    struct keyed keyed;
    struct list link;
    int64_t count;
    int64_t matches; /* of a left row: how many right rows it has */
};

struct join {
    struct node node;
    struct hash_table buckets;
    struct hash_table rows[2];
    size_t left_bytes;
    bool left_is_gone;

    /* While one row is joined. */
    struct buffer key, packed;
    struct value *pair;
    struct joined **partners;
    size_t partner_count, partner_capacity;
    struct batch *pairs, *passed;
};

static struct value *side_of(const struct join *join, uint32_t side)
{
    return join->pair + (side == LEFT ? 0 : join->node.step->input_widths[LEFT]);
}

static bool join_open(struct node *node, struct pass *pass)
{
    struct join *join = (struct join *)node;
    uint32_t width = node->step->input_widths[LEFT] + node->step->input_widths[RIGHT];

    return ((join->pair = calloc(width + 1, sizeof *join->pair)) != NULL && (join->pairs = batch_new(width)) != NULL &&
            (join->passed = batch_new(0)) != NULL) ||
           pass_no_memory(pass);
}

/* A reload never holds all the pairs of one right row at once, but does those of a left row. */
static bool has_room(const struct batch *rows, uint32_t side, struct pass *pass)
{
    if (rows->failed)
        return pass_no_memory(pass);
    return batch_bytes(rows) <= pass->limits.change_bytes ||
           pass_stop(pass, side == RIGHT ? CIRCUIT_RELOAD : CIRCUIT_TOO_LARGE);
}

static bool filter_partners(struct join *join, uint32_t side, struct pass *pass)
{
    batch_clear(join->pairs);
    batch_clear(join->passed);
    for (size_t i = 0; i < join->partner_count; i++) {
        held_unpack(keyed_key(join->partners[i]), side_of(join, !side));
        for (uint32_t column = 0; column < join->pairs->column_count; column++)
            batch_put(join->pairs, join->pair[column]);
        batch_end_row(join->pairs, (int64_t)i, 1);
        if (!has_room(join->pairs, side, pass))
            return false;
    }
    for (uint32_t next = 0; next < join->pairs->row_count;) {
        if (!evaluator_run(pass->evaluator, join->node.step->formula, join->pairs, &next, join->passed, SIZE_MAX,
                           pass->error))
            return pass_unevaluated(pass);
    }
    for (join->partner_count = 0; join->partner_count < join->passed->row_count; join->partner_count++)
        join->partners[join->partner_count] = join->partners[join->passed->ids[join->partner_count]];
    return true;
}

static bool find_partners(struct join *join, struct bucket *bucket, uint32_t side, struct pass *pass)
{
    join->partner_count = 0;
    if (bucket == NULL)
        return true;
    if (pass->on_loop && bucket->counts[!side] > MAX_LOOP_PARTNERS)
        return pass_stop(pass, CIRCUIT_LATE);
    LIST_EACH(link, &bucket->rows[!side]) {
        if (!ARRAY_RESERVE(join->partners, join->partner_capacity, join->partner_count + 1))
            return pass_no_memory(pass);
        join->partners[join->partner_count++] = CONTAINER_OF(link, struct joined, link);
    }
    return join->node.step->formula == NULL || filter_partners(join, side, pass);
}

static bool emit_pair(struct join *join, uint32_t side, int64_t count, int weight, struct pass *pass)
{
    for (; count > 0; count--) {
        node_emit(&join->node, join->pair, weight);
        if (!has_room(join->node.output, side, pass))
            return false;
    }
    return true;
}

static bool emit_unmatched(struct join *join, uint32_t side, int64_t count, int weight, struct pass *pass)
{
    for (uint32_t i = 0; i < join->node.step->input_widths[RIGHT]; i++)
        side_of(join, RIGHT)[i] = value_null();
    return emit_pair(join, side, count, weight, pass);
}

static void place(struct join *join, uint32_t side, const struct value *row)
{
    memcpy(side_of(join, side), row, join->node.step->input_widths[side] * sizeof *row);
}

static bool emit_for_left(struct join *join, int weight, int64_t *matches, struct pass *pass)
{
    for (size_t i = 0; i < join->partner_count; i++) {
        held_unpack(keyed_key(join->partners[i]), side_of(join, RIGHT));
        *matches += join->partners[i]->count;
        if (!emit_pair(join, LEFT, join->partners[i]->count, weight, pass))
            return false;
    }
    return *matches > 0 || !join->node.step->join.keeps_left || emit_unmatched(join, LEFT, 1, weight, pass);
}

static bool emit_for_right(struct join *join, const struct value *row, int weight, struct pass *pass)
{
    for (size_t i = 0; i < join->partner_count; i++) {
        struct joined *left = join->partners[i];
        bool was_alone = left->matches == 0;
        left->matches += weight;
        held_unpack(keyed_key(left), side_of(join, LEFT));
        place(join, RIGHT, row);
        if (!emit_pair(join, RIGHT, left->count, weight, pass) ||
            (join->node.step->join.keeps_left && (was_alone || left->matches == 0) &&
             !emit_unmatched(join, RIGHT, left->count, -weight, pass)))
            return false;
    }
    return true;
}

static struct bucket *add_bucket(struct join *join)
{
    struct bucket *bucket = keyed_add(&join->buckets, buffer_text(&join->key), sizeof *bucket, &join->node.bytes);

    if (bucket != NULL) {
        list_init(&bucket->rows[LEFT]);
        list_init(&bucket->rows[RIGHT]);
    }
    return bucket;
}

static bool hold(struct join *join, struct bucket *bucket, uint32_t side, int weight, int64_t matches,
                 struct pass *pass)
{
    struct joined *joined = keyed_find(&join->rows[side], buffer_text(&join->packed));
    size_t *bytes = &join->node.bytes;

    if (weight < 0 && (joined == NULL || bucket == NULL))
        return pass_stop(pass, CIRCUIT_RELOAD);
    if (bucket == NULL && (bucket = add_bucket(join)) == NULL)
        return pass_no_memory(pass);
    size_t before = *bytes;
    if (joined == NULL) {
        if ((joined = keyed_add(&join->rows[side], buffer_text(&join->packed), sizeof *joined, bytes)) == NULL)
            return pass_no_memory(pass);
        list_append(&bucket->rows[side], &joined->link);
    }
    joined->matches = matches;
    bucket->counts[side] += weight;
    if ((joined->count += weight) == 0) {
        list_remove(&joined->link);
        keyed_remove(&join->rows[side], joined, bytes);
    }
    join->left_bytes += side == LEFT ? *bytes - before : 0;
    if (bucket->counts[LEFT] == 0 && bucket->counts[RIGHT] == 0)
        keyed_remove(&join->buckets, bucket, bytes);
    return true;
}

static bool join_take(struct node *node, uint32_t side, const struct value *row, int weight, struct pass *pass)
{
    struct join *join = (struct join *)node;
    const struct join_step *step = &node->step->join;
    bool has_null = !row_make_key(&join->key, row, step->keys[side], step->key_count);
    bool holds = !has_null && !(side == LEFT && join->left_is_gone);
    int64_t matches = 0;

    if (holds)
        held_pack(&join->packed, row, node->step->input_widths[side]);
    if (join->key.failed || join->packed.failed)
        return pass_no_memory(pass);
    if (side == RIGHT && join->left_is_gone && !has_null)
        return pass_stop(pass, CIRCUIT_RELOAD);
    struct bucket *bucket = has_null ? NULL : keyed_find(&join->buckets, buffer_text(&join->key));
    place(join, side, row);
    return find_partners(join, bucket, side, pass) &&
           (side == LEFT ? emit_for_left(join, weight, &matches, pass) : emit_for_right(join, row, weight, pass)) &&
           (!holds || hold(join, bucket, side, weight, matches, pass));
}

static size_t join_shed(struct node *node, bool now)
{
    struct join *join = (struct join *)node;

    if (!now)
        return join->left_bytes;
    keyed_clear(&join->rows[LEFT], &node->bytes);
    join->left_is_gone = true;
    join->left_bytes = 0;
    for (size_t i = 0; i < join->buckets.capacity; i++) {
        struct bucket *bucket = NULL;
        /* A removal may move another bucket into this slot. */
        while ((bucket = join->buckets.slots[i].item) != NULL && bucket->counts[RIGHT] == 0)
            keyed_remove(&join->buckets, bucket, &node->bytes);
        if (bucket != NULL) {
            list_init(&bucket->rows[LEFT]);
            bucket->counts[LEFT] = 0;
        }
    }
    return 0;
}

static void join_close(struct node *node)
{
    struct join *join = (struct join *)node;

    keyed_clear(&join->buckets, &node->bytes);
    keyed_clear(&join->rows[LEFT], &node->bytes);
    keyed_clear(&join->rows[RIGHT], &node->bytes);
    buffer_free(&join->key);
    buffer_free(&join->packed);
    free(join->pair);
    free(join->partners);
    batch_release(join->pairs);
    batch_release(join->passed);
}

const struct operator_type join_operator = {"join", sizeof(struct join), join_open, join_take,
                                            NULL,   join_shed,           join_close};
