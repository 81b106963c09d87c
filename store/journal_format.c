#include "store/journal_format.h"

#include "base/bounds.h"

#include <stdlib.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "batches are packed as they lie in memory");

void journal_pack(struct buffer *out, const struct batch *rows)
{
    size_t cells = (size_t)rows->row_count * rows->column_count;

    buffer_append(out, (uint32_t[]){rows->column_count, rows->row_count}, 2 * sizeof(uint32_t));
    buffer_append(out, rows->kinds, cells);
    buffer_append(out, rows->slots, cells * sizeof *rows->slots);
    buffer_append(out, rows->ids, rows->row_count * sizeof *rows->ids);
    buffer_append(out, rows->heap.bytes, rows->heap.size);
}

static struct batch *refuse(struct batch *rows, struct error *error)
{
    batch_release(rows);
    error_set(error, ERROR_INVALID, "a commit in the cluster's log has damaged rows");
    return NULL;
}

struct batch *journal_unpack(struct text bytes, struct error *error)
{
    uint32_t counts[2];

    if (bytes.size < sizeof counts)
        return refuse(NULL, error);
    memcpy(counts, bytes.bytes, sizeof counts);
    size_t cells = (size_t)counts[0] * counts[1];
    size_t ids_at = sizeof counts + cells * (1 + sizeof(uint64_t));
    size_t heap_at = ids_at + counts[1] * sizeof(int64_t);
    if (counts[0] > MAX_COLUMNS || heap_at > bytes.size)
        return refuse(NULL, error);
    struct batch *rows = batch_new(counts[0]);
    for (size_t row = 0, cell = 0; rows != NULL && row < counts[1]; row++) {
        int64_t id;
        for (uint32_t i = 0; i < counts[0]; i++, cell++) {
            struct value value = {.kind = (uint8_t)bytes.bytes[sizeof counts + cell]};
            memcpy(&value.integer, bytes.bytes + sizeof counts + cells + cell * sizeof(uint64_t), sizeof(uint64_t));
            uint64_t slot = (uint64_t)value.integer;
            if (value.kind > VALUE_BLOB ||
                (value_has_bytes(value) && (slot >> 32) + (uint32_t)slot > bytes.size - heap_at))
                return refuse(rows, error);
            if (value_has_bytes(value)) {
                value.size = (uint32_t)(slot >> 32);
                value.bytes = bytes.bytes + heap_at + (uint32_t)slot;
            }
            batch_put(rows, value);
        }
        memcpy(&id, bytes.bytes + ids_at + row * sizeof id, sizeof id);
        batch_end_row(rows, id, 1);
    }
    if (rows != NULL && !rows->failed)
        return rows;
    batch_release(rows);
    error_no_memory(error);
    return NULL;
}

static bool name_rowid(struct journal_shape *shape, unsigned hidden, const char *table, struct error *error)
{
    const char *name = !(hidden & 1) ? "rowid" : !(hidden & 2) ? "_rowid_" : "oid";

    buffer_printf(&shape->columns, ",%s", name);
    buffer_printf(&shape->identity, "%s = ?", name);
    return hidden != 7 || error_set(error, ERROR_INVALID,
                                    "in a cluster, \"%s\" cannot have columns named rowid, _rowid_ and oid", table);
}

bool journal_shape_load(struct journal_shape *shape, struct db *db, const char *schema, const char *name,
                        struct error *error)
{
    sqlite3_stmt *select = db_prepare(db, error, "PRAGMA \"%w\".table_list(%Q)", schema, name);
    size_t capacity = 0;
    unsigned hidden = 0;
    bool ok = true;

    *shape = (struct journal_shape){0};
    while (db_next(db, select, &ok, error)) {
        shape->exists = text_in(text_of(db_column_string(select, 2)), "table shadow");
        shape->has_rowid = sqlite3_column_int(select, 4) == 0;
    }
    sqlite3_finalize(select);
    if (!ok || !shape->exists)
        return ok && db_columns_read(db, error);
    select = db_prepare(db, error, "PRAGMA \"%w\".table_xinfo(%Q)", schema, name);
    while (db_next(db, select, &ok, error)) {
        const char *column = db_column_string(select, 1);
        hidden |= (sqlite3_stricmp(column, "rowid") ? 0U : 1U) | (sqlite3_stricmp(column, "_rowid_") ? 0U : 2U) |
                  (sqlite3_stricmp(column, "oid") ? 0U : 4U);
        if (sqlite3_column_int(select, 6) != 0) {
            shape->has_generated = true;
            continue;
        }
        buffer_append_string(&shape->columns, shape->column_count++ ? "," : "");
        buffer_append_name(&shape->columns, column);
        if (shape->has_rowid || sqlite3_column_int(select, 5) == 0)
            continue;
        buffer_append_string(&shape->identity, shape->key_count ? " AND " : "");
        buffer_append_name(&shape->identity, column);
        buffer_append_string(&shape->identity, " = ?");
        ok = ARRAY_RESERVE(shape->key, capacity, shape->key_count + 1U) || error_no_memory(error);
        if (ok)
            shape->key[shape->key_count++] = sqlite3_column_int(select, 0);
    }
    sqlite3_finalize(select);
    return ok && (!shape->has_rowid || name_rowid(shape, hidden, name, error)) &&
           ((buffer_string(&shape->columns) && buffer_string(&shape->identity)) || error_no_memory(error));
}

void journal_shape_free(struct journal_shape *shape)
{
    buffer_free(&shape->columns);
    buffer_free(&shape->identity);
    free(shape->key);
    *shape = (struct journal_shape){0};
}

bool journal_bind(struct db *db, sqlite3_stmt *statement, const struct batch *rows, uint32_t row, struct error *error)
{
    if (sqlite3_bind_parameter_count(statement) > (int)rows->column_count)
        sqlite3_bind_int64(statement, (int)rows->column_count + 1, rows->ids[row]);
    return db_bind_row(db, statement, rows, row, error);
}

bool journal_list_objects(struct db *db, const char *schema, struct buffer *list, struct error *error)
{
    sqlite3_stmt *select = db_prepare(db, error, JOURNAL_OBJECTS, schema);
    bool ok = true;

    while (db_next(db, select, &ok, error)) {
        for (int i = 0; i < 3; i++) {
            buffer_append_string(list, db_column_string(select, i));
            buffer_append_byte(list, '\0');
        }
    }
    sqlite3_finalize(select);
    return ok && (!list->failed || error_no_memory(error));
}

bool journal_lists(struct text list, const char *sql)
{
    for (size_t at = 0, i = 0; at < list.size; at += strlen(list.bytes + at) + 1, i++) {
        if (i % 3 == 2 && strcmp(list.bytes + at, sql) == 0)
            return true;
    }
    return false;
}
