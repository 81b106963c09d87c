/* Finds a packet's samples among the runs and blocks that MUX holds. */
#include "base/bounds.h"
#include "server/flow/steps/mux.h"

#include <inttypes.h>

struct text mux_key(struct mux *mux, uint32_t side, int64_t number, int64_t run)
{
    size_t board_size = mux->key.size;

    buffer_append_byte(&mux->key, (char)side);
    encode_integer(&mux->key, number);
    if (run >= 0)
        encode_integer(&mux->key, run);
    struct text key = buffer_text(&mux->key);
    mux->key.size = board_size;
    return key;
}

struct mux_source mux_source_of(struct mux *mux, const struct held_packet *run)
{
    bool primary = value_is_missing(mux_field(mux, run, RUN_SECONDARY_BLOCK));
    struct mux_source source = {mux->step.side_count - 1,
                                primary,
                                mux_field(mux, run, primary ? RUN_PRIMARY_BLOCK : RUN_SECONDARY_BLOCK).integer,
                                mux_field(mux, run, primary ? RUN_PRIMARY_INDEX : RUN_SECONDARY_INDEX).integer,
                                mux_field(mux, run, RUN_COUNT).integer,
                                NULL};

    while (source.side > 0 && !text_is(value_bytes(mux_field(mux, run, RUN_CHANNEL)), mux->sides[source.side].name))
        source.side--;
    source.block = source.side > 0 ? state_find(mux->blocks, mux_key(mux, source.side, source.number, -1)) : NULL;
    return source;
}

/* The primary's runs come first, one for each block. mux->starts holds the index in the packet of each such block's
 * first sample, which is negative where an earlier packet began the block. */
static bool gather_indexes(struct mux *mux, const struct held_packet *run, int64_t first_block, struct buffer *indexes)
{
    int64_t block = mux_field(mux, run, RUN_PRIMARY_BLOCK).integer - first_block;
    struct value offsets = mux_field(mux, run, RUN_OFFSETS);
    int64_t step = mux_field(mux, run, RUN_STEP).integer;
    int64_t count = mux_field(mux, run, RUN_COUNT).integer;

    if (block < 0 || block >= (int64_t)samples_count(buffer_text(&mux->starts)))
        return false;
    int64_t first =
        samples_at(buffer_text(&mux->starts), (size_t)block) + mux_field(mux, run, RUN_PRIMARY_INDEX).integer;
    for (int64_t i = 0; i < count; i++) {
        int64_t offset = value_is_missing(offsets) ? i * step : samples_at(value_bytes(offsets), (size_t)i);
        samples_append(indexes, (int32_t)(first + offset));
    }
    return true;
}

static bool gather_run(struct mux *mux, const struct held_packet *run, const struct mux_source *source,
                       int64_t first_block, struct error *reason)
{
    struct mux_side *side = &mux->sides[source->side];

    if (source->block == NULL)
        return error_set(reason, ERROR_INVALID, "block %" PRId64 " of \"%s\" did not come", source->number, side->name);
    struct text samples = value_bytes(source->block->values[side->fields[BLOCK_SAMPLES]]);
    if (source->index + source->count > (int64_t)samples_count(samples) || side->samples.size > MAX_ROW_BYTES ||
        (side->indexes_name != NULL && !gather_indexes(mux, run, first_block, &side->indexes)))
        return error_set(reason, ERROR_INVALID, "its sync rows do not fit block %" PRId64 " of \"%s\"", source->number,
                         side->name);
    samples = samples_slice(samples, (size_t)source->index, (size_t)source->count);
    buffer_append(&side->samples, samples.bytes, samples.size);
    return true;
}

const struct held_packet *mux_gather(struct mux *mux, int64_t number, int64_t total, struct error *reason)
{
    const struct held_packet *first = state_find(mux->runs, mux_key(mux, 0, number, 0));
    int64_t primary_count = 0;

    mux->starts.size = 0;
    for (uint32_t i = 1; i < mux->step.side_count; i++)
        mux->sides[i].samples.size = mux->sides[i].indexes.size = 0;
    for (int64_t i = 0; i < total; i++) {
        const struct held_packet *run = state_find(mux->runs, mux_key(mux, 0, number, i));
        if (run == NULL || first == NULL) {
            error_fill(reason, ERROR_INVALID, "run %" PRId64 " of its packet did not come", i);
            return NULL;
        }
        struct mux_source source = mux_source_of(mux, run);
        if (source.is_primary) {
            samples_append(&mux->starts, (int32_t)(primary_count - source.index));
            primary_count += source.count;
        }
        if (source.side > 0 && !gather_run(mux, run, &source, mux_field(mux, first, RUN_PRIMARY_BLOCK).integer, reason))
            return NULL;
    }
    return first;
}
