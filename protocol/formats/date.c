#include "protocol/formats/date.h"

#include <time.h>

#define MAX_DATE_BYTES 100 /* of a date, and of a format */
#define FIRST_FULL_YEAR 100

/* Three numbers with the same mark between them, and what follows. */
struct date_parts {
    int numbers[3];
    size_t digits[3];
    char mark;
    struct text rest;
};

/* The first conversion of `format` that is one of `letters`, or NULL. */
static const char *find_conversion(const char *format, const char *letters)
{
    for (const char *at = strchr(format, '%'); at != NULL; at = strchr(at + 1, '%')) {
        const char *start = at++;
        at += strspn(at, "-_0^#EO");
        if (*at == '\0')
            break;
        if (strchr(letters, *at) != NULL)
            return start;
    }
    return NULL;
}

bool date_check_format(const char *format, struct error *error)
{
    if (strlen(format) >= MAX_DATE_BYTES)
        return error_set(error, ERROR_INVALID, "must be shorter than %d bytes", MAX_DATE_BYTES);
    if (find_conversion(format, "s") != NULL)
        return error_set(error, ERROR_INVALID, "%%s is not supported: set precision=s for seconds since 1970");
    if (find_conversion(format, "Z") != NULL)
        return error_set(error, ERROR_INVALID, "%%Z is not supported: use %%z for an offset such as +0100");
    if (find_conversion(format, "YyFDcx") == NULL || find_conversion(format, "mbBhjFDcx") == NULL)
        return error_set(error, ERROR_INVALID, "must give a year and a month, as %%d/%%m/%%Y does");
    if (find_conversion(format, "Il") != NULL && find_conversion(format, "p") == NULL)
        return error_set(error, ERROR_INVALID, "the 12-hour clock of %%I needs %%p");
    return true;
}

/* Turns the digits at *at into nanoseconds. */
static bool take_decimals(const char **at, int *nanosecond)
{
    const char *start = *at;

    for (int scale = 100000000; text_is_digit(**at); scale /= 10, ++*at)
        *nanosecond += (**at - '0') * scale;
    return *at > start;
}

/* strptime has no %f, and cannot be resumed: a second call forgets that %I came before %p. So the part before %f only
 * finds the decimals, and then one call reads the text without them by the format without %f. */
static bool cut_decimals(char *text, char *format, int *nanosecond)
{
    const char *found = find_conversion(format, "f");
    struct tm ignored = {0};

    if (found == NULL)
        return true;
    char *conversion = format + (found - format);
    const char *after = strchr(conversion, 'f') + 1;
    *conversion = '\0';
    char *digits = strptime(text, format, &ignored);
    const char *end = digits;
    if (digits == NULL || !take_decimals(&end, nanosecond))
        return false;
    memmove(digits, end, strlen(end) + 1);
    memmove(conversion, after, strlen(after) + 1);
    return true;
}

static bool read_formatted(struct text text, const char *format, struct instant *instant)
{
    char copy[MAX_DATE_BYTES] = "";
    char plain_format[MAX_DATE_BYTES];
    struct tm tm = {.tm_mday = 1};
    int nanosecond = 0;

    memcpy(copy, text.bytes, text.size);
    memcpy(plain_format, format, strlen(format) + 1);
    if (strlen(copy) != text.size || !cut_decimals(copy, plain_format, &nanosecond))
        return false;
    const char *end = strptime(copy, plain_format, &tm);
    struct civil_time civil = {tm.tm_year + 1900, tm.tm_mon + 1, tm.tm_mday, tm.tm_hour,
                               tm.tm_min,         tm.tm_sec,     nanosecond, (int)tm.tm_gmtoff};
    /* %Y would take "24" for the year 24. */
    return end != NULL && *end == '\0' && civil.year >= FIRST_FULL_YEAR && instant_from_civil(&civil, instant);
}

static bool split_date(struct text text, struct date_parts *parts)
{
    size_t at = 0;

    *parts = (struct date_parts){0};
    for (int i = 0; i < 3; i++) {
        for (; at < text.size && text_is_digit(text.bytes[at]) && parts->digits[i] < 4; at++, parts->digits[i]++)
            parts->numbers[i] = parts->numbers[i] * 10 + (text.bytes[at] - '0');
        if (parts->digits[i] == 0 || (i < 2 && at == text.size))
            return false;
        if (i == 0)
            parts->mark = text.bytes[at];
        if (i < 2 && text.bytes[at++] != parts->mark)
            return false;
    }
    parts->rest = (struct text){text.bytes + at, text.size - at};
    return (parts->mark == '/' || parts->mark == '-' || parts->mark == '.') && parts->digits[1] <= 2;
}

