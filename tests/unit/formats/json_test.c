#include "tests/unit/formats/support.h"

static void rows_are_lines_objects_or_elements(void)
{
    static const struct decode_case cases[] = {
        {"lines", "\uFEFF{\"a\":1}\r\n\n {\"a\":2}", .rows = "a LONG | 1:[1] 3:[2]"},
        {"an array", "[{\"a\":1},\n {\"a\":2}\n]\n", .rows = "a LONG | 1:[1] 2:[2]"},
        {"an empty array", "[ ]", .rows = ""},
        {"objects over lines", "{\n \"a\": 1\n}\n{\n \"a\": 2\n}", .rows = "a LONG | 1:[1] 4:[2]"},
        {"an object that starts on its first line", "{\"a\": 1,\n \"b\": 2}\n", .rows = "a LONG, b LONG | 1:[1,2]"},
        {"a cut first line", "{\"a\":\n{\"a\":2}\n{\"a\":3}\n", .rows = "a LONG | 2:[2] 3:[3]",
         .rejected = "1: bad JSON: the text ends*"},
        {"an element that is no object", "[1,{\"a\":2},\"x\"]", .rows = "a LONG | 1:[2]",
         .rejected = "1: a row must be a JSON object*field.NAME=$*; 1: *"},
        {"a cut array", "[{\"a\":1},", .error = "invalid: *ends before its array*"},
        {"a cut element", "[{\"a\":1},\n{\"a\"", .error = "invalid: *line 2*"},
        {"no comma", "[{\"a\":1}\n{\"a\":2}]", .error = "invalid: bad JSON on line 2*"},
        {"a last comma", "[{\"a\":1},]", .error = "invalid: *bad JSON*"},
        {"text after the array", "[{\"a\":1}] x", .error = "invalid: *follows the array*"},
        {"no row is taken from a broken object", "{\n \"a\": oops,\n \"b\":\n {\"a\":1}\n}",
         .error = "invalid: *line 1*"},
    };

    check_cases(cases, COUNT_OF(cases));
}

static void a_bad_line_is_rejected_alone(void)
{
    static const struct decode_case cases[] = {
        {"syntax", "{\"a\":1}\n{\"a\":2,}\n{\"a\":3}\n", .rows = "a LONG | 1:[1] 3:[3]",
         .rejected = "2: bad JSON near byte 8: * <{\"a\":2,}>"},
        {"cut", "{\"a\":1}\n{\"a\":\n{\"a\":3}\n", .rows = "a LONG | 1:[1] 3:[3]",
         .rejected = "2: bad JSON: the text ends*"},
        {"two values", "{\"a\":1}\n{\"a\":2} {\"a\":2}\n{\"a\":3}\n", .rows = "a LONG | 1:[1] 3:[3]",
         .rejected = "2: *more text follows*"},
        {"no object", "{\"a\":1}\n[2]\n{\"a\":3}\n", .rows = "a LONG | 1:[1] 3:[3]",
         .rejected = "2: a row must be a JSON object*<[2]>"},
        {"not UTF-8", "{\"a\":1}\n{\"b\":\"\377\"}\n{\"a\":3}\n", .rows = "a LONG | 1:[1] 3:[3]",
         .rejected = "2: *not UTF-8*"},
        {"half a pair", "{\"a\":1}\n{\"b\":\"\\ud83d\"}\n{\"a\":3}\n", .rows = "a LONG | 1:[1] 3:[3]",
         .rejected = "2: *surrogate*"},
        {"a key twice", "{\"a\":1}\n{\"a\":2,\"A\":2}\n{\"a\":3}\n", .rows = "a LONG | 1:[1] 3:[3]",
         .rejected = "2: column \"a\": the row gives it twice*"},
        {"an empty key", "{\"a\":1}\n{\"\":2}\n{\"a\":3}\n", .rows = "a LONG | 1:[1] 3:[3]",
         .rejected = "2: *a key is empty*"},
        {"a NUL in a key", "{\"a\":1}\n{\"fifteen\\u0000bytes..\":2}\n{\"a\":3}\n", .rows = "a LONG | 1:[1] 3:[3]",
         .rejected = "2: *holds a NUL*"},
        {"bad base64", "{\"a\":1}\n{\"b\":{\"base64\":\"!\"}}\n{\"a\":3}\n", .rows = "a LONG | 1:[1] 3:[3]",
         .rejected = "2: column \"b\"*not base64*"},
    };

    check_cases(cases, COUNT_OF(cases));
}

