/* Holds each connection of the three ports to the limits in quota.h. It does nothing to those of connectors. */
#pragma once

#include "base/list.h"
#include "server/net/quota.h"

struct connection;
struct hub;

/* What a protocol says of one connection. */
struct burden {
    size_t held_bytes;       /* of requests, outside the connection's input */
    size_t unfinished_bytes; /* of those, a message that is still coming */
    bool is_busy;            /* so that silence is not idleness */
    bool bounds_greeting;    /* it has a bound of its own on what comes before warden_greeted */
};

/* A connection's standing. Starts zeroed. */
struct visit {
    enum port port;
    char address[INET6_ADDRSTRLEN]; /* the peer's */
    bool stirred;                   /* set whenever bytes move */

    /* The rest is this module's. */
    struct visitor *visitor; /* NULL if it was turned away */
    enum refusal verdict;    /* to be told once its first bytes show what it speaks */
    bool is_local;           /* it comes from loopback */
    bool peeked, has_spoken;
    int64_t greeting_due_ns; /* 0 once greeted */
    int64_t quiet_since_ns, large_since_ns;
    size_t held_bytes;
    struct list slowed_link, large_link;
};

struct warden {
    struct list slowed; /* visits that wait for their address's rate */
    struct list large;  /* visits with a large unfinished message, the oldest first */
    size_t turned_away; /* that are still connected */
    int64_t sweep_due_ns;
    int64_t logged_ns[REFUSAL_END];
};

/* ---- For protocols */

/* The peer has sent its hello, its token or a request's head. */
void warden_greeted(struct connection *connection);
/* The peer has proved to be a node of the cluster, so no limit on clients holds for it any more. */
void warden_exempt(struct connection *connection);
/* Starts the deadline for one of those, unless it is running. */
void warden_await_greeting(struct connection *connection);
/* Whether the peer's address may make a request now. If not, `serve` is called again when it may. */
bool warden_may_request(struct connection *connection);
void warden_count_request(struct connection *connection);
/* Has the protocol's `refuse` end the connection. */
void warden_refuse(struct connection *connection, enum refusal refusal);
/* Whether requests in flight take more memory than they should, so that each connection should take little. */
bool warden_is_memory_scarce(const struct hub *hub);

/* ---- For connection.c and the server */

void warden_init(struct warden *warden);
/* False if the connection is to be closed without a word. */
bool warden_enter(struct connection *connection, enum port port, const struct sockaddr *peer);
void warden_leave(struct connection *connection);
/* Before a read with TLS. It turns TLS off for a peer that does not speak it, to tell it so. False: do not read yet. */
bool warden_peek(struct connection *connection);
/* Before the protocol's `serve`, which is left out if this is false, and after it. */
bool warden_may_serve(struct connection *connection);
void warden_weigh(struct connection *connection);
/* About ten times a second. */
void warden_tick(struct hub *hub);
