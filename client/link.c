#include "client/link.h"

#include "base/bounds.h"
#include "base/clock.h"
#include "client/report.h"
#include "client/shortcut.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#define HELLO_ID 1
#define READ_BYTES (256 * KIB)
#define MAX_IDLE_BUFFER_BYTES (16 * MIB) /* what one large frame may leave allocated */

/* A program that was away this long before the Hello may have missed the server's deadline for it. */
#define ABSENCE_NS NS_PER_SECOND

/* A server whose machine vanished is noticed after about a minute of silence. */
#define KEEPALIVE_IDLE_S 30
#define KEEPALIVE_INTERVAL_S 10
#define KEEPALIVE_PROBES 3

static void close_socket(struct link *link)
{
    poller_unschedule(&link->watch);
    if (link->socket < 0)
        return;
    poller_watch(link->settings->poller, &link->watch, link->socket, 0);
    tls_free(&link->tls);
    close(link->socket);
    link->socket = -1;
}

void link_close(struct link *link, const struct error *reason)
{
    if (link->state == LINK_ENDED)
        return;
    close_socket(link);
    link->state = LINK_ENDED;
    link->error = *reason;
}

bool link_check(const struct link *link, struct error *error)
{
    if (link->state != LINK_ENDED)
        return true;
    *error = link->error;
    return false;
}

bool link_is_hung_up(const struct link *link)
{
    return poll(&(struct pollfd){.fd = link->socket, .events = POLLRDHUP}, 1, 0) > 0;
}

void link_free(struct link *link)
{
    buffer_free(&link->input);
    buffer_free(&link->output);
    arena_free(&link->frame);
}

static bool system_failure(int number, struct error *error)
{
    return error_set(error, ERROR_DISCONNECTED, "%s", strerror(number));
}

/* For a send or a receive that has set errno. */
static bool socket_failure(const struct link *link, struct error *error)
{
    if (link->tls.trouble == NULL)
        return system_failure(errno, error);
    error_fill(error, ERROR_DISCONNECTED, "TLS failed: %s", link->tls.trouble);
    return error_hint(error,
                      "tls:// needs a server with --tls-cert, whose certificate is current, names this host, and "
                      "comes from an authority of the system or of the CA file");
}

static ssize_t send_bytes(struct link *link, const char *bytes, size_t size)
{
    return link->tls.ssl ? tls_write(&link->tls, bytes, size) : send(link->socket, bytes, size, MSG_NOSIGNAL);
}

static void drop_front(struct buffer *buffer, size_t size)
{
    buffer_consume(buffer, size);
    if (buffer->size == 0 && buffer->capacity > MAX_IDLE_BUFFER_BYTES)
        buffer_free(buffer);
}

/* ---- Dialing */

static void set_option(int socket, int level, int name, int value)
{
    setsockopt(socket, level, name, &value, sizeof value);
}

static bool start_connecting(struct link *link, struct error *error)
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
        !poller_watch(link->settings->poller, &link->watch, link->socket, EPOLLOUT))
        return system_failure(errno, error);
    return true;
}

static void restart_deadline(struct link *link)
{
    int64_t timeout_ns = link->settings->connect_timeout_ms * NS_PER_MS;

    link->stepped_ns = clock_steady_ns();
    poller_schedule(link->settings->poller, &link->watch, link->stepped_ns + timeout_ns);
}

/* Notes why this address failed. The next step comes from the poller, since the handler may hear of it only there. */
static void give_up_endpoint(struct link *link, const struct error *reason)
{
    struct error earlier = link->error;

    close_socket(link);
    buffer_clear(&link->input);
    error_fill(&link->error, reason->code, "%s%s %s: %s", earlier.message,
               earlier.code ? "; nor to" : "cannot connect to", link->endpoint->label, reason->message);
    error_fill_hint(&link->error, "%s", reason->hint[0] ? reason->hint : "is \"weir serve\" running there?");
    link->state = LINK_IDLE;
    poller_schedule(link->settings->poller, &link->watch, 0);
}

