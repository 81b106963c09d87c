/* The database: one file, what memory holds of it, and one order of commits. Loop thread only.
 *
 * request.h runs SQL, ingest.h takes streamed rows, describe.h and evaluator.h serve collections. */
#pragma once

#include "base/clock.h"
#include "base/workers.h"
#include "store/catalog.h"
#include "store/commit.h"

struct store_options {
    const char *path;
    size_t memory_bytes;
    size_t result_bytes;
    const struct clock *clock;
    struct workers *workers; /* borrowed; every callback of the store comes from its polling */
    bool clustered;          /* see replica.h */
};

struct store_listener {
    /* Gets each commit in order, before its writers hear of it. It is lent for the call, and may not be on disk yet. */
    void (*committed)(void *context, const struct commit *commit);
    void *context;
};

struct store;

/* Locks the file and loads it. Returns NULL on failure. */
struct store *store_open(const struct store_options *options, struct error *error);
void store_listen(struct store *store, struct store_listener listener);

/* The latest commit, and the definitions at it. The catalog is lent until the loop goes on. */
uint64_t store_seq(const struct store *store);
struct catalog *store_catalog(const struct store *store);
/* The latest commit that is synced to disk. Commits that are taken back are never covered by it before the commit that
 * says `rewound`. */
uint64_t store_durable_seq(const struct store *store);
/* Says that one who waits for that has come, or has gone. It only changes what is done first. */
void store_note_durable_watcher(struct store *store, bool came);
const struct store_options *store_options(const struct store *store);
/* The one that the loop uses. */
struct evaluator *store_evaluator(const struct store *store);

/* While this holds the disk is behind, and callers should take no more rows from producers. */
bool store_is_full(const struct store *store);

/* Call about ten times a second, for retention and for recovery from a disk fault. */
void store_tick(struct store *store);

/* Polls the workers until every request and ingest is done. Fails if rows that memory had taken were lost meanwhile. */
bool store_drain(struct store *store, struct error *error);
/* Drains first. Accepts NULL. */
void store_close(struct store *store);
