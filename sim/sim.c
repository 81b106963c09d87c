/* The thread that paces a feeder, and its controls. */
#include "sim/failure.h"
#include "sim/feeder.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct sim {
    /* These belong to the thread while there is one, and otherwise to the owner. */
    struct weir_client *client;
    struct feeder feeder;
    bool failed;
    struct error error;
    bool (*owner_should_stop)(void *context); /* during sim_open */
    void *context;

    pthread_t thread;
    bool has_thread;

    int wake, ended; /* eventfds: to the thread, and from it */
    atomic_bool stopping, closing;
    pthread_mutex_t mutex; /* for the two below */
    double rate;
    struct sim_counters counters;
};

/* ---- The thread */

/* Publishes the counters, and returns the rate that is wanted now. */
static double exchange(struct sim *sim)
{
    sim->feeder.counters.retrying = feeder_is_retrying(&sim->feeder);
    pthread_mutex_lock(&sim->mutex);
    sim->counters = sim->feeder.counters;
    double rate = sim->rate;
    pthread_mutex_unlock(&sim->mutex);
    return rate;
}

/* Sleeps until the server or a control has news, or the time is up, and takes that news. Only the producer needs the
 * server from here on, so a lost connection is left for it to mend or report. */
static void attend(struct sim *sim, int timeout_ms)
{
    struct pollfd watched[] = {{.fd = weir_client_descriptor(sim->client), .events = POLLIN},
                               {.fd = sim->wake, .events = POLLIN}};
    eventfd_t wakes = 0;

    poll(watched, COUNT_OF(watched), timeout_ms);
    if (watched[1].revents != 0)
        eventfd_read(sim->wake, &wakes);
    if (watched[0].revents != 0)
        weir_client_process(sim->client, NULL);
}

/* Waits until every row sent is acknowledged. A stop does not wait for a server that is away. */
static bool drain(struct sim *sim, struct error *error)
{
    bool pending = false;

    while (feeder_push(&sim->feeder, &pending, error)) {
        if (!pending)
            return true;
        exchange(sim);
        if (atomic_load(&sim->closing) || (atomic_load(&sim->stopping) && feeder_is_retrying(&sim->feeder)))
            return error_set(error, ERROR_UNAVAILABLE, "stopped before the server acknowledged the last rows");
        attend(sim, -1);
    }
    return false;
}

static bool feed(struct sim *sim, struct error *error)
{
    struct feeder *feeder = &sim->feeder;
    struct pace pace = pace_new(0, clock_steady_ns());

    while (!atomic_load(&sim->stopping)) {
        size_t ready = 0;

        if ((feeder->run.row_count == 0 && !drain(sim, error)) || !feeder_prepare(feeder, &ready, error))
            return false;
        if (ready == 0 || atomic_load(&sim->stopping))
            break;
        double rate = exchange(sim);
        size_t due =
            pace_due(&pace, feeder->counters.live || rate == 0 ? rate : SIM_RATE_MAX, clock_steady_ns(), ready);
        int timeout_ms = feeder_has_room(feeder) ? pace_wait_ms(&pace) : -1;
        if (due > 0 && feeder_has_room(feeder)) {
            if (!feeder_send(feeder, due, error))
                return false;
            pace_spend(&pace, due);
            timeout_ms = 0;
        }
        attend(sim, timeout_ms);
    }
    return drain(sim, error);
}

static void *run_thread(void *argument)
{
    struct sim *sim = argument;

    sim->failed = sim->failed || !feed(sim, &sim->error);
    exchange(sim);
    eventfd_write(sim->ended, 1);
    return NULL;
}

/* ---- Controls */

bool sim_start(struct sim *sim, struct weir_error *error)
{
    struct error failure;
    sigset_t all, before;

    if (sim->has_thread) {
        error_fill(&failure, ERROR_CONFLICT, "the generator is already started");
        return report_failure(error, &failure);
    }
    atomic_store(&sim->stopping, false);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int status = pthread_create(&sim->thread, NULL, run_thread, sim);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    sim->has_thread = status == 0;
    if (sim->has_thread)
        return true;
    error_fill(&failure, ERROR_UNAVAILABLE, "cannot start the generator's thread: %s", strerror(status));
    return report_failure(error, &failure);
}