/* Takes AM or PM off the end, and returns 'a', 'p' or 0. */
static char take_half_day(struct text *clock)
{
    if (clock->size < 2)
        return 0;
    struct text end = {clock->bytes + clock->size - 2, 2};
    if (!text_is(end, "am") && !text_is(end, "pm"))
        return 0;
    clock->size -= 2;
    return text_lower(end.bytes[0]);
}

/* Reads what follows a date, such as " 9:30 PM", as a time on the first day of 1970. */
static bool read_clock(struct text rest, struct instant *time)
{
    char iso[2 * MAX_DATE_BYTES] = "1970-01-01 00";
    size_t size = strlen("1970-01-01 00");

    *time = (struct instant){0};
    if (rest.size == 0)
        return true;
    if (rest.bytes[0] != ' ' && rest.bytes[0] != 'T' && rest.bytes[0] != ',')
        return false;
    struct text clock = text_trim((struct text){rest.bytes + 1, rest.size - 1});
    char half_day = take_half_day(&clock);
    size_t digits = 0;
    int hour = 0;
    for (; digits < 2 && digits < clock.size && text_is_digit(clock.bytes[digits]); digits++)
        hour = hour * 10 + (clock.bytes[digits] - '0');
    if (digits == 0 || hour > 23 || (half_day != 0 && (hour < 1 || hour > 12)))
        return false;
    if (half_day != 0)
        hour = hour % 12 + (half_day == 'p' ? 12 : 0);
    memcpy(iso + size, clock.bytes + digits, clock.size - digits);
    if (!instant_parse((struct text){iso, size + clock.size - digits}, time))
        return false;
    time->seconds += (int64_t)hour * 3600;
    return true;
}

static bool compose(int year, int month, int day, struct instant time, struct instant *instant)
{
    if (!instant_from_civil(&(struct civil_time){.year = year, .month = month, .day = day}, instant))
        return false;
    *instant = (struct instant){instant->seconds + time.seconds, time.nanoseconds};
    return instant_is_valid(*instant);
}

static enum date_reading read_year_last(const int numbers[3], struct instant time, enum date_order *order,
                                        struct instant *instant)
{
    struct instant day_first;
    bool as_month_first = *order != DATE_DAY_FIRST && compose(numbers[2], numbers[0], numbers[1], time, instant);
    bool as_day_first = *order != DATE_MONTH_FIRST && compose(numbers[2], numbers[1], numbers[0], time, &day_first);

    if (as_month_first && as_day_first)
        return numbers[0] == numbers[1] ? DATE_OK : DATE_AMBIGUOUS;
    if (!as_month_first && !as_day_first)
        return DATE_IMPOSSIBLE;
    if (as_day_first)
        *instant = day_first;
    *order = as_day_first ? DATE_DAY_FIRST : DATE_MONTH_FIRST;
    return DATE_OK;
}

static enum date_reading read_parts(const struct date_parts *parts, enum date_order *order, struct instant *instant)
{
    const int *numbers = parts->numbers;
    const size_t *digits = parts->digits;
    bool year_first = digits[0] == 4 && digits[2] <= 2 && parts->mark != '.'; /* 2024.1.2 is a version */
    bool year_last = digits[0] <= 2 && digits[2] == 4;
    bool short_year = digits[0] <= 2 && digits[2] == 2 && (parts->mark == '/' || digits[0] + digits[1] == 4);
    enum date_order either = DATE_ORDER_UNKNOWN;
    struct instant time;

    if (!read_clock(parts->rest, &time))
        return (year_first || year_last) && memchr(parts->rest.bytes, ':', parts->rest.size) ? DATE_IMPOSSIBLE
                                                                                             : DATE_NONE;
    if (year_first)
        return compose(numbers[0], numbers[1], numbers[2], time, instant) ? DATE_OK : DATE_IMPOSSIBLE;
    if (year_last)
        return read_year_last(numbers, time, order, instant);
    return short_year && read_year_last(numbers, time, &either, instant) != DATE_IMPOSSIBLE ? DATE_SHORT_YEAR
                                                                                            : DATE_NONE;
}

enum date_reading date_read(struct text text, const char *format, enum date_order *order, struct instant *instant)
{
    struct date_parts parts;

    if (text.size == 0 || text.size >= MAX_DATE_BYTES)
        return DATE_NONE;
    if (format != NULL && read_formatted(text, format, instant))
        return DATE_OK;
    /* A row that fails a year-day-month format must not pass as ISO 8601. */
    if ((format == NULL || strstr(format, "%Y-%d") == NULL) && instant_parse(text, instant))
        return DATE_OK;
    if (!split_date(text, &parts))
        return DATE_NONE;
    if (format == NULL)
        return read_parts(&parts, order, instant);
    return read_parts(&parts, &(enum date_order){DATE_ORDER_UNKNOWN}, instant) == DATE_NONE ? DATE_NONE
                                                                                            : DATE_IMPOSSIBLE;
}
