/* What forward.c, which queues and finishes writes, shares with forward_link.c and forward_local.c, which send them. */
#pragma once

#include "store/forward.h"

struct forwarder {
    struct store *store;
    struct forwarder_options options;
    struct list waiting, sent, answered; /* each write is on one, and those of an origin are in order */
    struct list ingests;                 /* all of them, by ingest_link */
    struct list cancelled;               /* sent ones of which the writer is to be told, by cancel_link */
    size_t sent_count, sent_bytes;
    uint64_t last_id;
    struct task review;
    bool must_sweep; /* some waiting writes may have to fail */
    bool stopping, freed;

    bool linked;
    bool closing;               /* the writer has lost its place, so nothing more is sent */
    struct forward_host *local; /* the link, once this store leads */
    struct buffer local_frame;
    int64_t linked_ns, troubled_ns;
    struct error trouble, staleness; /* each without a code if there is none */

    /* Lines go as the batches of one numbered producer, so that they can be sent again. */
    uint64_t salt;
    char producer[48];
    uint64_t last_own_number;
};

static inline struct forward *forward_of(struct list *link)
{
    return CONTAINER_OF(link, struct forward, link);
}

static inline bool forward_is_lines(const struct forward *forward)
{
    return forward->ingest != NULL && forward->ingest->unacknowledged;
}

void forwarder_schedule(struct forwarder *forwarder);
/* Takes it off its list, and appends it to that of `state`. */
void forward_move(struct forwarder *forwarder, struct forward *forward, enum forward_state state);
/* Fails it, saying whether it may have been applied, and dooms those behind it. */
void forward_give_up(struct forwarder *forwarder, struct forward *forward, const char *reason);
/* Makes lines go as those of a producer that the writer has never heard of. */
void forwarder_rename(struct forwarder *forwarder);
/* Runs what was queued for another writer on this store, which now leads. */
void forwarder_serve_locally(struct forwarder *forwarder);
