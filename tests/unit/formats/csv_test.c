#include "tests/unit/formats/support.h"

static void records_are_cut_by_rfc_4180(void)
{
    static const struct decode_case cases[] = {
        {"plain", "a,b\n1,x\n2,y\n", .rows = "a LONG, b TEXT | 2:[1,\"x\"] 3:[2,\"y\"]"},
        {"no last line end", "a,b\n1,x", .rows = "a LONG, b TEXT | 2:[1,\"x\"]"},
        {"CRLF and a byte order mark", "\uFEFFa,b\r\n1,x\r\n2,y\r\n",
         .rows = "a LONG, b TEXT | 2:[1,\"x\"] 3:[2,\"y\"]"},
        {"CR alone", "a,b\r1,x\r2,y\r", .rows = "a LONG, b TEXT | 2:[1,\"x\"] 3:[2,\"y\"]"},
        {"blank lines and empty rows", "\n \na,b\n\n1,x\n,\n  \n2,y\n\n",
         .rows = "a LONG, b TEXT | 5:[1,\"x\"] 8:[2,\"y\"]"},
        {"quotes", "\"a\",\"b\"\n\"1\",\"x, \"\"y\"\"\"\n", .rows = "a LONG, b TEXT | 2:[1,\"x, \\\"y\\\"\"]"},
        {"quoted line ends count as lines", "a,b\n1,\"x\ny\r\nz\"\n2,w\n",
         .rows = "a LONG, b TEXT | 2:[1,\"x\\ny\\r\\nz\"] 5:[2,\"w\"]"},
        {"spaces around quotes", "a, b\n1, \"x,y\" \n", .rows = "a LONG, b TEXT | 2:[1,\"x,y\"]"},
        {"spaces stay in text only", "a,b\n 1 , x \n", .rows = "a LONG, b TEXT | 2:[1,\" x \"]"},
        {"a quote inside a field", "a,b\n1,5\" nail\n", .rows = "a LONG, b TEXT | 2:[1,\"5\\\" nail\"]"},
        {"an empty last field", "a,b\n1,x\n2,", .rows = "a LONG, b TEXT | 2:[1,\"x\"] 3:[2,\"\"]"},
        {"an empty value in a file of one column", "a\nx\n\"\"\n\n", .rows = "a TEXT | 2:[\"x\"] 3:[\"\"]"},
        {"nothing", "", .rows = ""},
        {"only a header", "a,b\n", .rows = ""},
        {"only white space", " \n\n", .rows = ""},
    };

    check_cases(cases, COUNT_OF(cases));
}

static void a_bad_row_is_rejected_alone(void)
{
    static const struct decode_case cases[] = {
        {"too few and too many", "a,b\n1\n2,y\n3,z,\n", .rows = "a LONG, b TEXT | 3:[2,\"y\"]",
         .rejected = "2: the row has 1 field, but the first line has 2 <1>; 4: *3 fields* <3,z,>"},
        {"a quote that is never closed", "a,b\n1,\"x\n2,y\n", .rows = "a LONG, b TEXT | 3:[2,\"y\"]",
         .rejected = "2: a quoted field is not closed* <1,\"x>"},
        {"a stray quote before a good one", "a,b\n1,\"x\n2,y\n3,\"z\nw\"\n4,v\n",
         .rows = "a LONG, b TEXT | 3:[2,\"y\"] 4:[3,\"z\\nw\"] 6:[4,\"v\"]", .rejected = "2: * <1,\"x>"},
        {"text after a quote", "a,b\n1,\"x\"y\n2,z\n", .rows = "a LONG, b TEXT | 3:[2,\"z\"]",
         .rejected = "2: *follows its closing quote <1,\"x\"y>"},
        {"not UTF-8 in a file that is", "a,b\n1,Zürich\n2,Z\374rich\n", .rows = "a LONG, b TEXT | 2:[1,\"Zürich\"]",
         .rejected = "3: column \"b\": cannot read \"Z?rich\" as TEXT: *set encoding*"},
        {"rejections come in line order", "a,b\nmany,x\n1\n2,y\n", .rows = "a LONG, b TEXT | 4:[2,\"y\"]",
         .rejected = "2: column \"a\": cannot read \"many\" as LONG <many,x>; 3: *", .target = "a LONG, b TEXT"},
    };

    check_cases(cases, COUNT_OF(cases));
}

