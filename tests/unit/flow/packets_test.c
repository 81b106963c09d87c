/* DEMUX, MUX, SYNC and the functions on INT[] values, case by case; then random round trips. */
#include "base/random.h"
#include "base/samples.h"
#include "tests/unit/flow/support.h"

#define BLOCKS "(ts TIMESTAMP, block LONG, position LONG, last_packet_time TIMESTAMP, samples INT[]);"
#define KEYED_BLOCKS "(ts TIMESTAMP, k TEXT, block LONG, position LONG, last_packet_time TIMESTAMP, samples INT[]);"
#define RUNS                                                                                                        \
    "packet LONG, run LONG, runs LONG, channel TEXT, primary_block LONG, primary_index LONG, secondary_block LONG," \
    "secondary_index LONG, count LONG, step LONG, offsets INT[]"
#define SCHEMA                                                                                                         \
    "CREATE STREAM p (ts TIMESTAMP, a INT[], b INT[], b_at INT[]); CREATE STREAM q (ts TIMESTAMP, k TEXT, a INT[], n " \
    "LONG);"                                                                                                           \
    "CREATE STREAM ab " BLOCKS "CREATE STREAM bb " BLOCKS "CREATE STREAM s (ts TIMESTAMP, " RUNS ");"                  \
    "CREATE STREAM l (ts TIMESTAMP, a INT[], m INT[], m_at INT[], b INT[]);"                                           \
    "CREATE STREAM r (ts TIMESTAMP, a INT[], m INT[], m_at INT[], b INT[]); CREATE TABLE t (n);"                       \
    "CREATE STREAM whole (ts TIMESTAMP, k TEXT, n LONG, a INT[], b INT[], b_at INT[], c INT[]);"                       \
    "CREATE STREAM wa " KEYED_BLOCKS "CREATE STREAM wb " KEYED_BLOCKS "CREATE STREAM wc " KEYED_BLOCKS                 \
    "CREATE STREAM ws (ts TIMESTAMP, k TEXT, " RUNS ", n LONG)"

#define SPLIT "FROM p |> DEMUX a INTO x BLOCK 3, b AT b_at INTO y BLOCK 2 SYNC INTO z"

static void demux_cuts_blocks(void)
{
    static const struct flow_case cases[] = {
        {"across packets", SPLIT, "p 1, '[1,2,3,4]', '[7]', '[1]'; p 2, '[5,6]', '[8,9]', '[0,1]'",
         "x: 1,0,0,1,[1,2,3]; 1,1,3,2,[4,5,6] | y: 1,0,0,2,[7,8] | z: 1,0,0,3,a,0,0,null,null,3,1,null; "
         "1,0,1,3,a,1,0,null,null,1,1,null; 1,0,2,3,b,0,1,0,0,1,1,null; 2,1,0,3,a,1,1,null,null,2,1,null; "
         "2,1,1,3,b,1,1,0,1,1,1,null; 2,1,2,3,b,1,2,1,0,1,1,null"},
        {"uneven indexes, and a primary that is not kept", "FROM p |> DEMUX a, b AT b_at INTO y SYNC INTO z",
         "p 1, '[0,0,0,0,0]', '[7,8,9]', '[1,2,4]'",
         "y: 1,0,0,1,[7,8,9] | z: 1,0,0,2,a,0,0,null,null,5,1,null; 1,0,1,2,b,0,1,0,0,3,null,[0,1,3]"},
        {"evenly spaced", "FROM p |> DEMUX a, b INTO y SYNC INTO z", "p 1, '[0,0,0,0,0,0]', '[7,8]'",
         "y: 1,0,0,1,[7,8] | z: 1,0,0,2,a,0,0,null,null,6,1,null; 1,0,1,2,b,0,0,0,0,2,3,null"},
        {"times from the rate", "FROM p |> DEMUX a INTO x BLOCK 2, b AT b_at INTO y BLOCK 1 WITH (rate = 4)",
         "p 1, '[1,2,3,4]', '[7]', '[3]'", "x: 1,0,0,1,[1,2]; 1.5,1,2,1,[3,4] | y: 1.75,0,0,1,[7]"},
        {"boards", "FROM q |> DEMUX a INTO x BLOCK 2 BY k", "q 1, 'p', '[1]'; q 2, NULL, '[5,6]'; q 3, 'p', '[2]'",
         "x: 2,null,0,0,2,[5,6]; 1,p,0,0,3,[1,2]"},
        {"a packet's other columns", "FROM q |> DEMUX a INTO x BLOCK 1 BY k SYNC INTO z", "q 1, 'p', '[1,2]', 42",
         "x: 1,p,0,0,1,[1]; 1,p,1,1,1,[2] | z: 1,p,0,0,2,a,0,0,null,null,1,1,null,42; "
         "1,p,0,1,2,a,1,0,null,null,1,1,null,null"},
        {"not flushed yet", "FROM p |> DEMUX a INTO x BLOCK 9", "p 1, '[1]'; @ 10.9", ""},
        {"flushed by the watermark", "FROM p |> DEMUX a INTO x BLOCK 9", "p 1, '[1]'; p 5, '[2]'; @ 11",
         "x: 1,0,0,5,[1,2]"},
        {"flushed by a packet", "FROM p |> DEMUX a INTO x BLOCK 2 WITH (flush = '1s')", "p 1, '[1]'; p 2, '[2,3]'",
         "x: 1,0,0,1,[1]; 2,1,1,2,[2,3]"},
    };

    FLOW_CHECK(SCHEMA, cases);
}

