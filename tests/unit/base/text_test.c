#include "base/base64.h"
#include "base/json.h"
#include "base/text.h"
#include "tests/unit/unit.h"

#include <math.h>

static void utf8_is_checked_and_mended(void)
{
    static const struct {
        const char *name, *text, *mended;
    } cases[] = {
        {"empty", "", ""},
        {"each size", "a\xC3\xA9\xE2\x82\xAC\xF0\x9F\x8C\x8A", "a\xC3\xA9\xE2\x82\xAC\xF0\x9F\x8C\x8A"},
        {"the last code point", "\xF4\x8F\xBF\xBF", "\xF4\x8F\xBF\xBF"},
        {"past the last", "\xF4\x90\x80\x80", "????"},
        {"overlong in two", "\xC1\xBF", "??"},
        {"overlong in three", "\xE0\x9F\xBF", "???"},
        {"overlong in four", "\xF0\x8F\xBF\xBF", "????"},
        {"a surrogate", "\xED\xA0\x80", "???"},
        {"cut short", "x\xE2\x82", "x??"},
        {"a stray continuation", "\x80x", "?x"},
        {"Latin-1", "caf\xE9 noir", "caf? noir"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text text = text_of(cases[i].text);
        char copy[32] = "";

        memcpy(copy, text.bytes, text.size);
        text_mend_utf8(copy, text.size);
        EXPECT(strcmp(copy, cases[i].mended) == 0, "%s: mended to %s", cases[i].name, copy);
        EXPECT(text_is_utf8(text) == (strcmp(cases[i].text, cases[i].mended) == 0), "%s", cases[i].name);
    }
}

static void only_ascii_case_is_ignored(void)
{
    CU_ASSERT(text_is(text_of("Close"), "cLOSE"));
    CU_ASSERT(!text_is(text_of("\xC3\x89"), "\xC3\xA9"));
    CU_ASSERT(!text_is(text_of("["), "{"));
    CU_ASSERT(text_starts_with(text_of("SET.symbol"), "set."));
    CU_ASSERT(!text_starts_with(text_of("se"), "set."));
    CU_ASSERT(!text_equal(text_of("a"), text_of("A")));
    CU_ASSERT(text_equal(text_trim(text_of(" \t\r\na b\n")), text_of("a b")));
    CU_ASSERT(text_trim(text_of("  ")).size == 0);
}

static void the_nearest_name_is_suggested(void)
{
    static const char *const names[] = {"prices", "price", "symbol", "ts"};
    static const struct {
        const char *wanted, *best;
    } cases[] = {{"prise", "price"}, {"SYMBL", "symbol"}, {"smybol", "symbol"}, {"volume", ""}, {"t", ""}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct suggestion suggestion = {.wanted = text_of(cases[i].wanted)};
        for (size_t n = 0; n < COUNT_OF(names); n++)
            suggestion_offer(&suggestion, names[n]);
        const char *best = suggestion.best ? suggestion.best : "";
        EXPECT(strcmp(best, cases[i].best) == 0, "%s: suggested \"%s\"", cases[i].wanted, best);
    }
}

/* Empties the buffer. */
static void expect_contents(struct buffer *buffer, const char *expected)
{
    EXPECT(text_equal(buffer_text(buffer), text_of(expected)), "got %s, expected %s", buffer_string(buffer), expected);
    buffer_free(buffer);
}

static void base64_follows_the_rfc(void)
{
    static const struct {
        const char *plain, *encoded;
    } cases[] = {{"", ""}, {"f", "Zg=="}, {"fo", "Zm8="}, {"foo", "Zm9v"}, {"foob", "Zm9vYg=="}, {"\xFB\xFF", "+/8="}};
    static const char *const bad[] = {"Z", "Zg===", "Zg==Zg==", "Zm 9v", "-_8="};
    struct buffer out = {0};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        base64_encode(&out, text_of(cases[i].plain));
        expect_contents(&out, cases[i].encoded);
        CU_ASSERT(base64_decode(&out, text_of(cases[i].encoded)));
        expect_contents(&out, cases[i].plain);
        CU_ASSERT(base64_decode(&out, (struct text){cases[i].encoded, strcspn(cases[i].encoded, "=")}));
        expect_contents(&out, cases[i].plain);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        EXPECT(!base64_decode(&out, text_of(bad[i])), "took %s", bad[i]);
    buffer_free(&out);
}

static void values_are_written_as_json(void)
{
    const struct {
        struct value value;
        enum type type;
        const char *json;
    } cases[] = {
        {value_null(), TYPE_ANY, "null"},
        {value_integer(INT64_MIN), TYPE_LONG, "-9223372036854775808"},
        {value_real(3), TYPE_DOUBLE, "3.0"},
        {value_real(NAN), TYPE_DOUBLE, "null"},
        {value_real(-INFINITY), TYPE_DOUBLE, "-9e999"},
        {value_text((struct text){"\"\\\n\r\t\0\x1F", 7}), TYPE_TEXT, "\"\\\"\\\\\\n\\r\\t\\u0000\\u001f\""},
        {value_text(text_of("\xC3\xA9\xE9")), TYPE_TEXT, "\"\xC3\xA9\\ufffd\""},
        {{.kind = VALUE_TIME, .integer = 1500000000}, TYPE_ANY, "\"1970-01-01 00:00:01.5\""},
        {value_blob(text_of("")), TYPE_BLOB, "{\"base64\":\"\"}"},
        {value_blob((struct text){"\1\0\0\0\xFE\xFF\xFF\xFF", 8}), TYPE_SAMPLES, "[1,-2]"},
        {value_blob(text_of("foo")), TYPE_SAMPLES, "{\"base64\":\"Zm9v\"}"},
    };
    struct buffer out = {0};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_append_value(&out, cases[i].value, cases[i].type);
        expect_contents(&out, cases[i].json);
    }
}

