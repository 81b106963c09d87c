#include "server/connect/transports/remote_link.h"

#include "protocol/frame.h"
#include "server/connect/dial.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <stdlib.h>
#include <unistd.h>

#define DEFAULT_CLIENT_PORT 7411
#define HELLO_ID 1
#define WELCOME_S 10
#define SILENCE_S 45 /* an open collection hears something every 15 s */

struct remote_link {
    const struct destination *destination;
    struct remote_listener listener;
    struct dial *dial;
    struct bufferevent *socket;
    bool welcomed;
    struct buffer frame;
    struct arena arena;
};

static void lose(struct remote_link *link, const struct error *why)
{
    if (link->socket != NULL)
        bufferevent_free(link->socket);
    link->socket = NULL;
    link->listener.lost(link->listener.context, why);
}

bool remote_link_send(struct remote_link *link, const Weir__Wire__Request *request, struct error *error)
{
    buffer_clear(&link->frame);
    return frame_append(&link->frame, &request->base, error) &&
           (bufferevent_write(link->socket, link->frame.bytes, link->frame.size) == 0 || error_no_memory(error));
}

static bool refuse_peer(struct error *error)
{
    error_set(error, ERROR_UNAVAILABLE, "what answers there does not speak Weir's protocol");
    return error_hint(error, "give the other server's client port, which is 7411 by default");
}

static bool take_reply(struct remote_link *link, struct text frame, struct error *error)
{
    const Weir__Wire__Reply *reply = frame_unpack(frame, &weir__wire__reply__descriptor, &link->arena, error);

    if (reply != NULL && reply->body_case == WEIR__WIRE__REPLY__BODY_ERROR) {
        error_set(error, ERROR_UNAVAILABLE, "the other server says: %s", reply->error->message);
        return error_hint(error, "%s", reply->error->hint);
    }
    if (reply == NULL || link->welcomed == (reply->body_case == WEIR__WIRE__REPLY__BODY_WELCOME))
        return refuse_peer(error);
    if (!link->welcomed)
        bufferevent_set_timeouts(link->socket, &(struct timeval){SILENCE_S, 0}, NULL);
    link->welcomed = true;
    return link->listener.replied(link->listener.context, reply, error);
}

/* Sets *size to that of the first frame, or to 0 until all of it has come. */
static bool measure(struct evbuffer *input, size_t *size, struct error *error)
{
    size_t length = evbuffer_get_length(input);
    const char *header = (const char *)evbuffer_pullup(input, FRAME_HEADER_BYTES);

    *size = 0;
    return header == NULL || frame_measure((struct text){header, length}, size, error) || refuse_peer(error);
}

static bool take_replies(struct remote_link *link, struct error *error)
{
    struct evbuffer *input = bufferevent_get_input(link->socket);

    for (size_t size = 0; measure(input, &size, error); evbuffer_drain(input, size)) {
        if (size == 0)
            return true;
        if (link->listener.has_room != NULL && !link->listener.has_room(link->listener.context))
            return bufferevent_disable(link->socket, EV_READ) == 0 || error_no_memory(error);
        const char *frame = (const char *)evbuffer_pullup(input, (ev_ssize_t)size);
        bool taken = frame ? take_reply(link, (struct text){frame, size}, error) : error_no_memory(error);
        arena_reset(&link->arena);
        if (!taken)
            return false;
    }
    return false;
}

static void readable(struct bufferevent *socket, void *link)
{
    struct error error;

    (void)socket;
    if (!take_replies(link, &error))
        lose(link, &error);
}

static void ended(struct bufferevent *socket, short events, void *link)
{
    struct error why;

    (void)socket;
    if (events & BEV_EVENT_TIMEOUT)
        error_fill(&why, ERROR_UNAVAILABLE, "the other server has gone silent");
    else if (events & BEV_EVENT_EOF)
        error_fill(&why, ERROR_UNAVAILABLE, "the other server closed the connection");
    else
        error_fill(&why, ERROR_UNAVAILABLE, "the connection failed: %s", strerror(errno));
    lose(link, &why);
}

void remote_link_resume(struct remote_link *link)
{
    if (link->socket == NULL)
        return;
    bufferevent_enable(link->socket, EV_READ);
    bufferevent_trigger(link->socket, EV_READ, BEV_TRIG_DEFER_CALLBACKS);
}

static bool greet(struct remote_link *link, int fd, struct error *error)
{
    Weir__Wire__Request request = WEIR__WIRE__REQUEST__INIT;
    Weir__Wire__Hello hello = WEIR__WIRE__HELLO__INIT;

    link->socket = bufferevent_socket_new(link->destination->site->hub->base, fd, BEV_OPT_CLOSE_ON_FREE);
    if (link->socket == NULL) {
        close(fd);
        return error_no_memory(error);
    }
    bufferevent_setcb(link->socket, readable, NULL, ended, link);
    bufferevent_set_timeouts(link->socket, &(struct timeval){WELCOME_S, 0}, NULL);
    hello.protocol_version = PROTOCOL_VERSION;
    hello.client_name = (char *)link->destination->spec->name;
    hello.token = (char *)link->destination->address->password;
    request.id = HELLO_ID;
    request.body_case = WEIR__WIRE__REQUEST__BODY_HELLO;
    request.hello = &hello;
    return (bufferevent_enable(link->socket, EV_READ) == 0 || error_no_memory(error)) &&
           remote_link_send(link, &request, error);
}

static void dialled(void *context, int fd, const struct error *failure)
{
    struct remote_link *link = context;
    struct error error;

    link->dial = NULL;
    if (fd < 0 || !greet(link, fd, &error))
        lose(link, fd < 0 ? failure : &error);
}

struct remote_link *remote_link_open(const struct destination *destination, struct remote_listener listener,
                                     struct error *error)
{
    const struct address *address = destination->address;
    struct remote_link *link = calloc(1, sizeof *link);

    if (link == NULL) {
        error_no_memory(error);
        return NULL;
    }
    *link = (struct remote_link){destination, listener, .arena.sparing = true};
    link->dial = dial_start(destination->site, address->host, address->port ? address->port : DEFAULT_CLIENT_PORT,
                            dialled, link, error);
    if (link->dial != NULL)
        return link;
    free(link);
    return NULL;
}

void remote_link_close(struct remote_link *link)
{
    if (link == NULL)
        return;
    dial_cancel(link->dial);
    if (link->socket != NULL)
        bufferevent_free(link->socket);
    buffer_free(&link->frame);
    arena_free(&link->arena);
    free(link);
}
