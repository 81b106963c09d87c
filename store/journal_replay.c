/* Makes the changes that transcripts tell of; journal.h has the contract. */
#include "store/journal.h"
#include "store/journal_format.h"

#include <stdlib.h>

static bool damaged(struct error *error)
{
    return error_set(error, ERROR_INVALID, "a commit in the cluster's log is damaged, or does not fit this file");
}

/* NULL if there is no NUL. */
static const char *take_string(struct text *bytes)
{
    const char *string = bytes->bytes;
    size_t size = strnlen(string, bytes->size) + 1;

    if (size > bytes->size)
        return NULL;
    *bytes = (struct text){string + size, bytes->size - size};
    return string;
}

static bool create(struct db *db, const char *schema, const char *name, const char *sql, struct error *error)
{
    static const char *const nouns[] = {"CREATE TABLE ",        "CREATE VIRTUAL TABLE ", "CREATE INDEX ",
                                        "CREATE UNIQUE INDEX ", "CREATE VIEW ",          "CREATE TRIGGER "};

    if (text_starts_with(text_of(name), "sqlite_stat"))
        return db_exec(db, error, "ANALYZE \"%w\".sqlite_schema", schema);
    for (size_t i = 0; i < COUNT_OF(nouns); i++) {
        if (text_starts_with(text_of(sql), nouns[i]))
            return db_exec(db, error, "%s\"%w\".%s", nouns[i], schema, sql + strlen(nouns[i]));
    }
    return damaged(error);
}

enum pass { PASS_DROP, PASS_CREATE_UNINDEXED, PASS_CREATE };

/* Drops, or creates, each object of `list` that `other` lacks. Stops after a virtual table, which has its own. */
static bool change_objects(struct db *db, const char *schema, struct text list, struct text other, enum pass pass,
                           bool *again, struct error *error)
{
    bool drops = pass == PASS_DROP;

    while (list.size > 0 && !*again) {
        const char *type = take_string(&list);
        const char *name = take_string(&list);
        const char *sql = take_string(&list);
        if (sql == NULL || !text_in(text_of(type), "table index view trigger"))
            return damaged(error);
        if (journal_lists(other, sql) || (pass == PASS_CREATE_UNINDEXED && strcmp(type, "index") == 0))
            continue;
        if (!(drops ? db_exec(db, error, "DROP %s IF EXISTS \"%w\".\"%w\"", type, schema, name)
                    : create(db, schema, name, sql, error)))
            return false;
        *again = text_starts_with(text_of(sql), "CREATE VIRTUAL") || (drops && strcmp(type, "table") == 0) ||
                 (drops && strcmp(type, "view") == 0) || text_starts_with(text_of(name), "sqlite_stat");
    }
    return true;
}

static bool replay_schema(struct session *session, const char *schema, struct text wanted, enum pass pass,
                          struct error *error)
{
    struct db *db = session->db;
    struct buffer held = {0};
    bool ok = wanted.size == 0 || wanted.bytes[wanted.size - 1] == '\0' || damaged(error);
    bool again = true;
    size_t rounds = 0;

    for (size_t round = 0; ok && again; round++) {
        again = false;
        buffer_clear(&held);
        ok = journal_list_objects(db, schema, &held, error);
        rounds = rounds ? rounds : 1 + (held.size + wanted.size) / 16; /* more than there are objects */
        ok = ok && (round <= rounds || damaged(error)) &&
             change_objects(db, schema, buffer_text(&held), wanted, PASS_DROP, &again, error) &&
             change_objects(db, schema, wanted, buffer_text(&held), pass, &again, error);
    }
    buffer_free(&held);
    return ok && (pass != PASS_CREATE || strcmp(schema, "main") == 0 || session_refresh(session, error));
}

static bool replay_rows(struct db *db, bool inserts, const char *schema, const char *name, const struct batch *rows,
                        struct error *error)
{
    struct journal_shape shape;
    struct buffer marks = {0};
    sqlite3_stmt *statement = NULL;
    bool ok =
        journal_shape_load(&shape, db, schema, name, error) &&
        ((shape.exists && rows->column_count == (inserts ? shape.column_count : shape.key_count)) || damaged(error));

    for (uint32_t i = 1; i < shape.column_count + shape.has_rowid; i++)
        buffer_append_string(&marks, ",?");
    ok = ok && (buffer_string(&marks) != NULL || error_no_memory(error));
    if (ok && inserts)
        statement = db_prepare(db, error, "REPLACE INTO \"%w\".\"%w\" (%s) VALUES (?%s)", schema, name,
                               shape.columns.bytes, buffer_string(&marks));
    else if (ok)
        statement = db_prepare(db, error, "DELETE FROM \"%w\".\"%w\" WHERE %s", schema, name, shape.identity.bytes);
    ok = statement != NULL;
    for (uint32_t row = 0; ok && row < rows->row_count; row++)
        ok = journal_bind(db, statement, rows, row, error) && db_finish(db, statement, error);
    sqlite3_finalize(statement);
    buffer_free(&marks);
    journal_shape_free(&shape);
    return ok;
}