void link_dial(struct link *link, const struct endpoint *endpoint)
{
    struct error error;

    link->endpoint = endpoint;
    link->state = LINK_DIALING;
    restart_deadline(link);
    if (!start_connecting(link, &error))
        give_up_endpoint(link, &error);
}

void link_dial_round(struct link *link, const struct endpoint_list *list, const struct endpoint *first,
                     enum link_taste taste)
{
    link->round = list;
    link->endpoints_left = list->count - 1;
    link->taste = taste;
    link_dial(link, first);
}

/* False when none is left. */
static bool dial_next(struct link *link)
{
    if (link->endpoints_left > 0) {
        link->endpoints_left--;
        link_dial(link, endpoint_after(link->round, link->endpoint));
        return true;
    }
    if (link->taste != LINK_PREFER_FRESH || link->fallback == NULL)
        return false;
    link->taste = LINK_ANY;
    link_dial(link, link->fallback);
    return true;
}

static bool check_taste(struct link *link, const Weir__Wire__Welcome *welcome, struct error *error)
{
    if (!welcome->stale || link->taste == LINK_ANY)
        return true;
    if (link->fallback == NULL || welcome->seq > link->fallback_seq) {
        link->fallback = link->endpoint;
        link->fallback_seq = welcome->seq;
    }
    return (link->taste == LINK_PREFER_FRESH && link->endpoints_left == 0 && link->fallback == link->endpoint) ||
           error_set(error, ERROR_UNAVAILABLE, "this node is stale");
}

/* The Hello goes by itself, so that queued requests reach no server but the one that is kept. */
static bool greet(struct link *link, struct error *error)
{
    Weir__Wire__Hello hello = WEIR__WIRE__HELLO__INIT;
    Weir__Wire__Request request = WEIR__WIRE__REQUEST__INIT;
    struct buffer frame = {0};

    hello.protocol_version = PROTOCOL_VERSION;
    hello.client_name = (char *)link->settings->client_name;
    hello.token = (char *)link->settings->token;
    request.id = HELLO_ID;
    request.body_case = WEIR__WIRE__REQUEST__BODY_HELLO;
    request.hello = &hello;
    if (!frame_append(&frame, &request.base, error))
        return false;
    /* A failed connect shows here. A new socket always has room for so few bytes. */
    bool sent = (send_bytes(link, frame.bytes, frame.size) == (ssize_t)frame.size &&
                 poller_watch(link->settings->poller, &link->watch, link->socket, EPOLLIN)) ||
                socket_failure(link, error);
    buffer_free(&frame);
    link->state = LINK_GREETING;
    restart_deadline(link);
    return sent;
}

static bool shake_hands(struct link *link, struct error *error)
{
    if (link->state == LINK_DIALING && !tls_start(&link->tls, link->settings->tls, link->socket, link->endpoint->host))
        return error_no_memory(error);
    link->state = LINK_SECURING;
    if (tls_shake_hands(&link->tls))
        return greet(link, error);
    if (errno != EAGAIN)
        return socket_failure(link, error);
    restart_deadline(link);
    return poller_watch(link->settings->poller, &link->watch, link->socket,
                        link->tls.read_needs_output ? EPOLLOUT : EPOLLIN) ||
           system_failure(errno, error);
}

/* Whether the server took the connection and gave up on it while the program did not run the client. */
static bool has_overslept(const struct link *link, uint32_t events)
{
    return !(events & (EPOLLERR | EPOLLHUP)) && clock_steady_ns() - link->stepped_ns > ABSENCE_NS &&
           link_is_hung_up(link);
}

static bool approach(struct link *link, uint32_t events, struct error *error)
{
    if (!has_overslept(link, events))
        return link->settings->tls != NULL ? shake_hands(link, error) : greet(link, error);
    close_socket(link);
    link_dial(link, link->endpoint);
    return true;
}

