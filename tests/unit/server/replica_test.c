/* Leading, following, resigning and taking over. */
#include "store/account_change.h"
#include "tests/unit/server/support_replicas.h"

#include <signal.h>
#include <sys/resource.h>

#define NOT_APPLIED "unavailable: the write was not applied..."
#define IN_DOUBT "unavailable: the write may have been applied..."

static struct memory_log shared_log;
static struct member a, b;

static void start_both(const char *sql)
{
    member_start(&a, &shared_log, NULL);
    member_start(&b, &shared_log, NULL);
    member_lead(&a);
    EXPECT_TEXT(SQL(&a, "%s", sql), "", sql);
    member_settle(&a);
    EXPECT_TEXT(member_follow(&b), "", "following");
}

static void stop_both(void)
{
    member_stop(&a);
    member_stop(&b);
    memory_log_free(&shared_log);
}

static uint64_t seq_of(const struct member *member)
{
    return store_seq(member->fixture->store);
}

static int resets_of(const struct member *member, uint64_t tag)
{
    return member->watching->copies[tag].resets;
}

static void a_follower_pushes_what_the_writer_commits_and_takes_no_write(void)
{
    start_both("CREATE STREAM s (v LONG); CREATE TABLE t (k PRIMARY KEY, v)");
    watching_open(b.watching, 0, "SELECT sum(v) FROM s");
    watching_open(b.watching, 1, "SELECT k, v FROM t");
    member_settle(&b);
    EXPECT_TEXT(fixture_ingest(a.fixture, "s", "v\n1\n2\n"), "2/0", "streamed rows");
    EXPECT_TEXT(fixture_ingest(a.fixture, "t", "k,v\n1,1\n2,2\n"), "2/0", "upserts");
    SQL(&a, "INSERT INTO s (v) VALUES (4); UPDATE t SET v = 9 WHERE k = 2");
    EXPECT_TEXT(member_follow(&b), "", "following");
    EXPECT_COPY(&b, 0, "7;");
    EXPECT_COPY(&b, 1, "1,1;2,9;");
    CU_ASSERT(resets_of(&b, 0) == 1 && resets_of(&b, 1) == 1 && seq_of(&a) == seq_of(&b));
    EXPECT_TEXT(SQL(&b, "DELETE FROM t"), NOT_APPLIED, "SQL");
    EXPECT_TEXT(fixture_ingest(b.fixture, "s", "v\n1\n"), NOT_APPLIED, "streamed rows");

    struct log_place place;
    member_restart(&b, true);
    CU_ASSERT(replica_standing(b.fixture->store, &place) == FILE_MEMBER && place.position == shared_log.count);
    CU_ASSERT(place.hash == hash_integer(place.position) && place.seq == seq_of(&a) && place.epoch == 1);
    EXPECT_TEXT(place.name, "test", "the cluster's name");
    stop_both();
}

