/* Very many connections on one collection: the time from sending a write until the last of them has its row. */
#include "base/clock.h"
#include "sim/failure.h"
#include "tests/bench/served.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#define DEFAULT_CONNECTIONS 5000
#define CLIENT_DESCRIPTORS 3
#define SPARE_DESCRIPTORS 64
#define SINGLE_WRITES 10 /* in a round */
#define BURST_WRITES 200
#define MAX_EVENTS 256

struct watcher {
    struct fanout *fanout;
    struct weir_client *client;
    struct weir_collection *collection;
    int64_t next_serial;
};

struct fanout {
    struct served served;
    int poller;
    size_t count;
    struct watcher *watchers;
    int64_t written;
    size_t delivered; /* rows that came in their turn */
    size_t resets, strays;
};

static void on_push(struct weir_collection *collection, const struct weir_push *push, void *context)
{
    struct watcher *watcher = context;

    (void)collection;
    watcher->fanout->resets += push->reset;
    for (size_t i = 0; i < push->change_count; i++) {
        bool in_turn = weir_row_integer(weir_push_change(push, i)->row, "serial") == watcher->next_serial++;
        *(in_turn ? &watcher->fanout->delivered : &watcher->fanout->strays) += 1;
    }
}

static bool follow(const struct fanout *fanout, struct weir_client *client, struct error *error)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = client};

    return epoll_ctl(fanout->poller, EPOLL_CTL_ADD, weir_client_descriptor(client), &event) == 0 ||
           error_set(error, ERROR_UNAVAILABLE, "cannot poll a client: %s", strerror(errno));
}

static bool connect_watcher(struct fanout *fanout, struct watcher *watcher, struct error *error)
{
    const struct weir_query query = {.sql = "SELECT * FROM news"};
    const struct weir_collection_options options = {.on_push = on_push, .context = watcher, .discard_rows = true};
    struct weir_error cause;

    watcher->fanout = fanout;
    if ((watcher->client = weir_client_connect(weir_client_server(fanout->served.client)->address, NULL, &cause)) ==
            NULL ||
        (watcher->collection = weir_collection_open(watcher->client, &query, &options, &cause)) == NULL)
        return failure_take(error, &cause);
    return follow(fanout, watcher->client, error) && bench_check_signals(error);
}

static bool receive_all(struct fanout *fanout, struct error *error)
{
    int64_t start_ns = clock_steady_ns();
    struct epoll_event events[MAX_EVENTS];
    struct weir_error cause;

    while (fanout->delivered < (size_t)fanout->written * fanout->count) {
        for (int i = epoll_wait(fanout->poller, events, MAX_EVENTS, 1000); i-- > 0;) {
            if (!weir_client_process(events[i].data.ptr, &cause))
                return failure_take(error, &cause);
        }
        if (fanout->strays > 0 || fanout->resets != fanout->count)
            return error_set(error, ERROR_INVALID, "a connection got a row out of turn, or a second reset");
        if (bench_seconds_since(start_ns) > MAX_SILENCE_S)
            return error_set(error, ERROR_UNAVAILABLE, "stalled with %zu rows delivered", fanout->delivered);
    }
    return bench_check_signals(error);
}

/* Sends the writes without waiting for one another. One that fails leaves the rows short, and so stalls. */
static bool time_writes(struct fanout *fanout, size_t count, double *ms, struct error *error)
{
    int64_t start_ns = clock_steady_ns();
    struct weir_error cause;

    for (size_t i = 0; i < count; i++) {
        const struct weir_value serial = weir_integer(fanout->written++);
        const struct weir_query query = {"INSERT INTO news (serial, headline) VALUES (?, 'KODK rises')", &serial,
                                         .parameter_count = 1};
        struct weir_request *request = weir_request_query(fanout->served.client, &query, &cause);
        if (request == NULL)
            return failure_take(error, &cause);
        weir_request_free(request);
    }
    if (!receive_all(fanout, error))
        return false;
    *ms = bench_seconds_since(start_ns) * 1000;
    return true;
}

static bool run_rounds(struct fanout *fanout, size_t rounds, struct error *error)
{
    printf("fanout: %zu connections on one collection, in milliseconds from a write until the last has its row\n"
           "  One thread of this program reads them all, and checks that each gets every row in order.\n\n"
           "  %-8s %17s %17s %11d at once\n",
           fanout->count, "round", "a write, median", "highest", BURST_WRITES);
    for (size_t round = 0; round < rounds; round++) {
        double singles[SINGLE_WRITES] = {0}, burst = 0;

        for (size_t i = 0; i < SINGLE_WRITES; i++) {
            if (!time_writes(fanout, 1, &singles[i], error))
                return false;
        }
        if (!time_writes(fanout, BURST_WRITES, &burst, error))
            return false;
        struct summary single = bench_summarize(singles, SINGLE_WRITES);
        printf("  %-8zu %17.1f %17.1f %19.1f\n", round + 1, single.median, single.highest, burst);
    }
    return true;
}

static bool check_shared(const struct fanout *fanout, struct error *error)
{
    int64_t subscribers = 0;

    return served_check_incremental(&fanout->served, 1, error) &&
           served_sql(&fanout->served, "SELECT subscribers FROM weir_collections", &subscribers, error) &&
           (subscribers == (int64_t)fanout->count ||
            error_set(error, ERROR_INVALID, "the collection does not have every connection as a subscriber"));
}

static bool measure(struct fanout *fanout, const struct bench_options *options, struct error *error)
{
    bool succeeded = bench_allow_descriptors(fanout->count * CLIENT_DESCRIPTORS + SPARE_DESCRIPTORS, error) &&
                     served_start(&fanout->served, options, NULL, error) &&
                     served_sql(&fanout->served, "CREATE STREAM news (serial LONG, headline TEXT)", NULL, error) &&
                     follow(fanout, fanout->served.client, error);

    for (size_t i = 0; succeeded && i < fanout->count; i++)
        succeeded = connect_watcher(fanout, &fanout->watchers[i], error);
    if (!succeeded || !run_rounds(fanout, options->rounds, error) || !check_shared(fanout, error))
        return false;
    printf("\n  every connection got all %zu changes\n", fanout->delivered / fanout->count);
    return true;
}

static bool run(const struct bench_options *options, struct error *error)
{
    struct fanout fanout = {.count = options->connections ? options->connections : DEFAULT_CONNECTIONS};

    if ((fanout.watchers = calloc(fanout.count, sizeof *fanout.watchers)) == NULL)
        return error_no_memory(error);
    fanout.poller = epoll_create1(EPOLL_CLOEXEC);
    bool succeeded = fanout.poller >= 0 ? measure(&fanout, options, error)
                                        : error_set(error, ERROR_UNAVAILABLE, "cannot poll: %s", strerror(errno));
    for (size_t i = 0; i < fanout.count; i++) {
        weir_client_close(fanout.watchers[i].client);
        weir_collection_close(fanout.watchers[i].collection);
    }
    if (fanout.poller >= 0)
        close(fanout.poller);
    free(fanout.watchers);
    return served_stop(&fanout.served, succeeded ? error : NULL) && succeeded;
}

const struct benchmark fanout_benchmark = {.name = "fanout", .run = run};
