/* A flow's commit. Each part is taken as an ingest of its rows would be, by memory or else by the writer. */
#include "store/flow_file.h"
#include "store/ingest_memory.h"
#include "store/ingest_write.h"
#include "store/internal.h"
#include "store/sinks.h"
#include "store/stream_check.h"

#include <stdlib.h>

struct committing {
    struct flow_commit commit;
    struct store *store;
    struct write write;
    uint64_t rewinds; /* the store's, when it started */

    /* Memory first. */
    struct job job;
    struct catalog *catalog;
    const struct flow_definition *flow; /* in that catalog */
    struct instant *watermarks;         /* the flow's for each of its targets, with this commit */

    /* Disk first: one for each part, and one for the letters. */
    struct piece {
        struct ingest ingest;
        struct ingest_attempts attempts;
    } * pieces;
};

static const struct flow_definition *find_current(struct flow_commit *commit, const struct catalog *catalog,
                                                  struct error *error)
{
    const struct flow_definition *flow = catalog_find_flow(catalog, text_of(commit->flow));

    commit->stale = flow == NULL || flow->generation != commit->generation;
    if (!commit->stale)
        return flow;
    error_set(error, ERROR_CONFLICT, "flow \"%s\" was changed or dropped while it ran", commit->flow);
    return NULL;
}

static bool copy_watermarks(struct committing *committing, const struct flow_definition *flow, struct error *error)
{
    free(committing->watermarks);
    if ((committing->watermarks = calloc(flow->target_count + 1, sizeof *committing->watermarks)) == NULL)
        return error_no_memory(error);
    for (uint32_t i = 0; i < flow->target_count; i++)
        committing->watermarks[i] = flow->watermarks[i];
    return true;
}

/* Raises the flow's own watermark for the part's target, and gives the ingest the lowest of all flows that feed it.
 * Returns whether there are others. One of several cannot call the target complete. */
static bool follow_part(const struct committing *committing, const struct catalog *catalog,
                        const struct flow_definition *flow, const struct flow_rows *part, struct ingest *ingest)
{
    int own = flow_find_target(flow, part->target);
    bool moves = own >= 0 && instant_is_valid(part->watermark), shared = false;

    if (moves)
        committing->watermarks[own] = instant_later(committing->watermarks[own], part->watermark);
    ingest->watermark = moves ? committing->watermarks[own] : INSTANT_NEVER;
    for (size_t i = 0; i < catalog->flow_count; i++) {
        const struct flow_definition *other = &catalog->flows[i];
        int target = other == flow ? -1 : flow_find_target(other, part->target);
        shared = shared || target >= 0;
        if (target >= 0 && instant_compare(other->watermarks[target], ingest->watermark) < 0)
            ingest->watermark = other->watermarks[target];
    }
    ingest->complete = part->complete && !shared;
    return shared;
}

/* It borrows the part's rows and fields. */
static void aim(struct ingest *ingest, const struct flow_commit *commit, const struct flow_rows *part)
{
    ingest->flow = commit->flow;
    ingest->only_counts_letters = commit->only_counts_letters;
    ingest->reject_refused = true;
    ingest->newest = INSTANT_NEVER;
    ingest->into = part ? part->target : NULL;
    ingest->remove = part != NULL && part->remove;
    ingest->records.fields = part ? (struct field *)part->fields : NULL;
    ingest->records.field_count = part ? part->field_count : 0;
    ingest->records.rows = part ? part->rows : NULL;
}

static void free_aimed(struct ingest *ingest)
{
    ingest->records.rows = NULL;
    records_free(&ingest->records);
}

static bool copy_letters(struct ingest *ingest, const struct records *letters, struct error *error)
{
    for (size_t i = 0; letters != NULL && i < letters->rejection_count; i++)
        records_reject(&ingest->records, 0, letters->rejections[i].reason, letters->rejections[i].payload);
    ingest->records.unkept_count += letters ? letters->unkept_count : 0;
    return !ingest->records.arena.failed || error_no_memory(error);
}

/* All but the rows. */
static bool save_progress(const struct committing *committing, struct db *db, const struct flow_definition *flow,
                          struct error *error)
{
    const struct flow_commit *commit = &committing->commit;
    bool ok = (commit->state == NULL || flow_file_save_state(db, flow->id, commit->state, error)) &&
              (commit->position == NULL || flow_file_save_position(db, flow->id, commit->position, error)) &&
              (commit->last_error == NULL || flow_file_save_error(db, flow->id, commit->last_error, error));

