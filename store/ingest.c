#include "store/ingest.h"

#include "store/conform.h"
#include "store/growth.h"
#include "store/guard.h"
#include "store/ingest_write.h"
#include "store/internal.h"

#include <stdlib.h>

struct ingestion {
    struct ingest ingest;
    struct store *store;
    struct write write;
    struct ingest_attempts attempts;
    struct job job;
};

struct input_target ingest_target(const struct table *table)
{
    if (table == NULL)
        return (struct input_target){.grows = true};
    bool stream = table->kind == TABLE_STREAM;
    return (struct input_target){table->fields, table->column_count,
                                 stream ? table->columns[table->time_column].name : NULL,
                                 stream && table->options.grows};
}

static int compare_lines(const void *left, const void *right)
{
    const struct rejection *a = left;
    const struct rejection *b = right;

    return (a->line > b->line) - (a->line < b->line);
}

static void finish(struct ingestion *ingestion, uint64_t seq, const struct error *error)
{
    struct ingest *ingest = &ingestion->ingest;
    struct records *records = &ingest->records;

    ingestion->store->queued_bytes -= ingestion->write.bytes;
    ingestion->store->unfinished--;
    ingest->error = *error;
    ingest->seq = seq;
    if (records->rejection_count > 1)
        qsort(records->rejections, records->rejection_count, sizeof *records->rejections, compare_lines);
    ingest->done(ingest);
}

static bool run_write(struct write *write, struct session *session, struct error *error)
{
    struct ingestion *ingestion = CONTAINER_OF(write, struct ingestion, write);

    return ingest_write(&ingestion->ingest, &ingestion->attempts, write, session, error);
}

static void write_done(struct write *write)
{
    finish(CONTAINER_OF(write, struct ingestion, write), write->seq, &write->error);
}

static void append_done(struct task *task)
{
    struct ingestion *ingestion = CONTAINER_OF(task, struct ingestion, job.task);
    struct store *store = ingestion->store;
    struct job *job = &ingestion->job;

    for (size_t i = 0; i < COUNT_OF(job->appends); i++) {
        table_release(job->appends[i].stream);
        batch_release(job->appends[i].rows);
    }
    store_job_done(store, job);
    if (job->error.code == ERROR_NONE)
        store->durable_seq = job->seq;
    store_advance_reads(store);
    finish(ingestion, job->seq, &job->error);
}

/* Gives the rows their rowids, and moves the state on. */
static void admit(struct append *append)
{
    struct stream_state *state = &append->state;
    struct value earliest = value_null();

    for (uint32_t row = 0; row < append->rows->row_count; row++) {
        struct value time = batch_get(append->rows, row, append->stream->time_column);
        append->rows->ids[row] = state->next_rowid++;
        if (append->stream->options.keep_ms != OPTION_OFF &&
            (row == 0 || value_compare(time, earliest, COLLATION_BINARY) < 0))
            earliest = time;
    }
    if (earliest.kind == VALUE_TEXT &&
        (!instant_is_valid(state->oldest) || instant_compare(stream_time_of(earliest), state->oldest) < 0))
        state->oldest = stream_time_of(earliest);
    stream_state_count(state, append->rows);
}

static bool prepare_appends(struct ingest *ingest, struct append *target, struct append *letters, struct instant now,
                            struct error *error)
{
    if (target->stream != NULL) {
        if ((target->rows = conform_rows(ingest, target->stream, true, now, &ingest->newest, error)) == NULL)
            return false;
        admit(target);
        ingest->accepted = target->rows->row_count;
        if (!ingest->unfinished && (ingest->accepted > 0 || instant_is_valid(ingest->newest)))
            watermark_observe(&target->state.watermark, &target->stream->options, ingest->newest, now);
    }
    if (ingest->records.rejection_count == 0) {
        letters->stream = NULL;
        return true;
    }
    if ((letters->rows = conform_dead_letters(ingest, now, error)) == NULL)
        return false;
    admit(letters);
    letters->state.dropped_rows += (int64_t)ingest->records.unkept_count;
    watermark_observe(&letters->state.watermark, &letters->stream->options, now, now);
    return true;
}

static void commit_to_memory(struct store *store, struct job *job)
{
    struct change changes[COUNT_OF(job->appends)];
    struct commit commit = {.seq = store->seq + 1, .changes = changes};

    for (size_t i = 0; i < COUNT_OF(job->appends); i++) {
        const struct append *append = &job->appends[i];
        if (append->stream == NULL)
            continue;
        mirror_append(store->mirror, table_retain(append->stream), append->rows, &append->state, commit.seq);
        changes[commit.change_count++] = (struct change){append->stream, append->rows};
    }
    job->seq = commit.seq;
    writer_submit(store->writer, job);
    store_publish(store, &commit);
}

static bool find_appendable(struct store *store, const char *name, struct append *append)
{
    append->stream = catalog_find(store->catalog, text_of(name));
    return append->stream != NULL && append->stream->kind == TABLE_STREAM && append->stream->appendable &&
           mirror_stream_state(store->mirror, append->stream, &append->state);
}

static void refusal_done(struct task *task)
{
    struct ingestion *ingestion = CONTAINER_OF(task, struct ingestion, job.task);

    finish(ingestion, ingestion->store->seq, &ingestion->job.error);
}

bool store_try_append(struct store *store, struct write *write)
{
    struct ingestion *ingestion = CONTAINER_OF(write, struct ingestion, write);
    struct ingest *ingest = &ingestion->ingest;
    struct job *job = &ingestion->job;
    struct append *target = &job->appends[0];
    struct append *letters = &job->appends[1];
    struct error error;

    *job = (struct job){.task.done = append_done, .kind = JOB_APPEND};
    if (store->degraded || ingest->remove || !find_appendable(store, DEAD_LETTERS, letters))
        return false;
    if (ingest->into != NULL && (!find_appendable(store, ingest->into, target) || target->stream == letters->stream ||
                                 growth_needed(target->stream, &ingest->records)))
        return false;
    bool ok = prepare_appends(ingest, target, letters, store->options.clock->now(store->options.clock), &error);
    if (ok && (target->stream != NULL || letters->stream != NULL)) {
        commit_to_memory(store, job);
        batch_release(ingest->records.rows);
        ingest->records.rows = NULL;
        return true;
    }
    batch_release(target->rows);
    if (!ok)
        job->error = error;
    job->task.done = refusal_done;
    workers_defer(store->options.workers, &job->task);
    return true;
}

void ingest_start(struct ingest *ingest)
{
    struct ingestion *ingestion = CONTAINER_OF(ingest, struct ingestion, ingest);
    struct store *store = ingestion->store;
    const struct records *records = &ingest->records;
    size_t bytes = sizeof *ingestion + (records->rows ? batch_bytes(records->rows) : 0);

    for (size_t i = 0; i < records->rejection_count; i++)
        bytes += sizeof(struct error) + records->rejections[i].payload.size;
    ingestion->write = (struct write){.run = run_write, .done = write_done, .origin = ingest->origin, .bytes = bytes};
    store->queued_bytes += bytes;
    store->unfinished++;
    if (!store->exclusive && !store->diverged && list_empty(&store->ingests) &&
        store_try_append(store, &ingestion->write))
        return;
    list_append(&store->ingests, &ingestion->write.link);
    store_schedule(store);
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
    records_free(&ingest->records);
    free(CONTAINER_OF(ingest, struct ingestion, ingest));
}
