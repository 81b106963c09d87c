/* A transcript tells the state that a transaction ends in, never its steps: the touched keys are read back at the end,
 * and a table whose definition changed is sent whole. So work that was undone needs no care. */
#include "store/journal.h"

#include "base/bounds.h"
#include "store/journal_format.h"

#include <math.h>
#include <stdlib.h>

#define RECORD_BYTES MIB
#define MAX_KEY_BYTES (32 * MIB) /* for each table; past it the table is sent whole */

static const char *const schemas[] = {"main", TRANSIENT_SCHEMA};

struct noted {
    char *name;
    const char *schema;
    struct journal_shape shape;
    struct batch *keys; /* NULL when the table goes whole */
};

struct journal {
    struct session *session;
    struct transcript *transcript;
    struct buffer record;
    struct noted *tables;
    size_t count, capacity;
    struct buffer objects[2]; /* of each schema when the transaction began, once it may have changed them */
    bool defines;
    bool deaf;
    struct error fault;
};

static void forget(void *context)
{
    struct journal *journal = context;

    for (; journal->count > 0; journal->count--) {
        struct noted *noted = &journal->tables[journal->count - 1];
        free(noted->name);
        journal_shape_free(&noted->shape);
        batch_release(noted->keys);
    }
    transcript_truncate(journal->transcript, 0);
    buffer_clear(&journal->objects[0]);
    buffer_clear(&journal->objects[1]);
    journal->defines = journal->deaf = false;
    journal->fault.code = ERROR_NONE;
}

static int note_commit(void *context)
{
    forget(context);
    return 0;
}

/* A table that is new to the list has no keys. */
static struct noted *find(struct journal *journal, const char *schema, const char *name, bool *is_new)
{
    for (size_t i = journal->count; i-- > 0;) {
        if (journal->tables[i].schema == schema && sqlite3_stricmp(journal->tables[i].name, name) == 0)
            return &journal->tables[i];
    }
    char *copy = strdup(name);
    if (copy == NULL || !ARRAY_RESERVE(journal->tables, journal->capacity, journal->count + 1)) {
        free(copy);
        error_no_memory(&journal->fault);
        return NULL;
    }
    *is_new = true;
    journal->tables[journal->count] = (struct noted){.name = copy, .schema = schema};
    return &journal->tables[journal->count++];
}

static void drop_keys(struct noted *noted)
{
    if (noted == NULL)
        return;
    batch_release(noted->keys);
    noted->keys = NULL;
}

void journal_note_reshape(struct journal *journal, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(schemas); i++)
        drop_keys(find(journal, schemas[i], name, &(bool){false}));
}

bool journal_note_group(struct journal *journal, struct error *error)
{
    for (size_t i = 0; !journal->defines && i < COUNT_OF(schemas); i++) {
        buffer_clear(&journal->objects[i]);
        if (!journal_list_objects(journal->session->db, schemas[i], &journal->objects[i], error))
            return false;
    }
    return journal->defines = true;
}

/* capture.c says which keys SQLite gives wrongly. */
static void put_key(sqlite3 *sqlite, struct noted *noted, int64_t rowid, bool old)
{
    for (uint32_t i = 0; noted->keys != NULL && i < noted->shape.key_count; i++) {
        sqlite3_value *from = NULL;
        struct value value = {.kind = VALUE_ABSENT};
        if (!noted->shape.has_generated &&
            (old ? sqlite3_preupdate_old : sqlite3_preupdate_new)(sqlite, noted->shape.key[i], &from) == SQLITE_OK)
            value = db_value(from);
        if (value_is_missing(value) || (value.kind == VALUE_REAL && fabs(value.real) >= 0x1p53))
            drop_keys(noted);
        else
            batch_put(noted->keys, value);
    }
    if (noted->keys == NULL)
        return;
    batch_end_row(noted->keys, noted->shape.has_rowid ? rowid : 0, 1);
    if (noted->keys->failed || batch_bytes(noted->keys) > MAX_KEY_BYTES)
        drop_keys(noted);
}

void journal_note_row(struct journal *journal, int operation, const char *schema, const char *name, int64_t old_rowid,
                      int64_t new_rowid)
{
    struct db *db = journal->session->db;
    bool is_new = false;
    struct noted *noted = journal->deaf ? NULL : find(journal, schemas[strcmp(schema, "main") != 0], name, &is_new);

    if (noted == NULL)
        return;
    if (is_new) {
        bool guarded = db->guarded;
        db->guarded = false;
        if (journal_shape_load(&noted->shape, db, schema, name, &(struct error){0}) && noted->shape.exists)
            noted->keys = batch_new(noted->shape.key_count);
        db->guarded = guarded;
    }
    if (operation != SQLITE_INSERT)
        put_key(db->sqlite, noted, old_rowid, true);
    if (operation == SQLITE_INSERT ||
        (operation == SQLITE_UPDATE && (!noted->shape.has_rowid || old_rowid != new_rowid)))
        put_key(db->sqlite, noted, new_rowid, false);
}

