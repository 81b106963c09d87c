/* The HTTP port: it reads one request at a time, checks where it comes from, and hands it to its route. */
#include "server/auth/passwords.h"
#include "server/http/access.h"
#include "server/http/admission.h"
#include "server/http/routes.h"
#include "server/net/passage.h"
#include "server/net/ports.h"

#include <stdio.h>
#include <stdlib.h>

#define MAX_STRANGER_BODY_BYTES 16384 /* at a route for anyone */

static bool allow_preflight(struct exchange *exchange, struct error *error)
{
    (void)error;
    exchange_reply(exchange, HTTP_STATUS_OK,
                   "Access-Control-Allow-Methods: GET, POST, PUT, DELETE\r\nAccess-Control-Max-Age: 600\r\n"
                   "Access-Control-Allow-Headers: Authorization, Content-Type, Idempotency-Key, Last-Event-ID\r\n");
    return true;
}

/* A decoder knows gzip by its content. */
static bool takes_encoding(const struct route *route, struct text encoding)
{
    bool decodes = text_in(text_of(route->path), "/v1/ingest/ /write /api/v2/write");

    return text_is(encoding, "identity") || (decodes && text_in(encoding, "gzip x-gzip"));
}

/* A browser sends no credentials with a preflight. Only users learn that a path or method is wrong. */
static enum role role_for(const struct route *route, const char *method)
{
    if (strcmp(method, "OPTIONS") == 0)
        return ROLE_ANYONE;
    if (route != NULL && route_takes(route, method))
        return route_role(route, method);
    return ROLE_READ;
}

/* False if the request has to wait for its node, or is refused by it. */
static bool pass(struct exchange *exchange, const struct route *route, struct error *error)
{
    struct connection *connection = exchange->connection;

    if (route_never_waits(route))
        return route->reads == ROLE_ANYONE || passage_check_known(connection, error);
    if (strcmp(exchange->request.method, "OPTIONS") == 0)
        return true;
    enum passage_verdict verdict = passage_enter(connection, 0, error);
    exchange->held = verdict == PASSAGE_WAIT;
    exchange->stale = verdict == PASSAGE_OPEN && passage_is_stale(connection);
    return verdict == PASSAGE_OPEN;
}

static bool waits(const struct exchange *exchange)
{
    return exchange->held || exchange->checking != NULL;
}

/* Runs once the head is read, so that a refusal need not wait for the body. It answers if it refuses. */
static void admit(struct exchange *exchange)
{
    static const struct route preflight = {.start = allow_preflight};
    const struct http_request *request = &exchange->request;
    const struct route *route = route_find(request->path);
    const char *encoding = http_request_header(request, "Content-Encoding");
    const struct hub *hub = exchange->connection->hub;
    struct error error, denial;
    bool passed = pass(exchange, route, &error);
    char allow[48];

    if (exchange->held)
        return; /* and this is called again */
    if (!access_check(exchange, hub_has_users(hub) || passage_is_joining(hub), &denial)) {
        exchange_fail_with(exchange, HTTP_STATUS_FORBIDDEN, "", &denial); /* whoever it is */
    } else if (!passed ||
               (exchange->role == ROLE_NONE && !admission_check(exchange, role_for(route, request->method), &error))) {
        exchange_fail(exchange, &error);
    } else if (exchange->checking != NULL) {
        return; /* and this is called again */
    } else if (route == NULL) {
        error_set(&error, ERROR_NOT_FOUND, "there is nothing at %.80s", request->path);
        error_hint(&error, "GET /v1/openapi.json lists the routes");
        exchange_fail(exchange, &error);
    } else if (strcmp(request->method, "OPTIONS") == 0) {
        exchange->route = &preflight;
    } else if (!route_takes(route, request->method)) {
        error_set(&error, ERROR_INVALID, "%s takes %s, not %s", route->path, route->method, request->method);
        snprintf(allow, sizeof allow, "Allow: %s\r\n", route->method);
        exchange_fail_with(exchange, HTTP_STATUS_METHOD_NOT_ALLOWED, allow, &error);
    } else if (encoding != NULL && !takes_encoding(route, text_of(encoding))) {
        error_set(&error, ERROR_INVALID, "the Content-Encoding \"%.80s\" is not supported", encoding);
        exchange_fail(exchange, &error);
    } else {
        exchange->route = route;
        exchange->name = request->path + strlen(route->path);
        exchange_invite_body(exchange);
    }
}

