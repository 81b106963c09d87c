/* What a WebSocket speaks: JSON requests, checked and handed to calls.h. */
#include "base/hash.h"
#include "server/auth/auth.h"
#include "server/http/socket_replies.h"
#include "server/http/socket_request.h"
#include "server/net/calls.h"
#include "server/net/passage.h"
#include "server/net/ports.h"
#include "server/net/timer.h"

#include <inttypes.h>
#include <stdlib.h>

#define MIN_HEARTBEAT_MS 100

enum form { FORM_NUMBERS, FORM_QUOTED_INTEGERS };

struct browser {
    struct websocket socket;
    struct calls calls;
    struct hash_table watches; /* a struct json_events for each collection, by its id */
    struct event *heartbeat;
    bool admitted; /* the first message has been seen to */
};

static struct json_events *find_watch(const struct browser *browser, uint64_t id)
{
    return hash_find(&browser->watches, hash_integer(id), NULL, NULL);
}

static void close_watch(struct browser *browser, uint64_t id)
{
    struct json_events *events = find_watch(browser, id);

    if (events == NULL)
        return;
    subscriber_close(browser->calls.subscriber, id);
    hash_remove(&browser->watches, hash_integer(id), events);
    json_events_free(events);
    free(events);
}

static bool open_watch(struct browser *browser, const struct socket_request *request, struct error *error)
{
    struct json_events *events = calloc(1, sizeof *events);
    struct query query = socket_request_query(request);

    if (events == NULL || !hash_add(&browser->watches, hash_integer(request->id), events)) {
        free(events);
        return error_no_memory(error);
    }
    events->quote_integers = request->sql.quote_integers;
    if (subscriber_open(browser->calls.subscriber, request->id, &query, &request->options, error))
        return true;
    close_watch(browser, request->id);
    return false;
}

static bool await_commit(struct browser *browser, const struct socket_request *request, struct error *error)
{
    uint64_t seq = request->seq != 0 ? request->seq : store_seq(browser->socket.connection->hub->store);

    if (find_watch(browser, request->target) == NULL)
        return error_set(error, ERROR_NOT_FOUND, "there is no collection %" PRIu64, request->target);
    subscriber_await(browser->calls.subscriber, request->target, seq);
    socket_send_awaited(&browser->socket, request->id, seq);
    return true;
}

static bool carry_out(struct browser *browser, const struct socket_request *request, struct error *error)
{
    if (request->op == SOCKET_WATCH)
        return open_watch(browser, request, error);
    if (request->op == SOCKET_AWAIT)
        return await_commit(browser, request, error);
    close_watch(browser, request->target);
    socket_send_bare(&browser->socket, request->id, "done");
    return true;
}

static void act(void *state, uint64_t id, struct text message)
{
    struct browser *browser = state;
    struct socket_request request = {0};
    struct error error;

    if (!socket_request_read(message, &request, &error) || !carry_out(browser, &request, &error))
        socket_send_error(&browser->socket, id, &error);
    socket_request_free(&request);
}

static void on_heartbeat(evutil_socket_t fd, short events, void *state)
{
    struct websocket *socket = &((struct browser *)state)->socket;

    (void)fd, (void)events;
    if (socket->connection->output.size == 0) {
        socket_send_heartbeat(socket, !passage_check_fresh(socket->connection->hub, &(struct error){0}));
        connection_wake(socket->connection);
    }
}

static bool set_heartbeat(struct browser *browser, int64_t ms, struct error *error)
{
    if (ms < MIN_HEARTBEAT_MS)
        return error_set(error, ERROR_INVALID, "a heartbeat's \"every\" must be at least %dms", MIN_HEARTBEAT_MS);
    return timer_set(browser->heartbeat, ms) || error_no_memory(error);
}

static bool add_sql(struct browser *browser, const struct socket_request *request, size_t bytes, struct error *error)
{
    struct query query = socket_request_query(request);
    struct request *made = auth_new_request(browser->socket.connection, &query, error);
    enum form form = request->sql.quote_integers ? FORM_QUOTED_INTEGERS : FORM_NUMBERS;

    if (made != NULL)
        calls_add_request(&browser->calls, request->id, form, made, bytes);
    return made != NULL;
}

static bool dispatch(struct browser *browser, const struct socket_request *request, struct text message,
                     struct error *error)
{
    switch (request->op) {
    case SOCKET_SQL:
        return add_sql(browser, request, message.size, error);
    case SOCKET_WATCH:
    case SOCKET_AWAIT:
    case SOCKET_CLOSE:
        calls_add_message(&browser->calls, request->id, message);
        return true;
    case SOCKET_CANCEL:
        calls_cancel(&browser->calls, request->target);
        break;
    case SOCKET_HEARTBEAT:
        if (!set_heartbeat(browser, request->options.every_ms, error))
            return false;
        break;
    }
    socket_send_bare(&browser->socket, request->id, "done");
    return true;
}

