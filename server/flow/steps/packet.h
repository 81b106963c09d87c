/* What DEMUX, MUX and SYNC share. A packet is a row with an INT[] for each channel, of which the first is the primary.
 * Each sample of another channel lines up with a primary sample: the one that a column of indexes names, or else, for
 * sample i of n in a packet of N primary samples, i * N / n rounded down. */
#pragma once

#include "base/samples.h"
#include "server/flow/step.h"

#define MAX_CHANNELS (MAX_STEP_INPUTS - 1) /* MUX reads a stream for each */
#define MAX_BOARD_COLUMNS 8

/* ---- The columns of packets. These start zeroed. */

struct channel_columns {
    uint32_t samples, indexes; /* the second may be NO_COLUMN */
};

struct layout {
    const struct schema *schema;
    struct channel_columns channels[MAX_CHANNELS];
    uint32_t count;
};

/* The columns that tell boards apart. */
struct board_columns {
    uint32_t columns[MAX_BOARD_COLUMNS];
    uint32_t count;
};

/* Each takes what it reads off the front of *rest. */
/* "name [AT name]", as the layout's next channel. */
bool layout_take_channel(struct layout *layout, const struct step *step, struct span *rest, struct error *error);
/* "BY name [, name]", if that comes next. */
bool board_columns_take(struct board_columns *board, const struct step *step, const struct schema *schema,
                        struct span *rest, struct error *error);
/* The values of the options `rate`, in primary samples a second, and of a duration above 0. */
bool packet_take_rate(const struct step *step, struct span value, double *rate, struct error *error);
bool packet_take_wait(const struct step *step, struct span value, int64_t *ms, struct error *error);

/* Whether a column goes with the packet as a whole: it is shown, and is not the time, a channel or any other INT[]. */
bool layout_is_detail(const struct layout *layout, uint32_t column);
bool board_columns_have(const struct board_columns *board, uint32_t column);
/* Starts *key with what tells the row's board apart. */
void board_key(const struct board_columns *board, const struct schema *schema, const struct value *row,
               struct buffer *key);

/* For a schema that is being made. A failure shows in the step's arena. */
void packet_add_column(const struct step *step, struct schema *schema, const char *name, enum type type);
void packet_copy_column(const struct step *step, struct schema *schema, const struct flow_column *column);

/* ---- The streams that DEMUX writes and MUX reads. Both kinds start with the time and the board's columns. */

/* A block is some samples of one channel. */
enum block_field { BLOCK_NUMBER, BLOCK_POSITION, BLOCK_LAST_PACKET_TIME, BLOCK_SAMPLES, BLOCK_FIELD_COUNT };
extern const struct field block_fields[BLOCK_FIELD_COUNT];

/* A run, which is a row of the sync stream, is the samples of one channel that lie in one packet, one block of their
 * own and one block of the primary. A packet's runs go channel by channel. Its details follow these in its first. */
enum run_field {
    RUN_PACKET,
    RUN_NUMBER,
    RUN_TOTAL,
    RUN_CHANNEL,
    RUN_PRIMARY_BLOCK,
    RUN_PRIMARY_INDEX,
    RUN_SECONDARY_BLOCK,
    RUN_SECONDARY_INDEX,
    RUN_COUNT,
    RUN_STEP,
    RUN_OFFSETS,
    RUN_FIELD_COUNT
};
extern const struct field run_fields[RUN_FIELD_COUNT];

/* ---- One packet. */

struct track {
    struct text samples;
    struct text indexes; /* empty where they are evenly spaced */
    int64_t count, primary_count;
};

/* Lends a track for each channel. False, with the reason, if the packet is malformed. */
bool layout_check(const struct layout *layout, const struct value *row, struct track *tracks, struct error *reason);
/* Of a packet that has passed that check. */
struct track layout_track(const struct layout *layout, const struct value *row, uint32_t channel);
/* Takes a row's values into `row`, and checks them. A packet that is malformed or late is rejected. */
bool layout_admit(const struct layout *layout, struct step *step, const struct batch *rows, uint32_t at,
                  struct value *row, struct track *tracks);

/* The primary sample that this one lines up with. */
static inline int64_t track_index(const struct track *track, int64_t sample)
{
    return track->indexes.size > 0 ? samples_at(track->indexes, (size_t)sample)
                                   : sample * track->primary_count / track->count;
}

/* How many of its samples line up with primary samples before that one. */
int64_t track_count_before(const struct track *track, int64_t primary_index);
/* The time of a primary sample of a packet. With a rate of 0, it is the packet's. */
struct instant packet_sample_time(struct instant packet, int64_t index, double rate);

/* ---- A row that a step holds on to. It is saved as its count of values, and those values. */

struct held_packet {
    struct state_entry entry;
    struct list link; /* for the operator */
    struct value *values;
    uint32_t count;
};

void packet_read_row(const struct batch *rows, uint32_t at, struct value *row);
/* Copies the values into a new entry. False when memory runs out. */
bool held_packet_fill(struct state *state, struct held_packet *held, const struct value *row, uint32_t count);
void held_packet_encode(const struct step *step, const struct state_entry *entry, struct buffer *out);
/* It must have `count` values. */
bool held_packet_decode(struct state *state, struct state_entry *entry, uint32_t count, struct decoder *in);
void held_packet_clear(const struct step *step, struct state_entry *entry);
/* Makes a dead letter of a row of that schema. False when memory runs out. */
bool packet_reject(struct step *step, const struct schema *schema, const struct value *row, const char *reason);
/* The step's watermark, or the earliest time among entries whose timers are `wait_ms` after their times. */
struct instant packet_hold_watermark(const struct step *step, const struct state *waiting, int64_t wait_ms);
