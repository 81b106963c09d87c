#include "protocol/formats/message_scan.h"

#include "protocol/formats/csv_layout.h"
#include "protocol/formats/input_target.h"
#include "protocol/formats/json_check.h"
#include "protocol/formats/named_row.h"
#include "protocol/formats/numeral.h"

#include <stdlib.h>

#define MAX_EXAMINED_FIELDS 64

static bool scan_whole(struct message_scanner *scanner, const struct format *format, const struct options *options,
                       struct text body, const struct input_target *target, struct error *error)
{
    struct scan scan = {.options = options,
                        .target = target,
                        .sheet = &scanner->sheet,
                        .line = 1,
                        .is_message = true,
                        .is_utf8 = scanner->is_utf8};
    bool ok = (scan.state = calloc(1, format->state_size)) != NULL || error_no_memory(error);

    while (ok && body.size > 0) {
        size_t size = 0;
        ok = format->next(&scan, body, true, &size, error);
        body = (struct text){body.bytes + size, body.size - size};
    }
    ok = ok && (format->finish == NULL || format->finish(&scan, error)) && sheet_check(&scanner->sheet, error);
    if (scan.state != NULL && format->free != NULL)
        format->free(scan.state);
    free(scan.state);
    return ok;
}

static bool is_number(struct text text)
{
    struct numeral numeral;

    return numeral_read(text, '.', &numeral) || numeral_read(text, ',', &numeral);
}

static bool is_data(struct text text)
{
    enum date_order order = DATE_ORDER_UNKNOWN;
    struct date date;

    return is_number(text) || text_in(text, "true false") || date_read(text, NULL, NULL, &order, &date) != DATE_NONE;
}

/* Whether the target or an option knows a field by this name. */
static bool is_known(const struct options *options, const struct input_target *target, struct text name)
{
    if (input_target_has(target, name))
        return true;
    for (size_t i = 0; i < options->binding_count; i++) {
        if (!options->bindings[i].constant && text_is(name, options->bindings[i].value) && !is_number(name))
            return true;
    }
    return false;
}

/* The field that a bare value fills: the one that an option asks for, or else the only column left for it. */
static const char *name_bare_value(const struct options *options, const struct input_target *target)
{
    const char *only = NULL;
    uint32_t count = 0;

    for (size_t i = 0; i < options->binding_count; i++) {
        if (!options->bindings[i].constant && text_in(text_of(options->bindings[i].value), "$ . 1 " BARE_VALUE_NAME))
            return options->bindings[i].value;
    }
    for (uint32_t i = 0; i < target->column_count; i++) {
        const char *name = target->columns[i].name;
        if (text_is(text_of(name), BARE_VALUE_NAME))
            return name;
        if (options_find_binding(options, name) == NULL &&
            (target->time_column == NULL || !text_is(text_of(name), target->time_column)))
            only = name, count++;
    }
    return count == 1 ? only : NULL;
}

static bool take_bare_value(struct message_scanner *scanner, struct text value, const struct input_target *target,
                            struct error *error)
{
    const char *name = name_bare_value(scanner->options, target);

    if (name == NULL && (target->column_count > 0 || scanner->structured))
        return error_set(error, ERROR_INVALID,
                         "the message is neither JSON, XML, CSV nor line protocol, and no column is for a bare value");
    if (!sheet_check_row_size(value.size, error) ||
        !sheet_add_key(&scanner->sheet, text_of(name ? name : BARE_VALUE_NAME), error))
        return false;
    struct cell *cell = sheet_add_row(&scanner->sheet, 1, value, 1, error);
    if (cell == NULL)
        return false;
    bool quoted = value.size > 1 && value.bytes[0] == '"' && value.bytes[value.size - 1] == '"';
    *cell = (struct cell){value.bytes + quoted, (uint32_t)value.size - (quoted ? 2 : 0),
                          text_equal(value, text_of("null")) ? CELL_NULL : CELL_PLAIN};
    return true;
}

static bool is_json_scalar(struct text text)
{
    struct error ignored;

    return strchr("[{", text.bytes[0]) == NULL && json_check(text, &ignored);
}

/* What the first line of CSV holds. */
struct opening {
    struct text line;
    size_t fields, known, data;
    bool alone; /* no other line follows */
};

static struct opening examine(const struct options *options, struct text body, const struct input_target *target)
{
    struct csv_field fields[MAX_EXAMINED_FIELDS];
    struct csv_record record;
    struct error ignored;
    struct csv_layout layout = {.delimiter = ','};

    (void)csv_find_layout(body, true, options->delimiter, options, &layout, &ignored);
    body = (struct text){body.bytes + layout.header_start, body.size - layout.header_start};
    (void)csv_record_read(body, true, layout.delimiter, fields, COUNT_OF(fields), &record);
    struct opening opening = {.line = record.raw, .fields = record.field_count, .alone = record.size >= body.size};
    for (size_t i = 0; !record.misquoted && i < MIN(record.field_count, COUNT_OF(fields)); i++) {
        opening.known += is_known(options, target, text_trim(fields[i].text));
        opening.data += is_data(text_trim(fields[i].text));
    }
    return opening;
}

