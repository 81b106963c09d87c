/* The librdkafka client that Kafka's receivers, or its senders, share. Loop thread only, unless it says so. */
#pragma once

#include "server/connect/brokers/bell.h"
#include "server/connect/brokers/broker.h"
#include "server/connect/brokers/pool.h"

#include <librdkafka/rdkafka.h>

#define KAFKA_FIRST_ANSWER_MS 1000
#define KAFKA_ANSWER_MS 5000
#define KAFKA_MAX_TOPIC_BYTES 249

extern const struct receiver_type kafka_receiver;
extern const struct sender_type kafka_sender;

struct kafka_client {
    struct pool_client shared;
    rd_kafka_t *handle; /* from the first kafka_start on */

    /* The rest is kafka_client.c's and kafka_survey.c's. */
    rd_kafka_queue_t *_Atomic events;
    struct bell bell;
    const struct rd_kafka_metadata *all_topics; /* or NULL */
    int64_t all_topics_ns, asked_ns;
    char reason[256];     /* the library's last complaint */
    atomic_bool all_down; /* it has said so since the last survey that worked */
};

struct kafka_user {
    struct pool_user shared;
    /* No broker is connected. That may pass by itself, so a survey must tell. */
    void (*doubt)(struct kafka_user *user);
    rd_kafka_resp_err_t outcome; /* of its last survey */
    struct error error;          /* of its last job */
};

static inline struct kafka_client *kafka_client_of(const struct kafka_user *user)
{
    return CONTAINER_OF(user->shared.client, struct kafka_client, shared);
}

extern const struct pool_client_type kafka_consumer, kafka_producer;

/* On the client's thread: makes its handle, unless there is one. A failure goes into the user's `error`. */
bool kafka_start(struct kafka_user *user);
/* On the client's thread: asks whether the cluster is there, and sets the user's `outcome`. */
void kafka_probe(struct kafka_user *user);
/* Likewise, and returns how many partitions the topic has, or 0. If the cluster said why, that is in *refusal. */
int32_t kafka_count_partitions(struct kafka_user *user, rd_kafka_topic_t *topic, rd_kafka_resp_err_t *refusal);
/* After a job: if the cluster did not answer, breaks the client for all its users, this one too, and returns true. */
bool kafka_break_if_down(struct kafka_user *user);

/* Any thread. */
void kafka_ring_for(rd_kafka_queue_t *queue, const struct bell *bell);
bool kafka_check_topic(struct text topic, struct error *error);
/* A delivery report. It also comes on the client's thread, once all users have left. */
void kafka_delivered(const rd_kafka_message_t *message);
