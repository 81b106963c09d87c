#include "store/appender.h"

#define MAX_ROWS_PER_STATEMENT 100
#define MAX_VALUES_PER_STATEMENT 2000

static void forget(struct append_statements *statements)
{
    sqlite3_finalize(statements->many);
    sqlite3_finalize(statements->one);
    sqlite3_finalize(statements->last_rowid);
    table_copy_close(&statements->copy);
    table_release(statements->table);
    *statements = (struct append_statements){0};
}

/* OR FAIL spares SQLite a journal for the statement: any failure ends the transaction anyway. */
static sqlite3_stmt *prepare_insert(struct db *db, const struct table *table, uint32_t rows, bool with_rowid,
                                    struct error *error)
{
    struct buffer sql = {0};

    buffer_printf(&sql, "INSERT OR FAIL INTO %s", table->qualified);
    for (uint32_t i = 0; with_rowid && i < table->column_count; i++) {
        buffer_append_string(&sql, i == 0 ? " (" : ", ");
        buffer_append_name(&sql, table->columns[i].name);
    }
    if (with_rowid)
        buffer_printf(&sql, ", %s)", table->rowid);
    for (uint32_t row = 0; row < rows; row++) {
        buffer_append_string(&sql, row == 0 ? " VALUES (?" : ", (?");
        for (uint32_t i = 1; i < table->column_count + with_rowid; i++)
            buffer_append_string(&sql, ",?");
        buffer_append_byte(&sql, ')');
    }
    return db_prepare_built(db, &sql, error);
}

static struct append_statements *statements_for(struct appender *appender, struct table *table)
{
    for (size_t i = 0; i < MAX_APPENDER_TABLES; i++) {
        if (appender->tables[i].table == table)
            return &appender->tables[i];
    }
    struct append_statements *statements = &appender->tables[appender->next_replaced++ % MAX_APPENDER_TABLES];
    forget(statements);
    statements->rows_per_statement = MIN(MAX_ROWS_PER_STATEMENT, MAX_VALUES_PER_STATEMENT / table->column_count);
    statements->table = table_retain(table);
    return statements;
}

static bool insert_one(struct db *db, sqlite3_stmt *one, const struct batch *rows, uint32_t row, struct error *error)
{
    sqlite3_bind_int64(one, (int)rows->column_count + 1, rows->ids[row]);
    return db_bind_row(db, one, rows, row, error) && db_finish(db, one, error);
}

static bool insert_many(struct db *db, struct append_statements *statements, const struct batch *rows, uint32_t first,
                        struct error *error)
{
    uint32_t end = first + statements->rows_per_statement;
    int parameter = 1;

    if (statements->many == NULL)
        statements->many = prepare_insert(db, statements->table, statements->rows_per_statement, false, error);
    if (statements->many == NULL)
        return false;
    for (uint32_t row = first; row < end; row++) {
        for (uint32_t column = 0; column < rows->column_count; column++) {
            if (!db_bind(statements->many, parameter++, batch_get(rows, row, column)))
                return db_fail(db, error);
        }
    }
    return db_finish(db, statements->many, error) &&
           (sqlite3_last_insert_rowid(db->sqlite) == rows->ids[end - 1] ||
            error_set(error, ERROR_UNAVAILABLE, "the file and memory disagree on the rowids of a stream"));
}

/* Whether SQLite would pick this rowid by itself, which is much faster than being told it. */
static bool is_next_rowid(struct db *db, struct append_statements *statements, int64_t rowid)
{
    const struct table *table = statements->table;
    struct error ignored;
    int64_t last = 0;

    if (statements->last_rowid == NULL)
        statements->last_rowid = db_prepare(db, &ignored, "SELECT max(%s) FROM %s", table->rowid, table->qualified);
    return db_step_integer(db, statements->last_rowid, &last, &ignored) && last == rowid - 1;
}

bool appender_write(struct appender *appender, struct db *db, struct table *table, const struct batch *rows,
                    struct error *error)
{
    struct append_statements *statements = statements_for(appender, table);

    if (table->kind == TABLE_PLAIN)
        return table_copy_replay(&statements->copy, db, table, rows, error);
    bool ok = statements->one != NULL || (statements->one = prepare_insert(db, table, 1, true, error)) != NULL;
    for (uint32_t row = 0; ok && row < rows->row_count;) {
        if (rows->row_count - row >= statements->rows_per_statement &&
            (row > 0 || is_next_rowid(db, statements, rows->ids[0]))) {
            ok = insert_many(db, statements, rows, row, error);
            row += statements->rows_per_statement;
        } else {
            ok = insert_one(db, statements->one, rows, row++, error);
        }
    }
    return ok;
}

void appender_clear(struct appender *appender)
{
    for (size_t i = 0; i < MAX_APPENDER_TABLES; i++)
        forget(&appender->tables[i]);
}
