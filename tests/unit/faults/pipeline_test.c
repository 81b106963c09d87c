/* Fails each allocation that a pipeline makes while it is restored or runs. It must then fail, or give the same. */
#include "tests/unit/faults/support.h"
#include "tests/unit/flow/support.h"

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses): the linker's names
#define AT_RISK(name, parameters, arguments) \
    bool __real_##name parameters;           \
    bool __wrap_##name parameters;           \
    bool __wrap_##name parameters            \
    {                                        \
        fault_exempt(false);                 \
        bool ok = __real_##name arguments;   \
        fault_exempt(true);                  \
        return ok;                           \
    }

AT_RISK(pipeline_push,
        (struct pipeline * pipeline, uint32_t input, const struct batch *rows, uint32_t first, uint32_t end,
         struct error *error),
        (pipeline, input, rows, first, end, error))
AT_RISK(pipeline_advance, (struct pipeline * pipeline, uint32_t input, struct instant time, struct error *error),
        (pipeline, input, time, error))
AT_RISK(pipeline_restore, (struct pipeline * pipeline, struct text key, struct text value, struct error *error),
        (pipeline, key, value, error))
AT_RISK(pipeline_prepare_call, (struct pipeline * pipeline, struct model_call **call, struct error *error),
        (pipeline, call, error))
AT_RISK(pipeline_answer_call, (struct pipeline * pipeline, struct error *error), (pipeline, error))
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)

#define SCHEMA                                                                                                   \
    "CREATE STREAM p (ts TIMESTAMP, k TEXT, a INT[], b INT[], b_at INT[]);"                                      \
    "CREATE STREAM blocks (ts TIMESTAMP, block LONG, position LONG, last_packet_time TIMESTAMP, samples INT[]);" \
    "CREATE STREAM runs (ts TIMESTAMP, packet LONG, run LONG, runs LONG, channel TEXT, primary_block LONG,"      \
    "primary_index LONG, secondary_block LONG, secondary_index LONG, count LONG, step LONG, offsets INT[]);"     \
    "CREATE MODEL m AT 'exec:m' INPUT (k TEXT, n LONG) OUTPUT (k JSON, n LONG)"

#define GATHERED                                                                                              \
    "FROM p |> AGGREGATE max(k) AS x, stddev(a), median(length(k)), count(DISTINCT k), json_group_array(b), " \
    "sum(iif(k = 'k', 1e300, 1e-300)) GROUP BY k > 'k' WINDOW "

static const struct flow_case cases[] = {
    {"sessions", GATHERED "SESSION '10s' WITH (late = '1m', early = '1s', mode = 'retracting') |> INTO STREAM x",
     .script = "clock 1; p 0, 'k', '[1,2]'; p 15, 'j', '[3]'; @ 25; p 8, 'a'; @ 200"},
    {"sliding rows", GATHERED "ROWS 2 EVERY 1 |> INTO x", .script = "p 0, 'k', '[1,2]'; p 1, 'j', '[3]'; p 2, 'a'"},
    {"TOP", GATHERED "HOP '10s' EVERY '5s' WITH (late = '1m') |> TOP 1 BY x DESC |> INTO x",
     .script = "p 1, 'k', '[1,2]'; p 2, 'l'; @ 10; p 3, 'm'; @ 200"},
    {"CALL", "FROM p |> SPLIT a AS n |> CALL m AS one |> CALL m AS two |> JOIN LATEST p AS q |> INTO x",
     .script = "p 1, 'k', '[1,13,2]'; p 2, 'l', '[3]'; @ 20"},
    {"DEMUX", "FROM p |> DEMUX a INTO x BLOCK 6, b AT b_at INTO y BLOCK 4 BY k SYNC INTO z",
     .script = "p 1, 'k', '[1,2,3,4]', '[7,8,9]', '[0,1,3]'; p 2, 'k', '[5,6,7]', '[8]', '[0]'; p 3; @ 20"},
    {"MUX", "FROM runs |> MUX a AT i FROM blocks |> INTO x",
     .script = "runs 1, 0, 0, 1, 'a', 0, 0, NULL, NULL, 2, 1; blocks 1, 0, 0, 1, '[1,2,3]';"
               "runs 2, 1, 0, 1, 'a', 1, 0, NULL, NULL, 2, 1; @ 20"},
    {"SYNC",
     "FROM p |> WHERE k = 'l' |> SYNC p AS r WHERE k = 'r' ON a MARKER b AT b_at WITH (excess = 'pad') |> INTO x",
     .script = "p 1, 'l', '[0,1,2,3,4,5]', '[1,2]', '[1,4]'; p 1, 'r', '[11,12,14]', '[1,2]', '[0,2]'; @ 20"},
};

static void play(struct player *player, struct fixture *fixture, const struct flow_case *of, long failing)
{
    player_start(player, fixture, of->flow);
    fault_arm((struct fault){FAULT_ALLOCATION, failing, 1});
    player_play(player, of->script, PLAY_RESTARTING);
}

static void a_pipeline_fails_or_gives_the_same(void)
{
    struct fixture fixture;
    struct player wanted;
    struct player player;

    fault_exempt(true);
    fixture_open(&fixture, 1 << 26);
    fixture_allow_models(&fixture);
    EXPECT_TEXT(fixture_sql(&fixture, SCHEMA), "", "the schema");
    fixture_drain(&fixture);
    for (const struct flow_case *of = cases; of < cases + COUNT_OF(cases); of++) {
        play(&wanted, &fixture, of, LONG_MAX / 2);
        long count = fault_count();
        EXPECT(count > 0 && wanted.pipeline != NULL && wanted.targets[0] != NULL, "%s gives nothing", of->name);
        for (long failing = 1; failing <= count; failing++) {
            play(&player, &fixture, of, failing);
            EXPECT(player.pipeline ? strcmp(player_show(&player), player_show(&wanted)) == 0
                                   : player.error.code == ERROR_UNAVAILABLE,
                   "%s, allocation %ld: %s", of->name, failing, player.error.message);
            player_stop(&player);
        }
        player_stop(&wanted);
    }
    fault_heal();
    fixture_close(&fixture);
}

UNIT_MAIN(UNIT_TEST(a_pipeline_fails_or_gives_the_same))
