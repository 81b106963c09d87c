#include "base/bounds.h"
#include "tests/unit/formats/support.h"

/* An input too long to write out: `before`, then `repeated` `count` times, then `after`. */
struct long_case {
    const char *before, *repeated;
    size_t count;
    const char *after;
    struct decode_case expected;
};

static void check_long_cases(const struct long_case *cases, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct buffer input = {0};
        buffer_append_string(&input, cases[i].before);
        for (size_t n = 0; n < cases[i].count; n++)
            buffer_printf(&input, cases[i].repeated, n);
        buffer_append_string(&input, cases[i].after);
        check_input(&cases[i].expected, buffer_text(&input));
        buffer_free(&input);
    }
}

static void columns_cells_and_depth_are_bounded(void)
{
    static const struct long_case cases[] = {
        {"a", ",c%zu", MAX_COLUMNS - 1, "\n", {.name = "the widest header"}},
        {"a", ",c%zu", MAX_COLUMNS, "\n", {"a wider one", .error = "limit: *2000 columns*"}},
        {"a,b\n1", ",", 5000, "\n2,3\n", {"a wide row", .rows = "* | 3:[2,3]", .rejected = "2: *5001 fields*"}},
        {"{\"a\":1", ",\"c%zu\":1", MAX_COLUMNS - 1, "}", {"the widest object", .rows = "*c1998 LONG | 1:[1,*"}},
        {"{\"a\":1", ",\"c%zu\":1", MAX_COLUMNS, "}", {"a wider one", .rejected = "1: *2000 columns*"}},
        {"", "{\"c%zu\":1}\n", MAX_COLUMNS + 1, "", {"many keys", .error = "limit: *2000 columns*"}},
        {"{\"a\":", "[", 5000, "\n{\"a\":1}", {"deep", .rows = "a LONG | 2:[1]", .rejected = "1: *200 levels*"}},
        {"[{\"a\":", "[", 5000, "", {"deep in an array", .error = "limit: *200 levels*"}},
        {"", "x", 1001, ",b\n", {"a long name", .error = "invalid: *1000 bytes*"}},
    };
    struct buffer sparse = {0};

    check_long_cases(cases, COUNT_OF(cases));
    for (int i = 0; i < MAX_COLUMNS; i++)
        buffer_printf(&sparse, "{\"c%d\":1}\n", i);
    append_times(&sparse, "{}\n", 15000);
    check_input(&(struct decode_case){"sparse keys", .error = "limit: *32000000 cells*"}, buffer_text(&sparse));
    buffer_free(&sparse);
}

static void a_few_strays_do_not_decide_a_type(void)
{
    static const struct long_case cases[] = {
        {"n\n", "%zu\n", 99, "many\n", {"one in 100", .rows = "n LONG |*", .rejected = "101: *\"many\" as LONG*"}},
        {"n\n", "%zu\n", 98, "many\n", {"one in 99", .rows = "n TEXT |*"}},
        {"n\n", "%zu\n", 500, "007\n", {"a code", .rows = "n TEXT |*"}},
        {"d\n", "01/13/2024\n", 99, "13/01/2024\n", {"a date", .rows = "d TIMESTAMP |*", .rejected = "101: *month*"}},
    };

    check_long_cases(cases, COUNT_OF(cases));
}

/* Each of these lines opens a quote that no later line closes. Reading on from each would not end in any test's time.
 */
static void stray_quotes_take_linear_time(void)
{
    static const struct long_case cases[] = {
        {"a,b\n", "x\",\"y\n", 100000, "", {"open quotes", .rejected = "2: *; 100001: *"}},
    };

    check_long_cases(cases, COUNT_OF(cases));
}

static struct buffer surround(const char *before, size_t size, const char *after)
{
    struct buffer input = {0};

    buffer_append_string(&input, before);
    REQUIRE(buffer_reserve(&input, size) != NULL);
    memset(input.bytes + input.size, 'x', size);
    input.size += size;
    buffer_append_string(&input, after);
    return input;
}

static void rows_are_bounded(void)
{
    static const struct long_case cases[] = {
        {"a,b\n1,", "", MAX_ROW_BYTES - 2, "\r\n2,y\n", {"the largest", .rows = "* | 2:[1,null] 3:[2,null]"}},
        {"a,b\n1,", "", MAX_ROW_BYTES - 1, "\n2,y\n", {"a byte more", .rows = "* | 3:*", .rejected = "2: *16 MiB*"}},
        {"a,b\n1,\"\n", "", MAX_ROW_BYTES, "\n2,y\n", {"over lines", .error = "limit: line 2: *16 MiB*"}},
        {"{\"b\":\"", "", MAX_ROW_BYTES, "\"}\n{\"a\":2}", {"JSON", .rows = "* | 2:[2]", .rejected = "1: *16 MiB*"}},
        {"[{\"b\":\"", "", MAX_ROW_BYTES, "\"}]", {"an element", .error = "limit: line 1: *16 MiB*"}},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer input = surround(cases[i].before, cases[i].count, cases[i].after);
        struct decode_case expected = cases[i].expected;
        expected.target = "a LONG";
        check_input(&expected, buffer_text(&input));
        buffer_free(&input);
    }
}

static void an_oversized_line_is_not_held_back(void)
{
    struct buffer input = surround("a,b\r\n1,", MAX_ROW_BYTES + 100, "");
    struct input_target target = {.grows = true};
    struct error error;
    struct decoder *decoder = decoder_new(NULL, 0, &error);
    struct records first = {0}, second = {0};
    size_t consumed = 0;

    REQUIRE(decoder_read(decoder, buffer_text(&input), false, &target, &first, &consumed, &error));
    EXPECT(consumed == input.size && first.rejection_count == 1, "consumed %zu", consumed);
    REQUIRE(decoder_read(decoder, text_of("xx,x\r\n2,y\r\n"), true, &target, &second, &consumed, &error));
    EXPECT(second.rejection_count == 0 && second.rows->row_count == 1 && second.rows->ids[0] == 3, "the next row");
    records_free(&first);
    records_free(&second);
    decoder_free(decoder);
    buffer_free(&input);
}

UNIT_MAIN(UNIT_TEST(columns_cells_and_depth_are_bounded), UNIT_TEST(a_few_strays_do_not_decide_a_type),
          UNIT_TEST(stray_quotes_take_linear_time), UNIT_TEST(rows_are_bounded),
          UNIT_TEST(an_oversized_line_is_not_held_back))