static void the_delimiter_is_detected(void)
{
    static const struct decode_case cases[] = {
        {"semicolon", "a;b\n1;x,y\n", .rows = "a LONG, b TEXT | 2:[1,\"x,y\"]"},
        {"tab", "a\tb\n1\tx;y\n", .rows = "a LONG, b TEXT | 2:[1,\"x;y\"]"},
        {"bar", "a|b\n1|x\n", .rows = "a LONG, b TEXT | 2:[1,\"x\"]"},
        {"quoted headers", "\"a\";\"b,c\"\n1;x\n", .rows = "a LONG, b,c TEXT | 2:[1,\"x\"]"},
        {"the rows decide", "a;b, c\n1;x\n", .rows = "a LONG, b, c TEXT | 2:[1,\"x\"]"},
        {"either would do", "a;b, c\n1;2,5\n", .error = "invalid: both*(set the option delimiter)"},
        {"the decimal mark decides", "a;b, c\n1;2,5\n", .rows = "a LONG, b, c DOUBLE | 2:[1,2.5]",
         .options = "decimal=,"},
        {"one column", "a\n1\n2\n", .rows = "a LONG | 2:[1] 3:[2]"},
        {"one column of decimal commas", "a\n1,5\n", .rows = "a DOUBLE | 2:[1.5]", .options = "decimal=,"},
        {"a title or one column", "name\nSmith, John\nDoe, Jane\n",
         .error = "invalid: the first line has one field*title*delimiter*"},
        {"given", "a:b\n1:x,y\n", .rows = "a LONG, b TEXT | 2:[1,\"x,y\"]", .options = "delimiter=:"},
        {"given by name", "a\tb\n1\tx\n", .rows = "a LONG, b TEXT | 2:[1,\"x\"]", .options = "delimiter=tab"},
        {"a space", "a b\n1 \"x y\"\n", .rows = "a LONG, b TEXT | 2:[1,\"x y\"]", .options = "delimiter= "},
    };

    check_cases(cases, COUNT_OF(cases));
}

static void headers_name_the_fields(void)
{
    static const struct decode_case cases[] = {
        {"repeated in any case", "a,b,A\n1,2,3\n", .rows = "a LONG, b LONG, A_3 LONG | 2:[1,2,3]"},
        {"a made name is taken", "a_3,a,a\n1,2,3\n", .rows = "a_3 LONG, a LONG, a_4 LONG | 2:[1,2,3]"},
        {"empty", ",b\n1,x\n", .rows = "column1 LONG, b TEXT | 2:[1,\"x\"]"},
        {"a delimiter ends each line", "a,b,\n1,x,\n", .rows = "a LONG, b TEXT | 2:[1,\"x\"]"},
        {"years", "land,2019,2020\nx,1,2\n", .rows = "land TEXT, 2019 LONG, 2020 LONG | 2:[\"x\",1,2]"},
        {"a number", "ACME,40\nINIT,50\n", .error = "invalid: *\"40\"*header=false*"},
        {"a date", "2024-01-02,x\n", .error = "invalid: *header=false*"},
        {"a number that is a name", "a,40\n1,2\n", .rows = "a LONG, 40 LONG | 2:[1,2]", .options = "header=true"},
        {"none", "1,x\n2,y\n", .rows = "column1 LONG, column2 TEXT | 1:[1,\"x\"] 2:[2,\"y\"]",
         .options = "header=false"},
        {"none, into columns", "1,x\n", .rows = "a LONG, b TEXT | 1:[1,\"x\"]", .options = "header=false",
         .target = "a LONG, b TEXT"},
        {"none, around a constant", "1,x\n", .rows = "a LONG, b TEXT, c LONG | 1:[1,\"x\",7]",
         .options = "header=false&set.c=7", .target = "a LONG, c LONG, b TEXT"},
        {"none, loaded again", "1\n", .rows = "column1 LONG | 1:[1]", .options = "header=false",
         .target = "+ts TIMESTAMP, column1 LONG"},
        {"none, and too few", "1\n", .error = "invalid: *1 fields and no header*field.NAME*", .options = "header=false",
         .target = "a LONG, b TEXT"},
        {"not in the given encoding", "gr\366sse,b\n1,x\n", .error = "invalid: the header is not UTF-8*encoding*",
         .options = "encoding=utf-8"},
        {"an open quote", "\"a,b\n1,x\n", .error = "invalid: line 1: a quoted field*", .options = "delimiter=,"},
        {"angle brackets", "<a>,<b>\n1,2\n", .rows = "<a> LONG, <b> LONG | 2:[1,2]"},
        {"square brackets", "[a],b\n1,2\n", .rows = "[a] LONG, b LONG | 2:[1,2]"},
    };

    check_cases(cases, COUNT_OF(cases));
}

UNIT_MAIN(UNIT_TEST(records_are_cut_by_rfc_4180), UNIT_TEST(a_bad_row_is_rejected_alone),
          UNIT_TEST(the_delimiter_is_detected), UNIT_TEST(headers_name_the_fields))
