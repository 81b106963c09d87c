/* Writes a packet's rows of the sync stream; packet.h says what a run is. */
#include "server/flow/steps/demux.h"

struct run {
    int64_t first, end; /* of the channel's samples in the packet */
    struct place primary, own;
};

static struct place place_after(struct place place, int64_t count)
{
    int64_t index = place.index + count;

    return (struct place){place.block + index / place.block_size, index % place.block_size, place.block_size};
}

/* Moves on from a run, which starts zeroed. False after the channel's last. */
static bool next_run(const struct demux *demux, uint32_t channel, struct run *run)
{
    const struct track *track = &demux->tracks[channel];

    if ((run->first = run->end) == track->count)
        return false;
    int64_t index = track_index(track, run->first);
    run->primary = place_after(demux->places[0], index);
    run->own = place_after(demux->places[channel], run->first);
    int64_t in_primary_block = track_count_before(track, index + run->primary.block_size - run->primary.index);
    run->end = MIN(run->first + run->own.block_size - run->own.index, in_primary_block);
    return true;
}

/* How many primary samples lie from each of its samples to the next, or 0 if that varies. */
static int64_t step_of(const struct track *track, const struct run *run)
{
    if (track->indexes.size == 0 && track->primary_count % track->count == 0)
        return track->primary_count / track->count;
    int64_t first = track_index(track, run->first);
    int64_t step = run->end - run->first > 1 ? track_index(track, run->first + 1) - first : 1;
    for (int64_t i = 2; i < run->end - run->first; i++) {
        if (track_index(track, run->first + i) != first + i * step)
            return 0;
    }
    return step;
}

static void put_spacing(struct demux *demux, const struct track *track, const struct run *run)
{
    int64_t step = step_of(track, run);
    int64_t first = track_index(track, run->first);

    demux->offsets.size = 0;
    for (int64_t i = run->first; step == 0 && i < run->end; i++)
        samples_append(&demux->offsets, (int32_t)(track_index(track, i) - first));
    batch_put(demux->sync_row, step ? value_integer(step) : value_null());
    batch_put(demux->sync_row, step ? value_null() : value_blob(buffer_text(&demux->offsets)));
}

static void put_run(struct demux *demux, uint32_t channel, const struct run *run)
{
    struct batch *row = demux->sync_row;

    batch_put(row, value_text(text_of(demux->step.input->columns[demux->layout.channels[channel].samples].name)));
    batch_put(row, value_integer(run->primary.block));
    batch_put(row, value_integer(run->primary.index));
    batch_put(row, channel > 0 ? value_integer(run->own.block) : value_null());
    batch_put(row, channel > 0 ? value_integer(run->own.index) : value_null());
    batch_put(row, value_integer(run->end - run->first));
    put_spacing(demux, &demux->tracks[channel], run);
}

bool demux_write_runs(struct demux *demux, int64_t packet, struct error *error)
{
    struct batch *row = demux->sync_row;
    int64_t total = 0;
    int64_t number = 0;

    for (uint32_t channel = 0; channel < demux->layout.count; channel++) {
        for (struct run run = {0}; next_run(demux, channel, &run);)
            total++;
    }
    for (uint32_t channel = 0; channel < demux->layout.count; channel++) {
        for (struct run run = {0}; next_run(demux, channel, &run); number++) {
            batch_put(row, demux->row[demux->step.input->time]);
            for (uint32_t i = 0; i < demux->board.count; i++)
                batch_put(row, demux->row[demux->board.columns[i]]);
            batch_put(row, value_integer(packet));
            batch_put(row, value_integer(number));
            batch_put(row, value_integer(total));
            put_run(demux, channel, &run);
            for (uint32_t i = 0; i < demux->detail_count; i++)
                batch_put(row, number == 0 ? demux->row[demux->details[i]] : value_null());
            if (!(!demux->offsets.failed || error_no_memory(error)) || !demux_send(demux->sync, row, error))
                return false;
        }
    }
    return true;
}
