#include "store/writer.h"

#include "base/bounds.h"
#include "store/appender.h"
#include "store/file.h"
#include "store/system_tables.h"
#include "store/transient.h"

#include <pthread.h>
#include <stdlib.h>

/* A commit takes what is queued, but no more than this, so that acknowledgements keep coming. */
#define MAX_COMMIT_BYTES (6 * MIB)
#define OVERTAKEN_MESSAGE "another program has written the data file"
#define CHECKPOINT_BYTES (32 * MIB)
#define TRANSIENT_CHECKPOINT_BYTES MIB
#define KEPT_LOG_BYTES (64 * MIB)

struct writer {
    struct session session;
    struct db *before;
    struct appender appender;
    struct mirror *mirror;
    struct workers *workers;
    struct log {
        const char *schema;
        int64_t page_bytes, checkpoint_bytes;
        _Atomic int64_t bytes;
        bool grew; /* since the last checkpoint */
    } logs[2];
    int64_t data_version;  /* changes when another connection commits; 0 when it is not known */
    atomic_bool overtaken; /* one has */
    struct error divergence;

    pthread_t thread;
    bool started;
    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t job_arrived;
    struct list jobs;
    bool stopping;
};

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

static int note_log_size(void *context, sqlite3 *sqlite, const char *schema, int pages)
{
    struct log *log = &((struct writer *)context)->logs[strcmp(schema, "main") != 0];

    (void)sqlite;
    log->bytes = pages * log->page_bytes;
    log->grew = true;
    return SQLITE_OK;
}

/* Takes the write lock unless it is held. */
static bool begin(struct writer *writer, struct error *error)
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

/* Fails while memory and the file differ. */
static bool begin_in_step(struct writer *writer, struct error *error)
{
    if (writer->divergence.code == ERROR_NONE && !begin(writer, error))
        return false;
    *error = writer->divergence;
    return error->code == ERROR_NONE;
}

static bool commit(struct writer *writer, uint64_t seq, struct error *error)
{
    if (session_lost(&writer->session))
        return error_set(error, ERROR_UNAVAILABLE, "the transaction was rolled back");
    if (writer->session.db->doomed)
        return error_no_memory(error);
    if (!file_write_seq(writer->session.db, seq, error))
        return false;
    bool ok = db_exec_cached(writer->session.db, "COMMIT", error);
    if (!ok && writer->session.db->has_transient) /* the first of the two databases may have committed */
        writer->divergence = *error;
    return ok;
}

static void finish(struct writer *writer, struct job *job, const struct error *error)
{
    job->error = *error;
    job->diverged = writer->divergence.code != ERROR_NONE && error->code != ERROR_NONE;
    workers_post(writer->workers, &job->task);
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
        if (!appender_write(&writer->appender, db, part->table, part->rows, error))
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
    bool ok = begin_in_step(writer, &error);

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
        writer->divergence = error;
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
    bool ok = begin_in_step(writer, &error) && group_run(group, session, writer->before, &error);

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
    }
    if (write_of(group->writes.next)->alone &&
        !db_exec(session->db, &writer->divergence,
                 "PRAGMA foreign_keys = ON; PRAGMA legacy_alter_table = OFF; PRAGMA recursive_triggers = OFF"))
        error = writer->divergence;
    finish(writer, job, &error);
}

/* Makes the session's catalog and memory what the file holds. */
static bool load(struct writer *writer, struct commit *loaded, struct error *error)
{
    struct session *session = &writer->session;
    uint64_t stored_seq = 0;

    db_roll_back(writer->session.db);
    appender_clear(&writer->appender);
    bool ok = db_exec(session->db, error, "PRAGMA foreign_keys = ON") &&
              file_begin_read(session->db, &stored_seq, error) &&
              db_query_integer(session->db, &writer->data_version, error, "PRAGMA data_version") &&
              session_refresh(session, error);
    capture_stop(&session->capture);
    db_roll_back(writer->session.db);
    for (size_t i = 0; ok && i < session->catalog->count; i++) {
        const struct table *table = session->catalog->tables[i];
        ok = table->kind != TABLE_STREAM || stream_state_reconcile(session->db, table, error);
    }
    if (!ok || !transient_mark(session->db, stored_seq, error))
        return false;
    *loaded = (struct commit){.seq = MAX(loaded->seq, stored_seq), .schema_changed = true, .rewound = true};
    mirror_update(writer->mirror, session->db, session->catalog, loaded);
    writer->divergence.code = ERROR_NONE;
    atomic_store(&writer->overtaken, false);
    return true;
}

