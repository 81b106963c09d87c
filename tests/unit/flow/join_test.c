/* The three joins: cases, and random rows against plain SQL. */
#include "base/random.h"
#include "tests/unit/flow/support.h"

#include <stdio.h>

#define SCHEMA                                                                                                      \
    "CREATE STREAM a (ts TIMESTAMP, k TEXT, v LONG); CREATE STREAM b (ts TIMESTAMP, k TEXT, v LONG);"               \
    "CREATE STREAM c (at TIMESTAMP, k TEXT, w LONG);"                                                               \
    "CREATE TABLE names (k TEXT PRIMARY KEY, name TEXT); INSERT INTO names VALUES ('p', 'Pia'), ('q', 'Quy');"      \
    "CREATE TABLE latest (\"up to\" INTEGER, since TIMESTAMP TEXT);"                                                \
    "INSERT INTO latest VALUES (1, '2020-01-01 00:00:00'), (5, '2021-01-01 00:00:00');"                             \
    "CREATE VIEW sizes AS SELECT k, max(length(name)) AS size FROM names GROUP BY k;"                               \
    "CREATE TABLE many (n INTEGER PRIMARY KEY);"                                                                    \
    "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r LIMIT 10001) INSERT INTO many SELECT n FROM r;" \
    "CREATE TABLE pairs (l, r, PRIMARY KEY (l, r))"
#define PANES "FROM a |> AGGREGATE sum(v) AS n GROUP BY k WINDOW TUMBLE '10s' WITH (late = '1m')"
#define VALUES " |> SELECT a.v AS l, b.v AS r |> INTO x"
#define INNER "FROM a |> JOIN b ON a.k = b.k WITHIN '5s'" VALUES
#define LEFT "FROM a |> LEFT JOIN b ON a.k = b.k WITHIN '5s'" VALUES

