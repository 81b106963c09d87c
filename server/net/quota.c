#include "server/net/quota.h"

#include "base/bounds.h"
#include "base/clock.h"

#include <inttypes.h>
#include <stdlib.h>

#define DEFAULT_CONNECTIONS 20000
#define DEFAULT_ADDRESS_CONNECTIONS 1000
#define DEFAULT_REQUEST_RATE 10000
#define DEFAULT_HANDSHAKE_MS 10000
#define DEFAULT_HANDSHAKE_BYTES (64 * KIB)
#define DEFAULT_IDLE_MS 600000
#define DEFAULT_REQUEST_BYTES (512 * MIB)
#define SPARE_DESCRIPTORS 512 /* for the data file's readers, connectors, and clients that are being turned away */
#define MAPPED_OFFSET 12      /* of an IPv4 address inside an IPv6 one */

void quota_init(struct quota *quota, const struct client_limits *limits, uint64_t descriptors)
{
    int64_t usable = (int64_t)MIN(descriptors - MIN(descriptors / 2, SPARE_DESCRIPTORS), INT32_MAX);

    *quota = (struct quota){.limits = *limits};
    quota->limits.connections = MIN(limits->connections > 0 ? limits->connections : DEFAULT_CONNECTIONS, usable);
    quota->limits.handshake_ms = limits->handshake_ms ? limits->handshake_ms : DEFAULT_HANDSHAKE_MS;
    quota->limits.handshake_bytes = limits->handshake_bytes ? limits->handshake_bytes : DEFAULT_HANDSHAKE_BYTES;
    quota->limits.idle_ms = limits->idle_ms ? limits->idle_ms : DEFAULT_IDLE_MS;
    quota->limits.request_bytes = limits->request_bytes ? limits->request_bytes : DEFAULT_REQUEST_BYTES;
}

void quota_free(struct quota *quota)
{
    for (size_t i = 0; i < quota->visitors.capacity; i++)
        free(quota->visitors.slots[i].item);
    hash_free(&quota->visitors);
}

static struct in6_addr address_of(const struct sockaddr *peer)
{
    struct in6_addr mapped = {.s6_addr = {[MAPPED_OFFSET - 2] = 0xFF, [MAPPED_OFFSET - 1] = 0xFF}};

    if (peer->sa_family == AF_INET6)
        return ((const struct sockaddr_in6 *)peer)->sin6_addr;
    memcpy(mapped.s6_addr + MAPPED_OFFSET, &((const struct sockaddr_in *)peer)->sin_addr, sizeof(struct in_addr));
    return mapped;
}

bool quota_is_loopback(const struct sockaddr *peer)
{
    struct in6_addr address = address_of(peer);

    return IN6_IS_ADDR_LOOPBACK(&address) ||
           (IN6_IS_ADDR_V4MAPPED(&address) && address.s6_addr[MAPPED_OFFSET] == IN_LOOPBACKNET);
}

static uint64_t hash_address(const struct in6_addr *address)
{
    return hash_text((struct text){(const char *)address, sizeof *address});
}

static bool has_address(const void *visitor, const void *address)
{
    return memcmp(&((const struct visitor *)visitor)->address, address, sizeof(struct in6_addr)) == 0;
}

/* NULL when memory runs out. */
static struct visitor *find_or_add(struct quota *quota, const struct sockaddr *peer)
{
    struct visitor wanted = {.address = address_of(peer), .is_local = quota_is_loopback(peer)};

    if (!IN6_IS_ADDR_V4MAPPED(&wanted.address) && !wanted.is_local)
        memset(wanted.address.s6_addr + sizeof wanted.address / 2, 0, sizeof wanted.address / 2);
    uint64_t hash = hash_address(&wanted.address);
    struct visitor *visitor = hash_find(&quota->visitors, hash, has_address, &wanted.address);
    if (visitor != NULL)
        return visitor;
    if ((visitor = malloc(sizeof *visitor)) == NULL || !hash_add(&quota->visitors, hash, visitor)) {
        free(visitor);
        return NULL;
    }
    *visitor = wanted;
    return visitor;
}

/* Defaults spare loopback, where one address stands for every local program, or for all the clients of a proxy. */
static int64_t limit_for(bool is_local, int64_t given, int64_t usual)
{
    if (given != 0)
        return given;
    return is_local ? LIMIT_OFF : usual;
}

enum refusal quota_enter(struct quota *quota, enum port port, const struct sockaddr *peer, struct visitor **visitor)
{
    uint64_t open = quota->open[PORT_CLIENT] + quota->open[PORT_DATA] + quota->open[PORT_HTTP];
    struct visitor *found = open < (uint64_t)quota->limits.connections ? find_or_add(quota, peer) : NULL;

