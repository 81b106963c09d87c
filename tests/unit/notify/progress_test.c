/* When a client hears of a commit: await, the heartbeat, `durable` and `every`. */
#include "base/bounds.h"
#include "notify/internal.h"
#include "tests/unit/notify/support_reader.h"

#define SCHEMA "CREATE STREAM s (n LONG); CREATE STREAM other (n LONG); CREATE TABLE t (id INTEGER PRIMARY KEY, v)"
#define HOUR_MS 3600000

static struct watching *start(struct reader *reader, const char *sql, struct watch_options options)
{
    struct watching *watching = watching_start(SCHEMA, 64 * MIB);

    reader_open(reader, watching, sql, &options);
    reader_settle(reader, watching);
    reader->copy.pushes = reader->copy.progresses = 0;
    buffer_clear(&reader->copy.events);
    return watching;
}

static void stop(struct watching *watching, struct reader *reader)
{
    fixture_drain(&watching->fixture);
    reader_free(reader);
    watching_stop(watching);
}

static void each_await_is_answered_when_its_commit_comes(void)
{
    struct reader reader = {0};
    struct watching *watching = start(&reader, "SELECT n FROM s", (struct watch_options){0});
    uint64_t seq = store_seq(watching->fixture.store);

    subscriber_await(reader.subscriber, READER_TAG, UINT64_MAX);
    subscriber_await(reader.subscriber, READER_TAG, seq + 2);
    stream_rows(watching, "other", "n\n1\n");
    reader_turn(&reader, watching);
    EXPECT(reader.copy.progresses == 0, "a progress before its time");
    stream_rows(watching, "other", "n\n1\n");
    EXPECT(notify_due_ns(watching->notify) == 0, "the loop would sleep");
    reader_turn(&reader, watching);
    EXPECT(reader.copy.progresses == 1 && reader.copy.seq == seq + 2, "%d progresses", reader.copy.progresses);
    subscriber_await(reader.subscriber, READER_TAG, 1);
    reader_turn(&reader, watching);
    EXPECT(reader.copy.progresses == 2, "an await for an old commit got no answer");
    stop(watching, &reader);
}

static void a_push_answers_an_await_and_so_does_a_rerun_that_changes_nothing(void)
{
    struct reader reader = {0};
    struct watching *watching = start(&reader, "SELECT max(n) OVER () FROM s LIMIT 1", (struct watch_options){0});

    stream_rows(watching, "s", "n\n5\n");
    reader_settle(&reader, watching);
    EXPECT(reader.copy.pushes == 1 && reader.copy.progresses == 0, "%d progresses", reader.copy.progresses);
    stream_rows(watching, "s", "n\n4\n");
    reader_settle(&reader, watching);
    EXPECT(reader.copy.pushes == 1 && reader.copy.progresses == 1, "%d progresses", reader.copy.progresses);
    stop(watching, &reader);
}

static void a_silent_collection_speaks_every_second_beat(void)
{
    struct reader reader = {0};
    struct watching *watching = start(&reader, "SELECT n FROM s", (struct watch_options){0});

    EXPECT(notify_due_ns(watching->notify) - clock_steady_ns() < 7 * NS_PER_SECOND, "two beats take over 15 s");
    for (int beat = 1; beat <= 4; beat++) {
        stream_rows(watching, "other", "n\n1\n");
        watching->notify->heartbeat_due_ns = 0;
        reader_turn(&reader, watching);
        EXPECT(reader.copy.progresses == beat / 2, "%d progresses after beat %d", reader.copy.progresses, beat);
    }
    EXPECT(reader.copy.seq == store_seq(watching->fixture.store), "the progress is old");
    stop(watching, &reader);
}

static void a_durable_reader_waits_for_the_disk_and_nobody_waits_for_it(void)
{
    struct reader durable = {0};
    struct reader eager = {0};
    struct reader joiner = {0};
    struct watching *watching = start(&durable, "SELECT n FROM s ORDER BY n", (struct watch_options){.durable = true});

    reader_open(&eager, watching, "SELECT n FROM s ORDER BY n", NULL);
    reader_settle(&eager, watching);
    stream_rows(watching, "s", "n\n1\n");
    reader_open(&joiner, watching, "SELECT n FROM s ORDER BY n", &(struct watch_options){.durable = true});
    subscriber_await(durable.subscriber, READER_TAG, 0);
    for (int turn = 0; turn < 3; turn++) {
        reader_turn(&eager, watching);
        reader_turn(&durable, watching);
        reader_turn(&joiner, watching);
    }
    EXPECT_ROWS(&eager, "1;");
    EXPECT(durable.copy.pushes + durable.copy.progresses + joiner.copy.resets == 0, "something came early");
    fixture_drain(&watching->fixture);
    reader_turn(&durable, watching);
    EXPECT_ROWS(&durable, "1;");
    reader_settle(&joiner, watching);
    EXPECT_ROWS(&joiner, "1;");
    reader_free(&eager);
    reader_free(&joiner);
    stop(watching, &durable);
}

