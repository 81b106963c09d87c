/* What request.c shares with request_read.c and request_write.c. */
#pragma once

#include "store/execution.h"
#include "store/forward.h"
#include "store/internal.h"
#include "store/request.h"

struct request {
    struct store *store;
    struct script script;
    struct batch *parameters;
    struct deadline deadline;
    bool last_column_is_id;
    bool started;
    bool timed_from_start;
    request_done_fn *done; /* NULL once abandoned */
    void *context;
    struct result result;
    struct error error;

    struct write write;
    struct hold hold;
    struct forward forward;
    int64_t waited_ms;

    struct read read;
    struct once once;
    snapshot_scan_fn *scan; /* in place of the script */
    void *scan_context;
    bool needs_file;
    char user[MAX_USER_NAME_BYTES + 1];
};

/* Empties the result, for an attempt on `db`. Unless the request is timed from its start, its time begins now. */
struct execution request_execution(struct request *request, struct db *db, const struct catalog *catalog);
/* Calls `done` and frees the request. */
void request_conclude(struct request *request);
/* The same for one that ran here, which the store counts as unfinished. */
void request_finish(struct request *request);

/* These two end in request_finish. */
void request_read_start(struct request *request);
void request_write_start(struct request *request);
/* It ends in request_conclude. */
void request_write_forward(struct request *request);
