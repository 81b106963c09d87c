#include "server/connect/brokers/mqtt.h"
#include "server/connect/lookup.h"
#include "server/connect/sockets/trust.h"
#include "server/net/timer.h"

#include <errno.h>
#include <openssl/ssl.h>

#define TICK_MS 2000
#define CONNECT_TICKS 5

static void serve(evutil_socket_t fd, short events, void *context);

static void drop_client(struct mqtt_link *link)
{
    event_del(link->readable);
    event_del(link->writable);
    mosquitto_destroy(link->client);
    link->client = NULL;
}

static void dial(struct mqtt_link *link)
{
    struct event_base *base = link->destination->site->hub->base;

    drop_client(link);
    link->trouble = (struct error){0};
    link->answered = link->wants_older = false;
    link->ticks = 0;
    if (mqtt_client_start(link)) {
        event_assign(link->readable, base, mosquitto_socket(link->client), EV_READ | EV_PERSIST, serve, link);
        event_assign(link->writable, base, mosquitto_socket(link->client), EV_WRITE | EV_PERSIST, serve, link);
    }
    mqtt_link_wake(link);
}

static SSL *handshake_of(const struct mqtt_link *link)
{
    SSL *tls = mosquitto_ssl_get(link->client);

    return tls != NULL && !SSL_is_init_finished(tls) ? tls : NULL;
}

/* In a TLS handshake, the library takes a dead socket for a slow one. */
static bool is_alive(struct mqtt_link *link)
{
    char byte = 0;
    ssize_t size = recv(mosquitto_socket(link->client), &byte, 1, MSG_PEEK | MSG_DONTWAIT);

    return size > 0 || (size < 0 && errno == EAGAIN) ||
           mqtt_check(link, size < 0 ? MOSQ_ERR_ERRNO : MOSQ_ERR_CONN_LOST);
}

static void shake_hands(struct mqtt_link *link)
{
    SSL *tls = handshake_of(link);

    if (!is_alive(link) || !SSL_up_ref(tls))
        return;
    if (!mqtt_check(link, mosquitto_loop_read(link->client, 1)) && SSL_get_verify_result(tls) != X509_V_OK) {
        error_fill(&link->trouble, ERROR_DENIED, "the certificate of the MQTT broker at %s is not trusted: %s",
                   link->destination->address->host, X509_verify_cert_error_string(SSL_get_verify_result(tls)));
        link->answered = true;
    }
    SSL_free(tls);
}

static void read_packets(struct mqtt_link *link)
{
    link->progressed = true;
    for (int i = 0; i < BROKER_TURN_MESSAGES && link->progressed && !link->deaf && !link->trouble.code; i++) {
        link->progressed = false;
        mqtt_check(link, mosquitto_loop_read(link->client, 1));
    }
}

static void set_watch(struct mqtt_link *link, struct event *event, bool wanted)
{
    if ((wanted ? event_add(event, NULL) : event_del(event)) != 0)
        mqtt_check(link, MOSQ_ERR_NOMEM);
}

/* A muted link reads no further, or a steady stream would never let its acknowledgements out. */
static void watch(struct mqtt_link *link)
{
    SSL *tls = mosquitto_ssl_get(link->client);
    bool reads = !link->deaf && !link->mute;

    set_watch(link, link->readable, reads);
    set_watch(link, link->writable,
              handshake_of(link) != NULL ? SSL_want_write(tls) : !link->mute && mosquitto_want_write(link->client));
    if (reads && tls != NULL && SSL_pending(tls) > 0)
        event_add(link->readable, &(struct timeval){0});
    else
        event_remove_timer(link->readable);
}

static void exchange(struct mqtt_link *link)
{
    if (handshake_of(link) != NULL)
        shake_hands(link);
    if (link->trouble.code == ERROR_NONE && handshake_of(link) == NULL && !link->mute &&
        mqtt_check(link, mosquitto_loop_write(link->client, 1)))
        read_packets(link);
    if (mosquitto_socket(link->client) < 0)
        mqtt_check(link, MOSQ_ERR_CONN_LOST);
    if (link->trouble.code == ERROR_NONE)
        watch(link);
}

static void serve(evutil_socket_t fd, short events, void *context)
{
    struct mqtt_link *link = context;

    (void)fd, (void)events;
    if (link->client != NULL && link->trouble.code == ERROR_NONE)
        exchange(link);
    if (link->trouble.code != ERROR_NONE && link->wants_older) {
        link->is_v5 = false;
        dial(link);
    } else if (link->trouble.code != ERROR_NONE && !link->answered && link->address && link->address->ai_next) {
        link->address = link->address->ai_next;
        dial(link);
    } else {
        if (link->trouble.code != ERROR_NONE)
            drop_client(link);
        link->events->settled(link);
    }
}

