#include "cli/input.h"
#include "cli/query.h"
#include "tests/unit/cli/support.h"

#include <inttypes.h>

static const struct flag flags[] = {
    {"into", "NAME", .help = ""},
    {"port", "N", .help = ""},
    {"memory", "SIZE", .help = ""},
    QUERY_FLAGS,
    INPUT_FLAGS,
    {0},
};

struct line_case {
    const char *name;
    const char *words[MAX_WORDS];
    const char *read; /* as the test describes what was read */
    const char *error;
};

typedef bool describe_fn(const struct arguments *arguments, struct arena *arena, struct buffer *out,
                         struct error *error);

static void run_cases(const struct line_case *cases, size_t count, describe_fn *describe)
{
    for (const struct line_case *c = cases; c < cases + count; c++) {
        struct arguments arguments = {0};
        struct arena arena = {0};
        struct buffer out = {0};
        struct error error = {0};
        bool read = support_parse(&arguments, flags, c->words, &error) && describe(&arguments, &arena, &out, &error);
        if (c->error != NULL)
            support_expect_error(c->name, read, &error, c->error);
        else if (EXPECT(read, "%s: %s", c->name, error.message))
            support_expect_text(c->name, &out, c->read);
        buffer_free(&out);
        arena_free(&arena);
        arguments_free(&arguments);
    }
}

static bool describe_words(const struct arguments *arguments, struct arena *arena, struct buffer *out,
                           struct error *error)
{
    (void)arena, (void)error;
    for (size_t i = 0; i < arguments->operand_count; i++)
        buffer_printf(out, "[%s]", arguments->operands[i]);
    for (size_t i = 0; i < arguments->setting_count; i++)
        buffer_printf(out, "%s:%s;", arguments->settings[i].name, arguments->settings[i].value);
    buffer_append_string(out, arguments->wants_help ? "help" : "");
    return true;
}

static void words_are_sorted(void)
{
    static const struct line_case cases[] = {
        {"both spellings", {"--into", "a", "--port=1"}, .read = "into:a;port:1;"},
        {"any position", {"x", "--into", "a", "y"}, .read = "[x][y]into:a;"},
        {"a value with =", {"--set=a=b=c", "--set", "d="}, .read = "set:a=b=c;set:d=;"},
        {"an empty value", {"--null=", "--into", ""}, .read = "null:;into:;"},
        {"values with a dash", {"--param", "-5", "--null", "-", "--into", "-x"}, .read = "param:-5;null:-;into:-x;"},
        {"standard input", {"-"}, .read = "[-]"},
        {"after --", {"--", "--into", "-h"}, .read = "[--into][-h]"},
        {"SQL comments", {"-- why\nSELECT 1", "--why\nSELECT 1"}, .read = "[-- why\nSELECT 1][--why\nSELECT 1]"},
        {"a switch", {"--complete", "file"}, .read = "[file]complete:true;"},
        {"a switch with a value", {"--complete", "false"}, .read = "complete:false;"},
        {"help", {"x", "-h"}, .read = "[x]help"},
        {"misspelt", {"--intu", "a"}, .error = "did you mean --into?"},
        {"underscore", {"--date_format=x"}, .error = "did you mean --date-format?"},
        {"one dash", {"-into", "a"}, .error = "did you mean --into?"},
        {"unknown", {"--zzzzzz=1"}, .error = "unknown flag \"--zzzzzz\""},
        {"no value at the end", {"--into"}, .error = "--into needs a value"},
        {"a flag is no value", {"--into", "--port", "1"}, .error = "--into needs a value"},
        {"twice", {"--into=a", "--into=b"}, .error = "given twice"},
    };

    run_cases(cases, COUNT_OF(cases), describe_words);
}

static bool describe_amounts(const struct arguments *arguments, struct arena *arena, struct buffer *out,
                             struct error *error)
{
    int64_t port = 7;
    int64_t timeout_ms = 8;
    size_t memory = 9;
    bool read = arguments_integer(arguments, "port", 0, UINT16_MAX, &port, error) &&
                arguments_duration(arguments, "timeout", 60000, &timeout_ms, error) &&
                arguments_size(arguments, "memory", &memory, error);

    (void)arena;
    buffer_printf(out, "%" PRId64 " %" PRId64 " %zu", port, timeout_ms, memory);
    return read;
}