static void streams_are_joined_within_a_time(void)
{
    static const struct flow_case cases[] = {
        {"both bounds are inclusive", INNER,
         "b 4.999, 'p', 1; b 5, 'p', 2; a 10, 'p', 0; @ 15; b 15, 'p', 3; b 15.001, 'p', 4; b 15, 'q', 5",
         "x: 0,2,10; 0,3,10"},
        {"the key and time are shown once", "FROM a |> JOIN b USING (k) WITHIN '1s' |> INTO x",
         "a 1, 'p', 1; b 2, 'p', 2", "x: 1,p,1,2"},
        {"and are there by qualifier", "FROM a |> INNER JOIN c z ON z.k = a.k WITHIN '1s' |> SELECT k, z.* |> INTO x",
         "a 1, 'p', 1; c 2, 'p', 2", "x: p,2,p,2,1"},
        {"a name without a qualifier is the left's", "FROM a, b |> JOIN c ON k = c.k WITHIN '1s' |> INTO x",
         "b 1, 'p', 1; c 2, 'p', 2; c 2, 'q', 3", "x: 1,p,1,2"},
        {"a stream with itself",
         "FROM a |> JOIN a AS b ON a.k = b.k AND a.ts < b.ts WITHIN '1s' |> SELECT a.v l, b.v r |> INTO pairs",
         "a 1, 'p', 1; a 2, 'p', 2; a 3, 'p', 3", "pairs: 1,2; 2,3"},
        {"three streams", "FROM a |> LEFT JOIN b USING (k) WITHIN '5s' |> JOIN c USING (k) WITHIN '1s' |> INTO x",
         "a 1, 'p', 1; c 2, 'p', 2; @ 4; @ 20", "x: 1,p,1,null,2"},
        {"results are on time for a window",
         "FROM a |> LEFT JOIN b USING (k) WITHIN '5s' |> AGGREGATE count(*) AS n, count(b.v) AS m WINDOW TUMBLE '10s'"
         " |> SELECT n, m |> INTO x",
         "a 9, 'p', 1; a 9, 'q', 2; @ 12; b 13, 'p', 3; @ 15", "x: 2,1,0"},
        {"a late row", INNER, "a 5, 'p', 1; @a 9; b 1, 'p', 2; @b 5; b 4, 'p', 3",
         "x: 1,2,5 | dead: {\"ts\":\"1970-01-01 00:00:04\",\"k\":\"p\",\"v\":3}"},
        {"an unmatched row waits", LEFT, "a 1, 'p', 1; @ 6", ""},
        {"until no match can come", LEFT, "a 2, NULL, 1; a 1, 'q', 2; a 1, 'p', 3; b 2, NULL, 4; b 6, 'q', 5; @ 7.001",
         "x: 2,5,1; 3,null,1; 1,null,2"},
        {"a pair on which the condition fails", "FROM a |> LEFT OUTER JOIN b ON json(a.k || b.k) WITHIN '5s'" VALUES,
         "a 1, 'p', 1; b 1, 'q', 2; @ 9",
         "x: 1,null,1 | dead: {\"ts\":\"1970-01-01 00:00:01\",\"k\":\"p\",\"v\":1,\"b_k\":\"q\",\"b_v\":2}"},

        {"no WITHIN", "FROM a |> JOIN b USING (k) |> INTO x", "",
         "error at 'b': step 2 (JOIN): \"b\" is a stream, so the join must say which of its rows (end the step..."},
        {"WITHIN too soon", "FROM a |> JOIN b WITHIN '1s' USING (k) |> INTO x", "",
         "error at 'WITHIN': step 2 (JOIN): syntax error: expected ON or USING, with any WITHIN last"},
        {"no duration", "FROM a |> JOIN b WITHIN 5 |> INTO x", "", "error at '5': step 2 (JOIN): syntax error..."},
        {"one name for both", "FROM a |> JOIN a USING (k) WITHIN '1s' |> INTO x", "",
         "error at 'a': step 2 (JOIN): both sides are called \"a\" (give this one another name with AS)"},
        {"which side", "FROM a |> JOIN b ON v = 1 WITHIN '1s' |> INTO x", "",
         "error at 'v': step 2 (JOIN): two columns are named \"v\" (say which, as in b.v)"},
        {"the same side twice", "FROM a, b |> JOIN c ON k = k WITHIN '1s' |> INTO x", "",
         "error at 'k': step 2 (JOIN): it compares a column with itself (put c. before the one on the right)"},
        {"USING what one lacks", "FROM a |> JOIN c USING (k, v) WITHIN '1s' |> INTO x", "",
         "error at 'v)': step 2 (JOIN): on the right: no such column: v..."},
        {"the right's time", "FROM a |> JOIN c WITHIN '1s' |> SELECT at |> INTO x", "",
         "error at 'at': step 3 (SELECT): no such column: at (did you mean c.at?)"},
        {"FULL", "FROM a |> FULL JOIN b WITHIN '1s' |> INTO x", "",
         "error at 'FULL': step 2 (FULL): a flow has no FULL JOIN (use JOIN or LEFT JOIN)"},
    };

    FLOW_CHECK(SCHEMA, cases);
}

