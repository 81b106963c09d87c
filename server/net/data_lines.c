/* JSON lines and line protocol on the data port. Good lines get no reply. A bad one gets a JSON line, but only once the
 * producer has stopped sending: one that closes its socket with a reply unread, as `cat file > /dev/tcp/...` would,
 * resets the connection and loses the rows that its kernel has yet to send. */
#include "base/bounds.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/log.h"
#include "protocol/formats/routes.h"
#include "server/auth/auth.h"
#include "server/auth/secret.h"
#include "server/net/passage.h"
#include "server/net/ports.h"
#include "store/ingest.h"

#include <inttypes.h>
#include <stdlib.h>

#define MAX_LINE_BYTES (MAX_ROW_BYTES + 64 * KIB)
#define BYTES_PER_TURN (256 * KIB)
#define MAX_REPORT_BYTES (64 * KIB)
#define MAX_REPORTED_FIELDS 1000

/* It outlives its connection until every ingest is done. */
struct line_producer {
    struct connection *connection; /* NULL once closed */
    struct store *store;
    int64_t line;
    size_t searched; /* this much of the input has no line end */
    bool skipping;   /* the rest of a line that is too long */
    bool admitted;   /* the first line has been seen to */
    size_t running;
    bool warned;
    struct buffer report;
    struct hash_table reported_fields; /* hashes alone */
};

static void free_if_unused(struct line_producer *producer)
{
    if (producer->connection != NULL || producer->running > 0)
        return;
    buffer_free(&producer->report);
    hash_free(&producer->reported_fields);
    free(producer);
}

static void report_error(struct line_producer *producer, int64_t line, const struct error *error)
{
    if (producer->report.size >= MAX_REPORT_BYTES)
        return;
    buffer_append_string(&producer->report, "{\"error\":");
    json_append_error(&producer->report, error);
    if (line > 0)
        buffer_printf(&producer->report, ",\"line\":%" PRId64, line);
    buffer_append_string(&producer->report, "}\n");
}

static void report_ignored(struct line_producer *producer, const char *into, const char *field)
{
    uint64_t hash = table_hash_name(text_of(into)) + hash_text(text_of(field));

    if (producer->reported_fields.count == MAX_REPORTED_FIELDS || producer->report.size >= MAX_REPORT_BYTES ||
        hash_find(&producer->reported_fields, hash, NULL, NULL) != NULL ||
        !hash_add(&producer->reported_fields, hash, producer))
        return;
    buffer_append_string(&producer->report, "{\"into\":");
    json_append_string(&producer->report, text_of(into));
    buffer_append_string(&producer->report, ",\"ignored\":[");
    json_append_string(&producer->report, text_of(field));
    buffer_append_string(&producer->report, "]}\n");
}

static void report_lapsed(struct line_producer *producer, const struct ingest *ingest)
{
    if ((ingest->late == 0 && ingest->expired == 0) || producer->report.size >= MAX_REPORT_BYTES)
        return;
    buffer_append_string(&producer->report, "{\"into\":");
    json_append_string(&producer->report, text_of(ingest->into));
    buffer_printf(&producer->report, ",\"late\":%" PRIu64 ",\"expired\":%" PRIu64 "}\n", ingest->late, ingest->expired);
}

static void report(struct line_producer *producer, const struct ingest *ingest)
{
    struct error error;

    if (ingest->error.code != ERROR_NONE) {
        report_error(producer, 0, &ingest->error);
        return;
    }
    for (size_t i = 0; i < MIN(ingest->records.rejection_count, MAX_LISTED_REJECTIONS); i++) {
        error_set(&error, ERROR_INVALID, "%s", ingest->records.rejections[i].reason);
        error_hint(&error, "the line is kept in weir_dead_letters");
        report_error(producer, ingest->records.rejections[i].line, &error);
    }
    for (size_t i = 0; i < ingest->ignored_count; i++)
        report_ignored(producer, ingest->into, ingest->ignored[i]);
    report_lapsed(producer, ingest);
}

static void ingest_done(struct ingest *ingest)
{
    struct line_producer *producer = ingest->context;

    if (ingest->error.code != ERROR_NONE && !producer->warned) {
        log_warning("rows_lost", NULL, "lines from the data port are lost: %s", ingest->error.message);
        producer->warned = true;
    }
    if (producer->connection != NULL) {
        report(producer, ingest);
        connection_wake(producer->connection);
    }
    ingest_free(ingest);
    producer->running--;
    free_if_unused(producer);
}

/* Takes over the run's records. */
static void start(struct line_producer *producer, struct line_run *run)
{
    struct ingest *ingest = ingest_new(producer->store);

    if (ingest == NULL) {
        records_free(&run->records);
        connection_abort(producer->connection);
        return;
    }
    /* A token that is not on the first line is a bad line, and every reader can see dead letters. */
    for (size_t i = 0; i < run->records.rejection_count; i++)
        secret_mask((char *)run->records.rejections[i].payload.bytes, run->records.rejections[i].payload.size);
    producer->running++;
    ingest->unacknowledged = true;
    ingest_start_run(ingest, run, ingest_done, producer);
}

static void look_up(void *store, const char *name, struct input_target *target)
{
    *target = ingest_target(catalog_find_target(store_catalog(store), text_of(name)));
}

