/* The library acknowledges a message as it reads it. The link is muted until the message is stored, so the broker
 * learns of that only afterwards, and sends again what a crash has taken. */
#include "server/connect/brokers/mqtt.h"
#include "server/net/timer.h"

#include <stdio.h>
#include <stdlib.h>

#define ID_KEY "mqtt/client"
#define KEY_BYTES 300
#define LINGER_CHECK_MS 20

struct reader {
    struct mqtt_link link;
    struct source *source;
    char id[MQTT_ID_BYTES];
    char session_key[KEY_BYTES]; /* its entry holds the QoS that this broker has subscribed us with */
    uint64_t awaited;            /* the parcel that must be stored before the link goes on */
    struct event *opening;
    bool lost;
};

static struct reader *reader_of(struct mqtt_link *link)
{
    return CONTAINER_OF(link, struct reader, link);
}

static void note_subscription(struct mqtt_link *link, int reason)
{
    struct reader *reader = reader_of(link);

    if (reason >= MQTT_RC_UNSPECIFIED) {
        error_fill(&link->trouble, ERROR_DENIED, "the MQTT broker refused the subscription to \"%.100s\": %s",
                   link->destination->address->path, mosquitto_reason_string(reason));
        return;
    }
    if (broker_recall_number(reader->source, reader->session_key) != link->settings.qos)
        broker_remember(reader->source, reader->session_key, link->settings.qos > 0 ? "1" : "0");
    source_connected(reader->source);
}

/* Before MQTT 5, each SUBSCRIBE brings the retained messages again, so a session that has it is left as it is. */
static void subscribe(struct mqtt_link *link, bool session_present)
{
    struct reader *reader = reader_of(link);
    int64_t subscribed_qos = broker_recall_number(reader->source, reader->session_key);
    struct error why;

    if (!session_present && subscribed_qos > 0 && link->settings.session_ms > 0) {
        error_fill(&why, ERROR_NOT_FOUND, "the MQTT broker has lost this source's session, with any messages in it");
        error_fill_hint(&why, "turn on the broker's persistence, or raise the option `session`");
        source_complain(reader->source, &why, text_of(""));
    }
    if (!session_present && subscribed_qos >= 0)
        source_offer(reader->source, &(struct parcel){.key = text_of(reader->session_key)});
    if (session_present && !link->is_v5 && subscribed_qos == link->settings.qos)
        source_connected(reader->source);
    else
        mqtt_check(link, mosquitto_subscribe_v5(link->client, NULL, link->destination->address->path,
                                                (int)link->settings.qos, MQTT_SUB_OPT_SEND_RETAIN_NEW, NULL));
}

/* The caller frees each name and value. */
static size_t read_headers(const mosquitto_property *extras, struct message_header headers[BROKER_MAX_HEADERS])
{
    char *name = NULL, *value = NULL;
    size_t count = 0;

    while (count < BROKER_MAX_HEADERS &&
           (extras = mosquitto_property_read_string_pair(extras, MQTT_PROP_USER_PROPERTY, &name, &value, count > 0)))
        headers[count++] = (struct message_header){text_of(name), text_of(value)};
    return count;
}

/* A session under a user's own client id may still have the subscription of an earlier definition. */
static bool is_wanted(const struct mqtt_link *link, const char *topic)
{
    const char *filter = link->destination->address->path;
    bool matches = true;

    return link->settings.client_id == CONTAINER_OF(link, struct reader, link)->id || filter[0] == '$' ||
           mosquitto_topic_matches_sub(filter, topic, &matches) != MOSQ_ERR_SUCCESS || matches;
}

