/* The store as flows use it on the loop: marks come out, commits go in, and replies wait at a gate.
 * The definitions are in the catalog. flow_session.h changes them, and flow_reading.h reads what is stored. */
#pragma once

#include "base/records.h"
#include "store/flow_session.h"
#include "store/store.h"

/* The reply to an ingest or SQL write that made marks. It is on disk, and waits for flows. */
struct held_reply {
    const struct mark *marks; /* in order, without rows */
    size_t mark_count;
    int64_t since_ns; /* by clock_steady_ns */
    uint64_t note;    /* the listener's own; starts at 0 */
    uint64_t late;    /* the listener sets this: how many of its rows were too late for a flow */
};

/* None of these may start an ingest, a write or a flow's commit from inside the call: defer that. */
struct flow_listener {
    /* store_catalog has changed: a flow was saved or dropped, or the schema is another. It comes before the marks of
     * the same commit. With `rewound`, commits were taken back: forget every mark, and go on from what is stored. */
    void (*defined)(void *context, bool rewound);
    /* Gets every mark in order, when its commit is published. It is lent: retain its stream and rows to keep them. */
    void (*marked)(void *context, const struct mark *mark);
    /* Whether the reply may go. Asked when its write is synced, and then at each flows_release and tick. While the
     * store drains, and after MAX_HOLD_MS, it goes whatever the answer. */
    bool (*passed)(void *context, struct held_reply *reply);
    void *context;
};

#define MAX_HOLD_MS 5000

/* Call before any write, and with zeroed arguments after store_drain if their contexts go before the store. */
void flows_attach(struct store *store, struct flow_listener listener, struct flow_hooks hooks);
/* Asks again about the replies that are held, later in this turn of the loop. */
void flows_release(struct store *store);

/* That of the last mark that the listener got, or higher: no later mark has this one or a lower one. */
uint64_t flows_ordinal(const struct store *store);
/* For a stream that is idle. False while a write is with the writer, whose marks may be earlier than the answer. */
bool flows_stream_position(struct store *store, const struct table *stream, struct stream_position *position);

/* Rows for one target. Fields go to the columns of their names. */
struct flow_rows {
    const char *target;
    const struct field *fields;
    uint32_t field_count;
    struct batch *rows; /* may be NULL, or have none */
    bool remove;        /* of a table: the rows name keys to delete */
    /* Of a stream: the flow's after these rows, or INSTANT_NEVER. The stream gets the lowest of its flows'. */
    struct instant watermark;
    bool complete; /* of a stream that no other flow feeds: its mark passes this on to the flows that read it */
};

/* One run's results, state and position, as one commit. */
struct flow_commit {
    /* The caller fills these, and all that they point to must last until `done`. */
    const char *flow;
    uint64_t generation;
    const struct flow_rows *parts; /* applied in order */
    size_t part_count;
    const struct records *letters; /* rejections alone, or NULL. A row that a target rejects is a dead letter too */
    bool only_counts_letters;      /* for a flow that is fed by dead letters */
    bool from_history;             /* sinks skip its rows */
    const struct batch *state;     /* NULL, or rows of a key and its value, both blobs; a NULL value deletes the key */
    const struct flow_position *position;     /* NULL leaves it */
    const char *last_error;                   /* NULL leaves it, and "" clears it */
    void (*done)(struct flow_commit *commit); /* once it is synced, or has failed; frees the commit */
    void *context;

    /* The outcome. */
    struct error error;
    bool stale; /* it was refused, since the flow has another generation or is gone, or a rewind came first */
    uint64_t seq;
    uint64_t ordinal;  /* of the last mark that it made for other flows, or 0 */
    uint64_t rejected; /* rows that targets did not take */
};

/* Returns NULL when memory runs out. */
struct flow_commit *flow_commit_new(struct store *store);
/* `done` is called exactly once, and never from inside this call; `marked` may be. A flow has one commit at a time. */
void flow_commit_start(struct flow_commit *commit);
/* For one that was never started, or is done. Accepts NULL. */
void flow_commit_free(struct flow_commit *commit);
