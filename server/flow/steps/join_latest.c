/* JOIN LATEST stream ...
 *
 * A result has the later of its two rows' times. That is never before the time of the row that caused it, so the
 * watermark passes as it is.
 *
 *   key    the side (a byte), the join key
 *   value  the event time of its newest row, that row
 */
#include "server/flow/steps/held.h"
#include "server/flow/steps/join.h"

struct join_latest {
    struct join join;
    struct state *newest;
    struct buffer entry_key;
};

static bool newest_decode(struct step *step, struct state_entry *entry, struct decoder *in)
{
    return held_decode(((struct join_latest *)step)->newest, entry, in);
}

static const struct entry_type newest_type = {sizeof(struct held), .encode = held_encode, .decode = newest_decode,
                                              .clear = held_clear};

static bool latest_claims(struct span text)
{
    return join_kind_of(text) == JOIN_LATEST;
}

/* The left's time column takes the result's time, and the left row's own goes last, where it needs its qualifier. */
static bool give_own_time(struct step *step)
{
    struct schema *schema = &step->schema;

    schema->windowed = false;
    for (uint32_t i = 0; i < schema->count; i++)
        schema->columns[i].role = ROLE_PLAIN;
    struct flow_column original = schema->columns[schema->time];
    original.shadowed = true;
    schema->columns[schema->time].qualifier = NULL;
    return schema_add(schema, original, step->arena);
}

static bool latest_build(struct step *step, struct span text, struct error *error)
{
    struct join_latest *latest = (struct join_latest *)step;

    if (token_is(text.first, "LEFT") || token_is(text.end - 2, "WITHIN"))
        return step_fail(step, token_is(text.first, "LEFT") ? text.first : text.end - 2, error,
                         "JOIN LATEST takes neither LEFT nor WITHIN");
    return join_parse(&latest->join, text, error) && join_add_stream(&latest->join, error) &&
           ((give_own_time(step) && (latest->newest = state_new(step, &newest_type)) != NULL) ||
            error_no_memory(error));
}

static bool emit_pairs(struct join *join, struct error *error)
{
    const struct batch *met = join_filter_pairs(join, error);
    struct step *step = &join->step;

    for (uint32_t i = 0; met != NULL && i < met->row_count; i++) {
        uint32_t row = (uint32_t)met->ids[i];
        struct value left = batch_get(join->pairs, row, step->input->time);
        struct value right = batch_get(join->pairs, row, step->input->count + join->right.time);
        struct value later = value_compare(left, right, COLLATION_BINARY) < 0 ? right : left;
        for (uint32_t column = 0; column < join->joined.count; column++)
            batch_put(step_row(step), column == step->schema.time ? later : batch_get(join->pairs, row, column));
        batch_put(step_row(step), left);
        if (!step_end_row(step, 1, error))
            return false;
    }
    batch_clear(join->pairs);
    return met != NULL;
}

/* Under the join's `key`. */
static struct held *find_newest(struct join_latest *latest, uint32_t side)
{
    latest->entry_key.size = 0;
    buffer_append_byte(&latest->entry_key, (char)side);
    buffer_append(&latest->entry_key, latest->join.key.bytes, latest->join.key.size);
    return state_find(latest->newest, buffer_text(&latest->entry_key));
}

/* False when memory runs out. */
static bool take_row(struct join_latest *latest, uint32_t side, const struct batch *rows, uint32_t row,
                     struct instant time)
{
    struct join *join = &latest->join;
    const struct held *other = find_newest(latest, !side);
    struct held *own = find_newest(latest, side);
    struct decoder cells = own ? held_read(own) : (struct decoder){0};

    if (own != NULL && instant_compare(time, decode_instant(&cells)) < 0)
        return !join->key.failed && !latest->entry_key.failed;
    join->row.size = 0;
    encode_instant(&join->row, time);
    encode_row(&join->row, rows, row);
    if (join->key.failed || latest->entry_key.failed || join->row.failed ||
        (own ? !held_set(latest->newest, own, buffer_text(&join->row))
             : held_add(latest->newest, &latest->entry_key, &join->row) == NULL))
        return false;
    if (other != NULL) {
        cells = held_read(other);
        decode_instant(&cells);
        join_add_pair(join, side, rows, row, cells);
    }
    return true;
}

static bool latest_push(struct step *step, uint32_t side, const struct batch *rows, struct error *error)
{
    struct join_latest *latest = (struct join_latest *)step;
    struct join *join = &latest->join;
    const struct batch *keys = join_run_keys(join, side, rows, error);

    for (uint32_t i = 0; keys != NULL && i < keys->row_count; i++) {
        uint32_t row = (uint32_t)keys->ids[i];
        struct instant time;
        if (!join_is_on_time(join, side, rows, row, &time) || !join_make_key(join, keys, i))
            continue;
        if (!(take_row(latest, side, rows, row, time) || error_no_memory(error)) ||
            (join_is_full(join) && !emit_pairs(join, error)))
            return false;
    }
    return keys != NULL && emit_pairs(join, error);
}

static void latest_close(struct step *step)
{
    buffer_free(&((struct join_latest *)step)->entry_key);
    join_close(step);
}

const struct step_type join_latest_step = {JOIN_KEYWORDS, sizeof(struct join_latest), latest_claims,
                                           latest_build,  .push = latest_push,        .close = latest_close};
