/* Reads back the rows that were noted, and writes them to the transcript. */
#include "base/bounds.h"
#include "store/journal_internal.h"

#include <stdlib.h>

#define RECORD_BYTES MIB

static int compare_keys(const void *left, const void *right, void *context)
{
    const struct batch *keys = context;
    int order = 0;

    for (uint32_t i = 0; order == 0 && i < keys->column_count; i++)
        order = value_compare(batch_get(keys, *(const uint32_t *)left, i), batch_get(keys, *(const uint32_t *)right, i),
                              COLLATION_BINARY);
    return order;
}

/* Joins a run of rowids to the last of `sorted`, which starts no later, if nothing lies between them. */
static bool join_run(struct batch *sorted, const struct batch *keys, uint32_t row)
{
    int64_t *last = (int64_t *)&sorted->slots[2 * (size_t)sorted->row_count - 1];
    int64_t first = batch_get(keys, row, 0).integer;

    if (first > *last && first - 1 != *last)
        return false;
    *last = MAX(*last, batch_get(keys, row, 1).integer);
    return true;
}

/* Leaves each key once, in order. */
static bool sort_keys(struct noted *noted, struct error *error)
{
    struct batch *keys = noted->keys;
    struct batch *sorted = batch_new(keys->column_count);
    uint32_t *order = calloc(keys->row_count + 1U, sizeof *order);
    bool ok = sorted != NULL && order != NULL;

    for (uint32_t i = 0; ok && i < keys->row_count; i++)
        order[i] = i;
    if (ok)
        qsort_r(order, keys->row_count, sizeof *order, compare_keys, keys);
    for (uint32_t i = 0; ok && i < keys->row_count; i++) {
        bool repeats = i > 0 && (noted->shape.key == NULL ? join_run(sorted, keys, order[i])
                                                          : compare_keys(&order[i - 1], &order[i], keys) == 0);
        if (!repeats)
            batch_copy_row(sorted, keys, order[i]);
        ok = !sorted->failed;
    }
    free(order);
    batch_release(keys);
    noted->keys = sorted;
    return ok || error_no_memory(error);
}

static bool flush(struct journal *journal, const struct noted *noted, struct batch *rows, struct error *error)
{
    bool ok = (rows->row_count == 0 && !rows->failed) ||
              journal_write_rows(journal, JOURNAL_INSERT, noted->schema->name, noted->name, rows, error);

    batch_clear(rows);
    return ok;
}

/* `rowids` goes in step with `rows` if a result has no room for the rowid, and is otherwise NULL. */
struct reading {
    sqlite3_stmt *rows, *rowids;
};

/* A replayed insert works out the computed columns. So does this, so that a row for which it cannot is refused here. */
static sqlite3_stmt *prepare_select(struct db *db, const struct noted *noted, const char *columns, const char *rowid,
                                    struct error *error)
{
    const struct journal_shape *shape = &noted->shape;

    return db_prepare(db, error, "SELECT %s%s%s FROM \"%w\".\"%w\" WHERE %s AND '' NOT IN ('-'%s)%s%s", columns,
                      rowid ? "," : "", rowid ? rowid : "", noted->schema->name, noted->name,
                      noted->keys ? shape->identity.bytes : "1", shape->computed.bytes,
                      shape->rowid ? " ORDER BY " : "", shape->rowid ? shape->rowid : "");
}

static bool start_reading(struct reading *reading, struct db *db, const struct noted *noted, struct error *error)
{
    const struct journal_shape *shape = &noted->shape;
    bool apart = shape->rowid != NULL && shape->column_count == MAX_COLUMNS;

    return (reading->rows = prepare_select(db, noted, shape->columns.bytes, apart ? NULL : shape->rowid, error)) &&
           (!apart || (reading->rowids = prepare_select(db, noted, shape->rowid, NULL, error)));
}

static bool copy_selected(struct journal *journal, const struct noted *noted, const struct reading *reading,
                          struct batch *rows, struct error *error)
{
    struct db *db = journal->session->db;
    bool ok = true;

    while (db_next(db, reading->rows, &ok, error)) {
        int64_t id = 0;
        if (reading->rowids != NULL && db_next(db, reading->rowids, &ok, error))
            id = sqlite3_column_int64(reading->rowids, 0);
        else if (reading->rowids == NULL && noted->shape.rowid != NULL)
            id = sqlite3_column_int64(reading->rows, (int)rows->column_count);
        db_copy_row(reading->rows, rows, id, 1);
        ok = ok && (batch_bytes(rows) < RECORD_BYTES || flush(journal, noted, rows, error));
    }
    sqlite3_reset(reading->rowids);
    return ok;
}

