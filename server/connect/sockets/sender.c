#include "server/connect/sockets/sender.h"

#include "base/bounds.h"
#include "base/pause.h"
#include "server/connect/sockets/station.h"
#include "server/net/timer.h"

#include <stdlib.h>

/* How often the kernel is asked for a plain connection's acknowledgement: soon at first, and then less. */
#define FIRST_LOOK_MS 1
#define LAST_LOOK_MS 64

struct socket_sender {
    struct station station;
    struct event *review; /* `done` comes from here, where it may close the sender */
    struct shipment *shipment;
    uint64_t number; /* of the shipment, from 1 */
    bool delivered;  /* to someone */
    bool may_redial; /* it went to an old connection, which may have been dead already */
    uint64_t looks;  /* at whether the shipment has arrived */
};

struct recipient {
    struct socket_channel channel;
    uint64_t given, acknowledged; /* shipments' numbers */
    uint64_t preamble_hash;
};

static struct socket_sender *sender_of(struct station *station)
{
    return CONTAINER_OF(station, struct socket_sender, station);
}

static struct recipient *recipient_of(struct list *link)
{
    return (struct recipient *)channel_of(link);
}

static void acknowledge(struct socket_sender *sender, struct recipient *recipient)
{
    recipient->acknowledged = recipient->given;
    sender->delivered = sender->delivered || recipient->given == sender->number;
}

static bool is_awaited(struct socket_sender *sender, struct recipient *recipient)
{
    struct connection *connection = recipient->channel.connection;

    if (recipient->given != recipient->acknowledged && !sender->station.has_websockets) {
        if (connection_is_delivered(connection))
            acknowledge(sender, recipient);
        else if (connection->gone)
            connection_wake(connection);
    }
    return recipient->acknowledged != sender->number;
}

static void on_review(evutil_socket_t fd, short events, void *context)
{
    struct socket_sender *sender = context;
    struct shipment *shipment = sender->shipment;
    bool awaited = false;

    (void)fd, (void)events;
    if (shipment == NULL)
        return;
    LIST_EACH(link, &sender->station.channels)
        awaited |= is_awaited(sender, recipient_of(link));
    if (awaited && !sender->station.has_websockets) {
        timer_set(sender->review, pause_after(sender->looks++, FIRST_LOOK_MS, LAST_LOOK_MS));
    } else if (!awaited && (sender->delivered || shipment->error.code != ERROR_NONE)) {
        sender->shipment = NULL;
        shipment->done(shipment);
    }
}

static struct text ping_of(const struct recipient *recipient)
{
    return (struct text){(const char *)&recipient->given, sizeof recipient->given};
}

static void give(struct socket_sender *sender, struct recipient *recipient)
{
    const struct shipment *shipment = sender->shipment;
    struct socket_channel *channel = &recipient->channel;

    if (recipient->given == 0 && !sender->station.has_websockets)
        buffer_append(&channel->connection->output, shipment->preamble.bytes, shipment->preamble.size);
    recipient->given = sender->number;
    for (size_t i = 0; i < shipment->message_count; i++) {
        struct text body = shipment->messages[i].body;
        if (sender->station.has_websockets)
            websocket_send_any(&channel->socket, body);
        else
            buffer_append(&channel->connection->output, body.bytes, body.size);
    }
    if (sender->station.has_websockets)
        websocket_ping(&channel->socket, ping_of(recipient));
    sender->looks = 0;
    timer_set(sender->review, 0);
}

/* It reads on whatever its output holds, since a peer that echoes would otherwise stop reading too. */
static bool read_socket(struct socket_sender *sender, struct recipient *recipient, struct error *why)
{
    struct websocket *socket = &recipient->channel.socket;
    struct text message;

    for (enum websocket_input found; (found = websocket_read(socket, &message, why)) != WEBSOCKET_NOTHING;) {
        if (found == WEBSOCKET_BROKEN)
            return false;
        if (found == WEBSOCKET_PING && socket->connection->output.size < MAX_FRAME_BYTES)
            websocket_answer_ping(socket);
        if (found == WEBSOCKET_PONG && text_equal(message, ping_of(recipient))) {
            acknowledge(sender, recipient);
            timer_set(sender->review, 0);
        }
    }
    if (!socket->connection->ended && !socket->connection->gone)
        return true;
    websocket_explain(socket, why);
    return false;
}

