/* Which files are members of a cluster, and replacing one with a peer's backup. */
#include "store/account_change.h"
#include "store/db.h"
#include "store/file.h"
#include "store/internal.h"
#include "tests/unit/server/support_replicas.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define SCHEMA                                                                                       \
    "CREATE STREAM s (v LONG); CREATE STREAM m (v LONG) WITH (persist = false); CREATE TABLE t (v);" \
    "CREATE FLOW f AS FROM s |> AGGREGATE sum(v) AS total WINDOW TUMBLE '1d' |> INTO sums;"          \
    "CREATE FLOW g AS FROM m |> INTO n; INSERT INTO s (v) VALUES (1); INSERT INTO m (v) VALUES (2)"

static struct memory_log shared_log;
static struct member a, b;
static char copy_path[128], old_path[128];

static bool run_sqlite(const char *path, const char *sql)
{
    sqlite3 *sqlite = NULL;
    bool ok = sqlite3_open(path, &sqlite) == SQLITE_OK && sqlite3_busy_timeout(sqlite, 60000) == SQLITE_OK &&
              sqlite3_exec(sqlite, sql, NULL, NULL, NULL) == SQLITE_OK;

    sqlite3_close(sqlite);
    return ok;
}

static void add_user(const char *path)
{
    struct account_change change = {ACCOUNT_ADD, .name = "ada", .role = ROLE_ADMIN, .issued = {"000000000001", "h"}};
    struct accounts *accounts = account_change_file(path, &change, &(struct error){0});

    REQUIRE(accounts != NULL);
    accounts_free(accounts);
}

static void only_a_file_with_nothing_in_it_is_empty(void)
{
    static const struct {
        const char *sql;
        bool user;
        enum file_standing standing;
    } cases[] = {
        {"", false, FILE_EMPTY},
        {"", true, FILE_ALONE},
        {"CREATE TABLE t (v)", false, FILE_ALONE},
        {"CREATE VIEW v AS SELECT 1", false, FILE_ALONE},
        {"PRAGMA user_version = 3", false, FILE_ALONE},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        member_start(&a, &shared_log, NULL);
        member_close_file(&a);
        REQUIRE(unlink(a.fixture->path) == 0 && run_sqlite(a.fixture->path, cases[i].sql));
        if (cases[i].user)
            add_user(a.fixture->path);
        member_restart(&a, true);
        EXPECT(member_standing(&a) == cases[i].standing, "case %zu", i);
        member_stop(&a);
    }
}

static void a_file_is_a_member_until_it_is_written_outside_its_cluster(void)
{
    static const struct {
        const char *served, *offline;
        bool user;
        enum file_standing standing;
    } cases[] = {
        {.served = "SELECT * FROM s", .standing = FILE_MEMBER},
        {.served = "INSERT INTO t VALUES (1)", .standing = FILE_ALONE},
        {.offline = "INSERT INTO s VALUES ('2024-06-01', 1)", .standing = FILE_ALONE},
        {.offline = "DROP TABLE n", .standing = FILE_ALONE},
        {.user = true, .standing = FILE_ALONE},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        member_start(&a, &shared_log, NULL);
        member_lead(&a);
        EXPECT_TEXT(SQL(&a, SCHEMA), "", "the schema");
        member_settle(&a);
        member_close_file(&a);
        accounts_free(account_change_file(a.fixture->path, NULL, &(struct error){0})); /* only reads */
        REQUIRE(cases[i].offline == NULL || run_sqlite(a.fixture->path, cases[i].offline));
        if (cases[i].user)
            add_user(a.fixture->path);
        if (cases[i].served != NULL) {
            a.fixture->now_s += 300;
            member_restart(&a, false);
            flow_runtime_tick(a.flows);
            member_settle(&a);
            SQL(&a, "%s", cases[i].served);
        }
        member_restart(&a, true);
        EXPECT(member_standing(&a) == cases[i].standing, "case %zu", i);
        member_stop(&a);
        memory_log_free(&shared_log);
    }
}

/* `a` founds the cluster with a file of small pages. */
static void start_both(void)
{
    member_start(&a, &shared_log, NULL);
    member_close_file(&a);
    REQUIRE(unlink(a.fixture->path) == 0 && run_sqlite(a.fixture->path, "PRAGMA page_size = 1024; CREATE TABLE p (v)"));
    add_user(a.fixture->path);
    member_restart(&a, true);
    member_lead(&a);
    EXPECT_TEXT(SQL(&a, SCHEMA "; INSERT INTO t VALUES ('new')"), "", "the schema");
    member_settle(&a);
    member_start(
        &b, &shared_log,
        "CREATE TABLE t (v); CREATE STREAM other (v LONG) WITH (persist = false); INSERT INTO t VALUES ('old')");
    snprintf(copy_path, sizeof copy_path, "%s-copy", b.fixture->path);
    snprintf(old_path, sizeof old_path, "%s.old", b.fixture->path);
    watching_open(b.watching, 0, "SELECT v FROM t");
    member_settle(&b);
}

static void stop_both(void)
{
    member_stop(&a);
    member_stop(&b);
    memory_log_free(&shared_log);
}

static void copy_file(const struct member *from)
{
    char sql[200];

    snprintf(sql, sizeof sql, "VACUUM INTO '%s'", copy_path);
    REQUIRE(run_sqlite(from->fixture->path, sql) && chmod(copy_path, 0644) == 0);
}

static void ignore_result(void *context, struct result *result, const struct error *error)
{
    (void)context, (void)result;
    EXPECT(error == NULL, "%s", error ? error->message : "");
}

