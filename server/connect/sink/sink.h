/* What the files of a running sink share. Loop thread only, but for the work that it gives out.
 *
 *   feed -> page -> package, on a worker -> dispatch -> one commit: the feed's place, and any dead letters
 *
 * A sink does one thing at a time: each step starts one of the operations below, and names the step that follows it.
 * When an operation fails, the sink forgets all that is not stored and soon starts again from its state.
 *
 * The first byte of a key of that state is one of these, or of those in store/sinks.h. A number follows it. */
#pragma once

#include "server/connect/sink/copy.h"
#include "server/connect/sink/packing.h"
#include "server/connect/turns.h"
#include "store/describe.h"
#include "store/ingest.h"
#include "store/table_watch.h"

enum {
    SINK_SALT = 'k',    /* random bytes that set its idempotency keys apart from any other sink's */
    SINK_COLUMNS = 'c', /* the names of its query's columns, when that was defined */
    SINK_ROW = 'r',     /* by slot: a row of its copy, which includes the changes in the outbox */
    SINK_OUTBOX = 'o',  /* by number: a change that may not have been delivered */
    SINK_NUMBER = 'm',  /* the last number that a change got */
    SINK_RETRY = 't',   /* by generation: the last rowid that a RETRY DEAD LETTERS covers */
};
#define SINK_SALT_BYTES 16

struct sink;
typedef void sink_step_fn(struct sink *sink);
typedef bool sink_work_fn(struct sink *sink, struct error *error);

enum outcome { OUTCOME_DELIVERED, OUTCOME_REFUSED, OUTCOME_GIVEN_UP };

/* Where pages come from. */
struct feed_type {
    char tag; /* sets its idempotency keys apart */
    /* Fills the page and calls sink_deliver; or comes back to sink_go_on in some other way. */
    sink_step_fn *next;
    /* Stores that the page's rows in [first, end) are dealt with, and then calls sink_deliver_rest. */
    void (*settle)(struct sink *sink, uint32_t first, uint32_t end, enum outcome outcome);
};
extern const struct feed_type stream_feed, changes_feed, letters_feed;

/* All that is loaded from the state, or follows from it. Zeroed, it holds nothing. */
struct sink_progress {
    char salt[SINK_SALT_BYTES];
    const struct feed_type *feed; /* of the page */
    struct page page;
    struct package package;
    struct error why;          /* rows of the page were not taken */
    uint32_t settled, sending; /* rows of the page: those that are dealt with, and those after them that are tried */
    uint32_t suspect_end;      /* some row before this one is refused */
    struct records letters;    /* for the next commit */

    struct {
        struct table *table;
        struct table_watch watch;
        int64_t next_rowid, page_end;
        bool more;
    } stream;

    struct {
        struct description description;
        struct subscriber *subscriber;
        struct result_copy copy;
        struct result_changes inbox;
        struct arena columns;
        struct batch *queue, *outbox; /* of objects; the outbox's have `op`, and are stored */
        uint32_t queued_from, outbox_from;
        int64_t last_number;
    } changes;

    struct {
        int64_t next_rowid, last_rowid;
        struct batch *requests; /* the deletion of their entries; NULL when there are none */
        bool exhausted;         /* no letter is left */
    } retry;
};

struct sink {
    struct connector *connector;
    struct store *store;
    struct arena arena;
    struct sink_options options;
    struct dispatch *dispatch;
    struct sink_progress progress;
    struct batch *state;      /* for the next commit */
    int64_t waiting_since_ns; /* the rows that it has yet to deliver; 0 if there are none */

    /* The rest is sink.c's. */
    enum { SINK_ASLEEP, SINK_WAKEFUL, SINK_BUSY, SINK_SHIPPING } activity;
    bool stopping;
    uint64_t failures; /* of its own, in a row */
    sink_step_fn *then;
    sink_work_fn *work;
    struct event *timer;
    struct turns *turns;
    struct turn turn;
    struct task task;
    struct request *scan;
    struct connector_update update;
    struct error error;
};

/* sink.c: the operations. `scan` gets the sink as its context. */
void sink_scan(struct sink *sink, snapshot_scan_fn *scan, sink_step_fn *then);
void sink_work(struct sink *sink, sink_work_fn *work, sink_step_fn *then);
void sink_execute(struct sink *sink, const struct query *query, sink_step_fn *then);
/* Stores `state` and the letters. What was `delivered` is stored even if the sink has been paused or replaced. */
void sink_commit(struct sink *sink, bool delivered, sink_step_fn *then);
/* Sends the package. `then` is called for an outcome even while the sink is stopping. */
void sink_ship(struct sink *sink, sink_step_fn *then);
/* Until sink_wake, which does nothing at any other time. */
void sink_sleep(struct sink *sink, sink_step_fn *then);
void sink_wake(struct sink *sink);
void sink_fail(struct sink *sink, const struct error *error);

/* progress.c */
void sink_load(struct sink *sink);
/* Asks a feed for the next page. */
void sink_go_on(struct sink *sink);
void sink_forget(struct sink *sink);
/* The rows that it knows to be waiting. Not while a worker has the sink. */
int64_t sink_count_waiting(const struct sink *sink);
/* The columns that its rows have now, without `op`. */
const struct field *sink_columns(const struct sink *sink, uint32_t *count);

/* delivery.c */
void sink_deliver(struct sink *sink);
void sink_deliver_rest(struct sink *sink);

/* stream_feed.c and changes_feed.c: each looks at the schema as it is now. */
bool stream_feed_find(struct sink *sink, struct error *error);
bool changes_feed_describe(struct sink *sink, struct error *error);

/* define.c: as in struct connector_role. */
bool sink_define(const struct site *site, struct session *session, const struct connector_definition *definition,
                 const struct connector_definition *old, struct error *error);
/* Has the sink send its dead letters again, once this is committed. */
bool sink_retry(struct session *session, const struct connector_definition *definition, int64_t *count,
                struct error *error);
