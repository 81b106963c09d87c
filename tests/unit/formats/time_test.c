#include "tests/unit/formats/support.h"

static void times_are_inferred(void)
{
    static const struct decode_case cases[] = {
        {"a date", "n,k\n2024-03-01,x\n", .rows = "n TIMESTAMP, k TEXT | 2:[\"2024-03-01 00:00:00\",\"x\"]"},
        {"an offset", "n,k\n2024-05-06T09:08:11.250+02:00,x\n",
         .rows = "n TIMESTAMP, k TEXT | 2:[\"2024-05-06 07:08:11.25\",\"x\"]"},
        {"month first", "n,k\n02/29/2024,x\n", .rows = "n TIMESTAMP, k TEXT | 2:[\"2024-02-29 00:00:00\",\"x\"]"},
        {"day first", "n,k\n29.2.2024,x\n", .rows = "n TIMESTAMP, k TEXT | 2:[\"2024-02-29 00:00:00\",\"x\"]"},
        {"year first", "n,k\n2024/3/1 9:05,x\n", .rows = "n TIMESTAMP, k TEXT | 2:[\"2024-03-01 09:05:00\",\"x\"]"},
        {"day and month alike", "n,k\n01/01/2024,x\n",
         .rows = "n TIMESTAMP, k TEXT | 2:[\"2024-01-01 00:00:00\",\"x\"]"},
        {"afternoon", "n,k\n3/14/2024 1:05:09 PM,x\n",
         .rows = "n TIMESTAMP, k TEXT | 2:[\"2024-03-14 13:05:09\",\"x\"]"},
        {"midnight", "n,k\n3/14/2024 12:00 am,x\n", .rows = "n TIMESTAMP, k TEXT | 2:[\"2024-03-14 00:00:00\",\"x\"]"},
        {"noon", "n,k\n3/14/2024 12:00PM,x\n", .rows = "n TIMESTAMP, k TEXT | 2:[\"2024-03-14 12:00:00\",\"x\"]"},
        {"an offset over midnight", "n,k\n14-03-2024 00:30:00 +0100,x\n",
         .rows = "n TIMESTAMP, k TEXT | 2:[\"2024-03-13 23:30:00\",\"x\"]"},
        {"a version", "n,k\n2024.1.2,x\n", .rows = "n TEXT, k TEXT | 2:[\"2024.1.2\",\"x\"]"},
        {"a short version", "n,k\n1.2.10,x\n", .rows = "n TEXT, k TEXT | 2:[\"1.2.10\",\"x\"]"},
        {"eight digits", "n,k\n20240301,x\n", .rows = "n LONG, k TEXT | 2:[20240301,\"x\"]"},
        {"one bad date", "d\n2023-06-15\n2023-13-45\n", .rows = "d TIMESTAMP | 2:[\"2023-06-15 00:00:00\"]",
         .rejected = "3: column \"d\": cannot read \"2023-13-45\" as TIMESTAMP*"},
        {"a date among words", "d\n2023-06-15\nsoon\n", .rows = "d TEXT | 2:[\"2023-06-15\"] 3:[\"soon\"]"},
    };

    check_cases(cases, COUNT_OF(cases));
}

