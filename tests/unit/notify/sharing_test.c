#include "base/bounds.h"
#include "base/random.h"
#include "tests/unit/notify/support_reader.h"

#include <stdio.h>

#define ROUNDS 400
#define READERS_PER_QUERY 4

static const char *const queries[] = {
    "SELECT v FROM t", /* rows that look alike swap their ids */
    "SELECT id, v FROM t WHERE v > 0",
    "SELECT id, v FROM t ORDER BY v, id",
    "SELECT v, count(*) FROM t GROUP BY v",
    "SELECT id, sum(v) OVER (ORDER BY id) FROM t",
};

struct member {
    struct reader reader;
    struct crowd *crowd;
    size_t query;
    uint64_t joined_seq;
    bool durable;
};

struct crowd {
    struct watching *watching;
    uint64_t first_seq;
    char *answers[ROUNDS + 1][COUNT_OF(queries)]; /* by commit */
    struct member members[COUNT_OF(queries) * READERS_PER_QUERY];
    int checked, resumed;
};

static void note_answers(struct crowd *crowd)
{
    struct fixture *fixture = &crowd->watching->fixture;
    char **answers = crowd->answers[store_seq(fixture->store) - crowd->first_seq];

    for (size_t i = 0; i < COUNT_OF(queries) && answers[i] == NULL; i++)
        answers[i] = copy_canonical(fixture_read_file(fixture, queries[i]), strstr(queries[i], "t ORDER") != NULL);
}

static void check_copy(struct reader *reader)
{
    struct member *member = reader->context;
    struct crowd *crowd = member->crowd;

    REQUIRE(EXPECT_ROWS(reader, crowd->answers[reader->copy.seq - crowd->first_seq][member->query]));
    EXPECT(reader->copy.seq >= member->joined_seq, "a snapshot lacks a commit from before it was asked for");
    crowd->checked++;
}

static void write_randomly(struct crowd *crowd, struct random *random)
{
    static const char *const statements[] = {
        "REPLACE INTO t VALUES (%d, %d)",
        "DELETE FROM t WHERE id = %d OR id = %d",
        "UPDATE OR IGNORE t SET id = %d WHERE v = %d",
        "UPDATE t SET v = 2 - v WHERE id >= %d + %d",
    };
    const char *format = statements[random_below(random, COUNT_OF(statements))];
    int id = (int)random_below(random, 9);

    EXPECT_TEXT(fixture_sql(&crowd->watching->fixture, format, id, (int)random_below(random, 3)), "", format);
    note_answers(crowd);
}

static void connect_member(struct member *member, struct random *random)
{
    struct watching *watching = member->crowd->watching;
    struct reader *reader = &member->reader;
    bool resumes = reader->copy.pushes > 0 && random_below(random, 2) == 0;

    if (!resumes)
        reader_free(reader);
    reader->heard = check_copy;
    reader->context = member;
    member->joined_seq = resumes ? 0 : store_seq(watching->fixture.store);
    member->crowd->resumed += resumes;
    reader_open(reader, watching, queries[member->query],
                &(struct watch_options){reader->copy.token, .durable = random_below(random, 2) == 0});
}

/* The first reader of each query stays, and reads at every turn. */
static void act_randomly(struct member *member, bool stays, struct random *random)
{
    uint64_t choice = stays ? 9 : random_below(random, 10);

    if (member->reader.subscriber == NULL && choice > 5)
        connect_member(member, random);
    else if (member->reader.subscriber != NULL && choice == 0)
        reader_drop(&member->reader);
    else if (member->reader.subscriber != NULL && choice == 1)
        subscriber_await(member->reader.subscriber, READER_TAG, 0);
    while (choice > 4 && reader_read_piece(&member->reader))
        continue;
}

static void readers_come_and_go_during_writes_and_each_copy_is_the_answer_at_its_commit(void)
{
    struct random random = {unit_seed()};
    struct crowd *crowd = calloc(1, sizeof *crowd);

    REQUIRE(crowd != NULL);
    struct watching *watching = crowd->watching =
        watching_start("CREATE TABLE t (id INTEGER PRIMARY KEY, v)", 64 * MIB);
    crowd->first_seq = store_seq(watching->fixture.store);
    note_answers(crowd);
    for (size_t i = 0; i < COUNT_OF(crowd->members); i++)
        crowd->members[i] = (struct member){.crowd = crowd, .query = i % COUNT_OF(queries)};
    for (int round = 0; round < ROUNDS; round++) {
        write_randomly(crowd, &random);
        for (uint64_t turns = random_below(&random, 3); turns > 0; turns--) {
            notify_flush(watching->notify);
            for (size_t i = 0; i < COUNT_OF(crowd->members); i++)
                act_randomly(&crowd->members[i], i < COUNT_OF(queries), &random);
        }
    }
    EXPECT(count_collections(watching) == COUNT_OF(queries), "%zu collections", count_collections(watching));
    for (size_t i = 0; i < COUNT_OF(crowd->members); i++) {
        struct reader *reader = &crowd->members[i].reader;
        if (reader->subscriber != NULL)
            reader_settle(reader, watching);
        EXPECT(reader->copy.resets <= 1, "a reader of %s was reset", queries[crowd->members[i].query]);
        reader_free(reader);
    }
    EXPECT(crowd->checked > ROUNDS && crowd->resumed > 20, "%d checks, %d resumes", crowd->checked, crowd->resumed);
    for (size_t i = 0; i < (ROUNDS + 1) * COUNT_OF(queries); i++)
        free(crowd->answers[i / COUNT_OF(queries)][i % COUNT_OF(queries)]);
    watching_stop(watching);
    free(crowd);
}