static void bad_rows_are_dead_letters_with_reasons(void)
{
    static const struct flow_case cases[] = {
        {"no primary", SPLIT, "p 1, NULL, '[]', '[]'", "\"a\" is NULL"},
        {"an empty primary", SPLIT, "p 1, '[]', '[]', '[]'", "the primary channel \"a\" has no samples"},
        {"no indexes", SPLIT, "p 1, '[1]', '[1]'", "\"b_at\" is NULL"},
        {"too fast", SPLIT, "p 1, '[1]', '[1,2]', '[0,1]'", "\"b\" has more samples than the primary"},
        {"lengths", SPLIT, "p 1, '[1,2]', '[1]', '[0,1]'", "\"b_at\" has 2 indexes for 1 samples"},
        {"past the end", SPLIT, "p 1, '[1,2]', '[1]', '[2]'", "the index 2, outside 0 to 1"},
        {"negative", SPLIT, "p 1, '[1,2]', '[1]', '[-1]'", "the index -1, outside"},
        {"a repeated index", SPLIT, "p 1, '[1,2]', '[1,1]', '[1,1]'", "must rise, and has 1 after 1"},
        {"late", SPLIT, "@ 5; p 1, '[1]', '[]', '[]'", "the row is late"},
        {"a lost block", "FROM s |> MUX a FROM ab |> INTO x", "s 1, 0, 0, 1, 'a', 0, 0, NULL, NULL, 1, 1; @ 11",
         "block 0 of \"a\" did not come"},
        {"a lost run", "FROM s |> MUX a FROM ab |> INTO x", "s 1, 0, 1, 2, 'a', 0, 0, NULL, NULL, 1, 1; @ 11",
         "run 0 of its packet did not come"},
        {"a short block", "FROM s |> MUX a FROM ab |> INTO x",
         "s 1, 0, 0, 1, 'a', 0, 1, NULL, NULL, 2, 1; ab 1, 0, 0, 1, '[1,2]'", "do not fit block 0"},
        {"a block without runs", "FROM s |> MUX a FROM ab |> INTO x", "ab 1, 0, 0, 1, '[1,2]'; @ 11",
         "no place for 2 of the block's samples"},
        {"a block twice", "FROM s |> MUX a FROM ab |> INTO x", "ab 1, 0, 0, 1, '[1]'; ab 1, 0, 0, 1, '[1]'",
         "that block has come already"},
        {"an empty run", "FROM s |> MUX a FROM ab |> INTO x", "s 1", "not one that DEMUX writes"},
        {"a late block", "FROM s |> MUX a FROM ab |> INTO x", "@ 11; ab 1, 0, 0, 1, '[1]'", "the row is late"},
        {"the other board's packet", "FROM l |> SYNC r ON a MARKER m AT m_at |> INTO x", "r 1, '[1]', '[1]', '[1]'",
         "the index 1, outside"},
    };
    struct fixture fixture;
    struct player player;

    fixture_open(&fixture, 1 << 26);
    EXPECT_TEXT(fixture_sql(&fixture, SCHEMA), "", "the schema");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        player_start(&player, &fixture, cases[i].flow);
        player_play(&player, cases[i].script, PLAY_RESTARTING);
        EXPECT_TEXT(player_show(&player), "dead: {...", cases[i].name);
        EXPECT(strstr(buffer_string(&player.reasons), cases[i].wanted), "%s: %s", cases[i].name, player.reasons.bytes);
        player_stop(&player);
    }
    player_start(&player, &fixture, SPLIT);
    player_play(&player, "p 1, '[1,2,3]', '[7]', '[1]'; @ 5", PLAY_RESTARTING);
    EXPECT(player.watermarks[0].seconds == 5 && player.watermarks[1].seconds == 1 && player.watermarks[2].seconds == 5,
           "an open block holds back its own stream alone");
    player_stop(&player);
    fixture_close(&fixture);
}

