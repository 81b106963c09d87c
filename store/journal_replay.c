/* Makes the changes that transcripts tell of; journal.h has the contract. */
#include "store/file.h"
#include "store/journal.h"
#include "store/journal_changes.h"
#include "store/journal_format.h"
#include "store/journal_shape.h"

struct record {
    enum journal_kind kind;
    const char *schema, *name;
    struct text rest;
};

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

/* A virtual table is only its row of the schema. Its own tables come and go as any others do. */
static bool replay_virtual(struct db *db, const struct record *record, const char *sql, struct error *error)
{
    if (record->kind == JOURNAL_DROP)
        return file_edit_schema(db, record->schema, error,
                                "DELETE FROM %s.sqlite_schema WHERE type = 'table' AND name = %Q", record->schema,
                                record->name);
    return file_edit_schema(db, record->schema, error, "INSERT INTO %s.sqlite_schema VALUES ('table', %Q, %Q, 0, %Q)",
                            record->schema, record->name, record->name, sql);
}

/* A stored definition may have text in double quotes: ADD COLUMN takes that, and so do other programs. */
static bool create(struct db *db, const char *schema, const char *sql, struct error *error)
{
    size_t size = journal_opening_size(sql);
    bool quoted_text = db_switch(db, SQLITE_DBCONFIG_DQS_DDL, true);
    bool ok = db_exec(db, error, "%.*s%s.%s", (int)size, sql, schema, sql + size);

    db_switch(db, SQLITE_DBCONFIG_DQS_DDL, quoted_text);
    return ok;
}

static bool replay_definition(struct session *session, struct record *record, struct error *error)
{
    struct db *db = session->db;
    const char *type = take_string(&record->rest);
    const char *sql = take_string(&record->rest);

    if (sql == NULL || !text_in(text_of(type), "table index view trigger"))
        return journal_damaged(error);
    if (text_is(text_of(type), "table") && !session_reshape(session, record->name, error))
        return false;
    if (record->kind == JOURNAL_EDIT)
        return file_edit_schema(db, record->schema, error,
                                "UPDATE %s.sqlite_schema SET sql = %Q WHERE type = %Q AND name = %Q", record->schema,
                                sql, type, record->name);
    if (journal_is_virtual(sql))
        return replay_virtual(db, record, sql, error);
    if (record->kind == JOURNAL_DROP)
        return db_exec(db, error, "DROP %s %s.\"%w\"", type, record->schema, record->name);
    if (text_starts_with(text_of(record->name), "sqlite_stat"))
        return db_exec(db, error, "ANALYZE %s.sqlite_schema", record->schema);
    return create(db, record->schema, sql, error);
}

static bool replay_number(struct db *db, const struct record *record, struct error *error)
{
    static const char *const settings[] = JOURNAL_SETTINGS;
    int64_t number = 0;

    if (record->rest.size != sizeof number)
        return journal_damaged(error);
    memcpy(&number, record->rest.bytes, sizeof number);
    for (size_t i = 0; record->kind == JOURNAL_SET && i < COUNT_OF(settings); i++) {
        if (strcmp(record->name, settings[i]) == 0)
            return db_exec(db, error, "PRAGMA main.%s = %lld", settings[i], (long long)number);
    }
    struct batch *objects = journal_list_objects(db, record->schema, error);
    bool ok = objects != NULL && (journal_hash_objects(objects) == (uint64_t)number ||
                                  error_set(error, ERROR_INVALID, "this file's schema differs from the writer's"));
    batch_release(objects);
    return ok;
}

/* The table that brought the counters' table about may be gone again. */
static bool replay_clear(struct session *session, const struct record *record, struct error *error)
{
    struct db *db = session->db;

    if (strcmp(record->name, JOURNAL_COUNTERS) == 0 && !journal_make_counters(db, record->schema, error))
        return false;
    return session_reshape(session, record->name, error) &&
           db_exec(db, error, "DELETE FROM %s.\"%w\"", record->schema, record->name);
}

/* Keys that a collation takes for one each bring their row, so without a rowid a row may come twice. */
static sqlite3_stmt *prepare_insert(struct db *db, const struct record *record, const struct journal_shape *shape,
                                    struct error *error)
{
    struct buffer sql = {0};

    buffer_printf(&sql, "INSERT OR %s INTO %s.", shape->key ? "REPLACE" : "FAIL", record->schema);
    buffer_append_name(&sql, record->name);
    buffer_printf(&sql, " (%s%s%s) VALUES (?", shape->columns.bytes, shape->key ? "" : ",",
                  shape->key ? "" : shape->rowid);
    for (uint32_t i = 1; i < shape->column_count + (shape->key == NULL); i++)
        buffer_append_string(&sql, ",?");
    buffer_append_byte(&sql, ')');
    return db_prepare_built(db, &sql, error);
}

