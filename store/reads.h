/* Reads of the file. Each waits until the disk has the commits before it, and then for a reader. Loop thread only.
 *
 * SQLite starts its log again only at a moment when no reader uses it, so readers that overlap would let it grow for
 * ever. Past a size, new reads wait for such a moment. */
#pragma once

#include "store/writer.h"

struct store;

/* Lives inside its owner, which keeps it until `done` is called. */
struct read {
    /* On a worker, in a read transaction. */
    bool (*run)(struct read *read, struct db *db, const struct catalog *catalog, struct error *error);
    void (*done)(struct read *read); /* never from inside a call of this module */
    struct deadline *deadline;
    bool published;  /* it is not done before the commit that it saw is published */
    bool backup;     /* it may hold the log for as long as it needs */
    bool background; /* it waits behind the others, and only a few such run at once */

    uint64_t seq; /* the commit that it saw */
    struct error error;

    /* The rest is this module's. */
    struct store *store;
    struct task task;
    struct list link;
    bool running, crowded_out, displaced;
    int64_t started_ns;
    struct catalog *catalog;
};

struct reads {
    struct list waiting, waiting_background;
    struct list running;
    struct list unpublished;
    size_t running_count, background_count;
    struct job checkpoint;
    bool checkpointing;
    int64_t checkpoint_ns;
    int64_t stuck_log_bytes; /* what the last checkpoint of ours could not clear, as for another program's reader */
};

void reads_init(struct reads *reads);
void reads_start(struct store *store, struct read *read);
/* Has `done` called for a read that needs no reader after all. */
void reads_skip(struct store *store, struct read *read);
/* Call after setting its cancellation. */
void reads_cancel(struct read *read);
/* Starts and finishes those that have waited for a seq. */
void reads_advance(struct store *store);
/* The store's seq is about to go back to this one. */
void reads_rewind(struct store *store, uint64_t seq);
/* Ends those that have waited too long, hold the log past its bound, or keep the file from being replaced. */
void reads_tick(struct store *store);
