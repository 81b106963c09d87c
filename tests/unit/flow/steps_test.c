/* The steps that take one row at a time. */
#include "tests/unit/flow/support.h"

#define SCHEMA                                                                                 \
    "CREATE STREAM a (ts TIMESTAMP, k TEXT COLLATE NOCASE, v LONG);"                           \
    "CREATE STREAM lists (ts TIMESTAMP, j TEXT); CREATE STREAM sound (ts TIMESTAMP, s INT[]);" \
    "CREATE STREAM timed (at TIMESTAMP, v LONG)"
#define PANES "FROM a |> AGGREGATE sum(v) AS n GROUP BY k WINDOW TUMBLE '10s' WITH (late = '1m')"
#define TWO "a 1, 'p', 10; a 2, 'q', 20"

static void columns_are_chosen_and_computed(void)
{
    static const struct flow_case cases[] = {
        {"the time stays, hidden", "FROM a |> SELECT v + 1 AS w, k |> INTO x", TWO, "x: 11,p,1; 21,q,2"},
        {"the time is selected", "FROM a |> SELECT v, ts AS t, ts u, TRUE |> INTO x", TWO, "x: 10,1,1,1; 20,2,2,1"},
        {"stars", "FROM a |> SELECT *, -v AS w |> SELECT a.*, w * 2 |> INTO x", "a 1, 'p', 10", "x: 1,p,10,-20"},
        {"a star with changes", "FROM a |> SELECT * EXCEPT (ts) REPLACE (v * 2 AS v) |> WHERE v > 20 |> INTO x", TWO,
         "x: q,40,2"},
        {"a hidden time reaches a stream", "FROM a |> SELECT v |> SELECT v |> INTO timed", TWO, "timed: 10,1; 20,2"},
        {"a collation stays", "FROM a |> SELECT k AS name |> WHERE name = 'Q' |> INTO x", TWO, "x: q,2"},
        {"EXTEND", "FROM a |> EXTEND v / 4.0 AS part, upper(k) big |> INTO x", "a 1, 'p', 10", "x: 1,p,10,2.5,P"},
        {"SET sees the old row", "FROM a |> SET v = k, k = v |> INTO x", "a 1, 'p', 10", "x: 1,10,p"},
        {"SET leaves the event time", "FROM a |> SET ts = datetime(ts, '+5 seconds') |> INTO x", "a 1, 'p', 10",
         "x: 6,p,10,1"},
        {"DROP", "FROM a |> DROP ts, K |> INTO x", TWO, "x: 10,1; 20,2"},
        {"RENAME swaps", "FROM a |> RENAME k AS v, v k, ts AS t |> SELECT t, k |> INTO x", TWO, "x: 1,10; 2,20"},
        {"a qualifier gives the original", "FROM a |> SET v = 0 |> DROP k |> EXTEND a.v AS w, a.k AS j |> INTO x",
         "a 1, 'p', 10", "x: 1,0,10,p"},
        {"a row that fails", "FROM a |> SELECT json(k) AS j |> INTO x", "a 1, 'p'; a 2, '[ 1 ]'",
         "x: [1],2 | dead: {\"ts\":\"1970-01-01 00:00:01\",\"k\":\"p\",\"v\":null}"},
        {"a pane's hidden key still replaces", PANES " |> SELECT n * 2 AS m |> INTO x", TWO "; @ 10; a 3, 'p', 1",
         "x: 22,0,p; 40,0,q"},
        {"a pane is withdrawn", PANES " |> EXTEND n > 10 AS big |> WHERE NOT big |> SELECT k, n |> INTO x",
         TWO "; @ 10; a 3, 'p', 1; a 4, 'q', -15", "x: q,5,0"},

        {"nothing to select", "FROM a |> SELECT |> INTO x", "", "error at 'SELECT': step 2 (SELECT): syntax error..."},
        {"a last comma", "FROM a |> SELECT k, |> INTO x", "", "error at ',': step 2 (SELECT): syntax error..."},
        {"DISTINCT", "FROM a |> SELECT DISTINCT k |> INTO x", "", "error at 'DISTINCT': step 2 (SELECT): DISTINCT..."},
        {"a stranger's star", "FROM a |> SELECT b.* |> INTO x", "",
         "error at 'b.*': step 2 (SELECT): no column here comes from b"},
        {"an unknown exception", "FROM a |> SELECT * EXCEPT (nope) |> INTO x", "",
         "error at 'nope)': step 2 (SELECT): no such column: nope"},
        {"a column that is gone", "FROM a |> SELECT k |> WHERE ts > 0 |> INTO x", "",
         "error at 'ts': step 3 (WHERE): no such column: ts..."},
        {"EXTEND by a name in use", "FROM a |> EXTEND 1 AS V |> INTO x", "",
         "error at '1': step 2 (EXTEND): there is a column \"v\" already (SET changes a column)"},
        {"SET of no column", "FROM a |> SET nope = 1 |> INTO x", "",
         "error at 'nope': step 2 (SET): no such column: nope"},
        {"SET twice", "FROM a |> SET v = 1, V = 2 |> INTO x", "", "error at 'V': step 2 (SET): it sets \"v\" twice"},
        {"SET to nothing", "FROM a |> SET v = |> INTO x", "", "error at '|>': step 2 (SET): syntax error..."},
        {"DROP of all", "FROM a |> DROP ts, k, v |> INTO x", "", "error at 'DROP': step 2 (DROP): it leaves no column"},
        {"DROP of no column", "FROM a |> DROP nope |> INTO x", "",
         "error at 'nope': step 2 (DROP): no such column: nope"},
        {"RENAME to a name in use", "FROM a |> RENAME k AS v |> INTO x", "",
         "error at 'v': step 2 (RENAME): there is a column \"v\" already..."},
        {"RENAME twice", "FROM a |> RENAME k AS i, K AS j |> INTO x", "",
         "error at 'K': step 2 (RENAME): it renames \"k\" twice"},
    };

    FLOW_CHECK(SCHEMA, cases);
}

