/* The parts of a server, as each connection finds them, and the turns that the connections take. Loop thread only. */
#pragma once

#include "base/list.h"
#include "notify/notify.h"
#include "protocol/tls.h"
#include "server/net/warden.h"
#include "server/server.h"

#include <event2/event.h>

struct hub {
    struct event_base *base;
    struct store *store;
    struct notify *notify;
    struct flow_runtime *flows;
    struct site *site;                /* of the connectors */
    struct cluster *cluster;          /* or NULL */
    struct peers *peers;              /* with a cluster */
    const struct protocol *node_port; /* with peers: what the client port becomes after NODE_PREAMBLE */
    const struct server_options *options;
    struct server_addresses addresses;
    struct list connections;
    struct list woken;
    struct list blocked;        /* until the store has room */
    struct list joining;        /* passages that wait for the node to join its cluster, or to wake */
    int64_t ticked_ns, woke_ns; /* passage.c's */
    struct recovery *recovery;  /* passage.h's, or NULL */
    size_t output_bytes;        /* the capacity of all output buffers */
    struct tls_context *tls;    /* of the three ports, or NULL */
    struct auth *auth;
    atomic_bool has_users; /* see hub_has_users */
    struct quota quota;
    struct warden warden;
};

/* Any thread. Once it holds, it always does. */
static inline bool hub_has_users(const struct hub *hub)
{
    return atomic_load(&hub->has_users);
}

void hub_init(struct hub *hub);
/* Serves each connection that something has happened to, and sends what it wrote. */
void hub_serve(struct hub *hub);
bool hub_has_work(const struct hub *hub);
/* Ends each connection's input at what has arrived, but for unacknowledged ones whose peer may hold more that it has
 * sent. Call it each turn while stopping. Returns whether unacknowledged ones are left. */
bool hub_stop_reading(struct hub *hub);
void hub_close_all(struct hub *hub);
