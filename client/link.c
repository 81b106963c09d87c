/* A link's frames in both directions, and its events. */
#include "base/bounds.h"
#include "client/link_internal.h"
#include "client/report.h"
#include "client/shortcut.h"

#include <errno.h>

#define READ_BYTES (256 * KIB)
#define MAX_IDLE_BUFFER_BYTES (16 * MIB) /* what one large frame may leave allocated */

void link_close(struct link *link, const struct error *reason)
{
    if (link->state == LINK_ENDED)
        return;
    link_socket_close(link);
    link->state = LINK_ENDED;
    link->error = *reason;
}

/* Fails once the link has ended, with the reason. */
static bool check_not_ended(const struct link *link, struct error *error)
{
    if (link->state != LINK_ENDED)
        return true;
    *error = link->error;
    return false;
}

void link_free(struct link *link)
{
    buffer_free(&link->input);
    buffer_free(&link->output);
    arena_free(&link->frame);
}

static void drop_front(struct buffer *buffer, size_t size)
{
    buffer_consume(buffer, size);
    if (buffer->size == 0 && buffer->capacity > MAX_IDLE_BUFFER_BYTES)
        buffer_free(buffer);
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
        size = link_socket_send(link, link->output.bytes + link->written, link_queued_bytes(link));
    bool failed = size < 0 && errno != EAGAIN && errno != EINTR;
    link->written = failed ? link->output.size : link->written + (size_t)MAX(size, 0);
    if (link->written >= link_queued_bytes(link)) {
        drop_front(&link->output, link->written);
        link->written = 0;
    }
    uint32_t events = link_queued_bytes(link) > 0 ? EPOLLIN | EPOLLOUT : EPOLLIN;
    if (!link_socket_watch(link, events) || failed)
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

    if (!check_not_ended(link, error))
        return false;
    request->id = ++link->last_id;
    return send_added(link, earlier_bytes, frame_append(&link->output, &request->base, error));
}

bool link_send_frame(struct link *link, struct text frame, struct error *error)
{
    size_t earlier_bytes = link_queued_bytes(link);

    if (!check_not_ended(link, error))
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

static void take_welcome(struct link *link, const Weir__Wire__Welcome *welcome)
{
    static const struct error finished = {.code = ERROR_DISCONNECTED};

    if (link->handler->replied == NULL) {
        link_close(link, &finished);
    } else {
        link->state = LINK_OPEN;
        poller_unschedule(&link->watch);
        write_output(link);
    }
    if (link->handler->welcomed != NULL)
        link->handler->welcomed(link, welcome);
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
    if (!link_dial_check_taste(link, reply->welcome, error))
        return false;
    take_welcome(link, reply->welcome);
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

/* One read a turn, so that a busy link starves neither the others nor the caller's loop. */
static bool read_input(struct link *link, struct error *error)
{
    char *room = buffer_reserve(&link->input, READ_BYTES);

    if (room == NULL)
        return error_no_memory(error);
    size_t received = 0;
    ssize_t last = link_socket_receive(link, room, READ_BYTES, &received);
    int number = errno;
    link->input.size += received;
    link->heard = link->heard || received > 0;
    if (received > 0 && !take_frames(link, error))
        return false;
    if (last > 0 || link->state == LINK_ENDED)
        return true;
    if (last == 0)
        return error_set(error, ERROR_DISCONNECTED, "the server closed it");
    errno = number;
    return errno == EAGAIN || errno == EINTR || link_socket_failure(link, error);
}

/* ---- Events */

static bool advance(struct link *link, uint32_t events, struct error *error)
{
    if (events == 0)
        return error_set(error, ERROR_DISCONNECTED, "no answer in %u ms", link->settings->connect_timeout_ms);
    if (link->state == LINK_DIALING || link->state == LINK_SECURING)
        return link_dial_advance(link, events, error);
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
        if (!link_dial_next(link))
            end(link, &link->error);
        return;
    }
    if (advance(link, events, &error))
        return;
    if (link->state == LINK_OPEN)
        link_drop(link, &error);
    else
        link_dial_give_up(link, &error);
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