static void rows_are_enriched_from_a_table(void)
{
    static const struct flow_case cases[] = {
        {"by key", "FROM a |> JOIN names ON names.k = a.k |> INTO x", "a 1, 'q', 1; a 2, 'z', 2", "x: 1,q,1,Quy"},
        {"LEFT", "FROM a |> LEFT JOIN names USING (k) |> INTO x", "a 1, 'p', 1; a 2, 'z', 2; a 3",
         "x: 1,p,1,Pia; 2,z,2,null; 3,null,null,null"},
        {"as it is then", "FROM a |> JOIN names n USING (k) |> SELECT n.name |> INTO x",
         "a 1, 'p'; sql UPDATE names SET name = 'Pat'; a 2, 'p'; sql UPDATE names SET name = 'Pia'", "x: Pia,1; Pat,2"},
        {"several matches", "FROM a |> JOIN latest ON v <= \"up to\" |> SELECT \"up to\" |> INTO x",
         "a 1, 'p', 1; a 2, 'p', 2", "x: 1,1; 5,1; 5,2"},
        {"a time is normalised", "FROM a |> JOIN latest ON since = '2021-01-01T00:00Z' |> SELECT \"up to\" |> INTO x",
         "a 1", "x: 5,1"},
        {"panes, by the table's key", PANES " |> JOIN names ON a.k = names.k |> SELECT name, n |> INTO x",
         "a 1, 'p', 1; @ 10; a 2, 'p', 2", "x: Pia,3,0,p"},
        {"panes, by anything else", PANES " |> JOIN names ON a.k = name |> INTO x", "",
         "error at 'names': step 3 (JOIN): its rows are panes that replace each other..."},
        {"a view", "FROM a |> JOIN sizes USING (k) |> INTO x", "a 1, 'p', 1", "x: 1,p,1,3"},
        {"a row that fails", "FROM a |> JOIN many ON n = json(k) |> SELECT n |> INTO x", "a 1, 'no'; a 2, '7'",
         "x: 7,2 | dead: {\"ts\":\"1970-01-01 00:00:01\",\"k\":\"no\",\"v\":null}"},
        {"too many matches", "FROM a |> JOIN many ON n > v |> WHERE n = 2 |> SELECT v |> INTO x",
         "a 1, 'p', 0; a 2, 'p', 1", "x: 1,2 | dead: {\"ts\":\"1970-01-01 00:00:01\",\"k\":\"p\",\"v\":0}"},

        {"WITHIN", "FROM a |> JOIN names USING (k) WITHIN '1s' |> INTO x", "",
         "error at 'names': step 2 (JOIN): \"names\" is no stream, so its rows have no time (join a table without..."},
        {"a misspelt table", "FROM a |> JOIN namez USING (k) |> INTO x", "",
         "error at 'namez': step 2 (JOIN): no such table: namez (did you mean \"names\"?)"},
        {"an unknown function", "FROM a |> JOIN names ON nope(v) = name |> INTO x", "",
         "error at 'nope(v)': step 2 (JOIN): no such function: nope"},
        {"no condition", "FROM a |> JOIN names ON |> INTO x", "", "error at 'ON': step 2 (JOIN): syntax error..."},
    };

    FLOW_CHECK(SCHEMA, cases);
}

static void a_column_added_to_a_table_is_not_seen(void)
{
    static const char flow[] = "FROM a |> JOIN names USING (k) |> INTO x";
    struct flow_steps steps;
    struct fixture fixture;
    struct arena arena = {0};
    struct error error;
    struct span all;

    fixture_open(&fixture, 1 << 26);
    EXPECT_TEXT(fixture_sql(&fixture, SCHEMA "; ALTER TABLE names ADD COLUMN age"), "", "the schema");
    REQUIRE(tokens_scan(text_of(flow), &arena, &all, &error) != NULL && flow_steps_split(&steps, flow, all, &error));
    steps.table_widths = (const uint32_t[]){2};
    struct pipeline *pipeline = pipeline_new(&steps, store_catalog(fixture.store), 1 << 26, &error);
    EXPECT(pipeline != NULL && pipeline_target(pipeline, 0)->field_count == 4, "the target has ts, k, v and name");
    pipeline_free(pipeline);
    arena_free(&arena);
    fixture_close(&fixture);
}

static void the_newest_rows_are_paired(void)
{
    static const struct flow_case cases[] = {
        {"whenever either changes", "FROM a |> JOIN LATEST b" VALUES,
         "a 1, 'p', 1; a 2, 'q', 2; b 3, 'r', 3; a 4, 'p', 4; b 3, 'p', 5", "x: 2,3,3; 4,3,4; 4,5,4"},
        {"for each key", "FROM a |> JOIN LATEST b USING (k)" VALUES,
         "b 1, 'p', 1; b 2, 'q', 2; @ 3; a 3, 'p', 3; a 4, 'r', 4; a 5; b 5; b 6, 'p', 6", "x: 3,1,3; 3,6,6"},
        {"an older row changes nothing", "FROM a |> JOIN LATEST b" VALUES,
         "b 5, 'p', 1; a 1, 'p', 2; b 4, 'p', 3; a 6, 'p', 4", "x: 2,1,5; 4,1,6"},
        {"each row's own time", "FROM a |> JOIN LATEST b |> SELECT ts, a.ts AS l, b.ts AS r |> INTO x", "a 1; b 2; a 3",
         "x: 2,1,2; 3,3,2"},
        {"the rest of the condition filters", "FROM a |> JOIN LATEST b ON a.k = b.k AND a.v > b.v" VALUES,
         "b 1, 'p', 1; b 2, 'p', 5; a 3, 'p', 3; a 4, 'p', 6", "x: 6,5,4"},
        {"a late row", "FROM a |> JOIN LATEST b |> INTO x", "b 1, 'p', 1; @ 5; a 4, 'q', 2; a 5, 'r', 3",
         "x: 5,r,3,p,1 | dead: {\"ts\":\"1970-01-01 00:00:04\",\"k\":\"q\",\"v\":2}"},
        {"LEFT", "FROM a |> LEFT JOIN LATEST b |> INTO x", "", "error at 'LEFT': step 2 (LEFT): JOIN LATEST takes..."},
        {"a table", "FROM a |> JOIN LATEST names |> INTO x", "",
         "error at 'names': step 2 (JOIN): \"names\" is no stream..."},
    };

    FLOW_CHECK(SCHEMA, cases);
}

