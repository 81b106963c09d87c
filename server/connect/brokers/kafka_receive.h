/* The two halves of Kafka's receiver: kafka_partitions.c finds the partitions and where to start in each, and
 * kafka_receive.c reads them.
 *
 * Its stored entries, where PREFIX is "kafka/CLUSTER/TOPIC/":
 *   PREFIX + partition    the next offset to read, in decimal
 *   PREFIX                is there once `start` has been applied. A partition without an offset is then read whole */
#pragma once

#include "server/connect/brokers/kafka.h"

#define KAFKA_KEY_BYTES 400

struct kafka_reader {
    struct kafka_user user;
    struct source *source;
    struct event *timer;
    struct bell bell;
    bool lost;
    bool starts_now, starts_from_group, commits;
    char name[KAFKA_MAX_TOPIC_BYTES + 1];

    /* The first job makes these. */
    rd_kafka_topic_t *topic;
    rd_kafka_queue_t *queue;
    char cluster[64];

    /* What jobs hand to the loop. */
    int32_t found_count;
    rd_kafka_topic_partition_list_t *origins;

    rd_kafka_topic_partition_list_t *positions; /* of each partition that is being read, in their order */
    int64_t survey_due_ns;
    uint64_t offered, stored;

    /* Positions to commit to the group, once the parcel of that number is stored. */
    rd_kafka_topic_partition_list_t *checkpoint;
    uint64_t checkpoint_number;
    bool moved; /* since the last checkpoint */
    bool committing;
    rd_kafka_resp_err_t commit_outcome;
};

static inline struct kafka_reader *kafka_reader_of(struct pool_user *user)
{
    return CONTAINER_OF(user, struct kafka_reader, user.shared);
}

/* Looks for new partitions and starts to read them, unless it is doing so already. */
void kafka_reader_survey(struct kafka_reader *reader);
/* Offers the message, or none, together with the offset that follows it. A negative one forgets the position. */
void kafka_reader_advance(struct kafka_reader *reader, int32_t partition, int64_t next, const struct message *message);
void kafka_reader_fetch(struct kafka_reader *reader, int32_t partition);
void kafka_reader_lose(struct kafka_reader *reader, const struct error *why);
