#include "base/bounds.h"
#include "notify/internal.h"
#include "tests/unit/notify/support_reader.h"

#include <stdio.h>

#define SCHEMA "CREATE STREAM s (n LONG, b BLOB) WITH (persist = false)"
#define ALL "SELECT n, b FROM s"

static void insert_megabytes(struct watching *watching, int n, int rows)
{
    EXPECT_TEXT(fixture_sql(&watching->fixture,
                            "WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c WHERE i < %d) "
                            "INSERT INTO s (n, b) SELECT %d, zeroblob(1 << 20) FROM c",
                            rows, n),
                "", "insert");
    notify_flush(watching->notify);
}

static void open_and_settle(struct reader *reader, struct watching *watching, const char *sql)
{
    reader_open(reader, watching, sql, NULL);
    reader_settle(reader, watching);
}

static void a_stalled_reader_gets_a_reset_and_the_one_beside_it_none(void)
{
    struct watching *watching = watching_start(SCHEMA, 256 * MIB);
    struct reader stalled = {0};
    struct reader healthy = {0};

    open_and_settle(&stalled, watching, ALL);
    open_and_settle(&healthy, watching, ALL);
    for (int n = 0; n < 25; n++) {
        insert_megabytes(watching, n, 2);
        reader_settle(&healthy, watching);
        if (n == 0)
            EXPECT(reader_read_piece(&stalled) && stalled.copy.unfinished, "it did not start on the push");
        EXPECT(watching->notify->logs.unread_bytes < 44 * MIB, "%zu unread", watching->notify->logs.unread_bytes);
    }
    EXPECT(watching->notify->logs.unread_bytes < 8 * MIB, "more than the half-sent push is held");
    EXPECT(reader_read_piece(&stalled) && !stalled.copy.unfinished && stalled.copy.count == 2, "its half-sent push");
    reader_settle(&stalled, watching);
    reader_settle(&healthy, watching);
    EXPECT(stalled.copy.resets == 2 && stalled.copy.count == 50, "the stalled one has %zu rows", stalled.copy.count);
    EXPECT(healthy.copy.resets == 1 && healthy.copy.count == 50, "the healthy one has %zu rows", healthy.copy.count);
    reader_free(&stalled);
    reader_free(&healthy);
    watching_stop(watching);
}

static void one_large_push_among_small_ones_costs_no_reset(void)
{
    struct watching *watching = watching_start(SCHEMA, 256 * MIB);
    struct reader reader = {0};

    open_and_settle(&reader, watching, ALL);
    for (int n = 0; n < 3; n++)
        insert_megabytes(watching, n, n == 1 ? 40 : 1);
    reader_settle(&reader, watching);
    EXPECT(reader.copy.resets == 1 && reader.copy.count == 42, "%d resets", reader.copy.resets);
    reader_free(&reader);
    watching_stop(watching);
}

static void many_stalled_readers_are_bounded_together(void)
{
    struct watching *watching = watching_start(SCHEMA, 256 * MIB);
    struct notify *notify = watching->notify;
    struct reader readers[20] = {0};
    struct reader *slow = &readers[0];
    char sql[40];

    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        snprintf(sql, sizeof sql, ALL "%*s", (int)i, "");
        open_and_settle(&readers[i], watching, sql);
    }
    insert_megabytes(watching, 1, 7);
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        reader_read_piece(&readers[i]);
    EXPECT(notify->logs.unread_bytes > 128 * MIB, "the test holds just %zu bytes", notify->logs.unread_bytes);
    for (int sweep = 1; sweep <= 25; sweep++) {
        notify->sweep_due_ns = 0;
        notify_flush(notify);
        if (sweep % 10 == 0)
            reader_read_piece(slow);
    }
    EXPECT(notify->logs.unread_bytes <= 128 * MIB, "%zu bytes are still held", notify->logs.unread_bytes);
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        reader_settle(&readers[i], watching);
        EXPECT(readers[i].copy.count == 7, "reader %zu has %zu rows", i, readers[i].copy.count);
    }
    EXPECT(slow->copy.resets == 1 && readers[1].copy.resets == 2, "the wrong ones were reset");
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        reader_free(&readers[i]);
    watching_stop(watching);
}

static void snapshots_are_made_only_as_they_are_read(void)
{
    struct watching *watching = watching_start(SCHEMA, 64 * MIB);
    const struct push_logs *logs = &watching->notify->logs;
    struct piece piece;
    char sql[80];

    insert_megabytes(watching, 1, 1);
    watching_settle(watching);
    for (int tag = 0; tag < 30; tag++) {
        snprintf(sql, sizeof sql, ALL "%*s", tag, "");
        watching_open(watching, (uint64_t)tag, sql);
    }
    notify_flush(watching->notify);
    EXPECT(!workers_busy(watching->fixture.workers), "a query runs before the client reads");
    EXPECT(!subscriber_next(watching->subscriber, &piece), "a piece without a query");
    for (notify_flush(watching->notify); workers_busy(watching->fixture.workers); notify_flush(watching->notify))
        workers_wait(watching->fixture.workers);
    EXPECT(logs->unread_bytes > 8 * MIB && logs->unread_bytes < 17 * MIB, "%zu bytes are held", logs->unread_bytes);
    watching_settle(watching);
    for (int tag = 0; tag < 30; tag++)
        EXPECT(watching->copies[tag].count == 1, "collection %d", tag);
    watching_stop(watching);
}

UNIT_MAIN(UNIT_TEST(a_stalled_reader_gets_a_reset_and_the_one_beside_it_none),
          UNIT_TEST(one_large_push_among_small_ones_costs_no_reset),
          UNIT_TEST(many_stalled_readers_are_bounded_together), UNIT_TEST(snapshots_are_made_only_as_they_are_read))
