#include "base/entropy.h"
#include "store/forwarder.h"
#include "store/guard.h"
#include "store/internal.h"
#include "store/replica.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

void forwarder_schedule(struct forwarder *forwarder)
{
    if (!list_linked(&forwarder->review.link) && !forwarder->freed)
        workers_defer(forwarder->store->options.workers, &forwarder->review);
}

void forward_move(struct forwarder *forwarder, struct forward *forward, enum forward_state state)
{
    struct list *lists[] = {&forwarder->waiting, &forwarder->sent, &forwarder->answered};

    if (forward->state == FORWARD_SENT) {
        forwarder->sent_count--;
        forwarder->sent_bytes -= forward->sent_bytes;
    } else if (state == FORWARD_SENT) {
        forwarder->sent_count++;
        forwarder->sent_bytes += forward->sent_bytes;
    }
    list_remove(&forward->cancel_link);
    list_remove(&forward->link);
    list_append(lists[state], &forward->link);
    forward->state = state;
    if (state == FORWARD_ANSWERED)
        forwarder_schedule(forwarder);
}

void forward_give_up(struct forwarder *forwarder, struct forward *forward, const char *reason)
{
    error_fill(forward->error, ERROR_UNAVAILABLE, "%s", reason);
    error_fill_outcome(forward->error, !forward->doubted);
    error_fill_hint(forward->error, "%s",
                    forward->doubted
                        ? "look before you send it again; a write with an Idempotency-Key is safe to repeat"
                        : "send it again, or try another node");
    if (!forward_is_lines(forward)) {
        for (struct forward *later = forward->behind; later != NULL && !later->doomed; later = later->behind)
            later->doomed = true;
        forward->doomed = forwarder->must_sweep = true;
    }
    forward_move(forwarder, forward, FORWARD_ANSWERED);
}

/* ---- Writes that cannot go on waiting */

static bool is_past_deadline(struct forward *forward, struct error *error)
{
    struct deadline *deadline = forward->deadline;

    if (deadline == NULL)
        return false;
    if (atomic_load(&deadline->cancellation) == CANCEL_NOW)
        return !deadline_check(deadline, error);
    struct deadline timed = {.started_ns = deadline->started_ns, .timeout_ms = deadline->timeout_ms};
    return forward->query.timeout_ms > 0 && !deadline_check(&timed, error);
}

static void judge_waiting(struct forwarder *forwarder, struct forward *forward, int64_t now_ns)
{
    int64_t waited_ms = (now_ns - MAX(forward->since_ns, forwarder->troubled_ns)) / NS_PER_MS;
    struct error error;

    if (forward_is_lines(forward) && !forwarder->stopping) /* their producer cannot send them again */
        return;
    if (forward->doomed) {
        forward_give_up(forwarder, forward, "an earlier one that it follows has failed");
    } else if (forwarder->staleness.code != ERROR_NONE) {
        forward_give_up(forwarder, forward, forwarder->staleness.message);
    } else if (is_past_deadline(forward, &error)) {
        forward_give_up(forwarder, forward, error.message);
        if (error.code == ERROR_UNAVAILABLE && !forward->doubted)
            *forward->error = error; /* it was cancelled, so nobody should send it again */
    } else if ((!forwarder->linked || forwarder->closing) && waited_ms >= forwarder->options.wait_ms) {
        error_fill(&error, ERROR_UNAVAILABLE, "no writer could be reached for %" PRId64 " ms%s%s", waited_ms,
                   forwarder->trouble.code != ERROR_NONE ? ": " : "", forwarder->trouble.message);
        forward_give_up(forwarder, forward, error.message);
    }
}

static void sweep(struct forwarder *forwarder)
{
    int64_t now_ns = clock_steady_ns();

    LIST_EACH(link, &forwarder->waiting)
        judge_waiting(forwarder, forward_of(link), now_ns);
    forwarder->must_sweep = false;
}

/* ---- Finishing */

static bool may_finish(const struct forwarder *forwarder, const struct forward *forward)
{
    return forward->ahead == NULL && (forward->settled_seq <= forwarder->store->seq ||
                                      forwarder->staleness.code != ERROR_NONE || forwarder->freed);
}

static void finish_answered(struct forwarder *forwarder)
{
    for (bool again = true; again;) {
        again = false;
        LIST_EACH(link, &forwarder->answered) {
            struct forward *forward = forward_of(link);
            if (!may_finish(forwarder, forward))
                continue;
            if (forward->behind != NULL) {
                forward->behind->ahead = NULL;
                again = true;
            }
            list_remove(link);
            list_remove(&forward->ingest_link);
            forward->done(forward);
        }
    }
}

