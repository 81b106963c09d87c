#include "protocol/formats/point.h"

#include "base/instant.h"
#include "base/number.h"

/* A string may hold line ends, within InfluxDB's limit for a string. Past it the quote counts as not closed. */
#define MAX_SPANNING_BYTES (64 * KIB)

struct cursor {
    struct point_reader *reader;
    const char *at;
    const char *line_end; /* of the line that `at` is on, before any CR */
    const char *end;
    bool last;
    bool cut;
    int64_t inner_lines;
    struct error *why;
};

static bool refuse(struct cursor *cursor, const char *fault, struct text subject)
{
    return error_set(cursor->why, ERROR_INVALID, "bad line protocol: %s%s%.*s%s", fault, subject.size ? " \"" : "",
                     TEXT_SHOWN(subject), subject.size ? "\"" : "");
}

static bool find_line_end(struct cursor *cursor)
{
    const char *end = memchr(cursor->at, '\n', (size_t)(cursor->end - cursor->at));

    cursor->cut = end == NULL && !cursor->last;
    end = end ? end : cursor->end;
    cursor->line_end = end - (end > cursor->at && end[-1] == '\r');
    return !cursor->cut;
}

static bool take(struct cursor *cursor, char wanted)
{
    bool found = cursor->at < cursor->line_end && *cursor->at == wanted;

    cursor->at += found;
    return found;
}

static void skip_spaces(struct cursor *cursor)
{
    while (take(cursor, ' ') || take(cursor, '\t'))
        continue;
}

/* A backslash before any other character is itself. */
static struct text unescape(struct cursor *cursor, struct text text, const char *special)
{
    if (memchr(text.bytes, '\\', text.size) == NULL)
        return text;
    char *bytes = arena_take(cursor->reader->arena, text.size);
    size_t size = 0;
    if (bytes == NULL)
        return text;
    for (size_t at = 0; at < text.size; at++) {
        at += text.bytes[at] == '\\' && at + 1 < text.size && text.bytes[at + 1] != '\0' &&
              strchr(special, text.bytes[at + 1]) != NULL;
        bytes[size++] = text.bytes[at];
    }
    return (struct text){bytes, size};
}

/* Up to a space, a comma or `stop`. */
static struct text take_word(struct cursor *cursor, char stop)
{
    const char *start = cursor->at;
    const char *at = start;

    while (at < cursor->line_end && *at != ' ' && *at != ',' && *at != stop)
        at += *at == '\\' && at + 1 < cursor->line_end ? 2 : 1;
    cursor->at = at;
    return unescape(cursor, (struct text){start, (size_t)(at - start)}, ", =\\");
}

static void put(struct cursor *cursor, struct text name, struct text text, enum cell_kind kind)
{
    if (cursor->reader->time_name != NULL)
        named_row_put(&cursor->reader->row, name, text, kind);
}

static bool take_string(struct cursor *cursor, struct text name)
{
    const char *start = cursor->at;
    const char *limit = cursor->line_end + MIN((size_t)(cursor->end - cursor->line_end), MAX_SPANNING_BYTES);
    const char *at = start;

    while (at < limit && *at != '"')
        at += *at == '\\' && at + 1 < limit ? 2 : 1;
    if (at == limit) {
        cursor->cut = limit == cursor->end && !cursor->last;
        return refuse(cursor, "a quote is not closed in the field", name);
    }
    cursor->at = at + 1;
    if (at > cursor->line_end) {
        for (const char *inner = start; inner < at; inner++)
            cursor->inner_lines += *inner == '\n';
        if (!find_line_end(cursor))
            return false;
    }
    put(cursor, name, unescape(cursor, (struct text){start, (size_t)(at - start)}, "\"\\"), CELL_STRING);
    return true;
}

static size_t count_digits(struct text text, size_t at)
{
    size_t start = at;

    while (at < text.size && text_is_digit(text.bytes[at]))
        at++;
    return at - start;
}

/* Writes a number as JSON would, and a float always with a point, so that a new column for it is DOUBLE. */
static struct text normalise(struct cursor *cursor, struct text number, bool is_float)
{
    size_t sign = number.bytes[0] == '-';
    size_t whole = count_digits(number, sign);
    size_t zeros = 0;

    while (zeros + 1 < whole && number.bytes[sign + zeros] == '0')
        zeros++;
    bool pointed = sign + whole < number.size && number.bytes[sign + whole] == '.';
    size_t rest = sign + whole + pointed;
    bool has_decimals = count_digits(number, rest) > 0;
    if (cursor->reader->time_name == NULL || (zeros == 0 && whole > 0 && (!is_float || has_decimals)))
        return number;
    char *bytes = arena_take(cursor->reader->arena, number.size + strlen("0.0"));
    if (bytes == NULL)
        return number;
    char *at = mempcpy(bytes, "-", sign);
    at = whole > 0 ? mempcpy(at, number.bytes + sign + zeros, whole - zeros) : mempcpy(at, "0", 1);
    at = mempcpy(at, ".0", !is_float ? 0 : has_decimals ? 1 : 2);
    at = mempcpy(at, number.bytes + rest, number.size - rest);
    return (struct text){bytes, (size_t)(at - bytes)};
}

static bool is_unsigned(struct text digits)
{
    static const char largest[] = "18446744073709551615";

    return digits.size > 0 && count_digits(digits, 0) == digits.size &&
           (digits.size < strlen(largest) ||
            (digits.size == strlen(largest) && memcmp(digits.bytes, largest, digits.size) <= 0));
}