static void amounts_are_checked(void)
{
    static const struct line_case cases[] = {
        {"absent", {0}, .read = "7 8 9"},
        {"at the bounds", {"--port=65535", "--timeout=1m", "--memory=2KB"}, .read = "65535 60000 2048"},
        {"port too high", {"--port=65536"}, .error = "from 0 to 65535"},
        {"negative port", {"--port", "-1"}, .error = "from 0 to 65535"},
        {"no number", {"--port=80x"}, .error = "not \"80x\""},
        {"no unit", {"--timeout=5"}, .error = "--timeout: the duration \"5\" needs a unit"},
        {"no time", {"--timeout=0s"}, .error = "from 1ms"},
        {"too long", {"--timeout=61s"}, .error = "to 60s"},
        {"no memory", {"--memory=0"}, .error = "more than 0"},
    };

    run_cases(cases, COUNT_OF(cases), describe_amounts);
}

static bool describe_parameters(const struct arguments *arguments, struct arena *arena, struct buffer *out,
                                struct error *error)
{
    struct weir_query query;

    if (!query_read_flags(arguments, arena, &query, error))
        return false;
    for (size_t i = 0; i < query.parameter_count; i++) {
        struct weir_value value = query.parameters[i];
        if (query.parameter_names != NULL)
            buffer_printf(out, "%s ", query.parameter_names[i]);
        if (value.kind == WEIR_INTEGER)
            buffer_printf(out, "integer %" PRId64 ";", value.integer);
        else if (value.kind == WEIR_REAL)
            buffer_printf(out, "real %g;", value.real);
        else if (value.kind == WEIR_TEXT)
            buffer_printf(out, "text %.*s;", (int)value.size, value.bytes);
        else
            buffer_append_string(out, "null;");
    }
    return true;
}

static void parameters_take_a_kind(void)
{
    static const struct line_case cases[] = {
        {"integers", {"--param=0", "--param=-9007199254740993"}, .read = "integer 0;integer -9007199254740993;"},
        {"reals", {"--param=0.5", "--param=1e3"}, .read = "real 0.5;real 1000;"},
        {"codes", {"--param=007", "--param=+49"}, .read = "text 007;text +49;"},
        {"too many digits", {"--param=12345678901234567890"}, .read = "text 12345678901234567890;"},
        {"a date", {"--param=2024-01-02"}, .read = "text 2024-01-02;"},
        {"null", {"--param=NULL", "--param='null'"}, .read = "null;text null;"},
        {"quoted", {"--param='5'", "--param='a=b'", "--param='"}, .read = "text 5;text a=b;text ';"},
        {"empty", {"--param="}, .read = "text ;"},
        {"named", {"--param=a=1", "--param=:b=x=y"}, .read = "a integer 1;:b text x=y;"},
        {"mixed", {"--param=a=1", "--param=2"}, .error = "every --param has a name"},
    };

    run_cases(cases, COUNT_OF(cases), describe_parameters);
}

static bool describe_input(const struct arguments *arguments, struct arena *arena, struct buffer *out,
                           struct error *error)
{
    struct input_options options;

    if (!input_read_flags(arguments, arena, &options, error))
        return false;
    for (size_t i = 0; i < options.count; i++)
        buffer_printf(out, "%s:%s;", options.items[i].name, options.items[i].value);
    return true;
}

static void input_flags_become_options(void)
{
    static const struct line_case cases[] = {
        {"dashes", {"--date-format=%d-%m", "--time-zone=UTC"}, .read = "date_format:%d-%m;time_zone:UTC;"},
        {"columns", {"--set=a-b=c=d", "--field=price=Close"}, .read = "set.a-b:c=d;field.price:Close;"},
        {"other flags", {"--into=t", "--complete"}, .read = "complete:true;"},
        {"no value", {"--set=symbol"}, .error = "--set takes COLUMN=VALUE"},
        {"no column", {"--field==x"}, .error = "--field takes COLUMN=FIELD"},
    };

    run_cases(cases, COUNT_OF(cases), describe_input);
}

UNIT_MAIN(UNIT_TEST(words_are_sorted), UNIT_TEST(amounts_are_checked), UNIT_TEST(parameters_take_a_kind),
          UNIT_TEST(input_flags_become_options))
