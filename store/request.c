#include "store/request.h"

#include "base/bounds.h"
#include "store/file.h"
#include "store/guard.h"
#include "store/internal.h"
#include "store/script_write.h"

#include <stdlib.h>

#define MAX_RUNNING_READS 48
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
    bool snapshot;
    bool last_column_is_id;
    bool started;
    bool timed_from_start;
    request_done_fn *done; /* NULL once abandoned */
    void *context;
    struct result result;
    struct error error;

    struct write write;

    struct task task; /* its link also serves the store's lists of reads */
    bool waiting;     /* on one of those lists */
    uint64_t needed_seq;
    struct catalog *catalog; /* for a reader */
};

static void request_free(struct request *request)
{
    script_free(&request->script);
    batch_release(request->parameters);
    catalog_release(request->catalog);
    result_free(&request->result);
    free(request);
}

static void finish(struct request *request)
{
    request->store->unfinished--;
    if (request->done != NULL)
        request->done(request->context, &request->result, request->error.code != ERROR_NONE ? &request->error : NULL);
    request_free(request);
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
        .max_prepare_bytes = MAX_PREPARE_BYTES,
        .last_column_is_id = request->last_column_is_id,
        .result = &request->result,
    };
}

static bool run_write(struct write *write, struct session *session, struct error *error)
{
    struct execution execution =
        execution_of(CONTAINER_OF(write, struct request, write), session->db, session->catalog);

    return script_write(session, &execution, error);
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
    finish(request);
}

static void run_on_reader(struct task *task)
{
    struct request *request = CONTAINER_OF(task, struct request, task);
    struct readers *readers = request->store->readers;
    struct error error;
    struct db *db = readers_take(readers, &error);
    struct execution execution = execution_of(request, db, request->catalog);

    if (db == NULL || !file_begin_read(db, &request->result.seq, &error) || !execution_read_script(&execution, &error))
        request->error = error;
    /* After commits were taken back, the file's seq is lower, though it holds all that is left of them. */
    request->result.seq = MAX(request->result.seq, request->needed_seq);
    if (db != NULL) {
        db_roll_back(db);
        readers_give_back(readers, db);
    }
}

static void finish_task(struct task *task)
{
    finish(CONTAINER_OF(task, struct request, task));
}

static void finish_later(struct request *request)
{
    list_remove(&request->task.link);
    request->waiting = false;
    request->task.done = finish_task;
    workers_defer(request->store->options.workers, &request->task);
}

static void wait_on(struct request *request, struct list *list)
{
    request->waiting = true;
    list_append(list, &request->task.link);
}

static void reader_done(struct task *task)
{
    struct request *request = CONTAINER_OF(task, struct request, task);
    struct store *store = request->store;

    store->running_reads--;
    store->seen_seq = MAX(store->seen_seq, request->result.seq);
    if (request->snapshot && request->result.seq > store->seq && request->done != NULL && store->exclusive)
        wait_on(request, &store->reads_before_publish);
    else
        finish(request);
    store_advance_reads(store);
}

void store_advance_reads(struct store *store)
{
    LIST_EACH(link, &store->reads_before_publish) {
        struct request *request = CONTAINER_OF(link, struct request, task.link);
        if (request->result.seq <= store->seq || !store->exclusive)
            finish_later(request);
    }
    while (!list_empty(&store->reads_before_disk) && store->running_reads < MAX_RUNNING_READS) {
        struct request *request = CONTAINER_OF(store->reads_before_disk.next, struct request, task.link);
        if (request->needed_seq > store->durable_seq && !store->diverged)
            break;
        list_remove(&request->task.link);
        request->waiting = false;
        request->catalog = catalog_retain(store->catalog);
        request->task = (struct task){.run = run_on_reader, .done = reader_done};
        store->running_reads++;
        workers_submit(store->options.workers, &request->task);
    }
}

void store_expire_reads(struct store *store)
{
    LIST_EACH(link, &store->reads_before_disk) {
        struct request *request = CONTAINER_OF(link, struct request, task.link);
        if (!deadline_check(&request->deadline, &request->error))
            finish_later(request);
    }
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
    execution.deadline = &deadline;
    execution.max_prepare_bytes = MEMORY_PREPARE_BYTES;
    execution.max_result_bytes = MIN(execution.max_result_bytes, MEMORY_RESULT_BYTES);
    /* Memory is ahead for a moment after the writer has applied a group, and behind for one before. */
    bool ok = seq == store->seq && seq >= store->seen_seq && execution_read_script(&execution, &ignored);
    mirror_leave(store->mirror);
    request->result.seq = seq;
    int64_t spent_ns = clock_steady_ns() - deadline.started_ns;
    if (spent_ns > QUICK_READ_NS)
        store->memory_reads_resume_ns = deadline.started_ns + 2 * spent_ns;
    return ok;
}

void request_start(struct request *request, request_done_fn *done, void *context)
{
    struct store *store = request->store;
    const struct script *script = &request->script;

    request->started = true;
    request->deadline.started_ns = clock_steady_ns();
    request->done = done;
    request->context = context;
    store->unfinished++;
    if (script->writes) {
        request->write = (struct write){
            .run = run_write,
            .done = write_done,
            .gives_up = gives_up,
            .origin = request,
            .alone = script->alone,
            .without_foreign_keys = script->without_foreign_keys,
            .vacuums = script->statements[0].kind == STATEMENT_VACUUM,
        };
        store_queue_write(store, &request->write);
    } else if (read_memory(request)) {
        finish_later(request);
    } else {
        request->needed_seq = store->seq;
        wait_on(request, &store->reads_before_disk);
        store_advance_reads(store);
    }
}

struct request *request_new(struct store *store, const struct query *query, struct error *error)
{
    struct request *request = calloc(1, sizeof *request);

    if (request == NULL) {
        error_no_memory(error);
        return NULL;
    }
    request->store = store;
    request->timed_from_start = query->timeout_ms > 0;
    request->snapshot = query->snapshot;
    request->last_column_is_id = query->last_column_is_id;
    request->deadline.timeout_ms = query->timeout_ms > 0 ? query->timeout_ms : DEFAULT_TIMEOUT_MS;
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

void request_cancel(struct request *request)
{
    atomic_store(&request->deadline.cancellation, CANCEL_NOW);
    if (request->waiting) {
        deadline_check(&request->deadline, &request->error);
        finish_later(request);
    }
}

void request_abandon(struct request *request)
{
    request->done = NULL;
    if (!request->started)
        request_free(request);
    else if (!request->script.writes)
        request_cancel(request);
    else if (atomic_load(&request->deadline.cancellation) == CANCEL_NONE)
        atomic_store(&request->deadline.cancellation, CANCEL_SOON);
}
