/* AGGREGATE and TOP: each window, option, function and error. */
#include "tests/unit/flow/support.h"

#define SCHEMA                                                                                    \
    "CREATE STREAM a (ts TIMESTAMP, k TEXT, v LONG); CREATE STREAM s (ts TIMESTAMP, wave INT[]);" \
    "CREATE STREAM d (ts TIMESTAMP, x DOUBLE, name TEXT COLLATE NOCASE, j JSON);"                 \
    "CREATE STREAM stored (window_start TIMESTAMP, k TEXT, v LONG);"                              \
    "CREATE STREAM panes (window_start TIMESTAMP, v LONG) WITH (panes = true)"
#define SUM(window) "FROM a |> AGGREGATE sum(v) AS x WINDOW " window " |> INTO STREAM o"
#define BY_KEY(window) "FROM a |> AGGREGATE sum(v) AS x GROUP BY k WINDOW " window
#define OF(stream, calls) "FROM " stream " |> AGGREGATE " calls " WINDOW TUMBLE '10s' |> INTO o"
#define END "; @ '9999-01-01'"
#define DEAD(seconds, rest) "dead: {\"ts\":\"1970-01-01 00:00:" seconds "\"," rest "}"

static void windows_hold_their_rows(void)
{
    static const struct flow_case cases[] = {
        {"tumbling", BY_KEY("TUMBLE '10s'") " |> INTO o",
         "a 9.999999999, 'q', 1; a 0, 'p', 2; a 10, 'p', 4; a 3, NULL, 8; @ 9.999; a 5, 'p', 16; @ 10; a 6, 'p', 32",
         "o: 0,10,null,8; 0,10,p,18; 0,10,q,1 | " DEAD("06", "\"k\":\"p\",\"v\":32")},
        {"before 1970", SUM("TUMBLE '7ms'"), "a -0.008, '', 1; a -0.007, '', 2; a -0.0000001, '', 4" END,
         "o: -0.014,-0.007,1; -0.007,0,6"},
        {"hopping", SUM("HOP '10s' EVERY '4s'"), "a 1, '', 1; a 6, '', 2" END, "o: -8,2,1; -4,6,1; 0,10,3; 4,14,2"},
        {"late for only some hops", SUM("HOP '10s' EVERY '5s'"), "@ 10; a 7, '', 1; a 4, '', 2" END,
         "o: 5,15,1 | " DEAD("04", "\"k\":\"\",\"v\":2")},
        {"between hops", SUM("HOP '2s' EVERY '5s'"), "a 1, '', 1; a 2, '', 2; a 5, '', 4" END, "o: 0,2,1; 5,7,4"},
        {"an offset", SUM("TUMBLE '10s' WITH (offset = '-3s')"), "a 6, '', 1; a 7, '', 2" END, "o: -3,7,1; 7,17,2"},
        {"a session ends one gap on", SUM("SESSION '10s'"), "a 0, '', 1; a 10, '', 2; a 19.5, '', 4" END,
         "o: 0,10,1; 10,29.5,6"},
        {"a row joins two sessions", BY_KEY("SESSION '10s'") " |> INTO o",
         "a 30, 'p', 1; a 15, 'p', 2; a 22, 'q', 4; a 22, 'p', 8; a 6, 'p', 16" END, "o: 22,32,q,4; 6,40,p,27"},
        {"a row behind the watermark joins an open session", SUM("SESSION '10s'"),
         "a 20, '', 1; @ 29; a 12, '', 2; a 5, '', 4" END, "o: 12,30,3 | " DEAD("05", "\"k\":\"\",\"v\":4")},
        {"a landmark", BY_KEY("LANDMARK") " |> INTO o", "a 5, 'p', 1; @ 100; a 6, 'q', 2; a -1, 'p', 4",
         "o: 0,null,p,5,early; 0,null,q,2,early"},
        {"a landmark with a trigger", SUM("LANDMARK WITH (early_rows = 2)"), "a 1, '', 1; a 2, '', 2; a 3, '', 4" END,
         "o: 0,null,3,early"},
        {"each key's rows", BY_KEY("ROWS 2") " |> INTO o",
         "a 3, 'p', 1; a 2, 'q', 2; @ 50; a 1, 'p', 4; a 4, 'p', 8; a 5, 'p', 16" END, "o: 1,3,p,5; 4,5,p,24"},
        {"sliding rows", SUM("ROWS 3 EVERY 1"), "a 1, '', 1; a 4, '', 2; a 3, '', 4; a 5, '', 8; a 6",
         "o: 1,1,1; 1,4,3; 1,4,7; 3,5,14; 3,6,12"},
        {"rows with gaps", SUM("ROWS 2 EVERY 3"), "a 1, '', 1; a 2, '', 2; a 3, '', 4; a 4, '', 8", "o: 2,3,6"},
        {"what leaves a sliding window",
         "FROM a |> AGGREGATE max(v), first(k), count(DISTINCT k), median(v), json_group_array(v) WINDOW ROWS 2 EVERY 1"
         " |> INTO o",
         "a 1, 'p', 9; a 2, 'p', 1; a 3, 'q', 2; a 4; a 5",
         "o: 1,1,9,p,1,9.0,[9]; 1,2,9,p,1,5.0,[9,1]; 2,3,2,p,2,1.5,[1,2]; 3,4,2,q,1,2.0,[2,null]; "
         "4,5,null,null,0,null,[null,null]"},
        {"by arrival", SUM("TUMBLE '10s' WITH (clock = 'arrival')"),
         "clock 101; a 1, '', 1; @ 500; a 2, '', 2; clock 110; a 3, '', 4", "o: 100,110,3"},
        {"sessions by arrival", SUM("SESSION '5s' WITH (clock = 'arrival')"),
         "clock 1; a 90, '', 1; clock 4; a 9, '', 2; clock 9; a 3, '', 4; clock 14", "o: 1,9,3; 9,14,4"},
        {"aggregated again",
         BY_KEY("HOP '10s' EVERY '5s'") " |> AGGREGATE max(x), count(*) WINDOW TUMBLE '10s' |> INTO o",
         "a 11, 'p', 1; @ 12; a 13, 'p', 2; @ 15; a 16, 'p', 4; @ 20; a 21, 'q', 8; @ 25", "o: 0,10,3,1; 10,20,8,3"},
        {"past the year 9999", SUM("TUMBLE '1d'"), "a '9999-12-31 01:00:00', '', 1", "dead: {\"ts\":\"9999..."},
    };

    FLOW_CHECK(SCHEMA, cases);
}

