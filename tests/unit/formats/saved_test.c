/* Files as people and spreadsheets save them. */
#include "tests/unit/formats/support.h"

#define FIELDS "room TEXT, celsius DOUBLE | "

static void what_is_above_the_header_is_skipped(void)
{
    static const struct decode_case cases[] = {
        {"a title", "Boiler room\nroom,celsius\nattic,1.5\n", .rows = FIELDS "3:[\"attic\",1.5]"},
        {"padded", "Boiler room;\n;\nroom;celsius\nattic;1,5\n", .rows = FIELDS "4:[\"attic\",1.5]"},
        {"with a comma", "Boilers, March\n\nroom;celsius\nattic;1,5\nhall;2,5\n",
         .rows = FIELDS "4:[\"attic\",1.5] 5:[\"hall\",2.5]"},
        {"over lines", "\"Boiler\r\nroom\"\r\n\r\nroom,celsius\r\nattic,1.5\r\n", .rows = FIELDS "5:[\"attic\",1.5]"},
        {"comments", "# by a, b\n# at 10\nroom,celsius\nattic,1.5\n", .rows = FIELDS "4:[\"attic\",1.5]"},
        {"details", "Site,North,\nMade,2024-03-01,\n,,\na,b,c\nx,1,2\n",
         .rows = "a TEXT, b LONG, c LONG | 5:[\"x\",1,2]"},
        {"details as wide as the table", "Site,North\nUser,me\n\nid,n\n1,2\n3,4\n",
         .rows = "id LONG, n LONG | 5:[1,2] 6:[3,4]"},
        {"names of groups", "Place,,Heat,\na,b,c,d\nx,y,1,2\n",
         .rows = "a TEXT, b TEXT, c LONG, d LONG | 3:[\"x\",\"y\",1,2]"},
        {"with one gap", "Place,,Heat\na,b,c\nx,y,1\n", .rows = "a TEXT, b TEXT, c LONG | 3:[\"x\",\"y\",1]"},
        {"over text", "Rooms,\na,b\nx,y\n", .rows = "a TEXT, b TEXT | 3:[\"x\",\"y\"]"},
        {"a comma that fits the table", "Boilers, May 2024\nroom,celsius\nattic,1.5\n",
         .rows = FIELDS "3:[\"attic\",1.5]"},
        {"more commas than the table", "North wing, May, 2024\nroom,celsius\nattic,1.5\n",
         .rows = FIELDS "3:[\"attic\",1.5]"},
        {"words over text", "Staff list\na,b\nx,y\n", .rows = "a TEXT, b TEXT | 3:[\"x\",\"y\"]"},
        {"sep=", "sep=:\nroom:celsius\nattic:1.5\n", .rows = FIELDS "3:[\"attic\",1.5]"},
        {"an index is no title", ",b\nx,y\nz,1\nw,2\n", .rows = "column1 TEXT, b TEXT | 2:* 3:* 4:*"},
        {"nor is a header above an empty row", "a,b\n\nx,y\nz,w\n", .rows = "a TEXT, b TEXT | 3:* 4:*"},
        {"nor one that starts with #", "#,b\n1,y\n", .rows = "# LONG, b TEXT | 2:[1,\"y\"]"},
    };

    check_cases(cases, COUNT_OF(cases));
}

static void what_is_no_row_does_not_become_one(void)
{
    static const struct decode_case cases[] = {
        {"units", "room,celsius\n,°C\nattic,1.5\nhall,2\n", .rows = FIELDS "3:[\"attic\",1.5] 4:[\"hall\",2*]",
         .rejected = "2: *\"°C\" as DOUBLE*"},
        {"a total", "room,celsius\nattic,1.5\nhall,2.5\nTotal,4\n", .rows = FIELDS "2:* 3:[\"hall\",2.5]",
         .rejected = "4: *total under the table*"},
        {"a firm called Total", "room,celsius\nBP,1.5\nEni,2.5\nTotal,7.5\n",
         .rows = FIELDS "2:* 3:* 4:[\"Total\",7.5]"},
        {"a note", "room,celsius\nattic,1.5\n,\nSource: the logger,\n", .rows = FIELDS "2:[\"attic\",1.5]",
         .rejected = "4: *note under the table*"},
        {"the header again", "room,celsius\nattic,1.5\n\uFEFFRoom,Celsius\nhall,2.5\n",
         .rows = FIELDS "2:[\"attic\",1.5] 4:[\"hall\",2.5]"},
        {"a delimiter after each row", "room,celsius\nattic,1.5,\nhall,2.5,x\nden,3.5,\n",
         .rows = FIELDS "2:[\"attic\",1.5] 4:[\"den\",3.5]", .rejected = "3: *3 fields*"},
        {"delimiters after the header", "room,celsius,,\nattic,1.5\n", .rows = FIELDS "2:[\"attic\",1.5]"},
    };

    check_cases(cases, COUNT_OF(cases));
}

