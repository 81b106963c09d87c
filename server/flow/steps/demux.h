/* What the files of DEMUX share. */
#pragma once

#include "server/flow/outlet.h"
#include "server/flow/steps/packet.h"

/* Where one channel's blocks go. */
struct demux_target {
    struct outlet *outlet; /* NULL for a primary that is not kept */
    int64_t block_size;    /* 0 makes a block of each packet's samples */
    struct sequence open;  /* the lanes that have a part-filled block, the earliest first */
    struct instant passed; /* the watermark that the outlet was last given */
};

struct demux {
    struct step step;
    struct layout layout;
    struct board_columns board;
    struct demux_target targets[MAX_CHANNELS];
    struct outlet *sync; /* may be NULL */
    struct instant sync_passed;
    struct schema block_schema, sync_schema;
    uint32_t *details, detail_count;
    double rate;
    int64_t flush_ms;
    struct state *lanes, *pieces;

    /* The packet at hand. */
    struct value *row;
    struct track tracks[MAX_CHANNELS];
    struct instant time;
    struct place {
        int64_t block, index; /* of a channel's first sample */
        int64_t block_size;
    } places[MAX_CHANNELS];

    struct buffer key, offsets;
    struct batch *block_row, *sync_row;
};

/* demux_blocks.c */
bool demux_make_states(struct demux *demux);
/* Adds the packet's samples of that channel to its board's blocks, and sets their place and the packet's number. */
bool demux_cut_channel(struct demux *demux, uint32_t channel, int64_t *packet, struct error *error);
/* Sends the part-filled blocks that have waited long enough, and gives each channel's stream its watermark. */
bool demux_flush_blocks(struct demux *demux, struct instant *lowest_watermark, struct error *error);

/* demux_runs.c: describes the packet in the sync stream, once its channels are cut. */
bool demux_write_runs(struct demux *demux, int64_t packet, struct error *error);

/* demux.c: ends the one row of `row`, hands it to the outlet, and empties it. */
bool demux_send(struct outlet *outlet, struct batch *row, struct error *error);