static void run_recovery(struct writer *writer, struct job *job)
{
    struct error error = {0};

    if (load(writer, &job->group->commit, &error))
        job->catalog = catalog_retain(writer->session.catalog);
    finish(writer, job, &error);
}

/* Of each log that is due, or of all. */
static void checkpoint(struct writer *writer, bool all)
{
    for (size_t i = 0; i < COUNT_OF(writer->logs); i++) {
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
    begin(writer, &ignored);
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

static void *work(void *context)
{
    struct writer *writer = context;

    for (struct job *job; (job = wait_for_job(writer)) != NULL; rest(writer)) {
        if (job->kind == JOB_APPEND) {
            run_appends(writer, job);
        } else if (job->kind == JOB_GROUP) {
            run_group(writer, job);
        } else if (job->kind == JOB_RECOVER) {
            run_recovery(writer, job);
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

void writer_submit(struct writer *writer, struct job *job)
{
    pthread_mutex_lock(&writer->mutex);
    list_append(&writer->jobs, &job->task.link);
    pthread_cond_signal(&writer->job_arrived);
    pthread_mutex_unlock(&writer->mutex);
}

static bool connect_writer(struct writer *writer, const char *path, const struct clock *clock, struct census *census,
                           struct error *error)
{
    struct db *db = file_open_writer(path, clock, error);
    const struct heap_vfs *heap = mirror_heap(writer->mirror);

    if (db == NULL || !session_init(&writer->session, db, error))
        return false;
    sqlite3_wal_hook(db->sqlite, note_log_size, writer); /* in place of SQLite's own checkpoints */
    return transient_restore(db, heap, error) && transient_attach(db, heap, error) &&
           db_exec(db, error, "PRAGMA main.journal_size_limit = %lld", (long long)KEPT_LOG_BYTES) &&
           db_query_integer(db, &writer->logs[0].page_bytes, error, "PRAGMA main.page_size") &&
           db_query_integer(db, &writer->logs[1].page_bytes, error, "PRAGMA " TRANSIENT_SCHEMA ".page_size") &&
           system_tables_add(db, writer->mirror, census, error) &&
           (writer->before = db_open(path, DB_READER, clock, error)) != NULL &&
           transient_attach(writer->before, heap, error);
}

/* Loading leaves to the disk what it cannot read, but a file that is known to be damaged is not served at all. */
static bool check_undamaged(const struct writer *writer, struct error *error)
{
    if (!writer->session.db->damaged)
        return true;
    error_set(error, ERROR_UNAVAILABLE, "the file is damaged");
    return error_hint(error, DAMAGE_HINT);
}

struct writer *writer_open(const char *path, const struct clock *clock, struct mirror *mirror, struct census *census,
                           struct workers *workers, struct catalog **catalog, uint64_t *seq, struct error *error)
{
    struct writer *writer = calloc(1, sizeof *writer);
    struct commit loaded = {0};

    if (writer == NULL) {
        error_no_memory(error);
        return NULL;
    }
    writer->logs[0] = (struct log){"main", .checkpoint_bytes = CHECKPOINT_BYTES};
    writer->logs[1] = (struct log){TRANSIENT_SCHEMA, .checkpoint_bytes = TRANSIENT_CHECKPOINT_BYTES};
    writer->mirror = mirror;
    writer->workers = workers;
    list_init(&writer->jobs);
    pthread_mutex_init(&writer->mutex, NULL);
    pthread_cond_init(&writer->job_arrived, NULL);
    if (connect_writer(writer, path, clock, census, error) && load(writer, &loaded, error) &&
        check_undamaged(writer, error) && begin(writer, error)) {
        *seq = loaded.seq;
        *catalog = catalog_retain(writer->session.catalog);
        writer->started = pthread_create(&writer->thread, NULL, work, writer) == 0;
        if (writer->started)
            return writer;
        error_set(error, ERROR_UNAVAILABLE, "cannot start the writer's thread");
    }
    writer_close(writer);
    return NULL;
}

void writer_close(struct writer *writer)
{
    if (writer == NULL)
        return;
    pthread_mutex_lock(&writer->mutex);
    writer->stopping = true;
    pthread_cond_signal(&writer->job_arrived);
    pthread_mutex_unlock(&writer->mutex);
    if (writer->started)
        pthread_join(writer->thread, NULL);
    appender_clear(&writer->appender);
    catalog_release(writer->session.catalog);
    db_close(writer->before);
    if (writer->session.db != NULL)
        db_roll_back(writer->session.db);
    db_close(writer->session.db);
    pthread_cond_destroy(&writer->job_arrived);
    pthread_mutex_destroy(&writer->mutex);
    free(writer);
}
