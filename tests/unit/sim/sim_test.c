/* Sims against a real server. */
#include "base/buffer.h"
#include "sim/sim.h"
#include "tests/unit/client/running.h"

#include <inttypes.h>

#define PATIENCE_MS 30000
#define JANUARY_2_S 1704153600

#define EXPECT_SQL(running, sql, expected) \
    EXPECT(running_sql(running, sql) == (expected), "%s gave %" PRId64, sql, running_sql(running, sql))

static struct instant stand_still(const struct clock *clock)
{
    (void)clock;
    return (struct instant){JANUARY_2_S, 0};
}

static const struct clock still_clock = {stand_still};

static struct sim *start(const struct running *running, struct sim_options options)
{
    struct weir_error error = {0};

    options.servers = running->address;
    struct sim *sim = sim_open(&options, &error);
    REQUIRE(EXPECT(sim != NULL && sim_start(sim, &error), "%s", error.message));
    return sim;
}

static struct sim_counters wait_for_end(struct sim *sim)
{
    struct weir_error error = {0};
    struct sim_counters counters;

    EXPECT(sim_wait(sim, PATIENCE_MS, &error) == SIM_ENDED, "it did not end: %s", error.message);
    sim_read_counters(sim, &counters);
    CU_ASSERT_EQUAL(counters.sent, counters.accepted + counters.rejected);
    return counters;
}

static struct sim_counters run(const struct running *running, struct sim_options options)
{
    options.rate = options.rate > 0 ? options.rate : SIM_RATE_MAX;
    struct sim *sim = start(running, options);
    struct sim_counters counters = wait_for_end(sim);

    sim_close(sim);
    return counters;
}

static void wait_for_accepted(struct sim *sim, uint64_t rows)
{
    int64_t deadline_ns = clock_steady_ns() + PATIENCE_MS * NS_PER_MS;
    struct sim_counters counters = {0};

    for (; counters.accepted < rows; sim_read_counters(sim, &counters))
        REQUIRE(sim_wait(sim, 1, NULL) == SIM_RUNNING && clock_steady_ns() < deadline_ns);
}

static void a_seed_gives_the_same_values_at_any_pace(void)
{
    uint64_t seed = unit_seed();
    struct running running;

    running_start(&running);
    run(&running, (struct sim_options){.generator = "stocks", .rows = 3000, .seed = seed, .symbols = "7"});
    run(&running,
        (struct sim_options){
            .generator = "stocks", .rows = 3000, .seed = seed, .symbols = "7", .into = "same", .rate = 30000});
    run(&running,
        (struct sim_options){.generator = "stocks", .rows = 3000, .seed = seed + 1, .symbols = "7", .into = "other"});
    EXPECT_SQL(&running,
               "SELECT count(*) FROM (SELECT rowid, symbol, price, size FROM ticks INTERSECT SELECT rowid, symbol, "
               "price, size FROM same)",
               3000);
    EXPECT_SQL(&running,
               "SELECT count(*) < 30 FROM (SELECT rowid, price FROM ticks INTERSECT SELECT rowid, price FROM other)",
               1);
    EXPECT_SQL(&running, "SELECT count(DISTINCT symbol) FROM ticks WHERE price > 0 AND size > 0", 7);
    EXPECT_SQL(&running,
               "SELECT count(*) FROM (SELECT ts > lag(ts) OVER (ORDER BY rowid) AS later FROM ticks) WHERE later",
               2999);
    EXPECT_SQL(&running,
               "SELECT min(ts) > datetime('now', '-5 minutes') AND max(ts) < datetime('now', '+2 seconds') FROM ticks",
               1);

    run(&running, (struct sim_options){.generator = "sensors", .rows = 100, .seed = seed, .sensors = "hall, o'door"});
    EXPECT_SQL(&running,
               "SELECT count(*) FROM readings WHERE sensor = 'o''door' AND temperature BETWEEN 10 AND 30 AND humidity "
               "BETWEEN 0 AND 100",
               50);
    running_stop(&running);
}

