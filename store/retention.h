/* Deletes a stream's oldest rows, by event time, once it holds more than it is to keep. Each slice is an ordinary
 * write, so collections see it and streamed rows get a turn between two. */
#pragma once

#include "store/write.h"

struct store;

/* Starts zeroed. */
struct retention {
    struct write write;
    struct table *stream; /* the one being trimmed, or NULL */
    size_t next_table;    /* streams take turns */
    bool due;             /* a check had to wait for a group */
    int64_t deleted;
    int64_t paused_until_ns;
};

/* Starts a slice if some stream needs one and none is running. Loop thread. */
void retention_check(struct store *store);
