#include "tests/unit/client/support.h"

#include "base/number.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#define READ_BYTES 65536

/* Waits for the client or for `events` on `descriptor`, which may be -1. Returns whether those came. */
static bool attend(struct weir_client *client, int descriptor, short events)
{
    struct pollfd watched[] = {{weir_client_descriptor(client), POLLIN, 0}, {descriptor, events, 0}};

    REQUIRE(poll(watched, COUNT_OF(watched), PATIENCE_MS) > 0);
    if (watched[1].revents == 0)
        weir_client_process(client, NULL);
    return watched[1].revents != 0;
}

void run_once(struct weir_client *client)
{
    attend(client, -1, 0);
}

static void await(const struct peer *peer, int descriptor, short events)
{
    while (!attend(peer->client, descriptor, events))
        continue;
}

static int new_listener(void)
{
    int listener = socket(AF_INET, SOCK_STREAM, 0), on = 1;

    REQUIRE(setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0);
    return listener;
}

void peer_bind(struct peer *peer)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;

    *peer = (struct peer){.listener = new_listener(), .socket = -1};
    REQUIRE(bind(peer->listener, (struct sockaddr *)&address, size) == 0);
    REQUIRE(getsockname(peer->listener, (struct sockaddr *)&address, &size) == 0);
    peer->port = ntohs(address.sin_port);
    snprintf(peer->address, sizeof peer->address, "127.0.0.1:%u", peer->port);
}

void peer_listen(struct peer *peer)
{
    peer_bind(peer);
    REQUIRE(listen(peer->listener, 8) == 0);
}

