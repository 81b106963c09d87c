#include "server/connect/brokers/kafka.h"
#include "server/connect/web/credentials.h"

#include <stdio.h>
#include <stdlib.h>

/* The messages of a shipment that the library holds. It cannot take them back, so this may outlast its sender. */
struct flight {
    struct sender *sender; /* NULL once that has given up on it */
    size_t unreported;
    rd_kafka_resp_err_t outcome;
};

/* What the sink holds. Its sender goes when the client breaks, even while idle, and the next shipment makes another. */
struct seat {
    const struct destination *destination;
    struct sender *sender;
};

struct sender {
    struct kafka_user user;
    struct seat *seat;
    const struct destination *destination;
    struct shipment *shipment;
    struct flight *flight;
    bool trusted; /* the cluster has answered, and nothing has said since that it is down */
};

static struct sender *sender_of(struct pool_user *user)
{
    return CONTAINER_OF(user, struct sender, user.shared);
}

static void abandon_flight(struct sender *sender)
{
    if (sender->flight != NULL)
        sender->flight->sender = NULL;
    sender->flight = NULL;
}

static void finish(struct sender *sender, const struct error *outcome, bool refused)
{
    abandon_flight(sender);
    if (sender->shipment != NULL)
        broker_finish(&sender->shipment, outcome, refused);
}

static void finish_with(struct sender *sender, rd_kafka_resp_err_t code)
{
    bool refused = code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE || code == RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE ||
                   code == RD_KAFKA_RESP_ERR_INVALID_RECORD || code == RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION;
    struct error why;

    error_fill(&why, refused ? ERROR_INVALID : ERROR_UNAVAILABLE, "Kafka did not take a message: %s",
               rd_kafka_err2str(code));
    finish(sender, code != RD_KAFKA_RESP_ERR_NO_ERROR ? &why : NULL, refused);
}

void kafka_delivered(const rd_kafka_message_t *message)
{
    struct flight *flight = message->_private;

    if (flight->outcome == RD_KAFKA_RESP_ERR_NO_ERROR)
        flight->outcome = message->err;
    if (--flight->unreported > 0)
        return;
    if (flight->sender != NULL)
        finish_with(flight->sender, flight->outcome);
    free(flight);
}

static rd_kafka_resp_err_t produce(struct sender *sender, const struct message *message, struct flight *flight)
{
    struct text topic = broker_topic(sender->destination, message);
    rd_kafka_headers_t *headers = rd_kafka_headers_new(0);
    const struct connector_spec *spec = sender->destination->spec;
    char name[KAFKA_MAX_TOPIC_BYTES + 1];

    snprintf(name, sizeof name, "%.*s", (int)topic.size, topic.bytes);
    for (size_t i = 0; i < spec->option_count; i++) {
        if (credentials_header_name(&spec->options[i]) != NULL)
            rd_kafka_header_add(headers, credentials_header_name(&spec->options[i]), -1, spec->options[i].value, -1);
    }
    rd_kafka_resp_err_t code = rd_kafka_producev(
        kafka_client_of(&sender->user)->handle, RD_KAFKA_V_TOPIC(name), RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
        RD_KAFKA_V_VALUE((void *)message->body.bytes, message->body.size),
        RD_KAFKA_V_KEY(message->key.bytes, message->key.size), RD_KAFKA_V_HEADERS(headers), RD_KAFKA_V_OPAQUE(flight),
        RD_KAFKA_V_END);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR)
        rd_kafka_headers_destroy(headers);
    return code;
}

static bool check_topics(const struct sender *sender, struct error *error)
{
    for (size_t i = 0; i < sender->shipment->message_count; i++) {
        if (!kafka_check_topic(broker_topic(sender->destination, &sender->shipment->messages[i]), error))
            return false;
    }
    return true;
}

static void take_off(struct sender *sender)
{
    const struct shipment *shipment = sender->shipment;
    struct error why;

    if (!check_topics(sender, &why)) {
        finish(sender, &why, true);
        return;
    }
    struct flight *flight = calloc(1, sizeof *flight);
    if (flight == NULL) {
        error_no_memory(&why);
        finish(sender, &why, false);
        return;
    }
    while (flight->unreported < shipment->message_count &&
           !(flight->outcome = produce(sender, &shipment->messages[flight->unreported], flight)))
        flight->unreported++;
    if (flight->unreported > 0) {
        flight->sender = sender;
        sender->flight = flight;
        return;
    }
    rd_kafka_resp_err_t code = flight->outcome;
    free(flight);
    finish_with(sender, code);
}

static void probe(struct pool_user *user)
{
    struct sender *sender = sender_of(user);

    if (kafka_start(&sender->user))
        kafka_probe(&sender->user);
}

static void skip_probe(struct pool_user *user)
{
    (void)user;
}

static void go_on(struct pool_user *user)
{
    struct sender *sender = sender_of(user);

    if (kafka_break_if_down(&sender->user))
        return;
    if (sender->user.error.code != ERROR_NONE)
        finish(sender, &sender->user.error, false);
    else if (sender->shipment != NULL && sender->flight == NULL)
        take_off(sender);
}

static void probed(struct pool_user *user)
{
    struct sender *sender = sender_of(user);

    sender->trusted = sender->user.outcome == RD_KAFKA_RESP_ERR_NO_ERROR && sender->user.error.code == ERROR_NONE;
    go_on(user);
}

static void doubt(struct kafka_user *user)
{
    struct sender *sender = sender_of(&user->shared);

    sender->trusted = false;
    if (sender->shipment != NULL && !user->shared.busy)
        pool_run(&user->shared, probe, probed);
}

static void leave(struct seat *seat)
{
    if (seat->sender == NULL)
        return;
    abandon_flight(seat->sender);
    pool_leave(&seat->sender->user.shared);
    seat->sender = NULL;
}

static void broken(struct pool_user *user)
{
    leave(sender_of(user)->seat);
    finish(sender_of(user), &user->client->trouble, false);
}

static void free_sender(struct pool_user *user)
{
    free(sender_of(user));
}

static bool join(struct seat *seat, struct error *error)
{
    struct sender *sender = malloc(sizeof *sender);

    if (sender == NULL)
        return error_no_memory(error);
    *sender = (struct sender){.user = {.shared = {.free = free_sender, .broken = broken}, .doubt = doubt},
                              .seat = seat,
                              .destination = seat->destination};
    if (pool_join(&sender->user.shared, &kafka_producer, seat->destination, error))
        seat->sender = sender;
    else
        free(sender);
    return seat->sender != NULL;
}

static void *open_seat(const struct destination *destination, struct error *error)
{
    struct seat *seat = malloc(sizeof *seat);

    if (seat == NULL)
        error_no_memory(error);
    else
        *seat = (struct seat){.destination = destination};
    return seat;
}

static bool send_shipment(void *opened, struct shipment *shipment, struct error *error)
{
    struct seat *seat = opened;

    if (seat->sender == NULL && !join(seat, error))
        return false;
    struct sender *sender = seat->sender;
    sender->shipment = shipment;
    if (!sender->user.shared.busy)
        pool_run(&sender->user.shared, sender->trusted ? skip_probe : probe, sender->trusted ? go_on : probed);
    return true;
}

static void close_seat(void *opened)
{
    leave(opened);
    free(opened);
}

const struct sender_type kafka_sender = {.options = "user password ca header. tls sasl",
                                         .framing = FRAMING_ROW,
                                         .open = open_seat,
                                         .send = send_shipment,
                                         .close = close_seat};
