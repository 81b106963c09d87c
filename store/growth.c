#include "store/growth.h"

#include "base/json.h"
#include "store/file.h"
#include "store/sql/token.h"

static bool is_whole(enum type type)
{
    return type == TYPE_INT || type == TYPE_LONG;
}

/* The type that a column must take to hold a field; its own if it holds it, or never could. */
static enum type widened(enum type column, enum type field)
{
    if (column == TYPE_ANY)
        return field;
    if (is_whole(column) && (field == TYPE_FLOAT || field == TYPE_DOUBLE))
        return TYPE_DOUBLE;
    return (column == TYPE_INT && field == TYPE_LONG) || (column == TYPE_FLOAT && field == TYPE_DOUBLE) ? field
                                                                                                        : column;
}

bool growth_needed(const struct table *table, const struct records *records)
{
    for (uint32_t i = 0; table->options.grows && i < records->field_count; i++) {
        int column = table_find_column(table, text_of(records->fields[i].name));
        if (column < 0 || widened(table->columns[column].type, records->fields[i].type) != table->columns[column].type)
            return true;
    }
    return false;
}

/* The first field of times; or else one named ts, whose numbers are then taken for times. */
static const struct field *time_field(const struct records *records)
{
    const struct field *named = NULL;

    for (uint32_t i = 0; i < records->field_count; i++) {
        if (records->fields[i].type == TYPE_TIMESTAMP)
            return &records->fields[i];
        if (text_is(text_of(records->fields[i].name), "ts"))
            named = &records->fields[i];
    }
    return named;
}

bool growth_check_key(const struct table *table, const struct records *records, struct error *error)
{
    bool same = records->key_count == table->key_count;

    for (uint32_t i = 0; same && i < records->key_count; i++) {
        int column = table_find_column(table, text_of(records->key[i]));
        same = column >= 0 && table_in_key(table, (uint32_t)column);
    }
    if (same || records->key_count == 0)
        return true;
    error_fill(error, ERROR_INVALID, "option \"key\": \"%s\" exists already, %s", table->name,
               table->kind == TABLE_STREAM ? "as a stream"
               : table->key_count == 0     ? "without a primary key"
                                           : "with another primary key");
    return error_hint(error, "leave out the option key, or choose a new name");
}

static bool check_key_field(const struct records *records, const char *name, struct error *error)
{
    struct suggestion suggestion = {.wanted = text_of(name)};

    for (uint32_t i = 0; i < records->field_count; i++) {
        if (text_is(text_of(name), records->fields[i].name))
            return true;
        suggestion_offer(&suggestion, records->fields[i].name);
    }
    error_fill(error, ERROR_INVALID, "option \"key\": the rows have no field \"%.80s\"", name);
    return suggestion.best != NULL && error_hint(error, "did you mean \"%s\"?", suggestion.best);
}

/* WITHOUT ROWID refuses a NULL in the key, where a rowid table would make up a number or keep duplicates. */
static bool create_table(struct session *session, const char *name, const struct records *records, struct error *error)
{
    struct buffer columns = {0};
    bool ok = true;

    for (uint32_t i = 0; i < records->field_count; i++) {
        buffer_append_name(&columns, records->fields[i].name);
        buffer_printf(&columns, " %s, ", type_declaration(records->fields[i].type));
    }
    for (uint32_t i = 0; ok && i < records->key_count; i++) {
        ok = check_key_field(records, records->key[i], error);
        buffer_append_string(&columns, i == 0 ? INFERRED_KEY " (" : ", ");
        buffer_append_name(&columns, records->key[i]);
    }
    session->schema_touched = true;
    ok = ok && (buffer_string(&columns) != NULL || error_no_memory(error)) &&
         db_exec(session->db, error, "CREATE TABLE main.\"%w\" (%s)) WITHOUT ROWID", name, columns.bytes) &&
         session_refresh(session, error);
    buffer_free(&columns);
    return ok;
}

static bool create_stream(struct session *session, const char *name, const struct records *records, struct error *error)
{
    const struct field *time = time_field(records);
    const char *time_name = time ? time->name : "ts";
    struct buffer columns = {0};
    struct buffer options = {0};

    for (uint32_t i = 0; i < records->field_count; i++) {
        const struct field *field = &records->fields[i];
        buffer_append_string(&columns, i == 0 ? "" : ", ");
        buffer_append_name(&columns, field->name);
        buffer_printf(&columns, " %s", type_declaration(field == time ? TYPE_TIMESTAMP : field->type));
    }
    if (time == NULL)
        buffer_printf(&columns, "%sts %s", columns.size > 0 ? ", " : "", type_declaration(TYPE_TIMESTAMP));
    buffer_append_string(&options, "{\"grow\":\"true\",\"time\":");
    json_append_string(&options, text_of(time_name));
    buffer_append_byte(&options, '}');
    session->schema_touched = true;
    bool ok = ((buffer_string(&columns) != NULL && buffer_string(&options) != NULL) || error_no_memory(error)) &&
              db_exec(session->db, error, "CREATE TABLE main.\"%w\" (%s)", name, columns.bytes) &&
              file_add_stream(session->db, "main", name, time_name, options.bytes, error) &&
              session_refresh(session, error) && session_find_stream(session, name, error) != NULL;
    buffer_free(&columns);
    buffer_free(&options);
    return ok;
}

