/* Takes a collection's recorded changes through its circuit and into a push: on the loop while that is quick, and on a
 * worker from wherever it stops being so. */
#include "base/bounds.h"
#include "notify/chore.h"

#include <stdio.h>

#define MAX_INTAKE_BYTES_ON_LOOP MIB
#define MAX_INTAKE_BYTES_IN_LONG_TURN (32 * KIB)
#define MAX_ROWS_APPLIED_ON_LOOP 2000
#define DEEPER_BITS 4 /* each reload for want of spare rows keeps 16 times as many */
#define MAX_DEPTH 8

struct circuit_limits follow_limits(const struct collection *collection)
{
    const struct collections *shared = collection->shared;

    return (struct circuit_limits){shared->tuning.spare_rows << (collection->depth * DEEPER_BITS),
                                   shared->tuning.loop_slices, store_options(shared->store)->result_bytes,
                                   shared->max_pending_bytes};
}

void follow_recover(struct collection *collection, enum circuit_outcome outcome, const struct error *error)
{
    char reason[sizeof error->message + 64];

    if (outcome == CIRCUIT_FAILED) {
        snprintf(reason, sizeof reason, "its operators could not go on: %s", error->message);
        collection_fall_back(collection, reason);
        return;
    }
    if (outcome == CIRCUIT_TOO_LARGE && collection->depth == 0) {
        snprintf(reason, sizeof reason, "its operators would hold more than the %zu bytes set by --result-memory",
                 store_options(collection->shared->store)->result_bytes);
        collection_fall_back(collection, reason);
        return;
    }
    if (outcome == CIRCUIT_TOO_LARGE) {
        collection->depth--;
        collection->deepest = true;
    } else if (outcome == CIRCUIT_EXHAUSTED && !collection->deepest) {
        collection->deepest = ++collection->depth == MAX_DEPTH;
    }
    collection_make_stale(collection);
}

static void apply(struct chore *chore)
{
    chore->push = holdings_apply(&chore->holdings, chore->rows);
    chore->rows = NULL;
}

/* Takes over the changes, which are NULL if memory ran out. */
static void push_changes(struct collection *collection, struct batch *changes, uint64_t seq)
{
    if (changes == NULL) {
        collection_deliver(collection, NULL, seq, DELIVER_CHANGES);
        return;
    }
    if (changes->row_count == 0) {
        batch_release(changes);
        collection_reach(collection, seq);
        return;
    }
    if (collection->snapshot != NULL)
        filter_snapshot_record(collection->snapshot, changes, store_options(collection->shared->store)->result_bytes);
    bool large = changes->row_count > MAX_ROWS_APPLIED_ON_LOOP &&
                 (collection->holdings.answer != NULL || memchr(changes->weights, -1, changes->row_count) != NULL);
    struct chore *chore = large ? chore_new(collection, DELIVER_CHANGES) : NULL;
    if (chore == NULL) {
        collection_deliver(collection, holdings_apply(&collection->holdings, changes), seq, DELIVER_CHANGES);
        return;
    }
    chore->rows = changes;
    chore->seq = seq;
    chore_work(chore, apply, chore_deliver, true);
}

static void conclude(struct collection *collection, enum circuit_outcome outcome, const struct error *error,
                     uint64_t seq)
{
    if (outcome == CIRCUIT_DONE)
        push_changes(collection, circuit_take_changes(collection->holdings.circuit), seq);
    else
        follow_recover(collection, outcome, error);
}

static void run_on_worker(struct chore *chore)
{
    const struct clock *clock = store_options(chore->store)->clock;

    evaluator_begin(chore->evaluator, clock->now(clock), chore->timeout_ms);
    chore->outcome = circuit_run(chore->holdings.circuit, chore->evaluator, false, &chore->error);
}

static void ran_on_worker(struct chore *chore, struct collection *collection)
{
    collection->busy_ns += clock_steady_ns() - chore->started_ns;
    conclude(collection, chore->outcome, &chore->error, chore->seq);
}

static bool go_on_on_worker(struct collection *collection, uint64_t seq)
{
    struct chore *chore = chore_new(collection, DELIVER_CHANGES);

    if (chore == NULL || (chore->evaluator = evaluator_new(false)) == NULL)
        return false;
    chore->seq = seq;
    chore_work(chore, run_on_worker, ran_on_worker, true);
    return true;
}

static bool belongs_on_worker(const struct collection *collection, bool turn_is_long)
{
    return collection->intake.bytes > (turn_is_long ? MAX_INTAKE_BYTES_IN_LONG_TURN : MAX_INTAKE_BYTES_ON_LOOP) ||
           (turn_is_long && collection->was_late);
}

void follow_changes(struct collection *collection, bool turn_is_long)
{
    const struct plan *plan = collection->plan;
    struct store *store = collection->shared->store;
    struct circuit **circuit = &collection->holdings.circuit;
    uint64_t seq = collection->shared->followed_seq;
    enum circuit_outcome outcome = CIRCUIT_LATE;
    struct error error;

    struct batch *as_they_are =
        plan->step_count == 1 && plan->steps->formula == NULL ? intake_take_only(&collection->intake) : NULL;
    if (as_they_are != NULL) {
        push_changes(collection, as_they_are, seq);
        return;
    }
    if (*circuit == NULL &&
        (*circuit = circuit_new(plan->steps, plan->step_count, follow_limits(collection))) == NULL) {
        push_changes(collection, NULL, seq);
        return;
    }
    bool on_loop = !belongs_on_worker(collection, turn_is_long);
    circuit_feed(*circuit, &collection->intake);
    collection->clock_moved = false;
    if (on_loop) {
        const struct clock *clock = store_options(store)->clock;
        evaluator_begin(store_evaluator(store), clock->now(clock), LOOP_RUN_MS);
        outcome = circuit_run(*circuit, store_evaluator(store), true, &error);
        collection->was_late = outcome == CIRCUIT_LATE;
    }
    if (outcome != CIRCUIT_LATE)
        conclude(collection, outcome, &error, seq);
    else if (!go_on_on_worker(collection, seq))
        push_changes(collection, NULL, seq);
}