/* All the keys are deleted before any row is inserted, so no unique index sees a state that the writer's never had. */
static bool write_table(struct journal *journal, const struct noted *noted, struct error *error)
{
    struct db *db = journal->session->db;
    const struct batch *keys = noted->keys;
    const char *schema = noted->schema->name;
    struct reading reading = {0};
    struct batch *rows = batch_new(noted->shape.column_count);
    bool ok = start_reading(&reading, db, noted, error) && (rows != NULL || error_no_memory(error));

    if (keys == NULL)
        ok = ok && journal_write(journal, JOURNAL_CLEAR, schema, noted->name, NULL, 0, error) &&
             copy_selected(journal, noted, &reading, rows, error);
    else
        ok = ok && journal_write_rows(journal, JOURNAL_DELETE, schema, noted->name, keys, error);
    for (uint32_t i = 0; ok && keys != NULL && i < keys->row_count; i++)
        ok = db_bind_row(db, reading.rows, keys, i, error) &&
             (reading.rowids == NULL || db_bind_row(db, reading.rowids, keys, i, error)) &&
             copy_selected(journal, noted, &reading, rows, error);
    ok = ok && flush(journal, noted, rows, error);
    sqlite3_finalize(reading.rows);
    sqlite3_finalize(reading.rowids);
    batch_release(rows);
    return ok || error_context(error, "a cluster cannot copy the rows of \"%s\"", noted->name);
}

/* ADD COLUMN can give the rows of a STRICT table a value that no insert could. */
static bool check_types(struct db *db, const struct noted *noted, struct error *error)
{
    int64_t strict = 0;

    if (!db_query_integer(db, &strict, error, "SELECT strict FROM pragma_table_list(%Q) WHERE schema = %Q", noted->name,
                          noted->schema->name))
        return false;
    if (strict == 0)
        return true;
    sqlite3_stmt *check = db_prepare(db, error, "PRAGMA \"%w\".quick_check(\"%w\")", noted->schema->name, noted->name);
    bool ok = true;
    while (db_next(db, check, &ok, error)) {
        if (text_starts_with(text_of(db_column_string(check, 0)), "non-")) {
            error_set(error, ERROR_CONSTRAINT, "a cluster cannot copy a %s", db_column_string(check, 0));
            ok = error_hint(error, "update or drop that column");
        }
    }
    sqlite3_finalize(check);
    return ok;
}

/* The table may have been altered since it was noted, or be gone. */
static bool look_again(struct db *db, struct noted *noted, int64_t *stored, struct error *error)
{
    return db_query_integer(
               db, stored, error,
               "SELECT rootpage FROM \"%w\".sqlite_schema WHERE type = 'table' AND name = %Q COLLATE NOCASE",
               noted->schema->name, noted->name) &&
           (*stored == 0 || journal_shape_load(&noted->shape, db, noted->schema->name, noted->name, error));
}

bool journal_write_tables(struct journal *journal, struct error *error)
{
    struct db *db = journal->session->db;
    bool redefined = journal->has_writes && (journal->session->schema_touched || journal->schemas[0].changed != NULL);
    struct noted counters = {.name = (char[]){JOURNAL_COUNTERS}, .schema = &journal->schemas[0]};
    bool ok = true;

    for (size_t i = 0; ok && i < journal->count; i++) {
        struct noted *noted = &journal->tables[i];
        int64_t stored = 1;
        if (journal_is_private(noted->schema->name, noted->name))
            continue;
        ok = (noted->keys != NULL && !redefined) || look_again(db, noted, &stored, error);
        if (ok && stored != 0)
            ok = (!redefined || check_types(db, noted, error)) && (noted->keys == NULL || sort_keys(noted, error)) &&
                 write_table(journal, noted, error);
    }
    /* The hook is silent about the counters. They go last, since replaying an insert moves them too. */
    for (size_t i = 0; ok && i < COUNT_OF(journal->schemas); i++) {
        counters.schema = &journal->schemas[i];
        ok = journal_shape_load(&counters.shape, db, counters.schema->name, counters.name, error) &&
             (counters.shape.column_count == 0 || write_table(journal, &counters, error));
    }
    journal_shape_free(&counters.shape);
    return ok;
}
