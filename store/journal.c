#include "base/bounds.h"
#include "store/journal_internal.h"

#include <stdlib.h>

#define KEPT_RECORD_BYTES (4 * MIB)

static const char *const settings[] = JOURNAL_SETTINGS;

static void forget(void *context)
{
    struct journal *journal = context;

    while (journal->count > 0) {
        struct noted *noted = &journal->tables[--journal->count];
        free(noted->name);
        journal_shape_free(&noted->shape);
        batch_release(noted->keys);
    }
    for (size_t i = 0; i < COUNT_OF(journal->schemas); i++) {
        batch_release(journal->schemas[i].changed);
        journal->schemas[i].changed = NULL;
    }
    if (journal->record.capacity > KEPT_RECORD_BYTES)
        buffer_free(&journal->record);
    transcript_truncate(journal->transcript, 0);
    journal->has_writes = journal->finished = false;
    journal->fault.code = ERROR_NONE;
}

/* What the transcript lacks must not reach the file either. Refusing turns the commit into a rollback. */
static int note_commit(void *context)
{
    struct journal *journal = context;
    bool refused = journal->finished && journal->fault.code != ERROR_NONE;

    forget(journal);
    return refused;
}

struct buffer *journal_begin_record(struct journal *journal, enum journal_kind kind, const char *schema,
                                    const char *name)
{
    const uint8_t head[JOURNAL_HEAD_BYTES] = {(uint8_t)kind};

    buffer_clear(&journal->record);
    buffer_append(&journal->record, head, sizeof head);
    buffer_append(&journal->record, schema, strlen(schema) + 1);
    buffer_append(&journal->record, name, strlen(name) + 1);
    return &journal->record;
}

bool journal_end_record(struct journal *journal, struct error *error)
{
    uint32_t size = (uint32_t)(journal->record.size - JOURNAL_HEAD_BYTES);

    if (journal->record.failed)
        return error_no_memory(error);
    memcpy(journal->record.bytes + 1, &size, sizeof size);
    return transcript_append(journal->transcript, buffer_text(&journal->record), error);
}

bool journal_write(struct journal *journal, enum journal_kind kind, const char *schema, const char *name,
                   const void *bytes, size_t size, struct error *error)
{
    buffer_append(journal_begin_record(journal, kind, schema, name), bytes, size);
    return journal_end_record(journal, error);
}

bool journal_write_rows(struct journal *journal, enum journal_kind kind, const char *schema, const char *name,
                        const struct batch *rows, struct error *error)
{
    journal_pack(journal_begin_record(journal, kind, schema, name), rows);
    return journal_end_record(journal, error);
}

bool journal_append(struct journal *journal, struct appender *appender, struct table *table, const struct batch *rows,
                    struct error *error)
{
    struct session *session = journal->session;

    if (table->kind != TABLE_STREAM)
        return appender_write(appender, session->db, table, rows, error);
    capture_listen(&session->capture, false);
    bool ok = appender_write(appender, session->db, table, rows, error);
    capture_listen(&session->capture, true);
    return ok && journal_write_rows(journal, JOURNAL_APPEND, table->schema, table->name, rows, error);
}

static bool read_settings(struct db *db, int64_t *values, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        if (!db_query_integer(db, &values[i], error, "PRAGMA main.%s", settings[i]))
            return false;
    }
    return true;
}

bool journal_note_write(struct journal *journal, struct error *error)
{
    journal->has_writes = journal->has_writes || (read_settings(journal->session->db, journal->settings, error) &&
                                                  journal_schema_recall(journal, &journal->schemas[0], error) &&
                                                  journal_schema_recall(journal, &journal->schemas[1], error));
    return journal->has_writes;
}

static bool write_settings(struct journal *journal, struct error *error)
{
    int64_t values[COUNT_OF(settings)];
    bool ok = read_settings(journal->session->db, values, error);

    for (size_t i = 0; ok && i < COUNT_OF(settings); i++)
        ok = values[i] == journal->settings[i] ||
             journal_write(journal, JOURNAL_SET, "main", settings[i], &values[i], sizeof values[i], error);
    return ok;
}

static bool write_all(struct journal *journal, struct error *error)
{
    struct journal_schema *file = &journal->schemas[0];
    struct journal_schema *heap = &journal->schemas[1];

    if (!journal->has_writes)
        return journal_write_tables(journal, error);
    return journal_schema_write(journal, file, error) && journal_schema_write(journal, heap, error) &&
           journal_write_tables(journal, error) && journal_schema_conclude(journal, file, error) &&
           journal_schema_conclude(journal, heap, error) && write_settings(journal, error) &&
           (!journal->session->schema_touched || journal_write(journal, JOURNAL_REFRESH, "main", "", NULL, 0, error));
}

struct transcript *journal_finish(struct journal *journal, struct error *error)
{
    bool ok = !journal->has_writes || journal_settle(journal, error);

    /* A read that fails for want of memory, or on the disk, rolls everything back, and so empties the journal. */
    journal->finishing = true;
    ok = ok && write_all(journal, error);
    journal->finishing = false;
    journal->finished = true;
    if (session_lost(journal->session)) {
        forget(journal);
        ok = ok && error_set(error, ERROR_UNAVAILABLE, "the changed rows could not be read back");
    }
    if (ok && journal->fault.code != ERROR_NONE) {
        *error = journal->fault;
        return NULL;
    }
    return ok ? journal->transcript : NULL;
}

static void note_rollback(void *context)
{
    if (!((struct journal *)context)->finishing)
        forget(context);
}

struct journal *journal_open(struct session *session, const char *data_path, struct error *error)
{
    struct db *db = session->db;

    if (db->utf16) {
        error_set(error, ERROR_INVALID, "a cluster needs a data file whose text is UTF-8, and this one has UTF-16");
        error_fill_hint(error, "copy it to a new file with .dump in the sqlite3 shell");
        return NULL;
    }
    /* This has statements prepared again, since a DELETE from before the hook would not call it. It also makes virtual
     * tables forget what they knew of their own tables, which a replay changes behind their backs. */
    if (!db_exec(db, error, "PRAGMA writable_schema = RESET"))
        return NULL;
    struct journal *journal = calloc(1, sizeof *journal);
    if (journal == NULL || (journal->transcript = transcript_new(data_path)) == NULL) {
        free(journal);
        error_no_memory(error);
        return NULL;
    }
    journal->session = session;
    journal->schemas[0].name = "main";
    journal->schemas[1].name = TRANSIENT_SCHEMA;
    session->capture.journal = journal;
    capture_listen(&session->capture, true);
    sqlite3_commit_hook(db->sqlite, note_commit, journal);
    sqlite3_rollback_hook(db->sqlite, note_rollback, journal);
    return journal;
}

void journal_close(struct journal *journal)
{
    if (journal == NULL)
        return;
    struct session *session = journal->session;
    session->capture.journal = NULL;
    capture_stop(&session->capture);
    sqlite3_commit_hook(session->db->sqlite, NULL, NULL);
    sqlite3_rollback_hook(session->db->sqlite, NULL, NULL);
    forget(journal);
    for (size_t i = 0; i < COUNT_OF(journal->schemas); i++)
        batch_release(journal->schemas[i].objects);
    transcript_free(journal->transcript);
    buffer_free(&journal->record);
    free(journal->tables);
    free(journal);
}
