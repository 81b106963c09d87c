#include "store/ingest.h"

#include "store/connector_file.h"
#include "store/forward.h"
#include "store/growth.h"
#include "store/ingest_memory.h"
#include "store/ingest_write.h"
#include "store/internal.h"
#include "store/version_rows.h"

#include <stdlib.h>

struct ingestion {
    struct ingest ingest;
    struct store *store;
    struct write write;
    struct ingest_attempts attempts;
    struct job job;
    struct hold hold;
    struct forward forward;
    size_t counted_bytes;
};

struct input_target ingest_target(const struct table *table)
{
    if (table == NULL)
        return (struct input_target){.grows = true};
    bool stream = table->kind == TABLE_STREAM;
    return (struct input_target){.columns = table->fields,
                                 .column_count = table->column_count,
                                 .time_column = stream ? table->columns[table->time_column].name : NULL,
                                 .grows = table->options.grows,
                                 .name = table->name,
                                 .alias_count = table->alias_count};
}

bool ingest_reshapes(const struct table *table, const struct records *records)
{
    return table == NULL || growth_needed(table, records);
}

static int compare_lines(const void *left, const void *right)
{
    const struct rejection *a = left;
    const struct rejection *b = right;

    return (a->line > b->line) - (a->line < b->line);
}

static void conclude(struct ingest *ingest, uint64_t seq)
{
    struct records *records = &ingest->records;

    ingest->seq = seq;
    if (records->rejection_count > 1)
        qsort(records->rejections, records->rejection_count, sizeof *records->rejections, compare_lines);
}

static void released(struct hold *hold)
{
    struct ingestion *ingestion = CONTAINER_OF(hold, struct ingestion, hold);
    struct ingest *ingest = &ingestion->ingest;

    ingest_reserve(ingest, 0);
    ingestion->store->unfinished--;
    ingest->late = hold->reply.late;
    ingest->done(ingest);
}

static void finish(struct ingestion *ingestion, uint64_t seq, const struct error *error)
{
    ingestion->ingest.error = *error;
    conclude(&ingestion->ingest, seq);
    /* Nobody reads a flow's results on a connector's behalf, and a slow flow must not hold up its stop. */
    gate_enter(ingestion->store, &ingestion->hold, error->code != ERROR_NONE || ingestion->ingest.update != NULL);
}

/* Sets `duplicate` or `reply` if the rows were stored before. */
static bool recall(struct ingest *ingest, struct db *db, struct error *error)
{
    struct producer_mark mark;

    buffer_clear(&ingest->reply);
    if (ingest->producer != NULL)
        return ledger_load(db, ingest->producer, &mark, error) && ledger_judge(ingest, &mark, error);
    return !once_has_key(&ingest->once) || once_recall(db, &ingest->once, &ingest->reply, error);
}

static bool record(struct ingest *ingest, struct db *db, uint64_t seq, struct error *error)
{
    if (ingest->producer != NULL) {
        ledger_advance(ingest);
        return ledger_save(db, ingest->producer, &ingest->mark, error);
    }
    if (!once_has_key(&ingest->once))
        return true;
    /* Sorting would mix this try's rejections with the decoder's, which another try must tell apart. So it is done on a
     * copy. */
    struct ingest outcome = *ingest;
    size_t size = ingest->records.rejection_count * sizeof *ingest->records.rejections;
    if ((outcome.records.rejections = arena_take(&ingest->records.arena, size)) == NULL)
        return error_no_memory(error);
    if (size > 0)
        memcpy(outcome.records.rejections, ingest->records.rejections, size);
    conclude(&outcome, seq);
    return once_record(db, &ingest->once, &outcome, &ingest->reply, error);
}

static bool check_update(const struct connector_update *update, const struct catalog *catalog, struct error *error)
{
    const struct connector_definition *connector = update ? catalog_find_id(catalog, update->name, update->id) : NULL;

    return update == NULL ||
           (connector != NULL && (update->generation == 0 || update->generation == connector->generation)) ||
           error_set(error, ERROR_CONFLICT, "\"%s\" was changed or dropped meanwhile", update->name);
}

static bool save_update(const struct connector_update *update, struct db *db, struct error *error)
{
    return update == NULL || update->state == NULL || connector_file_save_state(db, update->id, update->state, error);
}

static bool run_write(struct write *write, struct session *session, struct error *error)
{
    struct ingestion *ingestion = CONTAINER_OF(write, struct ingestion, write);
    struct ingest *ingest = &ingestion->ingest;

    if (!check_update(ingest->update, session->catalog, error) || !recall(ingest, session->db, error))
        return false;
    return ingest->duplicate || ingest->reply.size > 0 ||
           (ingest_write(ingest, &ingestion->attempts, write, session, error) &&
            save_update(ingest->update, session->db, error) && record(ingest, session->db, write->seq, error));
}

static void write_done(struct write *write)
{
    finish(CONTAINER_OF(write, struct ingestion, write), write->seq, &write->error);
}

static void append_done(struct task *task)
{
    struct ingestion *ingestion = CONTAINER_OF(task, struct ingestion, job.task);

    store_finish_append(ingestion->store, &ingestion->job);
    finish(ingestion, ingestion->job.seq, &ingestion->job.error);
}

