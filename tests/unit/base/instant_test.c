#include "base/instant.h"
#include "base/random.h"
#include "tests/unit/unit.h"

#include <stdio.h>
#include <time.h>

#define FIRST_SECOND INT64_C(-62167219200)
#define SECONDS_IN_10000_YEARS (INT64_C(3652425) * 86400)
#define ROUNDS 50000

/* A NULL `stored` means that the text must be refused. */
static void expect_stored(const char *text, bool read, struct instant instant, const char *stored)
{
    char formatted[INSTANT_TEXT_BYTES] = "refused";

    if (read)
        instant_format(instant, formatted);
    EXPECT(strcmp(formatted, stored ? stored : "refused") == 0, "\"%s\": %s", text, formatted);
}

static void iso_8601_is_normalised(void)
{
    static const struct {
        const char *text, *stored;
    } cases[] = {
        {"2024-01-02", "2024-01-02 00:00:00"},
        {"2024-01-02 09:30", "2024-01-02 09:30:00"},
        {"2024-01-02t09:30:00z", "2024-01-02 09:30:00"},
        {"2024-01-02 09:30:00 UTC", "2024-01-02 09:30:00"},
        {"2024-01-02T09:30:00.000Z", "2024-01-02 09:30:00"},
        {"2024-01-02T09:30:00,250", "2024-01-02 09:30:00.25"},
        {"2024-01-02T09:30:00.0000000019", "2024-01-02 09:30:00.000000001"},
        {"2024-01-01T00:15:00+05:30", "2023-12-31 18:45:00"},
        {"2024-02-28T23:00:00-0100", "2024-02-29 00:00:00"},
        {"20240102T093000+01", "2024-01-02 08:30:00"},
        {"2000-02-29", "2000-02-29 00:00:00"},
        {"0000-01-01", "0000-01-01 00:00:00"},
        {"9999-12-31T23:59:59.999999999", "9999-12-31 23:59:59.999999999"},
        {"", NULL},
        {"20240102", NULL},
        {"2024-1-2", NULL},
        {"1900-02-29", NULL},
        {"2024-04-31", NULL},
        {"2024-13-01", NULL},
        {"2024-01-02T", NULL},
        {"2024-01-02T25:00", NULL},
        {"2024-01-02T09:30:00.", NULL},
        {"2024-01-02T09:30+24:00", NULL},
        {"2024-01-02T09:30Z and more", NULL},
        {"0000-01-01T00:00+01:00", NULL},
        {"9999-12-31T23:59-01:00", NULL},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct instant instant = {0};
        bool read = instant_parse(text_of(cases[i].text), &instant);
        expect_stored(cases[i].text, read, instant, cases[i].stored);
    }
}

static void numbers_are_read_exactly(void)
{
    static const struct {
        const char *text;
        int64_t unit_ns;
        const char *stored;
    } cases[] = {
        {"1704187800", 0, "2024-01-02 09:30:00"},
        {"1704187800123", 0, "2024-01-02 09:30:00.123"},
        {"1704187800123456", 0, "2024-01-02 09:30:00.123456"},
        {"1704187800123456789", 0, "2024-01-02 09:30:00.123456789"},
        {"1704187800.123456789", 0, "2024-01-02 09:30:00.123456789"},
        {"1704187800123.5", 0, "2024-01-02 09:30:00.1235"},
        {"1.7041878e9", 0, "2024-01-02 09:30:00"},
        {"99999999999", 0, "5138-11-16 09:46:39"},
        {"100000000000", 0, "1973-03-03 09:46:40"},
        {"-0.5", 0, "1969-12-31 23:59:59.5"},
        {"1500", NS_PER_MS, "1970-01-01 00:00:01.5"},
        {"-1", 1, "1969-12-31 23:59:59.999999999"},
        {"1704187800123", NS_PER_SECOND, NULL},
        {"-9223372036854775808.5", NS_PER_SECOND, NULL},
        {"1e300", 0, NULL},
        {"noon", 0, NULL},
        {"", 0, NULL},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct instant instant = {0};
        bool read = instant_from_number(text_of(cases[i].text), cases[i].unit_ns, &instant);
        expect_stored(cases[i].text, read, instant, cases[i].stored);
    }
}

static void the_calendar_agrees_with_gmtime(void)
{
    struct random random = {unit_seed()};

    for (int round = 0; round < ROUNDS; round++) {
        time_t seconds = FIRST_SECOND + (int64_t)random_below(&random, SECONDS_IN_10000_YEARS);
        struct instant read = {0};
        struct tm tm;
        char expected[80];

        REQUIRE(gmtime_r(&seconds, &tm) != NULL);
        snprintf(expected, sizeof expected, "%04d-%02d-%02d %02d:%02d:%02d", tm.tm_year + 1900, tm.tm_mon + 1,
                 tm.tm_mday, tm.tm_hour, tm.tm_min, tm.tm_sec);
        expect_stored(expected, true, (struct instant){seconds, 0}, expected);
        EXPECT(instant_parse(text_of(expected), &read) && read.seconds == seconds, "%s", expected);
    }
}

static int sign_of(int order)
{
    return (order > 0) - (order < 0);
}

static void stored_text_sorts_as_time_does(void)
{
    struct random random = {unit_seed()};

    for (int round = 0; round < ROUNDS; round++) {
        int64_t ns = ((int64_t)random_below(&random, 200) - 100) * 50 * NS_PER_MS + round % 2;
        int64_t step_ms = ((int64_t)random_below(&random, 61) - 30) * 50;
        struct instant a = instant_from_ns(ns);
        struct instant b = instant_add_ms(a, step_ms);
        char a_text[INSTANT_TEXT_BYTES], b_text[INSTANT_TEXT_BYTES];

        instant_format(a, a_text);
        instant_format(b, b_text);
        EXPECT(b.seconds * NS_PER_SECOND + b.nanoseconds == ns + step_ms * NS_PER_MS, "%s to %s", a_text, b_text);
        EXPECT(sign_of(strcmp(b_text, a_text)) == sign_of((int)step_ms), "%s against %s", a_text, b_text);
        EXPECT(sign_of(instant_compare(b, a)) == sign_of((int)step_ms), "%s against %s", a_text, b_text);
        EXPECT(instant_compare(instant_later(a, b), step_ms > 0 ? b : a) == 0, "%s against %s", a_text, b_text);
    }
}

UNIT_MAIN(UNIT_TEST(iso_8601_is_normalised), UNIT_TEST(numbers_are_read_exactly),
          UNIT_TEST(the_calendar_agrees_with_gmtime), UNIT_TEST(stored_text_sorts_as_time_does))
