/* Weir as a feed: a producer, and a collection for each symbol whose client reads the rows and keeps none. */
#include "sim/failure.h"
#include "tests/bench/feed.h"
#include "tests/bench/served.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

#define MAX_EVENTS 64
#define DESCRIPTORS_PER_CLIENT 3

struct subscriber {
    struct feed *feed;
    size_t symbol;
    struct weir_client *own_client;
    struct weir_collection *collection;
};

struct state {
    struct served served;
    struct weir_producer *producer;
    int poller; /* of all clients, if there are several */
    struct weir_error failure;
    struct subscriber subscribers[SYMBOL_COUNT];
    struct weir_value batch[BATCH_ROWS * FIELD_COUNT];
};

static void on_push(struct weir_collection *collection, const struct weir_push *push, void *context)
{
    const struct subscriber *subscriber = context;
    struct feed *feed = subscriber->feed;

    (void)collection;
    if (push->reset) {
        feed->delivered -= (size_t)feed->subscribers[subscriber->symbol].rows;
        feed->subscribers[subscriber->symbol].rows = feed->subscribers[subscriber->symbol].shares = 0;
    }
    for (size_t i = 0; i < push->change_count; i++)
        feed_deliver(feed, subscriber->symbol, weir_row_at(weir_push_change(push, i)->row, SIZE_COLUMN).integer);
}

static void on_error(struct weir_collection *collection, const struct weir_error *error, void *context)
{
    const struct subscriber *subscriber = context;
    struct state *state = subscriber->feed->state;

    (void)collection;
    state->failure = *error;
}

static bool follow(const struct state *state, struct weir_client *client, struct error *error)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = client};

    return epoll_ctl(state->poller, EPOLL_CTL_ADD, weir_client_descriptor(client), &event) == 0 ||
           error_set(error, ERROR_UNAVAILABLE, "cannot poll a client: %s", strerror(errno));
}

static bool connect_subscribers(struct state *state, size_t count, struct error *error)
{
    struct weir_error cause;

    if (!bench_allow_descriptors(DESCRIPTORS_PER_CLIENT * count + 100, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        if ((state->subscribers[i].own_client = weir_client_connect(state->served.address, NULL, &cause)) == NULL)
            return failure_take(error, &cause);
        if (!follow(state, state->subscribers[i].own_client, error))
            return false;
    }
    return follow(state, state->served.client, error);
}

static bool subscribe(struct feed *feed, size_t symbol, struct weir_error *error)
{
    struct state *state = feed->state;
    struct subscriber *subscriber = &state->subscribers[symbol];
    size_t connections = feed->work->connections;
    const struct weir_value name = weir_text(feed->work->ticks->ticker.symbols[symbol]);
    const struct weir_query query = {
        .sql = "SELECT * FROM ticks WHERE symbol = ?", .parameters = &name, .parameter_count = 1};
    const struct weir_collection_options options = {.on_push = on_push,
                                                    .on_error = on_error,
                                                    .context = subscriber,
                                                    .discard_rows = true,
                                                    .durable = feed->work->durable};

    subscriber->feed = feed;
    subscriber->symbol = symbol;
    subscriber->collection =
        weir_collection_open(connections ? state->subscribers[symbol % connections].own_client : state->served.client,
                             &query, &options, error);
    return subscriber->collection != NULL;
}

static bool open_feed(struct feed *feed, const struct bench_options *options, struct error *error)
{
    struct state *state = feed->state;
    const struct feed_work *work = feed->work;
    struct weir_error cause;

    state->poller = epoll_create1(EPOLL_CLOEXEC);
    if (work->running != NULL)
        state->served = *work->running;
    else if (!served_start(&state->served, options, NULL, error))
        return false;
    if (!served_sql(&state->served, CREATE_TICKS, NULL, error) ||
        (work->by_symbol && !served_sql(&state->served, INDEX_BY_SYMBOL, NULL, error)) ||
        (work->connections > 0 && !connect_subscribers(state, work->connections, error)))
        return false;
    feed->server = state->served.process;
    for (size_t i = 0; i < SYMBOL_COUNT; i++) {
        if (!subscribe(feed, i, &cause))
            return failure_take(error, &cause);
    }
    return ticks_open_producer(state->served.client, &state->producer, &cause) || failure_take(error, &cause);
}

static bool has_room(const struct feed *feed)
{
    const struct state *state = feed->state;

    return weir_producer_has_room(state->producer);
}

static bool send_batch(struct feed *feed, const struct tick *ticks, size_t count, struct error *error)
{
    struct state *state = feed->state;
    struct weir_error cause;

    for (size_t i = 0; i < count; i++)
        ticker_fill_row(&feed->work->ticks->ticker, &ticks[i], &state->batch[i * FIELD_COUNT]);
    return (weir_producer_add(state->producer, state->batch, count, &cause) &&
            weir_producer_send(state->producer, &cause)) ||
           failure_take(error, &cause);
}

static bool serve_one(struct weir_client *client, int64_t timeout_ns, struct weir_error *error)
{
    struct pollfd readable = {.fd = weir_client_descriptor(client), .events = POLLIN};

    if (timeout_ns % NS_PER_MS == 0)
        return weir_client_wait(client, (int)(timeout_ns / NS_PER_MS), error);
    feed_poll(&readable, 1, timeout_ns);
    return weir_client_process(client, error);
}

static bool serve_many(int poller, int64_t timeout_ns, struct weir_error *error)
{
    struct epoll_event events[MAX_EVENTS];

    for (int i = epoll_wait(poller, events, MAX_EVENTS, (int)(timeout_ns / NS_PER_MS)); i-- > 0;) {
        if (!weir_client_process(events[i].data.ptr, error))
            return false;
    }
    return true;
}

static bool receive(struct feed *feed, int64_t timeout_ns, struct error *error)
{
    struct state *state = feed->state;
    bool served = feed->work->connections ? serve_many(state->poller, timeout_ns, &state->failure)
                                          : serve_one(state->served.client, timeout_ns, &state->failure);

    /* With nothing left to send, this only asks whether the producer has failed. */
    if (!served || state->failure.code != WEIR_OK || !weir_producer_send(state->producer, &state->failure))
        return failure_take(error, &state->failure);
    feed->acknowledged = weir_producer_receipt(state->producer)->accepted;
    return ticks_check_receipt(state->producer, error);
}

static bool count_rows(struct feed *feed, int64_t *stored, struct error *error)
{
    const struct state *state = feed->state;

    return served_sql(&state->served, "SELECT count(*) FROM ticks", stored, error);
}

static bool close_feed(struct feed *feed, struct error *error)
{
    struct state *state = feed->state;

    weir_producer_close(state->producer);
    for (size_t i = 0; i < SYMBOL_COUNT; i++) {
        weir_collection_close(state->subscribers[i].collection);
        weir_client_close(state->subscribers[i].own_client);
    }
    close(state->poller);
    return feed->work->running != NULL || served_stop(&state->served, error);
}

const struct feed_type weir_feed = {sizeof(struct state), open_feed, has_room, send_batch, receive,
                                    count_rows,           close_feed};
