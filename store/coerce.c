#include "store/coerce.h"

#include "base/instant.h"
#include "base/json.h"
#include "base/number.h"
#include "protocol/formats/json_check.h"

#include <endian.h>
#include <float.h>
#include <math.h>

#define SHORT_TEXT_BYTES 64
/* Text with fewer digits is more likely a year or a date than seconds since 1970, and so is a number such as 20240102.
 */
#define MIN_EPOCH_DIGITS 9
#define FIRST_EPOCH_NUMBER 100000000
#define FIRST_DATE_NUMBER 10000101

static struct value as_number(struct value value)
{
    int64_t integer = 0;
    double real = 0;

    if (value.kind != VALUE_TEXT)
        return value;
    struct text text = text_trim(value_bytes(value));
    if (number_parse_integer(text, &integer))
        return value_integer(integer);
    return number_parse_real(text, &real) ? value_real(real) : value;
}

/* `out` has SHORT_TEXT_BYTES. */
static struct value as_text(struct value value, char *out)
{
    if (value.kind == VALUE_INTEGER)
        return value_text((struct text){out, number_format_integer(value.integer, out)});
    if (value.kind == VALUE_REAL && isfinite(value.real))
        return value_text((struct text){out, number_format_real(value.real, out)});
    return value.kind == VALUE_TIME ? value_text(instant_format(instant_from_ns(value.integer), out)) : value;
}

static bool to_integer(struct value *value, int64_t low, int64_t high)
{
    int64_t whole = 0;

    *value = as_number(*value);
    /* Past 2^53 a double no longer says which integer was meant. */
    if (value->kind == VALUE_REAL && fabs(value->real) <= 0x1p53 && number_is_whole(value->real, &whole))
        *value = value_integer(whole);
    return value->kind == VALUE_INTEGER && value->integer >= low && value->integer <= high;
}

static bool to_real(struct value *value, double largest)
{
    *value = as_number(*value);
    if (value->kind == VALUE_INTEGER)
        *value = value_real((double)value->integer);
    if (value->kind == VALUE_REAL && value->real == 0)
        value->real = 0; /* SQLite drops the sign of a stored zero, and memory must hold what the disk does */
    return value->kind == VALUE_REAL && fabs(value->real) <= largest;
}

static bool to_bool(struct value *value)
{
    if (value->kind == VALUE_TEXT && text_in(value_bytes(*value), "true false"))
        *value = value_integer(text_is(value_bytes(*value), "true"));
    return to_integer(value, 0, 1);
}

static bool to_timestamp(struct value *value, char *out)
{
    struct instant instant;
    bool was_text = value->kind == VALUE_TEXT;
    bool was_time = value->kind == VALUE_TIME;

    if (value->kind == VALUE_INTEGER && value->integer >= FIRST_DATE_NUMBER && value->integer < FIRST_EPOCH_NUMBER)
        return false;
    *value = as_text(*value, out);
    if (was_time || value->kind != VALUE_TEXT)
        return was_time;
    struct text text = text_trim(value_bytes(*value));
    if (!instant_parse(text, &instant) &&
        ((was_text && text.size < MIN_EPOCH_DIGITS) || !instant_from_number(text, 0, &instant)))
        return false;
    *value = value_text(instant_format(instant, out));
    return true;
}

bool coerce_compared_time(struct value value, struct instant *time)
{
    char digits[SHORT_TEXT_BYTES];

    if (value.kind == VALUE_TEXT)
        return instant_parse(value_bytes(value), time);
    bool large = (value.kind == VALUE_INTEGER || value.kind == VALUE_REAL) &&
                 value_compare(value, value_integer(FIRST_EPOCH_NUMBER), COLLATION_BINARY) >= 0;
    value = as_text(value, digits);
    return large && value.kind == VALUE_TEXT && instant_from_number(value_bytes(value), 0, time);
}

static bool pack_sample(struct text item, struct buffer *packed)
{
    int64_t sample = 0;

    if (!number_parse_integer(text_trim(item), &sample) || sample < INT32_MIN || sample > INT32_MAX)
        return false;
    uint32_t bits = htole32((uint32_t)sample);
    buffer_append(packed, &bits, sizeof bits);
    return true;
}

