#include "store/file.h"
#include "store/internal.h"
#include "store/journal.h"
#include "store/writer_state.h"

#include <stdlib.h>

#define OVERTAKEN_MESSAGE "another program has written the data file"

static struct job *job_of(struct list *link)
{
    return link ? CONTAINER_OF(link, struct job, task.link) : NULL;
}

void job_clear_appends(struct job *job)
{
    for (size_t i = 0; i < job->append_count; i++) {
        table_release(job->appends[i].table);
        batch_release(job->appends[i].rows);
    }
    free(job->appends);
    free(job->changes);
    marks_free(&job->marks);
    job->appends = NULL;
    job->changes = NULL;
    job->append_count = 0;
}

bool writer_begin(struct writer *writer, struct error *error)
{
    struct db *db = writer->session.db;
    int64_t version = 0;

    if (db->doomed)
        db_roll_back(db);
    if (!session_lost(&writer->session))
        return !db->doomed || error_no_memory(error);
    if (!db_exec_cached(db, "BEGIN IMMEDIATE", error) ||
        !db_step_integer(db, db_cached(db, "PRAGMA data_version", error), &version, error)) {
        db_roll_back(writer->session.db);
        return false;
    }
    if (writer->data_version != 0 && version != writer->data_version && writer->divergence.code == ERROR_NONE) {
        error_set(&writer->divergence, ERROR_UNAVAILABLE, OVERTAKEN_MESSAGE);
        atomic_store(&writer->overtaken, true);
    }
    writer->data_version = version;
    return true;
}

bool writer_begin_in_step(struct writer *writer, struct error *error)
{
    if (writer->divergence.code == ERROR_NONE && !writer_begin(writer, error))
        return false;
    *error = writer->divergence;
    return error->code == ERROR_NONE;
}

bool writer_check_open(const struct writer *writer, struct error *error)
{
    if (session_lost(&writer->session))
        return error_set(error, ERROR_UNAVAILABLE, "the transaction was rolled back");
    return !writer->session.db->doomed || error_no_memory(error);
}

bool writer_commit(struct writer *writer, uint64_t seq, struct error *error)
{
    if (!file_write_seq(writer->session.db, seq, error))
        return false;
    bool ok = db_exec_cached(writer->session.db, "COMMIT", error);
    if (!ok && writer->session.db->has_transient) /* the first of the two databases may have committed */
        writer->divergence = *error;
    return ok;
}

static bool commit(struct writer *writer, uint64_t seq, struct error *error)
{
    return writer_check_open(writer, error) &&
           (writer->options->clustered ? replica_commit : writer_commit)(writer, seq, error);
}

static void finish(struct writer *writer, struct job *job, const struct error *error)
{
    job->error = *error;
    job->diverged = writer->divergence.code != ERROR_NONE && error->code != ERROR_NONE;
    workers_post(writer->options->workers, &job->task);
}

/* The next job if it is an append, without waiting. */
static struct job *take_append(struct writer *writer)
{
    pthread_mutex_lock(&writer->mutex);
    bool is_append = !list_empty(&writer->jobs) && job_of(writer->jobs.next)->kind == JOB_APPEND;
    struct job *job = is_append ? job_of(list_shift(&writer->jobs)) : NULL;
    pthread_mutex_unlock(&writer->mutex);
    return job;
}

/* A state is saved once for a run of jobs on one stream. */
static bool append(struct writer *writer, struct job *job, const struct append **unsaved, size_t *bytes,
                   struct error *error)
{
    struct db *db = writer->session.db;

    for (size_t i = 0; i < job->append_count; i++) {
        const struct append *part = &job->appends[i];
        *bytes += batch_bytes(part->rows);
        if (writer->journal ? !journal_append(writer->journal, &writer->appender, part->table, part->rows, error)
                            : !appender_write(&writer->appender, db, part->table, part->rows, error))
            return false;
        if (part->table->kind != TABLE_STREAM)
            continue;
        if (*unsaved != NULL && (*unsaved)->table != part->table &&
            !stream_state_save(db, (*unsaved)->table, &(*unsaved)->state, error))
            return false;
        *unsaved = part;
    }
    *bytes += sizeof *job;
    for (size_t i = 0; i < job->marks.count; i++) {
        if (!mark_save(db, &job->marks.items[i], error))
            return false;
    }
    return job->save == NULL || job->save(job, db, bytes, error);
}

static void run_appends(struct writer *writer, struct job *job)
{
    const struct append *unsaved = NULL;
    struct error error;
    struct list taken;
    size_t bytes = 0;
    uint64_t seq = 0;
    bool ok = writer_begin_in_step(writer, &error);

    list_init(&taken);
    do {
        list_append(&taken, &job->task.link);
        ok = ok && append(writer, job, &unsaved, &bytes, &error);
        seq = job->seq;
    } while (bytes < MAX_COMMIT_BYTES && (job = take_append(writer)) != NULL);
    ok = ok && (unsaved == NULL || stream_state_save(writer->session.db, unsaved->table, &unsaved->state, &error)) &&
         commit(writer, seq, &error);
    if (!ok) {
        db_roll_back(writer->session.db);
        if (!writer->options->clustered || writer->divergence.code == ERROR_NONE)
            writer->divergence = error;
        if (writer->options->clustered)
            replica_tell_unapplied(&error);
    }
    while ((job = job_of(list_shift(&taken))) != NULL)
        finish(writer, job, &error);
}

