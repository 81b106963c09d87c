#include "store/capture.h"

#include "store/journal.h"

#include <math.h>
#include <stdlib.h>

/* Past this many in a transaction, a table is reloaded instead. */
#define MAX_CAPTURED_KEYS 2000000
/* A stream's new rows must all be checked, so for them it is an error. */
#define MAX_UNCHECKED_KEYS 20000000

static uint32_t key_width(const struct table *table)
{
    return table->rowid != NULL ? 0 : table->key_count;
}

static void resolve(const struct capture *capture, struct touched *touched)
{
    struct table *table = catalog_find(capture->catalog, text_of(touched->name));

    touched->table = table != NULL && table->kind <= TABLE_STREAM ? table : NULL;
    if (touched->table == NULL || touched->keys->column_count == key_width(table))
        return;
    struct batch *keys = batch_new(key_width(table));
    touched->overflowed = touched->overflowed || touched->keys->row_count > 0 || keys == NULL;
    touched->checked = 0;
    if (keys != NULL) {
        batch_release(touched->keys);
        touched->keys = keys;
    }
}

static void free_touched(struct touched *touched)
{
    batch_release(touched->keys);
    free(touched->name);
    free(touched);
}

struct touched *capture_touch(struct capture *capture, const char *name)
{
    for (size_t i = capture->count; i-- > 0;) {
        if (sqlite3_stricmp(capture->tables[i]->name, name) == 0)
            return capture->tables[i];
    }
    struct touched *touched = calloc(1, sizeof *touched);
    if (touched == NULL)
        return NULL;
    *touched = (struct touched){.name = strdup(name), .keys = batch_new(0)};
    if (touched->name == NULL || touched->keys == NULL ||
        !ARRAY_RESERVE(capture->tables, capture->capacity, capture->count + 1)) {
        free_touched(touched);
        return NULL;
    }
    resolve(capture, touched);
    return capture->tables[capture->count++] = touched;
}

/* In a WITHOUT ROWID table, SQLite 3.40 may turn an integer into a double. */
bool capture_put_key_part(sqlite3 *sqlite, int column, bool old, struct batch *keys)
{
    sqlite3_value *from = NULL;
    /* Taking their addresses would have the loader refuse a library without them, before library_check can say why. */
    int status = old ? sqlite3_preupdate_old(sqlite, column, &from) : sqlite3_preupdate_new(sqlite, column, &from);

    if (status != SQLITE_OK)
        return false;
    struct value value = db_value(from);
    if (value_is_missing(value) || (value.kind == VALUE_REAL && fabs(value.real) >= 0x1p53))
        return false;
    batch_put(keys, value);
    return true;
}

/* It also shifts the columns past a generated one. */
static bool put_key(sqlite3 *sqlite, const struct table *table, struct batch *keys, bool old)
{
    for (uint32_t i = 0; i < table->column_count && keys->column_count > 0; i++) {
        if (table->columns[i].generated)
            return false;
    }
    for (uint32_t i = 0; i < keys->column_count; i++) {
        if (!capture_put_key_part(sqlite, (int)table->key[i].column, old, keys))
            return false;
    }
    return true;
}

static void record(struct capture *capture, struct touched *touched, int64_t rowid, bool old, int event)
{
    bool to_check = touched->table->kind == TABLE_STREAM && event != KEY_DELETED && !capture->replays;
    struct batch *keys = touched->keys;

    touched->overflowed = touched->overflowed || ++capture->key_count > MAX_CAPTURED_KEYS;
    if (touched->overflowed && !to_check)
        return;
    if (put_key(capture->db->sqlite, touched->table, keys, old))
        batch_end_row(keys, rowid, event);
    else
        keys->failed = true;
    touched->overflowed = touched->overflowed || keys->failed;
    if (to_check && keys->failed)
        error_no_memory(&capture->fault);
    if (to_check && keys->row_count - touched->checked == MAX_UNCHECKED_KEYS) {
        keys->failed = true;
        error_set(&capture->fault, ERROR_LIMIT, "a statement may write at most %d rows of a stream",
                  MAX_UNCHECKED_KEYS);
    }
}

static void note_update(void *context, sqlite3 *sqlite, int operation, const char *schema, const char *name,
                        sqlite3_int64 old_rowid, sqlite3_int64 new_rowid)
{
    struct capture *capture = context;

    (void)sqlite;
    if (!text_in(text_of(schema), "main " TRANSIENT_SCHEMA))
        return;
    if (capture->journal != NULL)
        journal_note_row(capture->journal, operation, schema, name, old_rowid, new_rowid);
    if (capture->catalog == NULL || capture->fault.code != ERROR_NONE)
        return;
    struct touched *touched = capture_touch(capture, name);
    if (touched == NULL)
        error_no_memory(&capture->fault);
    if (touched == NULL || touched->table == NULL || (capture->replays && touched->reshaped_by != 0))
        return;
    touched->removes = touched->removes || operation != SQLITE_INSERT;
    if (operation == SQLITE_UPDATE && touched->table->rowid != NULL && old_rowid == new_rowid) {
        record(capture, touched, old_rowid, true, KEY_UPDATED);
        return;
    }
    if (operation == SQLITE_UPDATE && touched->table->kind == TABLE_STREAM && capture->db->guarded)
        error_set(&capture->fault, ERROR_INVALID, "the rowids of stream \"%s\" cannot be changed", name);
    if (operation != SQLITE_INSERT)
        record(capture, touched, old_rowid, true, KEY_DELETED);
    if (operation != SQLITE_DELETE)
        record(capture, touched, new_rowid, false, KEY_INSERTED);
}

void capture_listen(struct capture *capture, bool listens)
{
    sqlite3_preupdate_hook(capture->db->sqlite, listens ? note_update : NULL, capture);
}

void capture_start(struct capture *capture, const struct catalog *catalog)
{
    capture->catalog = catalog;
    for (size_t i = 0; i < capture->count; i++)
        resolve(capture, capture->tables[i]);
    capture_listen(capture, true);
}

void capture_stop(struct capture *capture)
{
    capture_listen(capture, capture->journal != NULL);
    for (size_t i = 0; i < capture->count; i++)
        free_touched(capture->tables[i]);
    free(capture->tables);
    *capture = (struct capture){.db = capture->db, .journal = capture->journal};
}

void capture_undo(struct capture *capture, uint64_t write)
{
    for (size_t i = 0; i < capture->count; i++) {
        struct touched *touched = capture->tables[i];
        if (touched->reshaped_by == write)
            touched->reshaped_by = 0;
        if (touched->overflowed)
            batch_clear(touched->keys);
        touched->checked = touched->keys->row_count;
    }
}
