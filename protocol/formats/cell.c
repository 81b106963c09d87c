#include "protocol/formats/cell.h"

#include "base/base64.h"
#include "base/json.h"
#include "base/number.h"
#include "protocol/formats/numeral.h"

#include <endian.h>

/* One cell on its way to a value. */
struct reading {
    struct cell_reader *reader;
    const struct cell_rule *rule;
    struct cell cell;
    struct text trimmed;
    struct value value;
    const char *detail; /* of a failure, where the value and the type do not say it all */
};

static bool is_written(struct cell cell)
{
    return cell.kind == CELL_PLAIN || cell.kind == CELL_STRING;
}

static bool is_blank_text(struct text trimmed)
{
    if (trimmed.size == 0)
        return true;
    if (text_lower(trimmed.bytes[0]) != 'n' && trimmed.bytes[0] != '#')
        return false;
    return text_equal(trimmed, text_of("NA")) || text_in(trimmed, "NULL N/A #N/A");
}

bool cell_is_blank(struct cell cell)
{
    return is_written(cell) ? is_blank_text(text_trim(cell_text(cell)))
                            : cell.kind == CELL_ABSENT || cell.kind == CELL_NULL;
}

bool cell_is_fault(struct text text)
{
    return text_in(text, "nan -nan inf -inf +inf infinity -infinity #DIV/0! #VALUE! #REF! #NAME? #NUM! #NULL! - -- ? "
                         "\u2013 \u2014 \\N none");
}

bool cell_is_truth(struct text text)
{
    return text_is(text, "true") || text_is(text, "false");
}

static bool give(struct reading *reading, struct value value)
{
    reading->value = value;
    return true;
}

static bool refuse(struct reading *reading, const char *detail)
{
    reading->detail = detail;
    return false;
}

static bool check_utf8(struct reading *reading)
{
    return reading->cell.kind != CELL_PLAIN || text_is_utf8(cell_text(reading->cell)) ||
           refuse(reading, "it is not in the file's encoding; if that is wrong, set encoding");
}

static bool read_text(struct reading *reading)
{
    return check_utf8(reading) && give(reading, value_text(cell_text(reading->cell)));
}

static bool read_numeral(struct reading *reading, struct numeral *numeral)
{
    bool comma = is_written(reading->cell) && reading->rule->notation.decimal == ',';

    if (numeral_read(reading->trimmed, comma ? ',' : '.', numeral))
        return !(numeral->code && reading->rule->keeps_codes) ||
               refuse(reading, "it looks like a code, so declare the column's type");
    if (numeral_read(reading->trimmed, comma ? '.' : ',', numeral))
        return refuse(reading, comma ? "the decimal mark is a comma" : "the decimal mark is a point");
    return cell_is_fault(reading->trimmed) && refuse(reading, "if that means no value, set null to it");
}

static bool read_bool(struct reading *reading)
{
    static const char *const words[] = {"false", "true", "0", "1", "f", "t", "no", "yes", "n", "y"};

    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (text_is(reading->trimmed, words[i]))
            return give(reading, value_integer((int64_t)i % 2));
    }
    return false;
}

static bool read_integer(struct reading *reading)
{
    struct numeral numeral;

    if (reading->cell.kind == CELL_BOOL)
        return read_bool(reading);
    if (!read_numeral(reading, &numeral))
        return false;
    return numeral.whole ? give(reading, value_integer(numeral.integer))
                         : refuse(reading, "it is not a whole number within 64 bits");
}

static bool read_real(struct reading *reading)
{
    struct numeral numeral;

    return read_numeral(reading, &numeral) && give(reading, value_real(numeral.real));
}

static bool read_count_since_1970(struct reading *reading, struct instant *instant)
{
    const struct options *options = reading->reader->options;
    struct text text = reading->trimmed;
    int64_t digits = 0;

    if (options->precision_ns == 0 && options->date_format != NULL)
        return refuse(reading, "it does not match date_format");
    if (options->precision_ns == 0 && text.size == strlen("YYYYMMDD") && number_parse_integer(text, &digits) &&
        digits >= 19000101 && digits <= 21001231)
        return refuse(reading, "it may be a date or a count of seconds, so set date_format or precision");
    return instant_from_number(text, options->precision_ns, instant);
}

static bool read_time(struct reading *reading)
{
    const char *format = reading->reader->options->date_format;
    const struct time_zone *zone = reading->reader->options->time_zone;
    enum date_order order = reading->rule->notation.order;
    struct date date;
    enum date_reading result = date_read(reading->trimmed, format, zone, &order, &date);

    if (result == DATE_VAGUE_ZONE)
        return refuse(reading, "several zones have that name, so set time_zone to the one that is meant");
    if (result == DATE_AMBIGUOUS)
        return refuse(reading, "day and month could be either way round, so write YYYY-MM-DD");
    if (result == DATE_SHORT_YEAR)
        return refuse(reading, "its year has two digits, so write YYYY-MM-DD or set date_format");
    if (result == DATE_IMPOSSIBLE && format != NULL)
        return refuse(reading, "it does not match date_format");
    if (result == DATE_IMPOSSIBLE && order != DATE_ORDER_UNKNOWN)
        return refuse(reading, order == DATE_DAY_FIRST ? "the file's dates have the day first"
                                                       : "the file's dates have the month first");
    if (result != DATE_OK && !read_count_since_1970(reading, &date.instant))
        return false;
    if (result == DATE_OK && date.local && zone != NULL &&
        !wall_clock_to_utc(reading->rule->clock, zone, date.instant.seconds, &date.instant.seconds))
        return refuse(reading, "the clocks of time_zone skip that time");
    return instant_is_valid(date.instant) &&
           give(reading, value_text(instant_format(date.instant, reading->reader->time)));
}