static void windows_follow_the_calendar(void)
{
    static const struct flow_case cases[] = {
        {"weeks", SUM("TUMBLE '1w'"), "a '2024-01-07 23:59:59', '', 1" END,
         "o: 2024-01-01 00:00:00,2024-01-08 00:00:00,1"},
        {"seven days", SUM("TUMBLE '7d'"), "a '2024-01-07', '', 1" END, "o: 2024-01-04 00:00:00,2024-01-11 00:00:00,1"},
        {"months", SUM("TUMBLE '1mo'"), "a '1968-02-29 23:59:59', '', 1" END,
         "o: 1968-02-01 00:00:00,1968-03-01 00:00:00,1"},
        {"quarters", SUM("TUMBLE '3mo'"), "a '2024-12-31', '', 1" END, "o: 2024-10-01 00:00:00,2025-01-01 00:00:00,1"},
        {"a year, twice a year", SUM("HOP '1y' EVERY '6mo'"), "a '2024-07-01', '', 1" END,
         "o: 2024-01-01 00:00:00,2025-01-01 00:00:00,1; 2024-07-01 00:00:00,2025-07-01 00:00:00,1"},
        {"days of 23 and 25 hours", SUM("TUMBLE '1d' WITH (zone = 'Europe/Copenhagen')"),
         "a '2024-03-31 21:59:59', '', 1; a '2124-10-28 22:00:00', '', 2" END,
         "o: 2024-03-30 23:00:00,2024-03-31 22:00:00,1; 2124-10-28 22:00:00,2124-10-29 23:00:00,2"},
        {"a day with no midnight", SUM("TUMBLE '1d' WITH (zone = 'America/Sao_Paulo')"),
         "a '2018-11-04 03:00:00', '', 1" END, "o: 2018-11-04 03:00:00,2018-11-05 02:00:00,1"},
        {"a day that was skipped", SUM("TUMBLE '1d' WITH (zone = 'Pacific/Apia')"),
         "a '2011-12-30 09:59:59', '', 1; a '2011-12-30 10:00:00', '', 2" END,
         "o: 2011-12-29 10:00:00,2011-12-30 10:00:00,1; 2011-12-30 10:00:00,2011-12-31 10:00:00,2"},
        {"a start in the hour that repeats", SUM("TUMBLE '1d' WITH (zone = 'Europe/Paris', offset = '2.5h')"),
         "a '2024-10-27 01:10:00', '', 1" END, "o: 2024-10-27 00:30:00,2024-10-28 01:30:00,1"},
        {"hours keep their length", SUM("TUMBLE '1h' WITH (zone = 'Australia/Adelaide')"),
         "a '2024-04-06 16:29:00', '', 1; a '2024-04-06 16:30:00', '', 2" END,
         "o: 2024-04-06 15:30:00,2024-04-06 16:30:00,1; 2024-04-06 16:30:00,2024-04-06 17:30:00,2"},
        {"local months", SUM("TUMBLE '1mo' WITH (zone = 'America/New_York')"), "a '2024-04-01 03:00:00', '', 1" END,
         "o: 2024-03-01 05:00:00,2024-04-01 04:00:00,1"},
    };

    FLOW_CHECK(SCHEMA, cases);
}

