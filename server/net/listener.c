#include "server/net/listener.h"

#include "base/log.h"
#include "server/net/timer.h"

#include <arpa/inet.h>
#include <errno.h>
#include <event2/listener.h>
#include <stdio.h>
#include <stdlib.h>

#define PAUSE_AFTER_FAILURE_MS 250

struct listener {
    struct hub *hub;
    struct connection_terms terms;
    char host[INET6_ADDRSTRLEN + 2]; /* numeric; an IPv6 address is in brackets */
    struct evconnlistener *accepting;
    struct event *resume;
};

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static bool parse_address(struct text host, union address *address)
{
    char copy[INET6_ADDRSTRLEN];

    if (text_is(host, "localhost"))
        host = text_of("127.0.0.1");
    if (host.size > 2 && host.bytes[0] == '[' && host.bytes[host.size - 1] == ']')
        host = (struct text){host.bytes + 1, host.size - 2};
    if (host.size >= sizeof copy)
        return false;
    snprintf(copy, sizeof copy, "%.*s", (int)host.size, host.bytes);
    *address = (union address){.v6.sin6_family = AF_INET6};
    if (inet_pton(AF_INET6, copy, &address->v6.sin6_addr) == 1)
        return true;
    address->v4.sin_family = AF_INET;
    return inet_pton(AF_INET, copy, &address->v4.sin_addr) == 1;
}

bool listener_is_loopback(struct text host)
{
    union address address;

    return parse_address(host, &address) && quota_is_loopback(&address.any);
}

bool listener_check_bind(const struct hub *hub, const char *host, struct error *error)
{
    if (!parse_address(text_of(host), &(union address){0})) {
        error_set(error, ERROR_INVALID, "cannot bind to %s: it is not a numeric address", host);
        return error_hint(error, "use 127.0.0.1 or ::1 for loopback only, or 0.0.0.0 or :: for every network");
    }
    /* A node may get its users from the cluster, and until then passage.h keeps others out. */
    if (listener_is_loopback(text_of(host)) || hub_has_users(hub) || hub->options->cluster.address != NULL)
        return true;
    error_set(error, ERROR_INVALID, "cannot bind to %s: a server without users binds to loopback only", host);
    return error_hint(error, "add one first, with \"weir user add NAME --role admin --file FILE\"");
}

static void on_accept(struct evconnlistener *accepting, evutil_socket_t fd, struct sockaddr *peer, int size,
                      void *context)
{
    struct listener *listener = context;
    struct connection_terms terms = listener->terms;

    (void)accepting, (void)size;
    terms.peer = peer;
    if (terms.port != PORT_NONE)
        terms.tls = listener->hub->tls; /* which a reload replaces */
    connection_adopt(listener->hub, fd, &terms);
}

/* Out of descriptors, the port stays readable, and trying on would spin. */
static void on_failure(struct evconnlistener *accepting, void *context)
{
    log_warning("accept_failed", NULL, "cannot accept a connection: %s", strerror(errno));
    evconnlistener_disable(accepting);
    timer_set(((struct listener *)context)->resume, PAUSE_AFTER_FAILURE_MS);
}

static void on_resume(evutil_socket_t fd, short events, void *context)
{
    (void)fd, (void)events;
    evconnlistener_enable(((struct listener *)context)->accepting);
}

static bool start(struct listener *listener, union address *address, uint16_t *port)
{
    struct hub *hub = listener->hub;
    bool v6 = address->any.sa_family == AF_INET6;
    in_port_t *bound = v6 ? &address->v6.sin6_port : &address->v4.sin_port;
    socklen_t size = v6 ? sizeof address->v6 : sizeof address->v4;
    char host[INET6_ADDRSTRLEN];

    *bound = htons(*port);
    listener->accepting = evconnlistener_new_bind(hub->base, on_accept, listener,
                                                  LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
                                                  SOMAXCONN, &address->any, (int)size);
    if (listener->accepting == NULL ||
        getsockname(evconnlistener_get_fd(listener->accepting), &address->any, &size) != 0)
        return false;
    evconnlistener_set_error_cb(listener->accepting, on_failure);
    *port = ntohs(*bound);
    inet_ntop(address->any.sa_family, v6 ? (void *)&address->v6.sin6_addr : (void *)&address->v4.sin_addr, host,
              sizeof host);
    snprintf(listener->host, sizeof listener->host, v6 ? "[%s]" : "%s", host);
    return (listener->resume = evtimer_new(hub->base, on_resume, listener)) != NULL;
}

struct listener *listener_open_at(struct hub *hub, const char *host, uint16_t *port,
                                  const struct connection_terms *terms, struct error *error)
{
    struct listener *listener = malloc(sizeof *listener);
    union address address;

    if (listener != NULL)
        *listener = (struct listener){.hub = hub, .terms = *terms};
    if (listener != NULL && parse_address(text_of(host), &address) && start(listener, &address, port)) {
        if (terms->tls == NULL && !quota_is_loopback(&address.any))
            log_warning("no_tls", NULL,
                        "%s:%u is open to the network without TLS, so tokens and data travel in the clear",
                        listener->host, *port);
        return listener;
    }
    error_set(error, ERROR_UNAVAILABLE, "cannot listen on %s port %u: %s", host, *port, strerror(errno));
    listener_close(listener);
    return NULL;
}

struct listener *listener_open(struct hub *hub, enum port kind, const struct protocol *protocol, uint16_t *port,
                               const char *flag, struct error *error)
{
    struct connection_terms terms = {.protocol = protocol, .tls = hub->tls, .port = kind};
    struct listener *listener = listener_open_at(hub, hub->options->bind, port, &terms, error);

    if (listener == NULL)
        error_hint(error, "choose another port with %s; 0 picks a free one", flag);
    else
        snprintf(hub->addresses.host, sizeof hub->addresses.host, "%s", listener->host);
    return listener;
}

void listener_close(struct listener *listener)
{
    if (listener == NULL)
        return;
    if (listener->accepting != NULL)
        evconnlistener_free(listener->accepting);
    if (listener->resume != NULL)
        event_free(listener->resume);
    free(listener);
}