static void keys_become_fields(void)
{
    static const struct decode_case cases[] = {
        {"absent is not null", "{\"a\":1}\n{\"b\":null,\"c\":2}\n{}",
         .rows = "a LONG, b ANY, c LONG | 1:[1,_,_] 2:[_,null,2] 3:[_,_,_]"},
        {"any case and order", "{\"Aa\":1,\"b\":2}\n{\"B\":3,\"aA\":4}", .rows = "Aa LONG, b LONG | 1:[1,2] 2:[4,3]"},
        {"escapes", "{\"\\u0061\":\"x\\n\",\"b\":\"\\ud83d\\ude00\"}\n{\"a\":\"\\u0000\",\"b\":\"\\\"y\"}",
         .rows = "a TEXT, b TEXT | 1:[\"x\\n\",\"😀\"] 2:[\"\\u0000\",\"\\\"y\"]"},
        {"only in a rejected row", "{\"a\":1}\n{\"a\":\"x\",\"b\":2}", .rows = "a LONG | 1:[1]", .rejected = "2: *",
         .target = "+a LONG"},
        {"typed by the other rows", "{\"a\":1,\"b\":1}\n{\"a\":\"x\",\"b\":\"y\"}", .rows = "a LONG, b LONG | 1:[1,1]",
         .rejected = "2: *", .target = "+a LONG"},
        {"ignored, whatever they hold", "{\"a\":1,\"b\":{\"base64\":\"!\"},\"c\":1,\"c\":2,\"\":3}",
         .rows = "a LONG, b ANY, c ANY, (unusable name) ANY | 1:[1,null,null,null]", .target = "a LONG"},
    };

    check_cases(cases, COUNT_OF(cases));
}

static void values_give_types(void)
{
    static const struct decode_case cases[] = {
        {"each kind", "{\"a\":9007199254740993,\"b\":1.0,\"c\":false,\"d\":\"2024-03-01T10:00:00Z\",\"e\":\"5\"}",
         .rows = "a LONG, b DOUBLE, c BOOL, d TIMESTAMP, e TEXT | 1:[9007199254740993,1.0,0,\"2024-03-01 "
                 "10:00:00\",\"5\"]"},
        {"nested", "{\"a\":[1, {\"x\":2}],\"b\":{\"base64\":\"a\\/8=\"},\"c\":{\"base64\":\"aGk=\",\"x\":1}}",
         .rows = "a JSON, b BLOB, c JSON | 1:[\"[1, "
                 "{\\\"x\\\":2}]\",{\"base64\":\"a/8=\"},\"{\\\"base64\\\":\\\"aGk=\\\",\\\"x\\\":1}\"]"},
        {"nested and not", "{\"a\":[1]}\n{\"a\":\"x\"}\n{\"a\":2}",
         .rows = "a JSON | 1:[\"[1]\"] 2:[\"\\\"x\\\"\"] 3:[\"2\"]"},
        {"numbers and words", "{\"a\":1.50}\n{\"a\":\"x\"}\n{\"a\":true}",
         .rows = "a TEXT | 1:[\"1.50\"] 2:[\"x\"] 3:[\"true\"]"},
        {"numbers, some quoted", "{\"a\":1}\n{\"a\":\"2\"}\n{\"a\":\"NA\"}", .rows = "a LONG | 1:[1] 2:[2] 3:[null]"},
        {"strings that CSV would read", "{\"a\":\"NA\",\"b\":\"\",\"c\":\"true\"}",
         .rows = "a TEXT, b TEXT, c TEXT | 1:[\"NA\",\"\",\"true\"]"},
        {"beyond 64 bits", "{\"a\":18446744073709551615}", .rows = "a TEXT | 1:[\"18446744073709551615\"]"},
        {"a decimal comma is for strings", "{\"a\":1.234}\n{\"a\":\"2,5\"}", .rows = "a DOUBLE | 1:[1.234] 2:[2.5]",
         .options = "decimal=,"},
    };

    check_cases(cases, COUNT_OF(cases));
}