#define RANDOM_COLUMNS "id LONG, t TEXT, u TEXT COLLATE NOCASE, n LONG, d DOUBLE"
#define RANDOM_ROWS 120

static const char *const conditions[] = {
    "l.t = r.t",
    "l.t = r.u",
    "r.u = l.t",
    "l.u = r.t COLLATE RTRIM",
    "l.t || '' = r.u",
    "+l.u = r.t",
    "(l.t COLLATE NOCASE) || '' = r.t",
    "l.t = r.n",
    "l.n = r.t",
    "l.n = r.d",
    "l.n + 0 = r.t",
    "+l.t = r.d",
    "+l.n = +r.t",
    "CAST(l.n AS TEXT) = r.n * 1",
    "l.n IS r.n",
    "l.n IS NOT r.n AND l.t IS NOT DISTINCT FROM r.t",
    "(l.n, l.u) = (r.n, r.u)",
    "(l.n = r.n AND l.id < r.id) AND l.d BETWEEN 0 AND r.d",
    "l.n = r.n OR l.t = r.t",
    "l.n > '1'",
};

/* Writes a script, and puts its rows that are not late into the tables, with their times in seconds.
 * Returns how many are late. */
static size_t make_rows(struct fixture *fixture, struct random *random, bool any_late, struct buffer *script)
{
    static const char *const texts[] = {"NULL", "'a'", "'A'", "'a '", "'1'", "'01'", "'2.0'", "'2'"};
    static const char *const numbers[] = {"NULL", "0", "1", "2"};
    int watermarks[2] = {0, 0};
    struct buffer sql = {0};
    size_t late_count = 0;
    char cells[80];

    buffer_append_string(&sql, "DELETE FROM kept_l; DELETE FROM kept_r");
    for (int id = 0; id < RANDOM_ROWS; id++) {
        size_t side = random_below(random, 2);
        int time = id / 4 + (int)random_below(random, 8);
        const char *picks[4];
        for (int i = 0; i < 4; i++)
            picks[i] =
                i < 2 ? texts[random_below(random, COUNT_OF(texts))] : numbers[random_below(random, COUNT_OF(numbers))];
        snprintf(cells, sizeof cells, "%d, %d, %s, %s, %s, %s", time, id, picks[0], picks[1], picks[2], picks[3]);
        buffer_printf(script, "%c %s;", "lr"[side], cells);
        if (any_late && time < MIN(watermarks[0], watermarks[1]))
            late_count++;
        else
            buffer_printf(&sql, "; INSERT INTO kept_%c VALUES (%s)", "lr"[side], cells);
        if (random_below(random, 4) == 0)
            buffer_printf(script, "@%c %d;", "lr"[side], watermarks[side] = id / 4 + 2);
    }
    buffer_append_string(script, "@ 1000");
    EXPECT_TEXT(fixture_sql(fixture, "%s", buffer_string(&sql)), "", "the rows");
    buffer_free(&sql);
    return late_count;
}

