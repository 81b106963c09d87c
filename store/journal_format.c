#include "store/journal_format.h"

#include "base/bounds.h"

#define CREATE_VIRTUAL "CREATE VIRTUAL TABLE "

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "batches are packed as they lie in memory");

void journal_pack(struct buffer *out, const struct batch *rows)
{
    const uint32_t counts[] = {rows->column_count, rows->row_count};
    size_t cells = (size_t)rows->row_count * rows->column_count;

    buffer_append(out, counts, sizeof counts);
    buffer_append(out, rows->kinds, cells);
    buffer_append(out, rows->slots, cells * sizeof *rows->slots);
    buffer_append(out, rows->ids, rows->row_count * sizeof *rows->ids);
    buffer_append(out, rows->heap.bytes, rows->heap.size);
    out->failed = out->failed || rows->failed;
}

static void take(struct text *bytes, void *out, size_t size)
{
    if (size > 0)
        memcpy(out, bytes->bytes, size);
    *bytes = (struct text){bytes->bytes + size, bytes->size - size};
}

static bool cells_are_sound(const struct batch *rows)
{
    for (size_t cell = 0; cell < (size_t)rows->row_count * rows->column_count; cell++) {
        uint64_t slot = rows->slots[cell];
        if (rows->kinds[cell] > VALUE_BLOB ||
            (rows->kinds[cell] >= VALUE_TEXT && (slot >> 32) + (uint32_t)slot > rows->heap.size))
            return false;
    }
    return true;
}

static bool fill(struct batch *rows, uint32_t count, struct text bytes, struct error *error)
{
    size_t cells = (size_t)count * rows->column_count;
    size_t fixed_bytes = cells * (1 + sizeof *rows->slots) + count * sizeof *rows->ids;

    if (fixed_bytes > bytes.size)
        return journal_damaged(error);
    if (!batch_reserve(rows, MAX(count, 1), bytes.size - fixed_bytes + 1))
        return error_no_memory(error);
    take(&bytes, rows->kinds, cells);
    take(&bytes, rows->slots, cells * sizeof *rows->slots);
    take(&bytes, rows->ids, count * sizeof *rows->ids);
    memset(rows->weights, 1, count);
    buffer_append(&rows->heap, bytes.bytes, bytes.size);
    rows->row_count = count;
    rows->finished_heap_size = rows->heap.size;
    return cells_are_sound(rows) || journal_damaged(error);
}

struct batch *journal_unpack(struct text bytes, struct error *error)
{
    uint32_t counts[] = {UINT32_MAX, 0};

    if (bytes.size >= sizeof counts)
        take(&bytes, counts, sizeof counts);
    if (counts[0] > MAX_COLUMNS) {
        journal_damaged(error);
        return NULL;
    }
    struct batch *rows = batch_new(counts[0]);
    if (rows != NULL ? fill(rows, counts[1], bytes, error) : error_no_memory(error))
        return rows;
    batch_release(rows);
    return NULL;
}

bool journal_is_private(const char *schema, const char *table)
{
    return text_starts_with(text_of(table), "sqlite_stat") &&
           (strcmp(schema, "main") != 0 || strcmp(table, "sqlite_stat1") != 0);
}

/* The counters' table comes with the first table that needs it, and can never be dropped. SQLite may trim a statement's
 * end when it runs it again. */
struct batch *journal_list_objects(struct db *db, const char *schema, struct error *error)
{
    sqlite3_stmt *select =
        db_prepare(db, error,
                   "SELECT type || ' ' || name, type, name, tbl_name, rtrim(sql, char(9, 10, 12, 13, 32) || ';'), rowid"
                   " FROM \"%w\".sqlite_schema WHERE sql NOT NULL AND name <> %Q AND name NOT GLOB '%q*' ORDER BY 1",
                   schema, JOURNAL_COUNTERS, JOURNAL_VACUUM_PREFIX);
    struct batch *objects = batch_new(OBJECT_FIELDS);
    bool ok = objects != NULL || error_no_memory(error);

    while (ok && db_next(db, select, &ok, error)) {
        if (journal_is_private(schema, db_column_string(select, OBJECT_NAME)))
            continue;
        for (int i = 0; i < OBJECT_FIELDS; i++) {
            const char *field = db_column_string(select, i);
            batch_put(objects, value_text((struct text){field, strlen(field) + 1}));
        }
        batch_end_row(objects, sqlite3_column_int64(select, OBJECT_FIELDS), 1);
    }
    sqlite3_finalize(select);
    if (ok && (!objects->failed || error_no_memory(error)))
        return objects;
    batch_release(objects);
    return NULL;
}

const char *journal_object(const struct batch *objects, uint32_t row, uint32_t field)
{
    return batch_get(objects, row, field).bytes;
}

/* FNV-1a, which unlike the hash of base/ is the same in every process and version. */
uint64_t journal_hash_objects(const struct batch *objects)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);

    for (uint32_t row = 0; row < objects->row_count; row++) {
        for (const char *at = journal_object(objects, row, OBJECT_SQL); *at != '\0'; at++)
            hash = (hash ^ (uint8_t)*at) * UINT64_C(0x100000001b3);
    }
    return hash;
}

bool journal_has_counters(struct db *db, const char *schema)
{
    return sqlite3_table_column_metadata(db->sqlite, schema, JOURNAL_COUNTERS, NULL, NULL, NULL, NULL, NULL, NULL) ==
           SQLITE_OK;
}

/* It cannot be made by name. */
bool journal_make_counters(struct db *db, const char *schema, struct error *error)
{
    return journal_has_counters(db, schema) ||
           db_exec(db, error,
                   "SAVEPOINT weir_counted; CREATE TABLE %s.weir_counted (id INTEGER PRIMARY KEY AUTOINCREMENT);"
                   "DROP TABLE weir_counted; RELEASE weir_counted",
                   schema);
}

size_t journal_opening_size(const char *sql)
{
    static const char *const openings[] = {"CREATE TABLE ",        CREATE_VIRTUAL, "CREATE INDEX ",
                                           "CREATE UNIQUE INDEX ", "CREATE VIEW ", "CREATE TRIGGER "};

    for (size_t i = 0; i < COUNT_OF(openings); i++) {
        if (strncmp(sql, openings[i], strlen(openings[i])) == 0)
            return strlen(openings[i]);
    }
    return 0;
}

bool journal_is_virtual(const char *sql)
{
    return text_starts_with(text_of(sql), CREATE_VIRTUAL);
}
