#include "base/bounds.h"
#include "cli/output.h"
#include "cli/table.h"
#include "cli/viewport.h"
#include "tests/unit/cli/support.h"

#include <sys/mman.h>
#include <unistd.h>

#define MAX_CELLS 6
// clang-format off
#define TEXT(string) {.kind = VALUE_TEXT, .size = sizeof(string) - 1, .bytes = (string)}
#define BLOB(string) {.kind = VALUE_BLOB, .size = sizeof(string) - 1, .bytes = (string)}
#define INTEGER(n) {.kind = VALUE_INTEGER, .integer = (n)}
#define REAL(x) {.kind = VALUE_REAL, .real = (x)}
#define NOTHING {.kind = VALUE_NULL}
// clang-format on

/* Rows of two columns. */
struct sample {
    struct field columns[2];
    size_t row_count;
    struct value cells[MAX_CELLS];
};

static struct value sample_value(const void *source, size_t row, size_t column)
{
    return ((const struct sample *)source)->cells[row * 2 + column];
}

static struct grid grid_of(struct sample *sample)
{
    return (struct grid){sample->columns, 2, sample->row_count, sample, sample_value};
}

static void capture(struct output output, struct sample sample, struct buffer *out)
{
    struct grid grid = grid_of(&sample);
    struct error error = {0};

    output.fd = memfd_create("output", 0);
    REQUIRE(output.fd >= 0 && output_grid(&output, &grid, &error) && buffer_reserve(out, KIB) != NULL);
    ssize_t size = pread(output.fd, out->bytes, KIB, 0);
    REQUIRE(size >= 0);
    out->size = (size_t)size;
    close(output.fd);
}

// clang-format off
#define A_B {{"a", TYPE_ANY}, {"b", TYPE_ANY}}
static const struct {
    const char *name;
    struct output output;
    struct sample sample;
    const char *written;
} format_cases[] = {
    {"points line up", {.format = FORMAT_TABLE},
     {A_B, 3, {REAL(3.9), TEXT("x"), REAL(190.25), NOTHING, INTEGER(7), TEXT("y")}},
     "      a | b\n--------+------\n   3.9  | x\n 190.25 | NULL\n   7    | y\n"},
    {"wide and unsafe text", {.format = FORMAT_TABLE},
     {{{"\033", TYPE_ANY}, {"b", TYPE_ANY}}, 2, {TEXT("東京都"), TEXT("a\0b"), TEXT("\n"), BLOB("\0\xff")}},
     " \\x1b   | b\n--------+---------\n 東京都 | a\\x00b\n \\n     | x'00ff'\n"},
    {"no rows", {.format = FORMAT_TABLE}, {.columns = A_B}, " a | b\n---+---\n"},
    {"CSV quoting", {.format = FORMAT_CSV},
     {A_B, 3, {TEXT("x,\"y\""), TEXT("1\n2"), TEXT(""), NOTHING, TEXT(" z"), TEXT("a;=b")}},
     "a,b\n\"x,\"\"y\"\"\",\"1\n2\"\n\"\",\n\" z\",\"a;=b\"\n"},
    {"CSV formulas", {.format = FORMAT_CSV},
     {{{"=a", TYPE_ANY}, {"b", TYPE_ANY}}, 3, {TEXT("=1+1"), TEXT("@x"), TEXT("-1+2"), TEXT("+x"), TEXT("\tx"), TEXT(" =x")}},
     "'=a,b\n'=1+1,'@x\n'-1+2,'+x\n\"'\tx\",' =x\n"},
    {"CSV numbers", {.format = FORMAT_CSV}, {A_B, 2, {INTEGER(-5), REAL(-0.5), TEXT("-5"), TEXT("a=b")}},
     "a,b\n-5,-0.5\n-5,a=b\n"},
    {"CSV in a terminal", {.format = FORMAT_CSV, .escapes = true}, {A_B, 1, {TEXT("\033[2J"), TEXT("1\n2")}},
     "a,b\n\\x1b[2J,\"1\\n2\"\n"},
    {"exact JSON", {.format = FORMAT_JSONL},
     {A_B, 2, {INTEGER(9007199254740993), REAL(0.1 + 0.2), NOTHING, BLOB("ab")}},
     "{\"a\":9007199254740993,\"b\":0.30000000000000004}\n{\"a\":null,\"b\":{\"base64\":\"YWI=\"}}\n"},
    {"a repeated name", {.format = FORMAT_JSONL},
     {{{"id", TYPE_ANY}, {"id", TYPE_SAMPLES}}, 1, {TEXT("\""), BLOB("\1\0\0\0")}}, "{\"id\":\"\\\"\",\"id:2\":[1]}\n"},
    {"JSON in a terminal", {.format = FORMAT_JSONL, .escapes = true}, {A_B, 1, {TEXT("\xC2\x9B"), TEXT("\033")}},
     "{\"a\":\"\\u009b\",\"b\":\"\\u001b\"}\n"},
};
// clang-format on

static void rows_are_written(void)
{
    support_use_utf8();
    for (size_t i = 0; i < COUNT_OF(format_cases); i++) {
        struct buffer out = {0};
        capture(format_cases[i].output, format_cases[i].sample, &out);
        support_expect_text(format_cases[i].name, &out, format_cases[i].written);
    }
}

static void tables_fit_the_window(void)
{
    static const struct {
        const char *name;
        size_t width;
        const char *shown;
    } cases[] = {
        {"room for all", 40, " a long piece of text | 123456\n"},
        {"the widest gives way", 21, " a long ... | 123456\n"},
        {"a column is left out", 14, " a long pi...\n"},
        {"hardly any room", 1, " .\n"},
    };
    struct sample sample = {A_B, 1, {TEXT("a long piece of text"), INTEGER(123456)}};
    struct grid grid = grid_of(&sample);
    struct table table = {0};
    struct error error;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer out = {0};
        REQUIRE(table_measure(&table, &grid, 0, 1, &error));
        table_fit(&table, cases[i].width);
        table_append_row(&table, &grid, 0, &out);
        support_expect_text(cases[i].name, &out, cases[i].shown);
    }
    table_free(&table);
}

/* Each step presses a key, then the result has `row_count` rows in a window of 10. */
static void the_view_scrolls(void)
{
    static const struct {
        const char *name;
        enum screen_key key;
        size_t row_count, first;
    } steps[] = {
        {"all fit", KEY_NONE, 4, 0},
        {"nothing to scroll", KEY_UP, 100, 90},
        {"follows the end", KEY_NONE, 101, 91},
        {"stays once scrolled", KEY_UP, 200, 90},
        {"a page", KEY_PAGE_UP, 200, 80},
        {"the result shrinks", KEY_NONE, 50, 40},
        {"the start", KEY_HOME, 60, 0},
        {"not past the start", KEY_PAGE_UP, 60, 0},
        {"a line", KEY_DOWN, 60, 1},
        {"follows again", KEY_END, 70, 60},
    };
    struct viewport viewport = {0};

    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        viewport_scroll(&viewport, steps[i].key);
        viewport_place(&viewport, steps[i].row_count, 10);
        EXPECT(viewport.first == steps[i].first, "%s: from row %zu", steps[i].name, viewport.first);
    }
}

UNIT_MAIN(UNIT_TEST(rows_are_written), UNIT_TEST(tables_fit_the_window), UNIT_TEST(the_view_scrolls))
