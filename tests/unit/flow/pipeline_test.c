/* FROM, WHERE, INTO and ROUTE, and what all steps share. */
#include "tests/unit/flow/support.h"

#define SCHEMA                                                                                                      \
    "CREATE STREAM a (ts TIMESTAMP, k TEXT COLLATE NOCASE, v LONG); CREATE STREAM b (v DOUBLE, at TIMESTAMP, note " \
    "TEXT);"                                                                                                        \
    "CREATE STREAM words (ts TIMESTAMP, v TEXT); CREATE STREAM narrow (seen TIMESTAMP, k TEXT, v DOUBLE);"          \
    "CREATE TABLE latest (k TEXT PRIMARY KEY, v); CREATE TABLE whole (v INTEGER, at, note);"                        \
    "CREATE TABLE needy (k, v, id TEXT PRIMARY KEY); CREATE VIEW seen AS SELECT 1"

static void rows_reach_their_targets(void)
{
    static const struct flow_case cases[] = {
        {"a copy", "FROM a |> INTO x, y", "a 1, 'p', 1; a 2, NULL, 2", "x: 1,p,1; 2,null,2 | y: 1,p,1; 2,null,2"},
        {"a union by name", "FROM a, b |> INTO x", "a 1, 'p', 1; b 2.5, 2, 'n'", "x: 1,p,1.0,null; 2,null,2.5,n"},
        {"a filter", "FROM a AS s |> WHERE s.v > '1' AND k = 'P' |> INTO x", "a 1, 'p', 1; a 2, 'p', 2; a 3, 'q', 3",
         "x: 2,p,2"},
        {"a time is normalised", "FROM a |> WHERE ts >= '1970-01-01T01:00:02+01:00' |> INTO x", "a 1; a 2",
         "x: 2,null,null"},
        {"the clock is the flow's", "FROM a |> WHERE unixepoch() = v |> INTO x",
         "clock 7; a 1, 'p', 7; clock 8; a 2, 'q', 7", "x: 1,p,7"},
        {"a row that fails", "FROM a |> WHERE json(k) = '1' |> INTO x", "a 1, '1'; a 2, 'no'; a 3, '1'",
         "x: 1,1,null; 3,1,null | dead: {\"ts\":\"1970-01-01 00:00:02\",\"k\":\"no\",\"v\":null}"},
        {"a stream gets the time under its own name", "FROM a |> INTO narrow", "a 1, 'p', 1", "narrow: p,1,1"},
        {"a table is upserted", "FROM a |> INTO latest", "a 1, 'p', 1; a 2, 'q', 2; a 3, 'p', 3", "latest: p,3; q,2"},
        {"the first route that holds", "FROM a |> ROUTE WHEN v > 2 INTO x, y WHEN v > 1 INTO y ELSE INTO STREAM z",
         "a 1, 'p', 1; a 2, 'p', 2; a 3, 'p', 3; a 4", "x: 3,p,3 | y: 2,p,2; 3,p,3 | z: 1,p,1; 4,null,null"},
        {"a later route is not evaluated", "FROM a |> ROUTE WHEN v = 1 INTO x WHEN json(k) INTO y",
         "a 1, 'no', 1; a 2, '0'", "x: 1,no,1"},
    };

    FLOW_CHECK(SCHEMA, cases);
}

