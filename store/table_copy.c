#include "store/table_copy.h"

#include "base/bounds.h"

#define BYTES_BETWEEN_CHECKS (256 * KIB)

size_t table_copy_total_bytes(struct db *memory)
{
    struct error ignored;
    int64_t pages = 0;

    db_step_integer(memory, db_cached(memory, "PRAGMA page_count", &ignored), &pages, &ignored);
    return (size_t)pages * MEMORY_PAGE_BYTES;
}

/* Parameter n + 1 is column n, and the rowid follows them. */
static bool prepare(struct table_copy *copy, struct db *db, const struct table *table, struct error *error)
{
    struct buffer sql = {0};
    struct buffer values = {0};

    table_copy_close(copy);
    buffer_append_string(&sql, "INSERT OR FAIL INTO ");
    buffer_append_name(&sql, table->name);
    for (uint32_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].generated)
            continue;
        buffer_append_string(&sql, values.size == 0 ? " (" : ", ");
        buffer_append_name(&sql, table->columns[i].name);
        buffer_printf(&values, values.size == 0 ? "?%u" : ", ?%u", i + 1);
    }
    if (table->rowid != NULL && !table->key_is_rowid) {
        buffer_printf(&sql, ", %s", table->rowid);
        buffer_printf(&values, ", ?%u", table->column_count + 1);
    }
    buffer_printf(&sql, ") VALUES (%.*s)", (int)values.size, buffer_text(&values).bytes);
    sql.failed = sql.failed || values.failed;
    buffer_free(&values);
    if ((copy->insert = db_prepare_built(db, &sql, error)) == NULL)
        return false;
    buffer_append_string(&sql, "DELETE FROM ");
    buffer_append_name(&sql, table->name);
    table_append_identity(table, &sql);
    return (copy->delete = db_prepare_built(db, &sql, error)) != NULL;
}

static bool insert_row(const struct table_copy *copy, struct db *db, const struct batch *rows, uint32_t row,
                       struct error *error)
{
    if ((uint32_t)sqlite3_bind_parameter_count(copy->insert) > rows->column_count)
        sqlite3_bind_int64(copy->insert, (int)rows->column_count + 1, rows->ids[row]);
    return db_bind_row(db, copy->insert, rows, row, error) && db_finish(db, copy->insert, error);
}

static bool delete_row(const struct table_copy *copy, struct db *db, const struct table *table,
                       const struct batch *rows, uint32_t row, struct error *error)
{
    if (table->rowid != NULL)
        sqlite3_bind_int64(copy->delete, 1, rows->ids[row]);
    for (uint32_t i = 0; table->rowid == NULL && i < table->key_count; i++)
        db_bind(copy->delete, (int)i + 1, batch_get(rows, row, table->key[i].column));
    return db_finish(db, copy->delete, error) &&
           (sqlite3_changes(db->sqlite) == 1 ||
            error_set(error, ERROR_UNAVAILABLE, "the file and memory disagree on a row"));
}

/* Commits even after a failure, since the copy is then dropped anyway. */
static bool end_transaction(struct db *memory, bool ok, struct error *error)
{
    struct error ignored;

    return db_exec_cached(memory, "COMMIT", ok ? error : &ignored) && ok;
}

bool table_copy_apply(struct table_copy *copy, struct db *memory, const struct table *table,
                      const struct batch *changes, struct error *error)
{
    bool ok = db_exec_cached(memory, "BEGIN", error);

    /* All old rows go first, so that rows which swap a unique value do not collide. */
    for (uint32_t row = 0; ok && row < changes->row_count; row++)
        ok = changes->weights[row] > 0 || delete_row(copy, memory, table, changes, row, error);
    for (uint32_t row = 0; ok && row < changes->row_count; row++)
        ok = changes->weights[row] < 0 || insert_row(copy, memory, changes, row, error);
    return end_transaction(memory, ok, error);
}

bool table_copy_replay(struct table_copy *copy, struct db *disk, const struct table *table, const struct batch *changes,
                       struct error *error)
{
    bool ok = copy->delete != NULL || prepare(copy, disk, table, error);

    for (uint32_t row = 0; ok && row < changes->row_count; row++) {
        ok = changes->weights[row] > 0 ? insert_row(copy, disk, changes, row, error)
                                       : delete_row(copy, disk, table, changes, row, error);
    }
    return ok;
}

static bool check_room(struct db *memory, size_t max_bytes, struct error *error)
{
    return table_copy_total_bytes(memory) <= max_bytes || error_set(error, ERROR_LIMIT, "it does not fit in --memory");
}

static bool copy_rows(const struct table_copy *copy, struct db *memory, struct db *disk, sqlite3_stmt *select,
                      struct batch *row, size_t max_bytes, struct error *error)
{
    size_t unchecked_bytes = 0;
    bool ok = true;

    while (db_next(disk, select, &ok, error)) {
        batch_clear(row);
        db_copy_row(select, row, sqlite3_column_int64(select, (int)row->column_count), 1);
        ok = row->failed ? error_no_memory(error) : insert_row(copy, memory, row, 0, error);
        unchecked_bytes += batch_bytes(row);
        if (ok && unchecked_bytes > BYTES_BETWEEN_CHECKS) {
            unchecked_bytes = 0;
            ok = check_room(memory, max_bytes, error);
        }
    }
    return ok;
}

bool table_copy_load(struct table_copy *copy, struct db *memory, struct db *disk, const struct table *table,
                     size_t max_bytes, struct error *error)
{
    struct buffer sql = {0};

    if (table->column_count >= MAX_COLUMNS)
        return error_set(error, ERROR_LIMIT, "it has too many columns to copy");
    if (!db_exec(memory, error, "%s", table->sql) || !prepare(copy, memory, table, error))
        return false;
    table_append_select(table, &sql);
    sqlite3_stmt *select = db_prepare_built(disk, &sql, error);
    struct batch *row = batch_new(table->column_count);
    bool ok = select != NULL && (row != NULL || error_no_memory(error)) && db_exec_cached(memory, "BEGIN", error);
    ok = ok && end_transaction(memory, copy_rows(copy, memory, disk, select, row, max_bytes, error), error);
    batch_release(row);
    sqlite3_finalize(select);
    return ok && db_exec(memory, error, "%s", table->index_sql) && check_room(memory, max_bytes, error);
}

void table_copy_close(struct table_copy *copy)
{
    sqlite3_finalize(copy->insert);
    sqlite3_finalize(copy->delete);
    *copy = (struct table_copy){0};
}

bool table_copy_drop(struct table_copy *copy, struct db *memory, const struct table *table)
{
    struct error ignored;

    table_copy_close(copy);
    return db_exec(memory, &ignored, "DROP TABLE IF EXISTS \"%w\"", table->name);
}