static void start_file_read(struct member *member)
{
    struct query query = {.sql = text_of("SELECT count(*) FROM t, weir_collections")};

    request_start(request_new(member->fixture->store, &query, &(struct error){0}), ignore_result, NULL);
}

static void a_backup_takes_the_place_of_the_file(void)
{
    struct stat status;
    struct error error;

    start_both();
    copy_file(&a);
    start_file_read(&b);
    EXPECT_TEXT(member_replace_file(&b, copy_path, old_path), "", "replacing");
    EXPECT_COPY(&b, 0, "\"new\";");
    CU_ASSERT(member_standing(&b) == FILE_MEMBER && b.accounts != NULL && b.accounts->user_count == 1);
    CU_ASSERT(stat(b.fixture->path, &status) == 0 && (status.st_mode & 0777) == 0600);
    EXPECT_TEXT(SQL(&b, "SELECT * FROM other"), "not_found...", "a stream in memory of the old file");
    fixture_ingest(a.fixture, "m", "v\n3\n");
    member_resign(&a);
    EXPECT_TEXT(member_follow(&b), "", "following");
    EXPECT_TEXT(SQL(&b, "SELECT v FROM m"), "3", "one of the new file");
    member_lead(&b);
    EXPECT_TEXT(SQL(&b, "INSERT INTO m (v) VALUES (4)"), "", "leading");
    EXPECT_TEXT(SQL(&b, "SELECT sum(v) FROM n"), "9", "its flow");
    CU_ASSERT(file_lock(b.fixture->path, &error) < 0 && error.code == ERROR_CONFLICT);
    CU_ASSERT(run_sqlite(old_path, "CREATE TABLE x (v CHECK (v = 1)); INSERT INTO x SELECT sum(v = 'old') FROM t"));
    CU_ASSERT(unlink(old_path) == 0);
    stop_both();
}

static void a_backup_that_cannot_be_used_leaves_the_old_file(void)
{
    static const struct {
        const char *name, *sql, *error;
    } cases[] = {
        {"no member", "DELETE FROM weir_meta WHERE key = 'cluster'", "invalid: cannot use..."},
        {"a newer format", "UPDATE weir_meta SET value = 99 WHERE key = 'format'", "invalid: cannot use..."},
        {"fails to connect", "UPDATE weir_meta SET value = 'nonsense' WHERE key = 'transient_schema'", "syntax..."},
        {"fails to load", "UPDATE weir_users SET role = 'king'", "invalid..."},
    };
    struct error error;

    start_both();
    CU_ASSERT(strstr(member_replace_file(&b, copy_path, NULL), "cannot find") != NULL);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        copy_file(&a);
        REQUIRE(run_sqlite(copy_path, cases[i].sql));
        EXPECT_TEXT(member_replace_file(&b, copy_path, i % 2 ? old_path : NULL), cases[i].error, cases[i].name);
        EXPECT_COPY(&b, 0, "\"old\";");
        EXPECT_TEXT(SQL(&b, "SELECT count(*) FROM other"), "0", cases[i].name);
        EXPECT(member_standing(&b) == FILE_ALONE, "%s", cases[i].name);
        unlink(copy_path);
    }
    CU_ASSERT(file_lock(b.fixture->path, &error) < 0);
    stop_both();
}

/* The writer is without the file's lock from a commit until it has brought memory up to date. */
static void write_between_commits(struct member *member, const char *sql)
{
    struct store *store = member->fixture->store;
    struct query query = {.sql = text_of("INSERT INTO t VALUES ('own')")};

    REQUIRE(mirror_enter(store->mirror, &(uint64_t){0}) != NULL);
    request_start(request_new(store, &query, &(struct error){0}), ignore_result, NULL);
    workers_poll(member->fixture->workers);
    REQUIRE(run_sqlite(member->fixture->path, sql));
    mirror_leave(store->mirror);
    member_settle(member);
}

static void a_file_that_another_program_writes_must_be_replaced(void)
{
    struct log_place place;

    start_both();
    copy_file(&a);
    EXPECT_TEXT(member_replace_file(&b, copy_path, NULL), "", "joining");
    write_between_commits(&a, "INSERT INTO s VALUES ('2024-06-01', 7)");
    EXPECT_TEXT(SQL(&a, "DELETE FROM t"), "unavailable: the write was not applied: another program...", "a write");
    member_settle(&a);
    CU_ASSERT_EQUAL(a.resignations, 1);
    member_lead(&b);
    EXPECT_TEXT(member_follow(&a), "conflict...", "following");
    member_restart(&a, true);
    CU_ASSERT(replica_standing(a.fixture->store, &place) == FILE_MEMBER && place.hash != hash_integer(place.position));
    snprintf(copy_path, sizeof copy_path, "%s-copy", a.fixture->path);
    copy_file(&b);
    EXPECT_TEXT(member_replace_file(&a, copy_path, NULL), "", "replacing");
    SQL(&b, "INSERT INTO s (v) VALUES (10)");
    EXPECT_TEXT(member_follow(&a), "", "following again");
    EXPECT_TEXT(SQL(&a, "SELECT sum(v) FROM s"), "11", "the rows");
    stop_both();
}

UNIT_MAIN(UNIT_TEST(a_file_that_another_program_writes_must_be_replaced),
          UNIT_TEST(only_a_file_with_nothing_in_it_is_empty),
          UNIT_TEST(a_file_is_a_member_until_it_is_written_outside_its_cluster),
          UNIT_TEST(a_backup_takes_the_place_of_the_file), UNIT_TEST(a_backup_that_cannot_be_used_leaves_the_old_file))
