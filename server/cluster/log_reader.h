/* Reads the log's messages in order, through a pull consumer that has a bounded amount on its way.
 *
 * The consumer is only the quick way. It lives on one NATS server, which may die or fall behind, so whenever it is
 * silent the reader asks the stream's leader, and fetches from there what the consumer owes. One thread. */
#pragma once

#include "server/cluster/log_stream.h"

/* The owner sets the first three fields, and zeroes the rest. */
struct log_reader {
    struct log_stream *stream;
    uint64_t next;    /* the position to read */
    int64_t probe_ms; /* how long a silence may last before the leader is asked */

    natsSubscription *inbox;      /* NULL without a consumer */
    struct nats_session *session; /* that of the inbox */
    char consumer[64];
    int owed;            /* the messages that the open pull may still bring */
    uint64_t known_last; /* as the leader last said */
    int64_t heard_ms, pull_ends_ms, subscribe_at_ms;
};

struct log_delivery {
    natsMsg *message; /* the caller destroys it */
    int64_t age_ms;   /* by NATS's clock and ours; 0 for the log's last message */
};

enum log_news {
    READER_MESSAGE,
    READER_NOTHING,   /* yet */
    READER_AT_END,    /* the leader has just said that there is no more */
    READER_CUT_OFF,   /* the leader cannot be reached */
    READER_DISPLACED, /* the log no longer has that position: it was trimmed, cut short or deleted */
};

/* Waits about that long for a message. With `probe` it does not take silence for an answer. */
enum log_news log_reader_next(struct log_reader *reader, int64_t wait_ms, bool probe, struct log_delivery *delivery,
                              struct error *error);
void log_reader_close(struct log_reader *reader);