#define FIVE "a 1, 'p', 1; a 2, 'q', 2; a 3, 'P', 4; a 0, 'p', 8; a 5, 'p', 16"

static void lag_gives_earlier_rows(void)
{
    static const struct flow_case cases[] = {
        {"by key, as rows come", "FROM a |> EXTEND v - lag(v) OVER (PARTITION BY k) AS d |> SELECT d |> INTO x", FIVE,
         "x: null,1; null,2; 3,3; 4,0; 8,5"},
        {"two at once",
         "FROM a |> EXTEND lag(v, 2, -v) OVER () AS b, lag(k) OVER (PARTITION BY k, v > 2) c |> DROP k, v |> INTO x",
         FIVE, "x: 1,-1,null; 2,-2,null; 3,1,null; 0,2,P; 5,4,p"},
        {"a NULL is no missing row", "FROM a |> EXTEND lag(v, 1, 7) OVER (PARTITION BY k) AS b |> DROP k |> INTO x",
         "a 1; a 2", "x: 1,null,7; 2,null,null"},
        {"a row that fails is skipped", "FROM a |> EXTEND lag(json(k)) OVER () AS b |> SELECT b |> INTO x",
         "a 1, '1'; a 2, 'no'; a 3, '3'", "x: null,1; 1,3 | dead: {\"ts\":\"1970-01-01 00:00:02\"..."},

        {"no OVER", "FROM a |> EXTEND lag(v) |> INTO x", "", "error at 'lag(v)': step 2 (EXTEND): syntax error..."},
        {"a named window", "FROM a |> EXTEND lag(v) OVER w AS b |> INTO x", "",
         "error at 'lag(v)': step 2 (EXTEND): syntax error..."},
        {"ORDER BY", "FROM a |> EXTEND lag(v) OVER (ORDER BY ts) |> INTO x", "",
         "error at 'ORDER': step 2 (EXTEND): lag() takes rows as they come..."},
        {"no distance", "FROM a |> EXTEND lag(v, 0) OVER () |> INTO x", "",
         "error at '0)': step 2 (EXTEND): expected a whole number from 1 to 100000"},
        {"one in another", "FROM a |> EXTEND lag(lag(v) OVER ()) OVER () |> INTO x", "",
         "error at 'lag(v)': step 2 (EXTEND): lag() with OVER cannot be used here..."},
        {"over panes", PANES " |> EXTEND lag(n) OVER () AS b |> INTO x", "",
         "error at 'lag(n)': step 3 (EXTEND): its rows are panes that replace each other..."},
        {"in SELECT", "FROM a |> SELECT lag(v) OVER () |> INTO x", "",
         "error at 'lag(v)': step 2 (SELECT): lag() with OVER cannot be used here..."},
    };

    FLOW_CHECK(SCHEMA, cases);
}

