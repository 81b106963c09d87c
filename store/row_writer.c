#include "store/row_writer.h"

#include <stdlib.h>

/* In every statement here, parameter n + 1 is column n. */

/* The index of the first column of the key that the row has no value for, or -1. */
static int missing_key(const struct row_writer *writer, const struct batch *rows, uint32_t row)
{
    const struct table *table = writer->table;

    for (uint32_t i = 0; i < table->key_count; i++) {
        struct value value = batch_get(rows, row, table->key[i].column);
        if (value_is_missing(value) && !(writer->nulls_match && value.kind == VALUE_NULL && !table->key_is_rowid))
            return (int)table->key[i].column;
    }
    return -1;
}

static bool refuse_missing_key(const struct table *table, int column, struct error *error)
{
    return error_set(error, ERROR_INVALID, "the row has no value for \"%s\", which is in the primary key of \"%s\"",
                     table->columns[column].name, table->name);
}

static void append_target(struct buffer *sql, const char *verb, const struct table *table)
{
    buffer_printf(sql, "%s %s", verb, table->qualified);
}

static void append_key_match(struct buffer *sql, const struct table *table)
{
    for (uint32_t i = 0; i < table->key_count; i++) {
        buffer_append_string(sql, i == 0 ? " WHERE " : " AND ");
        buffer_append_name(sql, table->columns[table->key[i].column].name);
        buffer_printf(sql, " IS ?%u COLLATE %s", table->key[i].column + 1,
                      table_collation_name(table->key[i].collation));
    }
}

static sqlite3_stmt *prepare_insert(const struct row_writer *writer, struct error *error)
{
    const struct table *table = writer->table;
    struct buffer sql = {0};
    struct buffer values = {0};

    append_target(&sql, "INSERT INTO", table);
    for (uint32_t i = 0; i < table->column_count + (table->kind == TABLE_STREAM); i++) {
        if (i < table->column_count && !writer->given[i])
            continue;
        buffer_append_string(&sql, values.size == 0 ? " (" : ", ");
        buffer_append_name(&sql, i < table->column_count ? table->columns[i].name : table->rowid);
        buffer_printf(&values, values.size == 0 ? "?%u" : ", ?%u", i + 1);
    }
    if (values.size == 0)
        buffer_append_string(&sql, " DEFAULT VALUES");
    else
        buffer_printf(&sql, ") VALUES (%.*s)", (int)values.size, values.bytes);
    sql.failed = sql.failed || values.failed;
    buffer_free(&values);
    return db_prepare_built(writer->db, &sql, error);
}

/* Not INSERT ... ON CONFLICT, which would refuse a row for a NOT NULL column that it means to leave alone.
 * With nothing to set, this just finds the row. */
static sqlite3_stmt *prepare_update(const struct row_writer *writer, struct error *error)
{
    const struct table *table = writer->table;
    struct buffer sql = {0};

    for (uint32_t i = 0; i < table->column_count; i++) {
        if (!writer->given[i] || table_in_key(table, i))
            continue;
        bool first = sql.size == 0;
        if (first)
            append_target(&sql, "UPDATE", table);
        buffer_append_string(&sql, first ? " SET " : ", ");
        buffer_append_name(&sql, table->columns[i].name);
        buffer_printf(&sql, " = ?%u", i + 1);
    }
    if (sql.size == 0)
        append_target(&sql, "SELECT 1 FROM", table);
    append_key_match(&sql, table);
    return db_prepare_built(writer->db, &sql, error);
}

static void forget_statements(struct row_writer *writer)
{
    sqlite3_finalize(writer->insert);
    sqlite3_finalize(writer->update);
    writer->insert = writer->update = NULL;
}

static bool follow_shape(struct row_writer *writer, const struct batch *rows, uint32_t row, struct error *error)
{
    if (writer->given == NULL && (writer->given = calloc(rows->column_count, sizeof *writer->given)) == NULL)
        return error_no_memory(error);
    for (uint32_t i = 0; i < rows->column_count; i++) {
        bool given = batch_get(rows, row, i).kind != VALUE_ABSENT;
        if (given != writer->given[i])
            forget_statements(writer);
        writer->given[i] = given;
    }
    return true;
}

static bool update(struct row_writer *writer, const struct batch *rows, uint32_t row, bool *found, struct error *error)
{
    bool ok = (writer->update != NULL || (writer->update = prepare_update(writer, error)) != NULL) &&
              db_bind_row(writer->db, writer->update, rows, row, error);

    while (db_next(writer->db, writer->update, &ok, error))
        *found = true;
    *found = *found || (ok && !sqlite3_stmt_readonly(writer->update) && sqlite3_changes(writer->db->sqlite) > 0);
    return ok;
}

bool row_writer_put(struct row_writer *writer, const struct batch *rows, uint32_t row, int64_t rowid,
                    struct error *error)
{
    const struct table *table = writer->table;
    bool keyed = table->kind == TABLE_PLAIN && table->key_count > 0;
    int missing = keyed ? missing_key(writer, rows, row) : -1;
    bool found = false;

    if (missing >= 0 && !table->key_is_rowid && !table->columns[missing].has_default)
        return refuse_missing_key(table, missing, error);
    if (!follow_shape(writer, rows, row, error) || (keyed && missing < 0 && !update(writer, rows, row, &found, error)))
        return false;
    if (found)
        return true;
    if (writer->insert == NULL && (writer->insert = prepare_insert(writer, error)) == NULL)
        return false;
    if (table->kind == TABLE_STREAM)
        sqlite3_bind_int64(writer->insert, (int)table->column_count + 1, rowid);
    return db_bind_row(writer->db, writer->insert, rows, row, error) && db_finish(writer->db, writer->insert, error);
}

bool row_writer_delete(struct row_writer *writer, const struct batch *rows, uint32_t row, struct error *error)
{
    int missing = missing_key(writer, rows, row);
    struct buffer sql = {0};

    if (missing >= 0)
        return refuse_missing_key(writer->table, missing, error);
    if (writer->delete == NULL) {
        append_target(&sql, "DELETE FROM", writer->table);
        append_key_match(&sql, writer->table);
        writer->delete = db_prepare_built(writer->db, &sql, error);
    }
    return writer->delete != NULL && db_bind_row(writer->db, writer->delete, rows, row, error) &&
           db_finish(writer->db, writer->delete, error);
}

bool row_writer_read(struct row_writer *writer, const struct batch *rows, uint32_t row, bool just_put,
                     struct batch *found, struct error *error)
{
    bool keyed = writer->table->key_count > 0 && missing_key(writer, rows, row) < 0;
    sqlite3_stmt **select = keyed ? &writer->by_key : &writer->by_rowid;
    struct buffer sql = {0};

    if (!keyed && !just_put)
        return true;
    if (*select == NULL) {
        table_append_select(writer->table, &sql);
        if (keyed)
            append_key_match(&sql, writer->table);
        else
            buffer_printf(&sql, " WHERE %s = last_insert_rowid()", writer->table->rowid);
        *select = db_prepare_built(writer->db, &sql, error);
    }
    bool ok = *select != NULL && db_bind_row(writer->db, *select, rows, row, error);
    while (db_next(writer->db, *select, &ok, error))
        db_copy_row(*select, found, sqlite3_column_int64(*select, (int)found->column_count), 1);
    return ok && (!found->failed || error_no_memory(error));
}

void row_writer_close(struct row_writer *writer)
{
    forget_statements(writer);
    sqlite3_finalize(writer->delete);
    sqlite3_finalize(writer->by_key);
    sqlite3_finalize(writer->by_rowid);
    free(writer->given);
}
