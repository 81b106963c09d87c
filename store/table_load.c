#include "store/table_load.h"

#include "store/coerce.h"
#include "store/guard.h"
#include "store/sql/token.h"

#include <stdlib.h>

enum { INFO_NAME = 1, INFO_TYPE, INFO_NOT_NULL, INFO_DEFAULT, INFO_KEY, INFO_HIDDEN };

struct loader {
    struct db *db;
    const struct table_entry *entry;
    struct table *table;
    struct error *error;
};

static const char *keep(struct table *table, const char *string)
{
    const char *copy = arena_copy(&table->arena, text_of(string));

    return copy ? copy : "";
}

/* In a table, INT and FLOAT are as wide as SQLite makes them. */
static enum type type_of(const struct column *column, bool stream)
{
    static const enum type by_affinity[] = {TYPE_ANY, TYPE_TEXT, TYPE_ANY, TYPE_LONG, TYPE_DOUBLE};
    enum type type = TYPE_ANY;

    if (type_parse(text_of(column->declared), &type) && (stream || (type != TYPE_INT && type != TYPE_FLOAT)))
        return type;
    return by_affinity[column->affinity];
}

static bool is_literal(const char *sql)
{
    struct arena arena = {0};
    struct error ignored;
    struct span span;
    bool literal = false;

    if (tokens_scan(text_of(sql), &arena, &span, &ignored) != NULL) {
        const struct token *token = span.first + token_in(span.first, "+ -");
        literal = token + 1 == span.end && (token->kind == TOKEN_STRING || token->kind == TOKEN_NUMBER ||
                                            token->kind == TOKEN_BLOB || token_in(token, "NULL TRUE FALSE"));
    }
    arena_free(&arena);
    return literal;
}

static struct value evaluate_default(const struct loader *loader, const char *sql, enum type type)
{
    struct error ignored;
    struct buffer scratch = {0};
    sqlite3_stmt *select = is_literal(sql) ? db_prepare(loader->db, &ignored, "SELECT %s", sql) : NULL;
    struct value value = select != NULL && sqlite3_step(select) == SQLITE_ROW ? db_column(select, 0) : value_absent();

    if (!coerce_value(&value, type, &scratch, &ignored))
        value = value_absent();
    if (value_has_bytes(value) && (value.bytes = arena_copy(&loader->table->arena, value_bytes(value))) == NULL)
        value = value_absent();
    sqlite3_finalize(select);
    buffer_free(&scratch);
    return value;
}

static void read_column(const struct loader *loader, sqlite3_stmt *info, struct column *column)
{
    struct table *table = loader->table;
    bool stream = table->kind == TABLE_STREAM;
    const char *collation = NULL;

    column->name = keep(table, db_column_string(info, INFO_NAME));
    column->declared = keep(table, db_column_string(info, INFO_TYPE));
    column->affinity = loader->entry->strict && text_is(text_of(column->declared), "ANY")
                           ? AFFINITY_BLOB
                           : table_affinity_of(column->declared);
    column->type = type_of(column, stream);
    column->generated = sqlite3_column_int(info, INFO_HIDDEN) != 0;
    column->checked = stream || text_is(text_of(column->declared), type_declaration(TYPE_TIMESTAMP));
    column->not_null = sqlite3_column_int(info, INFO_NOT_NULL) != 0;
    column->has_default = sqlite3_column_type(info, INFO_DEFAULT) != SQLITE_NULL;
    if (stream && column->has_default)
        column->default_value = evaluate_default(loader, db_column_string(info, INFO_DEFAULT), column->type);
    if (table->kind != TABLE_PLAIN && !stream)
        return;
    if (sqlite3_table_column_metadata(loader->db->sqlite, table->schema, table->name, column->name, NULL, &collation,
                                      NULL, NULL, NULL) != SQLITE_OK)
        table->arena.failed = true;
    else if (!table_parse_collation(text_of(collation), &column->collation))
        table->kind = TABLE_OPAQUE;
}

