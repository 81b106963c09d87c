/* Redis as a feed: pipelined XADD and PUBLISH, synced before any reply, and one connection that subscribes to a channel
 * for each symbol. */
#include "base/buffer.h"
#include "tests/bench/feed.h"
#include "tests/bench/rivals/peer.h"

#include <hiredis.h>
#include <signal.h>
#include <stdio.h>

#define DEFAULT_WRITERS "1"
#define DEFAULT_DEPTH "4" /* batches under way on each connection */
#define MAX_DEPTH 128

/* docs/performance.md gives the reasons. */
static const char settings[] = "bind 127.0.0.1\n appendonly yes\n appendfsync always\n save \"\"\n"
                               "auto-aof-rewrite-percentage 0\n client-output-buffer-limit pubsub 0 0 0\n";

struct state {
    struct peer peer;
    redisContext *subscriber, *writers[MAX_WRITERS];
    size_t writer_count, depth, batches;
    bool transactions;
    struct pollfd descriptors[MAX_WRITERS + 1]; /* the subscriber's is last */
    struct buffer commands;
};

static bool fail(const redisContext *connection, struct error *error)
{
    return error_set(error, ERROR_UNAVAILABLE, "%s", connection && connection->err ? connection->errstr : "it refused");
}

/* Gives the reply's integer. */
static bool ask(redisContext *connection, const char *command, int64_t *value)
{
    redisReply *reply = connection && !connection->err ? redisCommand(connection, command) : NULL;
    bool succeeded = reply != NULL && reply->type != REDIS_REPLY_ERROR;

    *value = succeeded ? reply->integer : 0;
    freeReplyObject(reply);
    return succeeded;
}

static bool answers(void *context)
{
    struct state *state = context;
    int64_t unused = 0;

    redisFree(state->subscriber);
    state->subscriber = redisConnect("127.0.0.1", state->peer.port);
    return ask(state->subscriber, "PING", &unused);
}

static bool start(struct state *state, const struct bench_options *options, struct error *error)
{
    char port[8];
    const char *const arguments[] = {"/usr/bin/redis-server", "./redis.conf", "--port", port, NULL};

    state->peer.stop_signal = SIGKILL;
    if (!peer_choose_port(&state->peer, error))
        return false;
    snprintf(port, sizeof port, "%u", state->peer.port);
    return peer_configure(options, "redis.conf", settings, "redis.", ' ', error) &&
           peer_start(&state->peer, options, arguments, error) &&
           peer_await(&state->peer, options, answers, state, error);
}

static bool open_feed(struct feed *feed, const struct bench_options *options, struct error *error)
{
    struct state *state = feed->state;
    char command[32];
    int64_t unused = 0;

    state->transactions = strcmp(bench_setting(options, "multi", "yes"), "yes") == 0;
    if (!bench_count_setting(options, "writers", DEFAULT_WRITERS, MAX_WRITERS, &state->writer_count, error) ||
        !bench_count_setting(options, "depth", DEFAULT_DEPTH, MAX_DEPTH, &state->depth, error) ||
        !start(state, options, error))
        return false;
    feed->server = state->peer.process;
    for (size_t i = 0; i < SYMBOL_COUNT; i++) {
        snprintf(command, sizeof command, "SUBSCRIBE %s", feed->work->ticks->ticker.symbols[i]);
        if (!ask(state->subscriber, command, &unused))
            return fail(state->subscriber, error);
    }
    for (size_t i = 0; i < state->writer_count; i++) {
        state->writers[i] = redisConnect("127.0.0.1", state->peer.port);
        if (!ask(state->writers[i], "PING", &unused))
            return fail(state->writers[i], error);
        state->descriptors[i] = (struct pollfd){.fd = state->writers[i]->fd, .events = POLLIN};
    }
    state->descriptors[state->writer_count] = (struct pollfd){.fd = state->subscriber->fd, .events = POLLIN};
    return true;
}

static bool has_room(const struct feed *feed)
{
    const struct state *state = feed->state;

    return feed->sent - feed->acknowledged < state->writer_count * state->depth * BATCH_ROWS;
}

