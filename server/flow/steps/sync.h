/* What the files of SYNC share. Side 0 is the board before it, and side 1 the one that it names. */
#pragma once

#include "server/flow/calculation.h"
#include "server/flow/steps/packet.h"

enum excess { EXCESS_DROP, EXCESS_PAD, EXCESS_REJECT };

/* A position counts a board's primary samples. */
struct sync_packet {
    struct held_packet held;
    int64_t first, end;
    struct instant time;
};

struct sync_marker {
    struct state_entry entry;
    struct list link;
    int64_t position, value;
    struct instant time;
};

struct sync_side {
    struct layout layout; /* its last channel is the markers */
    struct state *packet_state, *marker_state;
    struct list packets, markers; /* in order; a marker goes once it is passed, or known to be missed */
    struct schema part_schema;    /* the time and its channels, for dead letters */
    struct buffer samples[MAX_CHANNELS], indexes[MAX_CHANNELS]; /* gathered for the row at hand */
};

struct sync_progress {
    struct state_entry entry;
    int64_t positions[2]; /* of the next sample of each board */
    int64_t segments;     /* begun so far */
    bool aligned;
};

struct sync {
    struct step step;
    struct schema other;
    struct calculation *condition; /* on the other board's rows; may be NULL */
    struct sync_side sides[2];
    enum excess excess;
    int32_t fill;
    double rate;
    int64_t within_ms, wait_ms;
    struct state *progress;
    struct value *row;
    struct buffer key;
};

/* sync_queues.c: what has come from each board, and which markers both have. */
bool sync_make_states(struct sync *sync);
/* NULL when memory runs out. */
struct sync_progress *sync_progress(struct sync *sync);
/* Takes sync->row, whose tracks these are. False when memory runs out. */
bool sync_hold(struct sync *sync, uint32_t index, struct instant time, const struct track *tracks);
/* Both give NULL if there is none. */
struct sync_packet *sync_first_packet(const struct sync_side *side);
struct sync_marker *sync_first_marker(const struct sync_side *side);
/* Forgets the markers that one board missed. True if the first markers of both are then the same event. */
bool sync_match_markers(struct sync *sync);
void sync_forget_marker(struct sync_side *side);
/* Moves a board on, and forgets the packets and markers before that position. */
void sync_move(struct sync *sync, struct sync_progress *progress, uint32_t index, int64_t position);

/* sync_rows.c: passes on all that can be aligned so far, and gives up on what has waited too long. */
bool sync_proceed(struct sync *sync, struct error *error);