static void a_durable_reader_advances_though_the_disk_is_always_behind(void)
{
    struct reader reader = {0};
    struct watching *watching = start(&reader, "SELECT n FROM s", (struct watch_options){.durable = true});

    stream_rows(watching, "s", "n\n1\n");
    for (int round = 0; round < 6; round++) {
        uint64_t seq = store_seq(watching->fixture.store);
        subscriber_await(reader.subscriber, READER_TAG, seq);
        reader_turn(&reader, watching);
        EXPECT(reader.copy.seq < seq, "round %d came early", round);
        fixture_drain(&watching->fixture);
        stream_rows(watching, round % 3 == 0 ? "s" : "other", "n\n1\n");
        reader_turn(&reader, watching);
        EXPECT(reader.copy.seq == seq, "round %d was held back", round);
    }
    stop(watching, &reader);
}

static void a_paced_collection_pushes_its_first_change_at_once_and_then_net_changes(void)
{
    static const char *const queries[] = {"SELECT * FROM t", "SELECT * FROM t ORDER BY v",
                                          "SELECT id, max(v) OVER (PARTITION BY id) FROM t"};

    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        struct reader reader = {0};
        struct watching *watching = start(&reader, queries[i], (struct watch_options){.every_ms = 150});
        int64_t before_ns = clock_steady_ns();
        write_sql(watching, "INSERT INTO t VALUES (1, 0)");
        reader_settle(&reader, watching);
        stream_rows(watching, "t", "id,v\n1,1\n2,1\n");
        stream_rows(watching, "t", "id,v\n1,2\n2,3\n");
        reader_settle(&reader, watching);
        EXPECT(clock_steady_ns() - before_ns >= 150 * NS_PER_MS, "%s: two pushes in one period", queries[i]);
        EXPECT(reader.copy.pushes == 2 && reader.copy.events.size == 3, "%s: %d pushes", queries[i],
               reader.copy.pushes);
        EXPECT_ROWS(&reader, "1,2;2,3;");
        stop(watching, &reader);
    }
}

static void a_slow_pace_holds_pushes_back_but_not_someone_who_joins(void)
{
    struct reader reader = {0};
    struct reader joiner = {0};
    struct watch_options hourly = {.every_ms = HOUR_MS};
    struct watching *watching = start(&reader, "SELECT n FROM s", hourly);

    for (int i = 0; i < 3; i++) {
        stream_rows(watching, "s", "n\n1\n");
        reader_turn(&reader, watching);
        EXPECT_ROWS(&reader, "1;");
    }
    reader_open(&joiner, watching, "SELECT n FROM s", &hourly);
    reader_settle(&joiner, watching);
    EXPECT_ROWS(&joiner, "1;1;1;");
    reader_free(&joiner);
    stop(watching, &reader);
}

static void a_slow_pace_does_not_hold_back_an_awaited_commit(void)
{
    static const char *const queries[] = {"SELECT n FROM s", "SELECT max(n) OVER (PARTITION BY n) FROM s"};

    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        struct reader reader = {0};
        struct watching *watching = start(&reader, queries[i], (struct watch_options){.every_ms = HOUR_MS});
        stream_rows(watching, "s", "n\n1\n");
        reader_settle(&reader, watching);
        stream_rows(watching, "s", "n\n2\n");
        reader_settle(&reader, watching);
        EXPECT_ROWS(&reader, "1;2;");
        stop(watching, &reader);
    }
}

UNIT_MAIN(UNIT_TEST(each_await_is_answered_when_its_commit_comes),
          UNIT_TEST(a_slow_pace_does_not_hold_back_an_awaited_commit),
          UNIT_TEST(a_push_answers_an_await_and_so_does_a_rerun_that_changes_nothing),
          UNIT_TEST(a_silent_collection_speaks_every_second_beat),
          UNIT_TEST(a_durable_reader_waits_for_the_disk_and_nobody_waits_for_it),
          UNIT_TEST(a_durable_reader_advances_though_the_disk_is_always_behind),
          UNIT_TEST(a_paced_collection_pushes_its_first_change_at_once_and_then_net_changes),
          UNIT_TEST(a_slow_pace_holds_pushes_back_but_not_someone_who_joins))
