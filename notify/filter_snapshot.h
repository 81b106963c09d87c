/* A snapshot for someone who joins a plain filter, which holds no rows. The query runs while pushes go on, and its rows
 * are then patched with every change pushed since it started. The last change to a rowid says how that row is now, so
 * it does not matter which of them the query saw. */
#pragma once

#include "notify/lane.h"
#include "notify/passthrough.h"

struct filter_snapshot {
    struct batch *rows; /* the query's, once it is done */
    int64_t started_ns;

    /* The rest is this module's. */
    struct request *request;
    struct lane *lane;
    struct batch *changes;
    bool overflowed, failed;
};

/* For a query that the caller is about to start, and that counts against the lane. NULL when memory runs out. */
struct filter_snapshot *filter_snapshot_new(struct request *request, struct lane *lane);
/* Abandons the query. Accepts NULL. */
void filter_snapshot_free(struct filter_snapshot *snapshot);

/* Copies changes that are about to be pushed. Their ids are still rowids. Past `max_bytes` the snapshot will fail. */
void filter_snapshot_record(struct filter_snapshot *snapshot, const struct batch *changes, size_t max_bytes);
/* The query is done. Moves the rows, whose ids are rowids, out of its result. */
void filter_snapshot_take_rows(struct filter_snapshot *snapshot, struct result *result);

/* Call once every commit that the query saw is in a push. Frees the snapshot, and returns the result after the pushes
 * so far, or NULL on failure. */
struct push *filter_snapshot_finish(struct filter_snapshot *snapshot, const struct passthrough *passthrough,
                                    struct error *error);
