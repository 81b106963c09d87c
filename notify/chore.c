#include "notify/chore.h"

#include "base/bounds.h"

#include <stdlib.h>

#define MAX_BYTES_FREED_ON_LOOP (4 * MIB)

static struct chore *allocate(const struct collection *collection)
{
    struct chore *chore = calloc(1, sizeof *chore);

    if (chore != NULL) {
        chore->store = collection->shared->store;
        chore->plan = plan_retain(collection->plan);
    }
    return chore;
}

struct chore *chore_new(struct collection *collection, enum delivery delivery)
{
    struct chore *chore = allocate(collection);

    if (chore == NULL)
        return NULL;
    chore->collection = collection;
    chore->delivery = delivery;
    chore->started_ns = clock_steady_ns();
    chore->timeout_ms = collection->key->timeout_ms > 0 ? collection->key->timeout_ms : DEFAULT_TIMEOUT_MS;
    list_remove(&collection->lane_link);
    return collection->chore = chore;
}

void chore_free(struct chore *chore)
{
    evaluator_free(chore->evaluator);
    circuit_free(chore->loaded);
    holdings_free(&chore->holdings);
    batch_release(chore->rows);
    batch_release(chore->parameters);
    push_release(chore->push);
    plan_release(chore->plan);
    free(chore);
}

static void detach(struct chore *chore)
{
    lane_leave(chore->lane);
    chore->collection->chore = NULL;
    chore->collection = NULL;
}

void chore_abandon(struct collection *collection)
{
    struct chore *chore = collection->chore;

    if (chore == NULL)
        return;
    detach(chore);
    if (chore->evaluator != NULL)
        evaluator_cancel(chore->evaluator);
    if (chore->request != NULL)
        request_cancel(chore->request);
    else if (chore->run == NULL)
        chore_free(chore);
}

static void run_task(struct task *task)
{
    struct chore *chore = CONTAINER_OF(task, struct chore, task);

    chore->run(chore);
}

static void finish_task(struct task *task)
{
    struct chore *chore = CONTAINER_OF(task, struct chore, task);
    struct collection *collection = chore->collection;

    if (collection != NULL) {
        detach(chore);
        collection->holdings = chore->holdings;
        chore->holdings = (struct holdings){0};
        collection_wake(collection);
        chore->done(chore, collection);
    }
    chore_free(chore);
}

static void submit(struct chore *chore, chore_run_fn *run)
{
    chore->run = run;
    chore->task = (struct task){.run = run_task, .done = finish_task};
    workers_submit(store_options(chore->store)->workers, &chore->task);
}

void chore_work(struct chore *chore, chore_run_fn *run, chore_done_fn *done, bool on_worker)
{
    chore->holdings = chore->collection->holdings;
    chore->collection->holdings = (struct holdings){0};
    chore->done = done;
    if (on_worker) {
        submit(chore, run);
        return;
    }
    run(chore);
    finish_task(&chore->task);
}

void chore_deliver(struct chore *chore, struct collection *collection)
{
    struct push *push = chore->push;

    chore->push = NULL;
    collection->busy_ns += clock_steady_ns() - chore->started_ns;
    collection_deliver(collection, push, chore->seq, chore->delivery);
}

static void free_holdings(struct chore *chore)
{
    holdings_free(&chore->holdings);
}

void chore_discard(const struct collection *collection, struct holdings *holdings)
{
    struct chore *chore = holdings_bytes(holdings) > MAX_BYTES_FREED_ON_LOOP ? allocate(collection) : NULL;

    if (chore == NULL) {
        holdings_free(holdings);
        return;
    }
    chore->holdings = *holdings;
    *holdings = (struct holdings){0};
    submit(chore, free_holdings);
}
