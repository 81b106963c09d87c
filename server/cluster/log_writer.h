/* Appends one epoch's entries, with one message in flight. Each expects the position of the one before, so once another
 * writer has appended anything, this one never can. After any failure it appends no more. Any thread but the loop's. */
#pragma once

#include "base/buffer.h"
#include "server/cluster/chain.h"
#include "server/cluster/log_stream.h"
#include "server/cluster/timing.h"

#include <pthread.h>

/* The owner sets the first three fields, and zeroes the rest. */
struct log_writer {
    struct log_stream *stream;
    const struct timing *timing;
    pthread_mutex_t mutex;

    _Atomic int64_t confirmed_ms; /* when the last append that succeeded was sent */
    atomic_bool ended;            /* by a failure or a resignation */
    atomic_bool hurried;          /* set it, and no append is tried again */
    struct error failure;
    struct entry last;
    struct log_place place;
    struct buffer bytes;
};

/* Appends an epoch entry after the chain's last message. `epoch` has the cluster, number, run, seat and flags. On
 * success *place is that entry's. */
bool log_writer_begin(struct log_writer *writer, const struct chain *chain, const struct entry *epoch,
                      struct log_place *place, struct error *error);
/* The error says whether the commit "was not applied" or "may have been applied". */
bool log_writer_commit(struct log_writer *writer, struct transcript *transcript, uint64_t seq, struct log_place *place,
                       struct error *error);
/* Appends a heartbeat if one is due. Fails once the writer has ended. */
bool log_writer_beat(struct log_writer *writer, struct error *error);
/* Makes one try to say that the epoch is over, and ends. */
void log_writer_resign(struct log_writer *writer);
