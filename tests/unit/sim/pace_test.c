/* What a sim decides without a server: its options, its pace and its rows' times. */
#include "sim/pace.h"
#include "sim/sim.h"
#include "tests/unit/unit.h"

#include <inttypes.h>

static const struct rate_case {
    const char *text;
    bool is_interval;
    double rate; /* 0 when it is refused */
} rate_cases[] = {
    {"250", false, 250}, {"0.5", false, 0.5}, {"max", false, SIM_RATE_MAX}, {"0", false, 0},   {"-1", false, 0},
    {"fast", false, 0},  {"", false, 0},      {"100ms", true, 10},          {"2s", true, 0.5}, {"0ms", true, 0},
    {"100", true, 0},
};

static void rates_and_intervals_are_parsed(void)
{
    for (const struct rate_case *c = rate_cases; c < rate_cases + COUNT_OF(rate_cases); c++) {
        struct weir_error error = {0};
        double rate = 0;
        bool parsed = (c->is_interval ? sim_parse_interval : sim_parse_rate)(c->text, &rate, &error);

        EXPECT(c->rate > 0 ? parsed && rate == c->rate : !parsed && error.code != WEIR_OK, "%s gave %g", c->text, rate);
    }
}

static const struct weir_input_option unknown_option = {"colour", "red"};

static const struct options_case {
    const char *name;
    struct sim_options options;
    const char *error;
} options_cases[] = {
    {"a count", {.generator = "stocks", .symbols = "1000"}, NULL},
    {"names", {.generator = "stocks", .symbols = "KODK, IBM"}, NULL},
    {"a file", {.generator = "replay", .file = "a.csv"}, NULL},
    {"no generator", {.generator = NULL}, "no generator"},
    {"an unknown generator", {.generator = "weather"}, "no generator \"weather\""},
    {"no symbols", {.generator = "stocks", .symbols = "0"}, "from 1 to"},
    {"too many sensors", {.generator = "sensors", .sensors = "100001"}, "from 1 to"},
    {"an empty name", {.generator = "stocks", .symbols = "A,,B"}, "empty"},
    {"a name twice", {.generator = "stocks", .symbols = "A,B,A"}, "\"A\" twice"},
    {"another generator's option", {.generator = "sensors", .symbols = "3"}, "takes no symbols"},
    {"a file for stocks", {.generator = "stocks", .file = "a.csv"}, "takes no file"},
    {"no file", {.generator = "replay"}, "needs a file"},
    {"an unknown input option",
     {.generator = "replay", .file = "a.csv", .input_options = &unknown_option, .input_option_count = 1},
     "colour"},
    {"a negative rate", {.generator = "stocks", .rate = -1}, "rate"},
    {"an empty target", {.generator = "stocks", .into = ""}, "target"},
};

static void options_are_checked(void)
{
    for (const struct options_case *c = options_cases; c < options_cases + COUNT_OF(options_cases); c++) {
        struct weir_error error = {0};
        bool valid = sim_check_options(&c->options, &error);

        EXPECT(c->error ? !valid && strstr(error.message, c->error) : valid, "%s: %s", c->name, error.message);
    }
}

/* Sleeps just as long as the pace asks, on a made-up clock. */
static size_t rows_in_ten_seconds(double rate)
{
    struct pace pace = pace_new(rate, 0);
    size_t rows = 0;

    for (int64_t now_ns = 0; now_ns < 10 * NS_PER_SECOND; now_ns += pace_wait_ms(&pace) * NS_PER_MS) {
        size_t due = pace_due(&pace, rate, now_ns, 1000);
        pace_spend(&pace, due);
        rows += due;
    }
    return rows;
}

static void the_pace_keeps_its_rate(void)
{
    const double rates[] = {0.1, 3, 10, 333, 1500, 250000};

    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        size_t rows = rows_in_ten_seconds(rates[i]);
        EXPECT(fabs((double)rows - rates[i] * 10) <= rates[i] / 1000 + 0.5, "rate %g gave %zu rows", rates[i], rows);
    }
}

static void a_stall_or_a_pause_gives_no_flood(void)
{
    struct pace pace = pace_new(100, 0);

    CU_ASSERT_EQUAL(pace_due(&pace, 100, 60 * NS_PER_SECOND, 1000), 26);
    CU_ASSERT(pace_due(&pace, 0, 61 * NS_PER_SECOND, 1000) == 0 && pace_wait_ms(&pace) == -1);
    CU_ASSERT_EQUAL(pace_due(&pace, 100, 90 * NS_PER_SECOND, 1000), 1);
    CU_ASSERT_EQUAL(pace_due(&pace, SIM_RATE_MAX, 91 * NS_PER_SECOND, 1000), 1000);
    CU_ASSERT(pace_due(&pace, 2, 92 * NS_PER_SECOND, 1000) == 0 && pace_wait_ms(&pace) == 500);
}

static void times_run_from_history_into_the_clock(void)
{
    const struct {
        int64_t clock_ns, time_ns;
    } steps[] = {{1000, 400}, {1000, 650}, {1000, 900}, {1000, 1000}, {1000, 1001}, {500, 1002}, {2000, 2000}};
    struct timeline timeline = {.next_ns = 400, .step_ns = 250};

    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        int64_t time_ns = timeline_next(&timeline, steps[i].clock_ns);
        EXPECT(time_ns == steps[i].time_ns, "row %zu has the time %" PRId64, i, time_ns);
    }
}

UNIT_MAIN(UNIT_TEST(rates_and_intervals_are_parsed), UNIT_TEST(options_are_checked), UNIT_TEST(the_pace_keeps_its_rate),
          UNIT_TEST(a_stall_or_a_pause_gives_no_flood), UNIT_TEST(times_run_from_history_into_the_clock))
