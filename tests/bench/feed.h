/* A new server that stores ticks and hands each to its symbol's subscriber, and its clients, all on this thread.
 * Each system is a feed_type, so that one loop drives them all. */
#pragma once

#include "tests/bench/ticks.h"

#include <poll.h>
#include <sys/types.h>

struct feed;
struct served;

struct feed_work {
    const struct feed_type *type;
    const struct ticks *ticks;
    bool one_by_one;              /* rows will be sent singly */
    bool durable;                 /* Weir holds each push until it is on disk, as the others always do */
    bool by_symbol;               /* Weir has an index on (symbol, ts) too */
    size_t connections;           /* Weir's subscribers share this many of their own; 0 for the producer's client */
    double rows_per_second;       /* for pace_steadily */
    const struct served *running; /* a Weir to use, and leave running, instead of a new one */
};

struct feed_type {
    size_t state_size;
    /* Starts the server and subscribes. `close` follows, after a failure too. */
    bool (*open)(struct feed *feed, const struct bench_options *options, struct error *error);
    bool (*has_room)(const struct feed *feed);
    /* Sends 1 to BATCH_ROWS rows as one batch. */
    bool (*send)(struct feed *feed, const struct tick *ticks, size_t count, struct error *error);
    /* Waits for something to come, at most this long, and takes it. */
    bool (*receive)(struct feed *feed, int64_t timeout_ns, struct error *error);
    /* Asks the server how many rows it holds. */
    bool (*count)(struct feed *feed, int64_t *stored, struct error *error);
    /* `error` may be NULL, to keep an earlier one. */
    bool (*close)(struct feed *feed, struct error *error);
};

extern const struct feed_type weir_feed, postgres_feed, redis_feed, echo_feed;

struct feed {
    const struct feed_work *work;
    void *state; /* the type's; starts zeroed */
    pid_t server;
    size_t sent, acknowledged, delivered;
    struct {
        int64_t rows, shares;
    } subscribers[SYMBOL_COUNT];
    int64_t *arrivals_ns; /* if set, a row's size is its place here */
    size_t moves;         /* acknowledged + delivered, as it was at moved_ns */
    int64_t moved_ns;
};

/* For a type: a subscriber has a row. */
void feed_deliver(struct feed *feed, size_t symbol, int64_t size);
/* For a type: waits until one of the descriptors is ready or the time is up. */
void feed_poll(struct pollfd *descriptors, size_t count, int64_t timeout_ns);

/* It needs feed_finish after a failure too. */
bool feed_start(struct feed *feed, const struct feed_work *work, const struct bench_options *options,
                struct error *error);
/* Sends the next rows. */
bool feed_next(struct feed *feed, size_t count, struct error *error);
/* Fails after MAX_SILENCE_S without progress, and on Ctrl-C. */
bool feed_receive(struct feed *feed, int64_t timeout_ns, struct error *error);
/* Waits until every row sent is both acknowledged and delivered. */
bool feed_drain(struct feed *feed, struct error *error);
/* If all has `succeeded`, checks that the server holds every row and each subscriber got its own. Ends a new server. */
bool feed_finish(struct feed *feed, bool succeeded, struct error *error);

/* A contender whose work is a feed_work: full batches, as fast as they are taken. Gives thousands of rows a second. */
bool feed_flat_out(const void *work, const struct bench_options *options, struct score *score, struct error *error);
