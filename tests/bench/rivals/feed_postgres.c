/* PostgreSQL as a feed: binary COPY on a few connections, a trigger that notifies, and one connection that listens on
 * a channel for each symbol. A batch of one row is a prepared INSERT, which saves COPY's extra round trip. */
#include "base/buffer.h"
#include "tests/bench/feed.h"
#include "tests/bench/rivals/postgres.h"

#include <endian.h>
#include <stdio.h>
#include <stdlib.h>

#define DEFAULT_WRITERS "2"
#define EPOCH_US INT64_C(946684800000000) /* of its timestamps: the start of 2000 */

#define TABLE                                                                                              \
    "CREATE TABLE ticks (ts timestamp, symbol text, price float8, size int8); CREATE INDEX ON ticks (ts);" \
    "CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM "
#define AFTER_INSERT "; RETURN NULL; END $$; CREATE TRIGGER tell AFTER INSERT ON ticks "
#define FOR_STATEMENT AFTER_INSERT "REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION tell()"
/* A payload has a line for each row. */
#define LINE "concat(size, ',', ts, ',', price)"

static const struct {
    const char *name, *sql;
} triggers[] = {
    {"symbol", TABLE "pg_notify(symbol, string_agg(" LINE ", E'\\n')) FROM added GROUP BY symbol" FOR_STATEMENT},
    {"row", TABLE "pg_notify(symbol, " LINE ") FROM added" FOR_STATEMENT},
    {"single", TABLE "pg_notify(NEW.symbol, concat(NEW.size, ',', NEW.ts, ',', NEW.price))" AFTER_INSERT
                     "FOR EACH ROW EXECUTE FUNCTION tell()"},
};

struct writer {
    PGconn *connection;
    const struct tick *ticks; /* the batch under way, or NULL */
    size_t count;
};

struct state {
    struct postgres postgres;
    PGconn *listener;
    struct writer writers[MAX_WRITERS];
    size_t writer_count, busy_count;
    struct pollfd descriptors[MAX_WRITERS + 1]; /* the listener's is last */
    struct buffer copy;
};

/* A tick's numbers in the binary form. */
struct numbers {
    uint64_t time, price, size;
};

static struct numbers encode_numbers(const struct tick *tick)
{
    uint64_t price = 0;

    memcpy(&price, &tick->price, sizeof price);
    return (struct numbers){htobe64((uint64_t)(tick->time_ns / 1000 - EPOCH_US)), htobe64(price),
                            htobe64((uint64_t)tick->size)};
}

static void append_field(struct buffer *copy, const void *bytes, uint32_t size)
{
    uint32_t length = htobe32(size);

    buffer_append(copy, &length, sizeof length);
    buffer_append(copy, bytes, size);
}

static bool copy_rows(struct feed *feed, const struct writer *writer)
{
    static const char header[19] = "PGCOPY\n\377\r\n"; /* then a NUL, no flags and no extension */
    static const char field_count[2] = {0, FIELD_COUNT};
    struct buffer *copy = &((struct state *)feed->state)->copy;

    buffer_clear(copy);
    buffer_append(copy, header, sizeof header);
    for (const struct tick *tick = writer->ticks; tick < writer->ticks + writer->count; tick++) {
        struct numbers numbers = encode_numbers(tick);

        buffer_append(copy, field_count, sizeof field_count);
        append_field(copy, &numbers.time, sizeof numbers.time);
        append_field(copy, feed->work->ticks->ticker.symbols[tick->symbol], SYMBOL_BYTES);
        append_field(copy, &numbers.price, sizeof numbers.price);
        append_field(copy, &numbers.size, sizeof numbers.size);
    }
    buffer_append_string(copy, "\377\377");
    return !copy->failed && PQputCopyData(writer->connection, copy->bytes, (int)copy->size) == 1 &&
           PQputCopyEnd(writer->connection, NULL) == 1;
}

static bool insert_row(PGconn *connection, const struct tick *tick, const char *symbol)
{
    static const int sizes[FIELD_COUNT] = {8, SYMBOL_BYTES, 8, 8}, binary[FIELD_COUNT] = {1, 1, 1, 1};
    struct numbers numbers = encode_numbers(tick);
    const char *values[FIELD_COUNT] = {(char *)&numbers.time, symbol, (char *)&numbers.price, (char *)&numbers.size};

    return PQsendQueryPrepared(connection, "one", FIELD_COUNT, values, sizes, binary, 1) == 1;
}

static bool create_table(PGconn *connection, const char *trigger, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(triggers); i++) {
        if (strcmp(triggers[i].name, trigger) == 0)
            return postgres_sql(connection, triggers[i].sql, NULL, error);
    }
    return error_set(error, ERROR_INVALID, "notify must be symbol, row or single");
}