static bool take_value(struct cursor *cursor, struct text name)
{
    if (take(cursor, '"'))
        return take_string(cursor, name);
    struct text value = take_word(cursor, '\t');
    if (value.size == 0)
        return refuse(cursor, "there is no value for the field", name);
    char suffix = value.bytes[value.size - 1];
    bool whole = suffix == 'i' || suffix == 'u';
    struct text number = {value.bytes, value.size - whole};
    int64_t integer = 0;
    double real = 0;
    if (value.bytes[0] != '+' && (suffix == 'u' ? is_unsigned(number)
                                  : whole       ? number_parse_integer(number, &integer)
                                                : number_parse_real(number, &real)))
        put(cursor, name, normalise(cursor, number, !whole), CELL_NUMBER);
    else if (text_in(value, "t true f false"))
        put(cursor, name, text_of(text_lower(value.bytes[0]) == 't' ? "true" : "false"), CELL_BOOL);
    else
        return refuse(cursor, "a value must be a number within 64 bits, true, false or a quoted string, not", value);
    return true;
}

static bool take_time(struct cursor *cursor)
{
    int64_t unit_ns = MAX(cursor->reader->unit_ns, 1);
    struct text digits = text_trim((struct text){cursor->at, (size_t)(cursor->line_end - cursor->at)});
    struct instant instant = {0};
    int64_t count = 0;

    if (digits.size == 0)
        return true;
    if (!number_parse_integer(digits, &count))
        return refuse(cursor, "the time must be a whole number, not", digits);
    bool fits = unit_ns <= NS_PER_SECOND ? instant_from_number(digits, unit_ns, &instant)
                                         : !__builtin_mul_overflow(count, unit_ns / NS_PER_SECOND, &instant.seconds);
    if (!fits || !instant_is_valid(instant))
        return refuse(cursor, "at this precision the time is past the year 9999:", digits);
    char *bytes = cursor->reader->time_name ? arena_take(cursor->reader->arena, INSTANT_TEXT_BYTES) : NULL;
    if (bytes != NULL && cursor->reader->row.count > 0) {
        size_t size = instant_format(instant, bytes).size;
        bytes[size] = 'Z'; /* so that the option time_zone leaves it alone */
        cursor->reader->row.cells[0].cell = (struct cell){bytes, (uint32_t)size + 1, CELL_PLAIN};
    }
    return true;
}

static bool take_point(struct cursor *cursor, struct point *point)
{
    point->measurement = take_word(cursor, ',');
    if (point->measurement.size == 0)
        return refuse(cursor, "the line has no measurement", text_of(""));
    if (cursor->reader->time_name != NULL)
        put(cursor, text_of(cursor->reader->time_name), text_of(""), CELL_ABSENT);
    while (take(cursor, ',')) {
        struct text name = take_word(cursor, '=');
        struct text value = take(cursor, '=') ? take_word(cursor, ',') : text_of("");
        if (name.size == 0 || value.size == 0)
            return refuse(cursor, "a name or a value is missing in the tag", name);
        put(cursor, name, value, CELL_STRING);
    }
    skip_spaces(cursor);
    do {
        struct text name = take_word(cursor, '=');
        if (name.size == 0 || !take(cursor, '='))
            return refuse(cursor, name.size ? "expected FIELD=VALUE at" : "expected FIELD=VALUE, as in cpu load=0.5",
                          name);
        if (!take_value(cursor, name))
            return false;
    } while (take(cursor, ','));
    if (cursor->at < cursor->line_end && !text_is_space(*cursor->at))
        return refuse(cursor, "text follows a string's closing quote", text_of(""));
    return take_time(cursor);
}

enum point_status point_read(struct point_reader *reader, struct text input, bool last, struct point *point,
                             struct error *why)
{
    struct cursor cursor = {reader, input.bytes, .end = input.bytes + input.size, .last = last, .why = why};

    reader->row.count = 0;
    if (!find_line_end(&cursor))
        return POINT_CUT;
    *point = (struct point){.raw = {input.bytes, (size_t)(cursor.line_end - input.bytes)}};
    if (!take_point(&cursor, point))
        return cursor.cut ? POINT_CUT : POINT_BAD;
    point->raw.size = (size_t)(cursor.line_end - input.bytes);
    point->inner_lines = cursor.inner_lines;
    return text_is_utf8(point->raw) || refuse(&cursor, "the text is not UTF-8", text_of("")) ? POINT_OK : POINT_BAD;
}

size_t point_skip(struct text input, bool last, int64_t *line)
{
    size_t size = 0;

    while (size < input.size && (text_is_space(input.bytes[size]) || input.bytes[size] == '#')) {
        const char *end =
            input.bytes[size] == '#' ? memchr(input.bytes + size, '\n', input.size - size) : input.bytes + size;
        if (end == NULL)
            return last ? input.size : size;
        *line += *end == '\n';
        size = (size_t)(end - input.bytes) + 1;
    }
    return size;
}

const char *point_time_name(const struct input_target *target)
{
    for (uint32_t i = 0; i < target->column_count && target->time_column == NULL; i++) {
        if (target->columns[i].type == TYPE_TIMESTAMP)
            return target->columns[i].name;
    }
    return target->time_column ? target->time_column : "ts";
}
