/* What the store's loop-side files share. */
#pragma once

#include "store/connector_session.h"
#include "store/evaluator.h"
#include "store/gate.h"
#include "store/handover.h"
#include "store/ledger.h"
#include "store/readers.h"
#include "store/reads.h"
#include "store/replica_state.h"
#include "store/retention.h"
#include "store/store.h"
#include "store/writer.h"

struct store {
    struct store_options options;
    struct store_listener listener;
    struct store_inspector inspector;
    struct census *census;
    int lock_fd;
    struct mirror *mirror;
    struct writer *writer;
    struct handover handover;
    struct readers *readers;
    struct db *describer; /* prepares against the file's schema, and never steps */
    struct evaluator *evaluator;
    struct catalog *catalog;
    struct retention retention;
    struct list watches; /* see table_watch.h */

    uint64_t seq;         /* published */
    uint64_t durable_seq; /* on disk, as far as the loop has heard */
    uint64_t seen_seq;    /* the latest that a read has reported; the disk can be ahead of `seq` */

    struct list writes;  /* waiting for the next group */
    struct list ingests; /* waiting for the running group to end */
    size_t queued_bytes; /* of ingests that are not done */
    size_t unfinished;   /* requests, ingests and jobs */
    struct task pump;    /* deferred, so that the writes of one turn of the loop share a group */
    bool exclusive;      /* `job` is with the writer, and memory is not the loop's to change */
    bool went_alone;     /* the last group was one write that shares no transaction */
    struct job job;
    struct group group;

    bool diverged; /* memory holds rows that the disk refused, and must be reloaded */
    bool degraded; /* since then no commit has succeeded, so everything goes to disk first */
    bool draining;
    struct error lost; /* why rows were last taken back */

    struct flow_listener flow_listener;
    struct flow_hooks flow_hooks;
    struct connector_hooks connector_hooks;
    uint64_t ordinal; /* see flows_ordinal */
    uint64_t rewinds; /* how often commits have been taken back */
    bool announcing;  /* memory has a commit whose marks the listener is still to get */
    struct gate gate;

    struct replica replica;
    struct ledger ledger;
    struct forwarder *forwarder; /* or NULL; see forward.h */
    struct reads reads;
    int64_t memory_reads_resume_ns; /* long reads may take just a share of the loop */
};

/* order.c: the one order of writes. */
void store_order_init(struct store *store);
void store_queue_write(struct store *store, struct write *write);
/* Streamed rows: to memory now if they can, or else in their turn. */
void store_queue_ingest(struct store *store, struct write *write);
/* Commits a drafted job to memory, and sends it to the writer. `hold` may be NULL. */
void store_append(struct store *store, struct job *job, struct hold *hold);
/* Call when the writer is done with it. */
void store_finish_append(struct store *store, struct job *job);
void store_expire_writes(struct store *store);
void store_schedule(struct store *store);
/* Publishes the store's group, and takes over the catalog. */
void store_publish_group(struct store *store, struct catalog *catalog);
/* Tells flows and connectors of a new catalog, or with `rewound` to go on from what is stored. */
void store_tell_defined(struct store *store, bool rewound);
/* Gives the writer a job on the store's group. Memory is the writer's until it is done. */
void store_submit_exclusive(struct store *store, struct job job);
/* Unless `error` is NULL they fail with it. */
void store_finish_writes(struct list *writes, const struct error *error);
/* Starts the recovery, unless it is under way. */
void store_diverge(struct store *store, const struct error *reason);
