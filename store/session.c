#include "store/session.h"

#include "store/journal.h"

static const struct {
    const char *begin, *undo, *end;
} savepoints[] = {
    [SAVEPOINT_WRITE] = {"SAVEPOINT weir_write", "ROLLBACK TO weir_write", "RELEASE weir_write"},
    [SAVEPOINT_BLOCK] = {"SAVEPOINT weir_block", "ROLLBACK TO weir_block", "RELEASE weir_block"},
    [SAVEPOINT_ROW] = {"SAVEPOINT weir_row", "ROLLBACK TO weir_row", "RELEASE weir_row"},
};

static void give_changes(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    const struct session *session = sqlite3_user_data(context);

    (void)count, (void)arguments;
    sqlite3_result_int64(context, session->changes_stale ? session->changes : sqlite3_changes64(session->db->sqlite));
}

static void give_rowid(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    struct session *session = sqlite3_user_data(context);

    (void)count, (void)arguments;
    sqlite3_result_int64(context, session->next_rowid++);
}

bool session_init(struct session *session, struct db *db, struct error *error)
{
    *session = (struct session){.db = db, .capture = {.db = db}};
    return (sqlite3_create_function(db->sqlite, "changes", 0, SQLITE_UTF8 | SQLITE_INNOCUOUS, session, give_changes,
                                    NULL, NULL) == SQLITE_OK &&
            sqlite3_create_function(db->sqlite, "weir_rowid", 0, SQLITE_UTF8 | SQLITE_DIRECTONLY, session, give_rowid,
                                    NULL, NULL) == SQLITE_OK) ||
           db_fail(db, error);
}

static bool adopt_catalog(struct session *session, struct catalog *catalog)
{
    session->schema_touched = true;
    if (catalog == NULL)
        return false;
    capture_start(&session->capture, catalog);
    catalog_release(session->catalog);
    session->catalog = catalog;
    return true;
}

bool session_refresh(struct session *session, struct error *error)
{
    return adopt_catalog(session, catalog_load(session->db, session->catalog, error));
}

bool session_refresh_connectors(struct session *session, struct error *error)
{
    return adopt_catalog(session, catalog_load_same_tables(session->db, session->catalog, error));
}

struct table *session_find_stream(struct session *session, const char *name, struct error *error)
{
    struct table *stream = catalog_find(session->catalog, text_of(name));

    if (stream != NULL && stream->kind == TABLE_STREAM)
        return stream;
    error_set(error, ERROR_INVALID, "a stream cannot have columns named rowid, _rowid_ and oid all at once");
    return NULL;
}

bool session_redefine(struct session *session, const char *name, struct error *error)
{
    struct touched *touched = capture_touch(&session->capture, name);

    if (touched == NULL)
        return error_no_memory(error);
    if (touched->reshaped_by == 0)
        touched->reshaped_by = session->write_number;
    return true;
}

bool session_reshape(struct session *session, const char *name, struct error *error)
{
    if (session->capture.journal != NULL)
        journal_note_remade(session->capture.journal, name);
    return session_redefine(session, name, error);
}

bool session_save_state(struct session *session, const struct table *stream, const struct stream_state *state,
                        struct error *error)
{
    return (capture_touch(&session->capture, stream->name) != NULL || error_no_memory(error)) &&
           stream_state_save(session->db, stream, state, error);
}

bool session_lost(const struct session *session)
{
    return sqlite3_get_autocommit(session->db->sqlite) != 0;
}

bool session_begin(struct session *session, enum savepoint savepoint, struct error *error)
{
    return db_exec_cached(session->db, savepoints[savepoint].begin, error);
}

static void undo(struct session *session, enum savepoint savepoint)
{
    struct error ignored;

    /* The rows before an undone one may still await stream_check, which finds the undone one gone. */
    session->capture.fault.code = ERROR_NONE;
    if (savepoint != SAVEPOINT_ROW)
        capture_undo(&session->capture, savepoint == SAVEPOINT_WRITE ? session->write_number : 0);
    if (session_lost(session))
        return;
    /* What cannot be undone alone takes the transaction with it. */
    if (!db_exec_cached(session->db, savepoints[savepoint].undo, &ignored) ||
        !db_exec_cached(session->db, savepoints[savepoint].end, &ignored) ||
        (session->schema_touched && savepoint != SAVEPOINT_ROW && !session_refresh(session, &ignored)))
        db_roll_back(session->db);
}

bool session_end(struct session *session, enum savepoint savepoint, bool keep, struct error *error)
{
    keep = keep && db_exec_cached(session->db, savepoints[savepoint].end, error);
    if (!keep)
        undo(session, savepoint);
    return keep;
}

bool session_check_deferred(struct session *session, struct error *error)
{
    int unresolved = 0;
    int unused = 0;

    sqlite3_db_status(session->db->sqlite, SQLITE_DBSTATUS_DEFERRED_FKS, &unresolved, &unused, 0);
    return unresolved == 0 || error_set(error, ERROR_CONSTRAINT, "FOREIGN KEY constraint failed");
}