#define RUN_0 "s 1, 0, 0, 2, 'a', 0, 0, NULL, NULL, 2, 1; s 1, 0, 1, 2, 'b', 0, 1, 0, 0, 1, 1;"
#define RUN_1 "s 2, 1, 0, 1, 'a', 0, 2, NULL, NULL, 1, 1;"
#define A_BLOCK "ab 1, 0, 0, 2, '[1,2,3]';"
#define MERGE "FROM s |> MUX a FROM ab, b AT b_at FROM bb |> INTO x"

static void mux_waits_for_whole_packets(void)
{
    static const struct flow_case cases[] = {
        {"a whole packet waits for the one before", MERGE, RUN_0 RUN_1 A_BLOCK, ""},
        {"then both go", MERGE, RUN_1 A_BLOCK RUN_0 "bb 1, 0, 0, 1, '[7]'", "x: 1,[1,2],[7],[1]; 2,[3],[],[]"},
        {"some of the channels", "FROM s |> MUX b AT i FROM bb |> INTO x", RUN_0 "bb 1, 0, 0, 1, '[7]'",
         "x: 1,[7],[1]"},
        {"past a lost block", MERGE, RUN_0 RUN_1 A_BLOCK "@ 11",
         "x: 2,[3],[],[] | dead: {\"ts\":\"1970-01-01 00:00:01..."},
        {"starting in the middle", MERGE, RUN_1 A_BLOCK "@ 12", "x: 2,[3],[],[] | dead: {\"ts\"..."},
    };

    FLOW_CHECK(SCHEMA, cases);
}

#define ALIGN(options) "FROM l |> SYNC r ON a MARKER m AT m_at WITH (" options ") |> INTO x"
/* From marker 1 to marker 2, l has three samples and r has two. */
#define LONGER(l, r) l " 1, '[0,1,2,3,4]', '[1,2]', '[1,4]';" r " 1, '[11,12,14]', '[1,2]', '[0,2]'"

