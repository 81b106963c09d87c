#include "tests/unit/formats/support.h"

static void new_fields_take_the_type_of_their_numbers(void)
{
    static const struct decode_case cases[] = {
        {"a price", "n,k\n$5.68,x\n", .rows = "n DOUBLE, k TEXT | 2:[5.68,\"x\"]"},
        {"grouped", "n,k\n\"11,099,860\",x\n", .rows = "n LONG, k TEXT | 2:[11099860,\"x\"]"},
        {"one group", "n,k\n\"475,505\",x\n", .rows = "n LONG, k TEXT | 2:[475505,\"x\"]"},
        {"a sign before the currency", "n,k\n\"-$1,234.50\",x\n", .rows = "n DOUBLE, k TEXT | 2:[-1234.5,\"x\"]"},
        {"a sign after it", "n,k\n£-3,x\n", .rows = "n LONG, k TEXT | 2:[-3,\"x\"]"},
        {"a currency after", "n,k\n12.5 €,x\n", .rows = "n DOUBLE, k TEXT | 2:[12.5,\"x\"]"},
        {"apostrophes", "n,k\n1'234'567,x\n", .rows = "n LONG, k TEXT | 2:[1234567,\"x\"]"},
        {"no-break spaces", "n,k\n1\u00A0234,x\n", .rows = "n LONG, k TEXT | 2:[1234,\"x\"]"},
        {"an exponent", "n,k\n6.02E+23,x\n", .rows = "n DOUBLE, k TEXT | 2:[6.02e+23,\"x\"]"},
        {"no whole part", "n,k\n.5,x\n", .rows = "n DOUBLE, k TEXT | 2:[0.5,\"x\"]"},
        {"whole with a point", "n,k\n5.0,x\n", .rows = "n DOUBLE, k TEXT | 2:[5.0,\"x\"]"},
        {"the largest integer", "n,k\n9223372036854775807,x\n",
         .rows = "n LONG, k TEXT | 2:[9223372036854775807,\"x\"]"},
        {"the smallest", "n,k\n-9223372036854775808,x\n", .rows = "n LONG, k TEXT | 2:[-9223372036854775808,\"x\"]"},
        {"zero", "n,k\n0,x\n", .rows = "n LONG, k TEXT | 2:[0,\"x\"]"},
        {"a plus", "n,k\n+5,x\n", .rows = "n LONG, k TEXT | 2:[5,\"x\"]"},
        {"whole, then decimal", "n\n19\n11.5\n", .rows = "n DOUBLE | 2:[19.0] 3:[11.5]"},
        {"missing values", "n,k\nNA,a\n,b\nN/A,NA\n2,\n",
         .rows = "n LONG, k TEXT | 2:[null,\"a\"] 3:[null,\"b\"] 4:[null,\"NA\"] 5:[2,\"\"]"},
        {"no value at all", "n,k\nNA,x\n", .rows = "n ANY, k TEXT | 2:[null,\"x\"]"},
        {"a truth", "n,k\nTRUE,x\n", .rows = "n BOOL, k TEXT | 2:[1,\"x\"]"},
    };

    check_cases(cases, COUNT_OF(cases));
}

