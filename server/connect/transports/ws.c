/* ws and wss: text and binary messages alike. A source that listens answers a ping once the messages before it are
 * stored, which makes the pong an acknowledgement. */
#include "server/connect/sockets/inlet.h"
#include "server/connect/sockets/sender.h"

struct message_reader {
    struct inlet_channel from;
    bool owes_pong;
    bool is_broken;
};

static bool take_next(struct message_reader *reader, struct error *why)
{
    struct socket_channel *channel = &reader->from.channel;
    struct text message;
    enum websocket_input found = websocket_read(&channel->socket, &message, why);

    reader->owes_pong = found == WEBSOCKET_PING;
    reader->is_broken = found == WEBSOCKET_BROKEN;
    if (reader->is_broken && channel->station->listens)
        source_complain(inlet_of(channel)->source, why, message);
    return found == WEBSOCKET_MESSAGE ? inlet_offer(&reader->from, message, why) : !reader->is_broken;
}

static bool settle_pong(struct message_reader *reader)
{
    struct socket_channel *channel = &reader->from.channel;

    if (reader->owes_pong && (!channel->station->listens || inlet_is_stored(&reader->from)) &&
        connection_has_room(channel->connection)) {
        websocket_answer_ping(&channel->socket);
        reader->owes_pong = false;
    }
    return !reader->owes_pong;
}

static bool serve(struct socket_channel *channel, struct error *why)
{
    struct message_reader *reader = (struct message_reader *)channel;

    while (settle_pong(reader) && websocket_has_input(&channel->socket)) {
        if (!source_has_room(inlet_of(channel)->source))
            return true;
        if (!take_next(reader, why))
            return false;
    }
    if (reader->owes_pong || !channel->connection->ended)
        return true;
    websocket_explain(&channel->socket, why);
    return false;
}

/* A peer that sends no pings takes for delivered what our kernel has. */
static void leaving(struct socket_channel *channel)
{
    struct message_reader *reader = (struct message_reader *)channel;
    struct error why;

    settle_pong(reader);
    connection_read_rest(channel->connection);
    for (bool going = !reader->is_broken; going && websocket_has_input(&channel->socket);)
        going = take_next(reader, &why);
    buffer_free(&reader->from.first_line);
}

static void *open_receiver(const struct destination *destination, struct source *source, struct error *error)
{
    static const struct station_type type = {sizeof(struct message_reader), serve, inlet_opened, leaving, inlet_lost};

    return inlet_open(destination, source, &type, error);
}

static const struct receiver_type receiver = {.options = STATION_OPTIONS " send send.",
                                              .open = open_receiver,
                                              .resume = inlet_resume,
                                              .stored = inlet_stored,
                                              .close = inlet_close};

const struct transport ws_transport = {
    .schemes = "ws wss", .check = station_check, .receiver = &receiver, .sender = &websocket_sender};
