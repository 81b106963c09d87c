#include "base/bounds.h"
#include "notify/internal.h"
#include "tests/unit/notify/support_reader.h"

#include <stdio.h>

#define SCHEMA \
    "CREATE TABLE t (id INTEGER PRIMARY KEY, v); INSERT INTO t VALUES (1, 10), (2, 20); CREATE TABLE other (a)"
#define FILTER "SELECT * FROM t"
#define RERUN "SELECT id, sum(v) OVER (ORDER BY id) FROM t"

static struct watching *start_and_drop(struct reader *reader, const char *sql)
{
    struct watching *watching = watching_start(SCHEMA, 64 * MIB);

    reader_open(reader, watching, sql, NULL);
    reader_settle(reader, watching);
    reader_drop(reader);
    return watching;
}

static void stop(struct watching *watching, struct reader *reader)
{
    reader_free(reader);
    watching_stop(watching);
}

static void commit(struct watching *watching, const char *sql)
{
    write_sql(watching, sql);
    watching_settle(watching);
    notify_flush(watching->notify);
}

static void a_client_gets_what_it_missed_and_then_a_progress(void)
{
    static const struct {
        const char *sql, *rows;
    } cases[] = {
        {FILTER, "1,11;3,30;"},
        {"SELECT v FROM t ORDER BY v DESC", "30;11;"},
        {"SELECT sum(v) FROM t", "41;"},
        {RERUN, "1,11;3,41;"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct reader reader = {0};
        struct watching *watching = start_and_drop(&reader, cases[i].sql);
        commit(watching, "INSERT INTO t VALUES (3, 30)");
        commit(watching, "DELETE FROM t WHERE id = 2");
        write_sql(watching, "UPDATE t SET v = 11 WHERE id = 1");
        reader.copy.progresses = 0;
        reader_resume(&reader, watching, cases[i].sql);
        for (reader_turn(&reader, watching); reader.copy.progresses == 0; reader_turn(&reader, watching))
            watching_wait(watching);
        EXPECT_ROWS(&reader, cases[i].rows);
        EXPECT(reader.copy.resets == 1 && reader.copy.seq == store_seq(watching->fixture.store), "%s", cases[i].sql);
        stop(watching, &reader);
    }
}

static void the_progress_does_not_wait_for_later_pushes_and_the_first_piece_has_columns(void)
{
    struct reader reader = {0};
    struct watching *watching = start_and_drop(&reader, FILTER);
    struct piece piece;

    commit(watching, "DELETE FROM t WHERE id = 1");
    reader_resume(&reader, watching, FILTER);
    commit(watching, "DELETE FROM t WHERE id = 2");
    REQUIRE(subscriber_next(reader.subscriber, &piece) && piece.kind == PIECE_CHANGES && piece.columns != NULL);
    EXPECT(!piece.reset && strcmp(piece.columns[1].name, "v") == 0, "the first piece");
    EXPECT(subscriber_next(reader.subscriber, &piece) && piece.kind == PIECE_PROGRESS, "the second piece");
    EXPECT(subscriber_next(reader.subscriber, &piece) && piece.change_count == 1, "the third piece");
    EXPECT(!subscriber_next(reader.subscriber, &piece), "a fourth piece");
    stop(watching, &reader);
}

static void alter_the_table(struct watching *watching, struct reader *reader)
{
    (void)reader;
    commit(watching, "ALTER TABLE t ADD COLUMN w; ALTER TABLE t RENAME v TO u; ALTER TABLE t DROP w");
}

static void restart(struct watching *watching, struct reader *reader)
{
    struct subscriber **subscriber = &watching->subscriber;

    (void)reader;
    subscriber_free(*subscriber);
    notify_free(watching->notify);
    watching->notify = notify_new(watching->fixture.store, 2);
    *subscriber = NULL;
}

static void let_a_minute_pass(struct watching *watching, struct reader *reader)
{
    (void)reader;
    linger_reap(watching->notify, clock_steady_ns() + 50 * NS_PER_SECOND);
    EXPECT(count_collections(watching) == 1, "it left early");
    linger_reap(watching->notify, clock_steady_ns() + 61 * NS_PER_SECOND);
    EXPECT(count_collections(watching) == 0, "it stayed");
}

static void overflow_the_log(struct watching *watching, struct reader *reader)
{
    (void)reader;
    for (int i = 0; i < 5; i++) {
        commit(watching, "INSERT INTO t VALUES (9, zeroblob(9000000))");
        commit(watching, "DELETE FROM t WHERE id = 9");
    }
    EXPECT(count_collections(watching) == 0, "it goes on though nobody can resume it");
}

static void count_one_push_too_many(struct watching *watching, struct reader *reader)
{
    (void)watching;
    reader->copy.token[strlen(reader->copy.token) - 1]++;
}

static void negate_the_position(struct watching *watching, struct reader *reader)
{
    (void)watching;
    memcpy(strchr(reader->copy.token, '.'), ".-1", sizeof ".-1");
}

static void cut_the_token(struct watching *watching, struct reader *reader)
{
    (void)watching;
    *strchr(reader->copy.token, '.') = '\0';
}

static void make_up_a_token(struct watching *watching, struct reader *reader)
{
    (void)watching;
    snprintf(reader->copy.token, sizeof reader->copy.token, "0.0");
}

static void a_token_that_no_longer_holds_gets_a_reset(void)
{
    static void (*const mishaps[])(struct watching *, struct reader *) = {
        alter_the_table,     restart,       let_a_minute_pass, overflow_the_log, count_one_push_too_many,
        negate_the_position, cut_the_token, make_up_a_token};

    for (size_t i = 0; i < COUNT_OF(mishaps) * 2; i++) {
        struct reader reader = {0};
        struct reader other = {0};
        struct watching *watching = start_and_drop(&reader, FILTER);
        mishaps[i / 2](watching, &reader);
        if (i % 2 == 1) { /* the query is being watched again by the time that the client is back */
            reader_open(&other, watching, FILTER, NULL);
            reader_settle(&other, watching);
        }
        reader_resume(&reader, watching, FILTER);
        reader_settle(&reader, watching);
        EXPECT(reader.copy.resets == 2, "case %zu was honoured", i);
        EXPECT_ROWS(&reader, "1,10;2,20;");
        reader_free(&other);
        stop(watching, &reader);
    }
}

static void a_token_holds_for_its_own_query_alone(void)
{
    static const struct {
        const char *sql;
        int64_t parameter, every_ms, timeout_ms;
        int resets;
    } cases[] = {
        {FILTER " WHERE v > ?", 0, 0, 0, 0},    {FILTER " WHERE v >= ?", 0, 0, 0, 1},
        {FILTER " WHERE v > ?", 1, 0, 0, 1},    {FILTER " WHERE v > ?", 0, 5, 0, 1},
        {FILTER " WHERE v > ?", 0, 0, 9000, 1},
    };
    struct watching *watching = watching_start(SCHEMA, 64 * MIB);
    char token[TOKEN_TEXT_BYTES] = "";

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct query query = {text_of(cases[i].sql), batch_new(1), .timeout_ms = cases[i].timeout_ms};
        struct reader reader = {0};
        batch_put(query.parameters, value_integer(cases[i].parameter));
        batch_end_row(query.parameters, 0, 1);
        reader_open_query(&reader, watching, &query, &(struct watch_options){.every_ms = cases[i].every_ms});
        reader_settle(&reader, watching);
        reader_drop(&reader);
        if (i == 0)
            memcpy(token, reader.copy.token, sizeof token);
        reader_open_query(&reader, watching, &query, &(struct watch_options){token, false, cases[i].every_ms});
        reader_settle(&reader, watching);
        EXPECT(reader.copy.resets == 1 + cases[i].resets, "case %zu had %d resets", i, reader.copy.resets);
        reader_free(&reader);
        batch_release(query.parameters);
    }
    watching_stop(watching);
}

