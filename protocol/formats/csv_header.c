#include "protocol/formats/csv_header.h"

#include "protocol/formats/csv_layout.h"
#include "protocol/formats/input_target.h"

#include <stdio.h>

#define NAME_SUFFIX_BYTES 24

/* An empty name becomes "column" and its position, and a repeated one gets "_" and its position. */
static bool add_key(struct sheet *sheet, struct text name, struct error *error)
{
    char made[MAX_NAME_BYTES + NAME_SUFFIX_BYTES];
    size_t size = name.size;

    if (name.size == 0)
        size = (size_t)snprintf(made, sizeof made, "column%u", sheet->key_count + 1);
    else
        memcpy(made, name.bytes, name.size);
    struct text unique = {made, size};
    for (unsigned suffix = sheet->key_count + 1; sheet_find_key(sheet, unique) != NULL; suffix++)
        unique.size = size + (size_t)snprintf(made + size, NAME_SUFFIX_BYTES, "_%u", suffix);
    return sheet_add_key(sheet, unique, error) != NULL;
}

static bool check_name(const struct options *options, struct text name, size_t position, struct error *error)
{
    if (!text_is_utf8(name)) {
        error_fill(error, ERROR_INVALID, "the header is not UTF-8");
        return error_hint(error, "set the option encoding");
    }
    if (name.size > 0 && !sheet_name_is_usable(name))
        return error_set(error, ERROR_INVALID, "header field %zu holds a NUL or is over the limit of %d bytes",
                         position + 1, MAX_NAME_BYTES);
    if (options->header == HEADER_PRESENT || !csv_looks_like_data(name, position, options->date_format))
        return true;
    error_fill(error, ERROR_INVALID, "the first line holds \"%.*s\", so it may be a row and not a header",
               TEXT_SHOWN(name));
    return error_hint(error, "set header=false if it is a row, or header=true if it names the columns");
}

/* Names copied from a web page may have no-break spaces around them. */
static struct text trim_name(struct text name)
{
    for (name = text_trim(name); name.size >= 2; name = text_trim(name)) {
        if (memcmp(name.bytes, "\u00A0", 2) == 0)
            name.bytes += 2;
        else if (memcmp(name.bytes + name.size - 2, "\u00A0", 2) != 0)
            break;
        name.size -= 2;
    }
    return name;
}

static bool name_from_header(struct scan *scan, const struct csv_field *fields, size_t count, struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        struct text name = trim_name(csv_field_text(fields[i], &scan->sheet->cell_arena));
        if (!check_name(scan->options, name, i, error) || !add_key(scan->sheet, name, error))
            return false;
        scan->sheet->keys[i]->unnamed = name.size == 0;
    }
    return true;
}

/* Whether the fields of a file without a header stand for the target's columns, in order. */
static bool follows_target(const struct scan *scan)
{
    for (size_t i = 0; i < scan->options->binding_count; i++) {
        if (!scan->options->bindings[i].constant)
            return false;
    }
    return input_target_takes_values(scan->target);
}

static bool name_from_target(struct scan *scan, size_t count, struct error *error)
{
    const struct input_target *target = scan->target;

    for (uint32_t i = 0, end = target->column_count - target->alias_count; i < end; i++) {
        const char *name = target->columns[i].name;
        if (i + 1 == end && scan->sheet->key_count == count && target->time_column != NULL &&
            strcmp(name, target->time_column) == 0)
            break; /* the rows get their arrival time */
        if (options_find_binding(scan->options, name) == NULL && !sheet_add_key(scan->sheet, text_of(name), error))
            return false;
    }
    if (scan->sheet->key_count == count)
        return true;
    error_fill(error, ERROR_INVALID, "the file has %zu fields and no header, but the target has %u columns to fill",
               count, scan->sheet->key_count);
    return error_hint(error, "give each column its position with field.NAME, as in field.price=2");
}

bool csv_name_keys(struct scan *scan, const struct csv_record *record, const struct csv_field *fields,
                   struct error *error)
{
    if (record->misquoted)
        return error_set(error, ERROR_INVALID, "line %lld: " CSV_MISQUOTED, (long long)scan->line);
    if (record->field_count > MAX_COLUMNS)
        return error_set(error, ERROR_LIMIT, "the file has %zu fields, over the limit of %d columns",
                         record->field_count, MAX_COLUMNS);
    if (scan->options->header != HEADER_NONE)
        return name_from_header(scan, fields, record->field_count, error);
    if (follows_target(scan))
        return name_from_target(scan, record->field_count, error);
    for (size_t i = 0; i < record->field_count; i++) {
        if (!add_key(scan->sheet, text_of(""), error))
            return false;
    }
    return true;
}
