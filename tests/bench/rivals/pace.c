#include "tests/bench/rivals/pace.h"

#include "base/clock.h"
#include "tests/bench/meter.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>

#define PAUSE_NS NS_PER_MS /* before a single row, and between the batches of a steady flow */
#define WARM_UP_SHARE 10   /* the first tenth of the rows is left out */

/* Sends every row, and notes the moment from which each is timed. */
typedef bool send_fn(struct feed *feed, int64_t *starts_ns, struct error *error);

struct cores {
    cpu_set_t all, client, server;
};

struct ticks *pace_new_ticks(size_t count)
{
    struct ticks *ticks = ticks_new(count);

    for (size_t i = 0; ticks != NULL && i < count; i++)
        ticks->items[i].size = (int32_t)i;
    return ticks;
}

static bool send_singly(struct feed *feed, int64_t *starts_ns, struct error *error)
{
    while (feed->sent < feed->work->ticks->count) {
        feed_poll(NULL, 0, PAUSE_NS);
        starts_ns[feed->sent] = clock_steady_ns();
        if (!feed_next(feed, 1, error) || !feed_drain(feed, error))
            return false;
    }
    return true;
}

/* A batch of the rows that are due goes once there is room, and either it is full or the pause is over. */
static bool send_steadily(struct feed *feed, int64_t *starts_ns, struct error *error)
{
    size_t count = feed->work->ticks->count, due = 0;
    double gap_ns = (double)NS_PER_SECOND / feed->work->rows_per_second;
    int64_t first_ns = clock_steady_ns(), sent_ns = first_ns;

    while (feed->sent < count) {
        int64_t now_ns = clock_steady_ns(), wait_ns = NS_PER_SECOND;

        for (; due < count && (starts_ns[due] = first_ns + (int64_t)((double)due * gap_ns)) <= now_ns;)
            due++;
        if (feed->work->type->has_room(feed)) {
            wait_ns =
                due - feed->sent >= BATCH_ROWS ? 0 : MAX(MAX(sent_ns + PAUSE_NS, starts_ns[feed->sent]) - now_ns, 0);
            if (wait_ns == 0 && !feed_next(feed, MIN(due - feed->sent, BATCH_ROWS), error))
                return false;
            sent_ns = wait_ns == 0 ? now_ns : sent_ns;
        }
        if (!feed_receive(feed, wait_ns, error))
            return false;
    }
    return feed_drain(feed, error);
}

static int compare_times(const void *a, const void *b)
{
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;

    return (left > right) - (left < right);
}

static bool time_rows(struct feed *feed, send_fn *send, int64_t *times_ns, struct score *score, struct error *error)
{
    size_t count = feed->work->ticks->count, first = count / WARM_UP_SHARE, timed = count - first;
    struct meter meter = meter_start(feed->server);

    feed->arrivals_ns = times_ns + count;
    if (!send(feed, times_ns, error))
        return false;
    *score = meter_stop(&meter, count);
    for (size_t i = 0; i < timed; i++)
        times_ns[i] = feed->arrivals_ns[first + i] - times_ns[first + i];
    qsort(times_ns, timed, sizeof *times_ns, compare_times);
    size_t middle = timed / 2, high = timed * 99 / 100;
    score->figures[PACE_MEDIAN] = (double)times_ns[middle] / 1000;
    score->figures[PACE_99TH] = (double)times_ns[high] / 1000;
    return true;
}

static bool move_to(const cpu_set_t *cores, struct error *error)
{
    return sched_setaffinity(0, sizeof *cores, cores) == 0 ||
           error_set(error, ERROR_UNAVAILABLE, "cannot choose cores: %s", strerror(errno));
}

/* "apart" gives the client the first core and the server the rest; "together" gives both the first; "any" all. */
static bool choose_cores(struct cores *cores, const char *placement, struct error *error)
{
    bool apart = strcmp(placement, "apart") == 0;
    int first = 0;

    if (sched_getaffinity(0, sizeof cores->all, &cores->all) != 0)
        return error_set(error, ERROR_UNAVAILABLE, "cannot list the cores: %s", strerror(errno));
    cores->client = cores->server = cores->all;
    if (strcmp(placement, "any") == 0 || CPU_COUNT(&cores->all) == 1)
        return true;
    while (!CPU_ISSET(first, &cores->all))
        first++;
    CPU_CLR(first, &cores->server);
    CPU_XOR(&cores->client, &cores->all, &cores->server);
    cores->server = apart ? cores->server : cores->client;
    return apart || strcmp(placement, "together") == 0 ||
           error_set(error, ERROR_INVALID, "cores must be apart, together or any");
}

/* The server inherits the cores that this process has as it starts it. */
static bool run(const struct feed_work *work, send_fn *send, const char *placement, const struct bench_options *options,
                struct score *score, struct error *error)
{
    struct cores cores;
    struct feed feed;

    if (!choose_cores(&cores, placement, error) || !move_to(&cores.server, error))
        return false;
    int64_t *times_ns = calloc(2 * work->ticks->count, sizeof *times_ns);
    if (times_ns == NULL)
        return error_no_memory(error);
    bool succeeded = feed_start(&feed, work, options, error) && move_to(&cores.client, error) &&
                     time_rows(&feed, send, times_ns, score, error);
    succeeded = feed_finish(&feed, succeeded, error);
    free(times_ns);
    return succeeded && move_to(&cores.all, error);
}

bool pace_singly(const void *work, const struct bench_options *options, struct score *score, struct error *error)
{
    return run(work, send_singly, bench_setting(options, "cores", "apart"), options, score, error);
}

bool pace_steadily(const void *work, const struct bench_options *options, struct score *score, struct error *error)
{
    return run(work, send_steadily, "any", options, score, error);
}