static struct buffer *begin_record(struct journal *journal, enum journal_record kind, const char *schema)
{
    buffer_clear(&journal->record);
    buffer_append(&journal->record, (char[]){(char)kind, 0, 0, 0, 0}, 1 + sizeof(uint32_t));
    buffer_append(&journal->record, schema, strlen(schema) + 1);
    return &journal->record;
}

static bool end_record(struct journal *journal, struct error *error)
{
    uint32_t size = (uint32_t)(journal->record.size - 1 - sizeof size);

    if (journal->record.failed)
        return error_no_memory(error);
    memcpy(journal->record.bytes + 1, &size, sizeof size);
    return transcript_append(journal->transcript, buffer_text(&journal->record), error);
}

static bool write_rows(struct journal *journal, enum journal_record kind, const char *schema, const char *name,
                       const struct batch *rows, struct error *error)
{
    buffer_append(begin_record(journal, kind, schema), name, strlen(name) + 1);
    if (rows != NULL)
        journal_pack(&journal->record, rows);
    return (rows == NULL || !rows->failed || error_no_memory(error)) && end_record(journal, error);
}

bool journal_append(struct journal *journal, struct appender *appender, struct table *table, const struct batch *rows,
                    struct error *error)
{
    bool packed = journal->deaf = table->kind == TABLE_STREAM;
    bool ok = appender_write(appender, journal->session->db, table, rows, error);

    journal->deaf = false;
    return ok && (!packed || write_rows(journal, JOURNAL_APPEND, table->schema, table->name, rows, error));
}

static bool write_selected(struct journal *journal, const struct noted *noted, sqlite3_stmt *select, struct batch *rows,
                           struct error *error)
{
    struct db *db = journal->session->db;
    bool ok = true;

    while (db_next(db, select, &ok, error)) {
        db_copy_row(select, rows, noted->shape.has_rowid ? sqlite3_column_int64(select, (int)rows->column_count) : 0,
                    1);
        if (batch_bytes(rows) < RECORD_BYTES)
            continue;
        ok = write_rows(journal, JOURNAL_INSERT, noted->schema, noted->name, rows, error);
        batch_clear(rows);
    }
    return ok;
}

/* A key that was touched twice is sent twice. */
static bool write_table(struct journal *journal, struct noted *noted, struct error *error)
{
    struct db *db = journal->session->db;
    const struct batch *keys = noted->keys;
    struct journal_shape *shape = &noted->shape;

    if (keys == NULL || journal->defines) {
        journal_shape_free(shape);
        if (!journal_shape_load(shape, db, noted->schema, noted->name, error))
            return false;
    }
    if (!shape->exists)
        return true;
    sqlite3_stmt *select = db_prepare(db, error, "SELECT %s FROM \"%w\".\"%w\" WHERE %s", shape->columns.bytes,
                                      noted->schema, noted->name, keys ? shape->identity.bytes : "1");
    struct batch *rows = batch_new(shape->column_count);
    bool ok = select != NULL && (rows != NULL || error_no_memory(error)) &&
              write_rows(journal, keys ? JOURNAL_DELETE : JOURNAL_CLEAR, noted->schema, noted->name, keys, error);
    for (uint32_t i = 0; ok && i < (keys ? keys->row_count : 1); i++)
        ok = (keys == NULL || journal_bind(db, select, keys, i, error)) &&
             write_selected(journal, noted, select, rows, error);
    ok = ok && write_rows(journal, JOURNAL_INSERT, noted->schema, noted->name, rows, error);
    sqlite3_finalize(select);
    batch_release(rows);
    return ok;
}

/* A virtual table's own tables are named after it, and are remade with it. */
static void reshape_shadows(struct journal *journal, const char *schema, struct text list, const char *owner)
{
    size_t size = strlen(owner);

    for (size_t at = 0, i = 0; at < list.size; at += strlen(list.bytes + at) + 1, i++) {
        if (i % 3 == 1 && sqlite3_strnicmp(list.bytes + at, owner, (int)size) == 0 && list.bytes[at + size] == '_')
            drop_keys(find(journal, schema, list.bytes + at, &(bool){false}));
    }
}

