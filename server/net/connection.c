#include "server/net/connection.h"

#include "base/bounds.h"
#include "server/net/connection_socket.h"
#include "server/net/passage.h"
#include "server/net/timer.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define INPUT_BYTES MIB               /* read in one turn, and held unconsumed */
#define SCARCE_INPUT_BYTES (16 * KIB) /* in its place, past the bound on the memory of requests */
#define OUTPUT_BYTES (256 * KIB)
/* While the output buffers of all connections are larger than this, each gets less, and an empty one is freed. */
#define MAX_HUB_OUTPUT_BYTES (64 * MIB)
#define SCARCE_OUTPUT_BYTES (16 * KIB)
/* A turn must be able to send more than it can read, or a subscriber falls behind however fast it is. */
#define MAX_TURN_OUTPUT_BYTES (4 * MIB)
/* That the kernel holds beyond what the peer has room for. Its default would take megabytes for each stalled reader. */
#define KERNEL_UNSENT_BYTES (256 * KIB)
#define LINGER_MS 5000
#define PROBE_MS 60000 /* finds vanished producers and watchers, which are never idle */

static size_t unconsumed(const struct connection *connection)
{
    return connection->input.size - connection->consumed;
}

struct text connection_input(const struct connection *connection)
{
    return (struct text){buffer_text(&connection->input).bytes + connection->consumed, unconsumed(connection)};
}

void connection_consume(struct connection *connection, size_t size)
{
    connection->consumed += size;
    connection->needed = 0;
}

void connection_need(struct connection *connection, size_t size)
{
    connection->needed = size;
}

void connection_wake(struct connection *connection)
{
    if (!list_linked(&connection->woken_link))
        list_append(&connection->hub->woken, &connection->woken_link);
}

static void on_pieces(void *connection)
{
    connection_wake(connection);
}

struct subscriber *connection_subscribe(struct connection *connection)
{
    return subscriber_new(connection->hub->notify, on_pieces, connection);
}

static bool is_output_scarce(const struct hub *hub)
{
    return hub->output_bytes > MAX_HUB_OUTPUT_BYTES;
}

static size_t output_bound(const struct hub *hub)
{
    return is_output_scarce(hub) ? SCARCE_OUTPUT_BYTES : OUTPUT_BYTES;
}

bool connection_has_room(struct connection *connection)
{
    bool has_room =
        connection->output.size - connection->sent < output_bound(connection->hub) && !connection->output.failed;

    connection->wants_room = connection->wants_room || !has_room;
    return has_room;
}

bool connection_may_ingest(struct connection *connection)
{
    bool full = store_is_full(connection->hub->store);

    if (full && !list_linked(&connection->blocked_link))
        list_append(&connection->hub->blocked, &connection->blocked_link);
    return !full;
}

void connection_set_alarm(struct connection *connection, int64_t ms)
{
    connection->alarmed = false;
    connection->alarm_ms = ms;
    if (ms < 0)
        event_del(connection->alarm);
    else
        timer_set(connection->alarm, ms);
}

void connection_abort(struct connection *connection)
{
    connection->closed = true;
    connection_wake(connection);
}

void connection_finish(struct connection *connection)
{
    if (!connection->finishing)
        connection_set_alarm(connection, STALLED_MS);
    connection->finishing = true;
    connection_wake(connection);
}

void connection_release(struct connection *connection)
{
    connection->state = connection->owner = NULL;
    list_append(&connection->hub->connections, &connection->link);
}

void connection_switch(struct connection *connection, const struct protocol *protocol)
{
    connection->protocol->closed(connection);
    connection->protocol = protocol;
    connection->needed = 0;
    connection->state = protocol->open(connection);
    connection->closed = connection->state == NULL;
    connection_wake(connection);
}

static size_t input_bound(const struct connection *connection)
{
    if (connection->visit.port != PORT_NONE && warden_is_memory_scarce(connection->hub))
        return SCARCE_INPUT_BYTES + (connection->needed > 0 ? unconsumed(connection) : 0);
    return MAX(INPUT_BYTES, connection->needed);
}

static void on_readable(evutil_socket_t fd, short events, void *connection)
{
    (void)fd, (void)events;
    connection_read(connection, input_bound(connection));
}

static void on_writable(evutil_socket_t fd, short events, void *context)
{
    struct connection *connection = context;

    if (connection->tls.read_needs_output)
        on_readable(fd, events, connection);
    connection_wake(connection);
}