static void cells_are_read_as_meant(void)
{
    static const struct decode_case cases[] = {
        {"spaces after delimiters", "n, room\n1, attic\n2, \" hall\"\n",
         .rows = "n LONG, room TEXT | 2:[1,\"attic\"] 3:[2,\" hall\"]"},
        {"no-break spaces around a name", "room\u00A0,\u00A0celsius\nattic,1.5\n", .rows = FIELDS "2:[\"attic\",1.5]"},
        {"other currencies", "a;b;c;d;e\nR$ 1,5;US$2;3,5 zł;CHF 1'000;kr5\n",
         .rows = "a DOUBLE, b LONG, c DOUBLE, d LONG, e TEXT | 2:[1.5,2,3.5,1000,\"kr5\"]"},
        {"a count as the only time", "time,n\n1700000000500,1\n",
         .rows = "time TIMESTAMP, n LONG | 2:[\"2023-11-14 22:13:20.5\",1]"},
        {"a count beside a date", "time,day\n1700000000,2024-01-02\n", .rows = "time LONG, day TIMESTAMP | 2:*"},
        {"a duration", "time,n\n170000000,1\n", .rows = "time LONG, n LONG | 2:*"},
        {"%s", "time\n5\n", .options = "date_format=%s", .rows = "time TIMESTAMP | 2:[\"1970-01-01 00:00:05\"]"},
        {"null in lower case", "a,b\n1.5,x\nnull,y\n", .rows = "a DOUBLE, b TEXT | 2:* 3:[null,\"y\"]"},
        {"None", "a,b\n1.5,x\nNone,y\n", .rows = "a DOUBLE, b TEXT | 2:[1.5,\"x\"]", .rejected = "3: *set null*"},
        {"no dates", "time;version\n09.30.00;1.2.10\n", .rows = "time TEXT, version TEXT | 2:*"},
        {"tsv", "a,b\tc\nx,y\tz\n", .options = "format=tsv", .rows = "a,b TEXT, c TEXT | 2:*"},
        {"Excel's text", "a,b\n=\"007\",\"=\"\"12\"\"\"\n", .rows = "a TEXT, b TEXT | 2:[\"007\",\"12\"]"},
        {"negatives", "a;b;c;d;e\n(1,5);2,5-;\u22123;($1.200,50);$ (4)\n",
         .rows = "a DOUBLE, b DOUBLE, c LONG, d DOUBLE, e LONG | 2:[-1.5,-2.5,-3,-1200.5,-4]"},
        {"full width", "a,b\n３１,-１２．５\n", .rows = "a LONG, b DOUBLE | 2:[31,-12.5]"},
        {"two signs", "a,b\n(-1),-1-\n", .rows = "a TEXT, b TEXT | 2:*"},
        {"groups", "a|b|c\n12,34,567.5|1\u2019234|1,234,56,789\n",
         .rows = "a DOUBLE, b LONG, c TEXT | 2:[1234567.5,1234,\"1,234,56,789\"]"},
        {"no value", "a\nn/a\n#N/A\nNULL\n2\n", .rows = "a LONG | 2:[null] 3:[null] 4:[null] 5:[2]"},
        {"a failed calculation", "a\n#DIV/0!\nNaN\n2\n", .rows = "a LONG | 4:[2]",
         .rejected = "2: *#DIV/0!*set null*; 3: *"},
        {"Windows-1252", "a,b\n1,x\n2,5 \200\n3,Zürich\n4,\"S\343o, P\"\n",
         .rows = "a LONG, b TEXT | 2:* 3:[2,\"5 €\"] 4:[3,\"Zürich\"] 5:[4,\"São, P\"]"},
        {"Windows-1251", "a,b\n1,\314\356\361\352\342\340\n", .error = "invalid: line 2 *(set the option encoding*"},
        {"Windows-1251, named", "a,b\n1,\314\356\361\352\342\340\n", .rows = "a LONG, b TEXT | 2:[1,\"Москва\"]",
         .options = "encoding=windows-1251"},
        {"no character in the encoding", "a,b\n1,x\201\n2,y\n", .rows = "a LONG, b TEXT | 3:[2,\"y\"]",
         .rejected = "2: *encoding*", .options = "encoding=cp1252"},
        {"an unknown encoding", "a\n", .error = "invalid: option \"encoding\"*iconv -l*", .options = "encoding=utf-9"},
    };

    check_cases(cases, COUNT_OF(cases));
}

static void dates_have_many_spellings(void)
{
    static const char *const spellings[] = {
        "14 Mar 2024 21:30",
        "14-MAR-2024 21:30:00",
        "March 14th, 2024 at 9:30 p.m.",
        "Mar 14, 2024, 9:30\u202FPM",
        "Thu, 14 Mar 2024 22:30:00 +0100",
        "Thursday, March 14, 2024 5:30 PM EDT",
        "Thu Mar 14 21:30:00 UTC 2024",
        "Thu Mar 14 2024 22:30:00 GMT+0100 (Central European Standard Time)",
        "14/Mar/2024:14:30:00 -0700",
        "14MAR2024:21:30:00",
        "2024.03.14 21.30.00",
        "14. 3. 2024 22:30 CET",
        "2024-03-14 21:30:00 +0000 UTC",
        "2024-03-14T22:30+01:00[Europe/Paris]",
        "2024-03-14 9:30:00 PM GMT",
    };

    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        struct buffer input = {0};
        buffer_printf(&input, "d\tn\n%s\t1\n", spellings[i]);
        check_input(&(struct decode_case){spellings[i], .rows = "d TIMESTAMP, n LONG | 2:[\"2024-03-14 21:30:00\",1]"},
                    buffer_text(&input));
        buffer_free(&input);
    }
}