static void begin(struct exchange *exchange)
{
    warden_greeted(exchange->connection);
    if (!warden_may_request(exchange->connection)) {
        warden_refuse(exchange->connection, REFUSAL_RATE);
        return;
    }
    warden_count_request(exchange->connection);
    admit(exchange);
}

/* Goes on with a request that is held, or whose password has just been found right, if there is one. */
static void resume(struct exchange *exchange)
{
    bool keep_alive = exchange->request.keep_alive;

    if ((exchange->role == ROLE_NONE && !exchange->held) || exchange->route != NULL || exchange->checking != NULL ||
        exchange->answered)
        return;
    exchange->request.keep_alive = false; /* a refusal here leaves the body unread */
    admit(exchange);
    exchange->request.keep_alive = keep_alive && !exchange->answered;
    if (exchange->request.stage == HTTP_READING_BODY && exchange->role == ROLE_ANYONE)
        warden_await_greeting(exchange->connection);
}

static bool check_stranger(const struct exchange *exchange, struct error *error)
{
    return exchange->role != ROLE_ANYONE || exchange->request.body.size <= MAX_STRANGER_BODY_BYTES ||
           error_too_large(error, "a request that needs no token is limited to a body of 16 KiB");
}

static void read_request(struct exchange *exchange)
{
    struct connection *connection = exchange->connection;
    struct http_request *request = &exchange->request;
    struct error error;

    while (!exchange->answered && !waits(exchange) && request->stage != HTTP_COMPLETE &&
           connection_input(connection).size > 0) {
        bool ok = exchange_read(exchange, &error) && check_stranger(exchange, &error);
        bool keep_alive = request->keep_alive;
        request->keep_alive = false; /* a refusal here leaves the body unread */
        if (!ok)
            exchange_fail(exchange, &error);
        else if (request->stage != HTTP_READING_HEAD && exchange->route == NULL)
            begin(exchange);
        if (request->stage == HTTP_READING_HEAD ||
            (request->stage == HTTP_READING_BODY && exchange->role == ROLE_ANYONE))
            warden_await_greeting(connection); /* a stranger's body has a deadline too */
        else
            warden_greeted(connection);
        request->keep_alive = keep_alive && !exchange->answered;
    }
}

static void release(struct exchange *exchange)
{
    if (exchange->state != NULL && exchange->route->release != NULL)
        exchange->route->release(exchange->state);
    password_job_abandon(exchange->checking);
    exchange->checking = NULL;
    exchange->role = ROLE_NONE;
    buffer_free(&exchange->text);
    http_request_reset(&exchange->request);
    exchange->route = NULL;
    exchange->state = NULL;
    exchange->origin = NULL;
    exchange->started = exchange->begun = exchange->answered = exchange->held = exchange->stale = false;
}

static void answer(struct exchange *exchange)
{
    struct error error;

    if (!exchange->started) {
        exchange->started = true;
        exchange->in_grace = exchange->cancelled = false;
        connection_set_alarm(exchange->connection, -1);
        if (!exchange->route->start(exchange, &error))
            exchange_fail(exchange, &error);
    }
    if (!exchange->answered && exchange->route->advance != NULL)
        exchange->route->advance(exchange);
}

/* False while the request waits for its node, or for its password to be checked. */
static bool take_input(struct exchange *exchange)
{
    struct connection *connection = exchange->connection;

    resume(exchange);
    if (!exchange->started && connection_has_room(connection))
        read_request(exchange);
    if (waits(exchange) && (connection->gone || connection->alarmed))
        connection_abort(connection);
    return !waits(exchange);
}