static void on_alarm(evutil_socket_t fd, short events, void *connection)
{
    (void)fd, (void)events;
    ((struct connection *)connection)->alarmed = true;
    connection_wake(connection);
}

static void count_output(struct connection *connection)
{
    struct hub *hub = connection->hub;

    if (connection->output.size == 0 && is_output_scarce(hub))
        buffer_free(&connection->output);
    hub->output_bytes += connection->output.capacity - connection->counted;
    connection->counted = connection->output.capacity;
}

static void watch(struct event *event, bool *watching, bool wanted)
{
    if (wanted && !*watching)
        event_add(event, NULL);
    else if (!wanted && *watching)
        event_del(event);
    *watching = wanted;
}

void connection_destroy(struct connection *connection)
{
    struct event *events[] = {connection->readable, connection->writable, connection->alarm};

    if (connection->state != NULL)
        connection->protocol->closed(connection);
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        if (events[i] != NULL)
            event_free(events[i]);
    }
    warden_leave(connection);
    passage_leave(connection);
    tls_free(&connection->tls);
    close(connection->fd);
    list_remove(&connection->link);
    list_remove(&connection->woken_link);
    list_remove(&connection->blocked_link);
    buffer_free(&connection->input);
    buffer_free(&connection->output);
    count_output(connection);
    free(connection);
}

/* Closing with input unread resets the connection, and the peer may then never see our last words. So we say that we
 * are done, and throw input away until the peer is too. */
static void linger(struct connection *connection)
{
    connection_consume(connection, unconsumed(connection));
    if (connection->output.size == 0 && !connection->shut) {
        tls_shut(&connection->tls);
        shutdown(connection->fd, SHUT_WR);
        connection->shut = true;
        connection_set_alarm(connection, LINGER_MS);
    }
    connection->closed =
        connection->closed || connection->alarmed || connection->gone || (connection->shut && connection->ended);
}

/* Whether the protocol has more to write, and the socket has taken all so far. */
static bool can_go_on(const struct connection *connection)
{
    return connection->wants_room && connection->output.size == 0 && !connection->closed;
}

void connection_serve(struct connection *connection)
{
    size_t allowed = 0;

    do {
        connection->wants_room = false;
        if (connection_is_open(connection) && warden_may_serve(connection))
            connection->protocol->serve(connection);
        connection->closed = connection->closed || connection->output.failed;
        if (!connection->closed)
            connection_send(connection);
    } while (can_go_on(connection) && (allowed += output_bound(connection->hub)) < MAX_TURN_OUTPUT_BYTES);
    if (connection->finishing)
        linger(connection);
    if (connection->closed) {
        connection_destroy(connection);
        return;
    }
    warden_weigh(connection);
    count_output(connection);
    if (unconsumed(connection) == 0) {
        connection_empty_buffer(&connection->input);
        connection->consumed = 0;
    }
    watch(connection->readable, &connection->reading,
          !connection->ended && unconsumed(connection) < input_bound(connection));
    watch(connection->writable, &connection->writing,
          (connection->output.size > 0 && !connection->tls.write_needs_input) ||
              (connection->reading && connection->tls.read_needs_output));
    if (can_go_on(connection))
        connection_wake(connection);
}

bool connection_adopt(struct hub *hub, int fd, const struct connection_terms *terms)
{
    struct connection *connection = calloc(1, sizeof *connection);

    if (connection == NULL) {
        close(fd);
        return false;
    }
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){KERNEL_UNSENT_BYTES}, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    *connection = (struct connection){
        .hub = hub,
        .owner = terms->owner,
        .protocol = terms->protocol,
        .fd = fd,
        .readable = event_new(hub->base, fd, EV_READ | EV_PERSIST, on_readable, connection),
        .writable = event_new(hub->base, fd, EV_WRITE | EV_PERSIST, on_writable, connection),
        .alarm = evtimer_new(hub->base, on_alarm, connection),
    };
    if (terms->port != PORT_NONE)
        connection_probe_after(connection, PROBE_MS);
    if (terms->owner == NULL)
        list_append(&hub->connections, &connection->link);
    if (connection->readable && connection->writable && connection->alarm &&
        (terms->port == PORT_NONE || warden_enter(connection, terms->port, terms->peer)) &&
        (terms->tls == NULL || tls_start(&connection->tls, terms->tls, fd, terms->tls_host)) &&
        (connection->state = terms->protocol->open(connection))) {
        connection_wake(connection);
        return true;
    }
    connection_destroy(connection);
    return false;
}
