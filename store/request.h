/* One request of SQL, which is one transaction. Loop thread only.
 *
 * A read is tried in memory for a moment, and otherwise runs on a reader once the disk has every commit so far.
 * A write goes to disk first, and is done once it is synced. */
#pragma once

#include "store/once.h"
#include "store/result.h"
#include "store/snapshot.h"
#include "store/store.h"

struct query {
    struct text sql;
    /* NULL, or one row. A write may have more, and runs once for each. */
    struct batch *parameters;
    const char *const *parameter_names; /* NULL, or one for each value */
    int64_t timeout_ms;                 /* 0 for the default, which leaves out any wait for its turn */
    /* For a collection. The parameters are already by number, no rows are spooled, and the request is not done before
     * the commit that it saw is published. */
    bool snapshot;
    bool last_column_is_id;
    const struct once *once; /* or NULL. A read ignores it */
    const char *user;        /* whose it is; NULL on a server without users */
    bool restricted;         /* they are no admin, so stored secrets and the server's files are not theirs to use */
    int64_t waited_ms;       /* how much of `timeout_ms` has gone already, on another node */
};

struct request;

/* `error` is NULL on success. The callee may move *result out, leaving it zeroed. The request is freed afterwards. */
typedef void request_done_fn(void *context, struct result *result, const struct error *error);

/* Parses and copies the query. Returns NULL on failure. */
struct request *request_new(struct store *store, const struct query *query, struct error *error);
/* A read whose result's spool is a copy of the file. A `timeout_ms` of 0 is none. */
struct request *request_new_backup(struct store *store, int64_t timeout_ms, struct error *error);
/* A read for a collection that calls `scan`: perhaps on the loop from request_start, and unless that succeeds, on a
 * worker. So it may be cancelled, but not abandoned. It is not done before the commit that it saw is published. */
struct request *request_new_scan(struct store *store, int64_t timeout_ms, snapshot_scan_fn *scan, void *context,
                                 struct error *error);
/* The same, but `scan` is called just once, on a worker, and sees every commit so far. */
struct request *request_new_file_scan(struct store *store, int64_t timeout_ms, snapshot_scan_fn *scan, void *context,
                                      struct error *error);
/* Before its start, for a scan of which there may be hundreds at once: it lets queries go first, and few such run. */
void request_put_in_background(struct request *request);
bool request_writes(const struct request *request);
/* The least that may start it. The store leaves that check to its caller. */
enum role request_role(const struct request *request);

/* `done` is called exactly once, and never from inside this call. */
void request_start(struct request *request, request_done_fn *done, void *context);
/* The same, but a write is never forwarded. */
void request_start_here(struct request *request, request_done_fn *done, void *context);
/* Makes a write fail unless it is quick. */
void request_hurry(struct request *request);
/* Makes a started request fail soon, unless it is too late for that. */
void request_cancel(struct request *request);
/* Gives the request up, started or not: `done` is not called. A started write still commits if it is quick. */
void request_abandon(struct request *request);
