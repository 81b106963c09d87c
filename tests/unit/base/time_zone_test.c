/* Time zones, against the C library's reading of the same files. */
#include "base/instant.h"
#include "base/random.h"
#include "base/time_zone.h"
#include "tests/unit/unit.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#define YEAR_S INT64_C(31556952)

static int64_t libc_offset_s(int64_t utc_s)
{
    struct tm civil;

    REQUIRE(localtime_r(&(time_t){utc_s}, &civil) != NULL);
    return civil.tm_gmtoff;
}

/* The second before a change and the one after it, wherever there is one in the next half year. */
static bool agrees_near(const struct time_zone *zone, int64_t low)
{
    int64_t high = low + YEAR_S / 2;

    while (high - low > 1) {
        int64_t middle = low + (high - low) / 2;
        *(libc_offset_s(middle) == libc_offset_s(low) ? &low : &high) = middle;
    }
    int64_t first = time_zone_to_utc_s(zone, high + libc_offset_s(high));
    return time_zone_offset_s(zone, low) == libc_offset_s(low) &&
           time_zone_offset_s(zone, high) == libc_offset_s(high) &&
           first == high - MAX(libc_offset_s(low) - libc_offset_s(high), 0) &&
           (libc_offset_s(high) < libc_offset_s(low) || time_zone_to_utc_s(zone, high + libc_offset_s(low)) == high);
}

static void offsets_are_those_of_the_c_library(void)
{
    static const char *const names[] = {"Europe/Copenhagen",
                                        "Europe/Dublin",
                                        "America/New_York",
                                        "America/Nuuk",
                                        "America/Santiago",
                                        "Australia/Lord_Howe",
                                        "Pacific/Chatham",
                                        "Pacific/Apia",
                                        "Asia/Kolkata",
                                        "Asia/Jerusalem",
                                        "Africa/Cairo",
                                        "Etc/GMT+5",
                                        "UTC"};
    struct random random = {unit_seed()};
    struct error error;

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct time_zone *zone = time_zone_open(text_of(names[i]), &error);
        REQUIRE(zone != NULL && setenv("TZ", names[i], 1) == 0);
        tzset();
        for (int round = 0; round < 300; round++) {
            int64_t utc_s = (int64_t)random_below(&random, (round % 2 ? 200 : 8000) * YEAR_S) - 100 * YEAR_S;
            EXPECT(agrees_near(zone, utc_s), "%s after %" PRId64, names[i], utc_s);
        }
        time_zone_close(zone);
    }
}

static void a_name_reaches_only_zones(void)
{
    static const char *const names[] = {"",          "Europe",   "Europe/../UTC", "/UTC",
                                        "localtime", "zone.tab", "UTC/x",         "right/UTC"};
    struct error error;

    for (size_t i = 0; i < COUNT_OF(names); i++)
        EXPECT(time_zone_open(text_of(names[i]), &error) == NULL && strstr(error.message, "there is no time zone"),
               "%s", names[i]);
    EXPECT(time_zone_open((struct text){"UTC\0x", 5}, &error) == NULL, "a NUL");
}

static void a_file_that_is_cut_short_is_refused(void)
{
    char bytes[8192];
    struct error error;
    FILE *file = fopen("/usr/share/zoneinfo/Europe/Paris", "rbe");

    REQUIRE(file != NULL);
    size_t whole = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    for (size_t size = 0; size <= whole; size++) {
        struct time_zone *zone = time_zone_parse((struct text){bytes, size}, &error);
        EXPECT((zone != NULL) == (size == whole), "%zu bytes", size);
        time_zone_close(zone);
    }
}

static void months_start_where_dates_say(void)
{
    for (int month = 0; month < 10000 * 12; month += 7) {
        struct instant start;
        REQUIRE(instant_from_civil(&(struct civil_time){month / 12, month % 12 + 1, .day = 1}, &start));
        int number = month - 1970 * 12;
        EXPECT(instant_month_start_s(number) == start.seconds && instant_month_of(start.seconds) == number &&
                   instant_month_of(start.seconds - 1) == number - 1,
               "month %d", month);
    }
}

UNIT_MAIN(UNIT_TEST(offsets_are_those_of_the_c_library), UNIT_TEST(a_name_reaches_only_zones),
          UNIT_TEST(a_file_that_is_cut_short_is_refused), UNIT_TEST(months_start_where_dates_say))
