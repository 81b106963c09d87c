/* Streamed rows for one table or stream, as one commit. Each bad row is rejected alone, and becomes a dead letter.
 * A target that does not exist becomes a stream, or with a key a table. Loop thread only. */
#pragma once

#include "base/records.h"
#include "protocol/formats/lines.h"
#include "store/connectors.h"
#include "store/once.h"
#include "store/store.h"

/* How far a numbered producer has come. */
struct producer_mark {
    uint64_t number;
    uint64_t accepted, rejected;
};

struct ingest {
    /* The caller fills these. */
    const char *into;      /* must last as long as the ingest. NULL if the records are rejections alone */
    bool remove;           /* rows name keys to delete */
    bool reject_refused;   /* when the target can take none of the rows, reject them all instead of failing */
    bool unfinished;       /* more of this file follows, so the watermark waits */
    bool complete;         /* nothing older is to come. Not for an unfinished one */
    bool unacknowledged;   /* its producer cannot send it again, so in a cluster it waits for a writer however long */
    struct instant newest; /* the latest event time of the file so far; the store raises it */
    const void *origin;    /* ingests with one origin commit in the order given */
    const char *producer;  /* or NULL; must last as long as the ingest */
    uint64_t number;       /* of this batch of the producer's, from 1 */
    struct once once;
    const struct connector_update *update; /* or NULL; must last as long as the ingest */
    struct records records;
    void (*done)(
        struct ingest *ingest); /* once the rows are synced and past the gate, or have failed; frees the ingest */
    void *context;

    /* For the store's own use, when the rows are a flow's. A NULL in a key then equals NULL. */
    const char *flow;         /* the origin of their dead letters */
    struct instant watermark; /* what the stream's is raised to */
    bool only_counts_letters;

    /* The outcome. The records' rejections are then in order of line. */
    struct error error;
    uint64_t accepted;
    uint64_t late;    /* of the accepted rows: too late for some flow */
    uint64_t expired; /* likewise: past the stream's `keep` already */
    uint64_t seq;
    const char **ignored; /* fields that the target lacks */
    size_t ignored_count;
    bool duplicate; /* the producer's batch was stored before */
    struct producer_mark mark;
    struct buffer reply; /* with an idempotency key, in place of all the above but `error` */
};

/* Returns NULL when memory runs out. */
struct ingest *ingest_new(struct store *store);
/* Counts bytes that are still being decoded for it towards store_is_full, until it is started or freed. */
void ingest_reserve(struct ingest *ingest, size_t bytes);
/* `done` is called exactly once, and never from inside this call. */
void ingest_start(struct ingest *ingest);
/* The same, but it is never forwarded. */
void ingest_start_here(struct ingest *ingest);
/* Starts it with the run's records, which it takes over. Rows that the target refuses become rejections, and `context`
 * is their origin. */
void ingest_start_run(struct ingest *ingest, struct line_run *run, void (*done)(struct ingest *ingest), void *context);
/* For one that was never started, or is done. Accepts NULL. */
void ingest_free(struct ingest *ingest);

/* What a decoder needs to know of `table`, which it borrows. NULL is a target that does not exist yet. */
struct input_target ingest_target(const struct table *table);
/* Whether storing `records` may make `table`, which is then NULL, or change its columns. */
bool ingest_reshapes(const struct table *table, const struct records *records);
