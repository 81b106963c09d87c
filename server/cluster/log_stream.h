/* The JetStream stream that holds a cluster's log. Each call is one or a few requests, and blocks for a bounded time.
 * Any thread but the loop's, once log_stream_open has succeeded. */
#pragma once

#include "server/cluster/entry.h"
#include "server/cluster/nats_link.h"

#include <stdatomic.h>

struct log_stream {
    struct nats_link *link;
    const struct cluster_options *options;
    char name[MAX_CLUSTER_NAME_BYTES + 8], subject[MAX_CLUSTER_NAME_BYTES + 16];
    size_t message_bytes; /* the most that the stream's own limits allow for */
};

struct log_span {
    uint64_t first, last; /* it is empty if `first` is the greater */
};

enum log_answer {
    LOG_YES,
    LOG_NO,      /* there is no such message; or the log does not end where an append expected */
    LOG_GONE,    /* there is no stream */
    LOG_UNHEARD, /* the request reached no stream, and never will */
    LOG_UNKNOWN, /* it failed in another way. An append may be stored all the same, even later */
};

/* Borrows both. Any thread. */
void log_stream_init(struct log_stream *stream, struct nats_link *link, const struct cluster_options *options);
/* Makes the stream if there is none, and fails if its settings would break the log. One thread at a time. */
bool log_stream_open(struct log_stream *stream, struct log_span *span, struct error *error);
/* The most payload that an entry can have. */
size_t log_stream_payload_bytes(struct log_stream *stream);

/* Each fills *error unless it gives LOG_YES. */
enum log_answer log_stream_span(struct log_stream *stream, struct log_span *span, struct error *error);
/* Replaces the stream by an empty one with its settings. LOG_NO if it has just one copy, and so is left as it is. */
enum log_answer log_stream_renew(struct log_stream *stream, struct error *error);
/* The caller destroys *message. */
enum log_answer log_stream_get(struct log_stream *stream, uint64_t position, natsMsg **message, struct error *error);
/* Decodes the message there, and keeps no payload. `reading` may be NULL. */
enum log_answer log_stream_peek(struct log_stream *stream, uint64_t position, struct entry *entry,
                                enum entry_reading *reading, struct error *error);
/* Stores the bytes at that position, if the log ends just before it. */
enum log_answer log_stream_put(struct log_stream *stream, uint64_t position, struct text bytes, struct error *error);
