/* A link's socket, plain or under TLS. */
#include "client/link_internal.h"
#include "client/report.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

/* A server whose machine vanished is noticed after about a minute of silence. */
#define KEEPALIVE_IDLE_S 30
#define KEEPALIVE_INTERVAL_S 10
#define KEEPALIVE_PROBES 3

static bool system_failure(int number, struct error *error)
{
    return error_set(error, ERROR_DISCONNECTED, "%s", strerror(number));
}

bool link_socket_failure(const struct link *link, struct error *error)
{
    if (link->tls.trouble == NULL)
        return system_failure(errno, error);
    error_fill(error, ERROR_DISCONNECTED, "TLS failed: %s", link->tls.trouble);
    return error_hint(error,
                      "tls:// needs a server with --tls-cert, whose certificate is current, names this host, and "
                      "comes from an authority of the system or of the CA file");
}

bool link_socket_watch(struct link *link, uint32_t events)
{
    return poller_watch(link->settings->poller, &link->watch, link->socket, events);
}

static void set_option(int socket, int level, int name, int value)
{
    setsockopt(socket, level, name, &value, sizeof value);
}

bool link_socket_connect(struct link *link, struct error *error)
{
    const struct endpoint *endpoint = link->endpoint;

    link->socket = socket(endpoint->address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (link->socket < 0)
        return system_failure(errno, error);
    set_option(link->socket, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(link->socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(link->socket, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE_S);
    set_option(link->socket, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_INTERVAL_S);
    set_option(link->socket, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES);
    if ((connect(link->socket, &endpoint->address.any, endpoint->address_size) != 0 && errno != EINPROGRESS) ||
        !link_socket_watch(link, EPOLLOUT))
        return system_failure(errno, error);
    return true;
}

void link_socket_close(struct link *link)
{
    poller_unschedule(&link->watch);
    if (link->socket < 0)
        return;
    link_socket_watch(link, 0);
    tls_free(&link->tls);
    close(link->socket);
    link->socket = -1;
}

bool link_is_hung_up(const struct link *link)
{
    return poll(&(struct pollfd){.fd = link->socket, .events = POLLRDHUP}, 1, 0) > 0;
}

ssize_t link_socket_send(struct link *link, const char *bytes, size_t size)
{
    return link->tls.ssl ? tls_write(&link->tls, bytes, size) : send(link->socket, bytes, size, MSG_NOSIGNAL);
}

/* Under TLS it reads only whole records, so that whatever is left shows in the socket. */
ssize_t link_socket_receive(struct link *link, char *room, size_t room_size, size_t *received)
{
    ssize_t size = 0;

    *received = 0;
    do {
        size = link->tls.ssl ? tls_read(&link->tls, room + *received, room_size - *received)
                             : recv(link->socket, room, room_size, 0);
        *received += (size_t)MAX(size, 0);
    } while (link->tls.ssl != NULL && size > 0 && room_size - *received >= TLS_RECORD_BYTES);
    return size;
}
