/* A connector's end of TCP: the one connection that it dials, or with `listen = true` a port and those who come to it.
 * It sees to TLS, a WebSocket's handshake, the option `send` and dead peers, so that its user has only open channels.
 */
#pragma once

#include "server/connect/transport.h"
#include "server/http/websocket.h"

#define STATION_OPTIONS "user password header. ca listen tls_cert tls_key keepalive"
#define MAX_STATION_CHANNELS 1024

struct station;

/* It is the first member of its user's struct, which starts zeroed. */
struct socket_channel {
    struct station *station;
    struct connection *connection;
    struct websocket socket; /* where the station has WebSockets */
    struct list link;        /* in the station's `channels`, once it is open */

    /* The rest is the station's. */
    struct opening *opening; /* during the handshake */
    bool heard, pinged;      /* since the last alarm */
};

/* None of these may close the station. */
struct station_type {
    size_t channel_size;
    /* As a protocol's. A failure ends the channel, whose output is still sent. */
    bool (*serve)(struct socket_channel *channel, struct error *why);
    void (*opened)(struct socket_channel *channel); /* may be NULL */
    /* An open channel is about to be freed. May be NULL. */
    void (*leaving)(struct socket_channel *channel);
    /* The connection that was dialled could not be made, or has ended. May be NULL for one that only listens. */
    void (*lost)(struct station *station, const struct error *why, int64_t wait_ms);
};

/* Lives inside its user, and must not move. */
struct station {
    struct destination destination;
    struct list channels;
    bool listens, has_websockets;
    uint16_t port; /* that it listens on, or dials */

    /* The rest is this module's. */
    const struct station_type *type;
    struct list openings; /* the channels that are not open yet */
    size_t channel_count;
    int64_t keepalive_ms;
    struct tls_context *tls;
    struct listener *listener;
    struct trust *trust;
    struct dial *dial;
};

/* Checks the address and the options above. Any thread. */
bool station_check(const struct destination *destination, struct error *error);
/* Whether the connector has `listen = true`. Any thread. */
bool station_would_listen(const struct connector_spec *spec);

/* Listens, or gets ready to dial. station_close is needed even after a failure. */
bool station_open(struct station *station, const struct destination *destination, const struct station_type *type,
                  struct error *error);
/* Does nothing if it listens, or has a connection or is making one. */
bool station_dial(struct station *station, struct error *error);
/* Has each channel served. */
void station_wake(struct station *station);
/* Ends every channel and any dialling, without a call of `lost`, but goes on listening. */
void station_hang_up(struct station *station);
void station_close(struct station *station);

/* Frees the channel, without a call of `lost`. Not from inside its own `serve`. */
void channel_hang_up(struct socket_channel *channel);

static inline struct socket_channel *channel_of(struct list *link)
{
    return CONTAINER_OF(link, struct socket_channel, link);
}
