#include "server/connect/dial.h"

#include "server/connect/lookup.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

struct dial {
    struct event_base *base;
    const char *host;
    uint16_t port;
    dial_done_fn *done;
    void *context;
    struct lookup *lookup;
    struct addrinfo *found, *next;
    int fd;
    struct event *connected;
    int failure; /* the errno of the last attempt */
};

static void end_attempt(struct dial *dial)
{
    if (dial->connected != NULL)
        event_free(dial->connected);
    if (dial->fd >= 0)
        close(dial->fd);
    dial->connected = NULL;
    dial->fd = -1;
}

void dial_cancel(struct dial *dial)
{
    if (dial == NULL)
        return;
    lookup_cancel(dial->lookup);
    end_attempt(dial);
    if (dial->found != NULL)
        freeaddrinfo(dial->found);
    free(dial);
}

static void finish(struct dial *dial, const struct error *error)
{
    struct dial ended = *dial;

    dial->fd = -1;
    dial_cancel(dial);
    ended.done(ended.context, ended.fd, error);
}

static void on_connected(evutil_socket_t fd, short events, void *context);

static bool attempt(struct dial *dial, const struct addrinfo *address)
{
    struct timeval patience = {(time_t)DIAL_ADDRESS_MS / 1000 * (address->ai_next != NULL ? 1 : 2), 0};

    dial->fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return dial->fd >= 0 && (connect(dial->fd, address->ai_addr, address->ai_addrlen) == 0 || errno == EINPROGRESS) &&
           (dial->connected = event_new(dial->base, dial->fd, EV_WRITE, on_connected, dial)) != NULL &&
           event_add(dial->connected, &patience) == 0;
}

static void try_next(struct dial *dial)
{
    struct error error;

    for (end_attempt(dial); dial->next != NULL; end_attempt(dial)) {
        const struct addrinfo *address = dial->next;
        dial->next = address->ai_next;
        if (attempt(dial, address))
            return;
        dial->failure = errno;
    }
    error_fill(&error, ERROR_UNAVAILABLE, "cannot connect to %.200s port %u: %s", dial->host, dial->port,
               strerror(dial->failure));
    finish(dial, &error);
}

static void on_connected(evutil_socket_t fd, short events, void *context)
{
    struct dial *dial = context;

    dial->failure = ETIMEDOUT;
    if (events & EV_WRITE)
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &dial->failure, &(socklen_t){sizeof dial->failure});
    if (dial->failure == 0)
        finish(dial, NULL);
    else
        try_next(dial);
}

static void on_found(void *context, struct addrinfo *found, const struct error *error)
{
    struct dial *dial = context;

    dial->lookup = NULL;
    dial->found = dial->next = found;
    if (found == NULL)
        finish(dial, error);
    else
        try_next(dial);
}

struct dial *dial_start(struct site *site, const char *host, uint16_t port, dial_done_fn *done, void *context,
                        struct error *error)
{
    struct dial *dial = malloc(sizeof *dial);

    if (dial == NULL) {
        error_no_memory(error);
        return NULL;
    }
    *dial = (struct dial){site->hub->base, host, port, done, context, .fd = -1};
    if ((dial->lookup = lookup_start(site, host, port, on_found, dial, error)) != NULL)
        return dial;
    free(dial);
    return NULL;
}
