/* A request that only reads: it is answered from memory if that is quick, and otherwise from the file. */
#include "base/bounds.h"
#include "store/backup.h"
#include "store/request_state.h"

/* What a read may cost the loop. Past any of these it goes to a reader. */
#define MEMORY_READ_MS 2
#define MEMORY_SQL_BYTES (16 * KIB)
#define MEMORY_RESULT_BYTES (4 * MIB)
#define MEMORY_PREPARE_BYTES MIB
#define QUICK_READ_NS 200000

static bool read_with(const struct request *request, const struct execution *execution, struct error *error)
{
    return request->scan ? snapshot_run(execution, request->scan, request->scan_context, error)
                         : execution_read_script(execution, error);
}

static bool run_read(struct read *read, struct db *db, const struct catalog *catalog, struct error *error)
{
    struct request *request = CONTAINER_OF(read, struct request, read);
    struct execution execution = request_execution(request, db, catalog);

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
    request_finish(request);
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
    struct execution execution = request_execution(request, db, store->catalog);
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

void request_read_start(struct request *request)
{
    request->read.run = run_read;
    request->read.done = read_done;
    request->read.deadline = &request->deadline;
    if (!request->needs_file && (explain_watch(request) || read_memory(request)))
        reads_skip(request->store, &request->read);
    else
        reads_start(request->store, &request->read);
}
