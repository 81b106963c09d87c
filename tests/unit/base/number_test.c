#include "base/number.h"
#include "base/quantity.h"
#include "base/random.h"
#include "base/value.h"
#include "tests/unit/unit.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#define ROUNDS 20000

static void integers_are_parsed_whole(void)
{
    static const struct {
        const char *text;
        int64_t integer;
    } cases[] = {
        {"0", 0}, {"+007", 7}, {"-1", -1}, {"9223372036854775807", INT64_MAX}, {"-9223372036854775808", INT64_MIN}};
    static const char *const bad[] = {
        "", "-", "--1", " 1", "1 ", "1.0", "1e3", "0x10", "9223372036854775808", "-9223372036854775809"};
    int64_t integer = 0;

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        EXPECT(number_parse_integer(text_of(cases[i].text), &integer) && integer == cases[i].integer, "%s",
               cases[i].text);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        EXPECT(!number_parse_integer(text_of(bad[i]), &integer), "took \"%s\"", bad[i]);
}

static void integers_are_written_as_printf_does(void)
{
    struct random random = {unit_seed()};

    for (int round = 0; round < ROUNDS; round++) {
        int64_t integer = round == 0 ? INT64_MIN : (int64_t)random_next(&random) >> (round % 64);
        char ours[NUMBER_TEXT_BYTES], theirs[NUMBER_TEXT_BYTES];
        size_t size = number_format_integer(integer, ours);

        snprintf(theirs, sizeof theirs, "%" PRId64, integer);
        EXPECT(strcmp(ours, theirs) == 0 && size == strlen(theirs), "%s became %s", theirs, ours);
    }
}

static void reals_are_parsed_whole(void)
{
    static const struct {
        const char *text;
        double real;
    } cases[] = {{"5.68", 5.68}, {".5", 0.5}, {"5.", 5}, {"-1E+3", -1000}, {"1e-400", 0}};
    static const char *const bad[] = {"", ".", "e3", "1e", "1e+", "1.2.3", "1,5", " 1", "nan", "inf", "0x1p3", "1e999"};
    double real = 0;

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        EXPECT(number_parse_real(text_of(cases[i].text), &real) && real == cases[i].real, "%s", cases[i].text);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        EXPECT(!number_parse_real(text_of(bad[i]), &real), "took \"%s\"", bad[i]);
}

static void reals_are_written_short(void)
{
    static const struct {
        double real;
        const char *text;
    } cases[] = {{0, "0.0"},         {-0.0, "-0.0"},     {3.9, "3.9"},
                 {-100, "-100.0"},   {0.0001, "0.0001"}, {1e9, "1000000000.0"},
                 {1e22, "1e+22"},    {5e-324, "5e-324"}, {0.1 + 0.2, "0.30000000000000004"},
                 {INFINITY, "9e999"}};
    char text[NUMBER_TEXT_BYTES];

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        size_t size = number_format_real(cases[i].real, text);
        EXPECT(strcmp(text, cases[i].text) == 0 && size == strlen(text), "%s became %s", cases[i].text, text);
    }
}

static void expect_round_trip(double real)
{
    char text[NUMBER_TEXT_BYTES];
    size_t size = number_format_real(real, text);
    double read = 0;

    EXPECT(number_parse_real((struct text){text, size}, &read) && value_identical(value_real(read), value_real(real)) &&
               strpbrk(text, ".e") != NULL,
           "%a became %s", real, text);
}

static void reals_read_back_the_same(void)
{
    struct random random = {unit_seed()};

    for (int round = 0; round < ROUNDS; round++) {
        double any_bits = value_integer((int64_t)random_next(&random)).real;
        double price = (double)random_below(&random, UINT64_C(1) << (round % 52)) / pow(10, round % 9);

        if (isfinite(any_bits))
            expect_round_trip(any_bits);
        expect_round_trip(-price);
        expect_round_trip(nextafter(price, INFINITY));
    }
}

static void whole_reals_stop_at_64_bits(void)
{
    int64_t integer = 0;

    CU_ASSERT(number_is_whole(-0x1p63, &integer) && integer == INT64_MIN);
    CU_ASSERT(!number_is_whole(0x1p63, &integer));
    CU_ASSERT(!number_is_whole(0.5, &integer));
    CU_ASSERT(!number_is_whole(NAN, &integer));
}

static void quantities_need_a_number_and_a_unit(void)
{
    static const struct {
        bool (*parse)(struct text, int64_t *, struct error *);
        const char *text;
        int64_t amount;
        const char *error;
    } cases[] = {
        {quantity_parse_duration, "250ms", .amount = 250},
        {quantity_parse_duration, " 1.5 m ", .amount = 90000},
        {quantity_parse_duration, "0s", .amount = 0},
        {quantity_parse_duration, "1w", .amount = 604800000},
        {quantity_parse_duration, "1y", .amount = 31536000000},
        {quantity_parse_duration, "15", .error = "needs a unit"},
        {quantity_parse_duration, "-1s", .error = "does not start with a number"},
        {quantity_parse_duration, "1 fortnight", .error = "unknown unit"},
        {quantity_parse_duration, "0.1ms", .error = "too small"},
        {quantity_parse_duration, "9223372036854775807h", .error = "too large"},
        {quantity_parse_size, "4096", .amount = 4096},
        {quantity_parse_size, "64mb", .amount = 64 << 20},
        {quantity_parse_size, "1.5GiB", .amount = 3 << 29},
        {quantity_parse_size, "", .error = "does not start with a number"},
        {quantity_parse_size, "5s", .error = "unknown unit"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error = {0};
        int64_t amount = -1;
        bool parsed = cases[i].parse(text_of(cases[i].text), &amount, &error);

        EXPECT(cases[i].error ? !parsed && strstr(error.message, cases[i].error) && error.hint[0] != '\0'
                              : parsed && amount == cases[i].amount,
               "\"%s\" gave %" PRId64 " (%s)", cases[i].text, amount, error.message);
    }
}

UNIT_MAIN(UNIT_TEST(integers_are_parsed_whole), UNIT_TEST(integers_are_written_as_printf_does),
          UNIT_TEST(reals_are_parsed_whole), UNIT_TEST(reals_are_written_short), UNIT_TEST(reals_read_back_the_same),
          UNIT_TEST(whole_reals_stop_at_64_bits), UNIT_TEST(quantities_need_a_number_and_a_unit))
