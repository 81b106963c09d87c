/* A flow's steps at work: rows and watermarks go in; rows for its targets, dead letters and changes of its state come
 * out. It does no I/O, and has no clock but the one that it is given. One thread at a time.
 *
 * What comes out depends only on what went in and in which order: not on how rows were cut into batches, on when the
 * output was taken, or on whether the pipeline was built again from its saved state in between. */
#pragma once

#include "base/records.h"
#include "server/flow/definition.h"
#include "server/flow/model_call.h"
#include "store/catalog.h"
#include "store/snapshot.h"

struct flow_target {
    const char *name;
    const struct table *table; /* NULL if it is missing, and the rest then says how to make it */
    bool is_stream;
    const struct field *fields; /* of the rows that it gets */
    uint32_t field_count;
    uint32_t time_field;  /* of a stream: its time column. Of a table: the event time, or UINT32_MAX if it gets none */
    const uint32_t *keys; /* of a table: the fields of its primary key */
    uint32_t key_count;
    bool holds_panes;   /* a stream whose later rows replace earlier ones */
    bool may_widen;     /* the flow reads a stream whose types follow its data */
    const char **units; /* of each field, or NULL where it is not known */
};

/* Rows for one target. Parts are applied in order. */
struct flow_part {
    uint32_t target;
    struct batch *rows;       /* may have none */
    bool remove;              /* of a table: the rows name keys to delete */
    struct instant watermark; /* of a stream: where it is after these rows, or INSTANT_NEVER */
};

/* Starts zeroed. */
struct flow_output {
    struct flow_part *parts;
    size_t part_count, part_capacity;
    struct records letters; /* rejections alone */
    struct batch *state;    /* rows of a key and its value, both blobs; a NULL value deletes the key. May be NULL */
};
void flow_output_free(struct flow_output *output); /* Leaves it zeroed. */

struct step_report {
    const char *keyword;
    uint64_t rows_in, rows_out;
    size_t state_bytes;
};

struct pipeline;

/* Checks the steps against the catalog, and keeps nothing of `steps`. An error names the step and points into its text.
 * NULL on failure. */
struct pipeline *pipeline_new(const struct flow_steps *steps, struct catalog *catalog, size_t max_state_bytes,
                              struct error *error);
/* For a check. If a step fails, *built is that step's index and the pipeline can only be described up to there. NULL
 * when memory runs out at once. */
struct pipeline *pipeline_try(const struct flow_steps *steps, struct catalog *catalog, uint32_t *built,
                              struct error *error);
void pipeline_free(struct pipeline *pipeline); /* Accepts NULL. */

/* A stream is an input once for each time that the flow names it. These are lent. */
uint32_t pipeline_input_count(const struct pipeline *pipeline);
const struct table *pipeline_input(const struct pipeline *pipeline, uint32_t input);
uint32_t pipeline_target_count(const struct pipeline *pipeline);
const struct flow_target *pipeline_target(const struct pipeline *pipeline, uint32_t target);
/* The tables that it joins. If there are any, it needs a snapshot to run. */
uint32_t pipeline_table_count(const struct pipeline *pipeline);
const struct table *pipeline_table(const struct pipeline *pipeline, uint32_t index);
/* Equal for two pipelines if one can go on from the other's state; 0 if it keeps none but its counters. */
uint64_t pipeline_state_signature(const struct pipeline *pipeline);
/* A result that starts within this time after a row may depend on that row. */
int64_t pipeline_reach_ms(const struct pipeline *pipeline);

/* Before anything else: each saved key and value, in the order of memcmp on the keys. */
bool pipeline_restore(struct pipeline *pipeline, struct text key, struct text value, struct error *error);

/* After a push, an advance or a setting of the clock fails, as at the limit of its state, the pipeline can only be
 * freed. */

/* Call before each run of pushes and advances, on its thread. `snapshot` is lent until the next call, or NULL. */
void pipeline_begin(struct pipeline *pipeline, struct snapshot *snapshot, int64_t timeout_ms);
/* Rows that arrive, with all the columns of pipeline_input. Weights are ignored. */
bool pipeline_push(struct pipeline *pipeline, uint32_t input, const struct batch *rows, uint32_t first, uint32_t end,
                   struct error *error);
/* Both ignore a time that is not later than the last. Rows are taken to arrive at the clock's time. */
bool pipeline_advance(struct pipeline *pipeline, uint32_t input, struct instant watermark, struct error *error);
bool pipeline_set_clock(struct pipeline *pipeline, struct instant now, struct error *error);
/* Any thread: makes the run fail soon. */
void pipeline_cancel(struct pipeline *pipeline);

/* For a replay: while `muted`, results whose event time is before `from` are dropped, and so are all dead letters.
 * A `from` past the year 9999 drops every result. */
void pipeline_mute(struct pipeline *pipeline, struct instant from, bool muted);
/* Rows with an event time before this come in that order, and were written by the steps that these replace.
 * So no step holds them back for later. INSTANT_NEVER ends that. */
void pipeline_set_replayed(struct pipeline *pipeline, struct instant until);

/* Whether rows wait for a model. Until they are answered, nothing may be taken or muted, and pipeline_open_until and
 * pipeline_is_due do not know of them. */
bool pipeline_waits(const struct pipeline *pipeline);
/* How many more rows should be pushed before its models are called. */
uint32_t pipeline_room(const struct pipeline *pipeline);
/* Lends the call to make next, or NULL if no row waits. After one, call nothing but pipeline_begin and, once it has its
 * outcome, pipeline_answer_call. */
bool pipeline_prepare_call(struct pipeline *pipeline, struct model_call **call, struct error *error);
bool pipeline_answer_call(struct pipeline *pipeline, struct error *error);
/* A saved key that starts with FLOW_RETRY_KEY is a dead letter of CALL that is to be tried again, whatever the
 * signature. Its value is the reason and the payload, each by encode_value. */
bool pipeline_has_retries(const struct pipeline *pipeline);
bool pipeline_push_retry(struct pipeline *pipeline, struct error *error);

/* How much is waiting to be taken. Take it once this is a few megabytes. */
size_t pipeline_output_bytes(const struct pipeline *pipeline);
/* Moves it into a zeroed *output, with each change of state since the last time. All of that must commit together. */
bool pipeline_take(struct pipeline *pipeline, struct flow_output *output, struct error *error);

/* Whether the clock at `now`, or all inputs' watermarks at `watermark`, might make it do anything. */
bool pipeline_is_due(const struct pipeline *pipeline, struct instant watermark, struct instant now);
/* The watermark at which every window that is open by event time has fired, or INSTANT_NEVER. */
struct instant pipeline_open_until(const struct pipeline *pipeline);
/* Whether a window goes by the time at which rows arrive. */
bool pipeline_reads_arrival(const struct pipeline *pipeline);
struct instant pipeline_watermark(const struct pipeline *pipeline); /* of its results */
uint64_t pipeline_late_count(const struct pipeline *pipeline);      /* rows so far that were too late */
uint32_t pipeline_step_count(const struct pipeline *pipeline);
struct step_report pipeline_step_report(const struct pipeline *pipeline, uint32_t step);

/* Appends a JSON array of the columns that the next step can name. */
void pipeline_append_columns(const struct pipeline *pipeline, uint32_t step, struct buffer *json);
/* Any thread, also during a run: appends a JSON array with the "columns" and the last few "rows" of each step. */
void pipeline_append_samples(struct pipeline *pipeline, struct buffer *json);