#define LATE_ROWS "a 1, '', 1; @ 10; a 2, '', 2; @ 15; a 3, '', 4"
#define MERGING "a 0, 'p', 1; a 15, 'p', 2; @ 25; a 8, 'p', 4"

static void triggers_fire_panes(void)
{
    static const struct flow_case cases[] = {
        {"accumulating", SUM("TUMBLE '10s' WITH (late = '5s')"), LATE_ROWS, "o: 0,10,1,on_time; 0,10,3,late | dead..."},
        {"discarding", SUM("TUMBLE '10s' WITH (late = '5s', mode = 'discarding')"), LATE_ROWS,
         "o: 0,10,1,on_time; 0,10,2,late | dead..."},
        {"retracting", SUM("TUMBLE '10s' WITH (late = '5s', mode = 'retracting')"), LATE_ROWS,
         "o: 0,10,1,on_time; 0,10,1,retract; 0,10,3,late | dead..."},
        {"a first row that is late", SUM("TUMBLE '10s' WITH (late = '1m')"), "@ 10; a 1, '', 1" END, "o: 0,10,1,late"},
        {"by count, and on time with nothing new", SUM("TUMBLE '10s' WITH (early_rows = 2)"),
         "a 1, '', 1; a 2, '', 2; a 3, '', 4; a 4, '', 8" END, "o: 0,10,3,early; 0,10,15,early; 0,10,15,on_time"},
        {"an empty pane", SUM("TUMBLE '10s' WITH (early_rows = 1, mode = 'discarding')"), "a 1, '', 1" END,
         "o: 0,10,1,early; 0,10,null,on_time"},
        {"by the clock", SUM("TUMBLE '10s' WITH (early = '2s')"),
         "clock 100; a 1, '', 1; clock 101; a 2, '', 2; clock 102; clock 200; a 3, '', 4; @ 10; clock 300",
         "o: 0,10,3,early; 0,10,7,on_time"},
        {"by a condition", SUM("TUMBLE '10s' WITH (early_when = v IN (2, 3))"), "a 1, '', 1; a 2, '', 2; a 3, '', 4",
         "o: 0,10,3,early"},
        {"by one in quotes", SUM("TUMBLE '10s' WITH (early_when = 'k = ''q''')"), "a 1, 'p', 1; a 2, 'q', 2",
         "o: 0,10,3,early"},
        {"a table keeps the last pane", BY_KEY("TUMBLE '10s' WITH (late = '5s', mode = 'retracting')") " |> INTO o",
         "a 1, 'p', 1; @ 10; a 2, 'p', 2", "o: 0,10,p,3,late"},
        {"merged sessions are retracted", SUM("SESSION '10s' WITH (late = '1m', mode = 'retracting')"), MERGING,
         "o: 0,10,1,on_time; 15,25,2,on_time; 0,10,1,retract; 15,25,2,retract; 0,25,7,late"},
        {"and leave a table", BY_KEY("SESSION '10s' WITH (late = '1m')") " |> INTO o", MERGING, "o: 0,25,p,7,late"},
        {"or give just what is new", SUM("SESSION '10s' WITH (late = '1m', mode = 'discarding')"), MERGING,
         "o: 0,10,1,on_time; 15,25,2,on_time; 0,25,4,late"},
        {"a session opens again", SUM("SESSION '10s' WITH (late = '1m')"), "a 0, '', 1; @ 12; a 9, '', 2; @ 19",
         "o: 0,10,1,on_time; 0,19,3,on_time"},
        {"merged sessions keep the earlier alarm", SUM("SESSION '10s' WITH (early = '5s')"),
         "clock 1; a 15, '', 1; clock 3; a 0, '', 2; a 8, '', 4; clock 6; a 9, '', 8; clock 8", "o: 0,25,7,early"},
    };

    FLOW_CHECK(SCHEMA, cases);
}

