/* What the files of the pipeline share. Operators use step.h. */
#pragma once

#include "server/flow/outlet.h"
#include "store/evaluator.h"
#include "store/sql/expression.h"

#include <pthread.h>

#define MAX_FLOW_INPUTS 64
#define MAX_FLOW_TARGETS 64
#define MAX_FLOW_TABLES MAX_FLOW_STEPS
#define MAX_BACKLOG_BYTES ((size_t)4 << 20) /* a run ends once this much waits for models */

struct pipeline_input {
    const struct table *table;
    struct step *step;
    uint32_t side;
    struct batch *slice; /* as wide as the flow sees the stream */
};

struct pipeline {
    struct arena arena;
    struct catalog *catalog;
    struct evaluator *evaluator;
    const char *text;   /* its own copy of the steps */
    size_t text_offset; /* of that, in the text that errors point into */
    const uint32_t *input_widths, *table_widths;
    size_t max_state_bytes;
    uint64_t signature;

    struct step *steps[MAX_FLOW_STEPS];
    uint64_t saved_hashes[MAX_FLOW_STEPS + 1]; /* of each step's own record, and the pipeline's */
    struct pipeline_input inputs[MAX_FLOW_INPUTS];
    struct outlet *outlets[MAX_FLOW_TARGETS];
    const struct table *tables[MAX_FLOW_TABLES];
    uint32_t step_count, input_count, outlet_count, table_count;
    struct list calculations;

    struct instant clock;
    uint64_t late_count;
    struct snapshot *snapshot;
    bool muted;
    struct instant replayed_until;
    char muted_before[INSTANT_TEXT_BYTES];

    bool calls_models;
    size_t backlog_bytes;
    struct batch *retries; /* NULL, or the keys and values of dead letters that are to be tried again */
    uint32_t next_retry;

    pthread_mutex_t samples_lock; /* over every step's samples */

    size_t state_bytes;
    struct flow_output output; /* so far; the outlets hold more */
    size_t output_bytes;
    struct buffer key, value;
    bool failed; /* memory ran out where that could not be reported */
};

/* steps.c: NULL for a keyword that starts no step. */
const struct step_type *step_type_for(struct span text);
void step_suggest_keyword(const struct token *token, struct error *error);

/* step.c: each is followed by whatever the step has left in its batch. */
bool step_push(struct step *step, uint32_t side, const struct batch *rows, struct error *error);
bool step_advance(struct step *step, struct error *error);
bool step_flush(struct step *step, struct error *error);
void pipeline_add_letter(struct pipeline *pipeline, const char *reason, struct text payload);

/* backlog.c: each acts on the steps from the index `from` on: at once, or in its turn in the first backlog there. */
bool backlog_deliver_rows(struct pipeline *pipeline, uint32_t from, uint32_t input, const struct batch *rows,
                          struct error *error);
bool backlog_deliver_watermark(struct pipeline *pipeline, uint32_t from, uint32_t input, struct instant watermark,
                               struct error *error);
bool backlog_deliver_clock(struct pipeline *pipeline, uint32_t from, struct instant now, struct error *error);
struct step *backlog_first_holder(const struct pipeline *pipeline); /* or NULL */

/* steps/call_again.c */
bool pipeline_keep_retry(struct pipeline *pipeline, struct text key, struct text value, struct error *error);

/* samples.c */
void samples_note(struct step *step, const struct batch *rows);
void samples_free(struct step *step);

/* state.c */
void state_save(struct state *state);
bool state_restore(struct state *state, struct text key, struct text value, struct error *error);
size_t state_bytes(const struct state *state);
bool state_is_by_clock(const struct state *state);
void state_free(struct state *state);

/* saved.c: the records of a flow's state. */
/* Starts pipeline->key for an entry of that state, counting from 1; 0 is the step's own record. */
void saved_begin_key(const struct step *step, uint32_t state_number);
/* Adds pipeline->key to the output, with pipeline->value or to be deleted. */
void saved_put(struct pipeline *pipeline, bool present);
void saved_take_all(struct pipeline *pipeline);
bool saved_is_damaged(struct error *error);

/* outlet.c */
const struct flow_target *outlet_target(const struct outlet *outlet);
void outlet_flush(struct outlet *outlet);
void outlet_free(struct outlet *outlet);

/* target.c: works out what the target gets. *sources is the column of `schema` for each of its fields. */
bool flow_target_describe(struct step *step, const struct token *name, bool must_be_stream, const struct schema *schema,
                          struct flow_target *target, uint32_t **sources, struct error *error);

/* calculation.c */
void calculations_free(struct list *calculations);

/* binding.c: checks an expression against a schema, and writes it out. */
struct binding {
    struct step *step;
    const struct schema *schema;
    bool (*on_call)(void *context, const struct expression *call, int *column, struct error *error);
    void *call_context;
    void (*write_column)(void *context, uint32_t column, struct buffer *sql);
    void *column_context;
    struct buffer *sql;
    int depth;
};
/* Sets *column to the column that the expression is, or to -1. */
bool binding_write(struct binding *binding, const struct expression *expression, struct flow_column *result,
                   int *column, struct error *error);

/* typing.c: the type of an expression that is no column, from those of its operands. */
enum type typing_of(const struct expression *expression, const enum type *operands, uint32_t count);
