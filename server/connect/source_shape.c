/* The input options that mean something for rows that were never text. */
#include "server/connect/source.h"

static int find_field(const struct records *records, const char *name)
{
    for (uint32_t i = 0; i < records->field_count; i++) {
        if (text_is(text_of(records->fields[i].name), name))
            return (int)i;
    }
    return -1;
}

static enum type type_of_values(const struct batch *rows, uint32_t column)
{
    unsigned kinds = 0;

    for (uint32_t row = 0; row < rows->row_count; row++)
        kinds |= 1U << batch_get(rows, row, column).kind;
    if (kinds & 1U << VALUE_BLOB)
        return TYPE_BLOB;
    if (kinds & 1U << VALUE_TEXT)
        return TYPE_TEXT;
    if (kinds & 1U << VALUE_REAL)
        return TYPE_DOUBLE;
    return kinds & 1U << VALUE_INTEGER ? TYPE_LONG : TYPE_ANY;
}

/* It takes the place of a field of that name. */
static bool set_constant(struct records *records, const char *name, const char *constant)
{
    int found = find_field(records, name);
    uint32_t column = found < 0 ? records->field_count : (uint32_t)found, count = MAX(records->field_count, column + 1);
    struct field *fields = ARENA_NEW(&records->arena, struct field, count);
    struct batch *rows = fields ? batch_new(count) : NULL;

    if (rows == NULL)
        return false;
    memcpy(fields, records->fields, records->field_count * sizeof *fields);
    fields[column] = (struct field){name, TYPE_TEXT};
    for (uint32_t row = 0; row < records->rows->row_count; row++) {
        for (uint32_t i = 0; i < count; i++)
            batch_put(rows, i == column ? value_text(text_of(constant)) : batch_get(records->rows, row, i));
        batch_end_row(rows, records->rows->ids[row], 1);
    }
    batch_release(records->rows);
    records->rows = rows;
    records->fields = fields;
    records->field_count = count;
    return !rows->failed;
}

bool source_shape_records(const struct source *source, struct records *records)
{
    if (records->rows == NULL)
        return true;
    for (uint32_t i = 0; i < records->field_count; i++) {
        if (records->fields[i].type == TYPE_ANY)
            records->fields[i].type = type_of_values(records->rows, i);
    }
    for (const struct input_option *option = source->options; option < source->options + source->option_count;
         option++) {
        int field = text_starts_with(text_of(option->name), "field.") ? find_field(records, option->value) : -1;
        if (field >= 0)
            records->fields[field].name = option->name + strlen("field.");
        if (text_starts_with(text_of(option->name), "set.") &&
            !set_constant(records, option->name + strlen("set."), option->value))
            return false;
    }
    records->key = (const char **)decoder_key(source->decoder, &records->key_count);
    return !records->arena.failed;
}

/* The field that fills a column, or NULL if a constant does. */
static const char *field_for(const struct source *source, const char *column)
{
    for (size_t i = 0; i < source->option_count; i++) {
        const char *name = source->options[i].name, *dot = strchr(name, '.');
        if (dot != NULL && text_is(text_of(dot + 1), column))
            return text_starts_with(text_of(name), "set.") ? NULL : source->options[i].value;
    }
    return column;
}

const char **source_target_key(struct source *source, struct arena *arena, uint32_t *count)
{
    const char *into = source->connector->definition->spec.into;
    const struct table *table = catalog_find_target(store_catalog(source->store), text_of(into));
    uint32_t column_count = 0;
    const char *const *given = decoder_key(source->decoder, &column_count);

    column_count = table ? table->key_count : column_count;
    const char **names = ARENA_NEW(arena, const char *, column_count + 1);
    *count = 0;
    for (uint32_t i = 0; names != NULL && i < column_count; i++) {
        const char *field = field_for(source, table ? table->columns[table->key[i].column].name : given[i]);
        if (field != NULL)
            names[(*count)++] = arena_copy(arena, text_of(field));
    }
    return arena->failed ? NULL : names;
}
