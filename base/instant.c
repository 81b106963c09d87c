#include "base/instant.h"

#include "base/number.h"

#include <stdio.h>

#define SECONDS_PER_DAY 86400
#define FIRST_SECOND INT64_C(-62167219200) /* 0000-01-01 00:00:00 */
#define LAST_SECOND INT64_C(253402300799)  /* 9999-12-31 23:59:59 */
#define DAYS_PER_400_YEARS 146097
#define UNIT_THRESHOLD INT64_C(100000000000) /* as seconds, the year 5138; as milliseconds, 1973 */

bool instant_is_valid(struct instant instant)
{
    return instant.seconds >= FIRST_SECOND && instant.seconds <= LAST_SECOND;
}

int instant_compare(struct instant a, struct instant b)
{
    if (a.seconds != b.seconds)
        return a.seconds < b.seconds ? -1 : 1;
    return (a.nanoseconds > b.nanoseconds) - (a.nanoseconds < b.nanoseconds);
}

struct instant instant_earlier(struct instant a, struct instant b)
{
    return instant_compare(a, b) <= 0 ? a : b;
}

struct instant instant_later(struct instant a, struct instant b)
{
    return instant_compare(a, b) >= 0 ? a : b;
}

struct instant instant_from_ns(int64_t ns)
{
    int64_t rest = ns % NS_PER_SECOND;

    return (struct instant){ns / NS_PER_SECOND - (rest < 0), (int32_t)(rest < 0 ? rest + NS_PER_SECOND : rest)};
}

struct instant instant_add_ms(struct instant instant, int64_t ms)
{
    struct instant sum = instant_from_ns(instant.nanoseconds + ms % 1000 * NS_PER_MS);

    sum.seconds += instant.seconds + ms / 1000;
    return sum;
}

