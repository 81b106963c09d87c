/* Notes the keys of the rows that a transaction touches. */
#include "base/bounds.h"
#include "store/journal_internal.h"

#include <stdlib.h>

/* For each table. Past it, the table is sent whole. */
#define MAX_KEY_BYTES (64 * MIB)

struct noted *journal_find(const struct journal *journal, const struct journal_schema *schema, const char *name)
{
    for (size_t i = journal->count; i-- > 0;) {
        if (journal->tables[i].schema == schema && sqlite3_stricmp(journal->tables[i].name, name) == 0)
            return &journal->tables[i];
    }
    return NULL;
}

static struct noted *add(struct journal *journal, const struct journal_schema *schema, const char *name)
{
    char *copy = strdup(name);

    if (copy == NULL || !ARRAY_RESERVE(journal->tables, journal->capacity, journal->count + 1)) {
        free(copy);
        error_no_memory(&journal->fault);
        return NULL;
    }
    journal->tables[journal->count] = (struct noted){.name = copy, .schema = schema};
    return &journal->tables[journal->count++];
}

static void drop_keys(struct noted *noted)
{
    batch_release(noted->keys);
    noted->keys = NULL;
}

void journal_note_whole(struct journal *journal, const struct journal_schema *schema, const char *name, bool remade)
{
    struct noted *noted = journal_find(journal, schema, name);

    if (noted == NULL && (noted = add(journal, schema, name)) == NULL)
        return;
    drop_keys(noted);
    noted->remade = noted->remade || remade;
}

void journal_note_remade(struct journal *journal, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(journal->schemas); i++)
        journal_note_whole(journal, &journal->schemas[i], name, true);
}

static void put_rowid(struct batch *keys, int64_t rowid)
{
    if (keys->row_count > 0) {
        int64_t *run = (int64_t *)&keys->slots[2 * ((size_t)keys->row_count - 1)];
        if (rowid >= run[0] && (rowid <= run[1] || rowid - 1 == run[1])) {
            run[1] = MAX(run[1], rowid);
            return;
        }
    }
    batch_put(keys, value_integer(rowid));
    batch_put(keys, value_integer(rowid));
    batch_end_row(keys, 0, 1);
}

static void put_key(sqlite3 *sqlite, struct noted *noted, int64_t rowid, bool old)
{
    const struct journal_shape *shape = &noted->shape;
    struct batch *keys = noted->keys;
    bool ok = true;

    if (keys == NULL)
        return;
    if (shape->key == NULL) {
        put_rowid(keys, rowid);
    } else {
        ok = !shape->key_is_shifted;
        for (uint32_t i = 0; ok && i < shape->key_count; i++)
            ok = capture_put_key_part(sqlite, shape->key[i], old, keys);
        if (ok)
            batch_end_row(keys, 0, 1);
    }
    if (!ok || keys->failed || batch_bytes(keys) > MAX_KEY_BYTES)
        drop_keys(noted);
}

/* If its shape cannot be read now, the table is left to be sent whole, which reads it again. */
static struct noted *start_table(struct journal *journal, const struct journal_schema *schema, const char *name)
{
    struct db *db = journal->session->db;
    struct journal_shape shape = {0};
    struct error ignored;
    bool guarded = db->guarded;

    db->guarded = false;
    bool known = journal_shape_load(&shape, db, schema->name, name, &ignored);
    db->guarded = guarded;
    struct noted *noted = add(journal, schema, name);
    if (noted == NULL) {
        journal_shape_free(&shape);
        return NULL;
    }
    noted->shape = shape;
    /* VACUUM renumbers the statistics on one node alone. */
    noted->keys = known && !text_starts_with(text_of(name), "sqlite_stat") ? batch_new(shape.key_count) : NULL;
    return noted;
}

void journal_note_row(struct journal *journal, int operation, const char *schema_name, const char *name,
                      int64_t old_rowid, int64_t new_rowid)
{
    const struct journal_schema *schema = &journal->schemas[strcmp(schema_name, "main") != 0];
    sqlite3 *sqlite = journal->session->db->sqlite;

    if (journal->finished) {
        if (!text_starts_with(text_of(name), RESERVED_PREFIX))
            error_set(&journal->fault, ERROR_UNAVAILABLE, "\"%s\" changed during the commit", name);
        return;
    }
    struct noted *noted = journal_find(journal, schema, name);
    if (noted == NULL &&
        (text_in(text_of(name), "sqlite_master " JOURNAL_COUNTERS) || !(noted = start_table(journal, schema, name))))
        return;
    if (operation != SQLITE_INSERT)
        put_key(sqlite, noted, old_rowid, true);
    if (operation != SQLITE_DELETE)
        put_key(sqlite, noted, new_rowid, false);
}
