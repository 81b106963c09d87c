/* Flows on a real store, with a clock that the test sets: idle streams, clock triggers, and a changing schema. */
#include "server/flow/run/runtime.h"
#include "tests/unit/store/support.h"

static struct fixture fixture;
static struct flow_runtime *runtime;

static void open_runtime(void)
{
    struct error error;

    fixture_open(&fixture, 64 << 20);
    runtime = flow_runtime_new(fixture.store, &error);
    REQUIRE(runtime != NULL);
}

static void close_runtime(void)
{
    flow_runtime_free(runtime);
    fixture_close(&fixture);
}

static const char *settled(const char *sql)
{
    flow_runtime_settle(runtime);
    return fixture_sql(&fixture, "%s", sql);
}

/* Ticks as the server does, and gives the number of commits that this took. */
static uint64_t pass_seconds(int seconds)
{
    flow_runtime_settle(runtime);
    uint64_t seq = store_seq(fixture.store);
    for (int tick = 0; tick < seconds * 10; tick++) {
        atomic_fetch_add(&fixture.now_s, tick % 10 == 0);
        flow_runtime_tick(runtime);
        flow_runtime_settle(runtime);
    }
    return store_seq(fixture.store) - seq;
}

static void an_idle_stream_fires_windows_down_a_chain_and_then_rests(void)
{
    open_runtime();
    settled("CREATE STREAM a (v LONG); CREATE FLOW f AS FROM a |> INTO b;"
            "CREATE FLOW g AS FROM b |> AGGREGATE sum(v) AS total WINDOW TUMBLE '10s' |> INTO c");
    settled("INSERT INTO a (v) VALUES (1), (2)");
    CU_ASSERT_EQUAL(pass_seconds(9), 0);
    EXPECT_TEXT(settled("SELECT count(*) FROM c"), "0", "before the end");
    pass_seconds(4);
    EXPECT_TEXT(settled("SELECT total FROM c"), "3", "after it");
    CU_ASSERT_EQUAL(pass_seconds(50), 0);
    close_runtime();
}

static void the_clock_fires_early_panes_and_windows_of_arrival(void)
{
    open_runtime();
    settled("CREATE STREAM a (ts TIMESTAMP, v LONG) WITH (watermark = 'manual');"
            "INSERT INTO a VALUES ('2024-01-01', 5);"
            "CREATE FLOW f WITH (start = 'now') AS FROM a"
            " |> AGGREGATE sum(v) AS total WINDOW TUMBLE '1d' WITH (early = '5s') |> INTO b;"
            "CREATE FLOW g AS FROM a |> AGGREGATE sum(v) AS total WINDOW TUMBLE '10s' WITH (clock = 'arrival')"
            " |> INTO c");
    settled("INSERT INTO a VALUES ('2024-01-01', 1), ('2024-01-01', 2)");
    pass_seconds(4);
    EXPECT_TEXT(settled("SELECT count(*) FROM b"), "0", "too soon");
    pass_seconds(1);
    EXPECT_TEXT(settled("SELECT total, pane FROM b"), "3,\"early\"", "early");
    pass_seconds(5);
    EXPECT_TEXT(settled("SELECT window_start, total FROM c"), "\"2024-01-01 00:00:00\",5;\"2024-06-01 12:00:00\",3",
                "stored rows arrived at their event time");
    CU_ASSERT_EQUAL(pass_seconds(100), 0);
    close_runtime();
}

static void a_column_that_changes_under_a_flow_remakes_its_state(void)
{
    open_runtime();
    settled("CREATE STREAM a (ts TIMESTAMP, v LONG) WITH (watermark = 'manual');"
            "CREATE TABLE t (v INTEGER PRIMARY KEY, name TEXT, note TEXT); INSERT INTO t VALUES (1, 'one', '');"
            "CREATE FLOW f AS FROM a |> JOIN t USING (v) |> REORDER |> SELECT name |> INTO b");
    settled("INSERT INTO a VALUES ('2024-01-01', 1), ('2024-01-03', 1); ADVANCE STREAM a TO '2024-01-02'");
    settled("ALTER TABLE t DROP COLUMN note");
    settled("ADVANCE STREAM a TO '2024-01-04'");
    EXPECT_TEXT(settled("SELECT name FROM b"), "\"one\";\"one\"", "each row once");
    EXPECT_TEXT(settled("SELECT state, lag, state_bytes FROM weir_flows"), "\"running\",0.0,0", "the flow");
    close_runtime();
}

UNIT_MAIN(UNIT_TEST(an_idle_stream_fires_windows_down_a_chain_and_then_rests),
          UNIT_TEST(the_clock_fires_early_panes_and_windows_of_arrival),
          UNIT_TEST(a_column_that_changes_under_a_flow_remakes_its_state))
