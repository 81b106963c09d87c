/* Checks packets, and holds on to them; packet.h has the contracts. */
#include "server/flow/steps/packet.h"

#include <inttypes.h>
#include <stdlib.h>

static bool check_array(const struct schema *schema, const struct value *row, uint32_t column, struct error *reason)
{
    return (row[column].kind == VALUE_BLOB && row[column].size % SAMPLE_BYTES == 0) ||
           error_set(reason, ERROR_INVALID, "\"%s\" is %s", schema->columns[column].name,
                     value_is_missing(row[column]) ? "NULL" : "no INT[]");
}

static bool check_indexes(const struct track *track, const char *name, struct error *reason)
{
    int64_t last = -1;

    if (track->indexes.size != track->samples.size)
        return error_set(reason, ERROR_INVALID, "\"%s\" has %zu indexes for %" PRId64 " samples", name,
                         samples_count(track->indexes), track->count);
    for (size_t i = 0; i < (size_t)track->count; i++) {
        int64_t index = samples_at(track->indexes, i);
        if (index < 0 || index >= track->primary_count)
            return error_set(reason, ERROR_INVALID, "\"%s\" has the index %" PRId64 ", outside 0 to %" PRId64, name,
                             index, track->primary_count - 1);
        if (index <= last)
            return error_set(reason, ERROR_INVALID, "\"%s\" must rise, and has %" PRId64 " after %" PRId64, name, index,
                             last);
        last = index;
    }
    return true;
}

struct track layout_track(const struct layout *layout, const struct value *row, uint32_t channel)
{
    const struct channel_columns *of = &layout->channels[channel];

    return (struct track){value_bytes(row[of->samples]),
                          of->indexes == NO_COLUMN ? text_of("") : value_bytes(row[of->indexes]),
                          (int64_t)samples_count(value_bytes(row[of->samples])),
                          (int64_t)samples_count(value_bytes(row[layout->channels[0].samples]))};
}

bool layout_check(const struct layout *layout, const struct value *row, struct track *tracks, struct error *reason)
{
    const struct schema *schema = layout->schema;

    for (uint32_t i = 0; i < layout->count; i++) {
        const struct channel_columns *channel = &layout->channels[i];
        const char *name = schema->columns[channel->samples].name;
        if (!check_array(schema, row, channel->samples, reason) ||
            (channel->indexes != NO_COLUMN && !check_array(schema, row, channel->indexes, reason)))
            return false;
        tracks[i] = layout_track(layout, row, i);
        if (tracks[i].primary_count == 0)
            return error_set(reason, ERROR_INVALID, "the primary channel \"%s\" has no samples", name);
        if (tracks[i].count > tracks[i].primary_count)
            return error_set(reason, ERROR_INVALID, "\"%s\" has more samples than the primary channel", name);
        if (channel->indexes != NO_COLUMN && !check_indexes(&tracks[i], schema->columns[channel->indexes].name, reason))
            return false;
    }
    return true;
}

void packet_read_row(const struct batch *rows, uint32_t at, struct value *row)
{
    for (uint32_t i = 0; i < rows->column_count; i++)
        row[i] = batch_get(rows, at, i);
}

bool layout_admit(const struct layout *layout, struct step *step, const struct batch *rows, uint32_t at,
                  struct value *row, struct track *tracks)
{
    struct error reason;

    packet_read_row(rows, at, row);
    if (!layout_check(layout, row, tracks, &reason))
        step_reject(step, layout->schema, rows, at, reason.message);
    else if (instant_compare(flow_row_time(layout->schema, rows, at), step_watermark(step)) < 0)
        step_reject_late(step, layout->schema, rows, at);
    else
        return true;
    return false;
}

int64_t track_count_before(const struct track *track, int64_t primary_index)
{
    int64_t low = 0;

    for (int64_t high = track->count; low < high;) {
        int64_t middle = (low + high) / 2;
        if (track_index(track, middle) < primary_index)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct instant packet_sample_time(struct instant packet, int64_t index, double rate)
{
    int64_t ns = packet.nanoseconds + (rate > 0 ? (int64_t)((double)index * (double)NS_PER_SECOND / rate) : 0);
    struct instant time = {packet.seconds + ns / NS_PER_SECOND, (int32_t)(ns % NS_PER_SECOND)};

    return instant_is_valid(time) ? time : packet;
}

bool held_packet_fill(struct state *state, struct held_packet *held, const struct value *row, uint32_t count)
{
    size_t size = values_size(row, count);

    if ((held->values = malloc(size + 1)) == NULL)
        return false;
    values_copy(held->values, row, held->count = count);
    state_weigh(state, &held->entry, size);
    return true;
}

void held_packet_encode(const struct step *step, const struct state_entry *entry, struct buffer *out)
{
    const struct held_packet *held = (const struct held_packet *)entry;

    (void)step;
    encode_integer(out, held->count);
    for (uint32_t i = 0; i < held->count; i++)
        encode_value(out, held->values[i]);
}

bool held_packet_decode(struct state *state, struct state_entry *entry, uint32_t count, struct decoder *in)
{
    struct value *row = calloc(count + 1, sizeof *row);

    in->failed = decode_integer(in) != count || in->failed;
    for (uint32_t i = 0; row != NULL && i < count; i++)
        row[i] = decode_value(in);
    bool ok = row != NULL && held_packet_fill(state, (struct held_packet *)entry, row, count);
    free(row);
    return ok;
}

void held_packet_clear(const struct step *step, struct state_entry *entry)
{
    (void)step;
    free(((struct held_packet *)entry)->values);
}

bool packet_reject(struct step *step, const struct schema *schema, const struct value *row, const char *reason)
{
    struct batch *rows = batch_new(schema->count);

    if (rows == NULL)
        return false;
    for (uint32_t i = 0; i < schema->count; i++)
        batch_put(rows, row[i]);
    batch_end_row(rows, 0, 1);
    bool ok = !rows->failed;
    if (ok)
        step_reject(step, schema, rows, 0, reason);
    batch_release(rows);
    return ok;
}

struct instant packet_hold_watermark(const struct step *step, const struct state *waiting, int64_t wait_ms)
{
    const struct state_entry *first = state_first(waiting);
    struct instant watermark = step_watermark(step);
    struct instant earliest = first ? instant_add_ms(first->due, -wait_ms) : watermark;

    return instant_earlier(earliest, watermark);
}
