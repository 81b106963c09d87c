#include "server/connect/brokers/kafka.h"

bool kafka_check_topic(struct text topic, struct error *error)
{
    bool valid = topic.size > 0 && topic.size <= KAFKA_MAX_TOPIC_BYTES && !text_in(topic, ". ..");

    for (size_t i = 0; valid && i < topic.size; i++) {
        char c = text_lower(topic.bytes[i]);
        valid = text_is_digit(c) || (c >= 'a' && c <= 'z') || c == '.' || c == '_' || c == '-';
    }
    if (valid)
        return true;
    error_fill(error, ERROR_INVALID, "\"%.*s\" cannot be a Kafka topic", TEXT_SHOWN(topic));
    return error_hint(error, "a topic is 1 to %d letters, digits, dots, dashes and underscores", KAFKA_MAX_TOPIC_BYTES);
}

static bool check_login(const struct destination *destination, struct error *error)
{
    const struct address *address = destination->address;
    const char *sasl = connector_option(destination->spec, "sasl");

    if (sasl != NULL && !text_in(text_of(sasl), "plain scram-sha-256 scram-sha-512"))
        return error_set(error, ERROR_INVALID, "the option sasl is 'plain', 'scram-sha-256' or 'scram-sha-512'");
    if ((sasl != NULL || address->user != NULL || address->password != NULL) &&
        (address->user == NULL || address->password == NULL))
        return error_set(error, ERROR_INVALID, "a login to Kafka needs both `user` and `password`");
    return true;
}

static bool check(const struct destination *destination, struct error *error)
{
    const char *group = connector_option(destination->spec, "group");
    bool flag = false;

    if (group != NULL && group[0] == '\0')
        return error_set(error, ERROR_INVALID, "the option group cannot be empty");
    return broker_check(destination, "kafka://broker:9092/readings", error) &&
           (broker_fills_topic(destination) || kafka_check_topic(text_of(destination->address->path), error)) &&
           check_login(destination, error) && broker_wants_tls(destination->spec, &flag, error) &&
           broker_starts_now(destination->spec, &flag, error);
}

const struct transport kafka_transport = {"kafka", check, &kafka_receiver, &kafka_sender};
