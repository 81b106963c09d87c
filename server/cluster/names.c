/* What nodes and their hosts may be called. */
#include "server/cluster/cluster.h"
#include "server/cluster/options.h"

#include <arpa/inet.h>
#include <stdio.h>

#define MAX_HOST_BYTES 253
#define NAME_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."

static bool is_name(const char *name, size_t most_bytes)
{
    size_t size = strlen(name);

    return size > 0 && size <= most_bytes && strspn(name, NAME_BYTES) == size;
}

bool cluster_is_node_name(const char *name)
{
    return is_name(name, MAX_NODE_NAME_BYTES);
}

bool cluster_is_host(const char *host)
{
    char bare[INET6_ADDRSTRLEN];
    size_t size = strlen(host);

    if (size > 2 && size - 2 < sizeof bare && host[0] == '[' && host[size - 1] == ']') {
        snprintf(bare, sizeof bare, "%.*s", (int)size - 2, host + 1);
        return inet_pton(AF_INET6, bare, &(struct in6_addr){0}) == 1;
    }
    return is_name(host, MAX_HOST_BYTES) || inet_pton(AF_INET6, host, &(struct in6_addr){0}) == 1;
}

bool cluster_is_wildcard(const char *host)
{
    return text_in(text_of(host), "0.0.0.0 :: [::]");
}
