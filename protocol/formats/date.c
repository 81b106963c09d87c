#include "protocol/formats/date.h"

#include "protocol/formats/date_format.h"
#include "protocol/formats/date_time.h"

#define WEEKDAYS "mon tue tues wed thu thur thurs fri sat sun monday tuesday wednesday thursday friday saturday sunday"

/* A date cut into its three parts, in the order written. */
struct date_parts {
    int numbers[3];
    size_t digits[3]; /* 0 for the name of a month */
    char mark;        /* between numbers; 0 if the month has a name */
    struct day_time time;
    bool has_time;
};

/* From 1, or 0. */
static int find_month(struct text word)
{
    static const char *const months[] = {"january", "february", "march",     "april",   "may",      "june",
                                         "july",    "august",   "september", "october", "november", "december"};

    for (size_t i = 0; word.size >= 3 && i < COUNT_OF(months); i++) {
        bool sized = word.size == 3 || word.size == strlen(months[i]) || text_is(word, "sept");
        if (sized && text_equal_nocase(word, (struct text){months[i], MIN(word.size, strlen(months[i]))}))
            return (int)i + 1;
    }
    return 0;
}

static bool split_numbers(struct text *rest, struct date_parts *parts)
{
    for (int i = 0; i < 3; i++) {
        parts->digits[i] = date_take_number(rest, 4, &parts->numbers[i]);
        if (parts->digits[i] == 0 || (i < 2 && (rest->size == 0 || (i > 0 && rest->bytes[0] != parts->mark))))
            return false;
        if (i < 2)
            parts->mark = rest->bytes[0], rest->bytes++, rest->size--;
        if (i < 2 && parts->mark == '.')
            date_skip(rest, " ");
    }
    return (parts->mark == '/' || parts->mark == '-' || parts->mark == '.') && parts->digits[1] <= 2;
}

static void skip_word_among(struct text *rest, const char *words)
{
    struct text after = *rest;
    struct text word = date_take_word(&after);

    if (word.size > 0 && text_in(word, words))
        *rest = after;
}

/* "14 Mar 2024", "March 14th, 2024", "2024-Mar-14", and "Mar 14 09:30:00 UTC 2024" as `date` prints it. */
static bool split_named(struct text *rest, struct date_parts *parts)
{
    int names = 0;

    for (int i = 0; i < 3; i++) {
        date_skip(rest, i > 0 ? " ,.-/" : "");
        if (i == 2 && rest->size > 2 && (rest->bytes[1] == ':' || rest->bytes[2] == ':') && parts->digits[0] == 0) {
            parts->has_time = true;
            if (!date_take_time(rest, &parts->time))
                return false;
            date_skip(rest, " ");
        }
        parts->digits[i] = date_take_number(rest, 4, &parts->numbers[i]);
        if (parts->digits[i] > 0)
            skip_word_among(rest, "st nd rd th");
        else if (i == 2 || (parts->numbers[i] = find_month(date_take_word(rest))) == 0)
            return false;
        names += parts->digits[i] == 0;
    }
    return names == 1;
}

static bool split_date(struct text *rest, struct date_parts *parts)
{
    size_t size = rest->size;

    skip_word_among(rest, WEEKDAYS);
    if (rest->size < size)
        date_skip(rest, " ,.");
    struct text start = *rest;
    *parts = (struct date_parts){0};
    if (split_numbers(rest, parts))
        return true;
    *rest = start;
    *parts = (struct date_parts){0};
    return split_named(rest, parts);
}

static bool take_rest(struct text rest, struct date_parts *parts)
{
    size_t size = rest.size;

    if (size == 0 || parts->has_time)
        return size == 0;
    date_skip(&rest, " ,:_Tt");
    skip_word_among(&rest, "at");
    date_skip(&rest, " ");
    return rest.size < size && date_take_time(&rest, &parts->time) && rest.size == 0;
}