static bool write_schema(struct journal *journal, size_t index, struct error *error)
{
    const char *schema = schemas[index];
    struct buffer *record = begin_record(journal, JOURNAL_SCHEMA, schema);
    size_t start = record->size;

    if (!journal_list_objects(journal->session->db, schema, record, error))
        return false;
    struct text list = {record->bytes + start, record->size - start};
    for (const char *type = list.bytes; type < list.bytes + list.size;) {
        const char *name = type + strlen(type) + 1;
        const char *sql = name + strlen(name) + 1;
        bool is_new = !journal_lists(buffer_text(&journal->objects[index]), sql);
        const struct noted *noted = NULL;
        for (size_t i = 0; i < journal->count; i++)
            noted = sqlite3_stricmp(journal->tables[i].name, name) == 0 ? &journal->tables[i] : noted;
        if (text_starts_with(text_of(sql), "CREATE VIRTUAL") && (is_new || noted != NULL))
            reshape_shadows(journal, schema, list, name);
        else if (strcmp(type, "table") == 0 && (is_new || text_starts_with(text_of(name), "sqlite_")))
            drop_keys(find(journal, schema, name, &(bool){false}));
        type = sql + strlen(sql) + 1;
    }
    return end_record(journal, error);
}

static bool write_indexes(struct journal *journal, const char *schema, struct error *error)
{
    return journal_list_objects(journal->session->db, schema, begin_record(journal, JOURNAL_INDEXES, schema), error) &&
           end_record(journal, error);
}

static bool write_header(struct journal *journal, struct error *error)
{
    struct db *db = journal->session->db;
    int64_t fields[2] = {0};

    if (!db_query_integer(db, &fields[0], error, "PRAGMA main.user_version") ||
        !db_query_integer(db, &fields[1], error, "PRAGMA main.application_id"))
        return false;
    buffer_append(begin_record(journal, JOURNAL_HEADER, "main"), fields, sizeof fields);
    return end_record(journal, error);
}

struct transcript *journal_finish(struct journal *journal, struct error *error)
{
    struct db *db = journal->session->db;
    struct noted counters = {.name = (char[]){"sqlite_sequence"}, .schema = "main"}; /* the hook is silent on it */
    /* A savepoint makes virtual tables write what they hold back. */
    bool ok = db_exec_cached(db, "SAVEPOINT weir_journal", error) && db_exec_cached(db, "RELEASE weir_journal", error);

    bool redefined = journal->defines && journal->session->schema_touched;
    ok = ok && (!redefined || (write_schema(journal, 0, error) && write_schema(journal, 1, error))) &&
         (!journal->defines || write_header(journal, error));
    journal->deaf = true;
    if (ok && journal->fault.code != ERROR_NONE) {
        *error = journal->fault;
        return NULL;
    }
    for (size_t i = 0; ok && i < journal->count; i++)
        ok = write_table(journal, &journal->tables[i], error);
    ok = ok && write_table(journal, &counters, error) &&
         (!redefined || (write_indexes(journal, schemas[0], error) && write_indexes(journal, schemas[1], error)));
    journal_shape_free(&counters.shape);
    return ok ? journal->transcript : NULL;
}

struct journal *journal_open(struct session *session, const char *data_path, struct error *error)
{
    sqlite3 *sqlite = session->db->sqlite;

    if (session->db->utf16) {
        error_set(error, ERROR_INVALID, "a cluster needs a data file whose text is UTF-8");
        return NULL;
    }
    struct journal *journal = calloc(1, sizeof *journal);
    if (journal == NULL || (journal->transcript = transcript_new(data_path)) == NULL) {
        free(journal);
        error_no_memory(error);
        return NULL;
    }
    journal->session = session;
    session->capture.journal = journal;
    capture_stop(&session->capture);
    sqlite3_commit_hook(sqlite, note_commit, journal);
    sqlite3_rollback_hook(sqlite, forget, journal);
    /* Any change of a flag has statements prepared again. A DELETE from before the hook would not call it. */
    sqlite3_db_config(sqlite, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_db_config(sqlite, SQLITE_DBCONFIG_ENABLE_TRIGGER, 1, NULL);
    return journal;
}

void journal_close(struct journal *journal)
{
    if (journal == NULL)
        return;
    journal->session->capture.journal = NULL;
    capture_stop(&journal->session->capture);
    sqlite3_commit_hook(journal->session->db->sqlite, NULL, NULL);
    sqlite3_rollback_hook(journal->session->db->sqlite, NULL, NULL);
    forget(journal);
    transcript_free(journal->transcript);
    buffer_free(&journal->record);
    buffer_free(&journal->objects[0]);
    buffer_free(&journal->objects[1]);
    free(journal->tables);
    free(journal);
}
