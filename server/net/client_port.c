/* The query manager of the client port: it checks each request, and runs a connection's requests in the order sent.
 * Neighbouring reads run side by side and neighbouring writes share a sync, but neither kind passes the other. */
#include "base/bounds.h"
#include "protocol/frame.h"
#include "server/net/client_replies.h"
#include "server/net/ports.h"
#include "server/query/wire_query.h"

#include <stdlib.h>

#define MAX_CALLS 256
#define MAX_CALL_BYTES (16 * MIB)
#define MAX_READS 16 /* running, or with a result to send */
#define MAX_CALLS_PER_TURN 64

struct call {
    struct list link;
    struct list queue_link; /* while it is held, or being answered */
    struct client *client;
    uint64_t id;
    size_t bytes;
    struct request *request; /* until it is done; NULL for an open or a close */
    struct buffer frame;     /* of an open or a close */
    bool writes;
    bool started;
    bool typed; /* its SQL is ours, so a position in it means nothing to the client */
    struct result result;
    bool backup;
    bool answering, answer_begun;
};

struct client {
    struct peer peer;
    struct subscriber *subscriber;
    struct list calls;
    struct list held;      /* behind a call of the other kind */
    struct list answering; /* with results to send */
    size_t call_count, call_bytes;
    size_t running_reads, running_writes, answering_count;
    bool in_grace, cancelled;
};

static void call_free(struct call *call)
{
    struct client *client = call->client;

    if (call->request != NULL)
        request_abandon(call->request);
    client->call_count--;
    client->answering_count -= call->answering;
    client->call_bytes -= call->bytes;
    list_remove(&call->link);
    list_remove(&call->queue_link);
    buffer_free(&call->frame);
    result_free(&call->result);
    free(call);
}

static struct call *find_call(const struct client *client, uint64_t id)
{
    LIST_EACH(link, &client->calls) {
        if (CONTAINER_OF(link, struct call, link)->id == id)
            return CONTAINER_OF(link, struct call, link);
    }
    return NULL;
}

static void send_failure(struct client *client, uint64_t id, bool typed, struct error error)
{
    error.position = typed ? 0 : error.position;
    peer_send_error(&client->peer, id, &error);
}

static void request_done(void *context, struct result *result, const struct error *error)
{
    struct call *call = context;
    struct client *client = call->client;

    call->request = NULL;
    --*(call->writes ? &client->running_writes : &client->running_reads);
    connection_wake(client->peer.connection);
    if (error != NULL) {
        send_failure(client, call->id, call->typed, *error);
        call_free(call);
        return;
    }
    call->result = *result;
    *result = (struct result){0};
    list_append(&client->answering, &call->queue_link);
    call->answering = true;
    client->answering_count++;
}

static void open_or_close(struct client *client, const Weir__Wire__Request *request)
{
    struct wire_query read = {0};
    struct error error;

    if (request->body_case == WEIR__WIRE__REQUEST__BODY_CLOSE) {
        subscriber_close(client->subscriber, request->close->collection);
        peer_send_done(&client->peer, request->id);
    } else if (!wire_query_read(request, &read, &error) ||
               !subscriber_open(client->subscriber, request->id, &read.query, NULL, &error)) {
        peer_send_error(&client->peer, request->id, &error);
    }
    wire_query_free(&read);
}

static bool may_start(const struct client *client, const struct call *call)
{
    if (call->writes)
        return client->running_reads == 0;
    return client->running_writes == 0 &&
           (call->request == NULL || client->running_reads + client->answering_count < MAX_READS);
}

static void start(struct client *client, struct call *call)
{
    struct arena arena = {0};
    struct error error;

    call->started = true;
    if (call->request != NULL) {
        ++*(call->writes ? &client->running_writes : &client->running_reads);
        request_start(call->request, request_done, call);
        return;
    }
    const Weir__Wire__Request *request =
        frame_unpack(buffer_text(&call->frame), &weir__wire__request__descriptor, &arena, &error);
    if (request != NULL)
        open_or_close(client, request);
    else
        peer_send_error(&client->peer, call->id, &error);
    arena_free(&arena);
    call_free(call);
}

static void start_held(struct client *client)
{
    while (!list_empty(&client->held) && may_start(client, CONTAINER_OF(client->held.next, struct call, queue_link)))
        start(client, CONTAINER_OF(list_shift(&client->held), struct call, queue_link));
}

static bool prepare(struct call *call, const Weir__Wire__Request *request, struct error *error)
{
    struct peer *peer = &call->client->peer;
    struct wire_query read = {0};

    call->backup = request->body_case == WEIR__WIRE__REQUEST__BODY_BACKUP;
    if (call->backup)
        return (call->request = request_new_backup(peer->connection->hub->store, request->timeout_ms, error)) != NULL;
    if (request->body_case >= WEIR__WIRE__REQUEST__BODY_OPEN) {
        buffer_append(&call->frame, peer->frame.bytes, peer->frame.size);
        return !call->frame.failed || error_no_memory(error);
    }
    if (wire_query_read(request, &read, error))
        call->request = request_new(peer->connection->hub->store, &read.query, error);
    wire_query_free(&read);
    call->writes = call->request != NULL && request_writes(call->request);
    return call->request != NULL;
}

