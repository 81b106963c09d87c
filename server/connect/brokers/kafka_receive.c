#include "server/connect/brokers/kafka_receive.h"

#include "base/clock.h"
#include "server/net/timer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define TICK_MS 500
#define LAST_COMMIT_MS 1000

static rd_kafka_t *handle_of(const struct kafka_reader *reader)
{
    return kafka_client_of(&reader->user)->handle;
}

static void take_message(struct kafka_reader *reader, const rd_kafka_message_t *record)
{
    struct message_header headers[BROKER_MAX_HEADERS];
    struct message message = {
        {record->payload, record->len}, text_of(reader->name), {record->key, record->key_len}, headers, 0};
    rd_kafka_headers_t *all = NULL;
    const char *name = NULL;
    const void *value = NULL;
    size_t size = 0;

    if (rd_kafka_message_headers(record, &all) == RD_KAFKA_RESP_ERR_NO_ERROR) {
        while (message.header_count < COUNT_OF(headers) &&
               rd_kafka_header_get_all(all, message.header_count, &name, &value, &size) == RD_KAFKA_RESP_ERR_NO_ERROR)
            headers[message.header_count++] = (struct message_header){text_of(name), {value ? value : "", size}};
    }
    kafka_reader_advance(reader, record->partition, record->offset + 1, &message);
}

static void restart_partition(struct kafka_reader *reader, int32_t partition)
{
    int64_t wanted = reader->positions->elems[partition].offset;
    struct error why;

    error_fill(&why, ERROR_NOT_FOUND,
               "partition %d of the Kafka topic \"%s\" no longer has offset %" PRId64
               ", so messages are lost; reading goes on from its oldest one",
               partition, reader->name, wanted);
    if (wanted >= 0)
        source_complain(reader->source, &why, text_of(""));
    kafka_reader_advance(reader, partition, -1, NULL);
    kafka_reader_fetch(reader, partition);
}

static void take_error(struct kafka_reader *reader, rd_kafka_event_t *event)
{
    rd_kafka_topic_partition_t *place = rd_kafka_event_topic_partition(event);
    rd_kafka_resp_err_t code = rd_kafka_event_error(event);
    bool placed = place != NULL && place->partition >= 0 && place->partition < reader->positions->cnt;
    struct error why;

    if (placed && code == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        /* The marks of transactions take offsets, but are no messages. */
        if (place->offset > reader->positions->elems[place->partition].offset)
            kafka_reader_advance(reader, place->partition, place->offset, NULL);
    } else if (placed && code == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) {
        restart_partition(reader, place->partition);
    } else {
        error_fill(&why, ERROR_UNAVAILABLE, "Kafka: %s", rd_kafka_event_error_string(event));
        kafka_reader_lose(reader, &why);
    }
    if (place != NULL)
        rd_kafka_topic_partition_destroy(place);
}

static void take_commit(struct kafka_reader *reader, rd_kafka_resp_err_t code)
{
    struct error why;

    reader->committing = false;
    if (code == RD_KAFKA_RESP_ERR__NO_OFFSET)
        return;
    error_fill(&why, ERROR_UNAVAILABLE, "Kafka did not take the group's offsets: %s", rd_kafka_err2str(code));
    error_fill_hint(&why, "no row is affected. Name a group that no other consumer is a member of");
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR && code != reader->commit_outcome)
        source_complain(reader->source, &why, text_of(""));
    reader->moved |= code != RD_KAFKA_RESP_ERR_NO_ERROR;
    reader->commit_outcome = code;
}

static void take_events(void *context)
{
    struct kafka_reader *reader = context;

    for (int taken = 0; taken < BROKER_TURN_MESSAGES; taken++) {
        rd_kafka_event_t *event = NULL;
        if (reader->lost || reader->positions->cnt == 0 || !source_has_room(reader->source) ||
            (event = rd_kafka_queue_poll(reader->queue, 0)) == NULL)
            return;
        if (rd_kafka_event_type(event) == RD_KAFKA_EVENT_FETCH)
            take_message(reader, rd_kafka_event_message_next(event));
        else if (rd_kafka_event_type(event) == RD_KAFKA_EVENT_ERROR)
            take_error(reader, event);
        else if (rd_kafka_event_type(event) == RD_KAFKA_EVENT_OFFSET_COMMIT)
            take_commit(reader, rd_kafka_event_error(event));
        rd_kafka_event_destroy(event);
    }
    bell_ring(&reader->bell);
}

/* From the ends that came with the last fetches. */
static int64_t count_lag(const struct kafka_reader *reader)
{
    int64_t lag = 0, oldest = 0, end = 0;

    for (int32_t i = 0; i < reader->positions->cnt; i++) {
        if (rd_kafka_get_watermark_offsets(handle_of(reader), reader->name, i, &oldest, &end) || end < 0)
            return -1;
        lag += MAX(0, end - MAX(0, MAX(oldest, reader->positions->elems[i].offset)));
    }
    return lag;
}

