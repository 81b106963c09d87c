/* A source with `listen = true`: each request's body is a message, and is answered once it is stored. */
#include "base/bounds.h"
#include "server/connect/sockets/inlet.h"
#include "server/connect/transports/http.h"
#include "server/connect/web/caller.h"
#include "server/connect/web/credentials.h"

#define MAX_MESSAGE_BYTES MIB /* a larger body is read as a file */

struct hook {
    struct inlet_channel from;
    struct exchange exchange;
};

static void admit(struct exchange *exchange, const struct destination *destination)
{
    const struct http_request *request = &exchange->request;
    const char *encoding = http_request_header(request, "Content-Encoding");
    struct error error;

    if (!caller_admit(exchange, destination))
        return;
    if (strcmp(request->method, "OPTIONS") == 0) {
        exchange_reply(exchange, HTTP_STATUS_OK,
                       "Access-Control-Allow-Methods: POST, PUT\r\nAccess-Control-Allow-Headers: *, Authorization\r\n");
    } else if (!text_in(text_of(request->method), "POST PUT")) {
        error_fill(&error, ERROR_INVALID, "this source takes POST and PUT, not %s", request->method);
        exchange_fail_with(exchange, HTTP_STATUS_METHOD_NOT_ALLOWED, "Allow: POST, PUT\r\n", &error);
    } else if (encoding != NULL && !text_in(text_of(encoding), "identity gzip x-gzip")) {
        error_fill(&error, ERROR_INVALID, "the Content-Encoding \"%.80s\" is not supported; gzip is", encoding);
        exchange_fail_with(exchange, HTTP_STATUS_UNSUPPORTED_MEDIA_TYPE, "", &error);
    } else {
        exchange_invite_body(exchange);
    }
}

static void read_some(struct hook *hook)
{
    struct exchange *exchange = &hook->exchange;
    struct http_request *request = &exchange->request;
    bool had_head = request->stage != HTTP_READING_HEAD;
    struct error error;

    bool ok = exchange_read(exchange, &error);
    bool keep_alive = request->keep_alive;
    request->keep_alive = false; /* a refusal here leaves the body unread */
    if (!ok)
        exchange_fail(exchange, &error);
    else if (!had_head && request->stage != HTTP_READING_HEAD)
        admit(exchange, &hook->from.channel.station->destination);
    request->keep_alive = keep_alive && !exchange->answered;
}

/* The headers that let the caller in do not go with the rows. */
static void offer(struct hook *hook)
{
    struct inlet *inlet = inlet_of(&hook->from.channel);
    const struct http_request *request = &hook->exchange.request;
    struct text body = buffer_text(&request->body);
    struct message_header headers[MAX_HTTP_HEADERS];
    struct parcel parcel = {
        .message = {.body = body, .topic = text_of(request->path + (request->path[0] == '/')), .headers = headers},
        .file = body.size > MAX_MESSAGE_BYTES || text_starts_with(body, "\x1F\x8B")};
    struct error error;

    for (const struct input_option *header = request->headers; header < request->headers + request->header_count;
         header++) {
        if (!text_is(text_of(header->name), "Authorization") &&
            !credentials_have_header(&inlet->station.destination, header->name))
            headers[parcel.message.header_count++] =
                (struct message_header){text_of(header->name), text_of(header->value)};
    }
    hook->exchange.started = true;
    connection_set_alarm(hook->exchange.connection, -1);
    if ((hook->from.offered = source_offer(inlet->source, &parcel)) == 0) {
        error_no_memory(&error);
        exchange_fail(&hook->exchange, &error);
    }
    buffer_free(&hook->exchange.request.body);
}

static void answer_if_stored(struct hook *hook)
{
    if (hook->exchange.started && !hook->exchange.answered && inlet_is_stored(&hook->from)) {
        buffer_append_string(&hook->exchange.text, "{\"stored\":true}\n");
        exchange_reply(&hook->exchange, HTTP_STATUS_OK, "");
    }
}

static void await_request(struct socket_channel *channel)
{
    struct exchange *exchange = &((struct hook *)channel)->exchange;

    http_request_reset(&exchange->request);
    exchange->connection = channel->connection;
    exchange->origin = NULL;
    exchange->started = exchange->answered = false;
    connection_set_alarm(channel->connection, HTTP_SILENCE_MS);
}

static bool serve(struct socket_channel *channel, struct error *why)
{
    struct hook *hook = (struct hook *)channel;
    struct exchange *exchange = &hook->exchange;
    struct connection *connection = channel->connection;

    (void)why;
    while (!exchange->started && !exchange->answered && connection_input(connection).size > 0) {
        if (!connection_has_room(connection) || !source_has_room(inlet_of(channel)->source))
            return !connection->alarmed;
        read_some(hook);
        if (exchange->request.stage == HTTP_COMPLETE && !exchange->answered)
            offer(hook);
    }
    answer_if_stored(hook);
    if (!exchange->answered)
        return exchange->started || !(connection->ended || connection->alarmed);
    bool keep_alive = exchange->request.keep_alive;
    await_request(channel);
    return keep_alive;
}

static void leaving(struct socket_channel *channel)
{
    struct hook *hook = (struct hook *)channel;

    hook->exchange.request.keep_alive = false;
    answer_if_stored(hook);
    http_request_reset(&hook->exchange.request);
    buffer_free(&hook->exchange.text);
}

static void *open_hook(const struct destination *destination, struct source *source, struct error *error)
{
    static const struct station_type type = {sizeof(struct hook), serve, await_request, leaving, NULL};

    return inlet_open(destination, source, &type, error);
}

const struct receiver_type http_hook = {
    .open = open_hook, .resume = inlet_resume, .stored = inlet_stored, .close = inlet_close};
