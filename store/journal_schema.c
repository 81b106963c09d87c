/* Writes how a schema differs from what it was before the transaction. */
#include "store/journal_internal.h"

#include <stdlib.h>

static bool read_version(struct journal *journal, const struct journal_schema *schema, int64_t *version,
                         struct error *error)
{
    return db_query_integer(journal->session->db, version, error, "PRAGMA %s.schema_version", schema->name);
}

bool journal_schema_recall(struct journal *journal, struct journal_schema *schema, struct error *error)
{
    int64_t version = 0;

    if (!read_version(journal, schema, &version, error))
        return false;
    if (schema->objects != NULL && version == schema->version)
        return true;
    batch_release(schema->objects);
    schema->objects = journal_list_objects(journal->session->db, schema->name, error);
    schema->version = version;
    return schema->objects != NULL;
}

static bool has_type(const struct batch *objects, uint32_t row, const char *type)
{
    return strcmp(journal_object(objects, row, OBJECT_TYPE), type) == 0;
}

#define NO_OBJECT UINT32_MAX

/* The row of the same object among `others`. */
static uint32_t find_object(const struct batch *others, const struct batch *objects, uint32_t row)
{
    const char *key = journal_object(objects, row, OBJECT_KEY);

    for (uint32_t low = 0, high = others->row_count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        int order = strcmp(key, journal_object(others, middle, OBJECT_KEY));
        if (order == 0)
            return middle;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return NO_OBJECT;
}

static bool is_remade(const struct journal *journal, const struct journal_schema *schema, const char *table)
{
    const struct noted *noted = journal_find(journal, schema, table);

    return noted != NULL && noted->remade;
}

enum fate { FATE_KEPT, FATE_EDITED, FATE_REPLACED };

/* Of an object on either side. Indexes and triggers go with their table. */
static enum fate fate_of(const struct journal *journal, const struct journal_schema *schema,
                         const struct batch *objects, uint32_t row)
{
    const struct batch *others = objects == schema->changed ? schema->objects : schema->changed;
    uint32_t other = find_object(others, objects, row);

    if (other == NO_OBJECT || is_remade(journal, schema, journal_object(objects, row, OBJECT_TABLE)) ||
        (has_type(objects, row, "index") && is_remade(journal, schema, journal_object(objects, row, OBJECT_NAME))) ||
        (has_type(objects, row, "trigger") && (schema->replaces_triggers || others->ids[other] != objects->ids[row])))
        return FATE_REPLACED;
    if (strcmp(journal_object(others, other, OBJECT_SQL), journal_object(objects, row, OBJECT_SQL)) == 0)
        return FATE_KEPT;
    return has_type(objects, row, "table") || has_type(objects, row, "view") ? FATE_EDITED : FATE_REPLACED;
}

/* A virtual table's own tables are named after it, and are dropped or renamed with it. */
static void remake_shadows(struct journal *journal, const struct journal_schema *schema, const char *owner)
{
    size_t size = strlen(owner);

    for (uint32_t row = 0; row < schema->objects->row_count; row++) {
        const char *name = journal_object(schema->objects, row, OBJECT_NAME);
        if (has_type(schema->objects, row, "table") && sqlite3_strnicmp(name, owner, (int)size) == 0 &&
            name[size] == '_')
            journal_note_whole(journal, schema, name, true);
    }
}

static void note_whole_tables(struct journal *journal, const struct journal_schema *schema)
{
    for (uint32_t row = 0; row < schema->objects->row_count; row++) {
        const char *name = journal_object(schema->objects, row, OBJECT_NAME);
        if (journal_is_virtual(journal_object(schema->objects, row, OBJECT_SQL)) && is_remade(journal, schema, name))
            remake_shadows(journal, schema, name);
    }
    for (uint32_t row = 0; row < schema->changed->row_count; row++) {
        if (has_type(schema->changed, row, "table") && find_object(schema->objects, schema->changed, row) == NO_OBJECT)
            journal_note_whole(journal, schema, journal_object(schema->changed, row, OBJECT_NAME), false);
    }
}

/* Triggers fire by the order of their creation, which must be the same on a node that takes over. */
static void decide_on_triggers(const struct journal *journal, struct journal_schema *schema)
{
    schema->replaces_triggers = false;
    for (uint32_t row = 0; !schema->replaces_triggers && row < schema->changed->row_count; row++)
        schema->replaces_triggers = has_type(schema->changed, row, "trigger") &&
                                    fate_of(journal, schema, schema->changed, row) == FATE_REPLACED;
}

static bool write_object(struct journal *journal, const struct journal_schema *schema, enum journal_kind kind,
                         const struct batch *objects, uint32_t row, struct error *error)
{
    const char *name = journal_object(objects, row, OBJECT_NAME);
    struct value type = batch_get(objects, row, OBJECT_TYPE);
    struct value sql = batch_get(objects, row, OBJECT_SQL);

    if (kind == JOURNAL_CREATE && journal_opening_size(sql.bytes) == 0)
        return error_set(error, ERROR_INVALID, "a cluster cannot copy \"%s\", whose definition was edited by hand",
                         name);
    struct buffer *record = journal_begin_record(journal, kind, schema->name, name);
    buffer_append(record, type.bytes, type.size);
    buffer_append(record, sql.bytes, sql.size);
    return journal_end_record(journal, error);
}

static int compare_ages(const void *left, const void *right, void *context)
{
    const int64_t *ids = context;
    int64_t a = ids[*(const uint32_t *)left];
    int64_t b = ids[*(const uint32_t *)right];

    return (a > b) - (a < b);
}

/* A record of this kind for each object of the type that needs one, the oldest first. */
static bool write_objects(struct journal *journal, const struct journal_schema *schema, enum journal_kind kind,
                          const char *type, struct error *error)
{
    const struct batch *objects = kind == JOURNAL_DROP ? schema->objects : schema->changed;
    enum fate fate = kind == JOURNAL_EDIT ? FATE_EDITED : FATE_REPLACED;
    uint32_t *rows = calloc(objects->row_count + 1U, sizeof *rows);
    uint32_t count = 0;
    bool ok = true;

    if (rows == NULL)
        return error_no_memory(error);
    for (uint32_t row = 0; row < objects->row_count; row++) {
        if (has_type(objects, row, type) && fate_of(journal, schema, objects, row) == fate)
            rows[count++] = row;
    }
    qsort_r(rows, count, sizeof *rows, compare_ages, objects->ids);
    for (uint32_t i = 0; ok && i < count; i++)
        ok = write_object(journal, schema, kind, objects, rows[i], error);
    free(rows);
    return ok;
}

static bool write_check(struct journal *journal, const char *schema, const struct batch *objects, struct error *error)
{
    uint64_t hash = journal_hash_objects(objects);

    return journal_write(journal, JOURNAL_CHECK, schema, "", &hash, sizeof hash, error);
}

bool journal_schema_write(struct journal *journal, struct journal_schema *schema, struct error *error)
{
    static const struct {
        enum journal_kind kind;
        const char *type;
    } steps[] = {
        {JOURNAL_DROP, "trigger"}, {JOURNAL_DROP, "index"},  {JOURNAL_DROP, "view"},
        {JOURNAL_DROP, "table"},   {JOURNAL_EDIT, "table"},  {JOURNAL_EDIT, "view"},
        {JOURNAL_CREATE, "table"}, {JOURNAL_CREATE, "view"}, {JOURNAL_CREATE, "trigger"},
    };
    int64_t version = 0;
    bool ok = read_version(journal, schema, &version, error);

    /* The hook misses some of what ANALYZE does, dropping a table deletes its statistics, and VACUUM renumbers them. */
    if (journal->session->schema_touched)
        journal_note_whole(journal, schema, "sqlite_stat1", false);
    if (!ok || version == schema->version)
        return ok;
    schema->changed = journal_list_objects(journal->session->db, schema->name, error);
    if (schema->changed == NULL)
        return false;
    note_whole_tables(journal, schema);
    decide_on_triggers(journal, schema);
    ok = journal_try_definitions(journal, schema, error);
    for (size_t i = 0; ok && i < COUNT_OF(steps); i++)
        ok = write_objects(journal, schema, steps[i].kind, steps[i].type, error);
    return ok;
}

/* Indexes come after the rows, since a unique one may not suit the rows that were there before. */
bool journal_schema_conclude(struct journal *journal, const struct journal_schema *schema, struct error *error)
{
    return schema->changed == NULL || (write_objects(journal, schema, JOURNAL_CREATE, "index", error) &&
                                       write_check(journal, schema->name, schema->changed, error));
}