static bool is_leap(int year)
{
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

/* From 0000-01-01, which starts a leap year. */
static int days_before_year(int year)
{
    return year * 365 + (year + 3) / 4 - (year + 99) / 100 + (year + 399) / 400;
}

/* `month` may be 13. */
static int days_before_month(int year, int month)
{
    static const short days[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};

    return days[month - 1] + (month > 2 && is_leap(year));
}

int64_t instant_month_start_s(int64_t month)
{
    int64_t cycles = instant_floor_divide(month + 1970 * 12, 400 * 12);
    int rest = (int)(month + 1970 * 12 - cycles * 400 * 12);
    int days = days_before_year(rest / 12) + days_before_month(rest / 12, rest % 12 + 1);

    return FIRST_SECOND + (cycles * DAYS_PER_400_YEARS + days) * SECONDS_PER_DAY;
}

int64_t instant_month_of(int64_t seconds)
{
    int64_t month = instant_floor_divide(seconds, (int64_t)DAYS_PER_400_YEARS * SECONDS_PER_DAY / (400 * 12));

    return month + (instant_month_start_s(month + 1) <= seconds) - (instant_month_start_s(month) > seconds);
}

static bool within(int n, int low, int high)
{
    return n >= low && n <= high;
}

bool instant_from_civil(const struct civil_time *civil, struct instant *instant)
{
    if (!within(civil->year, 0, 9999) || !within(civil->month, 1, 12) || !within(civil->hour, 0, 23) ||
        !within(civil->minute, 0, 59) || !within(civil->second, 0, 59) || !within(civil->nanosecond, 0, 999999999))
        return false;
    int month_start = days_before_month(civil->year, civil->month);
    if (!within(civil->day, 1, days_before_month(civil->year, civil->month + 1) - month_start))
        return false;
    int64_t days = days_before_year(civil->year) + month_start + civil->day - 1;
    int time_of_day = civil->hour * 3600 + civil->minute * 60 + civil->second - civil->utc_offset_s;
    *instant = (struct instant){FIRST_SECOND + days * SECONDS_PER_DAY + time_of_day, civil->nanosecond};
    return instant_is_valid(*instant);
}

static bool take(struct text *rest, char wanted)
{
    if (rest->size == 0 || text_lower(rest->bytes[0]) != wanted)
        return false;
    rest->bytes++, rest->size--;
    return true;
}

static bool at_digit(const struct text *rest)
{
    return rest->size > 0 && text_is_digit(rest->bytes[0]);
}

static bool take_digits(struct text *rest, int count, int *number)
{
    for (*number = 0; count > 0; count--, rest->bytes++, rest->size--) {
        if (!at_digit(rest))
            return false;
        *number = *number * 10 + (rest->bytes[0] - '0');
    }
    return true;
}

/* Digits past the ninth are dropped. */
static bool take_fraction(struct text *rest, int *billionths)
{
    if (!at_digit(rest))
        return false;
    static const int scales[] = {100000000, 10000000, 1000000, 100000, 10000, 1000, 100, 10, 1};
    struct text digits = *rest;
    int sum = 0;

    for (size_t i = 0; at_digit(&digits); i++, digits.bytes++, digits.size--)
        sum += i < sizeof scales / sizeof *scales ? (digits.bytes[0] - '0') * scales[i] : 0;
    *billionths += sum;
    *rest = digits;
    return true;
}

static bool take_offset(struct text *rest, int *offset_s)
{
    int hours = 0;
    int minutes = 0;

    *rest = text_trim(*rest);
    if (rest->size == 0 || take(rest, 'z'))
        return true;
    if (text_is(*rest, "UTC")) {
        rest->size = 0;
        return true;
    }
    bool west = take(rest, '-');
    if ((!west && !take(rest, '+')) || !take_digits(rest, 2, &hours))
        return false;
    if ((take(rest, ':') || at_digit(rest)) && !take_digits(rest, 2, &minutes))
        return false;
    *offset_s = (hours * 3600 + minutes * 60) * (west ? -1 : 1);
    return hours < 24 && minutes < 60;
}

static bool take_time(struct text *rest, bool separated, struct civil_time *civil)
{
    if (!take_digits(rest, 2, &civil->hour) || take(rest, ':') != separated || !take_digits(rest, 2, &civil->minute))
        return false;
    if (separated ? take(rest, ':') : at_digit(rest)) {
        if (!take_digits(rest, 2, &civil->second))
            return false;
        if ((take(rest, '.') || take(rest, ',')) && !take_fraction(rest, &civil->nanosecond))
            return false;
    }
    return take_offset(rest, &civil->utc_offset_s);
}

bool instant_parse(struct text text, struct instant *instant)
{
    struct civil_time civil = {0};

    if (!take_digits(&text, 4, &civil.year))
        return false;
    bool separated = take(&text, '-');
    if (!take_digits(&text, 2, &civil.month) || take(&text, '-') != separated || !take_digits(&text, 2, &civil.day))
        return false;
    if (take(&text, 't') || (separated && take(&text, ' '))) {
        if (!take_time(&text, separated, &civil))
            return false;
    } else if (!separated) {
        return false; /* eight digits alone are a number */
    }
    return text.size == 0 && instant_from_civil(&civil, instant);
}

static int64_t unit_for(int64_t count)
{
    int64_t unit_ns = NS_PER_SECOND;

    for (; unit_ns > 1 && (count >= UNIT_THRESHOLD || count <= -UNIT_THRESHOLD); count /= 1000)
        unit_ns /= 1000;
    return unit_ns;
}

static bool from_plain_number(struct text number, int64_t unit_ns, struct instant *instant)
{
    const char *point = memchr(number.bytes, '.', number.size);
    struct text whole = {number.bytes, point ? (size_t)(point - number.bytes) : number.size};
    struct text rest = {number.bytes + whole.size, number.size - whole.size};
    int64_t count = 0;
    int billionths = 0;

    if (!number_parse_integer(whole, &count) || (take(&rest, '.') && !take_fraction(&rest, &billionths)) || rest.size)
        return false;
    if (unit_ns == 0)
        unit_ns = unit_for(count);
    int64_t per_second = NS_PER_SECOND / unit_ns;
    int64_t fraction_ns = billionths / per_second * (number.bytes[0] == '-' ? -1 : 1);
    *instant = instant_from_ns(count % per_second * unit_ns + fraction_ns);
    return !__builtin_add_overflow(instant->seconds, count / per_second, &instant->seconds) &&
           instant_is_valid(*instant);
}

bool instant_from_number(struct text number, int64_t unit_ns, struct instant *instant)
{
    char plain[48];
    double real = 0;

    if (number.size == 0)
        return false;
    if (from_plain_number(number, unit_ns, instant))
        return true;
    if (!number_parse_real(number, &real) || real > 1e19 || real < -1e19)
        return false;
    snprintf(plain, sizeof plain, "%.6f", real); /* it has an exponent */
    return from_plain_number(text_of(plain), unit_ns, instant);
}

static char *put_pair(char *out, unsigned pair, char after)
{
    out[0] = (char)('0' + pair / 10);
    out[1] = (char)('0' + pair % 10);
    out[2] = after;
    return out + 3;
}

static char *put_date(char *out, int days)
{
    int year = (int)((int64_t)days * 400 / DAYS_PER_400_YEARS);

    year += (days_before_year(year + 1) <= days) - (days_before_year(year) > days);
    days -= days_before_year(year);
    int month = days / 32 + 1;
    month += days_before_month(year, month + 1) <= days;
    put_pair(out, (unsigned)year / 100, '\0');
    out = put_pair(out + 2, (unsigned)year % 100, '-');
    out = put_pair(out, (unsigned)month, '-');
    return put_pair(out, (unsigned)(days - days_before_month(year, month) + 1), ' ');
}

struct text instant_format(struct instant instant, char out[INSTANT_TEXT_BYTES])
{
    uint64_t seconds = (uint64_t)(instant.seconds - FIRST_SECOND);
    unsigned time_of_day = (unsigned)(seconds % SECONDS_PER_DAY);
    char *end = put_date(out, (int)(seconds / SECONDS_PER_DAY));

    end = put_pair(end, time_of_day / 3600, ':');
    end = put_pair(end, time_of_day / 60 % 60, ':');
    end = put_pair(end, time_of_day % 60, '.');
    for (uint32_t rest = (uint32_t)instant.nanoseconds; rest > 0; rest = rest % 100000000 * 10)
        *end++ = (char)('0' + rest / 100000000);
    end -= instant.nanoseconds == 0;
    *end = '\0';
    return (struct text){out, (size_t)(end - out)};
}
