/* Users' writes on a following store: each is sent to the writer, and is done once this store has applied it.
 * This side knows nothing of sockets; forward_host.h is the other side. Loop thread only. */
#pragma once

#include "base/bounds.h"
#include "protocol/nodes.pb-c.h"
#include "store/account_change.h"
#include "store/ingest.h"
#include "store/request.h"

#define MAX_NODE_FRAME_BYTES (1024 * MIB)
/* What may be with the writer at once; or else one write. */
#define MAX_FORWARDED_BYTES (8 * MIB)
#define MAX_FORWARDED_WRITES 1024

/* The once.render of each kind of write, which cannot be sent. */
struct once_renders {
    once_render_fn *request, *ingest;
};

/* ---- For the link to the writer */

struct forwarder_options {
    int64_t wait_ms; /* how long a write waits for a writer */
    struct once_renders renders;
    bool (*check_fresh)(void *context, struct error *error);
    void (*wake)(void *context); /* forwarder_next may have something. It must not call the forwarder */
    void *context;
};

struct forwarder;

/* From now on the store's writes are forwarded while it follows. NULL on failure. */
struct forwarder *forwarder_new(struct store *store, const struct forwarder_options *options, struct error *error);
/* Fails every write that has no answer, and finishes all. Accepts NULL. */
void forwarder_free(struct forwarder *forwarder);
/* Call about ten times a second, and when the store's mode or the node's staleness changes. */
void forwarder_tick(struct forwarder *forwarder);
/* The server is stopping, so lines wait no longer than other writes. */
void forwarder_stop(struct forwarder *forwarder);
bool forwarder_has_waiting(const struct forwarder *forwarder);

/* A link to the writer is open. False if it has no use for one. The next four are for one that it took. */
bool forwarder_link(struct forwarder *forwarder);
/* Appends the next frame for the writer; false if there is none. */
bool forwarder_next(struct forwarder *forwarder, struct buffer *out);
/* After a failure, as for a farewell, the link must end. */
bool forwarder_take(struct forwarder *forwarder, const Weir__Nodes__Message *message, struct error *error);
/* Sends no more writes over this link. Returns whether answers are still to come. */
bool forwarder_wind_down(struct forwarder *forwarder);
void forwarder_unlink(struct forwarder *forwarder);
/* Why there is no link, for the errors of writes that wait too long. */
void forwarder_explain(struct forwarder *forwarder, const struct error *reason);

/* ---- For the store's kinds of write */

enum forward_state { FORWARD_WAITING, FORWARD_SENT, FORWARD_ANSWERED };

/* Lives inside its owner, which keeps it and all that it points to until `done` is called. Starts zeroed. */
struct forward {
    /* The owner sets one of these three. */
    struct ingest *ingest;
    const struct account_change *change;
    struct result *result;
    /* These go with `result`. The parameters are by number. */
    struct query query;
    struct deadline *deadline;

    struct error *error;                   /* gets the outcome */
    void (*done)(struct forward *forward); /* never from inside forward_start */

    /* The rest is the forwarder's. */
    struct list link, ingest_link, cancel_link;
    struct forward *ahead, *behind; /* of its origin */
    enum forward_state state;
    uint64_t id;
    uint64_t own_number; /* of lines that have been sent */
    uint64_t settled_seq;
    size_t sent_bytes;
    int64_t since_ns;
    bool doubted;  /* an earlier try may have been applied */
    bool returned; /* this try certainly was not */
    bool bounced;  /* this try was answered by a writer that lost its place, and may have been applied */
    bool doomed;   /* one ahead of it was given up */
};

/* Whether the store takes writes itself: it does not follow, and its node is not stale. */
bool forward_may_run_here(const struct store *store);
bool forward_is_needed(const struct store *store, bool is_ingest);
void forward_start(struct store *store, struct forward *forward);
/* Call after setting the cancellation of its deadline. Does nothing to one that was not started. */
void forward_cancel(struct store *store, struct forward *forward);
/* Whether producers should pause, so that a store that has begun to lead gets rid of what it had queued. */
bool forwarder_is_draining(const struct forwarder *forwarder);
/* The store has published a commit. */
void forwarder_note_commit(struct forwarder *forwarder);