static void serve(struct connection *connection)
{
    struct exchange *exchange = connection->state;

    if (!take_input(exchange))
        return;
    if (exchange->request.stage == HTTP_COMPLETE && !exchange->answered)
        answer(exchange);
    if (exchange->successor != NULL) {
        connection_switch(connection, exchange->successor);
    } else if (exchange->answered) {
        bool keep_alive = exchange->request.keep_alive;
        release(exchange);
        auth_forget(connection);
        connection_set_alarm(connection, HTTP_SILENCE_MS);
        if (!keep_alive)
            connection_finish(connection);
        else if (connection->ended || connection_input(connection).size > 0)
            connection_wake(connection);
    } else if (connection->alarmed && exchange->started && !exchange->cancelled) {
        exchange->cancelled = true;
        connection_set_alarm(connection, STALLED_MS);
        if (exchange->route->cancel != NULL)
            exchange->route->cancel(exchange->state);
    } else if (connection->gone || connection->alarmed) {
        connection_abort(connection);
    } else if (connection->ended &&
               (exchange->started ? exchange->route->endless : connection_input(connection).size == 0)) {
        connection_finish(connection);
    } else if (connection->ended && !exchange->in_grace) {
        exchange->in_grace = true;
        connection_set_alarm(connection, ENDED_GRACE_MS);
    }
}

static void *open_exchange(struct connection *connection)
{
    struct exchange *exchange = calloc(1, sizeof *exchange);

    if (exchange != NULL) {
        exchange->connection = connection;
        http_request_reset(&exchange->request);
        connection_set_alarm(connection, HTTP_SILENCE_MS);
    }
    return exchange;
}

static void closed(struct connection *connection)
{
    release(connection->state);
    free(connection->state);
}

static struct burden burden(const struct connection *connection)
{
    const struct exchange *exchange = connection->state;
    const struct http_request *request = &exchange->request;
    size_t bytes = request->bytes;

    return (struct burden){.held_bytes = bytes,
                           .unfinished_bytes = request->stage == HTTP_COMPLETE ? 0 : bytes,
                           .is_busy = exchange->started || waits(exchange),
                           .bounds_greeting = true};
}

/* Each request says anew who it is from, so one that is answered has nothing left to lose. */
static void dismiss(struct exchange *exchange, const struct error *error)
{
    if (exchange->answered)
        return;
    exchange_cut_short(exchange, error);
    release(exchange);
    connection_finish(exchange->connection);
}

/* An idle connection is closed without a reply, which its client would take for that of its next request. */
static void refuse(struct connection *connection, enum refusal refusal, const struct error *error)
{
    struct exchange *exchange = connection->state;
    bool can_never_fit =
        refusal == REFUSAL_MEMORY && exchange->request.bytes > connection->hub->quota.limits.request_bytes;

    if (refusal == REFUSAL_NONE) {
        dismiss(exchange, error);
        return;
    }
    password_job_abandon(exchange->checking);
    exchange->checking = NULL;
    exchange->request.keep_alive = false;
    connection_finish(connection);
    if (refusal == REFUSAL_IDLE || exchange->started)
        return;
    if (error->code != ERROR_LIMIT)
        exchange_fail(exchange, error);
    else if (refusal == REFUSAL_HANDSHAKE_TIME || can_never_fit)
        exchange_fail_with(exchange, can_never_fit ? HTTP_STATUS_PAYLOAD_TOO_LARGE : HTTP_STATUS_REQUEST_TIMEOUT, "",
                           error);
    else
        exchange_fail_with(exchange, HTTP_STATUS_TOO_MANY_REQUESTS, RETRY_SOON, error);
    http_request_reset(&exchange->request);
    exchange->origin = NULL;
}

const struct protocol http_port = {open_exchange, serve, closed, false, refuse, burden};
