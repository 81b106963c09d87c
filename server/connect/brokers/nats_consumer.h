/* Reads a JetStream stream from a position, through a pull consumer that lasts only as long as this does. The server
 * keeps no position, so nothing is acknowledged. On the client's thread, unless it says so. */
#pragma once

#include "server/connect/brokers/nats.h"

#define NATS_PULL_MESSAGES 1000
#define NATS_PULL_MS 5000 /* then the server ends a pull with a status message */
#define NATS_NAME_BYTES 256
#define NATS_POSITION_BYTES (NATS_NAME_BYTES + 48)

/* The last message that was read. As stored, it is these three with spaces between. */
struct nats_position {
    int64_t sequence;
    int64_t time_ns;              /* tells it from the same sequence of a stream made again. 0 if unknown */
    char stream[NATS_NAME_BYTES]; /* empty if there is no position */
};

struct nats_consumer {
    struct nats_position position;
    struct error gap; /* set by nats_consumer_open if it could not go on from the position */
    int64_t pull_bytes;
    natsInbox *inbox;               /* where its messages come */
    char name[2 * NATS_NAME_BYTES]; /* STREAM.CONSUMER */
};

/* Any thread. Text that is no position leaves it as it is. */
void nats_position_read(struct text text, struct nats_position *position);
const char *nats_position_write(const struct nats_position *position, char text[NATS_POSITION_BYTES]);

/* Goes on from `position`, which it mends. Without one, it starts at the stream's end if `now`, else at its start. */
bool nats_consumer_open(struct nats_consumer *consumer, struct nats_client *client, const jsStreamInfo *stream,
                        const char *subject, bool now, struct error *error);
bool nats_consumer_pull(const struct nats_consumer *consumer, struct nats_client *client, struct error *error);
/* Accepts one that is zeroed, or failed to open. */
void nats_consumer_close(struct nats_consumer *consumer, struct nats_client *client);
