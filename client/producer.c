#include "client/producer.h"

#include "base/bounds.h"
#include "base/clock.h"
#include "base/type.h"
#include "client/feed.h"
#include "client/values.h"
#include "protocol/rows.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

#define DEFAULT_BATCH_ROWS 1000
#define DEFAULT_WINDOW_BATCHES 128
#define DEFAULT_LINGER_MS 5
#define DEFAULT_RETRY_MS 30000
#define MAX_RETRY_MS (INT64_C(6) * 24 * 3600 * 1000) /* the server forgets a producer after a week */
#define FULL_BATCH_BYTES MIB
#define MAX_ID_BYTES 200

struct weir_producer {
    struct feed feed;
    uint64_t batch_count;
    struct batch *batch;
    uint32_t batch_rows;
    uint64_t added_rows;
    struct arena scratch;

    /* A slow producer's rows go at once, and a fast one's wait for company until `quiet_ns`. */
    int64_t linger_ns, quiet_ns;
    struct watch linger;
    bool ignores_clock; /* so that another run with the same id cuts the same batches */
};

static struct weir_producer *producer_of(const struct member *member)
{
    return CONTAINER_OF(member, struct weir_producer, feed.member);
}

/* A failure ends the producer, without a callback. */
static bool send_batch(struct weir_producer *producer, struct error *error)
{
    Weir__Wire__Request message = WEIR__WIRE__REQUEST__INIT;
    Weir__Wire__Append append = WEIR__WIRE__APPEND__INIT;
    Weir__Wire__Rows rows;
    struct batch *batch = producer->batch;

    poller_unschedule(&producer->linger);
    if (batch->row_count == 0 && !batch->failed)
        return true;
    arena_reset(&producer->scratch);
    if (batch->failed || !rows_pack(batch, 0, batch->row_count, &producer->scratch, &rows)) {
        error_no_memory(error);
        member_end(&producer->feed.member, error);
        return false;
    }
    append.definition = producer->feed.opening.id;
    append.number = ++producer->batch_count;
    append.rows = &rows;
    message.body_case = WEIR__WIRE__REQUEST__BODY_APPEND;
    message.append = &append;
    if (!feed_send(&producer->feed, &message, batch->row_count, error))
        return false;
    batch_clear(batch);
    producer->quiet_ns = clock_steady_ns() + producer->linger_ns;
    return true;
}

static void on_lingered(struct watch *watch, uint32_t events)
{
    struct weir_producer *producer = CONTAINER_OF(watch, struct weir_producer, linger);
    struct error error;

    (void)events;
    if (!send_batch(producer, &error))
        feed_tell_failure(&producer->feed.member);
}

static bool check_rows(const struct weir_value *values, size_t width, size_t row_count, struct error *error)
{
    for (size_t row = 0; row < row_count; row++) {
        size_t bytes = 0;

        if (!values_check(values ? values + row * width : NULL, width, true, &bytes, error))
            return error_context(error, "row %zu", row + 1);
        if (bytes > MAX_ROW_BYTES)
            return error_too_large(error, "row %zu has %zu bytes, over the limit of 16 MiB", row + 1, bytes);
    }
    return true;
}

static bool is_full(const struct weir_producer *producer)
{
    const struct batch *batch = producer->batch;

    return batch->row_count >= producer->batch_rows || batch_bytes(batch) >= FULL_BATCH_BYTES || batch->failed;
}

static bool add_rows(struct weir_producer *producer, const struct weir_value *values, size_t row_count,
                     struct error *error)
{
    struct batch *batch = producer->batch;
    bool was_quiet = clock_steady_ns() >= producer->quiet_ns;

    producer->added_rows += row_count;
    for (size_t row = 0; row < row_count; row++) {
        values_add_row(batch, values + row * batch->column_count);
        if (is_full(producer) && !send_batch(producer, error))
            return false;
    }
    if (producer->ignores_clock)
        return true;
    if (was_quiet)
        return send_batch(producer, error);
    if (batch->row_count > 0)
        poller_schedule(&producer->feed.member.client->poller, &producer->linger, producer->quiet_ns);
    return true;
}

bool weir_producer_add(struct weir_producer *producer, const struct weir_value *values, size_t row_count,
                       struct weir_error *error)
{
    struct error failure;

    return (check_rows(values, producer->batch->column_count, row_count, &failure) &&
            feed_wait_for_room(&producer->feed, &failure) && add_rows(producer, values, row_count, &failure)) ||
           report_failure(error, &failure);
}

bool weir_producer_has_room(const struct weir_producer *producer)
{
    return feed_has_room(&producer->feed);
}

bool weir_producer_send(struct weir_producer *producer, struct weir_error *error)
{
    struct error failure;

    return (member_check(&producer->feed.member, &failure) && send_batch(producer, &failure)) ||
           report_failure(error, &failure);
}

bool weir_producer_flush(struct weir_producer *producer, struct weir_error *error)
{
    struct error failure;

    if (!weir_producer_send(producer, error))
        return false;
    return feed_wait_for_answers(&producer->feed, &failure) || report_failure(error, &failure);
}

bool weir_producer_is_retrying(const struct weir_producer *producer, struct weir_error *reason)
{
    const struct feed *feed = &producer->feed;

    if (feed->member.error.code != ERROR_NONE || feed->redial.backoff.trouble.code == ERROR_NONE)
        return false;
    report_copy(reason, &feed->redial.backoff.trouble);
    return true;
}

uint64_t weir_producer_pending_rows(const struct weir_producer *producer)
{
    return producer->added_rows - producer->feed.answered_rows;
}

const struct weir_receipt *weir_producer_receipt(const struct weir_producer *producer)
{
    return &producer->feed.sum.shown;
}

