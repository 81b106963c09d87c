#include "server/net/connection.h"

#include "base/bounds.h"
#include "server/net/passage.h"
#include "server/net/timer.h"

#include <errno.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#define FIRST_READ_BYTES (4 * KIB)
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
#define LAST_INPUT_BYTES (8 * MIB) /* more than the kernel holds by default */
#define KEPT_BUFFER_BYTES (2 * MIB)
#define BACKLOG_BYTES (16 * KIB)
#define QUIET_NS (250 * NS_PER_MS)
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

void connection_reset(struct connection *connection)
{
    setsockopt(connection->fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    connection_abort(connection);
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

static void note_failure(struct connection *connection, int number)
{
    if (connection->failure == 0)
        connection->failure = number;
}

/* Returns whether there may be more. TLS gives a record at a time, and one that is begun is read to its end. */
static bool read_some(struct connection *connection, size_t bound)
{
    struct buffer *input = &connection->input;
    struct tls *tls = &connection->tls;
    char *room = buffer_reserve(input, FIRST_READ_BYTES - 1);

    if (room == NULL)
        return false;
    size_t room_size = (tls->ssl ? input->capacity : MIN(input->capacity, bound)) - input->size;
    ssize_t size = tls->ssl ? tls_read(tls, room, room_size) : recv(connection->fd, room, room_size, 0);
    if (size > 0) {
        input->size += (size_t)size;
        connection->arrived += (size_t)size;
    } else if (size == 0 || (errno != EAGAIN && errno != EINTR)) {
        connection->ended = true;
        note_failure(connection, size == 0 ? 0 : errno);
    }
    return size > 0 && (tls->ssl != NULL || (size_t)size == room_size);
}

/* The buffer grows only as far as the peer fills it, so a quiet connection costs little. */
static void read_input(struct connection *connection, size_t bound)
{
    struct buffer *input = &connection->input;

    if (connection->tls.ssl != NULL && !warden_peek(connection))
        return;
    connection->visit.stirred = true;
    buffer_consume(input, connection->consumed);
    connection->consumed = 0;
    for (bool more = true; more && (input->size < bound || tls_has_input(&connection->tls));)
        more = read_some(connection, bound);
    if (input->size >= BACKLOG_BYTES)
        connection->backlog_ns = clock_steady_ns();
    if (input->failed)
        connection_abort(connection);
    connection_wake(connection);
}

static void on_readable(evutil_socket_t fd, short events, void *connection)
{
    (void)fd, (void)events;
    read_input(connection, input_bound(connection));
}

void connection_read_rest(struct connection *connection)
{
    if (!connection->ended)
        read_input(connection, unconsumed(connection) + LAST_INPUT_BYTES);
}

void connection_cut(struct connection *connection)
{
    connection_read_rest(connection);
    if (connection->ended)
        return;
    shutdown(connection->fd, SHUT_RDWR); /* further input is answered with a reset */
    note_failure(connection, ECONNABORTED);
    connection_read_rest(connection);
}

bool connection_is_delivered(struct connection *connection)
{
    int number = 0;
    int unacknowledged = 0;

    if (ioctl(connection->fd, SIOCOUTQ, &unacknowledged) != 0 ||
        getsockopt(connection->fd, SOL_SOCKET, SO_ERROR, &number, &(socklen_t){sizeof number}) != 0)
        number = errno;
    note_failure(connection, number);
    connection->gone = connection->gone || connection->failure != 0;
    return !connection->gone && connection->output.size == 0 && unacknowledged == 0;
}

bool connection_is_established(struct connection *connection)
{
    if (connection->tls.ssl == NULL || tls_shake_hands(&connection->tls))
        return true;
    if (errno != EAGAIN) {
        note_failure(connection, errno);
        connection->ended = connection->gone = true;
    }
    return false;
}

void connection_probe_after(struct connection *connection, int64_t ms)
{
    int seconds = (int)((ms + 999) / 1000);

    setsockopt(connection->fd, IPPROTO_TCP, TCP_KEEPIDLE, &seconds, sizeof seconds);
    setsockopt(connection->fd, IPPROTO_TCP, TCP_KEEPINTVL, &seconds, sizeof seconds);
    setsockopt(connection->fd, IPPROTO_TCP, TCP_KEEPCNT, &(int){3}, sizeof(int));
}

void connection_explain(const struct connection *connection, struct error *error)
{
    if (connection->tls.trouble != NULL)
        error_fill(error, ERROR_UNAVAILABLE, "TLS failed: %s", connection->tls.trouble);
    else if (connection->failure != 0)
        error_fill(error, ERROR_UNAVAILABLE, "the connection broke: %s", strerror(connection->failure));
    else if (connection->input.failed || connection->output.failed)
        error_no_memory(error);
    else
        error_fill(error, ERROR_UNAVAILABLE, "the other side closed the connection");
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

static void release_if_large(struct buffer *buffer)
{
    buffer->size = 0;
    if (buffer->capacity > KEPT_BUFFER_BYTES)
        buffer_free(buffer);
}

static void send_output(struct connection *connection)
{
    struct buffer *output = &connection->output;

    if (connection->sent < output->size && !connection->gone) {
        struct text rest = {output->bytes + connection->sent, output->size - connection->sent};
        ssize_t size = connection->tls.ssl ? tls_write(&connection->tls, rest.bytes, rest.size)
                                           : send(connection->fd, rest.bytes, rest.size, MSG_NOSIGNAL);
        if (size >= 0) {
            connection->sent += (size_t)size;
            connection->visit.stirred = true;
            if (connection->writing && evtimer_pending(connection->alarm, NULL))
                connection_set_alarm(connection, connection->alarm_ms);
        } else if (errno != EAGAIN && errno != EINTR) {
            note_failure(connection, errno);
            connection->gone = true;
            connection_wake(connection);
        }
    }
    if (connection->sent == output->size || connection->gone) {
        release_if_large(output);
        connection->sent = 0;
    } else if (connection->sent > output->size / 2) {
        buffer_consume(output, connection->sent);
        connection->sent = 0;
    }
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

static void destroy(struct connection *connection)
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

static void serve(struct connection *connection)
{
    size_t allowed = 0;

    do {
        connection->wants_room = false;
        if (connection_is_open(connection) && warden_may_serve(connection))
            connection->protocol->serve(connection);
        connection->closed = connection->closed || connection->output.failed;
        if (!connection->closed)
            send_output(connection);
    } while (can_go_on(connection) && (allowed += output_bound(connection->hub)) < MAX_TURN_OUTPUT_BYTES);
    if (connection->finishing)
        linger(connection);
    if (connection->closed) {
        destroy(connection);
        return;
    }
    warden_weigh(connection);
    count_output(connection);
    if (unconsumed(connection) == 0) {
        release_if_large(&connection->input);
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
        serve(CONTAINER_OF(link, struct connection, woken_link));
}

bool hub_has_work(const struct hub *hub)
{
    return !list_empty(&hub->woken) || may_unblock(hub);
}

bool hub_adopt(struct hub *hub, int fd, const struct connection_terms *terms)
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
    destroy(connection);
    return false;
}

void hub_init(struct hub *hub)
{
    list_init(&hub->connections);
    list_init(&hub->woken);
    list_init(&hub->blocked);
    list_init(&hub->joining);
    warden_init(&hub->warden);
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
        destroy(CONTAINER_OF(link, struct connection, link));
}