static void functions_give_their_values(void)
{
    static const struct flow_case cases[] = {
        {"the plain ones", OF("a", "count(*), count(v), count(DISTINCT v), sum(v), total(v), avg(v), min(k), max(v)"),
         "a 1, 'q', 1; a 2, 'p', 4; a 3; a 4, 'r', 1; a 11" END,
         "o: 0,10,4,3,2,6,6.0,2.0,p,4; 10,20,1,0,0,null,0.0,null,null,null"},
        {"by event time, then arrival", OF("a", "first(v), last(v), json_group_array(k)"),
         "a 5, 'c', 3; a 2, 'a', 1; a 2, 'b\"', 2; a 5, 'd', 4; a 6" END,
         "o: 0,10,1,4,[\"a\",\"b\\\"\",\"c\",\"d\",null]"},
        {"spreads", OF("d", "stddev(x), variance(x), stddev_pop(x)"),
         "d 1, 1e15; d 2, 1000000000000002; d 11, 0.1; d 12, 0.1; d 13, 0.1; d 21, 5" END,
         "o: 0,10,1.4142135623730951,2.0,1.0; 10,20,0.0,0.0,0.0; 20,30,null,null,0.0"},
        {"percentiles", OF("a", "median(v), percentile(v, 0), percentile(v, 100), percentile_cont(v, 0.875)"),
         "a 1, '', 30; a 2, '', 10; a 3, '', 10; a 4, '', 20; a 5, '', 40; a 11" END,
         "o: 0,10,20.0,10.0,40.0,35.0; 10,20,null,null,null,null"},
        {"an exact sum", OF("d", "sum(x)"), "d 1, 1e300; d 2, 1e-300; d 3, -1e300" END, "o: 0,10,1e-300"},
        {"text in sums", OF("a", "sum(k)"), "a 1, '2'; a 2, '3'; a 11, '1.5x'; a 12, 'no'" END, "o: 0,10,5; 10,20,1.5"},
        {"collations", "FROM d |> AGGREGATE count(*), count(DISTINCT name) GROUP BY name WINDOW TUMBLE '10s' |> INTO o",
         "d 1, 0, 'Ab'; d 2, 0, 'aB'" END, "o: 0,10,Ab,2,1"},
        {"JSON stays JSON", OF("d", "json_group_array(j), max(name)"), "d 1, 0, 'a', '{\"n\":1}'; d 2, 0, 'B'" END,
         "o: 0,10,[{\"n\":1},null],B"},
        {"filters",
         OF("a", "count(*) FILTER (WHERE v > 1), sum(k ->> 0) FILTER (WHERE json_valid(k)), "
                 "json_group_array(v) FILTER (WHERE k = 'no')"),
         "a 1, '[5]', 1; a 2, 'no', 2" END, "o: 0,10,1,5,[2]"},
        {"expressions",
         "FROM a |> AGGREGATE sum(v * v) / sum(v) + odd AS x, max(min(v), 3), unixepoch(window_end) GROUP BY v % 2 AS "
         "odd "
         "WINDOW TUMBLE '10s' |> INTO o",
         "a 1, '', 1; a 2, '', 5; a 3, '', 4" END, "o: 0,10,0,4,4,10; 0,10,1,5,3,10"},
        {"samples", OF("s", "min(wave), max(wave), sum(wave), avg(wave), var_pop(wave), count(wave), last(wave)"),
         "s 1, '[-2147483648, 2147483647]'; s 11, '[1, 3]'; s 12, '[]'; s 13, '[5, 7]'; s 21, '[]'" END,
         "o: 0,10,-2147483648,2147483647,-1,-0.5,4.611686016279904e+18,1,[-2147483648,2147483647]; "
         "10,20,1,7,16,4.0,5.0,3,[5,7]; 20,30,null,null,null,null,null,1,[]"},
        {"an overflow", OF("a", "sum(v)"), "a 1, '', 9223372036854775807; a 2, '', 1; a 11, '', 1" END,
         "o: 10,20,1 | dead: {\"window_start\":\"1970-01-01 00:00:00\",\"window_end\":\"1970-01-01 "
         "00:00:10\",\"sum(v)\":null}"},
        {"an argument that fails", OF("a", "count(json(k))"), "a 1, '1'; a 2, 'no'" END,
         "o: 0,10,1 | " DEAD("02", "\"k\":\"no\",\"v\":null")},
    };

    FLOW_CHECK(SCHEMA, cases);
}