static void commit_to_group(struct kafka_reader *reader)
{
    if (reader->checkpoint == NULL && reader->moved) {
        reader->checkpoint = rd_kafka_topic_partition_list_copy(reader->positions);
        reader->checkpoint_number = reader->offered;
        reader->moved = false;
    }
    if (reader->checkpoint == NULL || reader->stored < reader->checkpoint_number || reader->committing)
        return;
    reader->committing = !rd_kafka_commit_queue(handle_of(reader), reader->checkpoint, reader->queue, NULL, NULL);
    rd_kafka_topic_partition_list_destroy(reader->checkpoint);
    reader->checkpoint = NULL;
}

static void tick(evutil_socket_t fd, short events, void *context)
{
    struct kafka_reader *reader = context;

    (void)fd, (void)events;
    if (reader->lost || reader->positions->cnt == 0)
        return;
    source_set_lag(reader->source, count_lag(reader));
    if (reader->commits)
        commit_to_group(reader);
    if (clock_steady_ns() >= reader->survey_due_ns)
        kafka_reader_survey(reader);
}

static void doubt(struct kafka_user *user)
{
    kafka_reader_survey(kafka_reader_of(&user->shared));
}

static void broken(struct pool_user *user)
{
    kafka_reader_lose(kafka_reader_of(user), &user->client->trouble);
}

/* On the client's thread. */
static void end_reader(struct pool_user *user)
{
    struct kafka_reader *reader = kafka_reader_of(user);

    if (reader->commits) {
        rd_kafka_queue_t *reply = rd_kafka_queue_new(handle_of(reader));
        if (!rd_kafka_commit_queue(handle_of(reader), reader->positions, reply, NULL, NULL))
            rd_kafka_event_destroy(rd_kafka_queue_poll(reply, LAST_COMMIT_MS));
        rd_kafka_queue_destroy(reply);
    }
    for (int32_t i = 0; i < reader->positions->cnt; i++)
        rd_kafka_consume_stop(reader->topic, i);
    if (reader->queue != NULL) {
        rd_kafka_queue_io_event_enable(reader->queue, -1, NULL, 0);
        rd_kafka_queue_destroy(reader->queue);
    }
    if (reader->topic != NULL)
        rd_kafka_topic_destroy(reader->topic);
}

static void free_reader(struct pool_user *user)
{
    struct kafka_reader *reader = kafka_reader_of(user);
    rd_kafka_topic_partition_list_t *lists[] = {reader->origins, reader->positions, reader->checkpoint};

    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        if (lists[i] != NULL)
            rd_kafka_topic_partition_list_destroy(lists[i]);
    }
    if (reader->timer != NULL)
        event_free(reader->timer);
    bell_mute(&reader->bell);
    bell_close(&reader->bell);
    free(reader);
}

static void *open_reader(const struct destination *destination, struct source *source, struct error *error)
{
    struct kafka_reader *reader = malloc(sizeof *reader);
    struct event_base *base = destination->site->hub->base;

    if (reader == NULL) {
        error_no_memory(error);
        return NULL;
    }
    /* One client has one position in each partition, so a second source of the topic needs another. */
    *reader = (struct kafka_reader){
        .user = {.shared = {.end = end_reader, .free = free_reader, .broken = broken, .claim = reader->name},
                 .doubt = doubt},
        .source = source,
        .timer = event_new(base, -1, EV_PERSIST, tick, reader),
        .commits = connector_option(destination->spec, "group") != NULL,
        .positions = rd_kafka_topic_partition_list_new(0)};
    reader->starts_from_group = reader->commits && connector_option(destination->spec, "start") == NULL;
    snprintf(reader->name, sizeof reader->name, "%s", destination->address->path);
    if (((reader->timer && timer_set(reader->timer, TICK_MS)) || error_no_memory(error)) &&
        broker_starts_now(destination->spec, &reader->starts_now, error) &&
        bell_open(&reader->bell, base, take_events, reader, error) &&
        pool_join(&reader->user.shared, &kafka_consumer, destination, error)) {
        kafka_reader_survey(reader);
        return reader;
    }
    free_reader(&reader->user.shared);
    return NULL;
}

static void resume(void *opened)
{
    bell_ring(&((struct kafka_reader *)opened)->bell);
}

static void stored(void *opened, uint64_t number)
{
    ((struct kafka_reader *)opened)->stored = number;
}

static void close_reader(void *opened)
{
    struct kafka_reader *reader = opened;

    reader->commits &= !reader->lost && reader->stored >= reader->offered && (reader->moved || reader->checkpoint);
    event_del(reader->timer);
    bell_mute(&reader->bell);
    pool_leave(&reader->user.shared);
}

const struct receiver_type kafka_receiver = {"user password ca tls sasl start group", open_reader, resume, stored,
                                             close_reader};