static bool is_header(const struct message_scanner *scanner, const struct opening *opening,
                      const struct input_target *target)
{
    if (scanner->options->header == HEADER_NONE)
        return false;
    if (scanner->header.size > 0 && text_equal(opening->line, buffer_text(&scanner->header)))
        return true;
    if (scanner->options->header == HEADER_PRESENT)
        return !opening->alone || scanner->header.size == 0;
    if (opening->data > 0)
        return false;
    if (opening->known > (opening->alone ? opening->fields / 2 : 0))
        return true;
    bool is_first = scanner->header.size == 0 && !scanner->structured && opening->fields > 1;
    return target->column_count == 0 && (!opening->alone || is_first);
}

/* A device without a clock sends one field fewer than the stream has columns. `columns` has room for the others. */
static struct input_target leave_time_out(const struct options *options, const struct input_target *target,
                                          size_t field_count, struct field columns[MAX_EXAMINED_FIELDS])
{
    struct input_target untimed = *target;

    if (target->time_column == NULL || target->column_count > MAX_EXAMINED_FIELDS)
        return *target;
    untimed.columns = columns;
    untimed.column_count = 0;
    for (uint32_t i = 0; i < target->column_count; i++) {
        const char *name = target->columns[i].name;
        if (strcmp(name, target->time_column) != 0 && options_find_binding(options, name) == NULL)
            columns[untimed.column_count++] = target->columns[i];
    }
    return untimed.column_count == field_count ? untimed : *target;
}

static bool scan_csv(struct message_scanner *scanner, struct text body, const struct input_target *target,
                     struct error *error)
{
    struct options options = *scanner->options;
    struct opening opening = examine(&options, body, target);
    bool headed = is_header(scanner, &opening, target);

    if (scanner->has_documents && options.format == NULL && opening.known + opening.data == 0)
        return error_set(error, ERROR_INVALID, "the message is not JSON, XML or line protocol, as those before it are");
    if (opening.alone && opening.fields == 1 && !headed && scanner->header.size == 0)
        return take_bare_value(scanner, body, target, error);
    if (opening.alone && headed) {
        buffer_clear(&scanner->header);
        buffer_append(&scanner->header, body.bytes, body.size);
        return !scanner->header.failed || error_no_memory(error);
    }
    if (!headed && scanner->header.size > 0) {
        buffer_clear(&scanner->joined);
        buffer_append(&scanner->joined, scanner->header.bytes, scanner->header.size);
        buffer_append_byte(&scanner->joined, '\n');
        buffer_append(&scanner->joined, body.bytes, body.size);
        if (scanner->joined.failed)
            return error_no_memory(error);
        body = buffer_text(&scanner->joined);
        headed = true;
    }
    options.header = headed ? HEADER_PRESENT : HEADER_NONE;
    struct field columns[MAX_EXAMINED_FIELDS];
    struct input_target untimed = headed ? *target : leave_time_out(&options, target, opening.fields, columns);
    return scan_whole(scanner, &csv_format, &options, body, &untimed, error);
}

void message_scan_follow(struct message_scanner *scanner, struct text first_line, const struct input_target *target)
{
    const struct options *options = scanner->options;

    first_line = unpack_skip_mark(first_line);
    if (text_equal(first_line, buffer_text(&scanner->header)))
        return;
    struct opening opening = examine(options, first_line, target);
    bool has_names = opening.data == 0 && (opening.known > 0 || (target->column_count == 0 && opening.fields > 1));
    buffer_clear(&scanner->header);
    if (options->header == HEADER_PRESENT || (options->header != HEADER_NONE && has_names))
        buffer_append(&scanner->header, opening.line.bytes, opening.line.size);
}

static bool unpack_body(struct message_scanner *scanner, struct text *body, struct error *error)
{
    struct text text;

    unpack_reset(&scanner->unpacker);
    scanner->unpacker.encoding = scanner->options->encoding;
    if (!unpack(&scanner->unpacker, body, true, 0, &text, error))
        return false;
    *body = unpack_skip_mark(text);
    scanner->is_utf8 =
        body->size < text.size || scanner->options->encoding != NULL || scanner->unpacker.charset.converts;
    return true;
}

bool message_scan(struct message_scanner *scanner, struct text body, const struct input_target *target,
                  struct error *error)
{
    const struct format *format = scanner->options->format;

    sheet_reset(&scanner->sheet);
    records_free(&scanner->rejected);
    scanner->sheet.records = &scanner->rejected;
    if (body.size > 0 && !unpack_body(scanner, &body, error))
        return false;
    if (text_trim(body).size == 0)
        return true;
    if (!format_detect(body, true, format, &format, error))
        return false;
    while (strchr("\r\n", body.bytes[body.size - 1]) != NULL && body.size > 1)
        body.size--;
    if (format == &json_format && is_json_scalar(text_trim(body)))
        return take_bare_value(scanner, text_trim(body), target, error);
    bool ok = format == &csv_format ? scan_csv(scanner, body, target, error)
                                    : scan_whole(scanner, format, scanner->options, body, target, error);
    scanner->has_documents |= ok && scanner->sheet.row_count > 0 && format != &csv_format;
    scanner->structured |=
        ok && scanner->sheet.row_count > 0 && (format != &csv_format || scanner->sheet.delimiter != 0);
    return ok;
}

void message_scanner_free(struct message_scanner *scanner)
{
    sheet_free(&scanner->sheet);
    records_free(&scanner->rejected);
    unpack_reset(&scanner->unpacker);
    buffer_free(&scanner->header);
    buffer_free(&scanner->joined);
}