static void a_failed_append_takes_back_only_what_memory_had(void)
{
    static const struct {
        const char *name;
        enum append_outcome outcome;
        bool streams;
        const char *error, *finally;
    } cases[] = {
        {"refused SQL", APPEND_REFUSED, false, NOT_APPLIED, "10;"},
        {"unanswered SQL", APPEND_UNANSWERED, false, IN_DOUBT, "10;1;"},
        {"refused rows", APPEND_REFUSED, true, NOT_APPLIED, "10;"},
        {"unanswered rows", APPEND_UNANSWERED, true, IN_DOUBT, "10;1;"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        start_both("CREATE STREAM s (v LONG)");
        watching_open(a.watching, 0, "SELECT v FROM s ORDER BY v DESC");
        member_settle(&a);
        uint64_t seq = seq_of(&a);
        shared_log.outcome = cases[i].outcome;
        EXPECT_TEXT(cases[i].streams ? fixture_ingest(a.fixture, "s", "v\n1\n")
                                     : SQL(&a, "INSERT INTO s (v) VALUES (1)"),
                    cases[i].error, cases[i].name);
        EXPECT_COPY(&a, 0, "");
        EXPECT(a.resignations == 1 && store_mode(a.fixture->store) == STORE_FOLLOWING && seq_of(&a) == seq &&
                   resets_of(&a, 0) == 1 + cases[i].streams,
               "%s", cases[i].name);
        member_lead(&b);
        SQL(&b, "INSERT INTO s (v) VALUES (10)");
        EXPECT_TEXT(member_follow(&a), "", cases[i].name);
        EXPECT_COPY(&a, 0, cases[i].finally);
        EXPECT(seq_of(&a) == seq_of(&b) && a.watching->copies[0].seq == seq_of(&b), "%s", cases[i].name);
        stop_both();
    }
}

static void limit_files(rlim_t bytes)
{
    struct rlimit limit;

    signal(SIGXFSZ, SIG_IGN);
    REQUIRE(getrlimit(RLIMIT_FSIZE, &limit) == 0);
    limit.rlim_cur = MIN(bytes, limit.rlim_max);
    REQUIRE(setrlimit(RLIMIT_FSIZE, &limit) == 0);
}

static void a_commit_that_the_disk_refuses_comes_back_from_the_log(void)
{
    start_both("CREATE TABLE t (v)");
    watching_open(a.watching, 0, "SELECT v FROM t");
    member_settle(&a);
    limit_files(65536); /* both write-ahead logs are longer */
    EXPECT_TEXT(SQL(&a, "INSERT INTO t VALUES (1)"), IN_DOUBT, "the writer");
    member_settle(&a);
    EXPECT_TEXT(member_follow(&b), "unavailable...", "the follower");
    limit_files(RLIM_INFINITY);
    CU_ASSERT_EQUAL(a.resignations, 1);
    member_lead(&b);
    EXPECT_TEXT(SQL(&b, "INSERT INTO t VALUES (2)"), "", "the next writer");
    EXPECT_TEXT(member_follow(&a), "", "following");
    EXPECT_COPY(&a, 0, "1;2;");
    stop_both();
}

static void note_rows(void *context, struct result *result, const struct error *error)
{
    REQUIRE(error == NULL);
    buffer_printf(context, "%u rows at %llu", result->rows->row_count, (unsigned long long)result->seq);
}

static void nothing_waits_for_a_seq_that_was_taken_back(void)
{
    struct buffer outcomes[4] = {0};
    struct error error;

    start_both("CREATE STREAM s (v LONG)");
    shared_log.stalled = true;
    shared_log.outcome = APPEND_UNANSWERED;
    ingest_start(fixture_decode(a.fixture, "s", "v\n1\n", &outcomes[0]));
    while (!shared_log.appending)
        workers_poll(store_options(a.fixture->store)->workers);
    ingest_start(fixture_decode(a.fixture, "s", "v\n2\n", &outcomes[1]));
    struct query query = {.sql = text_of("SELECT s.v FROM s, weir_streams")}; /* which only the file answers */
    request_start(request_new(a.fixture->store, &query, &error), note_rows, &outcomes[2]);
    watching_open(a.watching, 0, "SELECT s.v FROM s, pragma_user_version");
    watching_flush(a.watching);
    replica_resign(a.fixture->store, &(struct error){ERROR_UNAVAILABLE, .message = "asked to"});
    ingest_start(fixture_decode(a.fixture, "s", "v\n3\n", &outcomes[3]));
    shared_log.stalled = false;
    EXPECT_COPY(&a, 0, "");
    CU_ASSERT(a.resignations == 1 && resets_of(&a, 0) >= 1 && a.watching->copies[0].seq == 1);
    const char *wanted[] = {IN_DOUBT, NOT_APPLIED, "0 rows at 1", NOT_APPLIED};
    for (size_t i = 0; i < COUNT_OF(outcomes); i++) {
        EXPECT_TEXT(buffer_string(&outcomes[i]), wanted[i], "in order of arrival");
        buffer_free(&outcomes[i]);
    }
    stop_both();
}

static const char *produce(struct member *member, uint64_t number, const char *csv)
{
    struct buffer *outcome = &member->fixture->text;
    struct ingest *ingest = fixture_decode(member->fixture, "s", csv, outcome);

    buffer_clear(outcome);
    ingest->producer = "p";
    ingest->number = number;
    ingest_start(ingest);
    member_settle(member);
    return buffer_string(outcome);
}

static void a_flow_and_a_producer_go_on_exactly_once(void)
{
    start_both("CREATE STREAM s (ts TIMESTAMP, v LONG) WITH (watermark = '0s');"
               "CREATE FLOW f AS FROM s |> AGGREGATE sum(v) AS total WINDOW TUMBLE '1m' |> INTO sums");
    watching_open(b.watching, 0, "SELECT total FROM sums ORDER BY total");
    EXPECT_TEXT(produce(&a, 1, "ts,v\n2024-01-01 00:00:01,1\n"), "1/0", "the first");
    shared_log.outcome = APPEND_UNANSWERED;
    EXPECT_TEXT(produce(&a, 2, "ts,v\n2024-01-01 00:00:02,2\n"), IN_DOUBT, "the second");
    member_follow(&b);
    EXPECT_TEXT(SQL(&b, "SELECT name, state, last_error FROM weir_flows"), "\"f\",\"running\",null", "a follower's");
    member_lead(&b);
    size_t entries = shared_log.count;
    EXPECT_TEXT(produce(&b, 2, "ts,v\n2024-01-01 00:00:02,2\n"), "0/0", "the second again");
    CU_ASSERT_EQUAL(shared_log.count, entries);
    EXPECT_TEXT(produce(&b, 3, "ts,v\n2024-01-01 00:01:00,8\n"), "1/0", "the third");
    EXPECT_COPY(&b, 0, "3;");
    member_resign(&b);
    member_lead(&a);
    EXPECT_TEXT(produce(&a, 3, "ts,v\n2024-01-01 00:01:00,8\n"), "0/0", "the third again");
    EXPECT_TEXT(produce(&a, 4, "ts,v\n2024-01-01 00:00:30,100\n2024-01-01 00:02:00,0\n"), "2/0", "a late row");
    member_follow(&b);
    EXPECT_COPY(&b, 0, "3;8;");
    CU_ASSERT_EQUAL(resets_of(&b, 0), 1);
    EXPECT_TEXT(SQL(&a, "SELECT last_error, late_rows FROM weir_flows"), "null,1", "the flow");
    EXPECT_TEXT(SQL(&b, "SELECT count(*) FROM weir_dead_letters WHERE reason LIKE '%%writer%%'"), "0", "letters");
    stop_both();
}

static void tick(struct member *member)
{
    store_tick(member->fixture->store);
    flow_runtime_tick(member->flows);
    while (workers_busy(member->fixture->workers))
        workers_wait(member->fixture->workers);
    member_settle(member);
}

static void only_the_writer_deletes_old_rows_and_follows_the_clock(void)
{
    start_both("CREATE STREAM kept (v LONG) WITH (keep_rows = 1); INSERT INTO kept (v) VALUES (1), (2);"
               "CREATE STREAM s (v LONG);"
               "CREATE FLOW f AS FROM s |> AGGREGATE sum(v) AS total WINDOW TUMBLE '10s' |> INTO sums");
    fixture_ingest(a.fixture, "s", "v\n5\n");
    member_resign(&a);
    member_follow(&b);
    b.fixture->now_s += 30;
    tick(&b);
    EXPECT_TEXT(SQL(&b, "SELECT count(*), (SELECT sum(total) FROM sums) FROM kept"), "2,null", "following");
    member_lead(&b);
    tick(&b);
    EXPECT_TEXT(SQL(&b, "SELECT count(*), (SELECT sum(total) FROM sums) FROM kept"), "1,5", "leading");
    stop_both();
}

static void every_node_loses_the_rows_in_memory_that_a_new_writer_lacks(void)
{
    static const char sql[] = "SELECT group_concat(v), (SELECT rows FROM weir_streams WHERE name = 's') FROM s";

    start_both("CREATE STREAM s (v LONG) WITH (persist = false); INSERT INTO s (v) VALUES (1), (2)");
    member_restart(&b, true);
    fixture_ingest(a.fixture, "s", "v\n3\n");
    member_resign(&a);
    member_lead(&a);
    EXPECT_TEXT(SQL(&a, sql), "\"1,2,3\",3", "a writer that has them all");
    member_resign(&a);
    member_lead(&b);
    EXPECT_TEXT(member_follow(&a), "", "following");
    EXPECT_TEXT(SQL(&b, sql), "\"3\",1", "the writer");
    EXPECT_TEXT(SQL(&a, sql), "\"3\",1", "the follower");
    stop_both();
}

static void account_changed(void *context, struct accounts *after, const struct error *error)
{
    EXPECT(after != NULL, "%s: %s", (const char *)context, error->message);
    accounts_free(after);
}

static void a_follower_is_given_the_users_when_they_change(void)
{
    struct account_change change = {ACCOUNT_ADD, .name = "ada", .role = ROLE_ADMIN, .issued = {"000000000001", "h"}};
    struct error error;

    start_both("CREATE TABLE t (v)");
    accounts_free(b.accounts);
    b.accounts = NULL;
    SQL(&a, "INSERT INTO t VALUES (1)");
    member_follow(&b);
    CU_ASSERT_PTR_NULL(b.accounts);
    REQUIRE(account_change_start(a.fixture->store, &change, account_changed, (char[]){"adding"}, &error));
    member_settle(&a);
    member_follow(&b);
    CU_ASSERT(b.accounts != NULL && accounts_find_hash(b.accounts, "h") != NULL);
    stop_both();
}

static void a_commit_that_does_not_fit_fails_with_those_behind_it(void)
{
    struct error error;

    start_both("CREATE TABLE t (v)");
    SQL(&a, "CREATE TABLE u (v)");
    SQL(&a, "INSERT INTO t VALUES (1)");
    struct transcript *last = shared_log.entries[shared_log.count - 1].transcript;
    uint64_t size = transcript_size(last);
    REQUIRE(transcript_append(last, text_of("\x7f\x7f"), &error));
    CU_ASSERT(strlen(member_follow(&b)) > 0 && seq_of(&b) == 1);
    EXPECT_TEXT(SQL(&b, "SELECT * FROM u"), "not_found...", "nothing of them is there");
    transcript_truncate(last, size);
    EXPECT_TEXT(member_follow(&b), "", "another try");
    EXPECT_TEXT(SQL(&b, "SELECT v FROM t UNION ALL SELECT v FROM u"), "1", "both are there");
    stop_both();
}

UNIT_MAIN(UNIT_TEST(a_follower_pushes_what_the_writer_commits_and_takes_no_write),
          UNIT_TEST(a_failed_append_takes_back_only_what_memory_had),
          UNIT_TEST(a_commit_that_the_disk_refuses_comes_back_from_the_log),
          UNIT_TEST(nothing_waits_for_a_seq_that_was_taken_back), UNIT_TEST(a_flow_and_a_producer_go_on_exactly_once),
          UNIT_TEST(only_the_writer_deletes_old_rows_and_follows_the_clock),
          UNIT_TEST(every_node_loses_the_rows_in_memory_that_a_new_writer_lacks),
          UNIT_TEST(a_follower_is_given_the_users_when_they_change),
          UNIT_TEST(a_commit_that_does_not_fit_fails_with_those_behind_it))
