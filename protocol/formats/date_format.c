#include "protocol/formats/date_format.h"

#include "protocol/formats/numeral.h"

#include <time.h>

#define FIRST_FULL_YEAR 100
#define SERIAL_OF_MARCH_1900 61
#define SERIAL_OF_1970 25569
#define SERIAL_OF_YEAR_10000 2958466
#define MS_PER_DAY 86400000.0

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

bool date_format_check(const char *format, struct error *error)
{
    if (strcmp(format, SERIAL_DATE_FORMAT) == 0)
        return true;
    if (strlen(format) >= MAX_DATE_BYTES)
        return error_set(error, ERROR_INVALID, "must be shorter than %d bytes", MAX_DATE_BYTES);
    if (find_conversion(format, "s") != NULL)
        return error_set(error, ERROR_INVALID, "%%s, the seconds since 1970, must stand alone");
    if (find_conversion(format, "Z") != NULL)
        return error_set(error, ERROR_INVALID,
                         "%%Z is not supported: use %%z for an offset such as +0100, or time_zone");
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

/* Spreadsheets keep times to the millisecond, and count a 29 February 1900 that never was. */
static bool read_serial(struct text text, struct instant *instant)
{
    struct numeral days;

    if ((!numeral_read(text, '.', &days) && !numeral_read(text, ',', &days)) || days.real < SERIAL_OF_MARCH_1900 ||
        days.real > SERIAL_OF_YEAR_10000)
        return false;
    double ms = (days.real - SERIAL_OF_1970) * MS_PER_DAY;
    *instant = instant_add_ms((struct instant){0}, (int64_t)(ms + (ms < 0 ? -0.5 : 0.5)));
    return instant_is_valid(*instant);
}

bool date_format_read(struct text text, const char *format, struct date *date)
{
    char copy[MAX_DATE_BYTES] = "";
    char plain_format[MAX_DATE_BYTES];
    struct tm tm = {.tm_mday = 1};
    int nanosecond = 0;

    date->local = find_conversion(format, "z") == NULL && !text_is(text_of(format + strlen(format) - 1), "Z");
    if (strcmp(format, SERIAL_DATE_FORMAT) == 0)
        return read_serial(text, &date->instant);
    memcpy(copy, text.bytes, text.size);
    memcpy(plain_format, format, strlen(format) + 1);
    if (strlen(copy) != text.size || !cut_decimals(copy, plain_format, &nanosecond))
        return false;
    const char *end = strptime(copy, plain_format, &tm);
    struct civil_time civil = {tm.tm_year + 1900, tm.tm_mon + 1, tm.tm_mday, tm.tm_hour,
                               tm.tm_min,         tm.tm_sec,     nanosecond, (int)tm.tm_gmtoff};
    /* %Y would take "24" for the year 24. */
    return end != NULL && *end == '\0' && civil.year >= FIRST_FULL_YEAR && instant_from_civil(&civil, &date->instant);
}