static void sync_aligns_segments(void)
{
    static const struct flow_case cases[] = {
        {"drop the first's", ALIGN("excess = 'drop'"), LONGER("l", "r"),
         "x: 1,0,0,[1,2],[1],[0],[11,12],[1],[0]; 1,1,0,[4],[2],[0],[14],[2],[0]"},
        {"drop the second's", ALIGN("rate = 10"), LONGER("r", "l"),
         "x: 1,0,0,[11,12],[1],[0],[1,2],[1],[0]; 1.2,1,0,[14],[2],[0],[4],[2],[0]"},
        {"pad the second", ALIGN("excess = 'pad', fill = -1"), LONGER("l", "r"),
         "x: 1,0,0,[1,2],[1],[0],[11,12],[1],[0]; 1,0,2,[3],[],[],[-1],[],[]; 1,1,0,[4],[2],[0],[14],[2],[0] | "
         "dead: {\"ts\":\"1970-01-01 00:00:01\",\"a\":[0],\"m\":[],\"m_at\":[]}"},
        {"pad the first", ALIGN("excess = 'pad'"), LONGER("r", "l"),
         "x: 1,0,0,[11,12],[1],[0],[1,2],[1],[0]; 1,0,1,[0],[],[],[3],[],[]; 1,1,0,[14]..."},
        {"dead letters", ALIGN("excess = 'dead_letters'"), LONGER("r", "l"),
         "x: 1,0,0,[11,12],[1],[0],[1,2],[1],[0]; 1,1,0,[14],[2],[0],[4],[2],[0] | "
         "dead: {\"ts\":\"1970-01-01 00:00:01\",\"r_a\":[0],\"r_m\":[],\"r_m_at\":[]}; "
         "{\"ts\":\"1970-01-01 00:00:01\",\"r_a\":[3],\"r_m\":[],\"r_m_at\":[]}"},
        {"a missed marker with a number", ALIGN(""),
         "l 1, '[1,2,3,4]', '[1,2,3]', '[0,1,3]'; r 1, '[11,12,14]', '[1,3]', '[0,2]'; @ 2",
         "x: 1,0,0,[1,2],[1,2],[0,1],[11,12],[1],[0]; 1,1,0,[4],[3],[0],[14],[3],[0]"},
        {"a missed marker without one", ALIGN(""),
         "l 1, '[1]', '[1]', '[0]'; l 2, '[2]', '[1]', '[0]'; l 3, '[3]', '[1]', '[0]'; r 1, '[11,12]', '[1]', '[0]';"
         "r 3, '[13]', '[1]', '[0]'",
         "x: 1,0,0,[1],[1],[0],[11],[1],[0]; 2,0,0,[2],[1],[0],[12],[],[]; 3,1,0,[3],[1],[0],[13],[1],[0]"},
        {"a marker waits", ALIGN(""), "l 1, '[1,2]', '[1,2]', '[0,1]'; r 1, '[11,12]', '[1]', '[0]'; @ 1.4", ""},
        {"until it is known to be missed", ALIGN(""),
         "l 1, '[1,2]', '[1,2]', '[0,1]'; r 1, '[11,12]', '[1]', '[0]'; @ 1.5",
         "x: 1,0,0,[1,2],[1,2],[0,1],[11,12],[1],[0]"},
        {"a board that stops and comes back", ALIGN(""),
         "l 1, '[1]', '[1]', '[0]'; r 1, '[11]', '[1]', '[0]'; l 2, '[2]', '[]', '[]'; @ 12; l 20, '[3,4]', '[2]', "
         "'[1]';"
         "r 20, '[14]', '[2]', '[0]'",
         "x: 1,0,0,[1],[1],[0],[11],[1],[0]; 20,1,0,[4],[2],[0],[14],[2],[0] | "
         "dead: {\"ts\":\"1970-01-01 00:00:02\",\"a\":[2],\"m\":[],\"m_at\":[]}"},
        {"likewise before the watermark knows", ALIGN(""),
         "l 1, '[1]', '[1]', '[0]'; r 1, '[11]', '[1]', '[0]'; l 2, '[2]', '[]', '[]'; r 20, '[13]', '[]', '[]'",
         "x: 1,0,0,[1],[1],[0],[11],[1],[0] | dead: {\"ts\":\"1970-01-01 00:00:02\",\"a\":[2],\"m\":[],\"m_at\":[]}"},
        {"other channels, across packets",
         "FROM l |> SYNC r AS o WHERE b NOT NULL ON a MARKER m AT m_at AND a, b MARKER m AT m_at |> INTO x",
         "r 1, '[9]'; r 1, '[10,11,12,13]', '[1]', '[1]', '[7,8]'; r 1.2, '[14,15]', '[]', '[]', '[9]';"
         "l 1, '[1,2,3,4]', '[1]', '[0]'",
         "x: 1,0,0,[1,2,3,4],[1],[0],[11,12,13,14],[8,9],[1,3],[1],[0]"},
    };

    FLOW_CHECK(SCHEMA, cases);
}