static void a_change_to_another_table_keeps_the_token(void)
{
    struct reader reader = {0};
    struct watching *watching = start_and_drop(&reader, FILTER);

    commit(watching, "DROP TABLE other");
    reader_resume(&reader, watching, FILTER);
    reader_settle(&reader, watching);
    EXPECT(reader.copy.resets == 1, "%d resets", reader.copy.resets);
    stop(watching, &reader);
}

static void a_lingering_rerun_waits_for_its_client(void)
{
    struct reader reader = {0};
    struct watching *watching = start_and_drop(&reader, RERUN);

    for (int i = 0; i < 5; i++)
        commit(watching, "UPDATE t SET v = v + 1");
    reader_resume(&reader, watching, RERUN);
    EXPECT(subscriber_inspect(reader.subscriber, READER_TAG).reruns == 0, "it ran for nobody");
    reader_settle(&reader, watching);
    EXPECT_ROWS(&reader, "1,15;2,40;");
    EXPECT(subscriber_inspect(reader.subscriber, READER_TAG).reruns == 1 && reader.copy.resets == 1, "on return");
    stop(watching, &reader);
}

static void only_a_lost_client_is_waited_for(void)
{
    struct watching *watching = watching_start(SCHEMA, 64 * MIB);
    struct reader reader = {0};

    watching_open(watching, 0, FILTER);
    watching_settle(watching);
    subscriber_close(watching->subscriber, 0);
    EXPECT(count_collections(watching) == 0, "a closed collection lingers");
    reader_open(&reader, watching, FILTER, NULL);
    reader_drop(&reader);
    EXPECT(count_collections(watching) == 0, "a collection that gave no token lingers");
    watching_open(watching, 0, FILTER);
    reader_open(&reader, watching, FILTER, NULL);
    reader_settle(&reader, watching);
    reader_drop(&reader);
    subscriber_close(watching->subscriber, 0);
    reader_resume(&reader, watching, FILTER);
    reader_settle(&reader, watching);
    EXPECT(reader.copy.resets == 1, "another client's close cost a reset");
    stop(watching, &reader);
}

