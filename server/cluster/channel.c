#include "server/cluster/channel.h"

#include "base/bounds.h"
#include "protocol/frame.h"
#include "server/cluster/timing.h"
#include "server/connect/dial.h"
#include "server/net/ports.h"
#include "store/forward_codec.h"

#include <inttypes.h>
#include <stdio.h>

#define MAX_UNPROVEN_FRAME_BYTES KIB

static void end(struct channel *channel)
{
    struct error reason = channel->failure;

    list_remove(&channel->link);
    dial_cancel(channel->dial);
    channel->dial = NULL;
    channel->connection = NULL;
    channel->role->ended(channel, &reason);
}

static void note_failure(struct channel *channel, const struct error *reason)
{
    if (channel->failure.code == ERROR_NONE)
        channel->failure = *reason;
}

void channel_fail(struct channel *channel, const struct error *reason)
{
    note_failure(channel, reason);
    if (channel->connection != NULL)
        connection_abort(channel->connection);
}

void channel_wake(struct channel *channel)
{
    if (channel->connection != NULL)
        connection_wake(channel->connection);
}

void channel_send(struct channel *channel, const Weir__Nodes__Message *message)
{
    struct error error;

    if (channel->connection != NULL && !node_frame_append(&channel->connection->output, message, &error))
        channel_fail(channel, &error);
    channel_wake(channel);
}

void channel_turn_away(struct channel *channel, const struct error *reason)
{
    Weir__Nodes__Message message = WEIR__NODES__MESSAGE__INIT;
    Weir__Wire__Error refusal = forward_encode_error(reason);

    message.body_case = WEIR__NODES__MESSAGE__BODY_REFUSAL;
    message.refusal = &refusal;
    channel_send(channel, &message);
    note_failure(channel, reason);
    if (channel->connection != NULL)
        connection_finish(channel->connection);
}

/* ---- Serving */

static bool dispatch(struct channel *channel, const Weir__Nodes__Message *message, struct error *error)
{
    if (message->body_case == WEIR__NODES__MESSAGE__BODY_REFUSAL) {
        forward_decode_error(message->refusal, error);
        if (channel->dialled && channel->stage != PROVEN && error->code != ERROR_UNAVAILABLE)
            proof_log_failure(channel, error);
        return false;
    }
    if (channel->stage == PROVEN)
        return message->body_case == WEIR__NODES__MESSAGE__BODY_PING || channel->role->take(channel, message, error);
    return proof_take(channel, message, error) &&
           (channel->stage != PROVEN || channel->role->opened == NULL || channel->role->opened(channel, error));
}

static bool is_busy(struct channel *channel)
{
    return channel->stage == PROVEN && channel->role->is_busy != NULL && channel->role->is_busy(channel);
}

static bool take_messages(struct channel *channel, struct error *error)
{
    struct connection *connection = channel->connection;
    struct arena arena = {0};
    bool ok = true;

    while (ok && connection_is_open(connection) && !is_busy(channel)) {
        struct text input = connection_input(connection);
        size_t size = 0;
        ok = frame_measure_within(input, channel->stage == PROVEN ? MAX_NODE_FRAME_BYTES : MAX_UNPROVEN_FRAME_BYTES,
                                  &size, error);
        if (!ok || size == 0) {
            connection_need(connection, input.size + MIB);
            break;
        }
        connection_consume(connection, size);
        const Weir__Nodes__Message *message = node_frame_unpack((struct text){input.bytes, size}, &arena, error);
        ok = message != NULL && dispatch(channel, message, error);
        arena_reset(&arena);
    }
    arena_free(&arena);
    return ok;
}

void channel_serve(struct connection *connection)
{
    struct channel *channel = connection->state;
    const struct channel_role *role = channel->role;
    struct error error;

    if (connection_input(connection).size != channel->seen_bytes)
        channel->heard_ms = timing_now_ms();
    if (!take_messages(channel, &error)) {
        (channel->dialled ? channel_fail : channel_turn_away)(channel, &error);
        return;
    }
    channel->seen_bytes = connection_input(connection).size;
    bool is_over = (connection->ended || connection->gone) && !is_busy(channel);
    bool lingers = is_over && !connection->gone && channel->stage == PROVEN && role->lingers && role->lingers(channel);
    while (channel->stage == PROVEN && role->give != NULL && (!is_over || lingers) && connection_is_open(connection) &&
           connection_has_room(connection) && role->give(channel, &connection->output)) {
    }
    if (is_over && !lingers && connection_is_open(connection))
        connection_abort(connection);
}

