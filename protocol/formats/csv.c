/* The CSV format: a header, then a row for each record. */
#include "protocol/formats/csv_record.h"
#include "protocol/formats/format.h"
#include "protocol/formats/numeral.h"

#include <stdio.h>

#define MISQUOTED "a quoted field is not closed, or text follows its closing quote"
#define NAME_SUFFIX_BYTES 24

struct csv {
    /* After a stray quote, the lines that it swallowed are read again, each on its own. Letting those run on too would
     * take quadratic time. */
    int64_t single_before_line;
    struct csv_field fields[MAX_COLUMNS];
};

static struct text undouble(struct sheet *sheet, struct csv_field field)
{
    if (!field.has_doubled_quotes)
        return field.text;
    char *bytes = arena_take(&sheet->cell_arena, field.text.size);
    size_t size = 0;
    if (bytes == NULL)
        return text_of("");
    for (size_t at = 0; at < field.text.size; at += field.text.bytes[at] == '"' ? 2 : 1)
        bytes[size++] = field.text.bytes[at];
    return (struct text){bytes, size};
}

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

static bool looks_like_data(struct text name, size_t position, const char *date_format)
{
    enum date_order order = DATE_ORDER_UNKNOWN;
    struct numeral numeral;
    struct instant instant;

    if (!numeral_read(name, '.', &numeral) && !numeral_read(name, ',', &numeral))
        return date_read(name, date_format, &order, &instant) != DATE_NONE;
    /* "country,2019,2020" is a header. */
    return position == 0 || name.size != 4 || numeral.real < 1900 || numeral.real > 2100;
}

static bool check_name(const struct options *options, struct text name, size_t position, struct error *error)
{
    if (!text_is_utf8(name)) {
        error_fill(error, ERROR_INVALID, "the header is not UTF-8, and other encodings are not supported");
        return error_hint(error, "save the file as UTF-8");
    }
    if (name.size > 0 && !sheet_name_is_usable(name))
        return error_set(error, ERROR_INVALID, "header field %zu holds a NUL or is over the limit of %d bytes",
                         position + 1, MAX_NAME_BYTES);
    if (options->header == HEADER_PRESENT || !looks_like_data(name, position, options->date_format))
        return true;
    error_fill(error, ERROR_INVALID, "the first line holds \"%.*s\", so it may be a row and not a header",
               TEXT_SHOWN(name));
    return error_hint(error, "set header=false if it is a row, or header=true if it names the columns");
}

static bool name_from_header(struct scan *scan, size_t count, struct error *error)
{
    const struct csv *csv = scan->state;

    for (size_t i = 0; i < count; i++) {
        struct text name = text_trim(undouble(scan->sheet, csv->fields[i]));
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
    for (uint32_t i = 0; i < scan->target->column_count; i++) {
        if (text_is(text_of(scan->target->columns[i].name), "column1"))
            return false;
    }
    return scan->target->column_count > 0;
}

static bool name_from_target(struct scan *scan, size_t count, struct error *error)
{
    for (uint32_t i = 0; i < scan->target->column_count; i++) {
        const char *name = scan->target->columns[i].name;
        if (options_find_binding(scan->options, name) == NULL && !sheet_add_key(scan->sheet, text_of(name), error))
            return false;
    }
    if (scan->sheet->key_count == count)
        return true;
    error_fill(error, ERROR_INVALID, "the file has %zu fields and no header, but the target has %u columns to fill",
               count, scan->sheet->key_count);
    return error_hint(error, "give each column its position with field.NAME, as in field.price=2");
}

static bool name_keys(struct scan *scan, const struct csv_record *record, struct error *error)
{
    if (record->misquoted)
        return error_set(error, ERROR_INVALID, "line %lld: " MISQUOTED, (long long)scan->line);
    if (record->field_count > MAX_COLUMNS)
        return error_set(error, ERROR_LIMIT, "the file has %zu fields, over the limit of %d columns",
                         record->field_count, MAX_COLUMNS);
    if (scan->options->header != HEADER_NONE)
        return name_from_header(scan, record->field_count, error);
    if (follows_target(scan))
        return name_from_target(scan, record->field_count, error);
    for (size_t i = 0; i < record->field_count; i++) {
        if (!add_key(scan->sheet, text_of(""), error))
            return false;
    }
    return true;
}

static bool check_record(const struct sheet *sheet, const struct csv_record *record, struct error *why)
{
    if (record->misquoted)
        return error_set(why, ERROR_INVALID, MISQUOTED);
    if (record->field_count != sheet->key_count)
        return error_set(why, ERROR_INVALID, "the row has %zu field%s, but the first line has %u", record->field_count,
                         record->field_count == 1 ? "" : "s", sheet->key_count);
    return sheet_check_row_size(record->raw.size, why);
}

static bool add_row(struct scan *scan, const struct csv_record *record, struct error *error)
{
    const struct csv *csv = scan->state;
    struct sheet *sheet = scan->sheet;
    struct error why;

    if (!check_record(sheet, record, &why)) {
        sheet_reject(sheet, scan->line, record->raw, &why);
        return true;
    }
    struct cell *cells = sheet_add_row(sheet, scan->line, record->raw, sheet->key_count, error);
    for (size_t i = 0; cells != NULL && i < record->field_count; i++) {
        struct text text = undouble(sheet, csv->fields[i]);
        cells[i] = (struct cell){text.bytes, (uint32_t)text.size, CELL_PLAIN};
    }
    return cells != NULL;
}

static bool take_record(struct scan *scan, const struct csv_record *record, struct error *error)
{
    /* In a file of one column, "" is the only way to write an empty value. */
    if (record->blank && !(scan->sheet->key_count == 1 && text_is(record->raw, "\"\"")))
        return true;
    if (scan->sheet->key_count > 0)
        return add_row(scan, record, error);
    scan->rows_are_lines = true;
    return name_keys(scan, record, error) && (scan->options->header != HEADER_NONE || add_row(scan, record, error));
}

/* Skips a blank line, or else looks for the delimiter. */
static bool start(struct scan *scan, struct text input, bool last, size_t *size, struct error *error)
{
    struct text line;
    size_t line_size = csv_record_line(input, last, &line);

    if (text_trim(line).size == 0) {
        *size = line_size;
        scan->line += line_size > 0;
        return true;
    }
    scan->sheet->delimiter = scan->options->delimiter;
    return scan->sheet->delimiter != 0 ||
           csv_detect_delimiter(input, last, scan->options->decimal, &scan->sheet->delimiter, error);
}

static bool csv_next(struct scan *scan, struct text input, bool last, size_t *size, struct error *error)
{
    struct csv *csv = scan->state;
    struct csv_record record;

    if (scan->sheet->delimiter == 0 && !start(scan, input, last, size, error))
        return false;
    if (scan->sheet->delimiter == 0)
        return true;
    if (scan->line < csv->single_before_line) {
        input.size = csv_record_line(input, last, &record.raw);
        last = true;
    }
    if (input.size == 0 || !csv_record_read(input, last, scan->sheet->delimiter, csv->fields, MAX_COLUMNS, &record))
        return true;
    if (!take_record(scan, &record, error))
        return false;
    if (record.misquoted)
        csv->single_before_line = MAX(csv->single_before_line, scan->line + record.inner_lines);
    scan->line += 1 + (record.misquoted ? 0 : record.inner_lines);
    *size = record.size;
    return true;
}

const struct format csv_format = {.name = "csv", .state_size = sizeof(struct csv), .next = csv_next};