static void what_a_date_leaves_open_is_asked(void)
{
    static const struct decode_case cases[] = {
        {"a hint that fits", "d\n01.02.2024 09:30\n", .error = "invalid: * or %d.%m.%Y %H:%M)"},
        {"a short year", "d\n14-Mar-24\n", .error = "invalid: *two digits*%d-%b-%y*"},
        {"a zone of many", "d\n2024-01-14 10:00 CST\n", .error = "invalid: *CST*time_zone*"},
        {"settled", "d\n2024-01-14 10:00 CST\n", .rows = "d TIMESTAMP | 2:[\"2024-01-14 02:00:00\"]",
         .options = "time_zone=Asia/Shanghai"},
        {"serial numbers", "date,n\n45365.5,1\n", .error = "invalid: *spreadsheet's dates*date_format*"},
        {"for a column", "ts\n45365\n", .error = "invalid: *date_format*", .target = "ts TIMESTAMP"},
        {"said to be", "date,n\n45365.3958333333,700\n",
         .rows = "date TIMESTAMP, n LONG | 2:[\"2024-03-14 09:30:00\",700]", .options = "date_format=serial"},
        {"the end of a day", "d\n14.03.2024 24:00\n", .rows = "d TIMESTAMP | 2:[\"2024-03-15 00:00:00\"]"},
        {"a month alone", "d\nMay\nMay 2024\n", .rows = "d TEXT | 2:* 3:*"},
    };

    check_cases(cases, COUNT_OF(cases));
}

#define PARIS .options = "time_zone=Europe/Paris"
#define AUTUMN "2024-10-27 "

static void local_times_become_utc(void)
{
    static const struct decode_case cases[] = {
        {"winter and summer", "d\n2024-01-15 12:00\n15/07/2024\n", PARIS,
         .rows = "* 2:[\"2024-01-15 11:00:00\"] 3:[\"2024-07-14 22:00:00\"]"},
        {"an offset or a count wins", "ts\n2024-01-15T12:00Z\n2024-01-15 12:00-05:00\n1700000000\n", PARIS,
         .rows = "* 2:[\"2024-01-15 12:00:00\"] 3:[\"2024-01-15 17:00:00\"] 4:[\"2023-11-14 22:13:20\"]"},
        {"with a format", "d\n15|01|24\n", .rows = "* 2:[\"2024-01-14 23:00:00\"]",
         .options = "time_zone=Europe/Paris&date_format=%d|%m|%y&delimiter=,"},
        {"skipped", "d\n2024-03-31 02:30\n2024-03-31 03:00\n", PARIS, .rows = "* | 3:[\"2024-03-31 01:00:00\"]",
         .rejected = "2: *skip that time*"},
        {"repeated, alone", "d\n" AUTUMN "02:30\n", PARIS, .rows = "* 2:[\"*00:30:00\"]"},
        {"hourly", "d\n" AUTUMN "01:00\n" AUTUMN "02:00\n" AUTUMN "02:00\n" AUTUMN "03:00\n", PARIS,
         .rows = "* 3:[\"" AUTUMN "00:00:00\"] 4:[\"" AUTUMN "01:00:00\"] 5:[\"" AUTUMN "02:00:00\"]"},
        {"newest first", "d\n" AUTUMN "03:00\n" AUTUMN "02:30\n" AUTUMN "02:00\n" AUTUMN "02:30\n", PARIS,
         .rows = "* 3:[\"" AUTUMN "01:30:00\"] 4:[\"" AUTUMN "01:00:00\"] 5:[\"" AUTUMN "00:30:00\"]"},
        {"two sensors",
         "d\n" AUTUMN "01:00\n" AUTUMN "01:00\n" AUTUMN "02:00\n" AUTUMN "02:00\n" AUTUMN "02:00\n" AUTUMN "02:00\n",
         PARIS,
         .rows = "* 4:[\"" AUTUMN "00:00:00\"] 5:[\"" AUTUMN "00:00:00\"] 6:[\"" AUTUMN "01:00:00\"] 7:[\"" AUTUMN
                 "01:00:00\"]"},
        {"an unknown zone", "d\n", .error = "invalid: option \"time_zone\"*", .options = "time_zone=Europe/Lutetia"},
    };

    check_cases(cases, COUNT_OF(cases));
}

UNIT_MAIN(UNIT_TEST(what_is_above_the_header_is_skipped), UNIT_TEST(what_is_no_row_does_not_become_one),
          UNIT_TEST(cells_are_read_as_meant), UNIT_TEST(dates_have_many_spellings),
          UNIT_TEST(what_a_date_leaves_open_is_asked), UNIT_TEST(local_times_become_utc))