static void errors_point_at_the_place(void)
{
    static const struct flow_case cases[] = {
        {"no such channel", "FROM p |> DEMUX nope INTO x", "",
         "error at 'nope': step 2 (DEMUX): no such column: nope..."},
        {"no array", "FROM q |> DEMUX n INTO x", "", "error at 'n': step 2 (DEMUX): \"n\" is LONG, not INT[]..."},
        {"twice", "FROM p |> DEMUX a INTO x, a INTO y", "", "error at 'a': step 2 (DEMUX): it names the channel..."},
        {"the primary's indexes", "FROM p |> DEMUX b AT b_at INTO x", "",
         "error at 'AT': step 2 (DEMUX): the first..."},
        {"nowhere", "FROM p |> DEMUX a", "", "error at '': step 2 (DEMUX): syntax error: expected INTO..."},
        {"no size", "FROM p |> DEMUX a INTO x BLOCK 0", "", "error at '0': step 2 (DEMUX): expected a whole number..."},
        {"a table", "FROM p |> DEMUX a INTO t", "", "error at 't': step 2 (DEMUX): \"t\" is no stream"},
        {"the time as a board", "FROM p |> DEMUX a INTO x BY ts", "", "error at 'ts': step 2 (DEMUX): BY takes..."},
        {"a rate", "FROM p |> DEMUX a INTO x WITH (rate = 'fast')", "",
         "error at ''fast')': step 2 (DEMUX): rate is..."},
        {"no sync stream", "FROM p |> MUX a FROM ab |> INTO x", "",
         "error at 'MUX': step 2 (MUX): its rows have no..."},
        {"no blocks", "FROM s |> MUX a FROM p |> INTO x", "",
         "error at 'p': step 2 (MUX): the stream has no column..."},
        {"BY left out", "FROM ws |> MUX a FROM wa |> INTO x", "", "error at '|>': step 2 (MUX): \"k\" tells boards..."},
        {"no markers", "FROM l |> SYNC r ON a |> INTO x", "",
         "error at '|>': step 2 (SYNC): syntax error: expected MARKER"},
        {"no places", "FROM l |> SYNC r ON a MARKER m |> INTO x", "",
         "error at '|>': step 2 (SYNC): syntax error: expected AT..."},
        {"excess", ALIGN("excess = 'keep'"), "", "error at ''keep')': step 2 (SYNC): excess is 'drop'..."},
        {"fill", ALIGN("fill = 2147483648"), "", "error at '2147483648)': step 2 (SYNC): fill is a sample..."},
        {"too short a wait", ALIGN("within = '1m'"), "", "error at 'WITH': step 2 (SYNC): wait must be..."},
    };

    FLOW_CHECK(SCHEMA, cases);
}

static void functions_read_samples(void)
{
    static const char *const cases[][2] = {
        {"sample_count(a), sample_min(a), sample_max(a), sample_sum(a), sample_avg(a)",
         "4,-3,2147483647,4294967292,1073741823.0"},
        {"sample_at(a, 0), sample_at(a, -3), sample_at(a, 4), sample_at(a, -5), sample_at(a, NULL)",
         "1,-3,null,null,null"},
        {"sample_json(sample_slice(a, 0, 2)), sample_json(sample_slice(a, -1))", "\"[1,-3]\",\"[2147483647]\""},
        {"sample_count(sample_slice(a, 9)), sample_count(sample_slice(a, 1, -1)), sample_count(sample_slice(a, -9, "
         "99))",
         "0,0,4"},
        {"sample_count(b), sample_min(b), sample_avg(b), sample_json(b), sample_count(b_at)",
         "0,null,null,\"[]\",null"},
        {"hex(samples('[1, -1]')), sample_max('[4, 5]')", "\"01000000FFFFFFFF\",5"},
        {"sample_count(x'010203')", "invalid: sample_count(): ..."},
        {"sample_at(a, 0.5)", "invalid: sample_at(): ..."},
    };
    struct fixture fixture;

    fixture_open(&fixture, 1 << 26);
    EXPECT_TEXT(fixture_sql(&fixture, SCHEMA "; INSERT INTO p (a, b) VALUES ('[1,-3,2147483647,2147483647]', '[]')"),
                "", "the schema");
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        EXPECT_TEXT(fixture_sql(&fixture, "SELECT %s FROM p", cases[i][0]), cases[i][1], cases[i][0]);
    fixture_close(&fixture);
}