static void take_message(struct mqtt_link *link, const struct mosquitto_message *taken,
                         const mosquitto_property *extras)
{
    struct reader *reader = reader_of(link);
    struct message_header headers[BROKER_MAX_HEADERS];

    if (!is_wanted(link, taken->topic))
        return;
    struct parcel parcel = {.message = {.body = {taken->payload ? taken->payload : "", (size_t)taken->payloadlen},
                                        .topic = text_of(taken->topic),
                                        .headers = headers,
                                        .header_count = read_headers(extras, headers)}};
    uint64_t number = reader->lost ? 0 : source_offer(reader->source, &parcel);
    reader->lost = number == 0;
    if (taken->qos > 0 || reader->lost) {
        link->mute = true;
        reader->awaited = reader->lost ? UINT64_MAX : number;
    }
    link->deaf = reader->lost || !source_has_room(reader->source);
    for (size_t i = 0; i < parcel.message.header_count; i++) {
        free((void *)headers[i].name.bytes);
        free((void *)headers[i].value.bytes);
    }
}

static void settle(struct mqtt_link *link)
{
    struct reader *reader = reader_of(link);

    if (link->trouble.code == ERROR_NONE || reader->lost)
        return;
    reader->lost = true;
    source_lost(reader->source, &link->trouble, 0);
}

static const struct mqtt_events events = {
    .connected = subscribe, .subscribed = note_subscription, .message = take_message, .settled = settle};

/* A new id is stored before the broker hears of it, so that no crash leaves a session behind. */
static void open_link(evutil_socket_t fd, short happened, void *context)
{
    struct reader *reader = context;
    struct mqtt_link *link = &reader->link;
    struct text id = source_recall(reader->source, text_of(ID_KEY));
    struct error why;

    (void)fd, (void)happened;
    if (link->settings.client_id == NULL && id.bytes == NULL) {
        reader->awaited = broker_remember(reader->source, ID_KEY, reader->id);
        return;
    }
    if (link->settings.client_id == NULL) {
        snprintf(reader->id, sizeof reader->id, "%.*s", (int)id.size, id.bytes);
        link->settings.client_id = reader->id;
    }
    if (mqtt_lingers(link->destination->site, link->settings.client_id) && timer_set(reader->opening, LINGER_CHECK_MS))
        return;
    if (!mqtt_link_open(link, &why))
        source_lost(reader->source, &why, 0);
}

static void close_reader(void *opened)
{
    struct reader *reader = opened;

    mqtt_link_close(&reader->link);
    if (reader->opening != NULL)
        event_free(reader->opening);
    free(reader);
}

static void *open_reader(const struct destination *destination, struct source *source, struct error *error)
{
    struct reader *reader = malloc(sizeof *reader);

    if (reader == NULL) {
        error_no_memory(error);
        return NULL;
    }
    *reader = (struct reader){.link = {.events = &events, .destination = destination},
                              .source = source,
                              .opening = event_new(destination->site->hub->base, -1, 0, open_link, reader)};
    snprintf(reader->session_key, sizeof reader->session_key, "mqtt/session/%s:%u", destination->address->host,
             mqtt_port(destination));
    if ((reader->opening != NULL || error_no_memory(error)) && mqtt_make_id(reader->id, error) &&
        mqtt_read_settings(destination->spec, &reader->link.settings, error)) {
        event_active(reader->opening, EV_TIMEOUT, 0);
        return reader;
    }
    close_reader(reader);
    return NULL;
}

static void resume(void *opened)
{
    struct reader *reader = opened;

    if (!reader->link.deaf || reader->lost || !source_has_room(reader->source))
        return;
    reader->link.deaf = false;
    mqtt_link_wake(&reader->link);
}

static void stored(void *opened, uint64_t number)
{
    struct reader *reader = opened;

    if (reader->awaited == 0 || number < reader->awaited)
        return;
    reader->awaited = 0;
    reader->link.mute = false;
    reader->link.deaf = !source_has_room(reader->source);
    if (reader->link.settings.client_id == NULL)
        event_active(reader->opening, EV_TIMEOUT, 0);
    else
        mqtt_link_wake(&reader->link);
}

const struct receiver_type mqtt_receiver = {"user password ca qos session client_id version", open_reader, resume,
                                            stored, close_reader};