static void tick(evutil_socket_t fd, short events, void *context)
{
    struct mqtt_link *link = context;

    if (link->client == NULL)
        return;
    if (!link->connected && ++link->ticks > CONNECT_TICKS) {
        errno = ETIMEDOUT;
        mqtt_check(link, MOSQ_ERR_ERRNO);
    } else if (link->connected && !link->mute) {
        mqtt_check(link, mosquitto_loop_misc(link->client));
    }
    serve(fd, events, link);
}

void mqtt_link_wake(struct mqtt_link *link)
{
    if (link->writable != NULL)
        event_active(link->writable, EV_WRITE, 0);
}

static void take_addresses(void *context, struct addrinfo *found, const struct error *error)
{
    struct mqtt_link *link = context;

    link->lookup = NULL;
    link->addresses = link->address = found;
    if (found != NULL) {
        dial(link);
    } else {
        link->trouble = *error;
        mqtt_link_wake(link);
    }
}

static bool look_up(struct mqtt_link *link, struct error *error)
{
    const struct destination *to = link->destination;

    return (link->lookup = lookup_start(to->site, to->address->host, mqtt_port(to), take_addresses, link, error));
}

/* The library is given a numeric address, so that it looks nothing up, and would name that to the broker. */
static void name_host(const SSL *tls, int where, int value)
{
    (void)value;
    if ((where & SSL_CB_HANDSHAKE_START) != 0)
        SSL_set_tlsext_host_name((SSL *)tls, X509_VERIFY_PARAM_get0_host(SSL_get0_param((SSL *)tls), 0));
}

static bool demand_host(SSL_CTX *tls, const char *host, struct error *error)
{
    SSL_CTX_set_info_callback(tls, name_host);
    return X509_VERIFY_PARAM_set1_ip_asc(SSL_CTX_get0_param(tls), host) ||
           X509_VERIFY_PARAM_set1_host(SSL_CTX_get0_param(tls), host, 0) || error_no_memory(error);
}

static void take_trust(void *context, struct tls_context *tls, const struct error *error)
{
    struct mqtt_link *link = context;

    link->trust = NULL;
    link->tls = (SSL_CTX *)tls; /* a context is OpenSSL's under another name */
    if (tls == NULL)
        link->trouble = *error;
    if (tls == NULL || !demand_host(link->tls, link->destination->address->host, &link->trouble) ||
        !look_up(link, &link->trouble))
        mqtt_link_wake(link);
}

bool mqtt_link_open(struct mqtt_link *link, struct error *error)
{
    struct event_base *base = link->destination->site->hub->base;

    link->is_v5 = link->settings.version != MQTT_PROTOCOL_V311;
    link->timer = event_new(base, -1, EV_PERSIST, tick, link);
    link->readable = event_new(base, -1, 0, serve, link);
    link->writable = event_new(base, -1, 0, serve, link);
    if (link->timer != NULL)
        mosquitto_lib_init(); /* it counts its users */
    if (!link->timer || !link->readable || !link->writable || !timer_set(link->timer, TICK_MS))
        error_no_memory(error);
    else if (mqtt_is_secure(link->destination)
                 ? (link->trust = trust_load(link->destination->site, connector_option(link->destination->spec, "ca"),
                                             take_trust, link, error)) != NULL
                 : look_up(link, error))
        return true;
    mqtt_link_close(link);
    return false;
}

void mqtt_link_close(struct mqtt_link *link)
{
    struct event *events[] = {link->timer, link->readable, link->writable};

    for (size_t i = 0; i < COUNT_OF(events); i++) {
        if (events[i] != NULL)
            event_free(events[i]);
    }
    if (link->client != NULL && link->connected && !link->mute && mosquitto_disconnect(link->client) == 0) {
        if (link->settings.session_ms > 0)
            mqtt_linger(link->destination->site, mosquitto_socket(link->client), link->settings.client_id);
        mosquitto_loop_write(link->client, 1);
    }
    mosquitto_destroy(link->client);
    if (link->timer != NULL)
        mosquitto_lib_cleanup();
    trust_cancel(link->trust);
    lookup_cancel(link->lookup);
    SSL_CTX_free(link->tls);
    if (link->addresses != NULL)
        freeaddrinfo(link->addresses);
    *link = (struct mqtt_link){.events = link->events, .destination = link->destination, .settings = link->settings};
}