static void a_busy_collection_does_not_push_out_a_quiet_one(void)
{
    struct reader reader = {0};
    struct watching *watching = start_and_drop(&reader, FILTER);

    watching_open(watching, 0, "SELECT a FROM other");
    commit(watching, "DELETE FROM t WHERE id = 1");
    for (int i = 0; i < 10; i++) {
        commit(watching, "INSERT INTO other VALUES (zeroblob(5000000))");
        commit(watching, "DELETE FROM other");
    }
    EXPECT(watching->notify->logs.kept_bytes <= 32 * MIB, "%zu bytes are kept", watching->notify->logs.kept_bytes);
    reader_resume(&reader, watching, FILTER);
    reader_settle(&reader, watching);
    EXPECT(reader.copy.resets == 1, "%d resets", reader.copy.resets);
    EXPECT_ROWS(&reader, "2,20;");
    stop(watching, &reader);
}

static void the_memory_of_dropped_pushes_serves_later_ones(void)
{
    struct watching *watching = watching_start("CREATE TABLE t (id INTEGER PRIMARY KEY, v)", 64 * MIB);
    struct reader reader = {0};
    int reused = 0;

    reader_open(&reader, watching, "SELECT v FROM t", NULL);
    reader_settle(&reader, watching);
    const struct channel *channel = CONTAINER_OF(watching->notify->listed.next, struct channel, listed_link);
    watching->notify->logs.kept_bytes += 32 * MIB - KIB; /* as if other logs held that */
    watching->notify->logs.keeping_count += 32 * KIB;
    for (int i = 0; i < 12; i++) {
        const struct batch *spare = channel->collection.intake.spare;
        write_sql(watching, i % 2 ? "INSERT INTO t (v) VALUES (1), (2)" : "INSERT INTO t (v) VALUES ('text')");
        reader_settle(&reader, watching);
        reused += channel->log.newest != NULL && channel->log.newest->rows == spare;
    }
    EXPECT(reused > 0, "no push was in the memory of an earlier one");
    write_sql(watching, "DELETE FROM t WHERE id BETWEEN 2 AND 15");
    reader_settle(&reader, watching);
    EXPECT_ROWS(&reader, "\"text\";\"text\";1;2;");
    watching->notify->logs.kept_bytes -= 32 * MIB - KIB;
    watching->notify->logs.keeping_count -= 32 * KIB;
    stop(watching, &reader);
}

static void what_lingering_collections_hold_is_bounded(void)
{
    struct watching *watching =
        watching_start("CREATE TABLE t (v); INSERT INTO t VALUES (zeroblob(8000000))", 64 * MIB);
    struct reader reader = {0};
    char sql[80];

    for (int i = 0; i < 20; i++) {
        snprintf(sql, sizeof sql, "SELECT v, %d, row_number() OVER () FROM t", i);
        reader_open(&reader, watching, sql, NULL);
        reader_settle(&reader, watching);
        reader_drop(&reader);
    }
    EXPECT(count_collections(watching) == 16, "%zu of 8 MB each linger", count_collections(watching));
    reader_resume(&reader, watching, sql);
    reader_settle(&reader, watching);
    EXPECT(reader.copy.resets == 20, "the newest was not kept");
    stop(watching, &reader);
}

UNIT_MAIN(UNIT_TEST(a_client_gets_what_it_missed_and_then_a_progress),
          UNIT_TEST(the_progress_does_not_wait_for_later_pushes_and_the_first_piece_has_columns),
          UNIT_TEST(a_token_that_no_longer_holds_gets_a_reset), UNIT_TEST(a_token_holds_for_its_own_query_alone),
          UNIT_TEST(a_change_to_another_table_keeps_the_token), UNIT_TEST(a_lingering_rerun_waits_for_its_client),
          UNIT_TEST(only_a_lost_client_is_waited_for), UNIT_TEST(a_busy_collection_does_not_push_out_a_quiet_one),
          UNIT_TEST(the_memory_of_dropped_pushes_serves_later_ones),
          UNIT_TEST(what_lingering_collections_hold_is_bounded))