static void what_a_number_would_spoil_stays_text(void)
{
    static const struct decode_case cases[] = {
        {"leading zeros", "n\n00417\n52210\n", .rows = "n TEXT | 2:[\"00417\"] 3:[\"52210\"]"},
        {"beyond 64 bits", "n,k\n9223372036854775808,x\n",
         .rows = "n TEXT, k TEXT | 2:[\"9223372036854775808\",\"x\"]"},
        {"a phone number", "n,k\n+4915112345678,x\n", .rows = "n TEXT, k TEXT | 2:[\"+4915112345678\",\"x\"]"},
        {"an address", "n,k\n192.168.100.200,x\n", .rows = "n TEXT, k TEXT | 2:[\"192.168.100.200\",\"x\"]"},
        {"uneven groups", "n,k\n\"1,23,4\",x\n", .rows = "n TEXT, k TEXT | 2:[\"1,23,4\",\"x\"]"},
        {"two currencies", "n,k\n$5€,x\n", .rows = "n TEXT, k TEXT | 2:[\"$5€\",\"x\"]"},
        {"a cut exponent", "n,k\n1e,x\n", .rows = "n TEXT, k TEXT | 2:[\"1e\",\"x\"]"},
        {"too large", "n,k\n1e999,x\n", .rows = "n TEXT, k TEXT | 2:[\"1e999\",\"x\"]"},
        {"a sign alone", "n,k\n-,x\n", .rows = "n TEXT, k TEXT | 2:[\"-\",\"x\"]"},
        {"hexadecimal", "n,k\n0x1F,x\n", .rows = "n TEXT, k TEXT | 2:[\"0x1F\",\"x\"]"},
        {"numbers and words", "n\n1\n2\nA3\n", .rows = "n TEXT | 2:[\"1\"] 3:[\"2\"] 4:[\"A3\"]"},
        {"a list beside decimal points", "n,k\n\"3,10\",1.5\n", .rows = "n TEXT, k DOUBLE | 2:[\"3,10\",1.5]"},
    };

    check_cases(cases, COUNT_OF(cases));
}

static void the_decimal_mark_is_found_or_asked_for(void)
{
    static const struct decode_case cases[] = {
        {"commas", "n;k\n14,38;1.001,28\n", .rows = "n DOUBLE, k DOUBLE | 2:[14.38,1001.28]"},
        {"a later row shows it", "n;k\n1.234;x\n2,5;y\n", .rows = "n DOUBLE, k TEXT | 2:[1234.0,\"x\"] 3:[2.5,\"y\"]"},
        {"another field shows a comma", "n;k\n1.234;2,5\n", .rows = "n LONG, k DOUBLE | 2:[1234,2.5]"},
        {"another field shows a point", "n;k\n1.234;2.5\n", .rows = "n DOUBLE, k DOUBLE | 2:[1.234,2.5]"},
        {"each field its own", "n;k\n48.1234;2,5\n48.123;1,234\n",
         .rows = "n DOUBLE, k DOUBLE | 2:[48.1234,2.5] 3:[48.123,1.234]"},
        {"fields disagree", "n;k;m\n1.234;2,5;2.5\n", .error = "invalid: field \"n\"*option decimal*"},
        {"nothing shows it", "n;k\n1,234;x\n", .error = "invalid: field \"n\": in \"1,234\"*option decimal*"},
        {"nor for a point", "n;k\n1.234;x\n", .error = "invalid: *option decimal*"},
        {"given", "n;k\n1,234;x\n", .rows = "n DOUBLE, k TEXT | 2:[1.234,\"x\"]", .options = "decimal=,"},
        {"tabs and a point", "n\tk\n1.234\tx\n", .rows = "n DOUBLE, k TEXT | 2:[1.234,\"x\"]"},
        {"tabs and a comma", "n\tk\n1,234\tx\n", .error = "invalid: *option decimal*"},
        {"a slip does not turn the rest", "n,k\n\"1,234\",x\n\"12,34\",y\n", .error = "invalid: *option decimal*"},
        {"the odd one out", "n,k\n1.5,x\n2.5,y\n\"3,5\",z\n", .rows = "n DOUBLE, k ANY | 2:[1.5,null] 3:[2.5,null]",
         .rejected = "4: *the decimal mark is a point*", .target = "n DOUBLE"},
        {"an ignored field is no trouble", "n;k\n1,234;7\n", .rows = "n ANY, k LONG | 2:[null,7]", .target = "k LONG"},
    };

    check_cases(cases, COUNT_OF(cases));
}