static bool run_for_each(struct db *db, const struct record *record, const struct batch *rows, struct error *error)
{
    bool inserts = record->kind == JOURNAL_INSERT;
    struct journal_shape shape = {0};
    sqlite3_stmt *statement = NULL;

    if (journal_shape_load(&shape, db, record->schema, record->name, error) &&
        (rows->column_count == (inserts ? shape.column_count : shape.key_count) || journal_damaged(error)))
        statement = inserts ? prepare_insert(db, record, &shape, error)
                            : db_prepare(db, error, "DELETE FROM %s.\"%w\" WHERE %s", record->schema, record->name,
                                         shape.identity.bytes);
    bool ok = statement != NULL;
    for (uint32_t row = 0; ok && row < rows->row_count; row++) {
        if (inserts && shape.key == NULL)
            sqlite3_bind_int64(statement, (int)rows->column_count + 1, rows->ids[row]);
        ok = db_bind_row(db, statement, rows, row, error) && db_finish(db, statement, error);
    }
    sqlite3_finalize(statement);
    journal_shape_free(&shape);
    return ok;
}

/* Memory takes over a stream's state only if the stream is among the changes. */
static bool touch_streams(struct session *session, const struct batch *states, struct error *error)
{
    for (uint32_t row = 0; row < states->row_count; row++) {
        struct value name = batch_get(states, row, 0);
        const struct table *stream = name.kind == VALUE_TEXT ? catalog_find(session->catalog, value_bytes(name)) : NULL;
        if (stream != NULL && capture_touch(&session->capture, stream->name) == NULL)
            return error_no_memory(error);
    }
    return true;
}

static bool append(struct journal_changes *changes, struct appender *appender, const char *name, struct batch *rows,
                   struct error *error)
{
    struct session *session = changes->session;
    struct table *stream = catalog_find(session->catalog, text_of(name));

    if (stream == NULL || stream->kind != TABLE_STREAM || stream->column_count != rows->column_count)
        return journal_damaged(error);
    capture_listen(&session->capture, false);
    bool ok = appender_write(appender, session->db, stream, rows, error);
    capture_listen(&session->capture, true);
    return ok && journal_changes_append(changes, stream, rows, error);
}

static bool replay_rows(struct journal_changes *changes, struct appender *appender, const struct record *record,
                        struct error *error)
{
    struct batch *rows = journal_unpack(record->rest, error);
    bool ok = rows != NULL;

    if (ok && record->kind == JOURNAL_APPEND)
        ok = append(changes, appender, record->name, rows, error);
    else if (ok)
        ok = run_for_each(changes->session->db, record, rows, error) &&
             (strcmp(record->name, "weir_stream_states") != 0 || touch_streams(changes->session, rows, error));
    batch_release(rows);
    return ok;
}

static bool replay_record(struct journal_changes *changes, struct appender *appender, struct record *record,
                          struct error *error)
{
    record->schema = take_string(&record->rest);
    record->name = take_string(&record->rest);
    if (record->name == NULL || !text_in(text_of(record->schema), "main " TRANSIENT_SCHEMA))
        return journal_damaged(error);
    switch (record->kind) {
    case JOURNAL_DROP:
    case JOURNAL_EDIT:
    case JOURNAL_CREATE:
        return replay_definition(changes->session, record, error);
    case JOURNAL_CHECK:
    case JOURNAL_SET:
        return replay_number(changes->session->db, record, error);
    case JOURNAL_REFRESH:
        return session_refresh(changes->session, error);
    case JOURNAL_CLEAR:
        return replay_clear(changes->session, record, error);
    case JOURNAL_DELETE:
    case JOURNAL_INSERT:
    case JOURNAL_APPEND:
        return replay_rows(changes, appender, record, error);
    default:
        error_set(error, ERROR_INVALID, "a commit in the cluster's log is of a kind that this version does not know");
        return error_hint(error, "run the same version of Weir on every node");
    }
}

static bool replay(struct journal_changes *changes, struct appender *appender, struct transcript *transcript,
                   struct error *error)
{
    struct text head;
    uint32_t size = 0;

    for (uint64_t at = 0; at < transcript_size(transcript); at += JOURNAL_HEAD_BYTES + size) {
        if (!transcript_read(transcript, at, JOURNAL_HEAD_BYTES, &head, error))
            return false;
        struct record record = {.kind = (uint8_t)head.bytes[0]};
        memcpy(&size, head.bytes + 1, sizeof size);
        if (!transcript_read(transcript, at + JOURNAL_HEAD_BYTES, size, &record.rest, error) ||
            !replay_record(changes, appender, &record, error))
            return false;
    }
    return true;
}

/* Unlike their pragmas, these switches work inside a transaction. */
static bool enforce_rules(struct db *db, int on, struct error *error)
{
    sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_ENABLE_TRIGGER, on, NULL);
    sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_ENABLE_FKEY, on, NULL);
    sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_DEFENSIVE, on, NULL);
    return db_exec(db, error, "PRAGMA ignore_check_constraints = %d", !on);
}

bool journal_replay(struct session *session, struct db *before, struct appender *appender,
                    struct transcript *const *transcripts, size_t count, struct group *group, struct error *error)
{
    struct journal_changes changes = {.session = session};
    struct error ignored;

    journal_changes_start(&changes);
    bool ok = enforce_rules(session->db, 0, error);
    for (size_t i = 0; ok && i < count; i++)
        ok = replay(&changes, appender, transcripts[i], error);
    ok = enforce_rules(session->db, 1, ok ? error : &ignored) && ok &&
         journal_changes_collect(&changes, before, group, error);
    journal_changes_stop(&changes);
    return ok;
}