static void each_walk_starts_at_the_last_stored_price(void)
{
    struct running running;

    running_start(&running);
    /* OLD's rows lie behind many of NEW's, and neither's last row was the last to arrive. */
    running_sql(&running, "CREATE STREAM \"my ticks\" (at TIMESTAMP, symbol TEXT, price DOUBLE, size LONG);"
                          "INSERT INTO \"my ticks\" VALUES ('2020-01-02', 'OLD', 0.004, 1), ('2020-01-01', 'OLD', 7, "
                          "1), ('2022-01-01', 'NEW', 5000, 1);"
                          "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 2000)"
                          "INSERT INTO \"my ticks\" SELECT '2021-01-01', 'NEW', 1, 1 FROM n");
    run(&running,
        (struct sim_options){
            .generator = "stocks", .into = "my ticks", .symbols = "OLD,NEW,FRESH", .rows = 3, .clock = &still_clock});
    EXPECT_SQL(&running,
               "SELECT count(*) FROM \"my ticks\" WHERE date(at) = '2024-01-02' AND CASE symbol WHEN 'OLD' THEN "
               "abs(price / 0.004 - 1) < 0.01"
               " WHEN 'NEW' THEN abs(price / 5000 - 1) < 0.01 ELSE price BETWEEN 9 AND 301 END",
               3);
    running_stop(&running);
}

static void history_comes_at_full_speed_and_runs_into_the_clock(void)
{
    struct running running;
    struct sim_counters counters;

    running_start(&running);
    struct sim *sim = start(&running, (struct sim_options){.generator = "stocks",
                                                           .rate = 0.0001,
                                                           .history_start_ns = (JANUARY_2_S - 2500) * NS_PER_SECOND,
                                                           .history_step_ns = NS_PER_SECOND,
                                                           .clock = &still_clock});
    wait_for_accepted(sim, 2500);
    sim_read_counters(sim, &counters);
    CU_ASSERT(counters.live && counters.sent == 2500);
    sim_set_rate(sim, 1000);
    wait_for_accepted(sim, 2510);
    sim_stop(sim);
    counters = wait_for_end(sim);
    sim_close(sim);
    EXPECT_SQL(&running, "SELECT count(*) FROM ticks WHERE ts BETWEEN '2024-01-01 23:18:20' AND '2024-01-01 23:59:59'",
               2500);
    EXPECT_SQL(&running, "SELECT count(DISTINCT ts) FROM ticks WHERE ts < '2024-01-02 00:00:00.001'",
               (int64_t)counters.sent);
    running_stop(&running);
}

static void *speed_up(void *sim)
{
    sim_set_rate(sim, 20000);
    return NULL;
}

static void a_sim_is_re_paced_stopped_and_started_again(void)
{
    struct running running;
    pthread_t thread;

    running_start(&running);
    struct sim *sim = start(&running, (struct sim_options){.generator = "sensors", .rate = 0.0001, .retry_ms = 20});
    CU_ASSERT_FALSE(sim_start(sim, NULL));
    wait_for_accepted(sim, 1);
    EXPECT_SQL(&running, "SELECT count(*) FROM readings", 1);
    REQUIRE(pthread_create(&thread, NULL, speed_up, sim) == 0);
    wait_for_accepted(sim, 500);
    pthread_join(thread, NULL);
    sim_stop(sim);
    uint64_t before = wait_for_end(sim).sent;
    EXPECT_SQL(&running, "SELECT count(*) FROM readings", (int64_t)before);

    CU_ASSERT(sim_start(sim, NULL));
    wait_for_accepted(sim, before + 100);
    sim_stop(sim);
    uint64_t after = wait_for_end(sim).sent;
    run(&running, (struct sim_options){.generator = "sensors", .rows = after, .into = "unbroken"});
    EXPECT_SQL(&running,
               "SELECT count(*) FROM (SELECT rowid, sensor, humidity FROM readings INTERSECT SELECT rowid, sensor, "
               "humidity FROM unbroken)",
               (int64_t)after);

    /* A pause outlasts its server, and the next row fails once the time for retries is over. */
    struct weir_error error;
    sim_set_rate(sim, 0);
    CU_ASSERT(sim_start(sim, NULL));
    running_stop(&running);
    CU_ASSERT(sim_wait(sim, 100, NULL) == SIM_RUNNING);
    sim_set_rate(sim, 1000);
    CU_ASSERT(sim_wait(sim, PATIENCE_MS, &error) == SIM_FAILED && error.code == WEIR_ERROR_DISCONNECTED);
    sim_close(sim);
}