static void the_order_of_day_and_month_is_found_or_asked_for(void)
{
    static const struct decode_case cases[] = {
        {"the last row shows the month", "d\n01/02/2024\n01/13/2024\n",
         .rows = "d TIMESTAMP | 2:[\"2024-01-02 00:00:00\"] 3:[\"2024-01-13 00:00:00\"]"},
        {"the last row shows the day", "d\n01/02/2024\n13/01/2024\n",
         .rows = "d TIMESTAMP | 2:[\"2024-02-01 00:00:00\"] 3:[\"2024-01-13 00:00:00\"]"},
        {"another field shows it", "d,e\n01/02/2024,13/01/2024\n",
         .rows = "d TIMESTAMP, e TIMESTAMP | 2:[\"2024-02-01 00:00:00\",\"2024-01-13 00:00:00\"]"},
        {"nothing shows it", "d\n01/02/2024\n03/04/2024\n", .error = "invalid: field \"d\": *01/02/2024*date_format*"},
        {"nor for a column", "d\n01/02/2024\n", .error = "invalid: *date_format*", .target = "d TIMESTAMP"},
        {"nor in JSON", "{\"d\":\"01/02/2024\"}", .error = "invalid: *date_format*"},
        {"both orders", "d\n13/01/2024\n01/13/2024\n", .error = "invalid: *some dates have the day first*date_format*"},
        {"short years", "d\n3/14/24\n", .error = "invalid: *two digits*date_format*%y*"},
        {"text needs no order", "n,k\n01/02/2024,x\n", .rows = "n TEXT, k ANY | 2:[\"01/02/2024\",null]",
         .target = "n TEXT"},
    };

    check_cases(cases, COUNT_OF(cases));
}

static void a_date_format_is_obeyed(void)
{
    static const struct decode_case cases[] = {
        {"day first", "n,k\n01/02/2024,x\n", .rows = "n TIMESTAMP, k TEXT | 2:[\"2024-02-01 00:00:00\",\"x\"]",
         .options = "date_format=%d/%m/%Y"},
        {"short years", "n,k\n3/14/24,x\n", .rows = "n TIMESTAMP, k TEXT | 2:[\"2024-03-14 00:00:00\",\"x\"]",
         .options = "date_format=%m/%d/%y"},
        {"names", "n,k\n1 Mar 2024,x\n", .rows = "n TIMESTAMP, k TEXT | 2:[\"2024-03-01 00:00:00\",\"x\"]",
         .options = "date_format=%d %b %Y"},
        {"digits", "n,k\n20240301,x\n", .rows = "n TIMESTAMP, k TEXT | 2:[\"2024-03-01 00:00:00\",\"x\"]",
         .options = "date_format=%Y%m%d"},
        {"a day of the year", "n,k\n2024 061,x\n", .rows = "n TIMESTAMP, k TEXT | 2:[\"2024-03-01 00:00:00\",\"x\"]",
         .options = "date_format=%Y %j"},
        {"decimals, the half of the day and an offset", "n,k\n1.3.2024 01:02:03.25 PM +0100,x\n",
         .rows = "n TIMESTAMP, k TEXT | 2:[\"2024-03-01 12:02:03.25\",\"x\"]",
         .options = "date_format=%d.%m.%Y %I:%M:%S.%f %p %z"},
        {"ISO 8601 too", "n,k\n2024-03-01,x\n", .rows = "n TIMESTAMP, k TEXT | 2:[\"2024-03-01 00:00:00\",\"x\"]",
         .options = "date_format=%d/%m/%Y"},
        {"the other order", "n,k\n01/13/2024,x\n",
         .rejected = "2: column \"n\": cannot read * as TIMESTAMP: it does not match date_format*",
         .target = "n TIMESTAMP", .options = "date_format=%d/%m/%Y"},
        {"no such day", "n,k\n30/02/2024,x\n", .rejected = "2: column \"n\": cannot read * as TIMESTAMP*",
         .target = "n TIMESTAMP", .options = "date_format=%d/%m/%Y"},
        {"the year 24", "n,k\n01/02/24,x\n", .rejected = "2: column \"n\": cannot read * as TIMESTAMP*",
         .target = "n TIMESTAMP", .options = "date_format=%d/%m/%Y"},
        {"more text", "n,k\n01/02/2024 10:00,x\n", .rejected = "2: column \"n\": cannot read * as TIMESTAMP*",
         .target = "n TIMESTAMP", .options = "date_format=%d/%m/%Y"},
        {"not seconds instead", "n,k\n20241345,x\n", .rejected = "2: column \"n\": cannot read * as TIMESTAMP*",
         .target = "n TIMESTAMP", .options = "date_format=%Y%m%d"},
        {"not ISO 8601 instead", "n,k\n2024-01-13,x\n", .rejected = "2: column \"n\": cannot read * as TIMESTAMP*",
         .target = "n TIMESTAMP", .options = "date_format=%Y-%d-%m"},
    };

    check_cases(cases, COUNT_OF(cases));
}

