#include "client/row.h"

#include "client/values.h"

#include <stdlib.h>

struct weir_columns *columns_new(Weir__Wire__Column *const *wire, size_t count, struct error *error)
{
    size_t size = sizeof(struct weir_columns) + count * sizeof(struct field);

    for (size_t i = 0; i < count; i++)
        size += strlen(wire[i]->name) + 1;
    struct weir_columns *columns = malloc(size);
    if (columns == NULL) {
        error_no_memory(error);
        return NULL;
    }
    columns->count = count;
    char *name = (char *)&columns->fields[count];
    for (size_t i = 0; i < count; i++) {
        bool known = (unsigned)wire[i]->type < TYPE_COUNT;
        columns->fields[i] = (struct field){name, known ? (enum type)wire[i]->type : TYPE_ANY};
        name = stpcpy(name, wire[i]->name) + 1;
    }
    return columns;
}

const struct weir_columns *columns_or_none(const struct weir_columns *columns)
{
    static const struct weir_columns none = {0};

    return columns ? columns : &none;
}

size_t weir_columns_count(const struct weir_columns *columns)
{
    return columns->count;
}

const char *weir_columns_name(const struct weir_columns *columns, size_t column)
{
    return column < columns->count ? columns->fields[column].name : NULL;
}

enum weir_type weir_columns_type(const struct weir_columns *columns, size_t column)
{
    return column < columns->count ? (enum weir_type)columns->fields[column].type : WEIR_TYPE_ANY;
}

int weir_columns_find(const struct weir_columns *columns, const char *name)
{
    struct text wanted = text_of(name);

    for (size_t i = 0; i < columns->count; i++) {
        if (text_equal_nocase(wanted, text_of(columns->fields[i].name)))
            return (int)i;
    }
    return -1;
}

bool row_reader_init(struct rows_reader *reader, const Weir__Wire__Rows *rows, const struct weir_columns *columns,
                     struct error *error)
{
    if (!rows_reader_init(reader, rows, error))
        return error_context(error, "the server sent malformed rows");
    if (reader->row_count > 0 && reader->column_count != columns->count)
        return error_set(error, ERROR_INVALID, "the server sent rows of %u values for %zu columns",
                         reader->column_count, columns->count);
    return true;
}

size_t row_size(const struct rows_reader *reader)
{
    const uint8_t *kinds = reader->rows->kinds.data + reader->kinds;
    size_t size = sizeof(struct weir_row) + reader->column_count * sizeof(struct value);
    size_t next_size = reader->sizes;

    for (uint32_t column = 0; column < reader->column_count; column++) {
        if (kinds[column] == VALUE_TEXT || kinds[column] == VALUE_BLOB)
            size += (size_t)reader->rows->sizes[next_size++] + 1;
    }
    return size;
}

void row_read(struct weir_row *row, const struct weir_columns *columns, struct rows_reader *reader)
{
    char *text = (char *)&row->values[columns->count];

    row->columns = columns;
    for (size_t column = 0; column < columns->count; column++) {
        struct value value = rows_reader_next(reader);
        if (value_has_bytes(value)) {
            value.bytes = memcpy(text, value.bytes, value.size);
            text += value.size;
            *text++ = '\0';
        }
        row->values[column] = value;
    }
}

struct weir_value weir_row_at(const struct weir_row *row, size_t column)
{
    if (row == NULL || column >= row->columns->count)
        return weir_absent();
    return value_to_client(row->values[column]);
}

struct weir_value weir_row_get(const struct weir_row *row, const char *name)
{
    int column = row ? weir_columns_find(row->columns, name) : -1;

    return column < 0 ? weir_absent() : weir_row_at(row, (size_t)column);
}

int64_t weir_row_integer(const struct weir_row *row, const char *name)
{
    struct weir_value value = weir_row_get(row, name);

    return value.kind == WEIR_INTEGER ? value.integer : 0;
}

double weir_row_real(const struct weir_row *row, const char *name)
{
    struct weir_value value = weir_row_get(row, name);

    if (value.kind == WEIR_INTEGER)
        return (double)value.integer;
    return value.kind == WEIR_REAL ? value.real : 0;
}

const char *weir_row_text(const struct weir_row *row, const char *name)
{
    struct weir_value value = weir_row_get(row, name);

    return value.kind == WEIR_TEXT ? value.bytes : "";
}