    if (found == NULL)
        return REFUSAL_CONNECTIONS;
    if (found->connections ==
        limit_for(found->is_local, quota->limits.address_connections, DEFAULT_ADDRESS_CONNECTIONS))
        return REFUSAL_ADDRESS_CONNECTIONS;
    found->connections++;
    quota->open[port]++;
    quota->accepted[port]++;
    *visitor = found;
    return REFUSAL_NONE;
}

void quota_leave(struct quota *quota, enum port port, struct visitor *visitor)
{
    visitor->connections--;
    quota->open[port]--;
}

static int64_t rate_of(const struct quota *quota, const struct visitor *visitor)
{
    return limit_for(visitor->is_local, quota->limits.request_rate, DEFAULT_REQUEST_RATE);
}

bool quota_has_rate(const struct quota *quota, const struct visitor *visitor)
{
    return rate_of(quota, visitor) != LIMIT_OFF;
}

bool quota_allows(const struct quota *quota, const struct visitor *visitor, int64_t now_ns)
{
    return visitor->paid_until_ns + NS_PER_SECOND / rate_of(quota, visitor) <= now_ns + NS_PER_SECOND;
}

void quota_charge(const struct quota *quota, struct visitor *visitor, int64_t now_ns)
{
    visitor->paid_until_ns = MAX(visitor->paid_until_ns, now_ns) + NS_PER_SECOND / rate_of(quota, visitor);
}

void quota_forget(struct quota *quota, int64_t now_ns)
{
    /* A removal may move another visitor into a slot that has been passed. That one goes the next time. */
    for (size_t i = 0; i < quota->visitors.capacity; i++) {
        struct visitor *visitor = quota->visitors.slots[i].item;
        if (visitor != NULL && visitor->connections == 0 && visitor->paid_until_ns <= now_ns) {
            hash_remove(&quota->visitors, hash_address(&visitor->address), visitor);
            free(visitor);
        }
    }
}

void quota_explain(const struct quota *quota, enum refusal refusal, struct error *error)
{
    const struct client_limits *limits = &quota->limits;
    const struct {
        const char *what, *unit, *flag, *advice;
        int64_t bound;
    } words[REFUSAL_END] = {
        [REFUSAL_CONNECTIONS] = {"the server is at", "connections", "max-connections", "try again later",
                                 limits->connections},
        [REFUSAL_ADDRESS_CONNECTIONS] = {"this address is at", "connections", "max-address-connections", "close some",
                                         limit_for(false, limits->address_connections, DEFAULT_ADDRESS_CONNECTIONS)},
        [REFUSAL_RATE] = {"this address is over", "requests a second", "max-request-rate", "send fewer and larger ones",
                          limit_for(false, limits->request_rate, DEFAULT_REQUEST_RATE)},
        [REFUSAL_HANDSHAKE_TIME] = {"no whole hello, token or request head came within", "ms", "handshake-timeout",
                                    "send it at once", limits->handshake_ms},
        [REFUSAL_HANDSHAKE_BYTES] = {"the hello or token is over", "bytes", "handshake-bytes",
                                     "send it before anything else", (int64_t)limits->handshake_bytes},
        [REFUSAL_IDLE] = {"the connection was idle for", "ms", "idle-timeout", "connect again", limits->idle_ms},
        [REFUSAL_MEMORY] = {"the requests in flight are over", "bytes", "request-memory",
                            "try again later or in smaller parts", (int64_t)limits->request_bytes},
    };

    error_fill(error, ERROR_LIMIT, "%s the limit of %" PRId64 " %s", words[refusal].what, words[refusal].bound,
               words[refusal].unit);
    error_fill_hint(error, "%s, or raise the server's --%s", words[refusal].advice, words[refusal].flag);
}

const char *quota_refusal_name(enum refusal refusal)
{
    static const char *const names[REFUSAL_END] = {
        [REFUSAL_CONNECTIONS] = "max_connections",     [REFUSAL_ADDRESS_CONNECTIONS] = "max_address_connections",
        [REFUSAL_RATE] = "max_request_rate",           [REFUSAL_HANDSHAKE_TIME] = "handshake_timeout",
        [REFUSAL_HANDSHAKE_BYTES] = "handshake_bytes", [REFUSAL_IDLE] = "idle_timeout",
        [REFUSAL_MEMORY] = "request_memory",           [REFUSAL_TLS] = "tls_mismatch",
    };

    return names[refusal];
}

const char *quota_port_name(enum port port)
{
    static const char *const names[PORT_END] = {[PORT_CLIENT] = "client", [PORT_DATA] = "data", [PORT_HTTP] = "http"};

    return names[port];
}