    for (uint32_t i = 0; ok && i < flow->target_count; i++) {
        ok = !instant_is_valid(committing->watermarks[i]) ||
             flow_file_save_watermark(db, flow->id, flow->targets[i], committing->watermarks[i], error);
    }
    return ok;
}

static void finish(struct committing *committing, uint64_t seq, const struct error *error)
{
    committing->store->unfinished--;
    committing->commit.seq = seq;
    committing->commit.error = *error;
    if (error->code != ERROR_NONE)
        committing->commit.ordinal = 0;
    committing->commit.done(&committing->commit);
}

static bool note_history(struct session *session, const struct ingest *ingest, struct error *error)
{
    const struct table *target = catalog_find(session->catalog, text_of(ingest->into));
    int64_t end = 0;

    return target == NULL || target->kind != TABLE_STREAM ||
           (stream_next_rowid(session, target, &end, error) &&
            sinks_note_history(session->db, session->catalog, target, end - (int64_t)ingest->accepted, end, error));
}

static bool write_parts(struct committing *committing, struct session *session, const struct catalog *catalog,
                        const struct flow_definition *flow, struct error *error)
{
    struct flow_commit *commit = &committing->commit;
    struct piece *letters = &committing->pieces[commit->part_count];
    bool shared = false;

    commit->rejected = 0;
    for (size_t i = 0; i < commit->part_count; i++) {
        struct piece *piece = &committing->pieces[i];
        aim(&piece->ingest, commit, &commit->parts[i]);
        if (follow_part(committing, catalog, flow, &commit->parts[i], &piece->ingest))
            shared = shared || instant_is_valid(commit->parts[i].watermark);
        if (!ingest_write(&piece->ingest, &piece->attempts, &committing->write, session, error) ||
            (commit->from_history && !note_history(session, &piece->ingest, error)))
            return false;
        commit->rejected += piece->ingest.records.rejection_count + piece->ingest.records.unkept_count;
    }
    aim(&letters->ingest, commit, NULL);
    /* The other flows that feed a target find this one's watermark in the catalog. */
    return (letters->attempts.tried || copy_letters(&letters->ingest, commit->letters, error)) &&
           ingest_write(&letters->ingest, &letters->attempts, &committing->write, session, error) &&
           save_progress(committing, session->db, flow, error) && (!shared || session_refresh(session, error));
}

static bool run_write(struct write *write, struct session *session, struct error *error)
{
    struct committing *committing = CONTAINER_OF(write, struct committing, write);
    struct catalog *catalog = catalog_retain(session->catalog); /* a target may grow */
    const struct flow_definition *flow = find_current(&committing->commit, catalog, error);

    if (committing->pieces == NULL)
        committing->pieces = calloc(committing->commit.part_count + 1, sizeof *committing->pieces);
    bool ok = flow != NULL && copy_watermarks(committing, flow, error) &&
              (committing->pieces ? write_parts(committing, session, catalog, flow, error) : error_no_memory(error));
    catalog_release(catalog);
    return ok;
}

static void write_done(struct write *write)
{
    struct committing *committing = CONTAINER_OF(write, struct committing, write);

    for (size_t i = 0; committing->pieces != NULL && i <= committing->commit.part_count; i++)
        free_aimed(&committing->pieces[i].ingest);
    committing->commit.ordinal = write->end_ordinal > write->start_ordinal ? write->end_ordinal : 0;
    finish(committing, write->seq, &write->error);
}

static bool save_job(struct job *job, struct db *db, size_t *bytes, struct error *error)
{
    const struct committing *committing = CONTAINER_OF(job, struct committing, job);

    *bytes += committing->commit.state ? batch_bytes(committing->commit.state) : 0;
    for (size_t i = 0; committing->commit.from_history && i < job->append_count; i++) {
        const struct append *append = &job->appends[i];
        int64_t end = append->state.next_rowid;
        if (append->table->kind == TABLE_STREAM && append->rows != NULL &&
            flow_find_target(committing->flow, append->table->name) >= 0 &&
            !sinks_note_history(db, committing->catalog, append->table, end - append->rows->row_count, end, error))
            return false;
    }
    return save_progress(committing, db, committing->flow, error);
}