static void numbers_are_times_where_asked(void)
{
    static const struct decode_case cases[] = {
        {"seconds", "n,k\n1700000000.5,x\n", .rows = "n TIMESTAMP, k ANY | 2:[\"2023-11-14 22:13:20.5\",null]",
         .target = "n TIMESTAMP"},
        {"milliseconds", "n,k\n1700000000123,x\n", .rows = "n TIMESTAMP, k ANY | 2:[\"2023-11-14 22:13:20.123\",null]",
         .target = "n TIMESTAMP"},
        {"nanoseconds", "n,k\n1700000000123456789,x\n",
         .rows = "n TIMESTAMP, k ANY | 2:[\"2023-11-14 22:13:20.123456789\",null]", .target = "n TIMESTAMP"},
        {"a given unit", "n,k\n1500,x\n", .rows = "n TIMESTAMP, k ANY | 2:[\"1970-01-01 00:00:01.5\",null]",
         .target = "n TIMESTAMP", .options = "precision=ms"},
        {"a date or seconds", "n,k\n20240301,x\n",
         .rejected = "2: column \"n\": cannot read * as TIMESTAMP*date_format or precision*", .target = "n TIMESTAMP"},
        {"a new field named ts", "ts,time\n1700000000,5\n",
         .rows = "ts TIMESTAMP, time LONG | 2:[\"2023-11-14 22:13:20\",5]"},
        {"a new field and a unit", "time,n\n5,5\n", .rows = "time TIMESTAMP, n LONG | 2:[\"1970-01-01 00:00:05\",5]",
         .options = "precision=s"},
    };

    check_cases(cases, COUNT_OF(cases));
}

static void arrival_time_does_not_replace_an_ignored_time(void)
{
    static const struct decode_case cases[] = {
        {"ignored dates", "Date,n\n2024-03-01,1\n", .error = "invalid: *\"Date\"*field.ts=Date*",
         .target = "ts TIMESTAMP, n LONG"},
        {"ignored seconds", "{\"time\":1700000000,\"n\":1}", .error = "invalid: *field.ts=time*",
         .target = "ts TIMESTAMP, n LONG"},
        {"bound", "Date,n\n2024-03-01,1\n", .rows = "ts TIMESTAMP, n LONG | 2:[\"2024-03-01 00:00:00\",1]",
         .options = "field.ts=date", .target = "ts TIMESTAMP, n LONG"},
        {"no other time", "n,time,id\n1,12.5,1700000000\n", .rows = "n LONG, time ANY, id ANY | 2:[1,null,null]",
         .target = "ts TIMESTAMP, n LONG"},
        {"the other time is kept", "d\n2024-03-01\n", .rows = "d TIMESTAMP | 2:[\"2024-03-01 00:00:00\"]",
         .target = "+ts TIMESTAMP, n LONG"},
        {"a table", "d,n\n2024-03-01,1\n", .rows = "d ANY, n LONG | 2:[null,1]", .target = "n LONG"},
        {"one row lacks its time", "ts,d\n2024-03-01,2024-03-02\n,2024-03-03\n",
         .rows = "ts TIMESTAMP, d ANY | 2:[\"2024-03-01 00:00:00\",null]",
         .rejected = "3: the row gives no \"ts\"*field.ts=d*", .target = "ts TIMESTAMP, n LONG"},
    };

    check_cases(cases, COUNT_OF(cases));
}

UNIT_MAIN(UNIT_TEST(times_are_inferred), UNIT_TEST(the_order_of_day_and_month_is_found_or_asked_for),
          UNIT_TEST(a_date_format_is_obeyed), UNIT_TEST(numbers_are_times_where_asked),
          UNIT_TEST(arrival_time_does_not_replace_an_ignored_time))