static bool open_feed(struct feed *feed, const struct bench_options *options, struct error *error)
{
    struct state *state = feed->state;
    bool singly = feed->work->one_by_one;
    char sql[32];

    if (!bench_count_setting(options, "writers", singly ? "1" : DEFAULT_WRITERS, MAX_WRITERS, &state->writer_count,
                             error) ||
        !postgres_start(&state->postgres, options, error) ||
        !postgres_connect(&state->postgres, &state->listener, error) ||
        !create_table(state->listener, bench_setting(options, "notify", singly ? "single" : "symbol"), error))
        return false;
    feed->server = state->postgres.peer.process;
    for (size_t i = 0; i < SYMBOL_COUNT; i++) {
        snprintf(sql, sizeof sql, "LISTEN \"%s\"", feed->work->ticks->ticker.symbols[i]);
        if (!postgres_sql(state->listener, sql, NULL, error))
            return false;
    }
    for (size_t i = 0; i < state->writer_count; i++) {
        PGconn **connection = &state->writers[i].connection;

        if (!postgres_connect(&state->postgres, connection, error) ||
            !postgres_sql(*connection, "PREPARE one AS INSERT INTO ticks VALUES ($1, $2, $3, $4)", NULL, error))
            return false;
        state->descriptors[i] = (struct pollfd){.fd = PQsocket(*connection), .events = POLLIN};
    }
    state->descriptors[state->writer_count] = (struct pollfd){.fd = PQsocket(state->listener), .events = POLLIN};
    return true;
}

static bool has_room(const struct feed *feed)
{
    const struct state *state = feed->state;

    return state->busy_count < state->writer_count;
}

static bool send_batch(struct feed *feed, const struct tick *ticks, size_t count, struct error *error)
{
    struct state *state = feed->state;
    struct writer *writer = state->writers;

    while (writer->ticks != NULL)
        writer++;
    writer->ticks = ticks;
    writer->count = count;
    state->busy_count++;
    return (count == 1 ? insert_row(writer->connection, ticks, feed->work->ticks->ticker.symbols[ticks->symbol])
                       : PQsendQuery(writer->connection, "COPY ticks FROM STDIN (FORMAT binary)") == 1) ||
           postgres_fail(writer->connection, error);
}

static bool serve_writer(struct feed *feed, struct writer *writer, struct error *error)
{
    struct state *state = feed->state;
    bool sound = PQconsumeInput(writer->connection) == 1;

    while (sound && writer->ticks != NULL && !PQisBusy(writer->connection)) {
        PGresult *result = PQgetResult(writer->connection);

        if (result == NULL) {
            feed->acknowledged += writer->count;
            writer->ticks = NULL;
            state->busy_count--;
        } else if (PQresultStatus(result) == PGRES_COPY_IN) {
            sound = copy_rows(feed, writer);
        } else {
            sound = PQresultStatus(result) == PGRES_COMMAND_OK;
        }
        PQclear(result);
    }
    return sound || postgres_fail(writer->connection, error);
}

static bool serve_listener(struct feed *feed, PGconn *listener, struct error *error)
{
    if (PQconsumeInput(listener) != 1)
        return postgres_fail(listener, error);
    for (PGnotify *notice = NULL; (notice = PQnotifies(listener)) != NULL; PQfreemem(notice)) {
        size_t symbol = ticks_symbol_number(notice->relname);

        for (const char *line = notice->extra; line != NULL; line = strchr(line + 1, '\n'))
            feed_deliver(feed, symbol, strtoll(line, NULL, 10));
    }
    return true;
}

static bool receive(struct feed *feed, int64_t timeout_ns, struct error *error)
{
    struct state *state = feed->state;

    feed_poll(state->descriptors, state->writer_count + 1, timeout_ns);
    if (state->descriptors[state->writer_count].revents != 0 && !serve_listener(feed, state->listener, error))
        return false;
    for (size_t i = 0; i < state->writer_count; i++) {
        if (state->descriptors[i].revents != 0 && !serve_writer(feed, &state->writers[i], error))
            return false;
    }
    return true;
}

static bool count_rows(struct feed *feed, int64_t *stored, struct error *error)
{
    const struct state *state = feed->state;

    return postgres_sql(state->listener, "SELECT count(*) FROM ticks", stored, error) &&
           serve_listener(feed, state->listener, error);
}

static bool close_feed(struct feed *feed, struct error *error)
{
    struct state *state = feed->state;

    (void)error;
    for (size_t i = 0; i < MAX_WRITERS; i++)
        PQfinish(state->writers[i].connection);
    PQfinish(state->listener);
    peer_stop(&state->postgres.peer);
    buffer_free(&state->copy);
    return true;
}

const struct feed_type postgres_feed = {sizeof(struct state), open_feed, has_room, send_batch, receive,
                                        count_rows,           close_feed};
