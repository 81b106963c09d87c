#include "server/connect/brokers/kafka.h"

#include <ctype.h>
#include <stdio.h>

struct property {
    const char *name, *value;
};

static const struct property consumer_properties[] = {
    {"enable.auto.commit", "false"},
    {"enable.auto.offset.store", "false"},
    {"auto.offset.reset", "error"},
    {"enable.partition.eof", "true"},
    {"queued.max.messages.kbytes", "16384"}, /* for each source */
    {"fetch.max.bytes", "16777216"},
    {"fetch.wait.max.ms", "100"}, /* a new source waits for the fetch that is under way */
};

static const struct property producer_properties[] = {
    {"enable.idempotence", "true"},
    {"partitioner", "murmur2"}, /* as Java's clients do, but all messages without a key go to one partition */
    {"linger.ms", "1"},
    {"message.timeout.ms", "30000"},
    {"message.max.bytes", "100000000"}, /* the broker decides */
    {"queue.buffering.max.kbytes", "262144"},
    {"topic.metadata.propagation.max.ms", "3000"},
};

void kafka_ring_for(rd_kafka_queue_t *queue, const struct bell *bell)
{
    const uint64_t once = 1;

    rd_kafka_queue_io_event_enable(queue, bell->fd, &once, sizeof once);
    bell_ring(bell); /* for what it holds already */
}

static void take_error(struct kafka_client *client, rd_kafka_event_t *event)
{
    rd_kafka_resp_err_t code = rd_kafka_event_error(event);
    struct error why;

    if (code != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN)
        snprintf(client->reason, sizeof client->reason, "%s", rd_kafka_event_error_string(event));
    if (rd_kafka_event_error_is_fatal(event) || code == RD_KAFKA_RESP_ERR__AUTHENTICATION) {
        error_fill(&why, code == RD_KAFKA_RESP_ERR__AUTHENTICATION ? ERROR_DENIED : ERROR_UNAVAILABLE, "Kafka: %s",
                   client->reason);
        pool_break(&client->shared, &why);
    } else if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
        client->all_down = true;
        LIST_EACH(link, &client->shared.users) {
            struct kafka_user *user = CONTAINER_OF(link, struct kafka_user, shared.link);
            if (!user->shared.left)
                user->doubt(user);
        }
    }
}

static void take_reports(rd_kafka_event_t *event)
{
    for (const rd_kafka_message_t *message; (message = rd_kafka_event_message_next(event)) != NULL;)
        kafka_delivered(message);
}

static void take_events(void *context)
{
    struct kafka_client *client = context;

    for (rd_kafka_event_t *event; (event = rd_kafka_queue_poll(client->events, 0)) != NULL;) {
        if (rd_kafka_event_type(event) == RD_KAFKA_EVENT_DR)
            take_reports(event);
        else if (rd_kafka_event_type(event) == RD_KAFKA_EVENT_ERROR)
            take_error(client, event);
        rd_kafka_event_destroy(event);
    }
}

static bool attach(struct pool_client *shared, struct error *error)
{
    struct kafka_client *client = CONTAINER_OF(shared, struct kafka_client, shared);

    return bell_open(&client->bell, shared->base, take_events, client, error);
}

static bool produces(const struct kafka_client *client)
{
    return client->shared.type == &kafka_producer;
}

static void detach(struct pool_client *shared)
{
    bell_mute(&CONTAINER_OF(shared, struct kafka_client, shared)->bell);
}

