#include "server/net/calls.h"

#include "base/bounds.h"
#include "server/auth/auth.h"
#include "server/net/passage.h"
#include "server/net/ports.h"

#include <inttypes.h>
#include <stdlib.h>

#define MAX_CALLS 256
#define MAX_CALL_BYTES (16 * MIB)
#define SCARCE_CALL_BYTES (16 * KIB)
#define MAX_READS 16 /* running, or with a result to send */
#define MAX_CALLS_PER_TURN 64

static void call_free(struct call *call)
{
    struct calls *calls = call->calls;

    if (call->request != NULL)
        request_abandon(call->request);
    calls->count--;
    calls->answering_count -= call->answering;
    calls->bytes -= call->bytes;
    list_remove(&call->link);
    list_remove(&call->queue_link);
    buffer_free(&call->message);
    result_free(&call->result);
    free(call);
}

static void call_fail(struct call *call, const struct error *error)
{
    call->calls->dialect->send_error(call->calls->connection->state, call, error);
    call_free(call);
}

static struct call *find_call(const struct calls *calls, uint64_t id)
{
    LIST_EACH(link, &calls->all) {
        if (CONTAINER_OF(link, struct call, link)->id == id)
            return CONTAINER_OF(link, struct call, link);
    }
    return NULL;
}

bool calls_check_id(const struct calls *calls, uint64_t id, struct error *error)
{
    return (find_call(calls, id) == NULL && !subscriber_has(calls->subscriber, id)) ||
           error_set(error, ERROR_INVALID, "the id %" PRIu64 " is still in use", id);
}

static void request_done(void *context, struct result *result, const struct error *error)
{
    struct call *call = context;
    struct calls *calls = call->calls;

    call->request = NULL;
    --*(call->writes ? &calls->running_writes : &calls->running_reads);
    connection_wake(calls->connection);
    if (error != NULL) {
        call_fail(call, error);
        return;
    }
    call->result = *result;
    call->result.stale = call->stale;
    *result = (struct result){0};
    list_append(&calls->answering, &call->queue_link);
    call->answering = true;
    calls->answering_count++;
}

static bool may_start(const struct calls *calls, const struct call *call)
{
    if (call->writes)
        return calls->running_reads == 0;
    return calls->running_writes == 0 &&
           (call->request == NULL || calls->running_reads + calls->answering_count < MAX_READS);
}

static void start(struct calls *calls, struct call *call)
{
    struct error error;

    /* The role may have been lowered while the call waited. */
    if (!auth_require(calls->connection, call->request ? request_role(call->request) : ROLE_READ, &error)) {
        call_fail(call, &error);
        return;
    }
    call->started = true;
    if (call->request != NULL) {
        ++*(call->writes ? &calls->running_writes : &calls->running_reads);
        request_start(call->request, request_done, call);
        return;
    }
    calls->dialect->act(calls->connection->state, call->id, buffer_text(&call->message));
    call_free(call);
}

static void start_held(struct calls *calls)
{
    while (!list_empty(&calls->held) && may_start(calls, CONTAINER_OF(calls->held.next, struct call, queue_link)))
        start(calls, CONTAINER_OF(list_shift(&calls->held), struct call, queue_link));
}

/* Aborts the connection and returns NULL when memory runs out. */
static struct call *hold(struct calls *calls, uint64_t id, size_t bytes)
{
    struct call *call = malloc(sizeof *call);

    if (call == NULL) {
        connection_abort(calls->connection);
        return NULL;
    }
    *call = (struct call){.calls = calls, .id = id, .bytes = bytes};
    calls->count++;
    calls->bytes += bytes;
    list_append(&calls->all, &call->link);
    list_append(&calls->held, &call->queue_link);
    return call;
}

void calls_add_request(struct calls *calls, uint64_t id, int form, struct request *request, size_t bytes)
{
    struct call *call = hold(calls, id, bytes);

    if (call == NULL) {
        request_abandon(request);
        return;
    }
    call->form = form;
    call->request = request;
    call->writes = request_writes(request);
    call->stale = !call->writes && passage_is_stale(calls->connection);
}

