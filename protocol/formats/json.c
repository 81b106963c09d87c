/* The JSON format: an object on each line, objects that span lines, or one array of objects. The first row tells which.
 * Only in the first is a syntax error one bad row. In the others nothing shows where the next row starts, and a guess
 * could take a nested object for a row. */
#include "protocol/formats/format.h"
#include "protocol/formats/json_row.h"

enum place { AT_START, IN_LINES, IN_OBJECTS, AFTER_BRACKET, AFTER_ELEMENT, AFTER_COMMA, AFTER_ARRAY };

struct json {
    enum place place;
    struct json_reader reader;
    struct named_row row;
};

static int64_t count_lines(struct text text)
{
    int64_t count = 0;

    for (size_t at = 0; at < text.size; at++)
        count += text.bytes[at] == '\n';
    return count;
}

/* False when more input is needed. */
static bool first_line(struct text input, bool last, struct text *line)
{
    const char *end = memchr(input.bytes, '\n', input.size);

    *line = text_trim((struct text){input.bytes, end ? (size_t)(end - input.bytes) : input.size});
    return end != NULL || last;
}

static bool check_row(const struct json_reader *reader, struct error *why)
{
    if (reader->items[0].kind != JSON_OBJECT)
        return error_set(why, ERROR_INVALID, "a row must be a JSON object");
    return !reader->overflowed || named_row_too_wide(why);
}

/* Adds the value that was just read, or rejects it, for *why unless `status` is JSON_OK. */
static bool take_row(struct scan *scan, struct text raw, enum json_status status, struct error *why,
                     struct error *error)
{
    struct json *json = scan->state;
    const struct json_reader *reader = &json->reader;

    if (status == JSON_OK && check_row(reader, why)) {
        for (size_t i = 1; i < reader->item_count; i++)
            json_row_put(&json->row, scan->sheet, raw, reader->items[i].key, &reader->items[i]);
        return named_row_add(&json->row, scan->sheet, scan->line, raw, error);
    }
    sheet_reject(scan->sheet, scan->line, raw, why);
    return true;
}

static bool take_line(struct scan *scan, struct text input, bool last, size_t *size, struct error *error)
{
    struct json *json = scan->state;
    struct text line;
    struct error why;

    if (!first_line(input, last, &line))
        return true;
    *size = line.size;
    return take_row(scan, line, json_read(&json->reader, line, &why), &why, error);
}

static bool take_value(struct scan *scan, struct text input, bool last, size_t *size, struct error *error)
{
    struct json *json = scan->state;
    struct error why;
    enum json_status status = json_read_first(&json->reader, input, &why);
    struct text raw = {input.bytes, json->reader.size};

    if (status == JSON_CUT && !last)
        return true;
    if (status != JSON_OK && status != JSON_BAD_TEXT) {
        *error = why;
        return error_context(error, "the row that starts on line %lld", (long long)scan->line);
    }
    if (!take_row(scan, raw, status, &why, error))
        return false;
    json->place = json->place == IN_OBJECTS ? IN_OBJECTS : AFTER_ELEMENT;
    scan->line += count_lines(raw);
    *size = raw.size;
    return true;
}

static bool take_in_array(struct scan *scan, struct text input, bool last, size_t *size, struct error *error)
{
    struct json *json = scan->state;
    char next = input.bytes[0];

    if (next == ']' && (json->place == AFTER_BRACKET || json->place == AFTER_ELEMENT))
        json->place = AFTER_ARRAY;
    else if (next == ',' && json->place == AFTER_ELEMENT)
        json->place = AFTER_COMMA;
    else if (json->place == AFTER_BRACKET || json->place == AFTER_COMMA)
        return take_value(scan, input, last, size, error);
    else
        return error_set(error, ERROR_INVALID, "bad JSON on line %lld: %s", (long long)scan->line,
                         json->place == AFTER_ARRAY ? "more text follows the array" : "',' or ']' must follow a row");
    *size = 1;
    return true;
}

/* Whether the rows are lines or span them; AT_START when more input is needed. */
static enum place choose_layout(struct json_reader *reader, struct text input, bool last)
{
    struct text line;
    struct error ignored;

    if (!first_line(input, last, &line))
        return AT_START;
    if (text_is(line, "{"))
        return IN_OBJECTS;
    if (json_read(reader, line, &ignored) != JSON_CUT)
        return IN_LINES;
    enum json_status status = json_read_first(reader, input, &ignored);
    if (status == JSON_CUT && !last)
        return AT_START;
    return status == JSON_OK || status == JSON_BAD_TEXT ? IN_OBJECTS : IN_LINES;
}

static bool start(struct scan *scan, struct text input, bool last, size_t *size, struct error *error)
{
    struct json *json = scan->state;

    if (scan->options->delimiter != 0 || scan->options->header != HEADER_EXPECTED) {
        error_fill(error, ERROR_INVALID, "the options delimiter and header are for CSV, but the input is JSON");
        return error_hint(error, "leave them out, or set format=csv");
    }
    json->reader.listed_depth = 1;
    json->reader.max_items = MAX_COLUMNS + 1;
    *size = input.bytes[0] == '[';
    json->place = *size > 0 ? AFTER_BRACKET : choose_layout(&json->reader, input, last);
    scan->rows_are_lines = json->place == AT_START || json->place == IN_LINES;
    return true;
}

static bool json_next(struct scan *scan, struct text input, bool last, size_t *size, struct error *error)
{
    struct json *json = scan->state;

    for (; *size < input.size && text_is_space(input.bytes[*size]); ++*size)
        scan->line += input.bytes[*size] == '\n';
    if (*size == 0 && json->place == AT_START && !start(scan, input, last, size, error))
        return false;
    if (*size > 0 || json->place == AT_START)
        return true;
    if (json->place == IN_LINES)
        return take_line(scan, input, last, size, error);
    if (json->place == IN_OBJECTS)
        return take_value(scan, input, last, size, error);
    return take_in_array(scan, input, last, size, error);
}

static bool json_finish(struct scan *scan, struct error *error)
{
    enum place place = ((struct json *)scan->state)->place;

    return (place != AFTER_BRACKET && place != AFTER_ELEMENT && place != AFTER_COMMA) ||
           error_set(error, ERROR_INVALID, "bad JSON: the file ends before its array does");
}

static void json_free(void *state)
{
    json_reader_free(&((struct json *)state)->reader);
    named_row_free(&((struct json *)state)->row);
}

const struct format json_format = {
    .name = "json", .state_size = sizeof(struct json), .next = json_next, .finish = json_finish, .free = json_free};