#define PACKETS 24
#define STREAMS 4

/* Rows of the stream `whole`, for two boards. Each has its number in `n`, and some come after a long gap. */
static struct batch *random_packets(struct random *random)
{
    struct batch *packets = batch_new(7);
    struct instant time = {0};
    char text[INSTANT_TEXT_BYTES];

    for (int64_t n = 0; n < PACKETS; n++) {
        struct buffer arrays[4] = {{0}};
        for (uint64_t i = 0, size = 1 + random_below(random, 16); i < size; i++) {
            samples_append(&arrays[0], (int32_t)random_next(random));
            if (random_below(random, 3) == 0) {
                samples_append(&arrays[1], (int32_t)random_next(random));
                samples_append(&arrays[2], (int32_t)i);
            }
            if (random_below(random, 2) == 0)
                samples_append(&arrays[3], (int32_t)random_next(random));
        }
        time = instant_add_ms(time, (int64_t)random_below(random, random_below(random, 8) == 0 ? 30000 : 1000));
        batch_put(packets, value_text(instant_format(time, text)));
        batch_put(packets, value_text(text_of(random_below(random, 2) ? "p" : "q")));
        batch_put(packets, value_integer(n));
        for (size_t i = 0; i < COUNT_OF(arrays); i++) {
            batch_put(packets, value_blob(buffer_text(&arrays[i])));
            buffer_free(&arrays[i]);
        }
        batch_end_row(packets, 0, 1);
    }
    return packets;
}

static struct instant time_of(const struct batch *rows, uint32_t row)
{
    struct instant time;

    REQUIRE(instant_parse(value_bytes(batch_get(rows, row, 0)), &time));
    return time;
}

static void push_one(struct player *player, const char *stream, const struct batch *rows, uint32_t row,
                     enum play_mode mode)
{
    struct batch *one = batch_new(rows->column_count);

    batch_copy_row(one, rows, row);
    player_push(player, stream, one);
    batch_release(one);
    if (mode != PLAY_WHOLE)
        (mode == PLAY_BY_ROW ? player_take : player_restart)(player);
}

/* Gives MUX every row of DEMUX's streams, shuffled. */
static void push_shuffled(struct player *mux, const struct player *demux, struct random *random, enum play_mode mode)
{
    static const char *const names[STREAMS] = {"wa", "wb", "wc", "ws"};
    uint32_t order[PACKETS * 16 * 6];
    uint32_t count = 0;

    for (uint32_t stream = 0; stream < STREAMS; stream++) {
        for (uint32_t row = 0; row < demux->targets[stream]->row_count; row++) {
            uint32_t place = (uint32_t)random_below(random, count + 1);
            order[count] = row * STREAMS + stream;
            uint32_t displaced = order[place];
            order[place] = order[count];
            order[count++] = displaced;
        }
    }
    for (uint32_t i = 0; i < count; i++)
        push_one(mux, names[order[i] % STREAMS], demux->targets[order[i] % STREAMS], order[i] / STREAMS,
                 mode == PLAY_RESTARTING && i % 8 != 0 ? PLAY_BY_ROW : mode);
    player_take(mux);
}

