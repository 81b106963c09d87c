/* Whichever allocation fails, a collection is right or has ended with an error. */
#include "base/bounds.h"
#include "tests/unit/faults/support.h"
#include "tests/unit/notify/support.h"

static const char *const queries[] = {
    "SELECT id, v * 2 FROM t WHERE g IN (1, 2) AND v BETWEEN 0 AND 50 AND s LIKE 'a%'",
    "SELECT s, count(DISTINCT g), sum(v), min(v) FROM t GROUP BY s HAVING count(*) > 0 ORDER BY 3 DESC, 1 LIMIT 2",
    "SELECT t.id, u.w FROM t LEFT JOIN u ON u.g = t.g AND u.w < t.v WHERE t.g NOT IN (SELECT w FROM u)",
    "WITH c(g) AS (SELECT g FROM seen UNION ALL SELECT g FROM u) SELECT DISTINCT g FROM c NATURAL JOIN u ORDER BY g",
    "SELECT g, id, max(v) FROM t WHERE id + 1717243200 > unixepoch() GROUP BY g",
    "SELECT g, (SELECT count(*) FROM u) FROM t",
};

static const char *const writes[] = {
    "INSERT INTO t VALUES (4, 1, 1e30, 'ab'), (5, 2, 9, 'b'); INSERT INTO u VALUES (2, 0)",
    "DELETE FROM t WHERE id IN (1, 4); UPDATE u SET w = w + 1",
};

struct sample_case {
    struct fixture fixture;
    struct notify *notify;
    struct subscriber *subscriber;
    struct copy copy;
};

static void ignore(void *context)
{
    (void)context;
}

static void settle(struct sample_case *trial)
{
    struct piece piece;

    do {
        if (workers_busy(trial->fixture.workers))
            workers_wait(trial->fixture.workers);
        notify_flush(trial->notify);
        while (subscriber_next(trial->subscriber, &piece)) {
            fault_exempt(true);
            copy_apply(&trial->copy, &piece);
            fault_exempt(false);
        }
    } while (workers_busy(trial->fixture.workers) ||
             (subscriber_has(trial->subscriber, 0) && !subscriber_inspect(trial->subscriber, 0).current));
}

/* A write that the fault strikes is refused, which is all the same here. Returns how many allocations there were. */
static long live(struct sample_case *trial, const char *query, long at)
{
    struct error error = {0};

    trial_begin("%.100s, failing allocation %ld", query, at);
    EXPECT_TEXT(fixture_sql(&trial->fixture,
                            "DELETE FROM t; DELETE FROM u; INSERT INTO u VALUES (1, 3), (1, 7);"
                            "INSERT INTO t VALUES (1, 1, 4, 'ab'), (2, 2, 5.5, 'ab'), (3, NULL, 6, 'c')"),
                "", trial_name());
    fault_arm((struct fault){FAULT_ALLOCATION, at, 1});
    bool opened = subscriber_open(trial->subscriber, 0, &(struct query){.sql = text_of(query)}, NULL, &error);
    settle(trial);
    for (size_t i = 0; i < COUNT_OF(writes); i++) {
        struct request *request = request_new(trial->fixture.store, &(struct query){.sql = text_of(writes[i])}, &error);
        if (request != NULL)
            request_start(request, NULL, NULL);
        settle(trial);
        store_drain(trial->fixture.store, &error);
        settle(trial);
    }
    fault_heal();
    long count = fault_count();
    EXPECT(trial->copy.fault == NULL, "%s: %s", trial_name(), trial->copy.fault);
    if (subscriber_has(trial->subscriber, 0)) {
        char *got = copy_show(&trial->copy);
        char *wanted = copy_canonical(fixture_sql(&trial->fixture, "%s", query), trial->copy.ordered);
        EXPECT_TEXT(got, wanted, trial_name());
        free(got);
        free(wanted);
    } else {
        EXPECT(at <= count && (!opened || trial->copy.error.code == ERROR_UNAVAILABLE), "%s: %s", trial_name(),
               trial->copy.error.message);
    }
    subscriber_close(trial->subscriber, 0);
    settle(trial);
    copy_free(&trial->copy);
    return count;
}

static void one_allocation_fails(void)
{
    struct sample_case trial = {0};

    fixture_open(&trial.fixture, 64 * MIB);
    EXPECT_TEXT(fixture_sql(&trial.fixture, "CREATE TABLE t (id INTEGER PRIMARY KEY, g INTEGER, v REAL, s TEXT);"
                                            "CREATE TABLE u (g INTEGER, w); CREATE VIEW seen AS SELECT * FROM t"),
                "", "the schema");
    trial.notify = notify_new(trial.fixture.store, 1);
    trial.subscriber = subscriber_new(trial.notify, ignore, NULL);
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        notify_tune(trial.notify, (struct notify_tuning){1, i % 2 ? UINT32_MAX : 2});
        long count = live(&trial, queries[i], LONG_MAX / 2);
        EXPECT(count > 50, "only %ld allocations for %s", count, queries[i]);
        for (long at = 1; at <= count; at++)
            live(&trial, queries[i], at);
    }
    subscriber_free(trial.subscriber);
    notify_free(trial.notify);
    fixture_close(&trial.fixture);
}

UNIT_MAIN(UNIT_TEST(one_allocation_fails))