static void run_group(struct writer *writer, struct job *job)
{
    struct session *session = &writer->session;
    struct group *group = job->group;
    struct catalog *committed = catalog_retain(session->catalog);
    uint64_t first_seq = group->commit.seq;
    struct error error;
    bool ok = writer_begin_in_step(writer, &error) && group_run(group, session, writer->before, &error);

    if (ok && group->commit.seq > first_seq && commit(writer, group->commit.seq, &error)) {
        mirror_update(writer->mirror, session->db, session->catalog, &group->commit);
        job->catalog = catalog_retain(session->catalog);
        catalog_release(committed);
    } else {
        db_roll_back(writer->session.db);
        group_fail(group, &error);
        catalog_release(session->catalog);
        session->catalog = committed;
    }
    /* After an I/O error SQLite drops its cache, which changes the version just as another program's commit would. */
    LIST_EACH(link, &group->writes) {
        if (write_of(link)->error.code == ERROR_UNAVAILABLE)
            writer->data_version = 0;
        if (writer->options->clustered)
            replica_tell_unapplied(&write_of(link)->error);
    }
    if (write_of(group->writes.next)->alone &&
        !db_exec(session->db, &writer->divergence,
                 "PRAGMA foreign_keys = ON; PRAGMA legacy_alter_table = OFF; PRAGMA recursive_triggers = OFF"))
        error = writer->divergence;
    finish(writer, job, &error);
}

static void run_recovery(struct writer *writer, struct job *job)
{
    struct error error = {0};

    if (writer_load(writer, &job->group->commit, &error))
        job->catalog = catalog_retain(writer->session.catalog);
    finish(writer, job, &error);
}

static void run_step(struct writer *writer, struct job *job)
{
    struct error error = {0};

    if (job->step(writer, job->store, &error))
        error.code = ERROR_NONE;
    finish(writer, job, &error);
}

/* Of each log that is due, or of all. */
static void checkpoint(struct writer *writer, bool all)
{
    for (size_t i = 0; writer->session.db != NULL && i < COUNT_OF(writer->logs); i++) {
        struct log *log = &writer->logs[i];
        int pages = 0;
        int moved = 0;
        if (!all && !(log->grew && log->bytes >= log->checkpoint_bytes))
            continue;
        db_roll_back(writer->session.db);
        if (sqlite3_wal_checkpoint_v2(writer->session.db->sqlite, log->schema, SQLITE_CHECKPOINT_PASSIVE, &pages,
                                      &moved) == SQLITE_OK &&
            moved == pages)
            log->bytes = 0;
        log->grew = false;
    }
}

/* Runs after the acknowledgements have gone. The log is reused from its start once no reader needs it. */
static void rest(struct writer *writer)
{
    struct error ignored;

    checkpoint(writer, false);
    if (writer->session.db != NULL && writer_begin(writer, &ignored))
        log_room_make(&writer->log_room, writer->session.db, writer->logs[0].bytes, writer->logs[0].checkpoint_bytes);
}

static struct job *wait_for_job(struct writer *writer)
{
    pthread_mutex_lock(&writer->mutex);
    while (list_empty(&writer->jobs) && !writer->stopping)
        pthread_cond_wait(&writer->job_arrived, &writer->mutex);
    struct job *job = job_of(list_shift(&writer->jobs));
    pthread_mutex_unlock(&writer->mutex);
    return job;
}

void *writer_work(void *context)
{
    struct writer *writer = context;

    for (struct job *job; (job = wait_for_job(writer)) != NULL; rest(writer)) {
        if (job->kind == JOB_APPEND) {
            run_appends(writer, job);
        } else if (job->kind == JOB_GROUP) {
            run_group(writer, job);
        } else if (job->kind == JOB_RECOVER) {
            run_recovery(writer, job);
        } else if (job->kind == JOB_REPLICA) {
            run_step(writer, job);
        } else {
            checkpoint(writer, true);
            finish(writer, job, &(struct error){0});
        }
    }
    return NULL;
}

bool writer_is_overtaken(struct writer *writer, struct error *error)
{
    return atomic_load(&writer->overtaken) && !error_set(error, ERROR_UNAVAILABLE, OVERTAKEN_MESSAGE);
}

int64_t writer_log_bytes(struct writer *writer)
{
    return writer->logs[0].bytes + writer->logs[1].bytes;
}

void writer_queue(struct writer *writer, struct job *job)
{
    pthread_mutex_lock(&writer->mutex);
    list_append(&writer->jobs, &job->task.link);
    pthread_mutex_unlock(&writer->mutex);
}

void writer_wake(struct writer *writer)
{
    pthread_cond_signal(&writer->job_arrived);
}

void writer_submit(struct writer *writer, struct job *job)
{
    writer_queue(writer, job);
    writer_wake(writer);
}