static void expect_packets(const struct batch *got, const struct batch *packets, const char *flow)
{
    int64_t last[2] = {-1, -1};

    REQUIRE(EXPECT(got != NULL && got->row_count == PACKETS, "%s: packets are missing", flow));
    for (uint32_t row = 0; row < PACKETS; row++) {
        int64_t n = batch_get(got, row, 2).integer;
        int64_t *before = &last[batch_get(got, row, 1).bytes[0] == 'p'];
        EXPECT(n > *before && batch_rows_identical(got, row, packets, (uint32_t)n, 7), "%s: row %u", flow, row);
        *before = n;
    }
}

static void round_trip(struct fixture *fixture, const char *flow, const struct batch *packets, struct random *random)
{
    struct buffer first = {0};
    struct player demux;
    struct player mux;

    for (enum play_mode mode = PLAY_WHOLE; mode < PLAY_MODE_COUNT; mode++) {
        player_start(&demux, fixture, flow);
        if (mode == PLAY_WHOLE)
            player_push(&demux, "whole", packets);
        for (uint32_t row = 0; mode != PLAY_WHOLE && row < PACKETS; row++) {
            player_advance(&demux, NULL, time_of(packets, row));
            push_one(&demux, "whole", packets, row, mode);
        }
        player_play(&demux, "@ 5000", mode);
        REQUIRE(EXPECT(demux.pipeline && demux.letters.size == 0, "%s: %s", flow, player_show(&demux)));
        for (uint32_t i = 0; i < STREAMS; i++)
            EXPECT(demux.late_rows[i] == 0, "%s: stream %u has late rows", flow, i);
        if (mode == PLAY_BY_ROW)
            buffer_append_string(&first, player_show(&demux));
        if (mode == PLAY_RESTARTING)
            EXPECT_TEXT(player_show(&demux), buffer_string(&first), flow);

        player_start(&mux, fixture, "FROM ws |> MUX a FROM wa, b AT b_at FROM wb, c FROM wc BY k |> INTO x");
        push_shuffled(&mux, &demux, random, mode);
        expect_packets(mux.targets[0], packets, flow);
        player_play(&mux, "@ 5000", mode);
        EXPECT(mux.letters.size == 0 && pipeline_step_report(mux.pipeline, 1).state_bytes < 1000, "%s: rows are left",
               flow);
        player_stop(&mux);
        player_stop(&demux);
    }
    buffer_free(&first);
}

static void demux_then_mux_returns_the_input(void)
{
    struct random random = {unit_seed()};
    struct fixture fixture;

    fixture_open(&fixture, 1 << 26);
    EXPECT_TEXT(fixture_sql(&fixture, SCHEMA), "", "the schema");
    for (int round = 0; round < 10; round++) {
        static const char *const channels[] = {"a INTO wa", ", b AT b_at INTO wb", ", c INTO wc"};
        struct batch *packets = random_packets(&random);
        struct buffer flow = {0};
        buffer_append_string(&flow, "FROM whole |> DEMUX ");
        for (size_t i = 0; i < COUNT_OF(channels); i++) {
            buffer_append_string(&flow, channels[i]);
            if (random_below(&random, 5) > 0)
                buffer_printf(&flow, " BLOCK %d", 1 + (int)random_below(&random, round % 2 ? 6 : 40));
        }
        buffer_printf(&flow, " BY k SYNC INTO ws WITH (flush = '%ds', rate = 20)", 1 + (int)random_below(&random, 20));
        round_trip(&fixture, buffer_string(&flow), packets, &random);
        buffer_free(&flow);
        batch_release(packets);
    }
    fixture_close(&fixture);
}

/* A board of `l` or `r` whose samples are their true times in ms, with a marker at each 100 unless it misses that. */
static struct batch *random_board(struct random *random)
{
    struct batch *packets = batch_new(5);
    char text[INSTANT_TEXT_BYTES];

