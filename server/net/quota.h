/* The accounts behind the limits on clients: connections, each address's requests, and the memory of requests.
 * warden.h applies them to connections. Loop thread only. */
#pragma once

#include "base/hash.h"
#include "server/server.h"

#include <netinet/in.h>

enum port { PORT_NONE, PORT_CLIENT, PORT_DATA, PORT_HTTP, PORT_END };

enum refusal {
    REFUSAL_NONE,
    REFUSAL_CONNECTIONS,
    REFUSAL_ADDRESS_CONNECTIONS,
    REFUSAL_RATE,
    REFUSAL_HANDSHAKE_TIME,
    REFUSAL_HANDSHAKE_BYTES,
    REFUSAL_IDLE,
    REFUSAL_MEMORY,
    REFUSAL_TLS, /* a plain client of a port with TLS, or the reverse */
    REFUSAL_END,
};

/* One IPv4 address, or one /64 of IPv6, since a single machine may have all of that. */
struct visitor {
    struct in6_addr address;
    bool is_local;
    int64_t connections;
    int64_t paid_until_ns; /* each request moves it on by its share of a second */
};

struct quota {
    struct client_limits limits; /* with the defaults filled in, but for those of one address */
    struct hash_table visitors;
    uint64_t open[PORT_END]; /* connections, without those that were turned away */
    uint64_t accepted[PORT_END];
    uint64_t refused[REFUSAL_END];
    size_t held_bytes; /* of requests that are being received or carried out */
};

/* `descriptors` is how many the process may have, which lowers the limit on connections. */
void quota_init(struct quota *quota, const struct client_limits *limits, uint64_t descriptors);
void quota_free(struct quota *quota);

/* Counts a new connection and sets *visitor, or says why there is no place for it. */
enum refusal quota_enter(struct quota *quota, enum port port, const struct sockaddr *peer, struct visitor **visitor);
void quota_leave(struct quota *quota, enum port port, struct visitor *visitor);

/* Whether the visitor's requests have a limit at all. */
bool quota_has_rate(const struct quota *quota, const struct visitor *visitor);
/* These are for a visitor that has. It may make a second's worth of requests at once. */
bool quota_allows(const struct quota *quota, const struct visitor *visitor, int64_t now_ns);
void quota_charge(const struct quota *quota, struct visitor *visitor, int64_t now_ns);

/* Forgets the visitors that have no connection and owe nothing. */
void quota_forget(struct quota *quota, int64_t now_ns);

/* Names the limit and its flag. Not for REFUSAL_TLS. */
void quota_explain(const struct quota *quota, enum refusal refusal, struct error *error);
/* Public names, for metrics and the log. */
const char *quota_refusal_name(enum refusal refusal);
const char *quota_port_name(enum port port);
bool quota_is_loopback(const struct sockaddr *peer);
