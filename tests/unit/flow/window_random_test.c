/* Rows in random order, with random watermarks and restarts: the last panes are what SQLite makes of the same rows. */
#include "base/json.h"
#include "base/random.h"
#include "tests/unit/flow/support.h"

#include <stdio.h>

#define ROWS 200
#define ROUNDS 3
#define LATE_S 6

/* Quarters add up exactly in SQLite too. */
#define CALLS                                                                                                  \
    "count(*) AS n, count(DISTINCT v), sum(v) AS x, CAST(sum(v / 4.0) * 4 AS INT), min(v), max(v), first(v), " \
    "last(v), "                                                                                                \
    "CAST(median(v) * 2 AS INT), CAST(round(var_pop(v) * count(v) * count(v)) AS INT), json_group_array(v) GROUP BY k"
#define COLUMN_COUNT 14
/* Over placed(s, e, k, id, t, serial, v), which has each row once for each window that took it. */
#define PEERS "FROM placed WHERE (s, e, k, id) IS (p.s, p.e, p.k, p.id)"
#define FIRST_BY(order) "(SELECT v " PEERS " AND v NOTNULL ORDER BY " order " LIMIT 1)"
#define MIDDLE(shift)                                                                                 \
    "(SELECT v FROM (SELECT v, row_number() OVER (ORDER BY v) - 1 AS i, count(*) OVER () AS n " PEERS \
    " AND v NOTNULL)"                                                                                 \
    " WHERE i = (n - " shift ") / 2)"
#define RESULTS                                                                                                        \
    "SELECT json_array(s, e, k, count(*), count(DISTINCT v), sum(v), sum(v), min(v), max(v), " FIRST_BY(               \
        "t, serial") ", " FIRST_BY("t DESC, serial DESC") ", " MIDDLE("1") " + " MIDDLE("0") ", count(v) * sum(v * "   \
                                                                                             "v) - sum(v) * sum(v), "  \
                                                                                             "(SELECT '' || "          \
                                                                                             "json_group_array(v) "    \
                                                                                             "FROM (SELECT v " PEERS   \
                                                                                             " ORDER BY t, serial)) "  \
                                                                                             "|| '') AS result, "      \
                                                                                             "row_number() OVER "      \
                                                                                             "(PARTITION BY s ORDER "  \
                                                                                             "BY sum(v) DESC, k) AS "  \
                                                                                             "place FROM placed AS p " \
                                                                                             "GROUP BY s, e, k, id"

#define GRID(size, every, late)                                                                         \
    "SELECT *, 0 AS id FROM (SELECT s, s + " #size " AS e, k, t, serial, v, watermark FROM (SELECT *, " \
    "((t + 1000 * " #every ") / " #every " - 1000 - column1) * " #every                                 \
    " AS s FROM sent, (VALUES (0), (1), (2), (3)))) "                                                   \
    "WHERE t < e AND e + " #late " > watermark"
#define SESSIONS                                                                                                      \
    "SELECT *, min(t) OVER own AS s, max(t) OVER own + 4 AS e FROM (SELECT *, sum(opens) OVER (PARTITION BY k ORDER " \
    "BY t) AS id FROM (SELECT *, t - lag(t, 1, -999) OVER (PARTITION BY k ORDER BY t) >= 4 AS opens FROM sent)) "     \
    "WINDOW own AS (PARTITION BY k, id)"
#define COUNTED(size, every)                                                                                          \
    "WITH n AS (SELECT *, row_number() OVER (PARTITION BY k ORDER BY serial) AS i FROM sent) SELECT n.*, z.i AS id, " \
    "min(n.t) OVER own AS s, max(n.t) OVER own AS e FROM n JOIN n AS z ON z.k IS n.k AND z.i % " #every " = 0 AND "   \
    "n.i BETWEEN z.i - " #size " + 1 AND z.i WINDOW own AS (PARTITION BY z.k, z.i)"

static const struct sample_case {
    const char *window, *placed;
    int behind_s; /* how far a row may be behind the watermark */
    int places;   /* for TOP, or 0 */
} trials[] = {
    {"TUMBLE '10s'", GRID(10, 10, 0), 20, 0},
    {"TUMBLE '10s' WITH (late = '6s', early_rows = 3)", GRID(10, 10, 6), 20, 0},
    {"HOP '10s' EVERY '3s'", GRID(10, 3, 0), 20, 0},
    {"HOP '10s' EVERY '3s' WITH (late = '6s', early = '2s', mode = 'retracting')", GRID(10, 3, 6), 20, 0},
    {"SESSION '4s'", SESSIONS, 0, 0},
    {"SESSION '4s' WITH (late = '6s', early_when = v > 5, early = '3s')", SESSIONS, LATE_S, 0},
    {"ROWS 7", COUNTED(7, 7), 20, 0},
    {"ROWS 7 EVERY 2", COUNTED(7, 2), 20, 0},
    {"HOP '10s' EVERY '3s' |> TOP 2 BY x DESC", GRID(10, 3, 0), 20, 2},
    {"TUMBLE '10s' WITH (late = '6s') |> TOP 2 BY x DESC", GRID(10, 10, 6), 20, 2},
    {"TUMBLE '10s' WITH (late = '6s', early_rows = 2) |> TOP 2 BY x DESC", GRID(10, 10, 6), 20, 2},
};