static void review(struct task *task)
{
    struct forwarder *forwarder = CONTAINER_OF(task, struct forwarder, review);

    if (forwarder->options.check_fresh(forwarder->options.context, &forwarder->staleness))
        forwarder->staleness.code = ERROR_NONE;
    if (forwarder->must_sweep || forwarder->staleness.code != ERROR_NONE)
        sweep(forwarder);
    forwarder_serve_locally(forwarder);
    if (!list_empty(&forwarder->waiting) || !list_empty(&forwarder->cancelled))
        forwarder->options.wake(forwarder->options.context);
    finish_answered(forwarder);
}

void forwarder_note_commit(struct forwarder *forwarder)
{
    if (!list_empty(&forwarder->answered))
        forwarder_schedule(forwarder);
}

void forwarder_tick(struct forwarder *forwarder)
{
    forwarder->must_sweep = true;
    forwarder_schedule(forwarder);
}

void forwarder_stop(struct forwarder *forwarder)
{
    forwarder->stopping = true;
    forwarder_tick(forwarder);
}

/* ---- Starting */

bool forwarder_has_waiting(const struct forwarder *forwarder)
{
    return !list_empty(&forwarder->waiting);
}

bool forwarder_is_draining(const struct forwarder *forwarder)
{
    return !list_empty(&forwarder->ingests) && store_mode(forwarder->store) == STORE_LEADING;
}

bool forward_may_run_here(const struct store *store)
{
    const struct forwarder *forwarder = store->forwarder;
    struct error ignored;

    return store_mode(store) != STORE_FOLLOWING &&
           (forwarder == NULL || forwarder->options.check_fresh(forwarder->options.context, &ignored));
}

bool forward_is_needed(const struct store *store, bool is_ingest)
{
    const struct forwarder *forwarder = store->forwarder;

    if (forwarder == NULL)
        return false;
    if (!forward_may_run_here(store))
        return true;
    /* It must not overtake one that is left from when this store followed. */
    return is_ingest ? !list_empty(&forwarder->ingests)
                     : !list_empty(&forwarder->waiting) || (!list_empty(&forwarder->sent) && forwarder->local == NULL);
}

static void join_origin(struct forwarder *forwarder, struct forward *forward)
{
    for (struct list *link = forwarder->ingests.previous; link != &forwarder->ingests; link = link->previous) {
        struct forward *other = CONTAINER_OF(link, struct forward, ingest_link);
        if (other->ingest->origin == forward->ingest->origin) {
            other->behind = forward;
            forward->ahead = other;
            forward->doomed = other->doomed;
            forwarder->must_sweep |= other->doomed;
            break;
        }
    }
    list_append(&forwarder->ingests, &forward->ingest_link);
}

void forward_start(struct store *store, struct forward *forward)
{
    struct forwarder *forwarder = store->forwarder;

    forward->since_ns = clock_steady_ns();
    if (forward->ingest != NULL)
        join_origin(forwarder, forward);
    list_append(&forwarder->waiting, &forward->link);
    forwarder_schedule(forwarder);
}

void forward_cancel(struct store *store, struct forward *forward)
{
    struct forwarder *forwarder = store->forwarder;

    if (forwarder == NULL || !list_linked(&forward->link))
        return;
    if (forward->state == FORWARD_SENT && !list_linked(&forward->cancel_link))
        list_append(&forwarder->cancelled, &forward->cancel_link);
    forwarder_tick(forwarder);
}

void forwarder_explain(struct forwarder *forwarder, const struct error *reason)
{
    forwarder->trouble = *reason;
}

void forwarder_rename(struct forwarder *forwarder)
{
    snprintf(forwarder->producer, sizeof forwarder->producer, "weir-lines-%016" PRIx64 "-%" PRIu64,
             hash_integer(forwarder->salt), forwarder->last_id);
    forwarder->last_own_number = 0;
}

struct forwarder *forwarder_new(struct store *store, const struct forwarder_options *options, struct error *error)
{
    struct forwarder *forwarder = calloc(1, sizeof *forwarder);

    if (forwarder == NULL) {
        error_no_memory(error);
        return NULL;
    }
    if (!entropy_fill(&forwarder->salt, sizeof forwarder->salt, error)) {
        free(forwarder);
        return NULL;
    }
    forwarder->store = store;
    forwarder->options = *options;
    forwarder->review.done = review;
    list_init(&forwarder->waiting);
    list_init(&forwarder->sent);
    list_init(&forwarder->answered);
    list_init(&forwarder->ingests);
    list_init(&forwarder->cancelled);
    forwarder_rename(forwarder);
    return store->forwarder = forwarder;
}

void forwarder_free(struct forwarder *forwarder)
{
    if (forwarder == NULL)
        return;
    forwarder->freed = true;
    forwarder->store->forwarder = NULL;
    list_remove(&forwarder->review.link);
    forwarder_unlink(forwarder);
    while (!list_empty(&forwarder->waiting))
        forward_give_up(forwarder, forward_of(forwarder->waiting.next), "this node is stopping");
    finish_answered(forwarder);
    buffer_free(&forwarder->local_frame);
    free(forwarder);
}