static bool find_midnight(int year, int month, int day, int64_t *midnight_s)
{
    struct instant instant;

    if (!instant_from_civil(&(struct civil_time){.year = year, .month = month, .day = day}, &instant))
        return false;
    *midnight_s = instant.seconds;
    return true;
}

static enum date_reading read_year_last(const struct date_parts *parts, enum date_order *order, int64_t *midnight_s)
{
    const int *numbers = parts->numbers;
    enum date_order named = parts->digits[0] == 0 ? DATE_MONTH_FIRST : DATE_DAY_FIRST;

    if (parts->mark == 0)
        order = &named;
    bool month_first = *order != DATE_DAY_FIRST && find_midnight(numbers[2], numbers[0], numbers[1], midnight_s);
    bool day_first = *order != DATE_MONTH_FIRST && find_midnight(numbers[2], numbers[1], numbers[0], midnight_s);
    if (month_first && day_first)
        return numbers[0] == numbers[1] ? DATE_OK : DATE_AMBIGUOUS;
    if (!month_first && !day_first)
        return DATE_IMPOSSIBLE;
    *order = day_first ? DATE_DAY_FIRST : DATE_MONTH_FIRST;
    return DATE_OK;
}

static enum date_reading read_spelled(struct text rest, const struct time_zone *zone, enum date_order *order,
                                      struct date *date)
{
    struct date_parts parts;
    int64_t midnight_s = 0;

    if (!split_date(&rest, &parts))
        return DATE_NONE;
    const size_t *digits = parts.digits;
    bool padded = digits[1] == 2 && digits[2] == 2;
    bool year_first = digits[0] == 4 && digits[2] <= 2 && (parts.mark != '.' || padded); /* 2024.1.2 is a version */
    bool year_last = digits[0] <= 2 && digits[1] <= 2 && digits[2] == 4;
    bool short_year =
        digits[0] <= 2 && digits[2] == 2 && (parts.mark == '/' || parts.mark == 0 || digits[0] + digits[1] == 4);
    if (!take_rest(rest, &parts))
        return (year_first || year_last) && memchr(rest.bytes, ':', rest.size) ? DATE_IMPOSSIBLE : DATE_NONE;
    if (year_first && !find_midnight(parts.numbers[0], parts.numbers[1], parts.numbers[2], &midnight_s))
        return DATE_IMPOSSIBLE;
    if (short_year)
        return read_year_last(&parts, &(enum date_order){DATE_ORDER_UNKNOWN}, &midnight_s) != DATE_IMPOSSIBLE
                   ? DATE_SHORT_YEAR
                   : DATE_NONE;
    if (!year_first && !year_last)
        return DATE_NONE;
    enum date_reading result = year_first ? DATE_OK : read_year_last(&parts, order, &midnight_s);
    return result == DATE_OK ? date_join(midnight_s, &parts.time, zone, date) : result;
}

static bool read_iso(struct text text, struct date *date)
{
    if (!instant_parse(text, &date->instant))
        return false;
    date->local = text_is_digit(text.bytes[text.size - 1]);
    for (size_t at = MAX(strlen("YYYY-MM-DD"), text.size - strlen("+HH:MM")); at < text.size; at++)
        date->local = date->local && text.bytes[at] != '+' && text.bytes[at] != '-';
    return true;
}

enum date_reading date_read(struct text text, const char *format, const struct time_zone *zone, enum date_order *order,
                            struct date *date)
{
    if (text.size == 0 || text.size >= MAX_DATE_BYTES)
        return DATE_NONE;
    if (format != NULL && date_format_read(text, format, date))
        return DATE_OK;
    /* A row that fails a year-day-month format must not pass as ISO 8601. */
    if ((format == NULL || strstr(format, "%Y-%d") == NULL) && read_iso(text, date))
        return DATE_OK;
    if (format == NULL)
        return read_spelled(text, zone, order, date);
    return read_spelled(text, zone, &(enum date_order){DATE_ORDER_UNKNOWN}, date) == DATE_NONE ? DATE_NONE
                                                                                               : DATE_IMPOSSIBLE;
}
