#include "base/clock.h"
#include "server/connect/brokers/kafka.h"

#define BURST_NS (200 * NS_PER_MS)
#define FRESH_NS (5 * NS_PER_SECOND)

/* The library waits out the whole time for a broker that refuses connections, so a short wait comes first. */
static const struct rd_kafka_metadata *ask(struct kafka_user *user, bool all, rd_kafka_topic_t *topic)
{
    struct kafka_client *client = kafka_client_of(user);
    const struct rd_kafka_metadata *answer = NULL;

    user->outcome = rd_kafka_metadata(client->handle, all, topic, &answer, KAFKA_FIRST_ANSWER_MS);
    if (user->outcome != RD_KAFKA_RESP_ERR_NO_ERROR && !client->all_down && !user->shared.left)
        user->outcome = rd_kafka_metadata(client->handle, all, topic, &answer, KAFKA_ANSWER_MS);
    if (user->outcome != RD_KAFKA_RESP_ERR_NO_ERROR)
        return NULL;
    client->all_down = false;
    client->asked_ns = clock_steady_ns();
    return answer;
}

void kafka_probe(struct kafka_user *user)
{
    const struct rd_kafka_metadata *answer = ask(user, false, NULL);

    if (answer != NULL)
        rd_kafka_metadata_destroy(answer);
}

static int32_t count_in(const struct rd_kafka_metadata *answer, const char *name, rd_kafka_resp_err_t *refusal)
{
    *refusal = RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
    for (int i = 0; answer != NULL && i < answer->topic_cnt; i++) {
        if (strcmp(answer->topics[i].topic, name) == 0)
            return (*refusal = answer->topics[i].err) == RD_KAFKA_RESP_ERR_NO_ERROR ? answer->topics[i].partition_cnt
                                                                                    : 0;
    }
    return 0;
}

/* Each question waits behind a fetch, so when many sources ask in a row, one list of all topics answers them. */
static void renew_list(struct kafka_user *user)
{
    struct kafka_client *client = kafka_client_of(user);
    int64_t now_ns = clock_steady_ns();

    if (client->all_topics != NULL && (client->all_down || now_ns - client->all_topics_ns > FRESH_NS)) {
        rd_kafka_metadata_destroy(client->all_topics);
        client->all_topics = NULL;
    }
    if (client->all_topics == NULL && now_ns - client->asked_ns < BURST_NS) {
        client->all_topics = ask(user, true, NULL);
        client->all_topics_ns = now_ns;
    }
}

int32_t kafka_count_partitions(struct kafka_user *user, rd_kafka_topic_t *topic, rd_kafka_resp_err_t *refusal)
{
    user->outcome = RD_KAFKA_RESP_ERR_NO_ERROR;
    renew_list(user);
    int32_t count = count_in(kafka_client_of(user)->all_topics, rd_kafka_topic_name(topic), refusal);
    const struct rd_kafka_metadata *answer = count == 0 ? ask(user, false, topic) : NULL;

    if (answer != NULL) {
        count = count_in(answer, rd_kafka_topic_name(topic), refusal);
        rd_kafka_metadata_destroy(answer);
    }
    return count;
}

bool kafka_break_if_down(struct kafka_user *user)
{
    struct kafka_client *client = kafka_client_of(user);
    struct error why;

    if (user->outcome == RD_KAFKA_RESP_ERR_NO_ERROR)
        return false;
    error_fill(&why, ERROR_UNAVAILABLE, "no Kafka broker answers: %s",
               client->reason[0] != '\0' ? client->reason : rd_kafka_err2str(user->outcome));
    pool_break(&client->shared, &why);
    return true;
}