#define REORDER "FROM a |> REORDER |> SELECT v |> INTO x"
#define ONCE "FROM a |> DEDUPLICATE BY k WITHIN '10s' |> SELECT v |> INTO x"

static void rows_are_sorted_and_repeats_dropped(void)
{
    static const struct flow_case cases[] = {
        {"by time, then arrival", REORDER, "a 3, 'p', 1; a 1, 'z', 2; a 1, 'b', 3; a 9, 'p', 4; @ 2; a 2, 'p', 5; @ 3",
         "x: 2,1; 3,1; 5,2; 1,3"},
        {"a row at the watermark need not wait", REORDER, "@ 2; a 3, 'p', 1; a 2, 'p', 2", "x: 2,2"},
        {"a late row", REORDER, "@ 2; a 1.5, 'p', 1; @ 9",
         "dead: {\"ts\":\"1970-01-01 00:00:01.5\",\"k\":\"p\",\"v\":1}"},
        {"lag in order", "FROM a |> REORDER |> EXTEND lag(v) OVER () AS b |> SELECT b |> INTO x",
         "a 2, 'p', 2; a 1, 'p', 1; @ 5", "x: null,1; 1,2"},
        {"words after REORDER", "FROM a |> REORDER BY ts |> INTO x", "", "error at 'BY': step 2 (REORDER): near..."},

        {"a repeat does not prolong it", ONCE,
         "a 5, 'p', 1; a 6, 'q', 2; a 9, 'P', 3; @ 15; a 15, 'p', 4; a 15.000000001, 'p', 5",
         "x: 1,5; 2,6; 5,15.000000001"},
        {"in any order", ONCE, "a 95, 'p', 1; a 5, 'p', 2; a 85, 'p', 3; a -5, 'p', 4; a -6, 'p', 5; a -16, 'p', 6",
         "x: 1,95; 2,5; 5,-6"},
        {"it forgets, and lets a late row by", ONCE, "a 5, 'p', 1; @ 16; a 5, 'p', 2", "x: 1,5; 2,5"},
        {"several keys, with NULLs", "FROM a |> DEDUPLICATE BY k, v % 2 WITHIN '1m' |> SELECT v |> INTO x",
         "a 1, NULL, 1; a 2, NULL, 2; a 3, NULL, 3", "x: 1,1; 2,2"},
        {"at one time only", "FROM a |> DEDUPLICATE BY k WITHIN '0s' |> SELECT v |> INTO x",
         "a 1, 'p', 1; a 1, 'p', 2; a 1.000001, 'p', 3", "x: 1,1; 3,1.000001"},
        {"no WITHIN", "FROM a |> DEDUPLICATE BY k |> INTO x", "",
         "error at 'k': step 2 (DEDUPLICATE): it must say how long..."},
        {"no key", "FROM a |> DEDUPLICATE BY WITHIN '1s' |> INTO x", "",
         "error at 'WITHIN': step 2 (DEDUPLICATE): syntax error..."},
    };

    FLOW_CHECK(SCHEMA, cases);
}

#define ELEMENTS "FROM lists |> SPLIT j AS e |> SELECT e, typeof(e) |> INTO x"