static void results_have_types(void)
{
    struct fixture fixture;
    struct player player;
    struct buffer types = {0};

    fixture_open(&fixture, 1 << 26);
    EXPECT_TEXT(fixture_sql(&fixture, SCHEMA), "", "the schema");
    player_start(
        &player, &fixture,
        "FROM a, d, s |> AGGREGATE count(*), sum(v), sum(x), avg(v), first(ts), min(wave), sum(wave), "
        "last(wave), median(v), json_group_array(v), sum(x * v) / sum(v) GROUP BY k WINDOW LANDMARK |> INTO o");
    REQUIRE(player.pipeline != NULL);
    const struct flow_target *target = pipeline_target(player.pipeline, 0);
    for (uint32_t i = 0; i < target->field_count; i++)
        buffer_printf(&types, "%s ", type_name(target->fields[i].type));
    EXPECT_TEXT(buffer_string(&types),
                "TIMESTAMP TIMESTAMP TEXT LONG LONG DOUBLE DOUBLE TIMESTAMP INT LONG INT[] DOUBLE JSON DOUBLE TEXT ",
                "types");
    buffer_free(&types);
    player_stop(&player);
    fixture_close(&fixture);
}

#define RACE "a 1, 'p', 1; a 2, 'q', 5; a 3, 'r', 3; @ 10; a 4, 'p', 6"

