#include "tests/bench/feed.h"

#include "base/clock.h"
#include "tests/bench/meter.h"

#include <inttypes.h>
#include <stdlib.h>

void feed_deliver(struct feed *feed, size_t symbol, int64_t size)
{
    feed->delivered++;
    if (symbol < SYMBOL_COUNT) {
        feed->subscribers[symbol].rows++;
        feed->subscribers[symbol].shares += size;
    }
    if (feed->arrivals_ns != NULL && (uint64_t)size < feed->work->ticks->count)
        feed->arrivals_ns[size] = clock_steady_ns();
}

void feed_poll(struct pollfd *descriptors, size_t count, int64_t timeout_ns)
{
    const struct timespec timeout = {timeout_ns / NS_PER_SECOND, timeout_ns % NS_PER_SECOND};

    for (size_t i = 0; i < count; i++)
        descriptors[i].revents = 0;
    ppoll(descriptors, count, &timeout, NULL);
}

bool feed_start(struct feed *feed, const struct feed_work *work, const struct bench_options *options,
                struct error *error)
{
    *feed = (struct feed){.work = work, .state = calloc(1, work->type->state_size)};
    if (feed->state == NULL)
        return error_no_memory(error);
    bool opened = work->type->open(feed, options, error);
    feed->moved_ns = clock_steady_ns();
    return opened;
}

bool feed_next(struct feed *feed, size_t count, struct error *error)
{
    feed->sent += count;
    return feed->work->type->send(feed, &feed->work->ticks->items[feed->sent - count], count, error);
}

bool feed_receive(struct feed *feed, int64_t timeout_ns, struct error *error)
{
    if (!feed->work->type->receive(feed, timeout_ns, error))
        return false;
    if (feed->acknowledged + feed->delivered != feed->moves) {
        feed->moves = feed->acknowledged + feed->delivered;
        feed->moved_ns = clock_steady_ns();
    }
    if (bench_seconds_since(feed->moved_ns) > MAX_SILENCE_S)
        return error_set(error, ERROR_UNAVAILABLE, "stalled with %zu rows acknowledged and %zu delivered",
                         feed->acknowledged, feed->delivered);
    return bench_check_signals(error);
}

bool feed_drain(struct feed *feed, struct error *error)
{
    while (feed->acknowledged < feed->sent || feed->delivered < feed->sent) {
        if (!feed_receive(feed, NS_PER_SECOND, error))
            return false;
    }
    return true;
}

/* The query also lets any surplus row arrive before the subscribers are counted. */
static bool check_counts(struct feed *feed, struct error *error)
{
    const struct ticks *ticks = feed->work->ticks;
    int64_t stored = 0;

    if (!feed->work->type->count(feed, &stored, error) || !feed_receive(feed, 0, error))
        return false;
    if (stored != (int64_t)ticks->count || feed->acknowledged != ticks->count || feed->delivered != ticks->count)
        return error_set(error, ERROR_INVALID,
                         "of %zu rows, %" PRId64 " are stored, %zu acknowledged and %zu delivered", ticks->count,
                         stored, feed->acknowledged, feed->delivered);
    for (const struct tick *tick = ticks->items; tick < ticks->items + ticks->count; tick++) {
        feed->subscribers[tick->symbol].rows--;
        feed->subscribers[tick->symbol].shares -= tick->size;
    }
    for (size_t i = 0; i < SYMBOL_COUNT; i++) {
        if (feed->subscribers[i].rows != 0 || feed->subscribers[i].shares != 0)
            return error_set(error, ERROR_INVALID, "the subscriber of %s did not get its own rows",
                             ticks->ticker.symbols[i]);
    }
    return true;
}

bool feed_finish(struct feed *feed, bool succeeded, struct error *error)
{
    if (feed->state == NULL)
        return false;
    succeeded = succeeded && check_counts(feed, error);
    succeeded = feed->work->type->close(feed, succeeded ? error : NULL) && succeeded;
    free(feed->state);
    return succeeded;
}

static bool send_all(struct feed *feed, struct score *score, struct error *error)
{
    size_t count = feed->work->ticks->count;
    struct meter meter = meter_start(feed->server);

    while (feed->sent < count) {
        bool has_room = feed->work->type->has_room(feed);

        if ((has_room && !feed_next(feed, MIN(count - feed->sent, BATCH_ROWS), error)) ||
            !feed_receive(feed, has_room ? 0 : NS_PER_SECOND, error))
            return false;
    }
    if (!feed_drain(feed, error))
        return false;
    *score = meter_stop(&meter, count);
    return true;
}

bool feed_flat_out(const void *work, const struct bench_options *options, struct score *score, struct error *error)
{
    struct feed feed;
    bool succeeded = feed_start(&feed, work, options, error) && send_all(&feed, score, error);

    return feed_finish(&feed, succeeded, error);
}
