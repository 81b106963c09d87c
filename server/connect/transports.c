#include "server/connect/transport.h"

#include "server/connect/brokers/broker.h"

extern const struct transport http_transport;
extern const struct transport tcp_transport;
extern const struct transport ws_transport;
extern const struct transport exec_transport;
extern const struct transport folder_transport;
extern const struct transport remote_transport;
extern const struct transport simulator_transport;

static const struct transport *const transports[] = {
    &http_transport,
    &tcp_transport,
    &ws_transport,
    &exec_transport,
    &folder_transport,
    &remote_transport,
    &simulator_transport,
#ifdef WEIR_MQTT
    &mqtt_transport,
#endif
#ifdef WEIR_NATS
    &nats_transport,
#endif
#ifdef WEIR_KAFKA
    &kafka_transport,
#endif
    NULL,
};

const struct transport *transport_find(const char *scheme, struct error *error)
{
    for (size_t i = 0; transports[i] != NULL; i++) {
        if (text_in(text_of(scheme), transports[i]->schemes))
            return transports[i];
    }
    error_fill(error, ERROR_INVALID, "this server has no transport for \"%s:\"", scheme);
    if (text_in(text_of(scheme), "mqtt mqtts nats kafka"))
        error_fill_hint(error, "this build left it out. Install libmosquitto, libnats or librdkafka, and build again");
    return NULL;
}

const struct transport *const *transport_list(void)
{
    return transports;
}