static bool read_columns(const struct loader *loader)
{
    struct table *table = loader->table;
    sqlite3_stmt *info = db_prepare(loader->db, loader->error, "PRAGMA %s.table_xinfo(%Q)", table->schema, table->name);
    uint32_t count = 0;
    bool ok = true;

    while (db_next(loader->db, info, &ok, loader->error))
        count++;
    table->columns = ARENA_NEW(&table->arena, struct column, count);
    table->fields = ARENA_NEW(&table->arena, struct field, count);
    table->key = ARENA_NEW(&table->arena, struct key_part, count);
    ok = ok && (!table->arena.failed || error_no_memory(loader->error));
    while (db_next(loader->db, info, &ok, loader->error) && table->column_count < count) {
        uint32_t index = table->column_count++;
        uint32_t key_position = (uint32_t)sqlite3_column_int(info, INFO_KEY);
        read_column(loader, info, &table->columns[index]);
        table->fields[index] = (struct field){table->columns[index].name, table->columns[index].type};
        if (key_position > 0 && table->key_count == 0)
            table->key[table->key_count++].column = index; /* stands unless the key has an index */
    }
    sqlite3_finalize(info);
    /* A view whose tables are gone has no columns, and neither has a virtual table whose module is missing. */
    return ok || (table->kind >= TABLE_VIEW && loader->error->code != ERROR_UNAVAILABLE);
}

static bool read_key(const struct loader *loader)
{
    static const char sql[] = "SELECT cid, coll FROM pragma_index_list(?1, ?2) AS list,"
                              " pragma_index_xinfo(list.name, ?2) WHERE origin = 'pk' AND key ORDER BY seqno";
    struct table *table = loader->table;
    sqlite3_stmt *select = db_cached(loader->db, sql, loader->error);
    bool ok = select != NULL && db_bind(select, 1, value_text(text_of(table->name))) &&
              db_bind(select, 2, value_text(text_of(table->schema)));
    uint32_t count = 0;

    while (db_next(loader->db, select, &ok, loader->error)) {
        struct key_part part = {.column = (uint32_t)sqlite3_column_int(select, 0)};
        if (count == table->column_count ||
            !table_parse_collation(text_of(db_column_string(select, 1)), &part.collation))
            table->kind = TABLE_OPAQUE;
        else
            table->key[count++] = part;
    }
    table->key_is_rowid = count == 0 && table->key_count == 1;
    table->key_count = MAX(count, table->key_count);
    return ok;
}

static void name_rowid(const struct loader *loader)
{
    static const char *const names[] = {"rowid", "_rowid_", "oid"};
    struct table *table = loader->table;

    for (size_t i = 0; i < COUNT_OF(names) && table->rowid == NULL && !loader->entry->without_rowid; i++) {
        if (table_find_column(table, text_of(names[i])) < 0)
            table->rowid = names[i];
    }
    if (table->rowid == NULL && (!loader->entry->without_rowid || table->kind == TABLE_STREAM))
        table->kind = TABLE_OPAQUE;
}

static bool read_options(const struct loader *loader)
{
    static const char sql[] = "SELECT key, value FROM json_each(?1)";
    struct table *table = loader->table;
    sqlite3_stmt *select = db_cached(loader->db, sql, loader->error);
    bool ok = select != NULL && db_bind(select, 1, value_text(text_of(table->options_json)));

    table->options = stream_options_default();
    while (db_next(loader->db, select, &ok, loader->error)) {
        struct text name = text_of(db_column_string(select, 0));
        struct text value = text_of(db_column_string(select, 1));
        ok = db_columns_read(loader->db, loader->error) &&
             stream_options_set(&table->options, name, value, &table->arena, loader->error);
    }
    int time_column = table->options.time ? table_find_column(table, text_of(table->options.time)) : -1;
    if (time_column < 0)
        table->kind = TABLE_PLAIN; /* another program has taken its time column */
    else
        table->time_column = (uint32_t)time_column;
    return ok;
}

