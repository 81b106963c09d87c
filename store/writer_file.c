/* Opening, loading and closing the writer's file. */
#include "store/file.h"
#include "store/journal.h"
#include "store/replica_place.h"
#include "store/system_tables.h"
#include "store/transient.h"
#include "store/writer_state.h"

#include <stdlib.h>

#define CHECKPOINT_BYTES (32 * MIB)
#define TRANSIENT_CHECKPOINT_BYTES MIB
#define KEPT_LOG_BYTES (64 * MIB)

static int note_log_size(void *context, sqlite3 *sqlite, const char *schema, int pages)
{
    struct log *log = &((struct writer *)context)->logs[strcmp(schema, "main") != 0];

    (void)sqlite;
    log->bytes = pages * log->page_bytes;
    log->grew = true;
    return SQLITE_OK;
}

/* A state that needs it shows that another program has added rows. */
static bool reconcile_streams(struct writer *writer, struct error *error)
{
    struct session *session = &writer->session;
    int64_t changes = sqlite3_total_changes64(session->db->sqlite);

    for (size_t i = 0; i < session->catalog->count; i++) {
        const struct table *table = session->catalog->tables[i];
        if (table->kind == TABLE_STREAM && !stream_state_reconcile(session->db, table, error))
            return false;
    }
    return writer->disowned || changes == sqlite3_total_changes64(session->db->sqlite) ||
           place_forget(session->db, error);
}

static bool load_place(struct writer *writer, struct error *error)
{
    enum file_standing standing = FILE_ALONE;
    struct log_place place;

    if (!place_read(writer->session.db, &standing, &place, error))
        return false;
    pthread_mutex_lock(&writer->mutex);
    writer->standing = standing;
    writer->place = place;
    pthread_mutex_unlock(&writer->mutex);
    return true;
}

bool writer_load(struct writer *writer, struct commit *loaded, struct error *error)
{
    struct session *session = &writer->session;
    bool clustered = writer->options->clustered;
    uint64_t stored_seq = 0;

    db_roll_back(writer->session.db);
    appender_clear(&writer->appender);
    bool ok = db_exec(session->db, error, "PRAGMA foreign_keys = ON") &&
              file_begin_read(session->db, &stored_seq, error) &&
              db_query_integer(session->db, &writer->data_version, error, "PRAGMA data_version") &&
              session_refresh(session, error);
    capture_stop(&session->capture);
    db_roll_back(writer->session.db);
    if (!ok || !reconcile_streams(writer, error) || !transient_mark(session->db, stored_seq, error) ||
        (clustered && !load_place(writer, error)))
        return false;
    /* In a cluster, the numbers of commits that were taken back go to the next writer's. */
    *loaded = (struct commit){
        .seq = clustered ? stored_seq : MAX(loaded->seq, stored_seq), .schema_changed = true, .rewound = true};
    mirror_update(writer->mirror, session->db, session->catalog, loaded);
    writer->divergence.code = ERROR_NONE;
    atomic_store(&writer->overtaken, false);
    return true;
}

bool writer_connect(struct writer *writer, struct error *error)
{
    const struct store_options *options = writer->options;
    struct db *db = file_open_writer(options->path, options->clock, error);
    const struct heap_vfs *heap = mirror_heap(writer->mirror);

    if (db == NULL || !session_init(&writer->session, db, error))
        return false;
    sqlite3_wal_hook(db->sqlite, note_log_size, writer); /* in place of SQLite's own checkpoints */
    return transient_restore(db, heap, error) && (options->clustered || transient_note_emptied(db, error)) &&
           transient_attach(db, heap, error) &&
           db_exec(db, error, "PRAGMA main.journal_size_limit = %lld", (long long)KEPT_LOG_BYTES) &&
           db_query_integer(db, &writer->logs[0].page_bytes, error, "PRAGMA main.page_size") &&
           db_query_integer(db, &writer->logs[1].page_bytes, error, "PRAGMA " TRANSIENT_SCHEMA ".page_size") &&
           system_tables_add(db, writer->mirror, writer->census, error) &&
           (writer->before = db_open(options->path, DB_READER, options->clock, error)) != NULL &&
           transient_attach(writer->before, heap, error);
}

void writer_disconnect(struct writer *writer)
{
    if (writer->session.db != NULL)
        db_roll_back(writer->session.db);
    journal_close(writer->journal);
    appender_clear(&writer->appender);
    catalog_release(writer->session.catalog);
    db_close(writer->before);
    db_close(writer->session.db);
    writer->journal = NULL;
    writer->before = NULL;
    writer->session = (struct session){0};
    for (size_t i = 0; i < COUNT_OF(writer->logs); i++)
        writer->logs[i].bytes = 0;
    writer->log_room = (struct log_room){0};
}

/* Loading leaves to the disk what it cannot read, but a file that is known to be damaged is not served at all. */
static bool check_undamaged(const struct writer *writer, struct error *error)
{
    if (!writer->session.db->damaged)
        return true;
    error_set(error, ERROR_UNAVAILABLE, "the file is damaged");
    return error_hint(error, DAMAGE_HINT);
}

struct writer *writer_open(const struct store_options *options, struct mirror *mirror, struct census *census,
                           struct catalog **catalog, uint64_t *seq, struct error *error)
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
    writer->census = census;
    writer->options = options;
    list_init(&writer->jobs);
    pthread_mutex_init(&writer->mutex, NULL);
    pthread_cond_init(&writer->job_arrived, NULL);
    if (writer_connect(writer, error) && writer_load(writer, &loaded, error) && check_undamaged(writer, error) &&
        writer_begin(writer, error)) {
        *seq = loaded.seq;
        *catalog = catalog_retain(writer->session.catalog);
        writer->started = pthread_create(&writer->thread, NULL, writer_work, writer) == 0;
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
    writer_disconnect(writer);
    pthread_cond_destroy(&writer->job_arrived);
    pthread_mutex_destroy(&writer->mutex);
    free(writer);
}
