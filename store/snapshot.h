/* Several queries of Weir's own making at one commit, read a slice at a time. */
#pragma once

#include "base/batch.h"
#include "base/error.h"
#include "base/instant.h"

struct snapshot;
struct execution;

typedef bool snapshot_scan_fn(void *context, struct snapshot *snapshot, struct error *error);

/* Lends `scan` a snapshot of the execution's connection. */
bool snapshot_run(const struct execution *execution, snapshot_scan_fn *scan, void *context, struct error *error);

bool snapshot_is_on_loop(const struct snapshot *snapshot);
/* Ends the query before. The new one sees the time `now`, and borrows the parameters. */
bool snapshot_query(struct snapshot *snapshot, const char *sql, const struct batch *parameters, struct instant now,
                    struct error *error);
/* Adds the query's next rows, as far as `rows` has columns. Clears *more after the last. */
bool snapshot_read(struct snapshot *snapshot, struct batch *rows, bool *more, struct error *error);