static void errors_point_at_the_step(void)
{
    static const struct flow_case cases[] = {
        {"no FROM", "WHERE 1 |> INTO x", "", "error at 'WHERE': step 1 (WHERE): a flow starts with FROM..."},
        {"no target", "FROM a |> WHERE 1", "", "error at 'WHERE': step 2 (WHERE): the flow has no target..."},
        {"after the end", "FROM a |> INTO x |> INTO y", "", "error at 'INTO': step 2 (INTO): it ends the flow..."},
        {"an empty step", "FROM a |> |> INTO x", "", "error at '|>': syntax error: expected a step after |>"},
        {"a misspelt step", "FROM a |> WHRE 1 |> INTO x", "",
         "error at 'WHRE': step 2: there is no step \"WHRE\" (did you mean WHERE?)"},
        {"a misspelt stream", "FROM wordz |> INTO x", "",
         "error at 'wordz': step 1 (FROM): no such table: wordz (did you mean \"words\"?)"},
        {"a table", "FROM latest |> INTO x", "", "error at 'latest': step 1 (FROM): \"latest\" is no stream..."},
        {"types that differ", "FROM a, words |> INTO x", "",
         "error at 'words': step 1 (FROM): \"v\" is LONG in one stream and TEXT in another"},
        {"a misspelt column", "FROM b |> WHERE nite = 1 |> INTO x", "",
         "error at 'nite': step 2 (WHERE): no such column: nite (did you mean \"note\"?)"},
        {"an unknown function", "FROM a |> WHERE nope(v) |> INTO x", "",
         "error at 'nope(v)': step 2 (WHERE): no such function: nope"},
        {"half an expression", "FROM a |> WHERE v > |> INTO x", "", "error at 'v': step 2 (WHERE): syntax error..."},
        {"an aggregate", "FROM a |> WHERE max(v) |> INTO x", "",
         "error at 'max(v)': step 2 (WHERE): max() cannot be used here..."},
        {"a subquery", "FROM a |> WHERE v IN (SELECT v FROM latest) |> INTO x", "",
         "error at 'v': step 2 (WHERE): a flow's expression cannot read a table..."},
        {"a parameter", "FROM a |> WHERE v = ? |> INTO x", "",
         "error at '?': step 2 (WHERE): a flow cannot have parameters"},
        {"a column that the target lacks", "FROM b |> INTO latest", "",
         "error at 'latest': step 2 (INTO): \"latest\" has no column \"note\"..."},
        {"a type that does not fit", "FROM b |> INTO whole", "",
         "error at 'whole': step 2 (INTO): \"v\" is DOUBLE, which does not fit the LONG..."},
        {"a key without a value", "FROM a |> INTO needy", "",
         "error at 'needy': step 2 (INTO): \"needy\" needs a value for \"id\""},
        {"a view", "FROM a |> INTO seen", "", "error at 'seen': step 2 (INTO): \"seen\" is no stream or plain table"},
        {"a target twice", "FROM a |> INTO x, X", "", "error at 'X': step 2 (INTO): it names \"x\" twice"},
        {"a target twice in a later route", "FROM a |> ROUTE WHEN v = 1 INTO x ELSE INTO x, X", "",
         "error at 'X': step 2 (ROUTE): it names \"x\" twice"},
        {"a name of the server's", "FROM a |> INTO weir_x", "",
         "error at 'weir_x': step 2 (INTO): \"weir_x\" cannot be made..."},
    };

    FLOW_CHECK(SCHEMA, cases);
}

static void a_late_row_reaches_a_stream_after_the_watermark(void)
{
    struct fixture fixture;
    struct player player;

    fixture_open(&fixture, 1 << 26);
    EXPECT_TEXT(fixture_sql(&fixture, SCHEMA), "", "the schema");
    for (enum play_mode mode = PLAY_WHOLE; mode < PLAY_MODE_COUNT; mode++) {
        player_start(&player, &fixture, "FROM a, narrow |> INTO x");
        player_play(&player, "a 1; @a 9; a 2; @narrow 5; a 6; a 3; @ 7; a 8", mode);
        EXPECT(player.late_rows[0] == 1 && player.watermarks[0].seconds == 7, "mode %d: %zu late", mode,
               player.late_rows[0]);
        player_stop(&player);
    }
    fixture_close(&fixture);
}

UNIT_MAIN(UNIT_TEST(rows_reach_their_targets), UNIT_TEST(errors_point_at_the_step),
          UNIT_TEST(a_late_row_reaches_a_stream_after_the_watermark))
