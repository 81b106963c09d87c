#include "server/connect/brokers/mqtt.h"

#include "base/entropy.h"

#include <inttypes.h>
#include <stdio.h>

#define DEFAULT_SESSION_MS ((int64_t)7 * 24 * 3600 * 1000)

static bool is_string(struct text text)
{
    return text.size > 0 && text.size <= UINT16_MAX &&
           mosquitto_validate_utf8(text.bytes, (int)text.size) == MOSQ_ERR_SUCCESS;
}

bool mqtt_check_topic(struct text topic, bool wildcards, struct error *error)
{
    if (is_string(topic) &&
        (wildcards ? mosquitto_sub_topic_check2 : mosquitto_pub_topic_check2)(topic.bytes, topic.size) == 0)
        return true;
    error_fill(error, ERROR_INVALID, "\"%.*s\" cannot be an MQTT topic%s", TEXT_SHOWN(topic),
               wildcards ? "" : " to send to");
    return error_hint(error,
                      "a topic is printable UTF-8; in a source, + stands for one level and a last # for the rest");
}

bool mqtt_is_secure(const struct destination *destination)
{
    return strcmp(destination->address->scheme, "mqtts") == 0;
}

uint16_t mqtt_port(const struct destination *destination)
{
    uint16_t usual = mqtt_is_secure(destination) ? 8883 : 1883;

    return destination->address->port != 0 ? destination->address->port : usual;
}

bool mqtt_make_id(char id[MQTT_ID_BYTES], struct error *error)
{
    uint64_t number = 0;

    if (!entropy_fill(&number, sizeof number, error))
        return false;
    snprintf(id, MQTT_ID_BYTES, "weir%016" PRIx64, number);
    return true;
}

bool mqtt_read_settings(const struct connector_spec *spec, struct mqtt_settings *settings, struct error *error)
{
    const char *version = connector_option(spec, "version");
    bool is_sink = spec->kind == CONNECTOR_SINK;

    *settings = (struct mqtt_settings){
        .qos = 1, .session_ms = is_sink ? 0 : DEFAULT_SESSION_MS, .client_id = connector_option(spec, "client_id")};
    if (version != NULL && !text_in(text_of(version), "5 5.0 3.1.1"))
        return error_set(error, ERROR_INVALID, "the option version is '5' or '3.1.1'");
    if (version != NULL)
        settings->version = version[0] == '5' ? MQTT_PROTOCOL_V5 : MQTT_PROTOCOL_V311;
    if (settings->client_id != NULL && !is_string(text_of(settings->client_id)))
        return error_set(error, ERROR_INVALID, "the option client_id takes printable UTF-8, and cannot be empty");
    if (!connector_option_count(spec, "qos", 0, 2, &settings->qos, error))
        return false;
    if (settings->qos == 2 && !is_sink) {
        error_fill(error, ERROR_INVALID, "a source cannot take QoS 2, whose handshake would not outlast a crash");
        return error_hint(error, "use qos = 1, which also brings what was published with QoS 2");
    }
    return connector_option_duration(spec, "session", &settings->session_ms, error) &&
           connector_option_flag(spec, "retain", &settings->retain, error);
}

static bool check(const struct destination *destination, struct error *error)
{
    const struct address *address = destination->address;
    struct mqtt_settings settings;

    if (connector_option(destination->spec, "ca") != NULL && destination->spec->address_count == 1 &&
        !mqtt_is_secure(destination))
        return error_set(error, ERROR_INVALID, "the option ca needs an address that starts with mqtts://");
    return broker_check(destination, "mqtt://broker:1883/sensors/temp", error) &&
           mqtt_check_topic(text_of(address->path), destination->spec->kind != CONNECTOR_SINK, error) &&
           mqtt_read_settings(destination->spec, &settings, error);
}

const struct transport mqtt_transport = {"mqtt mqtts", check, &mqtt_receiver, &mqtt_sender};
