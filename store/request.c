#include "store/request.h"

#include "base/bounds.h"
#include "store/request_state.h"

#include <stdio.h>
#include <stdlib.h>

#define BACKUP_TIMEOUT_MS INT64_MAX
#define MAX_PREPARE_BYTES (512 * MIB)

static void request_free(struct request *request)
{
    script_free(&request->script);
    batch_release(request->parameters);
    result_free(&request->result);
    free(request);
}

void request_conclude(struct request *request)
{
    if (request->done != NULL)
        request->done(request->context, &request->result, request->error.code != ERROR_NONE ? &request->error : NULL);
    request_free(request);
}

void request_finish(struct request *request)
{
    request->store->unfinished--;
    request_conclude(request);
}

struct execution request_execution(struct request *request, struct db *db, const struct catalog *catalog)
{
    result_free(&request->result);
    if (!request->timed_from_start)
        request->deadline.started_ns = clock_steady_ns();
    return (struct execution){
        .db = db,
        .catalog = catalog,
        .script = &request->script,
        .parameters = request->parameters,
        .deadline = &request->deadline,
        .max_result_bytes = request->store->options.result_bytes,
        .spool_beside = request->read.published || once_has_key(&request->once) ? NULL : request->store->options.path,
        .max_prepare_bytes = MAX_PREPARE_BYTES,
        .last_column_is_id = request->last_column_is_id,
        .result = &request->result,
        .user = request->user[0] != '\0' ? request->user : NULL,
    };
}

static void begin(struct request *request, request_done_fn *done, void *context)
{
    request->started = true;
    request->deadline.started_ns = clock_steady_ns() - request->waited_ms * NS_PER_MS;
    request->done = done;
    request->context = context;
}

void request_start(struct request *request, request_done_fn *done, void *context)
{
    if (!request->script.writes || !forward_is_needed(request->store, false)) {
        request_start_here(request, done, context);
        return;
    }
    begin(request, done, context);
    request_write_forward(request);
}

void request_start_here(struct request *request, request_done_fn *done, void *context)
{
    begin(request, done, context);
    request->store->unfinished++;
    if (request->script.writes)
        request_write_start(request);
    else
        request_read_start(request);
}

static struct request *allocate(struct store *store, int64_t timeout_ms, int64_t default_timeout_ms,
                                struct error *error)
{
    struct request *request = calloc(1, sizeof *request);

    if (request == NULL) {
        error_no_memory(error);
        return NULL;
    }
    request->store = store;
    request->timed_from_start = timeout_ms > 0;
    request->deadline.timeout_ms = timeout_ms > 0 ? timeout_ms : default_timeout_ms;
    return request;
}

struct request *request_new_backup(struct store *store, int64_t timeout_ms, struct error *error)
{
    struct request *request = allocate(store, timeout_ms, BACKUP_TIMEOUT_MS, error);

    if (request != NULL)
        request->read.backup = request->needs_file = true;
    return request;
}

struct request *request_new_scan(struct store *store, int64_t timeout_ms, snapshot_scan_fn *scan, void *context,
                                 struct error *error)
{
    struct request *request = allocate(store, timeout_ms, DEFAULT_TIMEOUT_MS, error);

    if (request != NULL) {
        request->read.published = true;
        request->scan = scan;
        request->scan_context = context;
    }
    return request;
}

struct request *request_new_file_scan(struct store *store, int64_t timeout_ms, snapshot_scan_fn *scan, void *context,
                                      struct error *error)
{
    struct request *request = request_new_scan(store, timeout_ms, scan, context, error);

    if (request != NULL)
        request->needs_file = true;
    return request;
}

void request_put_in_background(struct request *request)
{
    request->read.background = true;
}

struct request *request_new(struct store *store, const struct query *query, struct error *error)
{
    struct request *request = allocate(store, query->timeout_ms, DEFAULT_TIMEOUT_MS, error);

    if (request == NULL)
        return NULL;
    request->read.published = query->snapshot;
    if (query->once != NULL)
        request->once = *query->once;
    request->script.restricted = query->restricted;
    request->waited_ms = query->waited_ms;
    if (query->user != NULL)
        snprintf(request->user, sizeof request->user, "%s", query->user);
    request->last_column_is_id = query->last_column_is_id;
    if (script_parse(&request->script, query->sql, error)) {
        request->parameters = query->snapshot
                                  ? batch_retain(query->parameters)
                                  : script_bind(&request->script, query->parameters, query->parameter_names, error);
    }
    if (request->parameters != NULL)
        return request;
    request_free(request);
    return NULL;
}

bool request_writes(const struct request *request)
{
    return request->script.writes;
}

enum role request_role(const struct request *request)
{
    return request->read.backup ? ROLE_ADMIN : request->script.role;
}

void request_cancel(struct request *request)
{
    atomic_store(&request->deadline.cancellation, CANCEL_NOW);
    reads_cancel(&request->read);
    forward_cancel(request->store, &request->forward);
}

void request_hurry(struct request *request)
{
    if (atomic_load(&request->deadline.cancellation) == CANCEL_NONE)
        atomic_store(&request->deadline.cancellation, CANCEL_SOON);
    forward_cancel(request->store, &request->forward);
}

void request_abandon(struct request *request)
{
    request->done = NULL;
    if (!request->started)
        request_free(request);
    else if (!request->script.writes)
        request_cancel(request);
    else
        request_hurry(request);
}