/* A peer that has only shut its own output may still be reading. */
static bool discard_input(struct connection *connection, struct error *why)
{
    connection_consume(connection, connection_input(connection).size);
    if (!connection->gone && connection->failure == 0)
        return true;
    connection_explain(connection, why);
    return false;
}

static bool serve(struct socket_channel *channel, struct error *why)
{
    struct socket_sender *sender = sender_of(channel->station);
    struct recipient *recipient = (struct recipient *)channel;

    if (!(sender->station.has_websockets ? read_socket(sender, recipient, why)
                                         : discard_input(channel->connection, why)))
        return false;
    if (sender->shipment == NULL || recipient->given == sender->number)
        return true;
    uint64_t preamble_hash = hash_text(sender->shipment->preamble);
    if (recipient->given != 0 && preamble_hash != recipient->preamble_hash)
        return error_set(why, ERROR_UNAVAILABLE, "the columns have changed, so a new connection is needed");
    recipient->preamble_hash = preamble_hash;
    give(sender, recipient);
    return true;
}

static void leaving(struct socket_channel *channel)
{
    struct recipient *recipient = (struct recipient *)channel;

    if (recipient->given != recipient->acknowledged) /* it must not arrive after the next try */
        connection_reset(channel->connection);
    timer_set(sender_of(channel->station)->review, 0);
}

static void lost(struct station *station, const struct error *why, int64_t wait_ms)
{
    struct socket_sender *sender = sender_of(station);
    bool may_redial = sender->may_redial;

    sender->may_redial = false;
    if (sender->shipment == NULL || sender->delivered || (may_redial && station_dial(station, &(struct error){0})))
        return;
    sender->shipment->error = *why;
    sender->shipment->wait_ms = wait_ms;
    timer_set(sender->review, 0);
}

static bool send_shipment(void *opened, struct shipment *shipment, struct error *error)
{
    struct socket_sender *sender = opened;

    if (!station_dial(&sender->station, error))
        return false;
    sender->shipment = shipment;
    sender->number++;
    sender->delivered = false;
    sender->may_redial = !list_empty(&sender->station.channels);
    shipment->error.code = ERROR_NONE;
    station_wake(&sender->station);
    return true;
}

static void abandon(void *opened)
{
    struct socket_sender *sender = opened;

    sender->shipment = NULL;
    if (!sender->station.listens)
        station_hang_up(&sender->station);
    LIST_EACH(link, &sender->station.channels) {
        if (recipient_of(link)->given != recipient_of(link)->acknowledged)
            channel_hang_up(channel_of(link));
    }
}

static uint16_t port_of(const void *opened)
{
    const struct station *station = &((const struct socket_sender *)opened)->station;

    return station->listens ? station->port : 0;
}

static void close_sender(void *opened)
{
    struct socket_sender *sender = opened;

    station_close(&sender->station);
    event_free(sender->review);
    free(sender);
}

static void *open_sender(const struct destination *destination, struct error *error)
{
    static const struct station_type type = {
        .channel_size = sizeof(struct recipient), .serve = serve, .leaving = leaving, .lost = lost};
    struct socket_sender *sender = calloc(1, sizeof *sender);

    if (sender == NULL || (sender->review = evtimer_new(destination->site->hub->base, on_review, sender)) == NULL) {
        free(sender);
        error_no_memory(error);
        return NULL;
    }
    if (station_open(&sender->station, destination, &type, error))
        return sender;
    close_sender(sender);
    return NULL;
}

#define SOCKET_SENDER(its_framing)                                                               \
    {                                                                                            \
        .options = STATION_OPTIONS " send send.", .framing = (its_framing), .open = open_sender, \
        .send = send_shipment, .close = close_sender, .abandon = abandon, .port = port_of        \
    }

const struct sender_type tcp_sender = SOCKET_SENDER(FRAMING_LINES), websocket_sender = SOCKET_SENDER(FRAMING_ROW);
