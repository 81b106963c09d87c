/* CALL gives the same whether each row is answered at once, or all of them at the end. */
#include "tests/unit/flow/support.h"

#define SCHEMA                                                                                       \
    "CREATE STREAM a (ts TIMESTAMP, k TEXT, v LONG); CREATE STREAM b (ts TIMESTAMP, k TEXT, w ANY);" \
    "CREATE MODEL m AT 'exec:m' INPUT (v LONG) OUTPUT (v LONG) WITH (batch_rows = 2)"
#define CALLED "FROM a |> CALL m AS m |> "

static void later_steps_see_all_in_the_order_that_it_came(void)
{
    static const struct flow_case cases[] = {
        {"rows keep their order", CALLED "INTO x", "a 3, 'p', 1; a 1, 'q'; a 2, 'r', 3",
         "x: 3,p,1,1; 1,q,null,null; 2,r,3,3"},
        {"watermarks", CALLED "AGGREGATE sum(m_v) AS n WINDOW TUMBLE '10s' |> SELECT n |> INTO x",
         "a 1, '', 1; a 2, '', 2; a 3, '', 4; @ 10; a 4, '', 8; a 11, '', 16; @ 20",
         "x: 7,0; 16,10 | dead: {\"ts\":\"1970-01-01 00:00:04..."},
        {"the clock, through two models",
         CALLED "CALL m AS n |> AGGREGATE sum(n_v) AS n WINDOW TUMBLE '10s' WITH (clock = 'arrival') |> INTO x",
         "clock 101; a 1, '', 1; a 2, '', 2; a 2, '', 4; clock 110; a 3, '', 8; clock 125; a 3, '', 16",
         "x: 100,110,7; 110,120,8"},
        {"a joined stream", CALLED "JOIN LATEST b |> SELECT m_v, w |> INTO x",
         "b 1, '', 10; a 2, '', 1; b 3, '', 20; a 4, '', 2", "x: 1,10,2; 1,20,3; 2,20,4"},
        {"its watermark", CALLED "LEFT JOIN b USING (k) WITHIN '1s' |> SELECT m_v, w |> INTO x",
         "a 1, 'p', 1; b 2, 'p', 10; a 3, 'q', 2; @ 20", "x: 1,10,1; 2,null,3"},
        {"panes that replace each other",
         "FROM a |> AGGREGATE sum(v) AS v WINDOW TUMBLE '10s' WITH (late = '1m') |> CALL m AS m |> WHERE m_v < 3"
         " |> SELECT m_v |> INTO x",
         "a 1, '', 1; a 11, '', 1; @ 20; a 2, '', 5; a 12, '', 1", "x: 2,10"},
        {"a refused row", CALLED "SELECT m_v |> INTO x", "a 1, '', 1; a 2, '', 13; a 3, '', 3",
         "x: 1,1; 3,3 | dead: {\"ts\":\"1970-01-01 00:00:02..."},
        {"an input that does not fit", "FROM b |> RENAME w AS v |> CALL m AS m |> SELECT m_v |> INTO x",
         "b 1, '', 'one'; b 2, '', '2'", "x: 2,2 | dead: {\"ts\":\"1970-01-01 00:00:01..."},
    };

    FLOW_CHECK(SCHEMA, cases);
}

UNIT_MAIN(UNIT_TEST(later_steps_see_all_in_the_order_that_it_came))