static bool save_progress(struct job *job, struct db *db, size_t *bytes, struct error *error)
{
    const struct ingest *ingest = &CONTAINER_OF(job, struct ingestion, job)->ingest;

    *bytes += sizeof ingest->mark + (ingest->update && ingest->update->state ? batch_bytes(ingest->update->state) : 0);
    return (ingest->producer == NULL || ledger_save(db, ingest->producer, &ingest->mark, error)) &&
           save_update(ingest->update, db, error);
}

static void refusal_done(struct task *task)
{
    struct ingestion *ingestion = CONTAINER_OF(task, struct ingestion, job.task);

    finish(ingestion, ingestion->store->seq, &ingestion->job.error);
}

static bool refuse(struct store *store, struct job *job)
{
    job->task.done = refusal_done;
    workers_defer(store->options.workers, &job->task);
    return true;
}

static bool try_append(struct store *store, struct write *write)
{
    struct ingestion *ingestion = CONTAINER_OF(write, struct ingestion, write);
    struct ingest *ingest = &ingestion->ingest;
    struct job *job = &ingestion->job;
    struct producer_mark *mark = NULL;
    struct draft draft;
    struct error error;

    *job = (struct job){.task.done = append_done, .kind = JOB_APPEND, .seq = store->seq};
    /* One that the writer has tried may hold rejections from that try. */
    if (ingestion->attempts.tried || once_has_key(&ingest->once) || !draft_start(&draft, store, job))
        return false;
    if (!check_update(ingest->update, store->catalog, &job->error))
        return refuse(store, job);
    if (ingest->producer != NULL &&
        ((mark = ledger_find(&store->ledger, store->describer, ingest->producer, &job->error)) == NULL ||
         !ledger_judge(ingest, mark, &job->error)))
        return refuse(store, job);
    if (ingest->duplicate) { /* the first one may not be on disk yet, so the answer queues behind it */
        writer_submit(store->writer, job);
        return true;
    }
    if (!draft_suits(&draft, ingest))
        return false;
    bool ok = draft_add_rows(&draft, ingest, &error) && draft_add_letters(&draft, ingest, &error);
    batch_release(ingest->records.rows);
    ingest->records.rows = NULL;
    if (!ok) {
        job->error = error;
        draft_abandon(&draft);
    }
    if (!ok || (job->append_count == 0 && ingest->update == NULL))
        return refuse(store, job);
    if (mark != NULL) {
        ledger_advance(ingest);
        *mark = ingest->mark;
    }
    job->save = save_progress;
    store_append(store, job, &ingestion->hold);
    return true;
}

void ingest_reserve(struct ingest *ingest, size_t bytes)
{
    struct ingestion *ingestion = CONTAINER_OF(ingest, struct ingestion, ingest);

    ingestion->store->queued_bytes += bytes - ingestion->counted_bytes;
    ingestion->counted_bytes = bytes;
}

static size_t measure(const struct records *records)
{
    size_t bytes = sizeof(struct ingestion) + (records->rows ? batch_bytes(records->rows) : 0);

    for (size_t i = 0; i < records->rejection_count; i++)
        bytes += sizeof(struct error) + records->rejections[i].payload.size;
    return bytes;
}

static void forwarded(struct forward *forward)
{
    ingest_reserve(forward->ingest, 0);
    forward->ingest->done(forward->ingest);
}

void ingest_start(struct ingest *ingest)
{
    struct ingestion *ingestion = CONTAINER_OF(ingest, struct ingestion, ingest);

    /* Connectors run on the writer alone, so what one has left over goes nowhere else. */
    if (ingest->update != NULL || !forward_is_needed(ingestion->store, true)) {
        ingest_start_here(ingest);
        return;
    }
    ingestion->forward = (struct forward){.ingest = ingest, .error = &ingest->error, .done = forwarded};
    ingest_reserve(ingest, measure(&ingest->records));
    forward_start(ingestion->store, &ingestion->forward);
}

void ingest_start_here(struct ingest *ingest)
{
    struct ingestion *ingestion = CONTAINER_OF(ingest, struct ingestion, ingest);
    struct store *store = ingestion->store;

    version_rows_adapt(ingest, store->catalog);
    ingestion->hold = (struct hold){.release = released, .origin = ingest->origin};
    ingestion->write = (struct write){.run = run_write,
                                      .done = write_done,
                                      .try_append = try_append,
                                      .hold = &ingestion->hold,
                                      .origin = ingest->origin};
    ingest_reserve(ingest, measure(&ingest->records));
    store->unfinished++;
    store_queue_ingest(store, &ingestion->write);
}

struct ingest *ingest_new(struct store *store)
{
    struct ingestion *ingestion = calloc(1, sizeof *ingestion);

    if (ingestion == NULL)
        return NULL;
    ingestion->store = store;
    ingestion->ingest.newest = INSTANT_NEVER;
    return &ingestion->ingest;
}

void ingest_free(struct ingest *ingest)
{
    if (ingest == NULL)
        return;
    ingest_reserve(ingest, 0);
    records_free(&ingest->records);
    buffer_free(&ingest->reply);
    free(CONTAINER_OF(ingest, struct ingestion, ingest));
}

void ingest_start_run(struct ingest *ingest, struct line_run *run, void (*done)(struct ingest *ingest), void *context)
{
    ingest->into = run->into;
    ingest->remove = run->remove;
    ingest->records = run->records;
    ingest->reject_refused = true;
    ingest->origin = ingest->context = context;
    ingest->done = done;
    run->records = (struct records){0};
    ingest_start(ingest);
}
