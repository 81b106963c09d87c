/* Work for a collection that may outlast a turn of the loop: a query, or whatever is too much for the loop.
 * A collection has one chore at a time, and records changes meanwhile. */
#pragma once

#include "notify/collection.h"

struct chore;

/* May run on a worker, where the collection is out of bounds. */
typedef void chore_run_fn(struct chore *chore);
/* The collection has its holdings back and no chore. The chore is freed afterwards. */
typedef void chore_done_fn(struct chore *chore, struct collection *collection);

struct chore {
    struct collection *collection; /* NULL once abandoned */
    struct store *store;
    struct plan *plan;
    int64_t started_ns;
    int64_t timeout_ms;
    uint64_t seq; /* that it brings the result to */
    enum delivery delivery;
    struct holdings holdings; /* while `run` has them */
    struct batch *rows;
    struct push *push;

    /* Of a query. */
    struct request *request; /* until it is done */
    struct lane *lane;
    struct batch *parameters;
    bool read_clock;

    /* Of a circuit. */
    struct evaluator *evaluator; /* a worker's */
    struct circuit *loaded;
    struct circuit_limits limits;
    enum circuit_outcome outcome;
    struct error error;

    /* The rest is this module's. */
    struct task task;
    chore_run_fn *run;
    chore_done_fn *done;
};

/* Becomes the collection's. NULL when memory runs out. */
struct chore *chore_new(struct collection *collection, enum delivery delivery);
/* Hands the collection's holdings to `run`, and then calls `done`; both at once unless `on_worker`. */
void chore_work(struct chore *chore, chore_run_fn *run, chore_done_fn *done, bool on_worker);
/* A `done` that delivers the push. */
void chore_deliver(struct chore *chore, struct collection *collection);
/* Takes the collection's chore away, if it has one, and frees it as soon as no other thread has it. */
void chore_abandon(struct collection *collection);
void chore_free(struct chore *chore);

/* Frees holdings of the collection's plan, on a worker if they are large, and leaves them zeroed. */
void chore_discard(const struct collection *collection, struct holdings *holdings);
