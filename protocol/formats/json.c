/* The JSON format: a value on each line, or values that span lines. The first tells which. Only in the first layout is
 * a syntax error one bad row. In the other nothing shows where the next row starts, and a guess could take a nested
 * object for a row. */
#include "protocol/formats/json_extent.h"
#include "protocol/formats/json_stream.h"
#include "protocol/formats/json_wrapper.h"

enum layout { LAYOUT_UNKNOWN, LAYOUT_LINES, LAYOUT_FREE };

struct json {
    enum layout layout;
    bool lines_end_with_cr;
    const char *records; /* the path, given or found. NULL when the values are the records */
    struct buffer found;
    struct json_stream stream;
};

static char line_end_of(const struct json *json)
{
    return json->lines_end_with_cr ? '\r' : '\n';
}

/* False when more input is needed. */
static bool first_line(struct text input, bool last, char line_end, struct text *line)
{
    const char *end = memchr(input.bytes, line_end, input.size);

    *line = text_trim((struct text){input.bytes, end ? (size_t)(end - input.bytes) : input.size});
    return end != NULL || last;
}

static bool refuse_path(const struct json *json, struct error *error)
{
    return error_set(error, ERROR_INVALID, "the path \"%.200s\" of the option records selects nothing", json->records);
}

/* `line` is one whole value. */
static bool walk_line(struct scan *scan, struct text line, struct error *error)
{
    struct json *json = scan->state;
    struct error why;

    json->stream.answered = false;
    json->stream.expects = EXPECT_VALUE;
    for (struct text rest = line; rest.size > 0 && strchr("[{", line.bytes[0]) != NULL;) {
        size_t size = 0;
        if (!json_stream_next(&json->stream, scan, rest, true, &size, error))
            return false;
        rest = text_trim((struct text){rest.bytes + size, rest.size - size});
    }
    if (!json->stream.answered && !refuse_path(json, &why))
        sheet_reject(scan->sheet, scan->line, line, &why);
    return true;
}

static bool take_line(struct scan *scan, struct text input, bool last, size_t *size, struct error *error)
{
    struct json *json = scan->state;
    struct json_records *records = &json->stream.records;
    struct text line;
    struct error why;

    if (!first_line(input, last, line_end_of(json), &line))
        return true;
    *size = line.size;
    enum json_status status = json_read(&records->reader, line, &why);
    if (json->records != NULL && (status == JSON_OK || status == JSON_BAD_TEXT))
        return walk_line(scan, line, error);
    return json_records_add(records, scan, scan->line, line, status, &why, error);
}

/* The start of a file. */
struct opening {
    enum layout layout; /* unknown when more input is needed */
    struct text value;  /* the first, or what there is of it */
    bool alone;         /* nothing has come after it */
};

static struct opening examine(struct json_stream *stream, struct text input, bool last)
{
    struct json_reader *reader = &stream->reader;
    struct text inside = text_trim((struct text){input.bytes + 1, input.size - 1});
    struct opening opening = {LAYOUT_FREE, input, true};
    struct text line;
    struct error ignored;
    bool full = input.size > MAX_ROW_BYTES;

    if (input.bytes[0] == '[' &&
        (inside.size > 0 ? !json_records_take_array(&stream->records, inside.bytes[0]) : last || full))
        return opening;
    if (!first_line(input, last, '\n', &line) && !full)
        return (struct opening){LAYOUT_UNKNOWN, input, true};
    enum json_status status = json_read_first(reader, input, &ignored);
    size_t size = reader->size;
    if (status == JSON_BROKEN) { /* the fault may be in just one of its records */
        enum json_status extent = json_find_extent(input, &size);
        status = extent != JSON_CUT || text_in(line, "{ [") || line.size > MAX_ROW_BYTES ? extent : status;
    }
    if (status == JSON_CUT && !last) {
        opening.layout = full ? LAYOUT_FREE : LAYOUT_UNKNOWN;
        return opening;
    }
    bool whole = status == JSON_OK || status == JSON_BAD_TEXT;
    opening.value.size = whole ? size : 0;
    opening.alone = whole && text_trim(input).size == size;
    if (whole ? size <= line.size : !text_in(line, "{ ["))
        opening.layout = LAYOUT_LINES;
    return opening;
}

