#include "store/census.h"

#include "base/bounds.h"
#include "store/guard.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#define COLUMN_COUNT 10
#define FLOW_COLUMN_COUNT 15
#define CONNECTOR_COLUMN_COUNT 17
#define NODE_COLUMN_COUNT 16
/* What one turn of the loop lists. */
#define SLICE_ROWS 1000
#define SLICE_BYTES MIB
#define DEADLINE_CHECK_NS (20 * NS_PER_MS)

/* The rounds of one subject. */
struct roll {
    struct workers *workers;
    const struct store_inspector *inspector; /* NULL for the subjects that are listed in one turn */
    struct census_lister lister;
    struct census_amender amender;
    enum census_subject subject;
    uint32_t column_count;
    struct task task;
    struct batch *listed; /* loop thread only; NULL between rounds */

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t round_ended;
    bool scheduled; /* the task is on its way, or running */
    uint64_t wanted_round, started_round, ended_round;
    size_t waiter_count;
    struct batch *rows; /* of the ended round, while a thread waits. NULL if memory ran out */
};

struct census {
    struct roll rolls[CENSUS_SUBJECTS];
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

static struct batch *list_at_once(const struct roll *roll)
{
    struct batch *rows = batch_new(roll->column_count);

    if (rows != NULL && roll->lister.list != NULL)
        roll->lister.list(roll->lister.context, rows);
    return rows;
}

static void start_round(struct roll *roll)
{
    pthread_mutex_lock(&roll->mutex);
    roll->started_round++;
    pthread_mutex_unlock(&roll->mutex);
    roll->listed = list_at_once(roll);
    if (roll->listed != NULL && roll->amender.amend != NULL)
        roll->listed = roll->amender.amend(roll->amender.context, roll->subject, roll->listed);
    if (roll->inspector != NULL && roll->inspector->start_listing != NULL)
        roll->inspector->start_listing(roll->inspector->context);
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
static bool end_round(struct roll *roll)
{
    struct batch *listed = roll->listed;

    roll->listed = NULL;
    pthread_mutex_lock(&roll->mutex);
    batch_release(roll->rows);
    roll->rows = roll->waiter_count > 0 && listed != NULL && !listed->failed ? batch_retain(listed) : NULL;
    roll->ended_round = roll->started_round;
    bool again = roll->scheduled = roll->waiter_count > 0 && roll->wanted_round > roll->ended_round;
    pthread_cond_broadcast(&roll->round_ended);
    pthread_mutex_unlock(&roll->mutex);
    batch_release(listed);
    return again;
}

static void take_turn(struct task *task)
{
    struct roll *roll = CONTAINER_OF(task, struct roll, task);

    if (roll->listed == NULL)
        start_round(roll);
    if ((roll->listed != NULL && roll->inspector != NULL && list_slice(roll->inspector, roll->listed)) ||
        end_round(roll))
        workers_defer(roll->workers, task);
}

/* A cancellation does not signal, so the wait is cut into short ones. */
static bool wait_locked(struct roll *roll, uint64_t round, struct deadline *deadline, struct error *error)
{
    while (roll->ended_round < round) {
        if (deadline != NULL && !deadline_check(deadline, error))
            return false;
        struct timespec until;
        clock_gettime(CLOCK_MONOTONIC, &until);
        until.tv_nsec += DEADLINE_CHECK_NS;
        until.tv_sec += until.tv_nsec / NS_PER_SECOND;
        until.tv_nsec %= NS_PER_SECOND;
        pthread_cond_timedwait(&roll->round_ended, &roll->mutex, &until);
    }
    return roll->rows != NULL || error_no_memory(error);
}

struct batch *census_take(struct census *census, enum census_subject subject, struct deadline *deadline,
                          struct error *error)
{
    struct roll *roll = &census->rolls[subject];

    pthread_mutex_lock(&roll->mutex);
    roll->waiter_count++;
    roll->wanted_round = roll->started_round + 1;
    if (!roll->scheduled)
        workers_post(roll->workers, &roll->task);
    roll->scheduled = true;
    struct batch *rows = wait_locked(roll, roll->wanted_round, deadline, error) ? batch_retain(roll->rows) : NULL;
    if (--roll->waiter_count == 0) {
        batch_release(roll->rows);
        roll->rows = NULL;
    }
    pthread_mutex_unlock(&roll->mutex);
    return rows;
}

struct census *census_new(struct workers *workers, const struct store_inspector *inspector, struct error *error)
{
    struct census *census = malloc(sizeof *census);
    pthread_condattr_t steady;

    if (census == NULL) {
        error_no_memory(error);
        return NULL;
    }
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    for (struct roll *roll = census->rolls; roll < census->rolls + CENSUS_SUBJECTS; roll++) {
        *roll = (struct roll){
            .workers = workers, .subject = (enum census_subject)(roll - census->rolls), .task.done = take_turn};
        pthread_mutex_init(&roll->mutex, NULL);
        pthread_cond_init(&roll->round_ended, &steady);
    }
    pthread_condattr_destroy(&steady);
    census->rolls[CENSUS_COLLECTIONS].inspector = inspector;
    census->rolls[CENSUS_COLLECTIONS].column_count = COLUMN_COUNT;
    census->rolls[CENSUS_FLOWS].column_count = FLOW_COLUMN_COUNT;
    census->rolls[CENSUS_CONNECTORS].column_count = CONNECTOR_COLUMN_COUNT;
    census->rolls[CENSUS_NODES].column_count = NODE_COLUMN_COUNT;
    return census;
}

void census_inspect(struct census *census, enum census_subject subject, struct census_lister lister)
{
    census->rolls[subject].lister = lister;
}

struct batch *census_list(struct census *census, enum census_subject subject)
{
    return list_at_once(&census->rolls[subject]);
}

void census_amend(struct census *census, struct census_amender amender)
{
    for (size_t i = 0; i < CENSUS_SUBJECTS; i++)
        census->rolls[i].amender = amender;
}

void census_free(struct census *census)
{
    for (size_t i = 0; census != NULL && i < CENSUS_SUBJECTS; i++) {
        struct roll *roll = &census->rolls[i];
        while (roll->scheduled)
            workers_wait(roll->workers);
        pthread_cond_destroy(&roll->round_ended);
        pthread_mutex_destroy(&roll->mutex);
    }
    free(census);
}