/* Takes packed samples, or text such as "[1, -2, 3]". */
static bool to_samples(struct value *value, struct buffer *packed)
{
    if (value->kind != VALUE_TEXT)
        return value->kind == VALUE_BLOB && value->size % sizeof(int32_t) == 0;
    struct text list = text_trim(value_bytes(*value));
    if (list.size < 2 || list.bytes[0] != '[' || list.bytes[list.size - 1] != ']')
        return false;
    list = text_trim((struct text){list.bytes + 1, list.size - 2});
    for (size_t start = 0, at = 0; list.size > 0 && at <= list.size; at++) {
        if (at < list.size && list.bytes[at] != ',')
            continue;
        if (!pack_sample((struct text){list.bytes + start, at - start}, packed))
            return false;
        start = at + 1;
    }
    *value = value_blob(buffer_text(packed));
    return true;
}

static bool to_text(struct value *value, char *out)
{
    *value = as_text(*value, out);
    return value->kind == VALUE_TEXT && text_is_utf8(value_bytes(*value));
}

static bool convert(struct value *value, enum type type, struct buffer *scratch, struct error *error)
{
    switch (type) {
    case TYPE_ANY:
        if (value->kind == VALUE_REAL)
            return !isnan(value->real);
        return (value->kind != VALUE_TIME && value->kind != VALUE_TEXT) || to_text(value, scratch->bytes);
    case TYPE_TEXT:
        return to_text(value, scratch->bytes);
    case TYPE_INT:
        return to_integer(value, INT32_MIN, INT32_MAX);
    case TYPE_LONG:
        return to_integer(value, INT64_MIN, INT64_MAX);
    case TYPE_FLOAT:
        return to_real(value, FLT_MAX);
    case TYPE_DOUBLE:
        return to_real(value, DBL_MAX);
    case TYPE_BOOL:
        return to_bool(value);
    case TYPE_BLOB:
        return value->kind == VALUE_BLOB;
    case TYPE_JSON:
        return to_text(value, scratch->bytes) && json_check(value_bytes(*value), error);
    case TYPE_TIMESTAMP:
        return to_timestamp(value, scratch->bytes);
    case TYPE_SAMPLES:
        return to_samples(value, scratch);
    }
    return false;
}

static bool refuse(struct value value, enum type type, struct error *error)
{
    static const char *const wanted[TYPE_COUNT] = {
        [TYPE_ANY] = "a value that can be stored",
        [TYPE_TEXT] = "TEXT (UTF-8)",
        [TYPE_INT] = "an INT (a whole number of 32 bits)",
        [TYPE_LONG] = "a LONG (a whole number of 64 bits)",
        [TYPE_FLOAT] = "a FLOAT (a finite number within 3.4e38)",
        [TYPE_DOUBLE] = "a DOUBLE (a finite number)",
        [TYPE_BOOL] = "a BOOL (true, false, 1 or 0)",
        [TYPE_BLOB] = "a BLOB",
        [TYPE_JSON] = "JSON",
        [TYPE_TIMESTAMP] = "a TIMESTAMP (such as 2024-01-02T09:30:00Z)",
        [TYPE_SAMPLES] = "an INT[] (such as [1, 2, 3], of 32 bits each)",
    };
    struct buffer shown = {0};

    if (value_has_bytes(value))
        value.size = MIN(value.size, SHORT_TEXT_BYTES);
    if (value.kind == VALUE_BLOB || (value.kind == VALUE_REAL && isnan(value.real)))
        buffer_append_string(&shown, value.kind == VALUE_BLOB ? "a blob" : "NaN");
    else
        json_append_value(&shown, value, TYPE_ANY);
    if (error->code == ERROR_NONE)
        error_set(error, ERROR_INVALID, "%.*s is not %s", TEXT_SHOWN(buffer_text(&shown)), wanted[type]);
    else
        error_context(error, "%.*s is not %s", TEXT_SHOWN(buffer_text(&shown)), wanted[type]);
    if (error->code == ERROR_SYNTAX)
        error->code = ERROR_INVALID; /* the JSON's syntax is not the request's */
    buffer_free(&shown);
    return false;
}

bool coerce_value(struct value *value, enum type type, struct buffer *scratch, struct error *error)
{
    struct value converted = *value;

    if (value_is_missing(*value))
        return true;
    scratch->size = 0;
    error->code = ERROR_NONE;
    bool fits = buffer_reserve(scratch, SHORT_TEXT_BYTES) != NULL && convert(&converted, type, scratch, error);
    if (scratch->failed)
        return error_no_memory(error);
    if (!fits)
        return refuse(*value, type, error);
    *value = converted;
    return true;
}