static void hold(struct client *client, const Weir__Wire__Request *request)
{
    struct call *call = calloc(1, sizeof *call);
    struct error error;

    if (call == NULL) {
        connection_abort(client->peer.connection);
        return;
    }
    *call = (struct call){.client = client,
                          .id = request->id,
                          .bytes = client->peer.frame.size,
                          .typed = request->body_case != WEIR__WIRE__REQUEST__BODY_SQL};
    client->call_count++;
    client->call_bytes += call->bytes;
    list_append(&client->calls, &call->link);
    if (prepare(call, request, &error)) {
        list_append(&client->held, &call->queue_link);
        return;
    }
    send_failure(client, call->id, call->typed, error);
    call_free(call);
}

/* Accepts NULL. */
static void cancel(struct call *call)
{
    struct error error;

    /* The reply of a write that has committed must come as it is. */
    if (call != NULL && (!call->started || (call->answering && !call->writes))) {
        error_set(&error, ERROR_UNAVAILABLE, "the request was cancelled");
        peer_send_error(&call->client->peer, call->id, &error);
        call_free(call);
    } else if (call != NULL && call->request != NULL) {
        request_cancel(call->request);
    }
}

static void take(struct client *client, const Weir__Wire__Request *request)
{
    struct error error;

    if (find_call(client, request->id) != NULL || subscriber_has(client->subscriber, request->id)) {
        error_set(&error, ERROR_INVALID, "the id %llu is still in use", (unsigned long long)request->id);
        peer_refuse(&client->peer, &error);
    } else if (request->body_case == WEIR__WIRE__REQUEST__BODY_CANCEL) {
        cancel(find_call(client, request->cancel->request));
        peer_send_done(&client->peer, request->id);
    } else if ((request->body_case >= WEIR__WIRE__REQUEST__BODY_SQL &&
                request->body_case <= WEIR__WIRE__REQUEST__BODY_CLOSE) ||
               request->body_case == WEIR__WIRE__REQUEST__BODY_BACKUP) {
        hold(client, request);
    } else {
        peer_send_unsupported(&client->peer, request, "client");
    }
}

static void take_requests(struct client *client)
{
    struct connection *connection = client->peer.connection;

    start_held(client);
    for (size_t taken = 0;
         client->call_count < MAX_CALLS && client->call_bytes < MAX_CALL_BYTES && connection_is_open(connection);
         taken++) {
        if (taken == MAX_CALLS_PER_TURN)
            connection_wake(connection);
        const Weir__Wire__Request *request =
            taken < MAX_CALLS_PER_TURN && connection_has_room(connection) ? peer_next_request(&client->peer) : NULL;
        if (request == NULL)
            return;
        take(client, request);
        start_held(client);
    }
}

/* Pushes and results take turns, so that neither can keep the other out. */
static void send_replies(struct client *client)
{
    struct connection *connection = client->peer.connection;
    struct piece piece;

    for (bool sent = true; sent && connection_is_open(connection) && connection_has_room(connection);) {
        sent = subscriber_next(client->subscriber, &piece);
        if (sent)
            client_send_piece(&client->peer, &piece);
        if (list_empty(&client->answering))
            continue;
        struct call *call = CONTAINER_OF(client->answering.next, struct call, queue_link);
        sent = true;
        bool more = call->backup ? client_send_chunk(&client->peer, call->id, &call->result)
                                 : client_send_result(&client->peer, call->id, &call->result, !call->answer_begun);
        call->answer_begun = true;
        if (!more) {
            call_free(call);
            if (!list_empty(&client->held) || connection_input(connection).size > 0)
                connection_wake(connection);
        }
    }
}

static void serve(struct connection *connection)
{
    struct client *client = connection->state;

    take_requests(client);
    send_replies(client);
    if (!connection_is_open(connection))
        return;
    if (connection->alarmed && !client->cancelled) {
        client->cancelled = true;
        connection_consume(connection, connection_input(connection).size);
        connection_set_alarm(connection, STALLED_MS);
        connection_wake(connection);
        LIST_EACH(link, &client->calls)
            cancel(CONTAINER_OF(link, struct call, link));
    } else if (connection->gone || connection->alarmed) {
        connection_abort(connection);
    } else if (connection->ended && client->call_count == 0 && connection_input(connection).size == 0) {
        connection_finish(connection);
    } else if (connection->ended && !client->in_grace) {
        client->in_grace = true;
        connection_set_alarm(connection, ENDED_GRACE_MS);
    }
}

static void *open_client(struct connection *connection)
{
    struct client *client = calloc(1, sizeof *client);

    if (client == NULL || (client->subscriber = connection_subscribe(connection)) == NULL) {
        free(client);
        return NULL;
    }
    client->peer.connection = connection;
    list_init(&client->calls);
    list_init(&client->held);
    list_init(&client->answering);
    return client;
}

static void closed(struct connection *connection)
{
    struct client *client = connection->state;

    LIST_EACH(link, &client->calls)
        call_free(CONTAINER_OF(link, struct call, link));
    subscriber_free(client->subscriber);
    peer_free(&client->peer);
    free(client);
}

const struct protocol client_port = {open_client, serve, closed, false};
