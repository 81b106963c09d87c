#include "server/connect/sockets/channel.h"

#include "server/connect/sockets/opening.h"

#include <stdlib.h>

#define OPENING_MS 10000

static bool has_socket(const struct socket_channel *channel)
{
    return channel->socket.frames != NULL;
}

static bool is_open(const struct socket_channel *channel)
{
    return channel->opening == NULL;
}

static void leave(struct socket_channel *channel)
{
    if (is_open(channel) && channel->station->type->leaving != NULL)
        channel->station->type->leaving(channel);
}

static void free_channel(struct socket_channel *channel)
{
    channel->station->channel_count--;
    list_remove(&channel->link);
    opening_free(channel->opening);
    websocket_free(&channel->socket);
    free(channel);
}

void channel_hang_up(struct socket_channel *channel)
{
    leave(channel);
    if (has_socket(channel) && connection_is_open(channel->connection))
        websocket_finish(&channel->socket);
    connection_finish(channel->connection);
    connection_release(channel->connection);
    free_channel(channel);
}

static void tell_of_loss(struct station *station, const struct error *why, int64_t wait_ms)
{
    if (!station->listens)
        station->type->lost(station, why, wait_ms);
}

static void greet(struct socket_channel *channel)
{
    const struct connector_spec *spec = channel->station->destination.spec;

    for (const struct connector_option *option = spec->options; option < spec->options + spec->option_count; option++) {
        struct text text = text_of(option->value);
        if (!text_is(text_of(option->name), "send") && !text_starts_with(text_of(option->name), "send."))
            continue;
        if (has_socket(channel))
            websocket_send_any(&channel->socket, text);
        else
            buffer_printf(&channel->connection->output, "%s%s", option->value,
                          text.size > 0 && text.bytes[text.size - 1] == '\n' ? "" : "\n");
    }
}

static bool begin(struct socket_channel *channel, struct error *why)
{
    struct station *station = channel->station;

    if (station->has_websockets && !websocket_init(&channel->socket, channel->connection))
        return error_no_memory(why);
    channel->socket.is_client = !station->listens;
    channel->socket.takes_binary = channel->socket.holds_pongs = true;
    opening_free(channel->opening);
    channel->opening = NULL;
    list_remove(&channel->link);
    list_append(&station->channels, &channel->link);
    connection_set_alarm(channel->connection, station->has_websockets ? station->keepalive_ms : -1);
    greet(channel);
    if (station->type->opened != NULL)
        station->type->opened(channel);
    return true;
}

/* Input that waits for room counts as a sign of life, since the pong may be behind it. */
static bool keep_alive(struct socket_channel *channel, struct error *why)
{
    struct connection *connection = channel->connection;

    if (!connection->alarmed)
        return true;
    if (channel->pinged && !channel->heard) {
        connection_abort(connection);
        return error_set(why, ERROR_UNAVAILABLE, "the other side is silent, and did not answer a ping");
    }
    channel->pinged = !channel->heard;
    if (channel->pinged)
        websocket_ping(&channel->socket, text_of(""));
    channel->heard = false;
    connection_set_alarm(connection, channel->station->keepalive_ms);
    return true;
}

static bool advance(struct socket_channel *channel, struct error *why, int64_t *wait_ms)
{
    struct connection *connection = channel->connection;

    if (!is_open(channel)) {
        enum opening_outcome outcome = opening_advance(channel->opening, why, wait_ms);
        if (outcome != OPENING_DONE)
            return outcome == OPENING_WAITS;
        if (!begin(channel, why))
            return false;
    }
    channel->heard = channel->heard || connection->ended || connection_input(connection).size > 0;
    return channel->station->type->serve(channel, why) && (!has_socket(channel) || keep_alive(channel, why));
}

static void serve(struct connection *connection)
{
    struct station *station = connection->owner;
    struct error why = {0};
    int64_t wait_ms = 0;

    if (advance(connection->state, &why, &wait_ms))
        return;
    channel_hang_up(connection->state);
    tell_of_loss(station, &why, wait_ms);
}

static void *open_channel(struct connection *connection)
{
    struct station *station = connection->owner;
    struct socket_channel *channel =
        station->channel_count < MAX_STATION_CHANNELS ? calloc(1, station->type->channel_size) : NULL;

    if (channel == NULL || (channel->opening = opening_new(station, connection)) == NULL) {
        free(channel);
        return NULL;
    }
    channel->station = station;
    channel->connection = connection;
    station->channel_count++;
    list_append(&station->openings, &channel->link);
    connection_probe_after(connection, station->keepalive_ms);
    connection_set_alarm(connection, OPENING_MS);
    return channel;
}

/* Only when memory has run out, since a channel that ends otherwise releases its connection. */
static void closed(struct connection *connection)
{
    struct error why;

    connection_explain(connection, &why);
    leave(connection->state);
    free_channel(connection->state);
    tell_of_loss(connection->owner, &why, 0);
}

const struct protocol channel_protocol = {.open = open_channel, .serve = serve, .closed = closed};