static const char *write_file(const struct running *running, const char *name, struct text contents, char path[80])
{
    snprintf(path, 80, "%s/%s", running->folder, name);
    FILE *file = fopen(path, "w");
    REQUIRE(file != NULL && fwrite(contents.bytes, 1, contents.size, file) == contents.size && fclose(file) == 0);
    return path;
}

static void replay_counts_bad_lines_and_keeps_the_files_times(void)
{
    const char *csv = "Date,Close,Note\n01/30/2024,$3.50,a\n01/31/2024,oops,b\n02/01/2024,4,c\n02/02/2024,5,d\n";
    char path[80];
    struct running running;

    running_start(&running);
    running_sql(&running, "CREATE STREAM my_prices (date TIMESTAMP, close DOUBLE, symbol TEXT)");
    struct sim_counters counters =
        run(&running, (struct sim_options){.generator = "replay",
                                           .file = write_file(&running, "my-prices.csv", text_of(csv), path),
                                           .input_options = &(struct weir_input_option){"set.symbol", "KODK"},
                                           .input_option_count = 1,
                                           .rows = 3,
                                           .rate = 200});
    CU_ASSERT(counters.accepted == 2 && counters.rejected == 1);
    EXPECT(text_starts_with(text_of(counters.first_rejection), "line 3: "), "%s", counters.first_rejection);
    EXPECT(text_is(text_of(counters.ignored), "note"), "ignored %s", counters.ignored);
    EXPECT_SQL(&running,
               "SELECT sum(close) = 7.5 AND max(date) = '2024-02-01 00:00:00' FROM my_prices WHERE symbol = 'KODK'", 1);

    /* A row that only the server can judge is named by its line too. */
    running_sql(&running, "CREATE TABLE cheap (date TEXT PRIMARY KEY, close REAL CHECK (close < 4))");
    write_file(&running, "cheap.jsonl", text_of("{\"date\": \"a\", \"close\": 1}\n\n{\"date\": \"b\", \"close\": 9}\n"),
               path);
    counters = run(&running, (struct sim_options){.generator = "replay", .file = path});
    EXPECT(counters.accepted == 1 && text_starts_with(text_of(counters.first_rejection), "line 3: "), "%s",
           counters.first_rejection);

    /* The file's times are not silently traded for the time of arrival. */
    struct weir_error error;
    running_sql(&running, "CREATE STREAM renamed (ts TIMESTAMP, close DOUBLE)");
    struct sim *sim =
        start(&running, (struct sim_options){.generator = "replay",
                                             .file = write_file(&running, "renamed.csv", text_of(csv), path)});
    CU_ASSERT(sim_wait(sim, PATIENCE_MS, &error) == SIM_FAILED && strstr(error.message, "field.ts") != NULL);
    sim_close(sim);

    unlink(path);
    CU_ASSERT_PTR_NULL(
        sim_open(&(struct sim_options){.generator = "replay", .servers = running.address, .file = path}, &error));
    CU_ASSERT(error.code == WEIR_ERROR_NOT_FOUND && strstr(error.message, path) != NULL);
    running_stop(&running);
}

static void replay_follows_a_long_file_that_gains_a_field(void)
{
    struct buffer lines = {0};
    struct running running;
    char path[80];

    for (int n = 1; n <= 10000; n++)
        buffer_printf(&lines, "{\"n\": %d, \"pad\": \"x%01000d\"%s}\n", n, n, n == 10000 ? ", \"late\": 1.5" : "");
    running_start(&running);
    write_file(&running, "long.jsonl", buffer_text(&lines), path);
    CU_ASSERT_EQUAL(run(&running, (struct sim_options){.generator = "replay", .file = path}).accepted, 10000);
    EXPECT_SQL(&running, "SELECT count(*) FROM long WHERE n = rowid AND (late IS NULL) = (n < 10000)", 10000);
    buffer_free(&lines);
    running_stop(&running);
}

UNIT_MAIN(UNIT_TEST(a_seed_gives_the_same_values_at_any_pace), UNIT_TEST(each_walk_starts_at_the_last_stored_price),
          UNIT_TEST(history_comes_at_full_speed_and_runs_into_the_clock),
          UNIT_TEST(a_sim_is_re_paced_stopped_and_started_again),
          UNIT_TEST(replay_counts_bad_lines_and_keeps_the_files_times),
          UNIT_TEST(replay_follows_a_long_file_that_gains_a_field))
