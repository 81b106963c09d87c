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

static bool copy_selected(struct journal *journal, const struct noted *noted, sqlite3_stmt *select, struct batch *rows,
                          struct error *error)
{
    bool ok = true;

    while (db_next(journal->session->db, select, &ok, error)) {
        db_copy_row(select, rows, noted->shape.key ? 0 : sqlite3_column_int64(select, (int)rows->column_count), 1);
        ok = batch_bytes(rows) < RECORD_BYTES || flush(journal, noted, rows, error);
    }
    return ok;
}

/* All the keys are deleted before any row is inserted, so no unique index sees a state that the writer's never had. */
static bool write_table(struct journal *journal, const struct noted *noted, struct error *error)
{
    struct db *db = journal->session->db;
    const struct batch *keys = noted->keys;
    const char *schema = noted->schema->name;
    sqlite3_stmt *select = db_prepare(db, error, "SELECT %s FROM \"%w\".\"%w\" WHERE %s", noted->shape.columns.bytes,
                                      schema, noted->name, keys ? noted->shape.identity.bytes : "1");
    struct batch *rows = batch_new(noted->shape.column_count);
    bool ok = select != NULL && (rows != NULL || error_no_memory(error));

    if (keys == NULL)
        ok = ok && journal_write(journal, JOURNAL_CLEAR, schema, noted->name, NULL, 0, error) &&
             copy_selected(journal, noted, select, rows, error);
    else
        ok = ok && journal_write_rows(journal, JOURNAL_DELETE, schema, noted->name, keys, error);
    for (uint32_t i = 0; ok && keys != NULL && i < keys->row_count; i++)
        ok = db_bind_row(db, select, keys, i, error) && copy_selected(journal, noted, select, rows, error);
    ok = ok && flush(journal, noted, rows, error);
    sqlite3_finalize(select);
    batch_release(rows);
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
            ok = (noted->keys == NULL || sort_keys(noted, error)) && write_table(journal, noted, error);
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
