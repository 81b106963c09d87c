#include "base/workers.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

/* Long reads must not take the processor from the loop and the disk writer. */
#define WORKER_NICENESS 5

struct workers {
    int wake_fd;
    struct list deferred; /* loop thread only */
    size_t submitted;     /* loop thread only */

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t work_arrived;
    struct list waiting;
    struct list finished;
    eventfd_t unread_wakes; /* written to wake_fd, or about to be */
    size_t waiting_count;
    size_t ran_count; /* of `finished` */
    size_t idle_count;
    bool stopping;
    size_t thread_count;
    size_t max_threads;
    pthread_t threads[];
};

/* The loop is woken once the mutex is free: on the same core it would otherwise run only to block on that. */
static void finish_and_unlock(struct workers *workers, struct task *task)
{
    int wake_fd = workers->wake_fd;
    bool wakes = list_empty(&workers->finished);

    workers->unread_wakes += wakes;
    list_append(&workers->finished, &task->link);
    pthread_mutex_unlock(&workers->mutex);
    if (wakes)
        eventfd_write(wake_fd, 1);
}

static void *work(void *context)
{
    struct workers *workers = context;

    setpriority(PRIO_PROCESS, (id_t)gettid(), getpriority(PRIO_PROCESS, 0) + WORKER_NICENESS);
    pthread_mutex_lock(&workers->mutex);
    while (!workers->stopping) {
        struct list *link = list_shift(&workers->waiting);
        if (link == NULL) {
            pthread_cond_wait(&workers->work_arrived, &workers->mutex);
            continue;
        }
        struct task *task = CONTAINER_OF(link, struct task, link);
        workers->waiting_count--;
        workers->idle_count--;
        pthread_mutex_unlock(&workers->mutex);
        task->run(task);
        pthread_mutex_lock(&workers->mutex);
        workers->idle_count++;
        workers->ran_count++;
        finish_and_unlock(workers, task);
        pthread_mutex_lock(&workers->mutex);
    }
    pthread_mutex_unlock(&workers->mutex);
    return NULL;
}

static int add_thread_locked(struct workers *workers)
{
    int status = pthread_create(&workers->threads[workers->thread_count], NULL, work, workers);

    if (status == 0) {
        workers->thread_count++;
        workers->idle_count++;
    }
    return status;
}

struct workers *workers_new(size_t max_threads, struct error *error)
{
    struct workers *workers = calloc(1, sizeof *workers + max_threads * sizeof(pthread_t));

    if (workers == NULL) {
        error_no_memory(error);
        return NULL;
    }
    workers->max_threads = max_threads;
    list_init(&workers->deferred);
    list_init(&workers->waiting);
    list_init(&workers->finished);
    pthread_mutex_init(&workers->mutex, NULL);
    pthread_cond_init(&workers->work_arrived, NULL);
    workers->wake_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    pthread_mutex_lock(&workers->mutex);
    int status = workers->wake_fd < 0 ? errno : add_thread_locked(workers); /* with one, a task can always run */
    pthread_mutex_unlock(&workers->mutex);
    if (status == 0)
        return workers;
    error_set(error, ERROR_UNAVAILABLE, "cannot start a thread: %s", strerror(status));
    workers_free(workers);
    return NULL;
}

int workers_descriptor(const struct workers *workers)
{
    return workers->wake_fd;
}

void workers_submit(struct workers *workers, struct task *task)
{
    workers->submitted++;
    pthread_mutex_lock(&workers->mutex);
    list_append(&workers->waiting, &task->link);
    if (++workers->waiting_count > workers->idle_count && workers->thread_count < workers->max_threads)
        add_thread_locked(workers);
    pthread_mutex_unlock(&workers->mutex);
    pthread_cond_signal(&workers->work_arrived);
}

void workers_defer(struct workers *workers, struct task *task)
{
    list_append(&workers->deferred, &task->link);
}

void workers_post(struct workers *workers, struct task *task)
{
    pthread_mutex_lock(&workers->mutex);
    finish_and_unlock(workers, task);
}

static void read_wakes_locked(struct workers *workers)
{
    eventfd_t count = 0;

    if (workers->unread_wakes > 0 && eventfd_read(workers->wake_fd, &count) == 0)
        workers->unread_wakes -= count;
}

bool workers_poll(struct workers *workers)
{
    struct list ready;

    list_init(&ready);
    list_splice(&ready, &workers->deferred);
    pthread_mutex_lock(&workers->mutex);
    read_wakes_locked(workers);
    list_splice(&ready, &workers->finished);
    workers->submitted -= workers->ran_count;
    workers->ran_count = 0;
    pthread_mutex_unlock(&workers->mutex);
    for (struct list *link; (link = list_shift(&ready)) != NULL;) {
        struct task *task = CONTAINER_OF(link, struct task, link);
        task->done(task);
    }
    return workers_has_deferred(workers);
}

bool workers_has_deferred(const struct workers *workers)
{
    return !list_empty(&workers->deferred);
}

bool workers_busy(const struct workers *workers)
{
    return workers->submitted > 0 || workers_has_deferred(workers);
}

/* Returns whether a task has finished: a wake can come after the poll that took its task. */
static bool await_wake(struct workers *workers)
{
    poll(&(struct pollfd){.fd = workers->wake_fd, .events = POLLIN}, 1, -1);
    pthread_mutex_lock(&workers->mutex);
    bool finished = !list_empty(&workers->finished);
    if (!finished)
        read_wakes_locked(workers);
    pthread_mutex_unlock(&workers->mutex);
    return finished;
}

void workers_wait(struct workers *workers)
{
    while (!workers_has_deferred(workers) && !await_wake(workers))
        continue;
    workers_poll(workers);
}

void workers_free(struct workers *workers)
{
    if (workers == NULL)
        return;
    while (workers_busy(workers))
        workers_wait(workers);
    pthread_mutex_lock(&workers->mutex);
    workers->stopping = true;
    pthread_cond_broadcast(&workers->work_arrived);
    pthread_mutex_unlock(&workers->mutex);
    for (size_t i = 0; i < workers->thread_count; i++)
        pthread_join(workers->threads[i], NULL);
    while (workers->unread_wakes > 0) { /* a thread that has posted may still be about to write */
        poll(&(struct pollfd){.fd = workers->wake_fd, .events = POLLIN}, 1, -1);
        read_wakes_locked(workers);
    }
    if (workers->wake_fd >= 0)
        close(workers->wake_fd);
    pthread_cond_destroy(&workers->work_arrived);
    pthread_mutex_destroy(&workers->mutex);
    free(workers);
}