/* ---- Writing */

size_t link_queued_bytes(const struct link *link)
{
    return link->output.size - link->written;
}

/* A failure is left for reading to find, after any replies that explain it. */
static void write_output(struct link *link)
{
    ssize_t size = 0;

    if (link_queued_bytes(link) > 0)
        size = send_bytes(link, link->output.bytes + link->written, link_queued_bytes(link));
    bool failed = size < 0 && errno != EAGAIN && errno != EINTR;
    link->written = failed ? link->output.size : link->written + (size_t)MAX(size, 0);
    if (link->written >= link_queued_bytes(link)) {
        drop_front(&link->output, link->written);
        link->written = 0;
    }
    uint32_t events = link_queued_bytes(link) > 0 ? EPOLLIN | EPOLLOUT : EPOLLIN;
    if (!poller_watch(link->settings->poller, &link->watch, link->socket, events) || failed)
        shutdown(link->socket, SHUT_RDWR);
}

/* Follows an attempt to add a frame to `earlier_bytes` of queued output. */
static bool send_added(struct link *link, size_t earlier_bytes, bool added)
{
    link->output.failed = false; /* the frames before this one are whole */
    if (added && link->state == LINK_OPEN && earlier_bytes == 0)
        write_output(link);
    return added;
}

bool link_send(struct link *link, Weir__Wire__Request *request, struct error *error)
{
    size_t earlier_bytes = link_queued_bytes(link);

    if (!link_check(link, error))
        return false;
    request->id = ++link->last_id;
    return send_added(link, earlier_bytes, frame_append(&link->output, &request->base, error));
}

bool link_send_frame(struct link *link, struct text frame, struct error *error)
{
    size_t earlier_bytes = link_queued_bytes(link);

    if (!link_check(link, error))
        return false;
    buffer_append(&link->output, frame.bytes, frame.size);
    return send_added(link, earlier_bytes, !link->output.failed || error_no_memory(error));
}

bool link_send_cancel(struct link *link, uint64_t id, struct error *error)
{
    Weir__Wire__Request request = WEIR__WIRE__REQUEST__INIT;
    Weir__Wire__Cancel cancel = WEIR__WIRE__CANCEL__INIT;

    cancel.request = id;
    request.body_case = WEIR__WIRE__REQUEST__BODY_CANCEL;
    request.cancel = &cancel;
    return link_send(link, &request, error);
}

/* ---- Reading */

static bool not_weir(struct error *error)
{
    error_fill(error, ERROR_DISCONNECTED, "the answer is not in Weir's protocol");
    return error_hint(error, "use the port that \"weir serve\" prints after \"client=\"");
}

static bool take_reply(struct link *link, const Weir__Wire__Reply *reply, struct error *error)
{
    if (reply->body_case == WEIR__WIRE__REPLY__BODY_ERROR && reply->id <= HELLO_ID) {
        report_from_wire(error, reply->error);
        link->dismissed = link->state == LINK_OPEN && error->code == ERROR_LIMIT;
        return false;
    }
    if (link->state == LINK_OPEN) {
        link->handler->replied(link, reply);
        return true;
    }
    /* A socket that keeps dialing a free local port may be given that very port, and then reads its own Hello. That
     * parses as a Welcome without ports. */
    if (reply->body_case != WEIR__WIRE__REPLY__BODY_WELCOME ||
        (reply->welcome->client_port == 0 && reply->welcome->data_port == 0))
        return not_weir(error);
    if (!check_taste(link, reply->welcome, error))
        return false;
    link->state = LINK_OPEN;
    poller_unschedule(&link->watch);
    write_output(link);
    if (link->handler->welcomed != NULL)
        link->handler->welcomed(link, reply->welcome);
    return true;
}

