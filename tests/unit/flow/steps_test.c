/* The steps that take one row at a time. */
#include "tests/unit/flow/support.h"

#define SCHEMA                                                                                 \
    "CREATE STREAM a (ts TIMESTAMP, k TEXT COLLATE NOCASE, v LONG);"                           \
    "CREATE STREAM lists (ts TIMESTAMP, j TEXT); CREATE STREAM sound (ts TIMESTAMP, s INT[]);" \
    "CREATE STREAM timed (at TIMESTAMP, v LONG)"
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
        {"in SELECT", "FROM a |> SELECT lag(v) OVER () |> INTO x", "",
         "error at 'lag(v)': step 2 (SELECT): lag() with OVER cannot be used here..."},
    };

    FLOW_CHECK(SCHEMA, cases);
}

UNIT_MAIN(UNIT_TEST(columns_are_chosen_and_computed), UNIT_TEST(lag_gives_earlier_rows))
