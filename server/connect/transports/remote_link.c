#include "server/connect/transports/remote_link.h"

#include "base/bounds.h"
#include "protocol/frame.h"
#include "server/connect/dial.h"

#include <stdlib.h>

#define DEFAULT_CLIENT_PORT 7411
#define HELLO_ID 1
#define WELCOME_MS 10000
#define SILENCE_MS 45000 /* an open collection hears something every 15 s */

struct remote_link {
    const struct destination *destination;
    struct remote_listener listener;
    struct tls_context *tls; /* or NULL */
    struct dial *dial;
    struct connection *connection;
    bool welcomed;
    size_t awaited_bytes; /* that have come of the next frame */
    struct arena arena;
};

static void hang_up(struct remote_link *link)
{
    if (link->connection == NULL)
        return;
    connection_abort(link->connection);
    connection_release(link->connection);
    link->connection = NULL;
}

static void lose(struct remote_link *link, const struct error *why)
{
    hang_up(link);
    link->listener.lost(link->listener.context, why);
}

bool remote_link_send(struct remote_link *link, const Weir__Wire__Request *request, struct error *error)
{
    connection_wake(link->connection);
    return frame_append(&link->connection->output, &request->base, error);
}

static bool refuse_peer(struct error *error)
{
    error_set(error, ERROR_UNAVAILABLE, "what answers there does not speak Weir's protocol");
    return error_hint(error, "give the other server's client port, which is 7411 by default");
}

static bool is_stale(const Weir__Wire__Reply *reply)
{
    return (reply->body_case == WEIR__WIRE__REPLY__BODY_WELCOME && reply->welcome->stale) ||
           (reply->body_case == WEIR__WIRE__REPLY__BODY_PUSH && reply->push->stale) ||
           (reply->body_case == WEIR__WIRE__REPLY__BODY_PROGRESS && reply->progress->stale);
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
    if (is_stale(reply))
        return error_set(error, ERROR_UNAVAILABLE, "the other server is a node that has lost touch with its cluster");
    if (!link->welcomed)
        connection_set_alarm(link->connection, SILENCE_MS);
    link->welcomed = true;
    return link->listener.replied(link->listener.context, reply, error);
}

static bool check_alive(struct connection *connection, struct error *error)
{
    if (connection->alarmed)
        return error_set(error, ERROR_UNAVAILABLE, "the other server has gone silent");
    if (!connection->ended && !connection->gone)
        return true;
    if (connection->failure == 0)
        return error_set(error, ERROR_UNAVAILABLE, "the other server closed the connection");
    connection_explain(connection, error);
    return false;
}

static bool take_replies(struct remote_link *link, struct error *error)
{
    struct connection *connection = link->connection;

    for (size_t size = 0; frame_measure(connection_input(connection), &size, error);) {
        struct text input = connection_input(connection);
        if (link->welcomed && (size > 0 || input.size > link->awaited_bytes))
            connection_set_alarm(connection, SILENCE_MS);
        link->awaited_bytes = size == 0 ? input.size : 0;
        if (size == 0) {
            connection_need(connection, input.size + MIB);
            return check_alive(connection, error);
        }
        if (link->listener.has_room != NULL && !link->listener.has_room(link->listener.context)) {
            connection_need(connection, 0);
            return true;
        }
        connection_consume(connection, size);
        bool taken = take_reply(link, (struct text){input.bytes, size}, error);
        arena_reset(&link->arena);
        if (!taken)
            return false;
    }
    return refuse_peer(error);
}

static void serve(struct connection *connection)
{
    struct remote_link *link = connection->state;
    struct error error;

    if (!take_replies(link, &error))
        lose(link, &error);
}

static void *open_link(struct connection *connection)
{
    struct remote_link *link = connection->owner;

    link->connection = connection;
    connection_set_alarm(connection, WELCOME_MS);
    return link;
}

static void closed(struct connection *connection)
{
    struct remote_link *link = connection->state;
    struct error why;

    link->connection = NULL;
    connection_explain(connection, &why);
    lose(link, &why);
}

void remote_link_resume(struct remote_link *link)
{
    if (link->connection != NULL)
        connection_wake(link->connection);
}

static bool greet(struct remote_link *link, int fd, struct error *error)
{
    static const struct protocol protocol = {.open = open_link, .serve = serve, .closed = closed};
    struct connection_terms terms = {
        .protocol = &protocol, .tls = link->tls, .tls_host = link->destination->address->host, .owner = link};
    Weir__Wire__Request request = WEIR__WIRE__REQUEST__INIT;
    Weir__Wire__Hello hello = WEIR__WIRE__HELLO__INIT;

    if (!connection_adopt(link->destination->site->hub, fd, &terms))
        return error_no_memory(error);
    hello.protocol_version = PROTOCOL_VERSION;
    hello.client_name = (char *)link->destination->spec->name;
    hello.token = (char *)link->destination->address->password;
    request.id = HELLO_ID;
    request.body_case = WEIR__WIRE__REQUEST__BODY_HELLO;
    request.hello = &hello;
    return remote_link_send(link, &request, error);
}

static void dialled(void *context, int fd, const struct error *failure)
{
    struct remote_link *link = context;
    struct error error;

    link->dial = NULL;
    if (fd < 0 || !greet(link, fd, &error))
        lose(link, fd < 0 ? failure : &error);
}

bool remote_link_is_secure(const struct address *address)
{
    return text_is(text_of(address->scheme), "weirs");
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
    if (!remote_link_is_secure(address) ||
        (link->tls = tls_client_context(connector_option(destination->spec, "ca"), error)) != NULL)
        link->dial = dial_start(destination->site, address->host, address->port ? address->port : DEFAULT_CLIENT_PORT,
                                dialled, link, error);
    if (link->dial != NULL)
        return link;
    remote_link_close(link);
    return NULL;
}

void remote_link_close(struct remote_link *link)
{
    if (link == NULL)
        return;
    dial_cancel(link->dial);
    hang_up(link);
    tls_context_free(link->tls);
    arena_free(&link->arena);
    free(link);
}