static bool take_frames(struct link *link, struct error *error)
{
    struct shortcut shortcut;
    size_t taken = 0;

    while (link->state != LINK_ENDED) {
        struct text frame = {link->input.bytes + taken, link->input.size - taken};

        arena_reset(&link->frame);
        if (!frame_measure(frame, &frame.size, error))
            return link->state == LINK_OPEN ? false : not_weir(error);
        if (frame.size == 0)
            break;
        const Weir__Wire__Reply *reply = shortcut_read(&shortcut, frame, &link->frame);
        if (reply == NULL)
            reply = frame_unpack(frame, &weir__wire__reply__descriptor, &link->frame, error);
        if (reply == NULL)
            return link->state == LINK_OPEN || link->frame.failed ? false : not_weir(error);
        if (!take_reply(link, reply, error))
            return false;
        taken += frame.size;
    }
    drop_front(&link->input, taken);
    return true;
}

/* Reads only whole records, so that whatever is left shows in the socket. Returns what the last read did. */
static ssize_t receive_records(struct link *link, char *room, size_t *received)
{
    ssize_t size = 1;

    while (size > 0 && READ_BYTES - *received >= TLS_RECORD_BYTES) {
        size = tls_read(&link->tls, room + *received, READ_BYTES - *received);
        *received += (size_t)MAX(size, 0);
    }
    return size;
}

/* One read a turn, so that a busy link starves neither the others nor the caller's loop. */
static bool read_input(struct link *link, struct error *error)
{
    char *room = buffer_reserve(&link->input, READ_BYTES);

    if (room == NULL)
        return error_no_memory(error);
    size_t received = 0;
    ssize_t last = link->tls.ssl ? receive_records(link, room, &received) : recv(link->socket, room, READ_BYTES, 0);
    int number = errno;
    if (link->tls.ssl == NULL)
        received = (size_t)MAX(last, 0);
    link->input.size += received;
    link->heard = link->heard || received > 0;
    if (received > 0 && !take_frames(link, error))
        return false;
    if (last > 0 || link->state == LINK_ENDED)
        return true;
    if (last == 0)
        return error_set(error, ERROR_DISCONNECTED, "the server closed it");
    errno = number;
    return errno == EAGAIN || errno == EINTR || socket_failure(link, error);
}

/* ---- Events */

static bool advance(struct link *link, uint32_t events, struct error *error)
{
    if (events == 0)
        return error_set(error, ERROR_DISCONNECTED, "no answer in %u ms", link->settings->connect_timeout_ms);
    if (link->state == LINK_DIALING || link->state == LINK_SECURING)
        return approach(link, events, error);
    if (events & EPOLLOUT) {
        link->heard = true;
        write_output(link);
    }
    return events == EPOLLOUT || read_input(link, error);
}

static void end(struct link *link, const struct error *reason)
{
    link_close(link, reason);
    link->handler->ended(link);
}

void link_drop(struct link *link, const struct error *cause)
{
    struct error error = *cause;

    error.code = ERROR_DISCONNECTED;
    error.not_applied = false;
    error_fill_context(&error, "lost the connection to %s", link->endpoint->label);
    end(link, &error);
}

static void on_ready(struct watch *watch, uint32_t events)
{
    struct link *link = CONTAINER_OF(watch, struct link, watch);
    struct error error;

    if (link->state == LINK_IDLE) {
        if (!dial_next(link))
            end(link, &link->error);
        return;
    }
    if (advance(link, events, &error))
        return;
    if (link->state == LINK_OPEN)
        link_drop(link, &error);
    else
        give_up_endpoint(link, &error);
}

void link_init(struct link *link, const struct link_settings *settings, const struct link_handler *handler)
{
    *link = (struct link){
        .settings = settings, .handler = handler, .socket = -1, .watch.ready = on_ready, .last_id = HELLO_ID};
}

void link_reset(struct link *link)
{
    uint64_t last_id = link->last_id;

    link_free(link);
    link_init(link, link->settings, link->handler);
    link->last_id = last_id;
}
