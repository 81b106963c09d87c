#include "server/net/hub.h"

#include "server/net/connection.h"

#include <sys/socket.h>

#define QUIET_NS (250 * NS_PER_MS)

void hub_init(struct hub *hub)
{
    list_init(&hub->connections);
    list_init(&hub->woken);
    list_init(&hub->blocked);
    list_init(&hub->joining);
    warden_init(&hub->warden);
}

static bool may_unblock(const struct hub *hub)
{
    return !list_empty(&hub->blocked) && !store_is_full(hub->store);
}

void hub_serve(struct hub *hub)
{
    struct list woken;

    while (may_unblock(hub))
        connection_wake(CONTAINER_OF(list_shift(&hub->blocked), struct connection, blocked_link));
    list_init(&woken);
    list_splice(&woken, &hub->woken);
    for (struct list *link; (link = list_shift(&woken)) != NULL;)
        connection_serve(CONTAINER_OF(link, struct connection, woken_link));
}

bool hub_has_work(const struct hub *hub)
{
    return !list_empty(&hub->woken) || may_unblock(hub);
}

bool hub_stop_reading(struct hub *hub)
{
    int64_t now_ns = clock_steady_ns();
    bool left = false;

    LIST_EACH(link, &hub->connections) {
        struct connection *connection = CONTAINER_OF(link, struct connection, link);
        bool unacknowledged = connection->protocol->unacknowledged && connection_is_open(connection);
        left = left || unacknowledged;
        if (!connection->reading)
            connection->backlog_ns = now_ns;
        if (!connection->deaf && (!unacknowledged || now_ns - connection->backlog_ns > QUIET_NS)) {
            shutdown(connection->fd, SHUT_RD);
            connection->deaf = true;
        }
    }
    return left;
}

void hub_close_all(struct hub *hub)
{
    for (struct list *link; (link = list_shift(&hub->connections)) != NULL;)
        connection_destroy(CONTAINER_OF(link, struct connection, link));
}