static void a_declared_type_wins(void)
{
    static const struct decode_case cases[] = {
        {"digits as text", "n,k\n5.10,x\n", .rows = "n TEXT, k ANY | 2:[\"5.10\",null]", .target = "n TEXT"},
        {"NA as text", "n,k\nNA,x\n", .rows = "n TEXT, k ANY | 2:[\"NA\",null]", .target = "n TEXT"},
        {"zeros into a number", "n,k\n007,x\n", .rows = "n INT, k ANY | 2:[7,null]", .target = "n INT"},
        {"a whole decimal", "n,k\n5.00,x\n", .rows = "n LONG, k ANY | 2:[5,null]", .target = "n LONG"},
        {"an integer as a float", "n,k\n5,x\n", .rows = "n FLOAT, k ANY | 2:[5.0,null]", .target = "n FLOAT"},
        {"yes", "n,k\nYes,x\n", .rows = "n BOOL, k ANY | 2:[1,null]", .target = "n BOOL"},
        {"0", "n,k\n0,x\n", .rows = "n BOOL, k ANY | 2:[0,null]", .target = "n BOOL"},
        {"samples", "n,k\n\"[1, -2]\",x\n", .rows = "n INT[], k ANY | 2:[[1,-2],null]", .target = "n INT[]"},
        {"JSON", "n,k\n\"{\"\"a\"\":1}\",x\n", .rows = "n JSON, k ANY | 2:[\"{\\\"a\\\":1}\",null]",
         .target = "n JSON"},
        {"a word as JSON", "n,k\nhi,x\n", .rows = "n JSON, k ANY | 2:[\"\\\"hi\\\"\",null]", .target = "n JSON"},
        {"bytes", "n,k\n\"{\"\"base64\"\":\"\"aGk=\"\"}\",x\n",
         .rows = "n BLOB, k ANY | 2:[{\"base64\":\"aGk=\"},null]", .target = "n BLOB"},
        {"a decimal", "n,k\n5.5,x\n", .rejected = "2: column \"n\": cannot read * as LONG: it is not a whole*",
         .target = "n LONG"},
        {"beyond 64 bits", "n,k\n9223372036854775808,x\n", .rejected = "2: column \"n\": cannot read * as LONG*",
         .target = "n LONG"},
        {"rounded to whole", "n,k\n9007199254740993.0,x\n", .rejected = "2: column \"n\": cannot read * as LONG*",
         .target = "n LONG"},
        {"NaN", "n,k\nNaN,x\n", .rejected = "2: column \"n\": cannot read * as DOUBLE*", .target = "n DOUBLE"},
        {"2", "n,k\n2,x\n", .rejected = "2: column \"n\": cannot read * as BOOL*", .target = "n BOOL"},
        {"broken JSON", "n,k\n{a,x\n", .rejected = "2: column \"n\": cannot read * as JSON*", .target = "n JSON"},
        {"text as bytes", "n,k\naGk=,x\n", .rejected = "2: column \"n\": cannot read * as BLOB*", .target = "n BLOB"},
        {"an untyped column", "n,k\n1,x\n2.5,7\n", .rows = "n DOUBLE, k TEXT | 2:[1.0,\"x\"] 3:[2.5,\"7\"]",
         .target = "n ANY, k ANY"},
    };

    check_cases(cases, COUNT_OF(cases));
}

static void a_growing_target_widens(void)
{
    static const struct decode_case cases[] = {
        {"for a decimal", "n\n1\n2.5\n", .rows = "n DOUBLE | 2:[1.0] 3:[2.5]", .target = "+n LONG"},
        {"not for a whole one", "n\n2.0\n", .rows = "n LONG | 2:[2]", .target = "+n LONG"},
        {"not for a word", "n\n1\nmany\n", .rows = "n LONG | 2:[1]", .rejected = "3: *", .target = "+n LONG"},
        {"not for a rejected row", "n,k\n1,1\n2.5,many\n", .rows = "n LONG, k LONG | 2:[1,1]",
         .rejected = "3: column \"k\"*", .target = "+n LONG, k LONG"},
        {"a code keeps its zeros", "n\n02134\n", .rejected = "2: *looks like a code*", .target = "+n LONG"},
        {"a column without a type gets one", "N\n1.5\n", .rows = "N DOUBLE | 2:[1.5]", .target = "+n ANY"},
    };

    check_cases(cases, COUNT_OF(cases));
}

UNIT_MAIN(UNIT_TEST(new_fields_take_the_type_of_their_numbers), UNIT_TEST(what_a_number_would_spoil_stays_text),
          UNIT_TEST(the_decimal_mark_is_found_or_asked_for), UNIT_TEST(a_declared_type_wins),
          UNIT_TEST(a_growing_target_widens))
