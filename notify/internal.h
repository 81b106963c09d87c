/* What the files of this layer share. */
#pragma once

#include "notify/answer.h"
#include "notify/notify.h"
#include "notify/passthrough.h"
#include "notify/plan.h"

struct notify {
    struct store *store;
    uint64_t run_id;
    size_t max_pending_bytes; /* of a collection, beyond the size of the change itself */
    struct router router;
    struct list collections;
    struct list opaque;  /* collections that any commit may change */
    struct list changed; /* collections with rows to push, or work to do, at the next flush */
    struct list waiting; /* subscribers with collections that wait for a refresh */
    int64_t refresh_due_ns;
    int64_t heartbeat_due_ns;
};

struct subscriber {
    struct notify *notify;
    void (*ready)(void *context);
    void *context;
    struct hash_table by_tag;
    struct list sendable;     /* collections with something for the client */
    struct list waiting;      /* collections that need a refresh */
    struct list waiting_link; /* in the notify's list */
    size_t refreshing;
    size_t change_bytes;   /* queued */
    size_t snapshot_bytes; /* queued */
    struct push *lent;     /* the last piece came from it */
    struct error last_error;
};

/* Which rows of `pending` a commit added: those before `end`. */
struct mark {
    uint64_t seq;
    uint32_t end;
};

/* A collection starts by recording changes, takes a snapshot at some commit, and then applies the changes after that.
 * The same step, a refresh, also serves every change that its plan cannot apply row by row. */
struct collection {
    /* What each changed row touches comes first. */
    struct plan *plan;     /* NULL until it is next refreshed */
    struct batch *pending; /* rows of the shape, since the last push or the start of the refresh */
    struct refresh *refresh;
    struct notify *notify;
    struct list changed_link;
    bool stale;          /* some change is in neither the result nor `pending` */
    bool unevaluated;    /* the plan failed on a row */
    uint32_t usual_rows; /* of a push, to size the next */
    uint32_t usual_heap_bytes;

    struct subscriber *subscriber;
    struct list pushes;
    struct list sendable_link;
    bool pushed; /* since the last heartbeat */
    bool owes_progress;
    bool stalled; /* it starts again when its subscriber next asks for a piece */
    bool ended;
    struct error *error; /* why; NULL for want of memory */
    uint64_t tag;

    struct answer *answer; /* if the plan holds rows; a refresh takes it while it compares */
    struct passthrough passthrough;
    bool needs_reset;
    uint64_t synced_seq; /* of the last push or refresh */
    uint64_t stale_seq;  /* the latest commit that made it stale */
    struct buffer marks; /* while it is refreshed */
    int64_t rested_ns;   /* when it may be refreshed again */
    int64_t due_ns;      /* when it will be, while it waits */
    struct list waiting_link;

    struct script script;
    struct batch *parameters;
    int64_t timeout_ms;
    enum plan_limit limit;
    struct route **routes; /* one for each table of the plan's description */
    struct list all_link;
    struct list opaque_link;
};

/* collection.c: following commits. */
struct collection *collection_new(struct subscriber *subscriber, uint64_t tag, const struct query *query,
                                  struct error *error);
void collection_free(struct collection *collection);
bool collection_plan(struct collection *collection, struct error *error);
void collection_take(void *context, const struct batch *rows, uint32_t first, uint32_t end);
/* Takes over the changes, and applies them to the answer if there is one. Any thread. NULL when memory runs out. */
struct push *collection_apply(struct answer *answer, struct passthrough *passthrough, struct batch *changes);
void collection_flush(struct collection *collection);
void collection_make_stale(struct collection *collection);
/* Drops the plan and the result. Restarting then plans again and sends a reset; ending sends the error. */
void collection_stop(struct collection *collection);
void collection_restart(struct collection *collection);
void collection_end(struct collection *collection, const struct error *error);
/* Queues the push if it says anything. NULL, for a push that could not be made, ends the collection. */
void collection_deliver(struct collection *collection, struct push *push, uint64_t seq);

/* refresh.c: snapshots and reruns. */
void refresh_request(struct collection *collection, int64_t due_ns);
/* Takes over changes that are too many for the loop, to apply on a worker. False for fewer. */
bool refresh_with_changes(struct collection *collection, struct batch *changes);
void refresh_start_due(struct notify *notify);
void refresh_abandon(struct collection *collection);

/* subscriber.c: what waits for the client. */
void subscriber_queue(struct collection *collection, struct push *push);
void subscriber_wake(struct collection *collection);
/* If the subscriber is too far behind, stops the collection until it has read on, and returns true. */
bool subscriber_stall_if_behind(struct collection *collection);
/* Frees the collection's pushes, but for one that is half sent unless `all`. */
void subscriber_drop_pushes(struct collection *collection, bool all);
