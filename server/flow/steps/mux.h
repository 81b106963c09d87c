/* What the files of MUX share. */
#pragma once

#include "server/flow/steps/packet.h"

/* A stream that it reads: the sync stream is side 0, and channel n is side n + 1. */
struct mux_side {
    struct schema schema;
    struct board_columns board;
    uint32_t fields[RUN_FIELD_COUNT]; /* the column of each run_field, or block_field */
    /* Of a channel, with what is gathered for the packet at hand. */
    const char *name, *indexes_name; /* the second may be NULL */
    struct buffer samples, indexes;
};

struct mux {
    struct step step;
    struct mux_side sides[MAX_STEP_INPUTS];
    uint32_t *copied, copied_count; /* the sync stream's columns that each packet gets */
    int64_t wait_ms;
    struct state *boards, *packets, *runs, *blocks, *leases;
    struct value *row;
    struct buffer key, starts;
};

/* Where a run's samples are. */
struct mux_source {
    uint32_t side; /* 0 for a channel that is not wanted */
    bool is_primary;
    int64_t number, index, count;
    struct held_packet *block; /* NULL until it has come */
};

static inline struct value mux_field(const struct mux *mux, const struct held_packet *run, enum run_field field)
{
    return run->values[mux->sides[0].fields[field]];
}

/* mux_gather.c: these are about the board whose key is in mux->key, which has room to spare. */
/* Lent until the next call. `run` is -1 for none. */
struct text mux_key(struct mux *mux, uint32_t side, int64_t number, int64_t run);
struct mux_source mux_source_of(struct mux *mux, const struct held_packet *run);
/* Fills each side's samples and indexes, and gives the first run. NULL, with the reason, if the packet is not whole. */
const struct held_packet *mux_gather(struct mux *mux, int64_t number, int64_t total, struct error *reason);

/* mux_packets.c */
bool mux_make_states(struct mux *mux);
/* Each takes mux->row, which is well formed. *reason is set if it refuses the row. */
bool mux_take_run(struct mux *mux, struct instant time, const char **reason, struct error *error);
bool mux_take_block(struct mux *mux, uint32_t side, struct instant last_packet, const char **reason,
                    struct error *error);
/* Ends the wait of the packets and blocks whose time has come, and passes the watermark on. */
bool mux_advance(struct step *step, struct error *error);