static bool replay_record(struct session *session, struct appender *appender, int kind, struct text body,
                          struct error *error)
{
    struct db *db = session->db;
    const char *schema = take_string(&body);
    int64_t fields[2];

    if (schema == NULL || kind < JOURNAL_SCHEMA || kind > JOURNAL_APPEND)
        return damaged(error);
    if (kind <= JOURNAL_INDEXES)
        return replay_schema(session, schema, body, kind == JOURNAL_SCHEMA ? PASS_CREATE_UNINDEXED : PASS_CREATE,
                             error);
    if (kind == JOURNAL_HEADER && body.size == sizeof fields) {
        memcpy(fields, body.bytes, sizeof fields);
        return db_exec(db, error, "PRAGMA main.user_version = %lld; PRAGMA main.application_id = %lld",
                       (long long)fields[0], (long long)fields[1]);
    }
    const char *name = take_string(&body);
    if (name == NULL || kind == JOURNAL_HEADER)
        return damaged(error);
    if (kind == JOURNAL_CLEAR && strcmp(name, "sqlite_sequence") == 0) /* only such a table brings it about */
        return (sqlite3_table_column_metadata(db->sqlite, "main", name, 0, 0, 0, 0, 0, 0) == SQLITE_OK ||
                db_exec(db, error,
                        "CREATE TABLE weir_counted (id INTEGER PRIMARY KEY AUTOINCREMENT);"
                        "DROP TABLE weir_counted")) &&
               db_exec(db, error, "DELETE FROM main.sqlite_sequence");
    if (kind == JOURNAL_CLEAR)
        return session_reshape(session, name, error) && db_exec(db, error, "DELETE FROM \"%w\".\"%w\"", schema, name);
    struct table *table = catalog_find(session->catalog, text_of(name));
    struct batch *rows = journal_unpack(body, error);
    bool ok = rows != NULL;
    if (ok && kind == JOURNAL_APPEND)
        ok = ((table != NULL && table->kind == TABLE_STREAM && table->column_count == rows->column_count) ||
              damaged(error)) &&
             appender_write(appender, db, table, rows, error);
    else if (ok)
        ok = replay_rows(db, kind == JOURNAL_INSERT, schema, name, rows, error);
    batch_release(rows);
    return ok;
}

static bool replay(struct session *session, struct appender *appender, struct transcript *transcript,
                   struct error *error)
{
    struct text bytes;
    uint32_t size = 0;

    for (uint64_t at = 0; at < transcript_size(transcript); at += 1 + sizeof size + size) {
        if (!transcript_read(transcript, at, 1 + sizeof size, &bytes, error))
            return false;
        int kind = (uint8_t)bytes.bytes[0];
        memcpy(&size, bytes.bytes + 1, sizeof size);
        if (!transcript_read(transcript, at + 1 + sizeof size, size, &bytes, error) ||
            !replay_record(session, appender, kind, bytes, error))
            return false;
    }
    return true;
}

static bool enforce_rules(struct db *db, int on, struct error *error)
{
    sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_ENABLE_TRIGGER, on, NULL);
    sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_ENABLE_FKEY, on, NULL);
    sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_DEFENSIVE, on, NULL);
    return db_exec(db, error, "PRAGMA ignore_check_constraints = %d", !on);
}

static bool collect(struct session *session, struct db *before, struct group *group, struct error *error)
{
    const struct capture *capture = &session->capture;

    group->commit.schema_changed = session->schema_touched;
    group->commit.changes = group->changes = calloc(capture->count + 1, sizeof *group->changes);
    if (group->changes == NULL)
        return error_no_memory(error);
    for (size_t i = 0; i < capture->count; i++) {
        const struct touched *touched = capture->tables[i];
        group->commit.accounts_changed |= text_starts_with(text_of(touched->name), "weir_user") ||
                                          text_starts_with(text_of(touched->name), "weir_cred");
        if (touched->table != NULL)
            group->changes[group->commit.change_count++] = (struct change){
                table_retain(touched->table), touched->reshaped_by ? NULL : capture_rows(capture, touched, before)};
    }
    return !session_lost(session) || error_set(error, ERROR_UNAVAILABLE, "the changed rows could not be read back");
}

bool journal_replay(struct session *session, struct db *before, struct appender *appender,
                    struct transcript *const *transcripts, size_t count, struct group *group, struct error *error)
{
    session->schema_touched = false;
    session->write_number++;
    capture_start(&session->capture, session->catalog);
    bool ok = enforce_rules(session->db, 0, error);
    for (size_t i = 0; ok && i < count; i++)
        ok = replay(session, appender, transcripts[i], error);
    if (ok && session->capture.fault.code != ERROR_NONE) {
        *error = session->capture.fault;
        ok = false;
    }
    ok = enforce_rules(session->db, 1, ok ? error : &(struct error){0}) && ok && collect(session, before, group, error);
    capture_stop(&session->capture);
    return ok;
}