void sim_set_rate(struct sim *sim, double rate)
{
    pthread_mutex_lock(&sim->mutex);
    sim->rate = rate > 0 ? rate : 0;
    pthread_mutex_unlock(&sim->mutex);
    eventfd_write(sim->wake, 1);
}

void sim_stop(struct sim *sim)
{
    int interrupted_errno = errno;

    atomic_store(&sim->stopping, true);
    eventfd_write(sim->wake, 1);
    errno = interrupted_errno;
}

enum sim_state sim_wait(struct sim *sim, int timeout_ms, struct weir_error *error)
{
    struct pollfd ended = {.fd = sim->ended, .events = POLLIN};
    eventfd_t count = 0;

    if (sim->has_thread) {
        if (poll(&ended, 1, timeout_ms) <= 0)
            return SIM_RUNNING;
        eventfd_read(sim->ended, &count);
        pthread_join(sim->thread, NULL);
        sim->has_thread = false;
    }
    if (!sim->failed)
        return SIM_ENDED;
    report_copy(error, &sim->error);
    return SIM_FAILED;
}

void sim_read_counters(struct sim *sim, struct sim_counters *counters)
{
    pthread_mutex_lock(&sim->mutex);
    *counters = sim->counters;
    pthread_mutex_unlock(&sim->mutex);
}

/* ---- Opening and closing */

static bool should_stop(void *context)
{
    struct sim *sim = context;

    return sim->owner_should_stop != NULL && sim->owner_should_stop(sim->context);
}

static bool set_up(struct sim *sim, const struct sim_options *options, struct error *error)
{
    const struct weir_client_options connecting = {.name = "weir sim",
                                                   .should_stop = should_stop,
                                                   .context = sim,
                                                   .ca_file = options->ca_file,
                                                   .token = options->token};
    const struct generator_type *type = generator_find(options, error);
    struct weir_error cause;

    if (type == NULL)
        return false;
    sim->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    sim->ended = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (sim->wake < 0 || sim->ended < 0)
        return error_set(error, ERROR_UNAVAILABLE, "cannot make an event descriptor: %s", strerror(errno));
    sim->client = weir_client_connect(options->servers, &connecting, &cause);
    if (sim->client == NULL)
        return failure_take(error, &cause);
    return feeder_open(&sim->feeder, type, options, sim->client, error);
}

struct sim *sim_open(const struct sim_options *options, struct weir_error *error)
{
    struct sim *sim = malloc(sizeof *sim);
    struct error failure;

    if (sim == NULL) {
        error_no_memory(&failure);
        return report_null(error, &failure);
    }
    *sim = (struct sim){.owner_should_stop = options->should_stop,
                        .context = options->context,
                        .wake = -1,
                        .ended = -1,
                        .mutex = PTHREAD_MUTEX_INITIALIZER,
                        .rate = options->rate > 0 ? options->rate : SIM_DEFAULT_RATE};
    if (!set_up(sim, options, &failure)) {
        sim_close(sim);
        return report_null(error, &failure);
    }
    if (options->rate <= 0 && sim->feeder.type->natural_rate != NULL)
        sim->rate = sim->feeder.type->natural_rate(sim->feeder.generator);
    sim->owner_should_stop = NULL;
    sim->counters = sim->feeder.counters;
    return sim;
}

const char *sim_target(const struct sim *sim)
{
    return sim->feeder.target_name.bytes;
}

void sim_close(struct sim *sim)
{
    if (sim == NULL)
        return;
    if (sim->has_thread) {
        atomic_store(&sim->closing, true);
        sim_stop(sim);
        pthread_join(sim->thread, NULL);
    }
    feeder_close(&sim->feeder);
    weir_client_close(sim->client);
    if (sim->wake >= 0)
        close(sim->wake);
    if (sim->ended >= 0)
        close(sim->ended);
    pthread_mutex_destroy(&sim->mutex);
    free(sim);
}