static void arrays_are_split(void)
{
    static const struct flow_case cases[] = {
        {"every kind", ELEMENTS, "lists 1, '[1, 2.5, \"a\\u0041\", true, null, [3], {\"b\":4}]'",
         "x: 1,integer,1; 2.5,real,1; aA,text,1; 1,integer,1; null,null,1; [3],text,1; {\"b\":4},text,1"},
        {"nothing", ELEMENTS, "lists 1, '[]'; lists 2, NULL", ""},
        {"no array", ELEMENTS, "lists 1, '[1'; lists 2, '{}'; lists 3, '[7]'",
         "x: 7,integer,3 | dead: {\"ts\":\"1970-01-01 00:00:01\",\"j\":\"[1\"}; "
         "{\"ts\":\"1970-01-01 00:00:02\",\"j\":\"{}\"}"},
        {"other columns repeat", "FROM lists |> SPLIT j -> 'n' AS e |> INTO x", "lists 1, '{\"n\":[1,2]}'",
         "x: 1,{\"n\":[1,2]},1; 1,{\"n\":[1,2]},2"},
        {"in place of the array", "FROM lists |> SPLIT j AS j |> INTO x", "lists 1, '[1,2]'", "x: 1,1; 1,2"},
        {"samples", "FROM sound |> SPLIT s AS e |> INTO x", "sound 1, '[-2147483648, 7]'", "x: 1,-2147483648; 1,7"},
        {"too much to repeat",
         "FROM a |> SET k = '[' || replace(hex(zeroblob(v)), '00', '0,') || '0]' |> SPLIT k AS e |> SELECT e |> INTO x",
         "a 1, '', 0; a 2, '', 6000", "x: 0,1 | dead: {\"ts\":\"1970-01-01 00:00:02\"..."},
        {"too many", "FROM a |> SPLIT zeroblob(v) AS e |> SELECT e |> INTO x", "a 1, '', 4; a 2, '', 4000004",
         "x: 0,1 | dead: {\"ts\":\"1970-01-01 00:00:02\"..."},
        {"no name", "FROM lists |> SPLIT j |> INTO x", "", "error at 'j': step 2 (SPLIT): syntax error..."},
        {"a number", "FROM a |> SPLIT v AS e |> INTO x", "",
         "error at 'v': step 2 (SPLIT): it needs a JSON array or an INT[], not LONG"},
    };

    FLOW_CHECK(SCHEMA, cases);
}

static void a_sample_is_fair_and_repeats(void)
{
    static const struct flow_case cases[] = {
        {"all", "FROM a |> SAMPLE 1 |> SELECT v |> INTO x", TWO, "x: 10,1; 20,2"},
        {"none", "FROM a |> SAMPLE 0 |> INTO x", TWO, ""},
        {"a percentage", "FROM a |> SAMPLE 10 |> INTO x", "", "error at '10': step 2 (SAMPLE): expected a fraction..."},
    };
    struct buffer script = {0};
    struct fixture fixture;
    struct player players[2];

    FLOW_CHECK(SCHEMA, cases);
    fixture_open(&fixture, 1 << 26);
    EXPECT_TEXT(fixture_sql(&fixture, SCHEMA), "", "the schema");
    for (int i = 0; i < 2; i++)
        player_start(&players[i], &fixture, "FROM a |> SAMPLE 0.5 |> SAMPLE 0.2 |> INTO x");
    for (int part = 0; part < 10; part++) {
        buffer_clear(&script);
        for (int row = 0; row < 1000; row++)
            buffer_printf(&script, "a %d, 'p', %d;", part, row);
        player_play(&players[0], buffer_string(&script), PLAY_WHOLE);
        player_play(&players[1], buffer_string(&script), PLAY_BY_ROW);
        player_restart(&players[1]);
    }
    uint32_t kept = players[0].targets[0]->row_count;
    EXPECT(kept > 900 && kept < 1100, "%u of 10,000 rows", kept);
    EXPECT_TEXT(player_show(&players[1]), player_show(&players[0]), "after restarts");
    player_stop(&players[0]);
    player_stop(&players[1]);
    buffer_free(&script);
    fixture_close(&fixture);
}

UNIT_MAIN(UNIT_TEST(columns_are_chosen_and_computed), UNIT_TEST(lag_gives_earlier_rows),
          UNIT_TEST(rows_are_sorted_and_repeats_dropped), UNIT_TEST(arrays_are_split),
          UNIT_TEST(a_sample_is_fair_and_repeats))
