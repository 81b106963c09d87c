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

/* A query to run many times, beside any others. The snapshot owns it. */
struct snapshot_lookup;

/* Gives the same one for the same text, so it may be asked for at each run. NULL on failure. */
struct snapshot_lookup *snapshot_prepare(struct snapshot *snapshot, const char *sql, struct error *error);
/* Starts it again. It borrows the parameters' bytes until its last row is fetched, or it is started again. */
bool snapshot_bind(struct snapshot_lookup *lookup, const struct value *parameters, uint32_t count, struct error *error);
/* Like snapshot_read. */
bool snapshot_fetch(struct snapshot_lookup *lookup, struct batch *rows, bool *more, struct error *error);

/* For the store's own modules. */
struct db *snapshot_db(const struct snapshot *snapshot);
/* Like snapshot_prepare, for what was built in `sql`, which it frees. */
struct sqlite3_stmt *snapshot_statement(struct snapshot *snapshot, struct buffer *sql, struct error *error);
