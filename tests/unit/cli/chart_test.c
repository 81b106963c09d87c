#include "base/random.h"
#include "cli/chart.h"
#include "tests/unit/cli/support.h"

#include <math.h>

#define MAX_POINTS 300

static void history_runs_on_into_live_points(void)
{
    static const struct chart_point points[] = {{3600, 10}, {3610, 20}, {3620, 10}};
    const struct chart chart = {points, COUNT_OF(points), .first_live = 2, .width = 36, .height = 6};
    struct buffer out = {0};

    chart_append(&out, &chart);
    support_expect_text("a peak", &out,
                        "20.50 +            ***##\n"
                        "      |       *****     ####\n"
                        "      |   ****              #####\n"
                        " 9.50 +***                       ###\n"
                        "      ++-------------+-------------+\n"
                        "   01:00:00      01:00:10\n");
}

static void a_level_line_is_braille(void)
{
    static const struct chart_point points[] = {{0, 5}, {1, 5}};
    const struct chart chart = {points, 2, 2, CHART_MIN_WIDTH, CHART_MIN_HEIGHT, {.unicode = true}};
    struct buffer out = {0};

    chart_append(&out, &chart);
    REQUIRE(buffer_string(&out) != NULL);
    EXPECT(strstr(out.bytes, "│⠤⠤⠤⠤⠤⠤⠤⠤⠤⠤⠤⠤⠤⠤⠤⠤⠤⠤\n") != NULL, "got\n%s", out.bytes);
    buffer_free(&out);
}

static void expect_within(const struct chart *chart, struct text drawn)
{
    size_t lines = 0;

    for (const char *end = NULL; (end = memchr(drawn.bytes, '\n', drawn.size)) != NULL; lines++) {
        size_t size = (size_t)(end - drawn.bytes);
        EXPECT(display_width((struct text){drawn.bytes, size}) <= chart->width, "too wide: %.*s", (int)size,
               drawn.bytes);
        drawn = (struct text){end + 1, drawn.size - size - 1};
    }
    bool fits = chart->point_count > 0 && chart->width >= CHART_MIN_WIDTH && chart->height >= CHART_MIN_HEIGHT;
    EXPECT(lines == (fits ? chart->height : 0), "%zu lines in %zu by %zu", lines, chart->width, chart->height);
}

static void any_chart_keeps_to_its_size(void)
{
    struct random random = {unit_seed()};
    struct chart_point points[MAX_POINTS];

    support_use_utf8();
    for (int round = 0; round < 500; round++) {
        struct chart chart = {points,
                              random_below(&random, round % 2 ? MAX_POINTS : 3),
                              random_below(&random, MAX_POINTS),
                              random_below(&random, 120),
                              random_below(&random, 40),
                              {.unicode = round % 3 == 0}};
        double step_s = pow(10, (double)random_below(&random, 12) - 5);
        double scale = pow(10, (double)random_below(&random, 40) - 12);
        double seconds = 1.7e9;
        struct buffer out = {0};
        for (size_t i = 0; i < chart.point_count; i++) {
            seconds += step_s * (double)random_below(&random, 3);
            points[i] = (struct chart_point){seconds, (random_unit(&random) - 0.3) * scale};
        }
        chart_append(&out, &chart);
        expect_within(&chart, buffer_text(&out));
        buffer_free(&out);
    }
}

UNIT_MAIN(UNIT_TEST(history_runs_on_into_live_points), UNIT_TEST(a_level_line_is_braille),
          UNIT_TEST(any_chart_keeps_to_its_size))