/* Leaves the layout unknown when more input is needed. */
static bool find_records(struct scan *scan, struct opening *opening, bool last, struct error *error)
{
    struct json *json = scan->state;

    buffer_clear(&json->found);
    enum json_wrapping wrapping =
        text_starts_with(opening->value, "{") ? json_find_wrapping(scan, opening->value, &json->found) : WRAPS_NOTHING;
    bool doubtful = wrapping == WRAPS_PERHAPS || wrapping == WRAPS_EMPTY; /* one of many lines is taken for a row */
    if (wrapping == WRAPS_NOTHING || (doubtful && !opening->alone) || (wrapping == WRAPS_PERHAPS && scan->is_message))
        return !json->found.failed || error_no_memory(error);
    if (buffer_string(&json->found) == NULL)
        return error_no_memory(error);
    if (doubtful && !last && opening->value.size <= MAX_ROW_BYTES) {
        opening->layout = LAYOUT_UNKNOWN;
        return true;
    }
    if (wrapping == WRAPS_FEATURES)
        json_records_take_features(&json->stream.records);
    json->records = json->found.bytes;
    if (wrapping != WRAPS_PERHAPS)
        return true;
    error_fill(error, ERROR_INVALID,
               "the file is one object with an array of objects inside, so either may be the rows");
    return error_hint(error, "set the option records to %.100s, or to $ for a single row", json->found.bytes);
}

static bool start(struct scan *scan, struct text input, bool last, struct error *error)
{
    struct json *json = scan->state;
    struct json_stream *stream = &json->stream;

    if (scan->options->delimiter != 0 || scan->options->header != HEADER_EXPECTED) {
        error_fill(error, ERROR_INVALID, "the options delimiter and header are for CSV, but the input is JSON");
        return error_hint(error, "leave them out, or set format=csv");
    }
    if (stream->records.reader.max_items == 0 && !json_records_start(&stream->records, scan, error))
        return false;
    struct opening opening = examine(stream, input, last);
    if (opening.layout == LAYOUT_UNKNOWN)
        return true;
    json->records = scan->options->records;
    if (json->records == NULL && !find_records(scan, &opening, last, error))
        return false;
    stream->path = (struct json_path){.singular = true};
    if (json->records != NULL && !json_path_parse(text_of(json->records), &stream->records.arena, &stream->path, error))
        return error_context(error, "option \"records\"");
    /* What is wrong with the only document of a file is wrong with the file. */
    bool only = opening.layout == LAYOUT_LINES && json->records != NULL && opening.alone && last;
    /* Without a path, a value too long for a row can at best be one bad line. */
    if (json->records == NULL && input.bytes[0] != '[' && opening.value.size > MAX_ROW_BYTES &&
        memchr(input.bytes, '\n', MAX_ROW_BYTES) == NULL)
        opening.layout = LAYOUT_LINES;
    json->lines_end_with_cr = opening.layout == LAYOUT_LINES && !only &&
                              memchr(input.bytes, '\n', input.size) == NULL && opening.value.size < input.size &&
                              input.bytes[opening.value.size] == '\r';
    json->layout = only ? LAYOUT_FREE : opening.layout;
    scan->rows_are_lines = json->layout == LAYOUT_LINES;
    return true;
}

bool json_is_remark(struct text line)
{
    return line.size > 0 && (line.bytes[0] == '#' || text_starts_with(line, "//") || text_starts_with(line, "```"));
}

static bool json_next(struct scan *scan, struct text input, bool last, size_t *size, struct error *error)
{
    struct json *json = scan->state;

    for (; *size < input.size && text_is_space(input.bytes[*size]); ++*size)
        scan->line += input.bytes[*size] == line_end_of(json);
    if (*size == 0 && json->stream.depth == 0 && (json_is_remark(input) || (!last && text_in(input, "/ ` ``")))) {
        struct text remark;
        *size = first_line(input, last, line_end_of(json), &remark) ? remark.size : 0;
        return true;
    }
    if (*size == 0 && json->layout == LAYOUT_UNKNOWN && !start(scan, input, last, error))
        return false;
    if (*size > 0 || json->layout == LAYOUT_UNKNOWN)
        return true;
    if (json->layout == LAYOUT_LINES)
        return take_line(scan, input, last, size, error);
    return json_stream_next(&json->stream, scan, input, last, size, error);
}

static bool json_finish(struct scan *scan, struct error *error)
{
    const struct json *json = scan->state;
    const struct json_stream *stream = &json->stream;

    if (stream->depth > 0)
        return error_set(error, ERROR_INVALID, "bad JSON: the file ends before its %s does",
                         stream->levels[stream->depth - 1].is_object ? "object" : "array");
    return json->layout != LAYOUT_FREE || stream->answered || refuse_path(json, error);
}

static void json_free(void *state)
{
    struct json *json = state;

    json_stream_free(&json->stream);
    buffer_free(&json->found);
}

const struct format json_format = {
    .name = "json", .state_size = sizeof(struct json), .next = json_next, .finish = json_finish, .free = json_free};