void peer_accept(struct peer *peer, struct weir_client *client)
{
    int on = 1;

    REQUIRE(client != NULL);
    peer->client = client;
    await(peer, peer->listener, POLLIN);
    peer->socket = accept4(peer->listener, NULL, NULL, SOCK_NONBLOCK);
    REQUIRE(setsockopt(peer->socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0);
    const Weir__Wire__Request *request = peer_read(peer, WEIR__WIRE__REQUEST__BODY_HELLO);
    REQUIRE(request->id == 1 && request->hello->protocol_version == PROTOCOL_VERSION);
}

void peer_welcome(struct peer *peer)
{
    Weir__Wire__Welcome welcome = WEIR__WIRE__WELCOME__INIT;

    welcome.protocol_version = PROTOCOL_VERSION;
    welcome.server_version = "scripted";
    welcome.data_port = peer->port;
    peer_reply(peer, 1, &welcome.base);
}

struct weir_client *peer_connect(struct peer *peer, const struct weir_client_options *options)
{
    peer_listen(peer);
    peer_accept(peer, weir_client_start(peer->address, options, NULL));
    peer_welcome(peer);
    RUN_UNTIL(peer->client, weir_client_server(peer->client) != NULL);
    return peer->client;
}

void peer_accept_data(const struct peer *peer, struct peer *data)
{
    *data = (struct peer){.listener = dup(peer->listener), .port = peer->port};
    peer_accept(data, peer->client);
    peer_welcome(data);
}

void peer_hang_up(struct peer *peer)
{
    if (peer->socket >= 0)
        close(peer->socket);
    peer->socket = -1;
}

void peer_accept_again(struct peer *peer)
{
    peer_hang_up(peer);
    buffer_clear(&peer->input);
    peer_accept(peer, peer->client);
    peer_welcome(peer);
}

void peer_go_down(struct peer *peer)
{
    struct sockaddr_in address;
    socklen_t size = sizeof address;

    REQUIRE(getsockname(peer->listener, (struct sockaddr *)&address, &size) == 0);
    close(peer->listener);
    peer->listener = new_listener();
    REQUIRE(bind(peer->listener, (struct sockaddr *)&address, size) == 0);
    peer_hang_up(peer);
}

void peer_close(struct peer *peer)
{
    peer_hang_up(peer);
    close(peer->listener);
    buffer_free(&peer->input);
    arena_free(&peer->request);
}

const Weir__Wire__Request *peer_read(struct peer *peer, Weir__Wire__Request__BodyCase body)
{
    struct error error;
    size_t size = 0;

    while (frame_measure(buffer_text(&peer->input), &size, &error) && size == 0) {
        await(peer, peer->socket, POLLIN);
        ssize_t count = read(peer->socket, buffer_reserve(&peer->input, READ_BYTES), READ_BYTES);
        REQUIRE(count > 0);
        peer->input.size += (size_t)count;
    }
    arena_reset(&peer->request);
    const Weir__Wire__Request *request =
        frame_unpack((struct text){peer->input.bytes, size}, &weir__wire__request__descriptor, &peer->request, &error);
    REQUIRE(request != NULL && request->body_case == body);
    buffer_consume(&peer->input, size);
    return request;
}

void peer_write(struct peer *peer, struct text bytes)
{
    for (size_t sent = 0; sent < bytes.size;) {
        await(peer, peer->socket, POLLOUT);
        ssize_t count = send(peer->socket, bytes.bytes + sent, bytes.size - sent, MSG_NOSIGNAL);
        REQUIRE(count > 0);
        sent += (size_t)count;
    }
}

void reply_append(struct buffer *out, uint64_t id, const ProtobufCMessage *body)
{
    const ProtobufCMessageDescriptor *descriptor = &weir__wire__reply__descriptor;
    Weir__Wire__Reply reply = WEIR__WIRE__REPLY__INIT;
    struct error error;

    reply.id = id;
    reply.done = (Weir__Wire__Done *)body; /* every body is in one union */
    for (unsigned i = 0; i < descriptor->n_fields; i++) {
        if (descriptor->fields[i].descriptor == body->descriptor)
            reply.body_case = (Weir__Wire__Reply__BodyCase)descriptor->fields[i].id;
    }
    REQUIRE(frame_append(out, &reply.base, &error));
}

void peer_reply(struct peer *peer, uint64_t id, const ProtobufCMessage *body)
{
    struct buffer frame = {0};

    reply_append(&frame, id, body);
    peer_write(peer, buffer_text(&frame));
    buffer_free(&frame);
}

void peer_reply_error(struct peer *peer, uint64_t id, int code, const char *message)
{
    Weir__Wire__Error error = WEIR__WIRE__ERROR__INIT;

    error.code = (Weir__Wire__Error__Code)code;
    error.message = (char *)message;
    peer_reply(peer, id, &error.base);
}

void peer_reply_done(struct peer *peer, uint64_t id)
{
    const Weir__Wire__Done done = WEIR__WIRE__DONE__INIT;

    peer_reply(peer, id, &done.base);
}

void peer_settle(struct peer *peer)
{
    const Weir__Wire__Result result = WEIR__WIRE__RESULT__INIT;
    struct weir_request *request = weir_request_query(peer->client, &(struct weir_query){.sql = "settle"}, NULL);

    REQUIRE(request != NULL);
    peer_reply(peer, peer_read(peer, WEIR__WIRE__REQUEST__BODY_SQL)->id, &result.base);
    RUN_UNTIL(peer->client, weir_request_is_done(request));
    weir_request_free(request);
}

void append_row(struct buffer *out, const struct weir_row *row)
{
    char number[NUMBER_TEXT_BYTES];

    for (size_t column = 0; weir_row_at(row, column).kind != WEIR_ABSENT; column++) {
        struct weir_value value = weir_row_at(row, column);

        buffer_append_string(out, column > 0 ? "|" : "");
        if (value.kind == WEIR_INTEGER)
            buffer_printf(out, "%" PRId64, value.integer);
        else if (value.kind == WEIR_REAL)
            buffer_append(out, number, number_format_real(value.real, number));
        else
            buffer_append_string(out, value.kind == WEIR_NULL ? "NULL" : value.bytes);
    }
}

const char *show_result(struct buffer *out, const struct weir_result *result)
{
    buffer_clear(out);
    for (size_t i = 0; i < weir_result_row_count(result); i++) {
        buffer_append_string(out, i > 0 ? " " : "");
        append_row(out, weir_result_row(result, i));
    }
    return buffer_string(out);
}

const char *show_collection(struct buffer *out, const struct weir_collection *collection)
{
    buffer_clear(out);
    for (size_t i = 0; i < weir_collection_row_count(collection); i++) {
        buffer_append_string(out, i > 0 ? " " : "");
        append_row(out, weir_collection_row(collection, i));
    }
    return buffer_string(out);
}

bool expect_text(const char *actual, const char *expected, const char *file, unsigned line)
{
    return unit_expect(strcmp(actual, expected) == 0, file, line, "got \"%s\", expected \"%s\"", actual, expected);
}
