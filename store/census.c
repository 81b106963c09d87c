#include "store/census.h"

#include "base/bounds.h"
#include "store/guard.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#define COLUMN_COUNT 10
/* What one turn of the loop lists. */
#define SLICE_ROWS 1000
#define SLICE_BYTES MIB
#define DEADLINE_CHECK_NS (20 * NS_PER_MS)

struct census {
    struct workers *workers;
    const struct store_inspector *inspector;
    struct task task;
    struct batch *listed; /* loop thread only; NULL between rounds */

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t round_ended;
    bool scheduled; /* the task is on its way, or running */
    uint64_t wanted_round, started_round, ended_round;
    size_t waiter_count;
    struct batch *rows; /* of the ended round, while a thread waits. NULL if memory ran out */
};

static struct value text_or_null(const char *string)
{
    return string ? value_text(text_of(string)) : value_null();
}

static void add_row(struct batch *rows, const struct collection_facts *facts)
{
    const struct value values[COLUMN_COUNT] = {
        value_integer((int64_t)facts->id),
        value_text(facts->sql),
        value_integer((int64_t)facts->subscriber_count),
        value_integer((int64_t)facts->row_count),
        value_integer((int64_t)facts->memory_bytes),
        text_or_null(facts->plan),
        text_or_null(facts->fallback),
        value_integer((int64_t)facts->push_count),
        value_integer((int64_t)facts->rerun_count),
        value_real((double)facts->cost_ns / (double)NS_PER_MS),
    };

    for (size_t i = 0; i < COLUMN_COUNT; i++)
        batch_put(rows, values[i]);
    batch_end_row(rows, (int64_t)facts->id, 1);
}

static void start_round(struct census *census)
{
    pthread_mutex_lock(&census->mutex);
    census->started_round++;
    pthread_mutex_unlock(&census->mutex);
    census->listed = batch_new(COLUMN_COUNT);
    if (census->inspector->start_listing != NULL)
        census->inspector->start_listing(census->inspector->context);
}

/* Returns whether there may be more. */
static bool list_slice(const struct store_inspector *inspector, struct batch *rows)
{
    size_t most_bytes = rows->heap.size + SLICE_BYTES;
    struct collection_facts facts;

    for (size_t count = 0; count < SLICE_ROWS && rows->heap.size < most_bytes; count++) {
        if (rows->failed || inspector->list_next == NULL || !inspector->list_next(inspector->context, &facts))
            return false;
        add_row(rows, &facts);
    }
    return true;
}

/* Returns whether another round is wanted. */
static bool end_round(struct census *census)
{
    struct batch *listed = census->listed;

    census->listed = NULL;
    pthread_mutex_lock(&census->mutex);
    batch_release(census->rows);
    census->rows = census->waiter_count > 0 && listed != NULL && !listed->failed ? batch_retain(listed) : NULL;
    census->ended_round = census->started_round;
    bool again = census->scheduled = census->waiter_count > 0 && census->wanted_round > census->ended_round;
    pthread_cond_broadcast(&census->round_ended);
    pthread_mutex_unlock(&census->mutex);
    batch_release(listed);
    return again;
}

static void take_turn(struct task *task)
{
    struct census *census = CONTAINER_OF(task, struct census, task);

    if (census->listed == NULL)
        start_round(census);
    if ((census->listed != NULL && list_slice(census->inspector, census->listed)) || end_round(census))
        workers_defer(census->workers, task);
}

/* A cancellation does not signal, so the wait is cut into short ones. */
static bool wait_locked(struct census *census, uint64_t round, struct deadline *deadline, struct error *error)
{
    while (census->ended_round < round) {
        if (deadline != NULL && !deadline_check(deadline, error))
            return false;
        struct timespec until;
        clock_gettime(CLOCK_MONOTONIC, &until);
        until.tv_nsec += DEADLINE_CHECK_NS;
        until.tv_sec += until.tv_nsec / NS_PER_SECOND;
        until.tv_nsec %= NS_PER_SECOND;
        pthread_cond_timedwait(&census->round_ended, &census->mutex, &until);
    }
    return census->rows != NULL || error_no_memory(error);
}

struct batch *census_take(struct census *census, struct deadline *deadline, struct error *error)
{
    pthread_mutex_lock(&census->mutex);
    census->waiter_count++;
    census->wanted_round = census->started_round + 1;
    if (!census->scheduled)
        workers_post(census->workers, &census->task);
    census->scheduled = true;
    struct batch *rows = wait_locked(census, census->wanted_round, deadline, error) ? batch_retain(census->rows) : NULL;
    if (--census->waiter_count == 0) {
        batch_release(census->rows);
        census->rows = NULL;
    }
    pthread_mutex_unlock(&census->mutex);
    return rows;
}

struct census *census_new(struct workers *workers, const struct store_inspector *inspector, struct error *error)
{
    struct census *census = malloc(sizeof *census);

    if (census == NULL) {
        error_no_memory(error);
        return NULL;
    }
    *census = (struct census){.workers = workers, .inspector = inspector, .task.done = take_turn};
    pthread_mutex_init(&census->mutex, NULL);
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(&census->round_ended, &steady);
    pthread_condattr_destroy(&steady);
    return census;
}

void census_free(struct census *census)
{
    if (census == NULL)
        return;
    while (census->scheduled)
        workers_wait(census->workers);
    pthread_cond_destroy(&census->round_ended);
    pthread_mutex_destroy(&census->mutex);
    free(census);
}