static void top_ranks_each_window(void)
{
    static const struct flow_case cases[] = {
        {"when it is complete", BY_KEY("TUMBLE '10s'") " |> TOP 2 BY x DESC |> INTO o",
         "a 1, 'p', 1; a 2, 'q', 5; a 3, 'r', 3; a 4, 'p', 6; a 11, 'r', 2; @ 10", "o: 0,10,p,7; 0,10,q,5"},
        {"ties go by key", BY_KEY("TUMBLE '10s'") " |> TOP 3 BY x % 2 NULLS LAST, x DESC |> INTO o",
         "a 1, 'b', 1; a 2, 'aa', 1; a 3, 'c'; a 4, 'd', 2; a 5, 'e', 1" END, "o: 0,10,d,2; 0,10,aa,1; 0,10,b,1"},
        {"hops", BY_KEY("HOP '10s' EVERY '5s'") " |> TOP 1 BY x |> INTO o", "a 1, 'p', 1; a 6, 'q', 2; @ 10; @ 15",
         "o: -5,5,p,1; 0,10,p,1; 5,15,q,2"},
        {"a late pane takes a place",
         BY_KEY("TUMBLE '10s' WITH (late = '1m', mode = 'retracting')") " |> TOP 2 BY x DESC |> INTO STREAM o", RACE,
         "o: 0,10,q,5,on_time; 0,10,r,3,on_time; 0,10,r,3,retract; 0,10,p,7,late"},
        {"or gives one up", BY_KEY("TUMBLE '10s' WITH (late = '1m')") " |> TOP 1 BY x |> INTO o", RACE,
         "o: 0,10,r,3,on_time"},
        {"or is filtered out", BY_KEY("TUMBLE '10s' WITH (late = '1m')") " |> WHERE x < 7 |> TOP 1 BY x |> INTO o",
         RACE "; clock 1", "o: 0,10,r,3,on_time"},
        {"a leader board", BY_KEY("LANDMARK") " |> TOP 2 BY x DESC |> INTO o", RACE "; @ 99; a 5, 'r', 3",
         "o: 0,null,p,7,early; 0,null,r,6,early"},
        {"stored results", "FROM stored |> TOP 1 BY v DESC |> INTO o",
         "stored 0, 'p', 1; @ 0; stored 0, 'q', 2; @ 10; stored 0, 'r', 3", "o: 0,q,2 | dead..."},
    };

    FLOW_CHECK(SCHEMA, cases);
}

#define REFUSED(flow, place, message)                                                 \
    {                                                                                 \
        message, flow, "", "error at '" place "': step 2 (AGGREGATE): " message "..." \
    }

