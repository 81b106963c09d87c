/* The client port: protobuf requests, checked and handed to calls.h. */
#include "protocol/frame.h"
#include "server/auth/auth.h"
#include "server/net/calls.h"
#include "server/net/client_replies.h"
#include "server/net/ports.h"
#include "server/query/wire_query.h"

#include <inttypes.h>
#include <stdlib.h>

enum form {
    FORM_SQL,
    FORM_TYPED, /* its SQL is ours, so a position in it means nothing to the client */
    FORM_BACKUP,
};

struct client {
    struct peer peer;
    struct calls calls;
};

static void send_failure(struct client *client, uint64_t id, int form, struct error error)
{
    error.position = form == FORM_SQL ? error.position : 0;
    peer_send_error(&client->peer, id, &error);
}

static void open_collection(struct client *client, const Weir__Wire__Request *request)
{
    struct watch_options options = {request->open->resume, request->open->durable, request->open->every_ms};
    struct wire_query read = {0};
    struct error error;

    if (!wire_query_read(request, &read, &error) ||
        !subscriber_open(client->calls.subscriber, request->id, &read.query, &options, &error))
        peer_send_error(&client->peer, request->id, &error);
    wire_query_free(&read);
}

static void await_commit(struct client *client, const Weir__Wire__Request *request)
{
    struct error error;

    if (subscriber_has(client->calls.subscriber, request->await->collection)) {
        subscriber_await(client->calls.subscriber, request->await->collection, request->await->seq);
        peer_send_done(&client->peer, request->id);
        return;
    }
    error_set(&error, ERROR_NOT_FOUND, "this connection has no open collection %" PRIu64, request->await->collection);
    peer_send_error(&client->peer, request->id, &error);
}

static void close_collection(struct client *client, const Weir__Wire__Request *request)
{
    subscriber_close(client->calls.subscriber, request->close->collection);
    peer_send_done(&client->peer, request->id);
}

static void act(void *state, uint64_t id, struct text frame)
{
    struct client *client = state;
    struct arena arena = {0};
    struct error error;
    const Weir__Wire__Request *request = frame_unpack(frame, &weir__wire__request__descriptor, &arena, &error);

    if (request == NULL)
        peer_send_error(&client->peer, id, &error);
    else if (request->body_case == WEIR__WIRE__REQUEST__BODY_OPEN)
        open_collection(client, request);
    else if (request->body_case == WEIR__WIRE__REQUEST__BODY_AWAIT)
        await_commit(client, request);
    else
        close_collection(client, request);
    arena_free(&arena);
}

static void add_request(struct client *client, const Weir__Wire__Request *request, enum form form)
{
    struct connection *connection = client->peer.connection;
    struct request *made = NULL;
    struct wire_query read = {0};
    struct error error;

    if (form == FORM_BACKUP && auth_require_lasting(connection, ROLE_ADMIN, &error))
        made = request_new_backup(connection->hub->store, request->timeout_ms, &error);
    else if (form != FORM_BACKUP && wire_query_read(request, &read, &error))
        made = auth_new_request(connection, &read.query, &error);
    wire_query_free(&read);
    if (made != NULL)
        calls_add_request(&client->calls, request->id, form, made, client->peer.frame.size);
    else
        send_failure(client, request->id, form, error);
}

static void dispatch(struct client *client, const Weir__Wire__Request *request)
{
    switch (request->body_case) {
    case WEIR__WIRE__REQUEST__BODY_SQL:
        add_request(client, request, FORM_SQL);
        break;
    case WEIR__WIRE__REQUEST__BODY_INSERT:
    case WEIR__WIRE__REQUEST__BODY_UPDATE:
    case WEIR__WIRE__REQUEST__BODY_REMOVE:
    case WEIR__WIRE__REQUEST__BODY_RETRIEVE:
        add_request(client, request, FORM_TYPED);
        break;
    case WEIR__WIRE__REQUEST__BODY_BACKUP:
        add_request(client, request, FORM_BACKUP);
        break;
    case WEIR__WIRE__REQUEST__BODY_OPEN:
    case WEIR__WIRE__REQUEST__BODY_AWAIT:
    case WEIR__WIRE__REQUEST__BODY_CLOSE:
        calls_add_message(&client->calls, request->id, client->peer.frame);
        break;
    case WEIR__WIRE__REQUEST__BODY_CANCEL:
        calls_cancel(&client->calls, request->cancel->request);
        peer_send_done(&client->peer, request->id);
        break;
    default:
        peer_send_unsupported(&client->peer, request, "client");
    }
}

static bool take(void *state)
{
    struct client *client = state;
    const Weir__Wire__Request *request = peer_next_request(&client->peer);
    struct error error;

    if (request == NULL)
        return false;
    if (calls_check_id(&client->calls, request->id, &error))
        dispatch(client, request);
    else
        peer_refuse(&client->peer, &error);
    return true;
}

static bool has_input(const void *state)
{
    return connection_input(((const struct client *)state)->peer.connection).size > 0;
}

static bool send_result(void *state, struct call *call)
{
    struct client *client = state;

    if (call->form == FORM_BACKUP)
        return client_send_chunk(&client->peer, call->id, &call->result);
    return client_send_result(&client->peer, call->id, &call->result, !call->answer_begun);
}

static void send_error(void *state, const struct call *call, const struct error *error)
{
    send_failure(state, call->id, call->form, *error);
}

static void send_piece(void *state, const struct piece *piece)
{
    client_send_piece(&((struct client *)state)->peer, piece);
}

static void finish(void *state)
{
    connection_finish(((struct client *)state)->peer.connection);
}

static void *open_client(struct connection *connection)
{
    static const struct dialect protobuf = {take, has_input, act, send_result, send_error, send_piece, finish};
    struct client *client = calloc(1, sizeof *client);

    if (client == NULL || !calls_init(&client->calls, connection, &protobuf)) {
        free(client);
        return NULL;
    }
    client->peer = (struct peer){connection, .role = ROLE_READ};
    return client;
}

static void serve(struct connection *connection)
{
    struct client *client = connection->state;

    if (!client->peer.greeted && connection->hub->node_port != NULL &&
        text_starts_with(connection_input(connection), NODE_PREAMBLE))
        connection_switch(connection, connection->hub->node_port);
    else
        calls_serve(&client->calls);
}

static void closed(struct connection *connection)
{
    struct client *client = connection->state;

    calls_free(&client->calls);
    peer_free(&client->peer);
    free(client);
}

static struct burden burden(const struct connection *connection)
{
    return calls_burden(&((const struct client *)connection->state)->calls);
}

const struct protocol client_port = {open_client, serve, closed, false, peer_refuse_connection, burden};