/* The row is one packed value, which costs Redis less than four fields. Its size comes first, for the subscriber. */
static void append_row(struct buffer *commands, const struct tick *tick, const char *symbol)
{
    const struct {
        int64_t size, time_ns;
        double price;
    } row = {tick->size, tick->time_ns, tick->price};
    static const char *const starts[] = {"*5\r\n$4\r\nXADD\r\n$5\r\nticks\r\n$1\r\n*\r\n$4\r\n",
                                         "*3\r\n$7\r\nPUBLISH\r\n$4\r\n"};

    _Static_assert(sizeof row == 24 && SYMBOL_BYTES == 4, "the commands state these lengths");
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        buffer_append_string(commands, starts[i]);
        buffer_append(commands, symbol, SYMBOL_BYTES);
        buffer_append_string(commands, "\r\n$24\r\n");
        buffer_append(commands, &row, sizeof row);
        buffer_append_string(commands, "\r\n");
    }
}

static bool send_batch(struct feed *feed, const struct tick *ticks, size_t count, struct error *error)
{
    struct state *state = feed->state;
    struct buffer *commands = &state->commands;
    redisContext *writer = state->writers[state->batches++ % state->writer_count];

    buffer_clear(commands);
    buffer_append_string(commands, state->transactions ? "*1\r\n$5\r\nMULTI\r\n" : "");
    for (size_t i = 0; i < count; i++)
        append_row(commands, &ticks[i], feed->work->ticks->ticker.symbols[ticks[i].symbol]);
    buffer_append_string(commands, state->transactions ? "*1\r\n$4\r\nEXEC\r\n" : "");
    if (commands->failed || redisAppendFormattedCommand(writer, commands->bytes, commands->size) != REDIS_OK)
        return error_no_memory(error);
    for (int done = 0; !done;) {
        if (redisBufferWrite(writer, &done) != REDIS_OK)
            return fail(writer, error);
    }
    return true;
}

/* Of the replies to a writer, only XADD's is a string. */
static bool take_receipt(struct feed *feed, const redisReply *reply)
{
    feed->acknowledged += reply->type == REDIS_REPLY_STRING;
    for (size_t i = 0; i < reply->elements; i++)
        feed->acknowledged += reply->element[i]->type == REDIS_REPLY_STRING;
    return reply->type != REDIS_REPLY_ERROR;
}

static bool take_message(struct feed *feed, const redisReply *reply)
{
    int64_t size = 0;

    if (reply->elements != 3 || reply->element[2]->len < sizeof size)
        return false;
    memcpy(&size, reply->element[2]->str, sizeof size);
    feed_deliver(feed, ticks_symbol_number(reply->element[1]->str), size);
    return true;
}

static bool serve(struct feed *feed, redisContext *connection, bool (*take)(struct feed *, const redisReply *),
                  struct error *error)
{
    bool sound = redisBufferRead(connection) == REDIS_OK;

    while (sound) {
        void *reply = NULL;

        sound = redisGetReplyFromReader(connection, &reply) == REDIS_OK;
        if (reply == NULL)
            break;
        sound = take(feed, reply);
        freeReplyObject(reply);
    }
    return sound || fail(connection, error);
}

static bool receive(struct feed *feed, int64_t timeout_ns, struct error *error)
{
    struct state *state = feed->state;

    feed_poll(state->descriptors, state->writer_count + 1, timeout_ns);
    for (size_t i = 0; i < state->writer_count; i++) {
        if (state->descriptors[i].revents != 0 && !serve(feed, state->writers[i], take_receipt, error))
            return false;
    }
    return state->descriptors[state->writer_count].revents == 0 || serve(feed, state->subscriber, take_message, error);
}

static bool count_rows(struct feed *feed, int64_t *stored, struct error *error)
{
    const struct state *state = feed->state;
    /* A writer may still hold the reply to its last PUBLISH. */
    redisContext *connection = redisConnect("127.0.0.1", state->peer.port);
    bool counted = ask(connection, "XLEN ticks", stored) || fail(connection, error);

    redisFree(connection);
    return counted;
}

static bool close_feed(struct feed *feed, struct error *error)
{
    struct state *state = feed->state;

    (void)error;
    for (size_t i = 0; i < MAX_WRITERS; i++)
        redisFree(state->writers[i]);
    redisFree(state->subscriber);
    peer_stop(&state->peer);
    buffer_free(&state->commands);
    return true;
}

const struct feed_type redis_feed = {sizeof(struct state), open_feed, has_room, send_batch, receive,
                                     count_rows,           close_feed};