static void mistakes_are_refused(void)
{
    static const struct flow_case cases[] = {
        REFUSED("FROM a |> AGGREGATE sum(v) |> INTO o", "|>", "syntax error: expected WINDOW (add"),
        REFUSED(OF("a", ""), "WINDOW", "syntax error: expected an expression"),
        REFUSED(SUM("SLIDE '1s'"), "SLIDE", "syntax error: expected TUMBLE"),
        REFUSED(SUM("TUMBLE '0s'"), "'0s'", "it must be longer than 0"),
        REFUSED(SUM("TUMBLE '1.5mo'"), "'1.5mo'", "expected a whole number of months"),
        REFUSED(SUM("HOP '1m'"), "|>", "syntax error: expected EVERY"),
        REFUSED(SUM("HOP '1mo' EVERY '1d'"), "'1d'", "months differ in length"),
        REFUSED(SUM("HOP '1d' EVERY '1s'"), "'1s'", "each row would be in 86400 windows, and the most is 10000"),
        REFUSED(SUM("SESSION '1mo'"), "'1mo'", "a session's gap cannot be in months"),
        REFUSED(SUM("ROWS 100001 EVERY 1"), "100001", "a sliding window may hold at most 100000 rows"),
        REFUSED(SUM("ROWS 5 WITH (late = '1s')"), "late", "there is no option \"late\" here"),
        REFUSED(SUM("TUMBLE '1s' WITH (mode = 'all' )"), "'all'", "the mode is"),
        REFUSED(SUM("TUMBLE '1s' WITH (late = '1s', LATE = '2s')"), "LATE", "the option is given twice"),
        REFUSED(SUM("TUMBLE '1s' WITH (clock = 'arrival', late = '1s')"), "late", "no row is late"),
        REFUSED(SUM("TUMBLE '1d' WITH (zone = 'Mars/Olympus' )"), "'Mars/Olympus'", "there is no time zone"),
        REFUSED(SUM("TUMBLE '1s' WITH (early_when = 'w=''x''' )"), "'w=''x'''", "no such column: w"),
        REFUSED(OF("a", "ts"), "ts", "no such column: ts (outside an aggregate"),
        REFUSED(OF("a", "sum(max(v))"), "max(v))", "max() cannot be used here"),
        REFUSED(OF("a", "sum(*)"), "sum(*)", "sum() takes one argument"),
        REFUSED(OF("a", "avg(ts)"), "avg(ts)", "avg() does not take TIMESTAMP"),
        REFUSED(OF("s", "median(wave)"), "median(wave)", "median() does not take INT[]"),
        REFUSED(OF("a", "sum(DISTINCT v)"), "sum(DISTINCT", "DISTINCT goes only with count()"),
        REFUSED(OF("a", "percentile(v, 101 )"), "101", "expected a number from 0 to 100"),
        REFUSED(OF("a", "percentile(v, 0.95 )"), "0.95", "percentile() counts from 0 to 100"),
        REFUSED(OF("a", "k GROUP BY k"), "k", "the results have a column \"k\" already"),
        REFUSED(OF("a", "count(*) GROUP BY 1"), "1", "GROUP BY takes expressions"),
        REFUSED(OF("panes", "sum(v)"), "AGGREGATE", "its rows are panes that replace each other"),
        {"panes again", BY_KEY("LANDMARK") " |> AGGREGATE sum(x) WINDOW TUMBLE '1m' |> INTO o", "",
         "error at 'AGGREGATE': step 3 (AGGREGATE): its rows are panes that replace each other..."},
        {"TOP without windows", "FROM a |> TOP 1 BY v |> INTO o", "", "error at 'TOP': step 2 (TOP): it ranks..."},
        {"TOP of parts", BY_KEY("LANDMARK WITH (mode = 'discarding')") " |> TOP 1 BY x |> INTO o", "",
         "error at 'TOP': step 3 (TOP): its rows are panes..."},
    };

    FLOW_CHECK(SCHEMA, cases);
}

static void many_hops_stop_at_the_limit_of_memory(void)
{
    struct fixture fixture;
    struct player player;

    fixture_open(&fixture, 1 << 26);
    EXPECT_TEXT(fixture_sql(&fixture, SCHEMA), "", "the schema");
    player_start(&player, &fixture, SUM("HOP '10000s' EVERY '1s'"));
    player.max_state_bytes = 1 << 20;
    player_restart(&player);
    player_play(&player, "a 1, '', 1", PLAY_WHOLE);
    EXPECT_TEXT(player_show(&player), "error at '': its state is over...", "one row");
    player_stop(&player);
    fixture_close(&fixture);
}

UNIT_MAIN(UNIT_TEST(many_hops_stop_at_the_limit_of_memory), UNIT_TEST(windows_hold_their_rows),
          UNIT_TEST(windows_follow_the_calendar), UNIT_TEST(triggers_fire_panes),
          UNIT_TEST(functions_give_their_values), UNIT_TEST(results_have_types), UNIT_TEST(top_ranks_each_window),
          UNIT_TEST(mistakes_are_refused))