void channel_closed(struct connection *connection)
{
    struct channel *channel = connection->state;

    if (channel->failure.code == ERROR_NONE)
        connection_explain(connection, &channel->failure);
    end(channel);
}

/* ---- Opening */

static void init(struct channel *channel, struct switchboard *board, const struct channel_role *role)
{
    *channel = (struct channel){.board = board, .role = role, .heard_ms = timing_now_ms()};
    list_append(&board->channels, &channel->link);
}

void channel_accept(struct channel *channel, struct switchboard *board, const struct channel_role *role,
                    struct connection *connection)
{
    init(channel, board, role);
    channel->connection = connection;
    connection_consume(connection, strlen(NODE_PREAMBLE));
}

static void *open_dialled(struct connection *connection)
{
    struct channel *channel = connection->owner;

    channel->connection = connection;
    buffer_append_string(&connection->output, NODE_PREAMBLE);
    proof_begin(channel);
    return channel;
}

static void connected(void *context, int fd, const struct error *error)
{
    static const struct protocol dialled = {.open = open_dialled, .serve = channel_serve, .closed = channel_closed};
    struct channel *channel = context;
    struct connection_terms terms = {.protocol = &dialled,
                                     .tls = channel->peer.tls ? channel->board->tls : NULL,
                                     .tls_host = channel->host,
                                     .owner = channel};

    channel->dial = NULL;
    if (fd < 0)
        note_failure(channel, error);
    else if (!connection_adopt(channel->board->hub, fd, &terms))
        error_no_memory(&channel->failure);
    if (channel->connection == NULL)
        end(channel);
    else if (channel->failure.code != ERROR_NONE)
        connection_abort(channel->connection);
}

void channel_dial(struct channel *channel, struct switchboard *board, const struct channel_role *role,
                  const struct node_card *peer)
{
    const char *host = peer->host + (peer->host[0] == '[');
    struct error error;

    init(channel, board, role);
    channel->peer = *peer;
    channel->dialled = true;
    channel->stage = AWAITING_CHALLENGE;
    snprintf(channel->host, sizeof channel->host, "%.*s", (int)strcspn(host, "]"), host);
    channel->dial = dial_start(board->hub->site, channel->host, peer->client_port, connected, channel, &error);
    if (channel->dial == NULL)
        channel->failure = error;
}

/* ---- All of them */

static void tick(struct channel *channel, int64_t now_ms)
{
    Weir__Nodes__Message ping = WEIR__NODES__MESSAGE__INIT;
    struct connection *connection = channel->connection;
    struct error error;

    if (is_busy(channel))
        channel->heard_ms = now_ms; /* the wait is ours */
    if (now_ms - channel->heard_ms > channel->board->silence_ms) {
        error_fill(&error, ERROR_UNAVAILABLE, "it has been silent for %" PRId64 " ms", now_ms - channel->heard_ms);
        channel_fail(channel, &error);
    }
    if (connection == NULL && channel->failure.code != ERROR_NONE) {
        end(channel);
    } else if (connection != NULL && channel->stage == PROVEN && connection_is_open(connection) &&
               now_ms - channel->pinged_ms >= channel->board->ping_ms) {
        channel->pinged_ms = now_ms;
        ping.body_case = WEIR__NODES__MESSAGE__BODY_PING;
        if (connection_has_room(connection))
            channel_send(channel, &ping);
    }
}

void switchboard_tick(struct switchboard *board)
{
    int64_t now_ms = timing_now_ms();

    LIST_EACH(link, &board->channels)
        tick(CONTAINER_OF(link, struct channel, link), now_ms);
}

void switchboard_clear(struct switchboard *board)
{
    while (!list_empty(&board->channels)) {
        struct channel *channel = CONTAINER_OF(board->channels.next, struct channel, link);
        struct connection *connection = channel->connection;
        error_fill(&channel->failure, ERROR_UNAVAILABLE, "this node is stopping");
        if (connection != NULL) {
            connection_abort(connection);
            list_remove(&connection->link); /* releasing gives it to the hub, which has an accepted one already */
            connection_release(connection);
        }
        end(channel);
    }
}