static bool take_objects(struct line_producer *producer, struct text lines, size_t *consumed)
{
    struct line_run run = {0};
    struct error error;
    bool ok = lines_read(lines, &producer->line, look_up, producer->store, &run, consumed, &error);

    if (ok)
        start(producer, &run);
    records_free(&run.records);
    return ok;
}

/* Agents interleave their measurements, so the points are sorted to make few commits. */
static bool take_points(struct line_producer *producer, struct text lines, size_t *consumed)
{
    struct routes routes = {0};
    struct error error;
    bool ok = routes_add_points(&routes, lines, &producer->line, consumed, &error);

    for (size_t i = 0; ok && i < routes.count; i++) {
        struct input_target target = {0};
        if (routes.runs[i].into != NULL)
            look_up(producer->store, routes.runs[i].into, &target);
        ok = routes_decode_points(&routes, i, &target, 0, &error);
        if (ok)
            start(producer, &routes.runs[i]);
    }
    routes_free(&routes);
    return ok;
}

static void take_lines(struct line_producer *producer, struct text lines)
{
    struct connection *connection = producer->connection;

    for (size_t consumed = 0; lines.size > 0 && connection_is_open(connection) && connection_may_ingest(connection);) {
        if (!(lines.bytes[0] == '{' ? take_objects : take_points)(producer, lines, &consumed)) {
            connection_abort(connection);
            return;
        }
        connection_consume(connection, consumed);
        lines = (struct text){lines.bytes + consumed, lines.size - consumed};
    }
}

static void reject_long_line(struct line_producer *producer, struct text beginning)
{
    struct line_run run = {0};

    records_reject(&run.records, ++producer->line, "the line is over the limit of 16 MiB for a row", beginning);
    start(producer, &run);
    producer->skipping = true;
}

/* `first` is the first line, or so much of it that it is no token. */
static void admit(struct line_producer *producer, struct text first)
{
    struct connection *connection = producer->connection;
    bool was_token = false;
    struct error error;

    if (!auth_present_message(connection, first, &was_token, &error) ||
        !auth_require_lasting(connection, ROLE_WRITE, &error)) {
        connection->protocol->refuse(connection, REFUSAL_NONE, &error);
        return;
    }
    warden_greeted(connection);
    producer->admitted = true;
    producer->searched = 0;
    producer->line += was_token;
    connection_consume(connection, was_token ? first.size : 0);
}

/* Returns whether it made progress. */
static bool take_input(struct line_producer *producer)
{
    struct connection *connection = producer->connection;
    struct text input = connection_input(connection);
    const char *first_end = memchr(input.bytes + producer->searched, '\n', input.size - producer->searched);
    size_t size = first_end ? (size_t)(first_end - input.bytes) + 1 : input.size;

    if (input.size == 0 || (!producer->admitted && !passage_admits(connection, 1)) ||
        !connection_may_ingest(connection))
        return false;
    if (!producer->admitted && (first_end != NULL || connection->ended || size > MAX_LINE_BYTES)) {
        admit(producer, (struct text){input.bytes, size});
        return true;
    }
    if (size > MAX_LINE_BYTES && !producer->skipping)
        reject_long_line(producer, input);
    if (first_end == NULL && !connection->ended && !producer->skipping) {
        producer->searched = input.size;
        connection_need(connection, input.size + MIB);
        return false;
    }
    producer->searched = 0;
    if (producer->skipping) {
        producer->skipping = first_end == NULL;
        connection_consume(connection, size);
        return true;
    }
    const char *last_end = memrchr(input.bytes, '\n', MIN(input.size, BYTES_PER_TURN));
    take_lines(producer, (struct text){input.bytes, last_end ? (size_t)(last_end - input.bytes) + 1 : size});
    return true;
}

static void serve(struct connection *connection)
{
    struct line_producer *producer = connection->state;

    if (take_input(producer))
        connection_wake(connection);
    if (connection_is_open(connection) && connection->ended && connection_input(connection).size == 0 &&
        producer->running == 0) {
        buffer_append(&connection->output, producer->report.bytes, producer->report.size);
        connection_finish(connection);
    }
}

static void *open_producer(struct connection *connection)
{
    struct line_producer *producer = calloc(1, sizeof *producer);

    if (producer != NULL)
        *producer = (struct line_producer){.connection = connection, .store = connection->hub->store};
    return producer;
}

static void closed(struct connection *connection)
{
    struct line_producer *producer = connection->state;

    producer->connection = NULL;
    free_if_unused(producer);
}

static void refuse(struct connection *connection, enum refusal refusal, const struct error *error)
{
    (void)refusal;
    buffer_append_string(&connection->output, "{\"error\":");
    json_append_error(&connection->output, error);
    buffer_append_string(&connection->output, "}\n");
    connection_finish(connection);
}

/* A producer that was hung up on would lose its next line unawares. */
static struct burden burden(const struct connection *connection)
{
    const struct line_producer *producer = connection->state;

    return (struct burden){.is_busy = producer->line > 0 || store_is_full(producer->store)};
}

const struct protocol data_lines = {open_producer, serve, closed, true, refuse, burden};