static void a_joiner_of_a_large_answer_disturbs_nobody(void)
{
    static const char sql[] = "SELECT n FROM s ORDER BY n DESC";
    struct watching *watching = watching_start("CREATE STREAM s (n LONG); WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL "
                                               "SELECT n + 1 FROM c WHERE n < 12000) INSERT INTO s (n) SELECT n FROM c",
                                               64 * MIB);
    struct reader first = {0};
    struct reader joiner = {0};

    reader_open(&first, watching, sql, NULL);
    reader_settle(&first, watching);
    reader_open(&joiner, watching, sql, NULL);
    reader_turn(&joiner, watching);
    notify_flush(watching->notify);
    stream_rows(watching, "s", "n\n20000\n"); /* while a worker copies the answer */
    reader_settle(&joiner, watching);
    reader_settle(&first, watching);
    char *rows = copy_show(&first.copy);
    EXPECT_TEXT(rows, "20000;12000;11999;...", sql);
    EXPECT_ROWS(&joiner, rows);
    EXPECT(first.copy.resets == 1 && subscriber_inspect(first.subscriber, READER_TAG).reruns == 0, "the first reader");
    free(rows);
    reader_free(&first);
    reader_free(&joiner);
    watching_stop(watching);
}

static void a_piece_is_remembered_only_for_other_readers(void)
{
    struct watching *watching = watching_start("CREATE TABLE t (v)", 64 * MIB);
    struct piece piece;

    for (uint64_t tag = 0; tag < 3; tag++)
        watching_open(watching, tag, tag < 2 ? "SELECT v FROM t" : "SELECT v AS alone FROM t");
    watching_settle(watching);
    write_sql(watching, "INSERT INTO t VALUES (1)");
    notify_flush(watching->notify);
    for (int shared = 0; subscriber_next(watching->subscriber, &piece);) {
        bool is_second = piece.tag < 2 && ++shared == 2;
        EXPECT(piece_recall(&piece, PIECE_FORMAT_JSON).size == (is_second ? 5 : 0), "before, tag %d", (int)piece.tag);
        piece_remember(&piece, PIECE_FORMAT_JSON, text_of("bytes"));
        EXPECT(text_equal(piece_recall(&piece, PIECE_FORMAT_JSON), text_of("bytes")) == (piece.tag < 2), "after");
        EXPECT(piece_recall(&piece, PIECE_FORMAT_JSON_QUOTED).size == 0, "another format has it");
    }
    watching_stop(watching);
}

static void a_listing_outlasts_the_collections_in_it(void)
{
    struct watching *watching = watching_start("CREATE TABLE t (v); INSERT INTO t VALUES (1), (2)", 64 * MIB);
    static const char *const sql[] = {"SELECT v FROM t ORDER BY v", "SELECT v FROM t ORDER BY v", "SELECT 2",
                                      "SELECT 3"};
    struct collection_report report;

    for (uint64_t tag = 0; tag < COUNT_OF(sql); tag++)
        watching_open(watching, tag, sql[tag]);
    watching_settle(watching);
    write_sql(watching, "INSERT INTO t VALUES (3)");
    watching_settle(watching);
    notify_start_listing(watching->notify);
    EXPECT(notify_list_next(watching->notify, &report) && text_equal(report.sql, text_of(sql[3])), "the newest");
    subscriber_close(watching->subscriber, 2);
    REQUIRE(notify_list_next(watching->notify, &report));
    EXPECT(report.subscribers == 2 && report.rows == 3 && report.pushes == 1 && report.log_bytes > 0, "the oldest");
    EXPECT(!notify_list_next(watching->notify, &report), "a third");
    watching_stop(watching);
}

UNIT_MAIN(UNIT_TEST(readers_come_and_go_during_writes_and_each_copy_is_the_answer_at_its_commit),
          UNIT_TEST(a_joiner_of_a_large_answer_disturbs_nobody),
          UNIT_TEST(a_piece_is_remembered_only_for_other_readers), UNIT_TEST(a_listing_outlasts_the_collections_in_it))
