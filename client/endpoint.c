#include "client/endpoint.h"

#include "base/buffer.h"
#include "base/number.h"
#include "client/report.h"

#include <netdb.h>
#include <stdio.h>

#define DEFAULT_HOST "127.0.0.1"
#define DEFAULT_PORT 7411
#define MAX_ENDPOINTS 64

struct server_name {
    struct text written; /* the host, with any brackets */
    char host[MAX_HOST_BYTES];
    uint16_t port;
};

static bool refuse(struct text entry, struct error *error)
{
    error_fill(error, ERROR_INVALID, "\"%.*s\" is not a server's address", TEXT_SHOWN(entry));
    return error_hint(error, "write HOST:PORT, as in 127.0.0.1:7411 or [::1]:7411, or tls://HOST:PORT");
}

static bool parse_port(struct text rest, uint16_t *port)
{
    int64_t number = DEFAULT_PORT;

    if (rest.size > 0 && (rest.size < 2 || rest.bytes[0] != ':' || !text_is_digit(rest.bytes[1]) ||
                          !number_parse_integer((struct text){rest.bytes + 1, rest.size - 1}, &number)))
        return false;
    *port = (uint16_t)number;
    return number > 0 && number <= UINT16_MAX;
}

static bool parse_name(struct text entry, struct server_name *name, struct error *error)
{
    if (text_starts_with(entry, TLS_SCHEME))
        entry = (struct text){entry.bytes + strlen(TLS_SCHEME), entry.size - strlen(TLS_SCHEME)};
    size_t bracket = entry.size > 0 && entry.bytes[0] == '[';
    const char *end = memchr(entry.bytes, bracket ? ']' : ':', entry.size);

    if (end == NULL && bracket)
        return refuse(entry, error);
    size_t size = end ? (size_t)(end - entry.bytes) + bracket : entry.size;
    if (size == 2 * bracket || size >= MAX_HOST_BYTES ||
        !parse_port((struct text){entry.bytes + size, entry.size - size}, &name->port))
        return refuse(entry, error);
    name->written = (struct text){entry.bytes, size};
    snprintf(name->host, sizeof name->host, "%.*s", (int)(size - 2 * bracket), entry.bytes + bracket);
    return true;
}

const struct endpoint *endpoint_after(const struct endpoint_list *list, const struct endpoint *endpoint)
{
    return endpoint + 1 < list->items + list->count ? endpoint + 1 : list->items;
}

void endpoint_set_port(struct endpoint *endpoint, uint16_t port)
{
    char *colon = strrchr(endpoint->label, ':');

    snprintf(colon, sizeof ":65535", ":%u", port);
    if (endpoint->address.any.sa_family == AF_INET6)
        endpoint->address.v6.sin6_port = htons(port);
    else
        endpoint->address.v4.sin_port = htons(port);
}

static bool add_found(const struct server_name *name, const struct addrinfo *found, struct endpoint_list *list,
                      struct error *error)
{
    for (; found != NULL; found = found->ai_next) {
        if (list->count == MAX_ENDPOINTS)
            return error_set(error, ERROR_LIMIT, "the list of servers has over %d addresses", MAX_ENDPOINTS);
        if (!ARRAY_RESERVE(list->items, list->capacity, list->count + 1))
            return error_no_memory(error);
        struct endpoint *endpoint = &list->items[list->count++];
        *endpoint = (struct endpoint){.address_size = MIN(found->ai_addrlen, sizeof endpoint->address)};
        memcpy(&endpoint->address, found->ai_addr, endpoint->address_size);
        snprintf(endpoint->label, sizeof endpoint->label, "%s%.*s:", list->secure ? TLS_SCHEME : "",
                 (int)name->written.size, name->written.bytes);
        memcpy(endpoint->host, name->host, sizeof endpoint->host);
        endpoint_set_port(endpoint, name->port);
    }
    return true;
}

/* A host that cannot be found fills *error but is no failure, since another of the list may answer. */
static bool look_up(const struct server_name *name, struct endpoint_list *list, struct error *error)
{
    const struct addrinfo wanted = {.ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    int status = getaddrinfo(name->host, NULL, &wanted, &found);

    if (status != 0) {
        error_fill(error, ERROR_DISCONNECTED, "cannot find the host \"%s\": %s", name->host, gai_strerror(status));
        return true;
    }
    bool added = add_found(name, found, list, error);
    freeaddrinfo(found);
    return added;
}

bool endpoint_resolve(const char *servers, struct endpoint_list *list, struct error *error)
{
    const char *next = servers != NULL && servers[0] != '\0' ? servers : DEFAULT_HOST;

    list->secure = strcasestr(next, TLS_SCHEME) != NULL;
    for (bool more = true; more;) {
        size_t size = strcspn(next, ",");
        struct server_name name;

        if (!parse_name(text_trim((struct text){next, size}), &name, error) || !look_up(&name, list, error))
            return false;
        more = next[size] == ',';
        next += size + 1;
    }
    return list->count > 0;
}
