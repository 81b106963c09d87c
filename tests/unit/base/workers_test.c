#include "base/workers.h"
#include "tests/unit/unit.h"

#include <poll.h>
#include <pthread.h>

#define THREAD_COUNT 3
#define TASK_COUNT 500

struct job {
    struct task task;
    pthread_barrier_t *meeting; /* or NULL */
    pthread_t ran_on, finished_on;
    int runs, finishes;
};

static void run_job(struct task *task)
{
    struct job *job = CONTAINER_OF(task, struct job, task);

    if (job->meeting != NULL)
        pthread_barrier_wait(job->meeting);
    job->ran_on = pthread_self();
    job->runs++;
}

static void finish_job(struct task *task)
{
    struct job *job = CONTAINER_OF(task, struct job, task);

    job->finished_on = pthread_self();
    job->finishes++;
}

static struct workers *start_workers(void)
{
    struct error error;
    struct workers *workers = workers_new(THREAD_COUNT, &error);

    REQUIRE(workers != NULL);
    return workers;
}

static bool is_readable(const struct workers *workers)
{
    return poll(&(struct pollfd){.fd = workers_descriptor(workers), .events = POLLIN}, 1, 0) == 1;
}

/* The first tasks end only if they all run at once. */
static void tasks_run_side_by_side_and_finish_on_the_loop(void)
{
    struct workers *workers = start_workers();
    struct job jobs[TASK_COUNT];
    pthread_barrier_t meeting;

    REQUIRE(pthread_barrier_init(&meeting, NULL, THREAD_COUNT) == 0);
    for (size_t i = 0; i < TASK_COUNT; i++) {
        jobs[i] = (struct job){{.run = run_job, .done = finish_job}, .meeting = i < THREAD_COUNT ? &meeting : NULL};
        workers_submit(workers, &jobs[i].task);
    }
    CU_ASSERT(workers_busy(workers));
    workers_free(workers);
    for (size_t i = 0; i < TASK_COUNT; i++) {
        EXPECT(jobs[i].runs == 1 && !pthread_equal(jobs[i].ran_on, pthread_self()), "task %zu", i);
        EXPECT(jobs[i].finishes == 1 && pthread_equal(jobs[i].finished_on, pthread_self()), "task %zu", i);
    }
    pthread_barrier_destroy(&meeting);
}

static void deferred_and_posted_tasks_finish_without_running(void)
{
    struct workers *workers = start_workers();
    struct job deferred = {.task = {.run = run_job, .done = finish_job}};
    struct job posted = deferred;

    workers_defer(workers, &deferred.task);
    CU_ASSERT(workers_has_deferred(workers) && !is_readable(workers));
    workers_post(workers, &posted.task);
    CU_ASSERT(is_readable(workers) && deferred.finishes + posted.finishes == 0);
    CU_ASSERT(!workers_poll(workers));
    CU_ASSERT(deferred.finishes == 1 && posted.finishes == 1 && deferred.runs + posted.runs == 0);
    CU_ASSERT(!is_readable(workers) && !workers_busy(workers));
    workers_free(workers);
}

UNIT_MAIN(UNIT_TEST(tasks_run_side_by_side_and_finish_on_the_loop),
          UNIT_TEST(deferred_and_posted_tasks_finish_without_running))
