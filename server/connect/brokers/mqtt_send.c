#include "server/connect/brokers/mqtt.h"
#include "server/connect/web/credentials.h"

#include <stdlib.h>

struct sender {
    struct mqtt_link link;
    char id[MQTT_ID_BYTES];
    bool open;
    struct shipment *shipment;
    bool published;
    size_t unacknowledged;
    struct error error; /* the first one of this shipment */
    bool refused;
};

static struct sender *sender_of(struct mqtt_link *link)
{
    return CONTAINER_OF(link, struct sender, link);
}

static void fail(struct sender *sender, const char *why, bool refused)
{
    if (sender->error.code != ERROR_NONE)
        return;
    error_fill(&sender->error, refused ? ERROR_INVALID : ERROR_UNAVAILABLE,
               "the MQTT broker did not take a message: %s", why);
    sender->refused = refused;
}

static bool blames_message(int reason)
{
    return reason == MQTT_RC_TOPIC_NAME_INVALID || reason == MQTT_RC_PACKET_TOO_LARGE ||
           reason == MQTT_RC_PAYLOAD_FORMAT_INVALID;
}

static void count_acknowledgement(struct mqtt_link *link, int reason)
{
    struct sender *sender = sender_of(link);

    sender->unacknowledged -= sender->unacknowledged > 0;
    if (reason >= MQTT_RC_UNSPECIFIED)
        fail(sender, mosquitto_reason_string(reason), blames_message(reason));
}

static int list_headers(const struct mqtt_link *link, mosquitto_property **headers)
{
    const struct connector_spec *spec = link->destination->spec;
    int status = MOSQ_ERR_SUCCESS;

    for (size_t i = 0; link->is_v5 && status == MOSQ_ERR_SUCCESS && i < spec->option_count; i++) {
        const char *name = credentials_header_name(&spec->options[i]);
        if (name != NULL)
            status = mosquitto_property_add_string_pair(headers, MQTT_PROP_USER_PROPERTY, name, spec->options[i].value);
    }
    return status;
}

static int publish(struct mqtt_link *link, const struct message *message, const mosquitto_property *headers)
{
    struct text topic = broker_topic(link->destination, message);
    char *name = strndup(topic.bytes, topic.size);
    int status = name == NULL
                     ? MOSQ_ERR_NOMEM
                     : mosquitto_publish_v5(link->client, NULL, name, (int)message->body.size, message->body.bytes,
                                            (int)link->settings.qos, link->settings.retain, headers);

    free(name);
    return status;
}

static void publish_all(struct sender *sender)
{
    const struct shipment *shipment = sender->shipment;
    struct mqtt_link *link = &sender->link;
    mosquitto_property *headers = NULL;

    sender->published = true;
    for (size_t i = 0; i < shipment->message_count && !sender->refused; i++)
        sender->refused =
            !mqtt_check_topic(broker_topic(link->destination, &shipment->messages[i]), false, &sender->error);
    int status = list_headers(link, &headers);
    for (size_t i = 0; i < shipment->message_count && !sender->refused && status == MOSQ_ERR_SUCCESS; i++)
        sender->unacknowledged += (status = publish(link, &shipment->messages[i], headers)) == MOSQ_ERR_SUCCESS;
    if (status != MOSQ_ERR_SUCCESS)
        fail(sender, mosquitto_strerror(status), status == MOSQ_ERR_OVERSIZE_PACKET || status == MOSQ_ERR_PAYLOAD_SIZE);
    mosquitto_property_free_all(&headers);
    mqtt_link_wake(link);
}

static void settle(struct mqtt_link *link)
{
    struct sender *sender = sender_of(link);

    if (link->trouble.code != ERROR_NONE) {
        if (sender->error.code == ERROR_NONE) { /* a broker may say why it takes no message, and then hang up */
            sender->error = link->trouble;
            sender->refused = blames_message(link->farewell);
        }
        sender->open = false;
        mqtt_link_close(link);
    } else if (sender->shipment != NULL && link->connected && !sender->published) {
        publish_all(sender);
    }
    if (sender->shipment != NULL && (!sender->open || (sender->published && sender->unacknowledged == 0)))
        broker_finish(&sender->shipment, &sender->error, sender->refused);
}

static const struct mqtt_events events = {.published = count_acknowledgement, .settled = settle};

static void *open_sender(const struct destination *destination, struct error *error)
{
    struct sender *sender = malloc(sizeof *sender);

    if (sender == NULL) {
        error_no_memory(error);
        return NULL;
    }
    *sender = (struct sender){.link = {.events = &events, .destination = destination}};
    if (!mqtt_make_id(sender->id, error) || !mqtt_read_settings(destination->spec, &sender->link.settings, error)) {
        free(sender);
        return NULL;
    }
    if (sender->link.settings.client_id == NULL)
        sender->link.settings.client_id = sender->id;
    return sender;
}

static bool send_shipment(void *opened, struct shipment *shipment, struct error *error)
{
    struct sender *sender = opened;

    if (!sender->open && !(sender->open = mqtt_link_open(&sender->link, error)))
        return false;
    sender->shipment = shipment;
    sender->published = sender->refused = false;
    sender->unacknowledged = 0;
    sender->error = (struct error){0};
    mqtt_link_wake(&sender->link);
    return true;
}

static void close_sender(void *opened)
{
    mqtt_link_close(&((struct sender *)opened)->link);
    free(opened);
}

const struct sender_type mqtt_sender = {.options = "user password ca header. qos retain client_id version",
                                        .framing = FRAMING_ROW,
                                        .open = open_sender,
                                        .send = send_shipment,
                                        .close = close_sender};