static int compare_numbers(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

/* The target's first column, sorted, as fixture_sql shows it. */
static const char *show_sorted(const struct batch *rows, struct buffer *out)
{
    uint32_t count = rows ? rows->row_count : 0;
    int *numbers = calloc(count + 1, sizeof *numbers);

    REQUIRE(numbers != NULL);
    for (uint32_t row = 0; row < count; row++)
        numbers[row] = (int)batch_get(rows, row, 0).integer;
    qsort(numbers, count, sizeof *numbers, compare_numbers);
    buffer_clear(out);
    for (uint32_t row = 0; row < count; row++)
        buffer_printf(out, "%s%d", row == 0 ? "" : ";", numbers[row]);
    free(numbers);
    return buffer_string(out);
}

#define PAIR "l.id * 1000 + coalesce(r.id, 999)"

static void check_random_join(struct fixture *fixture, struct random *random, const char *condition, bool with_table)
{
    const char *kind = random_below(random, 2) ? "LEFT" : "INNER";
    int within_s = (int)random_below(random, 5);
    struct buffer script = {0}, flow = {0}, got = {0};
    size_t late_count = make_rows(fixture, random, !with_table, &script);
    struct player player;

    if (with_table)
        buffer_printf(&flow, "FROM l |> %s JOIN kept_r AS r ON %s", kind, condition);
    else
        buffer_printf(&flow, "FROM l |> %s JOIN r ON %s WITHIN '%ds'", kind, condition, within_s);
    buffer_append_string(&flow, " |> SELECT " PAIR " |> INTO x");
    player_start(&player, fixture, buffer_string(&flow));
    REQUIRE(EXPECT(player.pipeline != NULL, "%s: %s", flow.bytes, player.error.message));
    for (char *next = (char *)buffer_string(&script), *part = next; part != NULL; part = next) {
        if ((next = strlen(part) > 300 ? strchr(part + random_below(random, 300), ';') : NULL) != NULL)
            *next++ = '\0';
        player_play(&player, part, random_below(random, 2) ? PLAY_WHOLE : PLAY_BY_ROW);
        player_restart(&player);
    }
    REQUIRE(EXPECT(player.pipeline != NULL, "%s: %s", flow.bytes, player.error.message));
    EXPECT_TEXT(show_sorted(player.targets[0], &got),
                fixture_sql(fixture,
                            "SELECT " PAIR " FROM kept_l AS l %s JOIN kept_r AS r ON (%s) AND abs(l.s - r.s) <= %d"
                            " ORDER BY 1",
                            kind, condition, with_table ? 1000 : within_s),
                flow.bytes);
    EXPECT(pipeline_late_count(player.pipeline) == late_count && (with_table || player.late_rows[0] == 0),
           "%s: late rows", flow.bytes);
    EXPECT(pipeline_step_report(player.pipeline, 1).state_bytes == 0 && player.watermarks[0].seconds == 1000,
           "%s holds something back", flow.bytes);
    player_stop(&player);
    buffer_free(&script);
    buffer_free(&flow);
    buffer_free(&got);
}

static void random_joins_equal_plain_sql(void)
{
    struct random random = {unit_seed()};
    struct fixture fixture;

    fixture_open(&fixture, 1 << 26);
    EXPECT_TEXT(fixture_sql(&fixture, "CREATE STREAM l (ts TIMESTAMP, " RANDOM_COLUMNS ");"
                                      "CREATE STREAM r (ts TIMESTAMP, " RANDOM_COLUMNS ");"
                                      "CREATE TABLE kept_l (s, " RANDOM_COLUMNS ");"
                                      "CREATE TABLE kept_r (s, " RANDOM_COLUMNS ")"),
                "", "the schema");
    for (size_t i = 0; i < 3 * COUNT_OF(conditions); i++)
        check_random_join(&fixture, &random, conditions[i / 3], i % 3 == 0);
    fixture_close(&fixture);
}

UNIT_MAIN(UNIT_TEST(streams_are_joined_within_a_time), UNIT_TEST(rows_are_enriched_from_a_table),
          UNIT_TEST(a_column_added_to_a_table_is_not_seen), UNIT_TEST(the_newest_rows_are_paired),
          UNIT_TEST(random_joins_equal_plain_sql))
