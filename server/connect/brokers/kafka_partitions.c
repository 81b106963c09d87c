#include "base/clock.h"
#include "base/number.h"
#include "server/connect/brokers/kafka_receive.h"

#include <stdio.h>

#define SURVEY_EVERY_NS (10 * NS_PER_SECOND)
#define NO_PARTITION (-1)

static const char *entry_key(const struct kafka_reader *reader, int32_t partition, char key[KAFKA_KEY_BYTES])
{
    snprintf(key, KAFKA_KEY_BYTES, partition == NO_PARTITION ? "kafka/%s/%s/" : "kafka/%s/%s/%d", reader->cluster,
             reader->name, partition);
    return key;
}

void kafka_reader_lose(struct kafka_reader *reader, const struct error *why)
{
    if (!reader->lost)
        source_lost(reader->source, why, 0);
    reader->lost = true;
}

void kafka_reader_advance(struct kafka_reader *reader, int32_t partition, int64_t next, const struct message *message)
{
    char key[KAFKA_KEY_BYTES], value[NUMBER_TEXT_BYTES];
    struct parcel parcel = {.key = text_of(entry_key(reader, partition, key))};

    if (message != NULL)
        parcel.message = *message;
    if (next >= 0)
        parcel.value = (struct text){value, number_format_integer(next, value)};
    uint64_t number = reader->lost ? 0 : source_offer(reader->source, &parcel);
    if (number == 0) {
        reader->lost = true;
        return;
    }
    reader->offered = number;
    reader->positions->elems[partition].offset = next >= 0 ? next : RD_KAFKA_OFFSET_BEGINNING;
    reader->moved = true;
}

static bool fail(const struct kafka_reader *reader, rd_kafka_resp_err_t code, struct error *error)
{
    return error_set(error, code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ? ERROR_DENIED : ERROR_UNAVAILABLE,
                     "cannot read the Kafka topic \"%s\": %s", reader->name, rd_kafka_err2str(code));
}

void kafka_reader_fetch(struct kafka_reader *reader, int32_t partition)
{
    int64_t offset = reader->positions->elems[partition].offset;
    struct error why;

    if (rd_kafka_consume_start_queue(reader->topic, partition, offset, reader->queue) != 0) {
        fail(reader, rd_kafka_last_error(), &why);
        kafka_reader_lose(reader, &why);
    }
}

/* On the client's thread. */
static void count_partitions(struct pool_user *user)
{
    struct kafka_reader *reader = kafka_reader_of(user);
    rd_kafka_resp_err_t refusal = RD_KAFKA_RESP_ERR_NO_ERROR;

    if (!kafka_start(&reader->user))
        return;
    rd_kafka_t *handle = kafka_client_of(&reader->user)->handle;
    if (reader->topic == NULL && (reader->topic = rd_kafka_topic_new(handle, reader->name, NULL)) == NULL) {
        fail(reader, rd_kafka_last_error(), &reader->user.error);
        return;
    }
    if ((reader->found_count = kafka_count_partitions(&reader->user, reader->topic, &refusal)) == 0) {
        fail(reader, refusal, &reader->user.error);
    } else if (reader->queue == NULL) {
        char *cluster = rd_kafka_clusterid(handle, KAFKA_ANSWER_MS);
        snprintf(reader->cluster, sizeof reader->cluster, "%s", cluster != NULL ? cluster : "");
        rd_kafka_mem_free(handle, cluster);
        reader->queue = rd_kafka_queue_new(handle);
    }
}

/* On the client's thread: the group's offsets, or each partition's end. */
static void find_origins(struct pool_user *user)
{
    struct kafka_reader *reader = kafka_reader_of(user);
    rd_kafka_t *handle = kafka_client_of(&reader->user)->handle;
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    int64_t oldest = 0;

    reader->origins = rd_kafka_topic_partition_list_new(reader->found_count);
    rd_kafka_topic_partition_list_add_range(reader->origins, reader->name, 0, reader->found_count - 1);
    if (reader->starts_from_group)
        code = rd_kafka_committed(handle, reader->origins, KAFKA_ANSWER_MS);
    for (int32_t i = 0; i < reader->found_count && code == RD_KAFKA_RESP_ERR_NO_ERROR && !user->left; i++) {
        rd_kafka_topic_partition_t *origin = &reader->origins->elems[i];
        code = reader->starts_from_group ? origin->err
                                         : rd_kafka_query_watermark_offsets(handle, reader->name, i, &oldest,
                                                                            &origin->offset, KAFKA_ANSWER_MS);
    }
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR)
        fail(reader, code, &reader->user.error);
}

static void read_new_partitions(struct pool_user *user)
{
    struct kafka_reader *reader = kafka_reader_of(user);
    bool first = reader->positions->cnt == 0;
    char key[KAFKA_KEY_BYTES];

    if (reader->user.error.code != ERROR_NONE)
        kafka_reader_lose(reader, &reader->user.error);
    for (int32_t i = reader->positions->cnt; i < reader->found_count && !reader->lost; i++) {
        int64_t next = broker_recall_number(reader->source, entry_key(reader, i, key));
        rd_kafka_topic_partition_list_add(reader->positions, reader->name, i)->offset =
            next >= 0 ? next : RD_KAFKA_OFFSET_BEGINNING;
        if (next < 0 && reader->origins != NULL && i < reader->origins->cnt && reader->origins->elems[i].offset >= 0)
            kafka_reader_advance(reader, i, reader->origins->elems[i].offset, NULL);
        kafka_reader_fetch(reader, i);
    }
    if (!first || reader->lost)
        return;
    if (broker_recall_number(reader->source, entry_key(reader, NO_PARTITION, key)) < 0)
        broker_remember(reader->source, key, "1");
    reader->moved = true;
    kafka_ring_for(reader->queue, &reader->bell);
    source_connected(reader->source);
}

static void surveyed(struct pool_user *user)
{
    struct kafka_reader *reader = kafka_reader_of(user);
    char key[KAFKA_KEY_BYTES];

    if (kafka_break_if_down(&reader->user))
        return;
    reader->survey_due_ns = clock_steady_ns() + SURVEY_EVERY_NS;
    if (reader->user.error.code == ERROR_NONE && reader->positions->cnt == 0 &&
        (reader->starts_now || reader->starts_from_group) &&
        broker_recall_number(reader->source, entry_key(reader, NO_PARTITION, key)) < 0)
        pool_run(user, find_origins, read_new_partitions);
    else
        read_new_partitions(user);
}

void kafka_reader_survey(struct kafka_reader *reader)
{
    if (!reader->user.shared.busy && !reader->lost)
        pool_run(&reader->user.shared, count_partitions, surveyed);
}