static bool read_blob(struct reading *reading)
{
    struct buffer *bytes = &reading->reader->bytes;
    struct text digits;

    if (!json_read_base64(&reading->reader->json, reading->trimmed, &digits))
        return refuse(reading, "bytes are written {\"base64\": \"...\"}");
    buffer_clear(bytes);
    return base64_decode(bytes, digits) ? give(reading, value_blob(buffer_text(bytes)))
                                        : refuse(reading, "it is not base64");
}

static bool read_json(struct reading *reading)
{
    struct cell_reader *reader = reading->reader;
    struct text text = reading->trimmed;
    bool plain = reading->cell.kind == CELL_PLAIN;
    bool nested = text_starts_with(text, "{") || text_starts_with(text, "[");
    struct error ignored;

    if (!is_written(reading->cell))
        return give(reading, value_text(text));
    if ((plain || nested) && json_read(&reader->json, text, &ignored) == JSON_OK)
        return give(reading, value_text(cell_text(reading->cell)));
    if ((plain && nested) || !check_utf8(reading))
        return false;
    buffer_clear(&reader->bytes);
    json_append_string(&reader->bytes, cell_text(reading->cell));
    return give(reading, value_text(buffer_text(&reader->bytes)));
}

/* `list` is integers with commas between. */
static bool pack_samples(struct text list, struct buffer *packed)
{
    for (const char *end = list.bytes + list.size, *at = list.bytes; at <= end;) {
        const char *comma = memchr(at, ',', (size_t)(end - at));
        size_t size = (size_t)((comma ? comma : end) - at);
        int64_t sample = 0;
        if (!number_parse_integer(text_trim((struct text){at, size}), &sample) || sample != (int32_t)sample)
            return false;
        uint32_t little_endian = htole32((uint32_t)sample);
        buffer_append(packed, &little_endian, sizeof little_endian);
        at += size + 1;
    }
    return true;
}

static bool read_samples(struct reading *reading)
{
    struct buffer *packed = &reading->reader->bytes;
    struct text text = reading->trimmed;

    if (text.bytes[0] == '{')
        return read_blob(reading) && reading->value.size % sizeof(int32_t) == 0;
    buffer_clear(packed);
    if (text.bytes[0] == '[' && text.bytes[text.size - 1] == ']') {
        struct text list = text_trim((struct text){text.bytes + 1, text.size - 2});
        if (list.size == 0 || pack_samples(list, packed))
            return give(reading, value_blob(buffer_text(packed)));
    }
    return refuse(reading, "it must be an array of 32-bit integers");
}

static bool read_any(struct reading *reading)
{
    struct numeral numeral;
    struct text digits;

    if (reading->cell.kind == CELL_BOOL)
        return read_bool(reading);
    if (reading->cell.kind == CELL_OBJECT && json_read_base64(&reading->reader->json, reading->trimmed, &digits))
        return read_blob(reading);
    if (reading->cell.kind != CELL_NUMBER)
        return read_text(reading);
    if (!read_numeral(reading, &numeral))
        return false;
    if (numeral.fractional)
        return give(reading, value_real(numeral.real));
    /* As text, an integer beyond 64 bits keeps its digits. */
    return numeral.whole ? give(reading, value_integer(numeral.integer)) : read_text(reading);
}

static bool (*const readers[TYPE_COUNT])(struct reading *reading) = {
    [TYPE_ANY] = read_any,    [TYPE_TEXT] = read_text,      [TYPE_INT] = read_integer,     [TYPE_LONG] = read_integer,
    [TYPE_FLOAT] = read_real, [TYPE_DOUBLE] = read_real,    [TYPE_BOOL] = read_bool,       [TYPE_BLOB] = read_blob,
    [TYPE_JSON] = read_json,  [TYPE_TIMESTAMP] = read_time, [TYPE_SAMPLES] = read_samples,
};

/* A JSON string is a value in its own right wherever a string can be stored. */
static bool is_null(const struct reading *reading)
{
    enum type type = reading->rule->type;

    if (!is_written(reading->cell) || type == TYPE_TEXT || !is_blank_text(reading->trimmed))
        return false;
    return reading->cell.kind == CELL_PLAIN || (type != TYPE_JSON && type != TYPE_ANY);
}

bool cell_read(struct cell_reader *reader, struct cell cell, const struct cell_rule *rule, struct value *value,
               struct error *why)
{
    if (cell.kind == CELL_REPEATED)
        return error_set(why, ERROR_INVALID, "the row gives it twice; if letter case tells them apart, set field.NAME");
    if (cell.kind == CELL_MISNAMED)
        return error_set(why, ERROR_INVALID, "a key is empty, holds a NUL or is over %d bytes", MAX_NAME_BYTES);
    if (cell.kind == CELL_ABSENT || cell.kind == CELL_NULL) {
        *value = cell.kind == CELL_ABSENT ? value_absent() : value_null();
        return true;
    }
    struct reading reading = {reader, rule, cell, text_trim(cell_text(cell)), value_null(), NULL};
    bool read = is_null(&reading) || readers[rule->type](&reading);
    *value = reading.value;
    if (reader->bytes.failed || reader->json.arena.failed)
        return error_no_memory(why);
    return read || error_set(why, ERROR_INVALID, "cannot read \"%.*s\" as %s%s%s", TEXT_SHOWN(cell_text(cell)),
                             type_name(rule->type), reading.detail ? ": " : "", reading.detail ? reading.detail : "");
}

void cell_reader_free(struct cell_reader *reader)
{
    json_reader_free(&reader->json);
    buffer_free(&reader->bytes);
}
