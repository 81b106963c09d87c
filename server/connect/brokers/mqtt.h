/* One connection to an MQTT broker, which libmosquitto speaks on the event loop. Loop thread only, unless it says so.
 */
#pragma once

#include "server/connect/brokers/broker.h"

#include <mosquitto.h>
#include <mqtt_protocol.h>

#define MQTT_ID_BYTES 21 /* with its NUL. Every broker takes 23 letters and digits */

extern const struct receiver_type mqtt_receiver;
extern const struct sender_type mqtt_sender;

struct mqtt_settings {
    int64_t qos;
    int64_t session_ms;
    bool retain;
    int version;           /* MQTT_PROTOCOL_V5 or MQTT_PROTOCOL_V311, or 0 to try both */
    const char *client_id; /* or NULL */
};

/* Any thread. */
bool mqtt_read_settings(const struct connector_spec *spec, struct mqtt_settings *settings, struct error *error);
bool mqtt_check_topic(struct text topic, bool wildcards, struct error *error);
bool mqtt_is_secure(const struct destination *destination);
uint16_t mqtt_port(const struct destination *destination);
bool mqtt_make_id(char id[MQTT_ID_BYTES], struct error *error);

struct mqtt_link;

/* The first four come from inside the library, and must not close the link. Those of no use may be NULL. */
struct mqtt_events {
    void (*connected)(struct mqtt_link *link, bool session_present);
    void (*subscribed)(struct mqtt_link *link, int reason);
    void (*message)(struct mqtt_link *link, const struct mosquitto_message *message, const mosquitto_property *extras);
    void (*published)(struct mqtt_link *link, int reason);
    /* After anything has happened. If `trouble` is set, the link is of no more use. It may close the link. */
    void (*settled)(struct mqtt_link *link);
};

/* Lives inside its owner, which zeroes it and fills in the first members. */
struct mqtt_link {
    const struct mqtt_events *events;
    const struct destination *destination;
    struct mqtt_settings settings; /* with a client id. With a `session_ms` of 0, the broker keeps nothing */
    bool deaf;                     /* it reads nothing while this is set */
    bool mute;                     /* it writes nothing, so the library's acknowledgements wait */

    struct mosquitto *client;
    bool connected;
    bool is_v5;
    struct error trouble;
    int farewell; /* the reason that the broker gave for hanging up, or 0 */

    /* The rest is mqtt_link.c's and mqtt_client.c's. */
    struct event *timer, *readable, *writable;
    struct trust *trust;
    struct ssl_ctx_st *tls;
    struct lookup *lookup;
    struct addrinfo *addresses, *address;
    int ticks;
    bool answered, progressed, wants_older;
};

/* After a failure, it is closed. */
bool mqtt_link_open(struct mqtt_link *link, struct error *error);
/* Has it act on a change of `deaf` or `mute`, or on what was queued in the client, and then settle. */
void mqtt_link_wake(struct mqtt_link *link);
/* Accepts one that is not open. */
void mqtt_link_close(struct mqtt_link *link);

/* Makes `client`, and starts to connect it to `address`. A failure goes into `trouble`. */
bool mqtt_client_start(struct mqtt_link *link);
/* Sets `trouble` from what a call to the library returned, unless that is success or it is set already. */
bool mqtt_check(struct mqtt_link *link, int status);

/* Keeps a copy of the socket open until the broker hangs up, for two seconds at most. Closing it with input unread, or
 * taking the session over meanwhile, would make the broker miss the last acknowledgements and repeat their messages. */
void mqtt_linger(struct site *site, int socket, const char *client_id);
bool mqtt_lingers(struct site *site, const char *client_id);