static void take_message(struct browser *browser, struct text message)
{
    struct socket_request request = {0};
    struct error error;
    bool ok = socket_request_read(message, &request, &error);

    if (!calls_check_id(&browser->calls, request.id, &error))
        socket_send_error(&browser->socket, 0, &error); /* under that id, it would seem to end the earlier request */
    else if (!ok || !dispatch(browser, &request, message, &error))
        socket_send_error(&browser->socket, request.id, &error);
    socket_request_free(&request);
}

/* The first message may be a token, and must be unless the handshake said who it is. */
static void take_first(struct browser *browser, struct text message)
{
    struct connection *connection = browser->socket.connection;
    bool was_token = false;
    struct error error;

    if (!auth_present_message(connection, message, &was_token, &error) ||
        !auth_require_lasting(connection, ROLE_READ, &error)) {
        connection->protocol->refuse(connection, REFUSAL_NONE, &error);
        return;
    }
    warden_greeted(connection);
    browser->admitted = true;
    if (!was_token)
        take_message(browser, message);
}

static bool take(void *state)
{
    struct browser *browser = state;
    struct text message;
    struct error error;

    if (websocket_has_input(&browser->socket) && !passage_admits(browser->socket.connection, 1))
        return false;
    enum websocket_input found = websocket_read(&browser->socket, &message, &error);
    if (found == WEBSOCKET_MESSAGE) {
        (browser->admitted ? take_message : take_first)(browser, message);
    } else if (found == WEBSOCKET_BROKEN) {
        socket_send_error(&browser->socket, 0, &error);
        websocket_finish(&browser->socket);
    }
    return found != WEBSOCKET_NOTHING;
}

static bool has_input(const void *state)
{
    return websocket_has_input(&((const struct browser *)state)->socket);
}

static bool send_result(void *state, struct call *call)
{
    return socket_send_result(&((struct browser *)state)->socket, call->id, &call->result, !call->answer_begun,
                              call->form == FORM_QUOTED_INTEGERS);
}

static void send_error(void *state, const struct call *call, const struct error *error)
{
    socket_send_error(&((struct browser *)state)->socket, call->id, error);
}

static void send_piece(void *state, const struct piece *piece)
{
    struct browser *browser = state;

    socket_send_piece(&browser->socket, find_watch(browser, piece->tag), piece);
    if (piece->kind == PIECE_ERROR)
        close_watch(browser, piece->tag);
}

static void finish(void *state)
{
    websocket_finish(&((struct browser *)state)->socket);
}

static void browser_free(struct browser *browser)
{
    for (size_t i = 0; i < browser->watches.capacity; i++) {
        if (browser->watches.slots[i].item != NULL)
            json_events_free(browser->watches.slots[i].item);
        free(browser->watches.slots[i].item);
    }
    hash_free(&browser->watches);
    if (browser->heartbeat != NULL)
        event_free(browser->heartbeat);
    websocket_free(&browser->socket);
    calls_free(&browser->calls);
    free(browser);
}

static void *open_browser(struct connection *connection)
{
    static const struct dialect json = {take, has_input, act, send_result, send_error, send_piece, finish};
    struct browser *browser = calloc(1, sizeof *browser);

    if (browser == NULL)
        return NULL;
    if (!auth_require_lasting(connection, ROLE_READ, &(struct error){0}))
        warden_await_greeting(connection);
    if (calls_init(&browser->calls, connection, &json) && websocket_init(&browser->socket, connection) &&
        (browser->heartbeat = event_new(connection->hub->base, -1, EV_PERSIST, on_heartbeat, browser)) != NULL)
        return browser;
    browser_free(browser);
    return NULL;
}

static void serve(struct connection *connection)
{
    calls_serve(&((struct browser *)connection->state)->calls);
}

static void closed(struct connection *connection)
{
    browser_free(connection->state);
}

static void refuse(struct connection *connection, enum refusal refusal, const struct error *error)
{
    struct websocket *socket = &((struct browser *)connection->state)->socket;

    if (refusal == REFUSAL_NONE)
        socket->close_status = WSLAY_CODE_POLICY_VIOLATION;
    buffer_free(&socket->message);
    socket_send_error(socket, 0, error);
    websocket_finish(socket);
}

static struct burden burden(const struct connection *connection)
{
    const struct browser *browser = connection->state;
    struct burden sum = calls_burden(&browser->calls);

    sum.unfinished_bytes = browser->socket.in_message ? browser->socket.message.size : 0;
    sum.held_bytes += browser->socket.message.size;
    return sum;
}

const struct protocol socket_port = {open_browser, serve, closed, false, refuse, burden};