static void append_done(struct task *task)
{
    struct committing *committing = CONTAINER_OF(task, struct committing, job.task);

    store_finish_append(committing->store, &committing->job);
    finish(committing, committing->job.seq, &committing->job.error);
}

static void refusal_done(struct task *task)
{
    struct committing *committing = CONTAINER_OF(task, struct committing, job.task);

    finish(committing, committing->store->seq, &committing->job.error);
}

/* Returns true, since the commit needs nothing more. */
static bool refuse(struct committing *committing)
{
    committing->job.task.done = refusal_done;
    workers_defer(committing->store->options.workers, &committing->job.task);
    return true;
}

static bool suits_memory(const struct flow_commit *commit, struct draft *draft)
{
    struct ingest ingest = {0};
    bool suits = true;

    for (size_t i = 0; suits && i < commit->part_count; i++) {
        aim(&ingest, commit, &commit->parts[i]);
        suits = draft_suits(draft, &ingest);
    }
    return suits;
}

static bool draft_parts(struct committing *committing, struct draft *draft, struct error *error)
{
    struct flow_commit *commit = &committing->commit;
    struct ingest ingest = {0};
    bool ok = copy_watermarks(committing, committing->flow, error);

    for (size_t i = 0; ok && i < commit->part_count; i++) {
        aim(&ingest, commit, &commit->parts[i]);
        follow_part(committing, draft->catalog, committing->flow, &commit->parts[i], &ingest);
        ok = draft_add_rows(draft, &ingest, error);
    }
    commit->rejected = ingest.records.rejection_count + ingest.records.unkept_count;
    aim(&ingest, commit, NULL);
    ok = ok && copy_letters(&ingest, commit->letters, error) && draft_add_letters(draft, &ingest, error);
    free_aimed(&ingest);
    return ok;
}

static bool try_append(struct store *store, struct write *write)
{
    struct committing *committing = CONTAINER_OF(write, struct committing, write);
    struct job *job = &committing->job;
    struct draft draft;

    *job = (struct job){.task.done = append_done, .kind = JOB_APPEND, .save = save_job};
    /* Every commit comes by here. One that has waited through a rewind may hold the results of rows that are gone,
     * and a position past the rows that take their rowids. */
    if (committing->rewinds != store->rewinds) {
        committing->commit.stale = true;
        error_set(&job->error, ERROR_CONFLICT, "rows were taken back while flow \"%s\" ran", committing->commit.flow);
        return refuse(committing);
    }
    if (committing->pieces != NULL || !draft_start(&draft, store, job) || !suits_memory(&committing->commit, &draft))
        return false;
    committing->catalog = catalog_retain(store->catalog);
    committing->flow = find_current(&committing->commit, store->catalog, &job->error);
    if (committing->flow == NULL || !draft_parts(committing, &draft, &job->error)) {
        draft_abandon(&draft);
        return refuse(committing);
    }
    job->error.code = ERROR_NONE;
    for (uint32_t i = 0; i < committing->flow->target_count; i++)
        committing->flow->watermarks[i] = committing->watermarks[i];
    committing->commit.ordinal = job->marks.count > 0 ? store->ordinal + job->marks.count : 0;
    store_append(store, job, NULL);
    return true;
}

void flow_commit_start(struct flow_commit *commit)
{
    struct committing *committing = CONTAINER_OF(commit, struct committing, commit);

    committing->write =
        (struct write){.run = run_write, .done = write_done, .try_append = try_append, .origin = commit};
    committing->rewinds = committing->store->rewinds;
    committing->store->unfinished++;
    store_queue_ingest(committing->store, &committing->write);
}

struct flow_commit *flow_commit_new(struct store *store)
{
    struct committing *committing = calloc(1, sizeof *committing);

    if (committing == NULL)
        return NULL;
    committing->store = store;
    return &committing->commit;
}

void flow_commit_free(struct flow_commit *commit)
{
    if (commit == NULL)
        return;
    struct committing *committing = CONTAINER_OF(commit, struct committing, commit);
    catalog_release(committing->catalog);
    free(committing->watermarks);
    free(committing->pieces);
    free(committing);
}