void weir_producer_close(struct weir_producer *producer)
{
    if (producer != NULL)
        member_release(&producer->feed.member);
}

/* ---- Opening */

static bool check_options(const struct weir_producer_options *options, struct error *error)
{
    if (!CHECK_RESERVED(options, error) || !report_check_name(options->into, "the target", error))
        return false;
    if (options->id != NULL && (options->id[0] == '\0' || strlen(options->id) > MAX_ID_BYTES))
        return error_set(error, ERROR_INVALID, "a producer's id must have from 1 to %d bytes", MAX_ID_BYTES);
    if (options->field_count == 0 || (options->fields == NULL && strchr(options->into, ':') == NULL))
        return error_set(error, ERROR_INVALID, "a producer needs at least one field");
    if (options->field_count > MAX_COLUMNS)
        return error_set(error, ERROR_LIMIT, "%zu fields are over the limit of %d", options->field_count, MAX_COLUMNS);
    for (size_t i = 0; options->fields != NULL && i < options->field_count; i++) {
        if (!report_check_name(options->fields[i].name, "a field", error))
            return false;
        if ((unsigned)options->fields[i].type >= TYPE_COUNT)
            return error_set(error, ERROR_INVALID, "field \"%s\" has no known type", options->fields[i].name);
    }
    return true;
}

bool producer_make_id(char id[PRODUCER_ID_BYTES], struct error *error)
{
    uint64_t bits[2];

    if (getentropy(bits, sizeof bits) != 0)
        return error_set(error, ERROR_UNAVAILABLE, "cannot make a random id: %s", strerror(errno));
    snprintf(id, PRODUCER_ID_BYTES, "%016" PRIx64 "%016" PRIx64, bits[0], bits[1]);
    return true;
}

static bool define(struct weir_producer *producer, const struct weir_producer_options *options, bool unreadable,
                   struct error *error)
{
    Weir__Wire__Request message = WEIR__WIRE__REQUEST__INIT;
    Weir__Wire__Define definition = WEIR__WIRE__DEFINE__INIT;
    Weir__Wire__Column *fields = ARENA_NEW(&producer->scratch, Weir__Wire__Column, options->field_count);
    char random_id[PRODUCER_ID_BYTES];

    definition.fields = ARENA_NEW(&producer->scratch, Weir__Wire__Column *, options->field_count);
    producer->batch = batch_new((uint32_t)options->field_count);
    if (fields == NULL || definition.fields == NULL || producer->batch == NULL)
        return error_no_memory(error);
    for (size_t i = 0; options->fields != NULL && i < options->field_count; i++) {
        fields[i] = (Weir__Wire__Column)WEIR__WIRE__COLUMN__INIT;
        fields[i].name = (char *)options->fields[i].name;
        fields[i].type = (Weir__Wire__Type)options->fields[i].type;
        definition.fields[definition.n_fields++] = &fields[i];
    }
    definition.producer = options->id ? (char *)options->id : random_id;
    definition.into = (char *)options->into;
    definition.remove = options->delete_rows;
    definition.unreadable = unreadable;
    message.body_case = WEIR__WIRE__REQUEST__BODY_DEFINE;
    message.define = &definition;
    return (options->id != NULL || producer_make_id(random_id, error)) && feed_open(&producer->feed, &message, error);
}

static void stop(struct member *member)
{
    poller_unschedule(&producer_of(member)->linger);
    feed_stop(member);
}

static void destroy(struct member *member)
{
    struct weir_producer *producer = producer_of(member);

    feed_free(&producer->feed);
    batch_release(producer->batch);
    arena_free(&producer->scratch);
    free(producer);
}

static struct weir_producer *open_producer(struct weir_client *client, const struct weir_producer_options *options,
                                           bool unreadable, struct weir_error *error)
{
    static const struct member_type type = {
        .connected = feed_connect, .stop = stop, .failed = feed_tell_failure, .destroy = destroy};
    struct weir_producer *producer = malloc(sizeof *producer);
    struct error failure;

    if (producer == NULL) {
        error_no_memory(&failure);
        return report_null(error, &failure);
    }
    *producer = (struct weir_producer){
        .feed.window = options->window_batches ? options->window_batches : DEFAULT_WINDOW_BATCHES,
        .feed.checks_totals = options->id != NULL,
        .feed.on_receipt = options->on_receipt,
        .feed.context = options->context,
        .batch_rows = options->batch_rows ? options->batch_rows : DEFAULT_BATCH_ROWS,
        .linger_ns = (options->linger_ms ? options->linger_ms : DEFAULT_LINGER_MS) * NS_PER_MS,
        .linger.ready = on_lingered,
        .ignores_clock = options->id != NULL,
    };
    feed_init(&producer->feed, &type, client,
              options->retry_ms ? MIN(options->retry_ms, MAX_RETRY_MS) : DEFAULT_RETRY_MS);
    if (check_options(options, &failure) && define(producer, options, unreadable, &failure))
        return producer;
    weir_producer_close(producer);
    return report_null(error, &failure);
}

struct weir_producer *weir_producer_open(struct weir_client *client, const struct weir_producer_options *options,
                                         struct weir_error *error)
{
    return open_producer(client, options, false, error);
}

struct weir_producer *producer_open_unreadable(struct weir_client *client, const char *into, int64_t retry_ms,
                                               struct weir_error *error)
{
    static const struct weir_field fields[] = {{"reason", WEIR_TYPE_BLOB}, {"record", WEIR_TYPE_BLOB}};
    const struct weir_producer_options options = {
        .into = into, .fields = fields, .field_count = COUNT_OF(fields), .retry_ms = retry_ms};

    return open_producer(client, &options, true, error);
}
