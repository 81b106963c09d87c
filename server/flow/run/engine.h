/* A flow's pipeline together with its progress: what a run works on. One thread at a time. */
#pragma once

#include "base/list.h"
#include "server/flow/pipeline.h"
#include "server/flow/run/progress.h"
#include "server/flow/run/syntax.h"
#include "store/flows.h"

#define MAX_OUTPUT_BYTES ((size_t)4 << 20) /* a run ends once this much waits for a commit */

struct engine {
    struct catalog *catalog;
    const struct flow_definition *flow;
    struct arena arena;
    struct progress progress;
    bool has_progress;
    struct pipeline *pipeline;
    struct table **streams;  /* of each of the progress's inputs */
    uint32_t *stream_of;     /* for each input of the pipeline, its place among those */
    struct batch *void_keys; /* of a stored state that no longer fits, until a commit deletes them */
    int64_t *missed_rows;    /* of each stream in memory only: gone before it read them, since the last output */
    bool from_history;       /* the output is made from history, so no live result may be added to it */
    bool completed;          /* the output ends with saying so to later flows, so nothing may be added to it */
    struct model_call *call; /* that the pipeline waits for, or NULL. While there is one, its output cannot be taken */
    bool must_call;          /* the run cannot go on until no row waits */
    bool answered;           /* the output has a model's answers, which must not wait behind another call */
};

/* A mark that waits in memory for one flow. It holds references to its stream and rows. */
struct queued_mark {
    struct list link;
    struct mark mark;
    size_t bytes;
};

struct late_rows {
    uint64_t ordinal; /* of their mark */
    uint64_t count;
};

/* One bounded piece of work. */
struct slice {
    struct snapshot *snapshot; /* NULL only if it follows marks that have their rows, and joins no table */
    int64_t end_ns;
    uint64_t horizon;  /* marks up to this one are in the snapshot or in `marks` */
    bool from_file;    /* it reads its marks from the snapshot */
    struct list marks; /* otherwise they are these, which it leaves as they are */
    /* Unless NULL, where each stream was at the horizon, and when. */
    const struct stream_position *positions;
    struct instant now;

    bool finished; /* it has come to the horizon */
    struct late_rows *lates;
    size_t late_count, late_capacity;
};

/* What weir_flows and the scheduler know of a flow, as of a commit. */
struct flow_facts {
    enum phase phase;
    bool rebuilds;
    uint64_t ordinal;
    int64_t rowid_sum; /* of its inputs' next rows */
    struct instant watermark, clock;
    uint64_t late_rows;
    uint32_t step_count;
    struct step_report steps[MAX_FLOW_STEPS]; /* without their keywords */
};

/* All that one commit holds. Starts zeroed, and borrows from its engine. */
struct engine_output {
    struct flow_output output;
    struct arena arena;
    struct flow_rows *parts;
    size_t part_count;
    struct flow_position position;
    struct flow_facts facts;
    bool from_history;
    struct error loss; /* set if it has missed rows */
};

/* Builds the flow with the columns that it saw when it was made. NULL on failure. */
struct pipeline *engine_build_pipeline(struct flow_text *text, const struct progress *progress, struct catalog *catalog,
                                       size_t max_state_bytes, struct error *error);

/* `flow` is one of the catalog's. NULL when memory runs out. */
struct engine *engine_new(struct catalog *catalog, const struct flow_definition *flow);
void engine_free(struct engine *engine); /* Accepts NULL. */

/* After any failure below, the engine can only be described and freed. */

/* Reads the stored position and state. It is an ERROR_UNAVAILABLE if they belong to another generation. */
bool engine_load(struct engine *engine, struct snapshot *snapshot, size_t default_state_bytes, struct error *error);
bool engine_run(struct engine *engine, struct slice *slice, struct error *error);
/* Whether dead letters are next, to be tried again. */
bool engine_has_retries(const struct engine *engine);
/* Whether the output should be taken before the next run. */
bool engine_output_is_full(const struct engine *engine);
/* Free *output whether or not this fails. */
bool engine_take(struct engine *engine, struct engine_output *output, struct error *error);
void engine_output_free(struct engine_output *output);
/* For one that has its progress. */
void engine_describe(const struct engine *engine, struct flow_facts *facts);

/* ---- For marks.c and history.c, which do the runs. `stream` is a place among the progress's inputs. */

bool engine_follow_marks(struct engine *engine, struct slice *slice, struct error *error);
bool engine_read_history(struct engine *engine, struct slice *slice, struct error *error);
bool engine_push(struct engine *engine, uint32_t stream, const struct batch *rows, uint32_t first, uint32_t end,
                 struct error *error);
bool engine_advance(struct engine *engine, uint32_t stream, struct instant watermark, struct error *error);
/* How many rows to push at most, which is one at least. */
uint32_t engine_room(const struct engine *engine);
/* Whether rows wait for a model. The run then ends, and what it was at is done again once they are answered. */
bool engine_must_call(struct engine *engine);
bool engine_must_stop(const struct engine *engine, const struct slice *slice);