static void an_error_gains_context_and_keeps_the_rest(void)
{
    struct buffer out = {0};
    struct error error;

    CU_ASSERT(!error_set(&error, ERROR_NOT_FOUND, "no column \"%s\"", "prise"));
    error.position = 8;
    error_hint(&error, "try %s", "price");
    error_context(&error, "line %d", 3);
    json_append_error(&out, &error);
    expect_contents(&out, "{\"code\":\"not_found\",\"message\":\"line 3: no column \\\"prise\\\"\","
                          "\"hint\":\"try price\",\"position\":8}");
    error_too_large(&error, "big");
    CU_ASSERT(error.code == ERROR_LIMIT && error.too_large && error.position == 0 && error.hint[0] == '\0');
}

static void a_cut_message_is_still_utf8(void)
{
    struct error error;

    for (int padding = 390; padding < 400; padding++) {
        error_set(&error, ERROR_INVALID, "%*s\xF0\x9F\x8C\x8A\xF0\x9F\x8C\x8A\xF0\x9F\x8C\x8A", padding, "");
        EXPECT(text_is_utf8(text_of(error.message)), "padding %d", padding);
    }
}

static void each_type_is_read_back_from_its_spellings(void)
{
    enum type read = TYPE_ANY;

    for (enum type type = TYPE_TEXT; type < TYPE_COUNT; type++) {
        EXPECT(type_parse(text_of(type_name(type)), &read) && read == type, "%s", type_name(type));
        EXPECT(type_parse(text_of(type_declaration(type)), &read) && read == type, "%s", type_declaration(type));
    }
    CU_ASSERT(type_parse(text_of("string"), &read) && read == TYPE_TEXT);
    CU_ASSERT(type_parse(text_of("Integer"), &read) && read == TYPE_LONG);
    CU_ASSERT(type_parse(text_of("REAL"), &read) && read == TYPE_DOUBLE);
    CU_ASSERT(!type_parse(text_of("MONEY"), &read));
}

UNIT_MAIN(UNIT_TEST(utf8_is_checked_and_mended), UNIT_TEST(only_ascii_case_is_ignored),
          UNIT_TEST(the_nearest_name_is_suggested), UNIT_TEST(base64_follows_the_rfc),
          UNIT_TEST(values_are_written_as_json), UNIT_TEST(an_error_gains_context_and_keeps_the_rest),
          UNIT_TEST(a_cut_message_is_still_utf8), UNIT_TEST(each_type_is_read_back_from_its_spellings))
