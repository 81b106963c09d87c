#include "store/table.h"

#include "base/bounds.h"
#include "base/hash.h"

#include <stdlib.h>

static const char *const collation_names[] = {"BINARY", "NOCASE", "RTRIM"};

struct table *table_retain(struct table *table)
{
    atomic_fetch_add(&table->references, 1);
    return table;
}

void table_release(struct table *table)
{
    if (table == NULL || atomic_fetch_sub(&table->references, 1) > 1)
        return;
    arena_free(&table->arena);
    free(table);
}

int table_find_column(const struct table *table, struct text name)
{
    for (uint32_t i = 0; i < table->column_count; i++) {
        const char *candidate = table->columns[i].name;
        if ((name.size == 0 || text_lower(candidate[0]) == text_lower(name.bytes[0])) && text_is(name, candidate))
            return (int)i;
    }
    return -1;
}

bool table_in_key(const struct table *table, uint32_t column)
{
    for (uint32_t i = 0; i < table->key_count; i++) {
        if (table->key[i].column == column)
            return true;
    }
    return false;
}

/* A table would hide the function of its name, and the catalog is read with these. */
#define NEEDED_FUNCTIONS "json_each pragma_table_list pragma_foreign_key_list pragma_index_list pragma_index_xinfo"

bool table_check_name(struct text name, struct error *error)
{
    if (text_in(name, NEEDED_FUNCTIONS))
        return error_set(error, ERROR_DENIED, "\"%.*s\" is the name of one of SQLite's functions", TEXT_SHOWN(name));
    if (!text_starts_with(name, RESERVED_PREFIX))
        return true;
    error_set(error, ERROR_DENIED, "\"%.*s\" cannot be made, changed or referred to by a key", TEXT_SHOWN(name));
    return error_hint(error, "names that start with " RESERVED_PREFIX " belong to the server");
}

uint64_t table_hash_name(struct text name)
{
    uint64_t hash = 0;

    for (size_t i = 0; i < name.size; i++)
        hash = hash * 131 + (unsigned char)text_lower(name.bytes[i]);
    return hash_integer(hash);
}

const char *table_collation_name(enum collation collation)
{
    return collation_names[collation];
}

bool table_parse_collation(struct text name, enum collation *collation)
{
    for (size_t i = 0; i < COUNT_OF(collation_names); i++) {
        if (text_is(name, collation_names[i])) {
            *collation = (enum collation)i;
            return true;
        }
    }
    return false;
}

/* SQLite's rules, in its order. */
enum affinity table_affinity_of(const char *declared)
{
    if (strcasestr(declared, "INT"))
        return AFFINITY_INTEGER;
    if (strcasestr(declared, "CHAR") || strcasestr(declared, "CLOB") || strcasestr(declared, "TEXT"))
        return AFFINITY_TEXT;
    if (declared[0] == '\0' || strcasestr(declared, "BLOB"))
        return AFFINITY_BLOB;
    if (strcasestr(declared, "REAL") || strcasestr(declared, "FLOA") || strcasestr(declared, "DOUB"))
        return AFFINITY_REAL;
    return AFFINITY_NUMERIC;
}

const char *table_affinity_name(enum affinity affinity)
{
    static const char *const names[] = {"BLOB", "TEXT", "NUMERIC", "INTEGER", "REAL"};

    return names[affinity];
}

void table_append_columns(const struct table *table, struct buffer *sql)
{
    for (uint32_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        /* Results take their types from a stream's declarations. A table's may be any words at all. */
        bool typed = table->kind == TABLE_STREAM && text_is(text_of(column->declared), type_declaration(column->type));
        buffer_append_string(sql, i == 0 ? "" : ", ");
        buffer_append_name(sql, column->name);
        const char *affinity = column->affinity == AFFINITY_BLOB ? "" : table_affinity_name(column->affinity);
        buffer_printf(sql, " %s COLLATE %s", typed ? column->declared : affinity,
                      table_collation_name(column->collation));
    }
}

void table_append_select(const struct table *table, struct buffer *sql)
{
    buffer_append_string(sql, "SELECT *");
    if (table->column_count < MAX_COLUMNS)
        buffer_printf(sql, ", %s", table->rowid ? table->rowid : "0");
    buffer_printf(sql, " FROM %s", table->qualified);
}

void table_append_identity(const struct table *table, struct buffer *sql)
{
    if (table->rowid != NULL) {
        buffer_printf(sql, " WHERE %s = ?1", table->rowid);
        return;
    }
    for (uint32_t i = 0; i < table->key_count; i++) {
        buffer_append_string(sql, i == 0 ? " WHERE " : " AND ");
        buffer_append_name(sql, table->columns[table->key[i].column].name);
        buffer_printf(sql, " = ?%u COLLATE %s", i + 1, table_collation_name(table->key[i].collation));
    }
}
