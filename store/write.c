#include "store/write.h"

#include "store/file.h"
#include "store/journal.h"
#include "store/transient.h"

#include <stdlib.h>

/* Foreign keys can be switched, and the file vacuumed, only outside a transaction. */
static bool prepare_alone(const struct write *write, struct session *session, struct error *error)
{
    struct journal *journal = session->capture.journal;

    if (!write->without_foreign_keys && !write->vacuums)
        return true;
    if (write->vacuums && journal != NULL) {
        session->schema_touched = true;
        return db_exec(session->db, error, "ROLLBACK") && journal_vacuum(session->db, error) &&
               db_exec(session->db, error, "BEGIN IMMEDIATE");
    }
    if (!db_exec(session->db, error, "ROLLBACK") ||
        !(write->vacuums ? file_vacuum(session->db, error)
                         : db_exec(session->db, error, "PRAGMA foreign_keys = OFF")) ||
        !db_exec(session->db, error, "BEGIN IMMEDIATE"))
        return false;
    /* Vacuuming may renumber the rows of a table that has neither an index nor an INTEGER PRIMARY KEY. */
    for (size_t i = 0; write->vacuums && i < session->catalog->count; i++) {
        const struct table *table = session->catalog->tables[i];
        if (table->kind == TABLE_PLAIN && table->key_count == 0 && !session_reshape(session, table->name, error))
            return false;
    }
    return true;
}

static void run_write(struct write *write, struct session *session)
{
    struct error error = {0};

    session->write_number++;
    write->retry = false;
    write->start_ordinal = session->ordinal;
    bool ok = prepare_alone(write, session, &error) &&
              (session->capture.journal == NULL || journal_note_write(session->capture.journal, &error)) &&
              session_begin(session, SAVEPOINT_WRITE, &error);
    if (ok) {
        ok = write->run(write, session, &error) && session_check_deferred(session, &error);
        ok = session_end(session, SAVEPOINT_WRITE, ok, &error);
    }
    write->end_ordinal = session->ordinal;
    if (!ok && !(write->retry && session_lost(session)))
        write->error = error;
}

/* Leaves for the next group the writes after `culprit`, and that one too if it is to be tried again, provided that some
 * earlier write has work to redo. So no write is run more than twice for the sake of others. */
static void postpone_rest(struct group *group, struct list *culprit)
{
    struct list *earlier = group->writes.next;

    while (earlier != culprit && write_of(earlier)->error.code != ERROR_NONE)
        earlier = earlier->next;
    struct list *last_kept = write_of(culprit)->error.code == ERROR_NONE ? culprit->previous : culprit;
    while (earlier != culprit && group->writes.previous != last_kept) {
        struct list *link = group->writes.previous;
        list_remove(link);
        list_prepend(&group->postponed, link);
    }
}

/* When a write takes the whole transaction with it, the earlier ones run again without it. */
static bool run_writes(struct group *group, struct session *session, struct error *error)
{
    uint64_t first_seq = group->commit.seq;

    for (struct list *link = group->writes.next; link != &group->writes;) {
        write_of(link)->seq = group->commit.seq + 1;
        if (write_of(link)->error.code == ERROR_NONE)
            run_write(write_of(link), session);
        group->commit.seq += write_of(link)->error.code == ERROR_NONE;
        if (!session_lost(session)) {
            link = link->next;
            continue;
        }
        postpone_rest(group, link);
        group->commit.seq = first_seq;
        capture_stop(&session->capture);
        capture_start(&session->capture, session->catalog);
        if (!db_exec_cached(session->db, "BEGIN IMMEDIATE", error) ||
            (session->schema_touched && !session_refresh(session, error)))
            return false;
        link = group->writes.next;
    }
    return true;
}

static bool count_rows(struct db *db, const struct change *change, struct error *error)
{
    struct stream_state state;

    if (change->table->kind != TABLE_STREAM || (change->rows != NULL && change->rows->row_count == 0))
        return true;
    if (!stream_state_load(db, change->table, &state, error))
        return false;
    if (change->rows != NULL)
        stream_state_count(&state, change->rows);
    return (change->rows != NULL || stream_state_recount(db, change->table, &state, error)) &&
           stream_state_save(db, change->table, &state, error);
}

static bool collect_changes(struct group *group, struct session *session, struct db *before, struct error *error)
{
    const struct capture *capture = &session->capture;
    size_t count = capture->count; /* saving a state touches one more table */

    group->commit.changes = group->changes = calloc(count + 1, sizeof *group->changes);
    if (group->changes == NULL)
        return error_no_memory(error);
    for (size_t i = 0; i < count; i++) {
        const struct touched *touched = capture->tables[i];
        if (touched->table == NULL)
            continue;
        struct change *change = &group->changes[group->commit.change_count++];
        change->table = table_retain(touched->table);
        if (touched->reshaped_by == 0 || change->table->kind == TABLE_STREAM)
            change->rows = capture_rows(capture, touched, before);
        if (session_lost(session)) /* a read that fails for want of memory, or on the disk, rolls everything back */
            return error_set(error, ERROR_UNAVAILABLE, "the changed rows could not be read back");
        if (!count_rows(session->db, change, error))
            return false;
        if (touched->reshaped_by != 0) {
            batch_release(change->rows);
            change->rows = NULL;
        }
    }
    return true;
}

bool group_run(struct group *group, struct session *session, struct db *before, struct error *error)
{
    uint64_t first_seq = group->commit.seq;

    session->schema_touched = false;
    session->flow_hooks = group->flow_hooks;
    session->connector_hooks = group->connector_hooks;
    session->ordinal = group->ordinal;
    capture_start(&session->capture, session->catalog);
    bool ok = run_writes(group, session, error);
    group->commit.schema_changed = session->schema_touched;
    ok = ok &&
         (group->commit.seq == first_seq || (collect_changes(group, session, before, error) &&
                                             (!session->schema_touched || transient_save_schema(session->db, error))));
    /* The file knows best which marks were undone. */
    ok = ok && (session->ordinal == group->ordinal ||
                marks_load(&group->marks, session->db, session->catalog, group->ordinal, error));
    group->ordinal = session->ordinal;
    capture_stop(&session->capture);
    return ok;
}

void group_clear(struct group *group)
{
    for (size_t i = 0; i < group->commit.change_count; i++) {
        table_release(group->changes[i].table);
        batch_release(group->changes[i].rows);
    }
    free(group->changes);
    group->changes = NULL;
    marks_free(&group->marks);
    group->commit = (struct commit){0};
}

void group_fail(struct group *group, const struct error *error)
{
    LIST_EACH(link, &group->writes) {
        if (write_of(link)->error.code == ERROR_NONE)
            write_of(link)->error = *error;
    }
    group_clear(group);
}