static void play(struct player *player, const struct sample_case *trial, struct random *random)
{
    static const char *const keys[] = {"'p'", "'q'", "'r'", "'s'", "NULL"};
    struct buffer sql = {0};
    int watermark = -40;
    char script[128];
    char value[8];

    buffer_append_string(&sql, "DELETE FROM sent; INSERT INTO sent VALUES ");
    for (int serial = 0; serial < ROWS; serial++) {
        watermark += random_below(random, 6) == 0 ? (int)random_below(random, 6) : 0;
        int time = watermark - trial->behind_s + (int)random_below(random, (uint64_t)trial->behind_s + 25);
        const char *key = keys[random_below(random, COUNT_OF(keys))];
        snprintf(value, sizeof value, random_below(random, 8) == 0 ? "NULL" : "%d", (int)random_below(random, 15) - 7);
        snprintf(script, sizeof script, "clock %d; @ %d; a %d, %s, %s", serial / 3, watermark, time, key, value);
        player_play(player, script, random_below(random, 25) == 0 ? PLAY_RESTARTING : PLAY_WHOLE);
        buffer_printf(&sql, "%s(%d, %s, %s, %d, %d)", serial > 0 ? "," : "", time, key, value, serial, watermark);
    }
    player_play(player, "@ 5000", PLAY_WHOLE);
    EXPECT_TEXT(fixture_sql(player->fixture, "%s", buffer_string(&sql)), "", "the rows");
    buffer_free(&sql);
}

static void append_results(struct buffer *json, const struct batch *rows)
{
    for (uint32_t row = 0; row < rows->row_count; row++) {
        for (uint32_t i = 0; i < COLUMN_COUNT; i++) {
            struct value value = batch_get(rows, row, i);
            struct instant time;
            buffer_append_string(json, i > 0 ? "," : row > 0 ? "],[" : "[[");
            bool is_time = i < 2 && instant_parse(value_bytes(value), &time);
            json_append_value(json, is_time ? value_integer(time.seconds) : value, TYPE_ANY);
        }
    }
    buffer_append_string(json, "]]");
}

static void check_trial(struct fixture *fixture, const struct sample_case *trial, struct random *random)
{
    struct buffer got = {0};
    struct player player;
    char flow[512];

    snprintf(flow, sizeof flow, "FROM a |> AGGREGATE " CALLS " WINDOW %s |> INTO o", trial->window);
    player_start(&player, fixture, flow);
    play(&player, trial, random);
    REQUIRE(EXPECT(player.pipeline != NULL && player.targets[0] != NULL, "%s", player_show(&player)));
    append_results(&got, player.targets[0]);
    EXPECT_TEXT(fixture_sql(fixture,
                            "DELETE FROM placed; INSERT INTO placed SELECT s, e, k, id, t, serial, v FROM (%s)",
                            trial->placed),
                "", "the windows");
    EXPECT_TEXT(
        fixture_sql(fixture,
                    "SELECT result, sum(weight) FROM (SELECT value AS result, 1 AS weight FROM json_each('%s') "
                    "UNION ALL SELECT result, -1 FROM (%s) WHERE %d = 0 OR place <= %d) GROUP BY 1 HAVING sum(weight)",
                    buffer_string(&got), RESULTS, trial->places, trial->places),
        "", trial->window);
    if (!text_starts_with(text_of(trial->window), "ROWS")) {
        EXPECT_TEXT(fixture_sql(fixture,
                                "SELECT count(*) - %zu FROM sent WHERE serial NOT IN (SELECT serial FROM placed)",
                                (size_t)pipeline_late_count(player.pipeline)),
                    "0", "late rows");
        EXPECT(player.late_rows[0] == 0, "%s: results behind the watermark", trial->window);
        EXPECT(pipeline_step_report(player.pipeline, 1).state_bytes +
                       pipeline_step_report(player.pipeline, 2).state_bytes ==
                   0,
               "%s: state is left", trial->window);
    }
    buffer_free(&got);
    player_stop(&player);
}

static void windows_equal_a_group_by(void)
{
    struct random random = {unit_seed()};
    struct fixture fixture;

    fixture_open(&fixture, 1 << 26);
    EXPECT_TEXT(
        fixture_sql(&fixture,
                    "CREATE STREAM a (ts TIMESTAMP, k TEXT, v LONG); CREATE TABLE sent (t, k, v, serial, watermark);"
                    "CREATE TABLE placed (s, e, k, id, t, serial, v); CREATE INDEX peers ON placed (s, e, k, id)"),
        "", "the schema");
    for (size_t i = 0; i < ROUNDS * COUNT_OF(trials); i++)
        check_trial(&fixture, &trials[i % COUNT_OF(trials)], &random);
    fixture_close(&fixture);
}

UNIT_MAIN(UNIT_TEST(windows_equal_a_group_by))