static bool mentions(const char *sql, const char *words)
{
    struct arena arena = {0};
    struct error ignored;
    struct span span;
    bool found = tokens_scan(text_of(sql), &arena, &span, &ignored) == NULL || span_search(span, words) != NULL;

    arena_free(&arena);
    return found;
}

/* A table's copy in memory has its unique indexes and its defaults, and a stream's has neither. */
static bool judge_memory_first(const struct loader *loader)
{
    struct table *table = loader->table;
    bool stream = table->kind == TABLE_STREAM;
    int64_t fallible_indexes = 0;

    if (!db_query_integer(loader->db, &fallible_indexes, loader->error,
                          "SELECT count(*) FROM pragma_index_list(%Q, %Q) AS list,"
                          " pragma_index_xinfo(list.name, %Q) WHERE list.\"unique\" AND %d OR partial OR cid = -2",
                          table->name, table->schema, table->schema, stream))
        return false;
    table->memory_first = table->kind <= TABLE_STREAM && fallible_indexes == 0 && !table->triggered &&
                          !loader->entry->referenced &&
                          !mentions(table->sql, "CHECK REFERENCES CONFLICT AUTOINCREMENT");
    for (uint32_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        if (column->generated || column->default_value.kind == VALUE_ABSENT ||
            (table->rowid == NULL && column->has_default && table_in_key(table, i)))
            table->memory_first = false;
    }
    return true;
}

static enum table_kind kind_of(const struct table_entry *entry)
{
    struct text name = text_of(entry->name);

    if (strcmp(entry->type, "view") == 0)
        return TABLE_VIEW;
    if (strcmp(entry->type, "table") != 0 || text_starts_with(name, "sqlite_"))
        return TABLE_OPAQUE;
    if (entry->options_json[0] != '\0')
        return TABLE_STREAM;
    return text_starts_with(name, RESERVED_PREFIX) && !text_is(name, PROJECTS) ? TABLE_OPAQUE : TABLE_PLAIN;
}

static bool read_all(const struct loader *loader)
{
    struct table *table = loader->table;
    const struct table_entry *entry = loader->entry;
    struct buffer qualified = {0};

    table->name = keep(table, entry->name);
    table->schema = entry->transient ? TRANSIENT_SCHEMA : "main";
    buffer_printf(&qualified, "%s.", table->schema);
    buffer_append_name(&qualified, entry->name);
    table->qualified = buffer_string(&qualified) ? keep(table, qualified.bytes) : NULL;
    buffer_free(&qualified);
    if (table->qualified == NULL)
        return error_no_memory(loader->error);
    table->kind = kind_of(entry);
    table->sql = keep(table, entry->sql);
    table->index_sql = keep(table, entry->index_sql);
    table->signature = keep(table, entry->signature);
    table->options_json = keep(table, entry->options_json);
    table->triggered = entry->triggered;
    if (!read_columns(loader))
        return false;
    if (table->kind >= TABLE_VIEW)
        return true;
    name_rowid(loader);
    table->options.grows = table->kind == TABLE_PLAIN && table->sql != NULL && strstr(table->sql, INFERRED_KEY) != NULL;
    return read_key(loader) && (table->kind != TABLE_STREAM || read_options(loader)) && judge_memory_first(loader);
}

struct table *table_load(struct db *db, const struct table_entry *entry, struct error *error)
{
    struct table *table = calloc(1, sizeof *table);

    if (table == NULL) {
        error_no_memory(error);
        return NULL;
    }
    atomic_init(&table->references, 1);
    if (read_all(&(struct loader){db, entry, table, error}) && (!table->arena.failed || error_no_memory(error)))
        return table;
    table_release(table);
    return NULL;
}