    for (int32_t now = (int32_t)random_below(random, 10) * 10, marker = now / 100 + 1; now < 1500;) {
        struct buffer arrays[4] = {{0}};
        batch_put(packets, value_text(instant_format(instant_from_ns(now * NS_PER_MS), text)));
        for (int32_t i = 0, size = 1 + (int32_t)random_below(random, 12); i < size; i++) {
            samples_append(&arrays[0], now);
            if (now == marker * 100 && random_below(random, 5) > 0) {
                samples_append(&arrays[1], marker);
                samples_append(&arrays[2], i);
            }
            marker += now == marker * 100;
            now += 8 + (int32_t)random_below(random, 8);
            now = MIN(now, marker * 100);
        }
        for (size_t i = 0; i < COUNT_OF(arrays); i++) {
            batch_put(packets, value_blob(buffer_text(&arrays[i])));
            buffer_free(&arrays[i]);
        }
        batch_end_row(packets, 0, 1);
    }
    return packets;
}

/* One board after the other for PLAY_WHOLE, and otherwise in random turns. */
static void push_boards(struct player *player, struct batch **boards, struct random *random, enum play_mode mode)
{
    for (uint32_t next[2] = {0}; next[0] < boards[0]->row_count || next[1] < boards[1]->row_count;) {
        uint64_t side = mode == PLAY_WHOLE ? next[0] == boards[0]->row_count : random_below(random, 2);
        if (next[side] < boards[side]->row_count && mode != PLAY_WHOLE)
            player_advance(player, side ? "r" : "l", time_of(boards[side], next[side]));
        if (next[side] < boards[side]->row_count)
            push_one(player, side ? "r" : "l", boards[side], next[side]++, mode);
    }
}

static void expect_aligned(const struct batch *rows)
{
    int64_t segment = -1;

    for (uint32_t row = 0; rows != NULL && row < rows->row_count; row++) {
        struct text first = value_bytes(batch_get(rows, row, 3));
        struct text second = value_bytes(batch_get(rows, row, 6));
        EXPECT(first.size == second.size, "row %u has channels of two lengths", row);
        if (batch_get(rows, row, 1).integer != segment)
            EXPECT(samples_at(first, 0) % 100 == 0 && samples_at(first, 0) == samples_at(second, 0),
                   "row %u starts a segment at %d and %d", row, samples_at(first, 0), samples_at(second, 0));
        segment = batch_get(rows, row, 1).integer;
    }
    EXPECT(segment > 0, "there are no segments");
}

static void sync_gives_the_same_however_the_boards_take_turns(void)
{
    static const char *const flows[] = {ALIGN("excess = 'drop'"), ALIGN("excess = 'pad'"),
                                        ALIGN("excess = 'dead_letters'")};
    struct random random = {unit_seed()};
    struct fixture fixture;
    struct player player;

    fixture_open(&fixture, 1 << 26);
    EXPECT_TEXT(fixture_sql(&fixture, SCHEMA), "", "the schema");
    for (size_t round = 0; round < 12; round++) {
        struct batch *boards[] = {random_board(&random), random_board(&random)};
        struct buffer first = {0};
        for (enum play_mode mode = PLAY_WHOLE; mode < PLAY_MODE_COUNT; mode++) {
            player_start(&player, &fixture, flows[round % COUNT_OF(flows)]);
            push_boards(&player, boards, &random, mode);
            player_play(&player, "@ 100", mode);
            expect_aligned(player.targets[0]);
            EXPECT(player.late_rows[0] == 0, "round %zu has late rows", round);
            buffer_clear(&player.letters); /* the two boards' may come in either order */
            if (mode == PLAY_WHOLE)
                buffer_append_string(&first, player_show(&player));
            else
                EXPECT_TEXT(player_show(&player), buffer_string(&first), "another order");
            player_stop(&player);
        }
        buffer_free(&first);
        batch_release(boards[0]);
        batch_release(boards[1]);
    }
    fixture_close(&fixture);
}

UNIT_MAIN(UNIT_TEST(demux_cuts_blocks), UNIT_TEST(bad_rows_are_dead_letters_with_reasons),
          UNIT_TEST(mux_waits_for_whole_packets), UNIT_TEST(sync_aligns_segments), UNIT_TEST(errors_point_at_the_place),
          UNIT_TEST(functions_read_samples), UNIT_TEST(demux_then_mux_returns_the_input),
          UNIT_TEST(sync_gives_the_same_however_the_boards_take_turns))
