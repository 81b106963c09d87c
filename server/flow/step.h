/* One step of a flow, and what its operator must provide. An operator is a file in steps/, and a line in steps.c. */
#pragma once

#include "server/flow/pipeline.h"
#include "server/flow/schema.h"
#include "server/flow/state.h"

#define MAX_STEP_INPUTS 16
#define MAX_STEP_STATES 8
#define MAX_SAMPLE_ROWS 5

/* An operator's own struct starts with this, and the rest of it starts zeroed. */
struct step {
    const struct step_type *type;
    struct pipeline *pipeline;
    struct arena *arena;        /* the pipeline's, for what lasts as long as it does */
    const struct schema *input; /* of the step before; NULL for FROM */
    struct schema schema;       /* of its own rows. It starts as a copy of the input */
    int64_t reach_ms;           /* see pipeline_reach_ms */
    bool reads_arrival;         /* see pipeline_reads_arrival */
    uint64_t shape;             /* a hash of whatever sets its columns besides the flow's text, for the signature */

    /* These are saved. Side 0 is the step before, unless it is FROM; the others are from step_add_input. */
    struct instant watermarks[MAX_STEP_INPUTS];
    uint32_t side_count;
    struct instant passed; /* the watermark that it has passed on */
    int64_t serial;        /* for the operator: a counter that starts at 0 */
    uint64_t rows_in, rows_out;

    /* The rest is the pipeline's. */
    uint32_t index;
    char keyword[24]; /* its first word, in capitals */
    struct batch *out;
    struct backlog *backlog; /* or NULL */
    struct state *states[MAX_STEP_STATES];
    uint32_t state_count;
    struct buffer samples[MAX_SAMPLE_ROWS]; /* a ring of the last rows that it gave, by encode_value */
    uint64_t sampled_count;
};

struct step_type {
    const char *keywords; /* that can start it, separated by spaces */
    size_t size;
    /* Unless NULL, chooses between types that have the same keyword. */
    bool (*claims)(struct span text);
    /* `text` starts with the keyword, and lasts as long as the pipeline. */
    bool (*build)(struct step *step, struct span text, struct error *error);
    /* The rows are lent, and their ids mean nothing. */
    bool (*push)(struct step *step, uint32_t side, const struct batch *rows, struct error *error);
    /* A watermark or the clock has moved. NULL passes step_watermark on; otherwise call step_pass_watermark. */
    bool (*advance)(struct step *step, struct error *error);
    /* Unless NULL, see pipeline_open_until. */
    struct instant (*open_until)(const struct step *step);
    /* Unless NULL. Also called when `build` failed, and before its states are freed. */
    void (*close)(struct step *step);
    bool takes_replacements; /* it knows what to do with rows of weight -1; otherwise it is refused after such rows */
    bool ends_flow;
};

/* ---- While it is built. */

struct catalog *step_catalog(const struct step *step);
/* Makes the stream that `name` names the step's next side, and describes its columns under `qualifier`. */
bool step_add_input(struct step *step, const struct token *name, const struct token *qualifier, struct schema *schema,
                    struct error *error);
/* Says that it reads the table through step_snapshot. Returns how many of its first columns the flow sees. */
uint32_t step_add_table(struct step *step, const struct table *table);
/* Whether a stream may have widened since the flow was made. A step then takes any type, and checks each row. */
bool step_input_may_have_widened(const struct step *step);
/* Says that it may hold rows back for a model. */
void step_use_backlog(struct step *step, struct backlog *backlog);
/* A name or string without its quotes, in the arena. "" when memory runs out, which fails the build. */
const char *step_keep_name(struct step *step, const struct token *token);

/* These return false. The first points an error that is filled already at the token. */
bool step_blame(const struct step *step, const struct token *token, struct error *error);
#define step_fail(step, token, error, ...) \
    (error_fill(error, ERROR_INVALID, __VA_ARGS__), step_blame(step, token, error), error_failed())
/* "syntax error: expected WHAT" */
bool step_expect(const struct step *step, const struct token *token, const char *what, struct error *error);

/* Each takes what it reads off the front of *rest, or fails with an error that points there. */
bool step_take_word(const struct step *step, struct span *rest, const char *word, struct error *error);
bool step_take_name(const struct step *step, struct span *rest, const struct token **name, struct error *error);
bool step_take_duration(const struct step *step, struct span *rest, int64_t *ms, struct error *error);
bool step_take_count(const struct step *step, struct span *rest, int64_t most, int64_t *count, struct error *error);
bool step_take_end(const struct step *step, struct span rest, struct error *error);
/* Takes one of these words if it comes next. */
bool span_take(struct span *rest, const char *words);

struct step_option {
    const struct token *name;
    struct span value;
};
/* Takes "WITH (...)" if it comes next, and gives the list inside; otherwise that is empty. */
bool step_take_options(const struct step *step, struct span *rest, struct span *list, struct error *error);
/* Takes the next "name = value" off a list that is not empty. The name must be one of `known`. */
bool step_take_option(const struct step *step, struct span *list, const char *known, struct step_option *option,
                      struct error *error);

/* ---- While it runs. */

/* The lowest of its sides' watermarks. A row whose time is before it is behind it. */
struct instant step_watermark(const struct step *step);
struct instant step_clock(const struct step *step);
struct instant step_replayed_until(const struct step *step); /* see pipeline_set_replayed */
struct snapshot *step_snapshot(const struct step *step);
/* The event time of a row of that schema. */
struct instant flow_row_time(const struct schema *schema, const struct batch *rows, uint32_t row);

/* Turns text or a blob into the number that SQLite's sum() takes it for. */
bool step_read_number(const struct step *step, struct value *value, struct error *error);
/* Fails at the flow's limits of memory and time. This is done after each push; call it too where one row costs much. */
bool step_check_bounds(const struct step *step, struct error *error);

/* A row is passed on by one batch_put into step_row for each column of its schema, and then step_end_row. */
static inline struct batch *step_row(const struct step *step)
{
    return step->out;
}
bool step_end_row(struct step *step, int weight, struct error *error);
/* Passes on one row that has its schema, with its weight. */
bool step_copy_row(struct step *step, const struct batch *rows, uint32_t row, struct error *error);
/* Passes on rows that have its schema, with their weights. */
bool step_emit(struct step *step, const struct batch *rows, struct error *error);
/* After every row so far. No row that is on time may follow with an earlier event time. */
bool step_pass_watermark(struct step *step, struct instant watermark, struct error *error);

/* The row becomes a dead letter, and the flow goes on. One of weight -1 is just dropped. */
void step_reject(struct step *step, const struct schema *schema, const struct batch *rows, uint32_t row,
                 const char *reason);
/* Likewise, and it is counted as late. */
void step_reject_late(struct step *step, const struct schema *schema, const struct batch *rows, uint32_t row);
/* Likewise for a row of its input, with the hidden columns too, so that it can be tried again. A replay drops this
 * dead letter only if it would have dropped the row's result. */
void step_reject_whole(struct step *step, const struct batch *rows, uint32_t row, const char *reason);
/* Whether a replay drops the results that have the time of this row of its input. */
bool step_mutes(const struct step *step, const struct batch *rows, uint32_t row);
