#include "base/bounds.h"
#include "protocol/formats/lines.h"
#include "tests/unit/formats/support.h"

#define LINE(into, row) "{\"into\":\"" into "\",\"row\":{" row "}}\n"

/* "s" is a declared stream, and nothing else exists. */
static void look_up(void *context, const char *name, struct input_target *target)
{
    *target = target_parse(strcmp(name, "s") == 0 ? "ts TIMESTAMP, n LONG" : NULL, context);
}

/* Writes "INTO(FIELDS | ROWS | REJECTIONS)" for each run, with "-" before a delete. Returns the number of lines. */
static int64_t describe_runs(struct text input, struct buffer *out)
{
    struct arena arena = {0};
    struct error error;
    int64_t line = 0;

    for (size_t at = 0, consumed = 0; at < input.size; at += consumed) {
        struct line_run run = {0};
        struct outcome outcome = {0};
        REQUIRE(lines_read((struct text){input.bytes + at, input.size - at}, &line, look_up, &arena, &run, &consumed,
                           &error));
        REQUIRE(consumed > 0);
        outcome_add(&outcome, &run.records);
        buffer_printf(out, "%s%s(%s |%s |%s)", run.remove ? "-" : "", run.into ? run.into : "?",
                      buffer_string(&outcome.fields), buffer_string(&outcome.rows), buffer_string(&outcome.rejected));
        outcome_free(&outcome);
        records_free(&run.records);
    }
    arena_free(&arena);
    return line;
}

static void expect_runs(const char *name, struct text input, const char *pattern)
{
    struct buffer got = {0};

    describe_runs(input, &got);
    EXPECT(matches(pattern, buffer_string(&got)), "%s:\n  got  %.600s\n  want %s", name, buffer_string(&got), pattern);
    buffer_free(&got);
}

static void lines_make_runs(void)
{
    static const struct {
        const char *name, *input, *runs;
    } cases[] = {
        {"one target", LINE("s", "\"n\":1") "\r\n" LINE("s", "\"N\":2"), "s(n LONG | 1:[1] 3:[2] |)"},
        {"two", LINE("s", "\"n\":1") LINE("t", "\"x\":1.5") LINE("s", ""),
         "s(n LONG | 1:[1] |)t(x DOUBLE | 2:[1.5] |)s( | 3:[] |)"},
        {"any order, and no line end", "{\"row\":{\"into\":[1],\"op\":2},\"op\":\"upsert\",\"into\":\"t\"}",
         "t(into JSON, op LONG | 1:[\"[1]\",2] |)"},
        {"a delete", LINE("s", "\"n\":1") "{\"into\":\"s\",\"op\":\"delete\",\"row\":{\"n\":1}}\n" LINE("s", "\"n\":3"),
         "s(n LONG | 1:[1] |)-s(n LONG | 2:[1] |)s(n LONG | 3:[3] |)"},
        {"a bad row", LINE("s", "\"n\":\"x\"") LINE("s", "\"n\":2"),
         "s(n LONG | 2:[2] |1: column \"n\": cannot read \"x\" as LONG <{\"into\":\"s\",\"row\":{\"n\":\"x\"}}>)"},
        {"an ignored time", LINE("s", "\"d\":\"2024-03-01\""), "s(d ANY | 1:[null] |)"},
        {"no line decides for another", LINE("s", "\"ts\":\"13/01/2024\"") LINE("s", "\"ts\":\"01/02/2024\""),
         "s(ts TIMESTAMP | 1:[\"2024-01-13 00:00:00\"] |2: *either way round*)"},
        {"an unknown op", "{\"op\":\"erase\",\"into\":\"s\",\"row\":{}}", "s( | |1: unknown \"op\" \"erase\"*)"},
        {"a misspelt op", "{\"opp\":\"delete\",\"into\":\"s\",\"row\":{}}", "s( | |1: *unknown member \"opp\"*)"},
        {"two rows", "{\"into\":\"s\",\"row\":{},\"row\":{}}", "s( | |1: *\"row\" twice*)"},
        {"no row", "{\"into\":\"s\"}\n{\"into\":\"s\",\"row\":1}", "s( | |1: *needs \"row\"*; 2: *needs \"row\"*)"},
        {"no target", "{\"n\":1}\n{\"into\":5,\"row\":{}}\n" LINE("", "") LINE("s\\u0000", ""),
         "?( | |1: *needs \"into\"*; 2: *needs \"into\"*; 3: *needs \"into\"*; 4: *needs \"into\"*)"},
        {"bad JSON with a target", "{\"into\":\"s\",\"row\":{oops}}\n" LINE("s", "\"n\":2"),
         "s(n LONG | 2:[2] |1: bad JSON*)"},
        {"bad JSON without", LINE("s", "") "{oops\n" LINE("s", ""), "s( | 1:[] |)?( | |2: bad JSON*)s( | 3:[] |)"},
        {"not UTF-8", LINE("s", "\"x\":\"\xFF\""), "s( | |1: *not UTF-8*)"},
        {"blank", "\n \n", "?( | |)"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_runs(cases[i].name, text_of(cases[i].input), cases[i].runs);
}

static void append_wide_line(struct buffer *input, char letter, int count)
{
    buffer_append_string(input, "{\"into\":\"t\",\"op\":\"insert\",\"row\":{");
    for (int i = 0; i < count; i++)
        buffer_printf(input, "%s\"%c%d\":1", i > 0 ? "," : "", letter, i);
    buffer_append_string(input, "}}\n");
}

static void a_limit_rejects_a_line_or_ends_a_run(void)
{
    struct buffer input = {0};

    append_wide_line(&input, 'a', MAX_COLUMNS - 1);
    append_wide_line(&input, 'b', MAX_COLUMNS);
    append_wide_line(&input, 'c', MAX_COLUMNS + 1);
    expect_runs("wide", buffer_text(&input), "t(a0 *a1998 LONG | 1:[*] |)t(b0 *b1999 LONG | 2:[*] |3: *2000 columns*)");

    buffer_clear(&input);
    buffer_append_string(&input, "{\"into\":\"s\",\"row\":");
    append_times(&input, "[", 5000);
    expect_runs("deep", buffer_text(&input), "s( | |1: *200 levels*)");

    buffer_clear(&input);
    buffer_append_string(&input, "{\"into\":\"s\",\"row\":{\"x\":\"");
    append_times(&input, "0123456789abcdef", MAX_ROW_BYTES / 16);
    buffer_append_string(&input, "\"}}\n" LINE("s", "\"n\":2"));
    expect_runs("long", buffer_text(&input), "s( | |1: *16 MiB*)s(n LONG | 2:[2] |)");
    buffer_free(&input);
}

/* A run that looked at all the input after it would not end in any test's time. */
static void alternating_targets_take_linear_time(void)
{
    struct buffer input = {0}, got = {0};

    append_times(&input, LINE("s", "\"n\":1") LINE("t", "\"n\":1"), 25000);
    EXPECT(describe_runs(buffer_text(&input), &got) == 50000, "every line is counted");
    EXPECT(matches("*s(n LONG | 49999:[1] |)t(n LONG | 50000:[1] |)", buffer_string(&got)), "the last runs");
    buffer_free(&input);
    buffer_free(&got);
}

UNIT_MAIN(UNIT_TEST(lines_make_runs), UNIT_TEST(a_limit_rejects_a_line_or_ends_a_run),
          UNIT_TEST(alternating_targets_take_linear_time))
