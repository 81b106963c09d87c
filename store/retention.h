/* Deletes a stream's oldest rows, by event time, once it holds more than it is to keep. Each slice is an ordinary
 * write, so collections see it and streamed rows get a turn between two. A row that a flow or a sink has yet to read
 * stays, and so do the later ones, unless the stream has persist = false and is past its share of memory. */
#pragma once

#include "store/write.h"

#define RETENTION_PAUSES 1024

struct store;

/* Starts zeroed. */
struct retention {
    struct write write;
    struct table *stream; /* the one being trimmed, or NULL */
    size_t next_table;    /* streams take turns */
    bool due;             /* a check had to wait for a group */
    bool behind;          /* the last slice left more to delete */
    int64_t transient_share_bytes;
    int64_t deleted; /* by the running slice */
    bool slice_full;
    bool waits;                                /* for a flow or a sink to read the oldest row */
    int64_t paused_until_ns[RETENTION_PAUSES]; /* of streams whose slice failed or waits, by the hash of their names */
};

/* Starts a slice if some stream needs one and none is running. Loop thread. */
void retention_check(struct store *store);