bool growth_create(struct session *session, const char *name, const struct records *records, struct error *error)
{
    return (records->key_count > 0 ? create_table : create_stream)(session, name, records, error);
}

/* The CREATE statement with another type for one column. */
static void append_retyped(struct buffer *out, struct text sql, const struct column *column, uint32_t index,
                           enum type type)
{
    struct arena arena = {0};
    struct error ignored;
    struct span all, item = {0};

    if (tokens_scan(sql, &arena, &all, &ignored) != NULL) {
        struct span list = token_inside(span_find(all, "("));
        for (uint32_t i = 0; i <= index; i++)
            span_next_item(&list, &item);
    }
    if (item.first == NULL) {
        out->failed = true;
    } else {
        const struct text last = item.first[column->declared[0] != '\0'].text; /* a type that widens is one word */
        const char *name_end = item.first->text.bytes + item.first->text.size;
        buffer_append(out, sql.bytes, (size_t)(name_end - sql.bytes));
        buffer_printf(out, " %s%s", type_declaration(type), last.bytes + last.size);
    }
    arena_free(&arena);
}

/* SQLite has no ALTER COLUMN. Its manual allows editing the schema's text when stored rows stay valid, and they do:
 * it keeps whole numbers in a REAL column as integers anyway. */
static bool retype(struct db *db, const struct table *table, uint32_t index, enum type type, struct error *error)
{
    struct buffer sql = {0};

    append_retyped(&sql, text_of(table->sql), &table->columns[index], index, type);
    bool ok = (buffer_string(&sql) != NULL || error_no_memory(error)) &&
              file_edit_schema(db, table->schema, error,
                               "UPDATE %s.sqlite_schema SET sql = %Q WHERE type = 'table' AND name = %Q", table->schema,
                               sql.bytes, table->name);
    buffer_free(&sql);
    return ok;
}

/* Leaves the column as it is if a stored value would change. Rows that then do not fit it are rejected. */
static bool widen(struct session *session, const struct table *table, uint32_t index, enum type type,
                  struct error *error)
{
    const struct column *column = &table->columns[index];
    int64_t obstacles = 0;

    if (type == column->type || column->generated)
        return true;
    if (!db_query_integer(session->db, &obstacles, error, "SELECT 1 FROM %s WHERE \"%w\" %s LIMIT 1", table->qualified,
                          column->name,
                          column->type == TYPE_ANY    ? "IS NOT NULL"
                          : column->type == TYPE_LONG ? "NOT BETWEEN -9007199254740992 AND 9007199254740992"
                                                      : "AND 0"))
        return false;
    return obstacles > 0 || (session_redefine(session, table->name, error) &&
                             retype(session->db, table, index, type, error) && session_refresh(session, error));
}

static const struct table *find_again(struct session *session, const struct table *table, struct error *error)
{
    return table->kind == TABLE_STREAM ? session_find_stream(session, table->name, error)
                                       : catalog_find(session->catalog, text_of(table->name));
}

bool growth_apply(struct session *session, struct table *table, const struct records *records, struct error *error)
{
    bool ok = true;

    table_retain(table);
    session->schema_touched = true;
    for (uint32_t i = 0; ok && i < records->field_count; i++) {
        int column = table_find_column(table, text_of(records->fields[i].name));
        const struct table *current = find_again(session, table, error);
        ok = current != NULL &&
             (column < 0 || widen(session, current, (uint32_t)column,
                                  widened(current->columns[column].type, records->fields[i].type), error));
    }
    for (uint32_t i = 0; ok && i < records->field_count; i++) {
        const struct field *field = &records->fields[i];
        ok = table_find_column(table, text_of(field->name)) >= 0 ||
             (session_redefine(session, table->name, error) &&
              db_exec(session->db, error, "ALTER TABLE %s ADD COLUMN \"%w\" %s", table->qualified, field->name,
                      type_declaration(field->type)));
    }
    ok = ok && session_refresh(session, error) && find_again(session, table, error) != NULL;
    table_release(table);
    return ok;
}
