#include "store/request.h"

#include "base/bounds.h"
#include "store/backup.h"
#include "store/forward.h"
#include "store/guard.h"
#include "store/internal.h"
#include "store/script_write.h"

#include <stdio.h>
#include <stdlib.h>

#define BACKUP_TIMEOUT_MS INT64_MAX
#define MAX_PREPARE_BYTES (512 * MIB)
/* What a read may cost the loop. Past any of these it goes to a reader. */
#define MEMORY_READ_MS 2
#define MEMORY_SQL_BYTES (16 * KIB)
#define MEMORY_RESULT_BYTES (4 * MIB)
#define MEMORY_PREPARE_BYTES MIB
#define QUICK_READ_NS 200000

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

static void request_free(struct request *request)
{
    script_free(&request->script);
    batch_release(request->parameters);
    result_free(&request->result);
    free(request);
}

static void conclude(struct request *request)
{
    if (request->done != NULL)
        request->done(request->context, &request->result, request->error.code != ERROR_NONE ? &request->error : NULL);
    request_free(request);
}

static void finish(struct request *request)
{
    request->store->unfinished--;
    conclude(request);
}

static struct execution execution_of(struct request *request, struct db *db, const struct catalog *catalog)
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

static bool run_write(struct write *write, struct session *session, struct error *error)
{
    struct request *request = CONTAINER_OF(write, struct request, write);
    struct execution execution = execution_of(request, session->db, session->catalog);
    struct result *result = &request->result;
    bool keyed = once_has_key(&request->once);

    result->seq = write->seq;
    if (keyed && !once_recall(session->db, &request->once, &result->reply, error))
        return false;
    return result->reply.size > 0 ||
           (script_write(session, &execution, error) &&
            (!keyed || once_record(session->db, &request->once, result, &result->reply, error)));
}

static bool gives_up(struct write *write)
{
    struct request *request = CONTAINER_OF(write, struct request, write);

    return (request->timed_from_start || atomic_load(&request->deadline.cancellation) == CANCEL_NOW) &&
           !deadline_check(&request->deadline, &write->error);
}

static void write_done(struct write *write)
{
    struct request *request = CONTAINER_OF(write, struct request, write);

    request->error = write->error;
    request->result.seq = write->seq;
    if (write->error.code == ERROR_NONE && request->result.trial.name != NULL)
        request->hold.tried = &request->result;
    gate_enter(request->store, &request->hold, write->error.code != ERROR_NONE);
}

static void write_released(struct hold *hold)
{
    finish(CONTAINER_OF(hold, struct request, hold));
}

static bool read_with(const struct request *request, const struct execution *execution, struct error *error)
{
    return request->scan ? snapshot_run(execution, request->scan, request->scan_context, error)
                         : execution_read_script(execution, error);
}

static bool run_read(struct read *read, struct db *db, const struct catalog *catalog, struct error *error)
{
    struct request *request = CONTAINER_OF(read, struct request, read);
    struct execution execution = execution_of(request, db, catalog);

    if (read->backup)
        return (request->result.spool = backup_make(db, request->store->options.path, &request->deadline, error)) !=
               NULL;
    return read_with(request, &execution, error);
}

static void read_done(struct read *read)
{
    struct request *request = CONTAINER_OF(read, struct request, read);

    request->error = read->error;
    request->result.seq = read->seq;
    finish(request);
}

static bool read_memory(struct request *request)
{
    struct store *store = request->store;
    uint64_t seq = 0;
    struct error ignored;

    if (store->diverged || request->script.text.size > MEMORY_SQL_BYTES ||
        clock_steady_ns() < store->memory_reads_resume_ns)
        return false;
    struct db *db = mirror_enter(store->mirror, &seq);
    if (db == NULL)
        return false;
    struct deadline deadline = {.started_ns = clock_steady_ns(), .timeout_ms = MEMORY_READ_MS};
    struct execution execution = execution_of(request, db, store->catalog);
    execution.shelf = mirror_shelf(store->mirror);
    execution.deadline = &deadline;
    execution.spool_beside = NULL;
    execution.max_prepare_bytes = MEMORY_PREPARE_BYTES;
    execution.max_result_bytes = MIN(execution.max_result_bytes, MEMORY_RESULT_BYTES);
    /* Memory is ahead for a moment after the writer has applied a group, and behind for one before. */
    bool ok = seq == store->seq && seq >= store->seen_seq && read_with(request, &execution, &ignored);
    mirror_leave(store->mirror);
    request->read.seq = seq;
    int64_t spent_ns = clock_steady_ns() - deadline.started_ns;
    if (spent_ns > QUICK_READ_NS)
        store->memory_reads_resume_ns = deadline.started_ns + 2 * spent_ns;
    return ok;
}

/* Returns whether the request is an EXPLAIN WATCH, which then has its result or error. */
static bool explain_watch(struct request *request)
{
    struct store *store = request->store;
    struct statement select;
    struct error error = {ERROR_UNAVAILABLE, .message = "this store serves no collections"};

    if (request->script.statement_count == 0 || request->script.statements[0].kind != STATEMENT_EXPLAIN_WATCH)
        return false;
    struct script script = script_explained(&request->script, &select);
    if (store->inspector.explain == NULL ||
        !store->inspector.explain(store, &script, request->parameters, &request->result, &error))
        request->read.error = error;
    request->read.seq = store->seq;
    return true;
}

static void begin(struct request *request, request_done_fn *done, void *context)
{
    request->started = true;
    request->deadline.started_ns = clock_steady_ns() - request->waited_ms * NS_PER_MS;
    request->done = done;
    request->context = context;
}

static void forwarded(struct forward *forward)
{
    conclude(CONTAINER_OF(forward, struct request, forward));
}

void request_start(struct request *request, request_done_fn *done, void *context)
{
    if (!request->script.writes || !forward_is_needed(request->store, false)) {
        request_start_here(request, done, context);
        return;
    }
    begin(request, done, context);
    request->forward = (struct forward){
        .result = &request->result,
        .query = {.sql = request->script.text,
                  .parameters = request->parameters,
                  .timeout_ms = request->timed_from_start ? request->deadline.timeout_ms : 0,
                  .once = &request->once,
                  .user = request->user,
                  .restricted = request->script.restricted},
        .deadline = &request->deadline,
        .error = &request->error,
        .done = forwarded,
    };
    forward_start(request->store, &request->forward);
}

void request_start_here(struct request *request, request_done_fn *done, void *context)
{
    struct store *store = request->store;
    const struct script *script = &request->script;

    begin(request, done, context);
    store->unfinished++;
    if (script->writes) {
        request->hold = (struct hold){.release = write_released, .origin = request};
        request->write = (struct write){
            .hold = &request->hold,
            .run = run_write,
            .done = write_done,
            .gives_up = gives_up,
            .origin = request,
            .alone = script->alone,
            .without_foreign_keys = script->without_foreign_keys,
            .vacuums = script->statements[0].kind == STATEMENT_VACUUM,
        };
        store_queue_write(store, &request->write);
        return;
    }
    request->read.run = run_read;
    request->read.done = read_done;
    request->read.deadline = &request->deadline;
    if (!request->needs_file && (explain_watch(request) || read_memory(request)))
        reads_skip(store, &request->read);
    else
        reads_start(store, &request->read);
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
