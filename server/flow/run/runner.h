/* What the runtime's loop-side files share. A runner drives one flow, with at most one run and one commit in flight:
 *
 *   marks -> queue -> run, on a worker -> output -> commit -> facts -> gate, weir_flows
 *
 * While a commit is in flight, runs go on and their output gathers in the pipeline, so commits merge as load grows.
 * A run that ends with rows for a model is followed by a call, and then by a run that takes the answers.
 * Whenever a run or a commit fails, or the definition changes, the engine is dropped and loaded from the file again. */
#pragma once

#include "server/flow/run/engine.h"
#include "server/flow/run/graph.h"
#include "server/flow/run/runtime.h"
#include "store/replica.h"
#include "store/request.h"

#define MAX_RUNNING_FLOWS 8
#define MAX_KEPT_LATE_MARKS 4096

/* The marks that a flow has yet to handle, as far as memory has them. */
struct mark_queue {
    struct list marks;
    size_t bytes;   /* with those that a run has */
    uint64_t after; /* it has every mark later than this one */
    uint64_t last;  /* the flow has handled all that it must once it has come to this one */
};

/* The worker's from when it starts until it is done. */
struct run {
    struct task task;
    struct request *request; /* if it has a snapshot */
    bool loads, idle;
    int64_t started_ns;
    struct slice slice;
    struct arena arena;
    bool taken; /* the runner's output is this run's */
    struct error error;
};

struct runner {
    struct flow_runtime *runtime;
    struct list link, ready_link;
    const struct flow_definition *flow; /* in the runtime's catalog; NULL once it is dropped */
    struct flow_text text;
    bool fed_by_letters;

    struct mark_queue queue;
    int64_t behind_since_ns; /* 0 while it has committed all that there is */

    struct engine *engine;
    bool outdated; /* the engine must go once nothing is in flight */
    bool running;
    bool untaken; /* the engine is past its last commit */
    struct run run;

    struct model_port *port; /* that has the engine's call, or NULL */
    int64_t waits_since_ns;  /* for the outcome of that call; else 0 */

    struct flow_commit *commit;
    atomic_bool committing; /* `output` is in use */
    struct engine_output output;
    int64_t output_caught_up_ns, engine_caught_up_ns; /* each has all the marks from before then */

    bool known;         /* the facts are those of its definition */
    bool has_committed; /* under that definition */
    struct flow_facts facts;
    int64_t rows_behind;
    struct late_rows *lates; /* a ring of MAX_KEPT_LATE_MARKS, or NULL */
    size_t late_total;

    bool wants_idle_run, awaits_watermark;
    struct instant idle_run_at; /* of the last one that gave no rows */

    char error[sizeof(struct error)]; /* empty unless it has failed, or will try again */
    struct error loss;                /* the last time that it missed rows, which does not stop it */
    bool failed, failure_unsaved;
    uint64_t setbacks; /* in a row, each of which was tried again */
    struct instant retry_at;
};

struct flow_runtime {
    struct store *store;
    struct catalog *catalog; /* that the arrays below follow */
    struct runner **runners;
    struct flow_graph graph;
    uint32_t *depths;
    bool *reached;    /* scratch */
    bool out_of_step; /* memory ran out for the store's catalog, so nothing runs until a tick mends that */
    bool stands_by;   /* another node of the cluster runs the flows */

    struct list all;   /* with the runners of dropped flows that have something in flight */
    struct list ready; /* that may have something to do, in turn */
    struct list models;
    struct task pump;
    size_t running_count;
    int64_t stop_ns; /* 0 until it is stopping */
};

static inline struct instant runtime_now(const struct flow_runtime *runtime)
{
    const struct clock *clock = store_options(runtime->store)->clock;

    return clock->now(clock);
}

static inline size_t runtime_flow_count(const struct flow_runtime *runtime)
{
    return runtime->catalog ? runtime->catalog->flow_count : 0;
}

static inline bool runner_is_stopped(const struct runner *runner)
{
    return runner->flow == NULL || runner->flow->paused || runner->failed || runner->runtime->stands_by;
}

/* runtime.c: gives the runner a turn soon. */
void runtime_wake(struct runner *runner);
void runtime_wake_later_flows(const struct runner *runner);
/* Whether a flow that feeds this one is being rebuilt, or may be. */
bool runtime_must_wait(const struct runner *runner);

/* runner.c */
struct runner *runner_new(struct flow_runtime *runtime, const struct flow_definition *flow);
void runner_free(struct runner *runner);
/* Forgets what is not stored, and cancels its run. */
void runner_reset(struct runner *runner);
/* Starts whatever it can. It may free the runner of a dropped flow. */
void runner_take_turn(struct runner *runner);
void runner_ran(struct runner *runner, const struct error *error);
/* Fills one for each of its inputs. False while they are not known. */
bool runner_stream_positions(const struct runner *runner, struct stream_position *positions);
/* The rows of its inputs that it has yet to commit, or -1 while that is not known. */
int64_t runner_count_unread(const struct runner *runner);

/* run.c: false when memory runs out, or its streams' positions are needed and not known. */
bool run_start(struct runner *runner);
void run_cancel(struct runner *runner);
void run_clear(struct runner *runner);

/* calls.c: whether its engine waits for the outcome of a call, which this makes if the model runs. */
bool runner_awaits_model(struct runner *runner);
void runner_withdraw_call(struct runner *runner);

/* queue.c */
void mark_queue_add(struct mark_queue *queue, const struct mark *mark);
/* Drops all marks, and starts again after that one. */
void mark_queue_restart(struct mark_queue *queue, uint64_t ordinal);
/* Takes back the marks that a run had, and drops those up to `handled`. */
void mark_queue_return(struct mark_queue *queue, struct list *marks, uint64_t handled);

/* gate.c */
bool gate_passed(void *context, struct held_reply *reply);
void gate_note_lates(struct runner *runner, const struct slice *slice);

/* idle.c: wakes the flows that the clock has made due. */
void idle_check(struct flow_runtime *runtime);

/* listing.c: the rows of weir_flows. */
void listing_add_flows(void *context, struct batch *rows);
