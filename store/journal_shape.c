#include "store/journal_shape.h"

#include "base/bounds.h"

#include <stdlib.h>

static const char *const rowid_names[] = {"rowid", "_rowid_", "oid"};

/* Given a table's name, this pragma describes the primary key if there is no rowid, and else nothing. */
static bool read_key(struct journal_shape *shape, struct db *db, const char *schema, const char *name,
                     struct error *error)
{
    enum { COLUMN = 1, NAME = 2, COLLATION = 4, IN_KEY = 5 };
    sqlite3_stmt *select = db_prepare(db, error, "PRAGMA \"%w\".index_xinfo(%Q)", schema, name);
    size_t capacity = 0;
    bool ok = true;

    while (db_next(db, select, &ok, error) && sqlite3_column_int(select, IN_KEY) != 0) {
        buffer_append_string(&shape->identity, shape->key_count > 0 ? " AND " : "");
        buffer_append_name(&shape->identity, db_column_string(select, NAME));
        buffer_append_string(&shape->identity, " = ? COLLATE ");
        buffer_append_name(&shape->identity, db_column_string(select, COLLATION));
        ok = db_columns_read(db, error) &&
             (ARRAY_RESERVE(shape->key, capacity, shape->key_count + 1U) || error_no_memory(error));
        if (ok)
            shape->key[shape->key_count++] = sqlite3_column_int(select, COLUMN);
    }
    sqlite3_finalize(select);
    return ok;
}

/* Sets hidden[n] if a column is called rowid_names[n]. */
static bool read_columns(struct journal_shape *shape, struct db *db, const char *schema, const char *name, bool *hidden,
                         struct error *error)
{
    enum { NAME = 1, IN_KEY = 5, GENERATED = 6 };
    enum { COMPUTED = 2 };
    sqlite3_stmt *select = db_prepare(db, error, "PRAGMA \"%w\".table_xinfo(%Q)", schema, name);
    bool ok = true;

    while (db_next(db, select, &ok, error)) {
        const char *column = db_column_string(select, NAME);
        for (size_t i = 0; i < COUNT_OF(rowid_names); i++)
            hidden[i] = hidden[i] || sqlite3_stricmp(column, rowid_names[i]) == 0;
        if (sqlite3_column_int(select, IN_KEY) != 0 && shape->computed.size > 0)
            shape->key_is_shifted = true;
        if (sqlite3_column_int(select, GENERATED) == COMPUTED) {
            buffer_append_string(&shape->computed, ", typeof(");
            buffer_append_name(&shape->computed, column);
            buffer_append_byte(&shape->computed, ')');
        } else if (sqlite3_column_int(select, GENERATED) == 0) {
            buffer_append_string(&shape->columns, shape->column_count++ > 0 ? "," : "");
            buffer_append_name(&shape->columns, column);
        }
    }
    sqlite3_finalize(select);
    return ok;
}

static bool add_rowid(struct journal_shape *shape, const bool *hidden, const char *name, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(rowid_names); i++) {
        if (hidden[i])
            continue;
        shape->rowid = rowid_names[i];
        buffer_printf(&shape->identity, "%s BETWEEN ? AND ?", rowid_names[i]);
        shape->key_count = 2;
        return true;
    }
    error_set(error, ERROR_INVALID, "a cluster cannot copy the rows of \"%s\", whose rowids cannot be read", name);
    return error_hint(error, "rename one of its columns rowid, _rowid_ and oid");
}

bool journal_shape_load(struct journal_shape *shape, struct db *db, const char *schema, const char *name,
                        struct error *error)
{
    bool hidden[COUNT_OF(rowid_names)] = {false};

    journal_shape_free(shape);
    return read_key(shape, db, schema, name, error) && read_columns(shape, db, schema, name, hidden, error) &&
           (shape->key != NULL || add_rowid(shape, hidden, name, error)) &&
           ((buffer_string(&shape->columns) && buffer_string(&shape->computed) && buffer_string(&shape->identity)) ||
            error_no_memory(error));
}

void journal_shape_free(struct journal_shape *shape)
{
    buffer_free(&shape->columns);
    buffer_free(&shape->computed);
    buffer_free(&shape->identity);
    free(shape->key);
    *shape = (struct journal_shape){0};
}
