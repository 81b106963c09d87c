/* The format "line": a row for each point of InfluxDB's line protocol. */
#include "protocol/formats/format.h"
#include "protocol/formats/input_target.h"
#include "protocol/formats/point.h"

#define MEASUREMENT_NAME "measurement"

static bool check_options(const struct options *options, struct error *error)
{
    if (options->delimiter == 0 && options->header == HEADER_EXPECTED && options->records == NULL)
        return true;
    error_fill(error, ERROR_INVALID, "the options delimiter, header and records are not for line protocol");
    return error_hint(error, "leave them out, or set the option format");
}

/* A measurement that is the target's own name says nothing, unless a column or an option asks for it. */
static bool keeps_measurement(const struct scan *scan, const struct named_row *row, struct text measurement)
{
    bool keeps = scan->target->name == NULL || !text_is(measurement, scan->target->name) ||
                 input_target_has(scan->target, text_of(MEASUREMENT_NAME));

    for (size_t i = 0; i < scan->options->binding_count && !keeps; i++)
        keeps = text_is(text_of(MEASUREMENT_NAME), scan->options->bindings[i].value);
    for (size_t i = 0; i < row->count && keeps; i++)
        keeps = !text_is(row->cells[i].name, MEASUREMENT_NAME);
    return keeps;
}

static bool line_next(struct scan *scan, struct text input, bool last, size_t *size, struct error *error)
{
    struct point_reader *reader = scan->state;
    struct point point;
    struct error why;

    scan->rows_are_lines = scan->sheet->strings_are_text = true;
    *size = point_skip(input, last, &scan->line);
    if (*size > 0 || input.bytes[0] == '#')
        return true;
    if (!check_options(scan->options, error))
        return false;
    reader->arena = &scan->sheet->cell_arena;
    reader->unit_ns = scan->options->precision_ns;
    reader->time_name = point_time_name(scan->target);
    enum point_status status = point_read(reader, input, last, &point, &why);
    if (status == POINT_CUT)
        return true;
    int64_t line = scan->line;
    scan->line += point.inner_lines;
    *size = point.raw.size;
    if (status == POINT_BAD) {
        sheet_reject(scan->sheet, line, point.raw, &why);
        return true;
    }
    if (keeps_measurement(scan, &reader->row, point.measurement))
        named_row_put(&reader->row, text_of(MEASUREMENT_NAME), point.measurement, CELL_STRING);
    return named_row_add(&reader->row, scan->sheet, line, point.raw, error);
}

static void line_free(void *state)
{
    named_row_free(&((struct point_reader *)state)->row);
}

const struct format line_format = {
    .name = "line", .state_size = sizeof(struct point_reader), .next = line_next, .free = line_free};