void calls_add_message(struct calls *calls, uint64_t id, struct text message)
{
    struct call *call = hold(calls, id, message.size);
    struct error error;

    if (call == NULL)
        return;
    buffer_append(&call->message, message.bytes, message.size);
    if (call->message.failed) {
        error_no_memory(&error);
        call_fail(call, &error);
    }
}

static void cancel(struct call *call)
{
    struct error error;

    /* The reply of a write that has committed must come as it is. */
    if (!call->started || (call->answering && !call->writes)) {
        error_set(&error, ERROR_UNAVAILABLE, "the request was cancelled");
        call_fail(call, &error);
    } else if (call->request != NULL) {
        request_cancel(call->request);
    }
}

void calls_cancel(struct calls *calls, uint64_t id)
{
    struct call *call = find_call(calls, id);

    if (call != NULL)
        cancel(call);
}

static bool has_input(const struct calls *calls)
{
    return !calls->cancelled && calls->dialect->has_input(calls->connection->state);
}

static bool may_take(struct calls *calls)
{
    size_t most_bytes = warden_is_memory_scarce(calls->connection->hub) ? SCARCE_CALL_BYTES : MAX_CALL_BYTES;

    return calls->count < MAX_CALLS && calls->bytes < most_bytes && !calls->cancelled &&
           connection_is_open(calls->connection) && connection_has_room(calls->connection) &&
           (!has_input(calls) || warden_may_request(calls->connection));
}

static void take_requests(struct calls *calls)
{
    start_held(calls);
    for (size_t taken = 0; taken < MAX_CALLS_PER_TURN; taken++) {
        if (!may_take(calls) || !calls->dialect->take(calls->connection->state))
            return;
        warden_count_request(calls->connection);
        start_held(calls);
    }
    connection_wake(calls->connection);
}

static void send_result(struct calls *calls)
{
    struct call *call = CONTAINER_OF(list_shift(&calls->answering), struct call, queue_link);
    bool more = calls->dialect->send_result(calls->connection->state, call);

    call->answer_begun = true;
    if (more) {
        list_prepend(&calls->answering, &call->queue_link);
        return;
    }
    call_free(call);
    if (!list_empty(&calls->held) || has_input(calls))
        connection_wake(calls->connection);
}

/* Pushes and results take turns, so that neither can keep the other out. */
static void send_replies(struct calls *calls)
{
    struct connection *connection = calls->connection;
    struct piece piece;

    for (bool sent = true; sent && connection_is_open(connection) && connection_has_room(connection);) {
        sent = subscriber_next(calls->subscriber, &piece);
        if (sent)
            calls->dialect->send_piece(connection->state, &piece);
        if (!list_empty(&calls->answering)) {
            send_result(calls);
            sent = true;
        }
    }
}

void calls_serve(struct calls *calls)
{
    struct connection *connection = calls->connection;

    take_requests(calls);
    send_replies(calls);
    if (!connection_is_open(connection))
        return;
    if (connection->alarmed && !calls->cancelled) {
        calls->cancelled = true;
        connection_set_alarm(connection, STALLED_MS);
        connection_wake(connection);
        LIST_EACH(link, &calls->all)
            cancel(CONTAINER_OF(link, struct call, link));
    } else if (connection->gone || connection->alarmed) {
        connection_abort(connection);
    } else if (connection->ended && calls->count == 0 && !has_input(calls)) {
        calls->dialect->finish(connection->state);
    } else if (connection->ended && !calls->in_grace) {
        calls->in_grace = true;
        connection_set_alarm(connection, ENDED_GRACE_MS);
    }
}

struct burden calls_burden(const struct calls *calls)
{
    return (struct burden){.held_bytes = calls->bytes,
                           .is_busy = calls->count > 0 || subscriber_count(calls->subscriber) > 0};
}

bool calls_init(struct calls *calls, struct connection *connection, const struct dialect *dialect)
{
    *calls =
        (struct calls){.subscriber = connection_subscribe(connection), .connection = connection, .dialect = dialect};
    list_init(&calls->all);
    list_init(&calls->held);
    list_init(&calls->answering);
    connection_set_alarm(connection, -1);
    return calls->subscriber != NULL;
}

void calls_free(struct calls *calls)
{
    LIST_EACH(link, &calls->all)
        call_free(CONTAINER_OF(link, struct call, link));
    subscriber_free(calls->subscriber);
}