/* Each message gets its report, which frees what was kept for it. */
static void drop_unsent(struct kafka_client *client)
{
    rd_kafka_purge(client->handle, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
    for (rd_kafka_event_t *event; rd_kafka_outq_len(client->handle) > 0 &&
                                  (event = rd_kafka_queue_poll(client->events, KAFKA_FIRST_ANSWER_MS));) {
        if (rd_kafka_event_type(event) == RD_KAFKA_EVENT_DR)
            take_reports(event);
        rd_kafka_event_destroy(event);
    }
}

static void end(struct pool_client *shared)
{
    struct kafka_client *client = CONTAINER_OF(shared, struct kafka_client, shared);

    if (client->all_topics != NULL)
        rd_kafka_metadata_destroy(client->all_topics);
    if (client->handle != NULL) {
        if (produces(client))
            drop_unsent(client);
        rd_kafka_queue_io_event_enable(client->events, -1, NULL, 0);
        rd_kafka_queue_destroy(client->events);
        rd_kafka_destroy_flags(client->handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    }
    bell_close(&client->bell);
}

const struct pool_client_type kafka_consumer = {sizeof(struct kafka_client), 9092, "sasl group", attach, detach, end};
const struct pool_client_type kafka_producer = {sizeof(struct kafka_client), 9092, "sasl", attach, detach, end};

static bool set(rd_kafka_conf_t *conf, const char *name, const char *value, struct error *error)
{
    char why[200];

    return value == NULL || rd_kafka_conf_set(conf, name, value, why, sizeof why) == RD_KAFKA_CONF_OK ||
           error_set(error, ERROR_INVALID, "librdkafka does not take this %s", name);
}

static bool set_all(rd_kafka_conf_t *conf, const struct property *properties, size_t count, struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        if (!set(conf, properties[i].name, properties[i].value, error))
            return false;
    }
    return true;
}

static bool configure(const struct kafka_client *client, rd_kafka_conf_t *conf, struct error *error)
{
    const struct pool_client *shared = &client->shared;
    const char *user = pool_setting(shared, "user"), *sasl = pool_setting(shared, "sasl");
    const char *plain = user != NULL ? "sasl_plaintext" : "plaintext", *secure = user != NULL ? "sasl_ssl" : "ssl";
    char mechanism[sizeof "SCRAM-SHA-512"] = "PLAIN";

    for (size_t i = 0; sasl != NULL && sasl[i] != '\0' && i + 1 < sizeof mechanism; i++)
        mechanism[i] = (char)toupper((unsigned char)sasl[i]);
    const struct property common[] = {
        {"bootstrap.servers", pool_setting(shared, "server")},
        {"client.id", "weir"},
        {"socket.keepalive.enable", "true"},
        {"socket.nagle.disable", "true"},
        {"reconnect.backoff.max.ms", "2000"},
        {"security.protocol", pool_setting(shared, "tls") != NULL ? secure : plain},
        {"ssl.endpoint.identification.algorithm", "https"},
        {"ssl.ca.location", pool_setting(shared, "ca")},
        {"sasl.mechanisms", user != NULL ? mechanism : NULL},
        {"sasl.username", user},
        {"sasl.password", pool_setting(shared, "password")},
        {"group.id", pool_setting(shared, "group")},
    };
    rd_kafka_conf_set_log_cb(conf, NULL);
    rd_kafka_conf_set_events(conf, RD_KAFKA_EVENT_ERROR | (produces(client) ? RD_KAFKA_EVENT_DR : 0));
    return set_all(conf, common, COUNT_OF(common), error) &&
           (!produces(client) ? set_all(conf, consumer_properties, COUNT_OF(consumer_properties), error)
                              : set_all(conf, producer_properties, COUNT_OF(producer_properties), error));
}

bool kafka_start(struct kafka_user *user)
{
    struct kafka_client *client = kafka_client_of(user);
    rd_kafka_type_t kind = produces(client) ? RD_KAFKA_PRODUCER : RD_KAFKA_CONSUMER;
    char why[300];

    user->error = (struct error){0};
    if (client->handle != NULL)
        return true;
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    if (configure(client, conf, &user->error) && !(client->handle = rd_kafka_new(kind, conf, why, sizeof why)))
        error_fill(&user->error, ERROR_UNAVAILABLE, "Kafka: %s", why);
    if (client->handle == NULL) {
        rd_kafka_conf_destroy(conf);
        return false;
    }
    client->events = rd_kafka_queue_get_main(client->handle);
    kafka_ring_for(client->events, &client->bell);
    return true;
}