static void values_are_read_as_their_columns(void)
{
    static const struct decode_case cases[] = {
        {"a number as text", "{\"v\":1.50}", .rows = "v TEXT | 1:[\"1.50\"]", .target = "v TEXT"},
        {"a truth as text", "{\"v\":true}", .rows = "v TEXT | 1:[\"true\"]", .target = "v TEXT"},
        {"a price", "{\"v\":\"$1,234.5\"}", .rows = "v DOUBLE | 1:[1234.5]", .target = "v DOUBLE"},
        {"an empty string", "{\"v\":\"\"}", .rows = "v LONG | 1:[null]", .target = "v LONG"},
        {"an exponent", "{\"v\":1e3}", .rows = "v LONG | 1:[1000]", .target = "v LONG"},
        {"a truth as a number", "{\"v\":true}", .rows = "v INT | 1:[1]", .target = "v INT"},
        {"milliseconds", "{\"v\":1700000000123}", .rows = "v TIMESTAMP | 1:[\"2023-11-14 22:13:20.123\"]",
         .target = "v TIMESTAMP"},
        {"a string of JSON", "{\"v\":\"[1]\"}", .rows = "v JSON | 1:[\"[1]\"]", .target = "v JSON"},
        {"a string of digits", "{\"v\":\"5\"}", .rows = "v JSON | 1:[\"\\\"5\\\"\"]", .target = "v JSON"},
        {"a string like JSON", "{\"v\":\"[1\"}", .rows = "v JSON | 1:[\"\\\"[1\\\"\"]", .target = "v JSON"},
        {"an empty string as JSON", "{\"v\":\"\"}", .rows = "v JSON | 1:[\"\\\"\\\"\"]", .target = "v JSON"},
        {"samples", "{\"v\":[ -2147483648 , 2147483647 ]}", .rows = "v INT[] | 1:[[-2147483648,2147483647]]",
         .target = "v INT[]"},
        {"no samples", "{\"v\":[]}", .rows = "v INT[] | 1:[[]]", .target = "v INT[]"},
        {"packed samples", "{\"v\":{\"base64\":\"AQAAAP7///8=\"}}", .rows = "v INT[] | 1:[[1,-2]]",
         .target = "v INT[]"},
        {"a large sample", "{\"v\":[2147483648]}", .rejected = "1: column \"v\": cannot read * as INT[]*",
         .target = "v INT[]"},
        {"a nested sample", "{\"v\":[[1]]}", .rejected = "1: column \"v\": cannot read * as INT[]*",
         .target = "v INT[]"},
        {"a part of a sample", "{\"v\":{\"base64\":\"AQ==\"}}", .rejected = "1: column \"v\": cannot read * as INT[]*",
         .target = "v INT[]"},
        {"a bracket", "{\"v\":\"[\"}", .rejected = "1: column \"v\": cannot read * as INT[]*", .target = "v INT[]"},
        {"an object", "{\"v\":{}}", .rejected = "1: column \"v\": cannot read * as LONG*", .target = "v LONG"},
        {"a truth", "{\"v\":true}", .rejected = "1: column \"v\": cannot read * as TIMESTAMP*",
         .target = "v TIMESTAMP"},
        {"too large", "{\"v\":1e999}", .rejected = "1: column \"v\": cannot read * as DOUBLE*", .target = "v DOUBLE"},
        {"a string", "{\"v\":\"aGk=\"}", .rejected = "1: column \"v\": cannot read * as BLOB*", .target = "v BLOB"},
        {"an untyped column",
         "{\"v\":1}\n{\"v\":1.0}\n{\"v\":\"NA\"}\n{\"v\":true}\n{\"v\":[1]}\n{\"v\":{\"base64\":\"aGk=\"}}\n{\"v\":"
         "\"2024-03-01\"}",
         .rows = "v ANY | 1:[1] 2:[1.0] 3:[\"NA\"] 4:[1] 5:[\"[1]\"] 6:[{\"base64\":\"aGk=\"}] 7:[\"2024-03-01\"]",
         .target = "v ANY"},
    };

    check_cases(cases, COUNT_OF(cases));
}

UNIT_MAIN(UNIT_TEST(rows_are_lines_objects_or_elements), UNIT_TEST(a_bad_line_is_rejected_alone),
          UNIT_TEST(keys_become_fields), UNIT_TEST(values_give_types), UNIT_TEST(values_are_read_as_their_columns))
