#include "server/net/peer.h"

#include "base/bounds.h"
#include "protocol/frame.h"
#include "server/auth/auth.h"
#include "server/net/passage.h"

void peer_send(struct peer *peer, uint64_t id, Weir__Wire__Reply *reply)
{
    struct error error;

    reply->id = id;
    if (peer->replies.failed || !frame_append(&peer->connection->output, &reply->base, &error))
        connection_abort(peer->connection); /* a client must never miss a reply unawares */
    arena_reset(&peer->replies);
}

void peer_send_error(struct peer *peer, uint64_t id, const struct error *error)
{
    Weir__Wire__Reply reply = WEIR__WIRE__REPLY__INIT;
    Weir__Wire__Error body = WEIR__WIRE__ERROR__INIT;

    body.code = (Weir__Wire__Error__Code)error->code;
    body.message = (char *)error->message;
    body.hint = (char *)error->hint;
    body.position = error->position;
    body.not_applied = error->not_applied;
    reply.body_case = WEIR__WIRE__REPLY__BODY_ERROR;
    reply.error = &body;
    peer_send(peer, id, &reply);
}

void peer_send_done(struct peer *peer, uint64_t id)
{
    Weir__Wire__Reply reply = WEIR__WIRE__REPLY__INIT;
    Weir__Wire__Done body = WEIR__WIRE__DONE__INIT;

    reply.body_case = WEIR__WIRE__REPLY__BODY_DONE;
    reply.done = &body;
    peer_send(peer, id, &reply);
}

void peer_refuse(struct peer *peer, const struct error *error)
{
    peer_send_error(peer, 0, error);
    connection_finish(peer->connection);
}

void peer_refuse_connection(struct connection *connection, enum refusal refusal, const struct error *error)
{
    struct peer peer = {.connection = connection};
    struct error told = *error;

    if (refusal == REFUSAL_HANDSHAKE_TIME)
        told.code = ERROR_UNAVAILABLE; /* which a producer tries again after */
    peer_refuse(&peer, &told);
    peer_free(&peer);
}

void peer_send_unsupported(struct peer *peer, const Weir__Wire__Request *request, const char *port)
{
    struct error error;

    error_set(&error, ERROR_INVALID, "the %s port does not take this kind of request", port);
    error_hint(&error, "this server's client port is %u and its data port %u",
               peer->connection->hub->addresses.client_port, peer->connection->hub->addresses.data_port);
    peer_send_error(peer, request->id, &error);
}

static bool greet(struct peer *peer, const Weir__Wire__Request *request, struct error *error)
{
    const struct hub *hub = peer->connection->hub;
    Weir__Wire__Reply reply = WEIR__WIRE__REPLY__INIT;
    Weir__Wire__Welcome welcome = WEIR__WIRE__WELCOME__INIT;

    if (request->body_case != WEIR__WIRE__REQUEST__BODY_HELLO)
        return error_set(error, ERROR_INVALID, "a connection must start with a Hello");
    if (request->hello->protocol_version == 0)
        return error_set(error, ERROR_INVALID, "the Hello needs a protocol version, such as %d", PROTOCOL_VERSION);
    if (!auth_present_token(peer->connection, text_of(request->hello->token), error) ||
        !auth_require_lasting(peer->connection, peer->role, error))
        return false;
    welcome.protocol_version = MIN(request->hello->protocol_version, PROTOCOL_VERSION);
    welcome.server_version = (char *)WEIR_VERSION;
    welcome.client_port = hub->addresses.client_port;
    welcome.data_port = hub->addresses.data_port;
    welcome.http_port = hub->addresses.http_port;
    welcome.seq = store_seq(hub->store);
    welcome.cluster = (char *)passage_cluster_id(hub);
    welcome.stale = passage_is_stale(peer->connection);
    reply.body_case = WEIR__WIRE__REPLY__BODY_WELCOME;
    reply.welcome = &welcome;
    peer_send(peer, request->id, &reply);
    peer->greeted = true;
    warden_greeted(peer->connection);
    return true;
}

/* Rows go by what their Define or Load saw. */
static bool looks_at_store(const struct peer *peer, const Weir__Wire__Request *request)
{
    Weir__Wire__Request__BodyCase kind = request->body_case;

    if (!peer->greeted)
        return kind == WEIR__WIRE__REQUEST__BODY_HELLO;
    return kind != WEIR__WIRE__REQUEST__BODY_APPEND && kind != WEIR__WIRE__REQUEST__BODY_LOAD_DATA &&
           kind != WEIR__WIRE__REQUEST__BODY_CANCEL;
}

/* Leaves *request NULL while the frame is incomplete, or has to wait. */
static bool read_frame(struct peer *peer, const Weir__Wire__Request **request, struct error *error)
{
    struct connection *connection = peer->connection;
    struct text input = connection_input(connection);
    size_t size = 0;

    *request = NULL;
    arena_reset(&peer->requests);
    if (!frame_measure(input, &size, error))
        return false;
    if (size == 0) {
        connection_need(connection, input.size + MIB);
        return input.size == 0 || !connection->ended ||
               error_set(error, ERROR_INVALID, "the connection ended inside a frame");
    }
    peer->frame = (struct text){input.bytes, size};
    if ((*request = frame_unpack(peer->frame, &weir__wire__request__descriptor, &peer->requests, error)) == NULL)
        return false;
    if (looks_at_store(peer, *request) && !passage_admits(connection, 1))
        *request = NULL;
    else
        connection_consume(connection, size);
    return true;
}

const Weir__Wire__Request *peer_next_request(struct peer *peer)
{
    const Weir__Wire__Request *request = NULL;
    struct error error;
    bool ok = read_frame(peer, &request, &error);

    if (ok && request != NULL && !peer->greeted)
        ok = greet(peer, request, &error) && read_frame(peer, &request, &error);
    if (ok && request != NULL && request->id == 0)
        ok = error_set(&error, ERROR_INVALID, "a request needs an id that is not 0");
    if (!ok)
        peer_refuse(peer, &error);
    return ok ? request : NULL;
}

char *peer_string(struct peer *peer, const char *string)
{
    char *copy = arena_copy(&peer->replies, text_of(string));

    if (copy != NULL)
        text_mend_utf8(copy, strlen(copy));
    return copy;
}

Weir__Wire__Column **peer_columns(struct peer *peer, const struct field *columns, uint32_t count)
{
    Weir__Wire__Column **list = ARENA_NEW(&peer->replies, Weir__Wire__Column *, count);
    Weir__Wire__Column *items = ARENA_NEW(&peer->replies, Weir__Wire__Column, count);

    for (uint32_t i = 0; list != NULL && items != NULL && i < count; i++) {
        items[i] = (Weir__Wire__Column)WEIR__WIRE__COLUMN__INIT;
        items[i].name = peer_string(peer, columns[i].name);
        items[i].type = (Weir__Wire__Type)columns[i].type;
        list[i] = &items[i];
    }
    return list;
}

void peer_free(struct peer *peer)
{
    arena_free(&peer->requests);
    arena_free(&peer->replies);
}
