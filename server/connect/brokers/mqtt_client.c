#include "server/connect/brokers/mqtt.h"

#include <netdb.h>
#include <unistd.h>

#define KEEPALIVE_S 30
#define UNACKNOWLEDGED_MESSAGES 1000 /* that an MQTT 5 broker may send ahead */

bool mqtt_check(struct mqtt_link *link, int status)
{
    if (status != MOSQ_ERR_SUCCESS && link->trouble.code == ERROR_NONE)
        error_fill(&link->trouble, ERROR_UNAVAILABLE, "%s the MQTT broker at %s: %s",
                   link->connected ? "lost" : "cannot connect to", link->destination->address->host,
                   link->farewell != 0 ? mosquitto_reason_string(link->farewell) : mosquitto_strerror(status));
    return status == MOSQ_ERR_SUCCESS;
}

static void on_connect(struct mosquitto *client, void *context, int reason, int flags, const mosquitto_property *extras)
{
    struct mqtt_link *link = context;
    bool denied = reason == CONNACK_REFUSED_BAD_USERNAME_PASSWORD || reason == CONNACK_REFUSED_NOT_AUTHORIZED ||
                  reason == MQTT_RC_BAD_USERNAME_OR_PASSWORD || reason == MQTT_RC_NOT_AUTHORIZED;

    (void)client, (void)extras;
    link->answered = link->progressed = true;
    link->connected = reason == 0;
    link->wants_older = link->is_v5 && link->settings.version == 0 &&
                        (reason == MQTT_RC_UNSUPPORTED_PROTOCOL_VERSION || reason == CONNACK_REFUSED_PROTOCOL_VERSION);
    if (reason != 0)
        error_fill(&link->trouble, denied ? ERROR_DENIED : ERROR_UNAVAILABLE, "the MQTT broker refused the login: %s",
                   reason >= MQTT_RC_UNSPECIFIED ? mosquitto_reason_string(reason) : mosquitto_connack_string(reason));
    else if (link->events->connected != NULL)
        link->events->connected(link, (flags & 1) != 0);
}

static void on_disconnect(struct mosquitto *client, void *context, int reason)
{
    struct mqtt_link *link = context;

    (void)client;
    if (reason >= MQTT_RC_UNSPECIFIED)
        link->farewell = reason;
}

static void on_subscribe(struct mosquitto *client, void *context, int id, int count, const int *reasons)
{
    struct mqtt_link *link = context;

    (void)client, (void)id;
    link->progressed = true;
    if (link->events->subscribed != NULL)
        link->events->subscribed(link, count > 0 ? reasons[0] : MQTT_RC_UNSPECIFIED);
}

static void on_message(struct mosquitto *client, void *context, const struct mosquitto_message *message,
                       const mosquitto_property *extras)
{
    struct mqtt_link *link = context;

    (void)client;
    link->progressed = true;
    if (link->events->message != NULL)
        link->events->message(link, message, extras);
}

static void on_publish(struct mosquitto *client, void *context, int id, int reason, const mosquitto_property *extras)
{
    struct mqtt_link *link = context;

    (void)client, (void)id, (void)extras;
    link->progressed = true;
    if (link->events->published != NULL)
        link->events->published(link, reason);
}

/* Only the call that blocks takes properties. It keeps them for later connections before it finds no host to go to. */
static int ask_for_session(struct mqtt_link *link)
{
    mosquitto_property *properties = NULL;
    int status = mosquitto_property_add_int32(&properties, MQTT_PROP_SESSION_EXPIRY_INTERVAL,
                                              (uint32_t)MIN((link->settings.session_ms + 999) / 1000, UINT32_MAX));

    if (status == MOSQ_ERR_SUCCESS)
        status = mosquitto_connect_bind_v5(link->client, NULL, 0, KEEPALIVE_S, NULL, properties);
    mosquitto_property_free_all(&properties);
    return status == MOSQ_ERR_INVAL ? MOSQ_ERR_SUCCESS : status;
}

static bool set_up(struct mqtt_link *link)
{
    const struct address *address = link->destination->address;
    struct mosquitto *client = link->client;

    mosquitto_threaded_set(client, true); /* so that it writes only when told to */
    mosquitto_int_option(client, MOSQ_OPT_PROTOCOL_VERSION, link->is_v5 ? MQTT_PROTOCOL_V5 : MQTT_PROTOCOL_V311);
    mosquitto_int_option(client, MOSQ_OPT_TCP_NODELAY, 1);
    mosquitto_int_option(client, MOSQ_OPT_RECEIVE_MAXIMUM, UNACKNOWLEDGED_MESSAGES);
    mosquitto_int_option(client, MOSQ_OPT_SSL_CTX_WITH_DEFAULTS, 0);
    mosquitto_connect_v5_callback_set(client, on_connect);
    mosquitto_disconnect_callback_set(client, on_disconnect);
    mosquitto_subscribe_callback_set(client, on_subscribe);
    mosquitto_message_v5_callback_set(client, on_message);
    mosquitto_publish_v5_callback_set(client, on_publish);
    return mqtt_check(link, mosquitto_username_pw_set(client, address->user, address->password)) &&
           (!link->is_v5 || mqtt_check(link, ask_for_session(link))) &&
           (link->tls == NULL || mqtt_check(link, mosquitto_void_option(client, MOSQ_OPT_SSL_CTX, link->tls)));
}

/* The library would leak its TLS context if connecting failed at once. This finds that out, and sends nothing. */
static bool has_route(struct mqtt_link *link)
{
    int fd = socket(link->address->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool routed = (fd >= 0 && connect(fd, link->address->ai_addr, link->address->ai_addrlen) == 0) ||
                  mqtt_check(link, MOSQ_ERR_ERRNO);

    if (fd >= 0)
        close(fd);
    return routed;
}

bool mqtt_client_start(struct mqtt_link *link)
{
    char host[NI_MAXHOST];

    if (getnameinfo(link->address->ai_addr, link->address->ai_addrlen, host, sizeof host, NULL, 0, NI_NUMERICHOST) != 0)
        return mqtt_check(link, MOSQ_ERR_EAI);
    if (link->tls != NULL && !has_route(link))
        return false;
    if ((link->client = mosquitto_new(link->settings.client_id, link->settings.session_ms == 0, link)) == NULL)
        return mqtt_check(link, MOSQ_ERR_ERRNO);
    return set_up(link) &&
           mqtt_check(link, mosquitto_connect_async(link->client, host, mqtt_port(link->destination), KEEPALIVE_S));
}
