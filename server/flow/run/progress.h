/* How far a flow has come. It is stored as the flow's position, with every commit. */
#pragma once

#include "base/buffer.h"
#include "store/flow_reading.h"

/* After every valid instant. */
#define INSTANT_BEYOND ((struct instant){INT64_MAX / 2, 0})
#define HISTORY_START ((struct history_place){INSTANT_NEVER, 0})
#define HISTORY_END ((struct history_place){INSTANT_BEYOND, 0})

/* The numbers are stored. */
enum phase {
    PHASE_LIVE = 0,    /* it follows marks */
    PHASE_HISTORY = 1, /* it reads the rows before its position, by event time */
    PHASE_REPLAY = 2,  /* it reads again what it had read, to make its state anew. History follows */
    PHASE_WAITING = 3, /* for a flow before it to be rebuilt. It then takes a new position, and history follows */
};

struct input_progress {
    const char *stream;
    int64_t first_rowid; /* earlier rows are none of the flow's: it started after them */
    int64_t next_rowid;
    struct instant watermark;
    struct history_place place, replay_end;
    bool complete; /* a mark has said so, and no row has come since */
};

/* Starts zeroed. What it points to lives in an arena. */
struct progress {
    uint64_t ordinal;
    enum phase phase;
    struct instant clock;
    struct input_progress *inputs; /* each stream once, in order of name */
    uint32_t input_count;

    uint64_t signature; /* of the pipeline that made the stored state */
    uint32_t *input_widths, *table_widths;
    uint32_t input_width_count, table_width_count;

    struct instant history_from; /* earlier results are not written. INSTANT_BEYOND once it is live */
    bool rebuilds;               /* its history makes no dead letters, and flows after it wait for the end of that */
    struct instant passed;       /* the time that history has brought the watermarks to */
    int64_t unpassed;            /* the weight of the rows since */
    struct instant replay_from, replay_passed; /* the same two for a replay, and where it ends */

    struct instant results_watermark;
    struct instant newest_result; /* the latest event time that it has written, if it keeps state */
};

int history_place_compare(struct history_place a, struct history_place b);

/* NULL if the flow does not read that stream. */
struct input_progress *progress_input(const struct progress *progress, const char *stream);
/* The lowest of its inputs'. */
struct instant progress_watermark(const struct progress *progress);
/* Moves the input past marks that the flow will not handle. */
void progress_skip_to(struct input_progress *input, const struct stream_position *position);

/* These two are for a flow whose state has just been cleared. */
void progress_start_history(struct progress *progress, struct instant from, bool rebuilds);
void progress_start_replay(struct progress *progress, uint64_t signature);

/* The position's parts, and the progress's, are put in `arena`. */
bool progress_encode(const struct progress *progress, struct arena *arena, struct flow_position *position,
                     struct error *error);
bool progress_decode(struct progress *progress, const struct flow_position *position, struct arena *arena,
                     struct error *error);
