#include "tests/unit/formats/support.h"

static void options_are_checked(void)
{
    static const struct decode_case cases[] = {
        {"misspelt", "a,b\n1,x\n", .error = "invalid: *\"delimeter\" is unknown*(did you mean \"delimiter\"?)",
         .options = "delimeter=;"},
        {"complete", "a,b\n1,x\n", .error = "invalid: *\"complete\": must be true or false*",
         .options = "complete=yes"},
        {"twice", "a,b\n1,x\n", .error = "invalid: *\"null\" is given twice*", .options = "null=a&null=b"},
        {"a long delimiter", "a,b\n1,x\n", .error = "invalid: option \"delimiter\": must be*",
         .options = "delimiter=;;"},
        {"a quote", "a,b\n1,x\n", .error = "invalid: option \"delimiter\"*", .options = "delimiter=\""},
        {"no delimiter", "a,b\n1,x\n", .error = "invalid: option \"delimiter\"*", .options = "delimiter="},
        {"decimal", "a,b\n1,x\n", .error = "invalid: option \"decimal\"*", .options = "decimal=;"},
        {"header", "a,b\n1,x\n", .error = "invalid: option \"header\"*", .options = "header=2"},
        {"precision", "a,b\n1,x\n", .error = "invalid: option \"precision\"*", .options = "precision=m"},
        {"no year", "a,b\n1,x\n", .error = "invalid: option \"date_format\": must give a year*",
         .options = "date_format=%d/%m"},
        {"not strptime", "a,b\n1,x\n", .error = "invalid: option \"date_format\"*",
         .options = "date_format=DD/MM/YYYY"},
        {"a zone by name", "a,b\n1,x\n", .error = "invalid: *%Z is not supported*", .options = "date_format=%F %Z"},
        {"seconds", "a,b\n1,x\n", .error = "invalid: *stand alone*", .options = "date_format=%s.%f"},
        {"a broken path, before any input", "", .error = "*: option \"records\"*", .options = "records=$["},
        {"half a day", "a,b\n1,x\n", .error = "invalid: *needs %p*", .options = "date_format=%F %I:%M"},
        {"no column", "a,b\n1,x\n", .error = "invalid: *needs a column's name*", .options = "set.=1"},
        {"no source", "a,b\n1,x\n", .error = "invalid: *needs a header*", .options = "field.c="},
        {"one column twice", "a,b\n1,x\n", .error = "invalid: two options give*", .options = "set.c=1&field.C=a"},
        {"CSV options for JSON", "{\"a\":1}", .error = "invalid: *are for CSV*", .options = "delimiter=;"},
    };

    check_cases(cases, COUNT_OF(cases));
}

static void content_that_is_not_supported_is_named(void)
{
    static const struct decode_case cases[] = {
        {"gzip called CSV", "\037\213\010", .error = "invalid: *gzip*", .options = "format=csv"},
        {"a header like it", "room heat=2\n1\n", .rows = "room heat=2 LONG | 2:[1]", .options = "format=csv"},
    };

    check_cases(cases, COUNT_OF(cases));
}

static void options_fill_columns(void)
{
    static const struct decode_case cases[] = {
        {"constants", "a,b\n1,x\n",
         .rows = "a LONG, b TEXT, s TEXT, n DOUBLE, land TEXT | 2:[1,\"x\",\"ACME\",1.5,\"NA\"]",
         .options = "set.s=ACME&set.n=1.5&set.land=NA"},
        {"a constant replaces a field", "a,b\n1,x\n", .rows = "a LONG, B LONG | 2:[1,7]", .options = "set.B=7"},
        {"a constant of the wrong type", "a,b\n1,x\n", .error = "invalid: option \"set.n\": cannot read \"x\" as LONG*",
         .options = "set.n=x", .target = "n LONG"},
        {"an ambiguous constant", "a\n13/01/2024\n", .error = "invalid: field \"d\"*date_format*",
         .options = "set.d=01/02/2024"},
        {"a header", "a,b\n1,x\n", .rows = "n LONG, b TEXT | 2:[1,\"x\"]", .options = "field.n=A"},
        {"a position", "1,x\n", .rows = "column1 LONG, s TEXT | 1:[1,\"x\"]", .options = "header=false&field.s=2"},
        {"a swap", "a,b\n1,x\n", .rows = "b LONG, a TEXT | 2:[1,\"x\"]", .options = "field.b=a&field.a=b"},
        {"one source twice", "a,b\n1,x\n", .rows = "n LONG, b ANY, s TEXT | 2:[1,null,\"1\"]",
         .options = "field.n=a&field.s=a", .target = "n LONG, s TEXT"},
        {"a key", "{\"x\":1,\"n\":2}", .rows = "n LONG | 1:[1]", .options = "field.n=x"},
        {"a misspelt header", "close\n1\n", .error = "invalid: *no field \"clsoe\" (did you mean \"close\"?)",
         .options = "field.n=clsoe"},
        {"past the last position", "a,b\n1,x\n", .error = "invalid: *no field \"3\"*", .options = "field.n=3"},
        {"a missing key", "{\"x\":1}", .error = "invalid: *no field \"y\"*", .options = "field.n=y"},
        {"null", "a,b\n-,-\nNA,NA\n1,x\n", .rows = "a LONG, b TEXT | 2:[null,null] 3:[null,\"NA\"] 4:[1,\"x\"]",
         .options = "null=-"},
        {"null is empty", "a,b\n1,\n2,x\n", .rows = "a LONG, b TEXT | 2:[1,null] 3:[2,\"x\"]", .options = "null="},
        {"null in JSON", "{\"a\":-999}\n{\"a\":1}", .rows = "a LONG | 1:[null] 2:[1]", .options = "null=-999"},
    };

    check_cases(cases, COUNT_OF(cases));
}

UNIT_MAIN(UNIT_TEST(options_are_checked), UNIT_TEST(content_that_is_not_supported_is_named),
          UNIT_TEST(options_fill_columns))
