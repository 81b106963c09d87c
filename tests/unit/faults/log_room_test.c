/* The zeros that are written ahead of small commits: when they come, and that no fault among them loses a row. */
#include "base/bounds.h"
#include "tests/unit/faults/support.h"

#include <stdio.h>
#include <sys/stat.h>

#define FEW 30  /* small commits, after which there are no zeros yet */
#define MANY 34 /* and after which there are */
#define SMALL_COMMIT_BYTES (40 * KIB)

static size_t log_bytes(struct workload *workload)
{
    char name[PATH_MAX];
    struct stat status;

    /* A write that fails adds nothing, and is answered only after the writer's work for the one before. */
    EXPECT_TEXT(fixture_sql(&workload->fixture, "INSERT INTO t VALUES (0, NULL)"), "constraint: ...", "a repeated key");
    snprintf(name, sizeof name, "%s-wal", workload->fixture.path);
    REQUIRE(stat(name, &status) == 0);
    return (size_t)status.st_size;
}

static bool insert(struct workload *workload, int n, size_t bytes)
{
    return fixture_sql(&workload->fixture, "INSERT INTO t VALUES (%d, zeroblob(%zu))", n, bytes)[0] == '\0';
}

static void start(struct workload *workload, size_t row_bytes)
{
    struct error error;

    workload_clear(workload);
    REQUIRE(workload_open(workload, &error));
    fixture_sql(&workload->fixture, "CREATE TABLE t (n INTEGER PRIMARY KEY, filling); INSERT INTO t VALUES (0, NULL)");
    for (int n = 1; n <= FEW; n++)
        REQUIRE(insert(workload, n, row_bytes));
}

static void expect_rows_up_to(struct workload *workload, int last)
{
    char count[16];

    snprintf(count, sizeof count, "%d", last);
    EXPECT_TEXT(fixture_sql(&workload->fixture, "SELECT count(*) FROM t WHERE n BETWEEN 1 AND %d", last), count,
                trial_name());
    EXPECT_TEXT(fixture_read_file(&workload->fixture, "PRAGMA integrity_check"), "\"ok\"", trial_name());
}

static void only_a_run_of_small_commits_gets_room(void)
{
    static const struct {
        const char *name;
        size_t row_bytes;
        bool gets_room;
    } cases[] = {{"small", 10, true}, {"large", 300 * KIB, false}};
    struct workload workload;

    workload_init(&workload);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        start(&workload, cases[i].row_bytes);
        size_t before = log_bytes(&workload);
        for (int n = FEW + 1; n <= MANY; n++)
            REQUIRE(insert(&workload, n, cases[i].row_bytes));
        size_t after = log_bytes(&workload);
        size_t written = (MANY - FEW) * (cases[i].row_bytes + 2 * SMALL_COMMIT_BYTES);
        EXPECT((after > before + written) == cases[i].gets_room && after <= 2 * (before + written),
               "%s: from %zu to %zu bytes", cases[i].name, before, after);
        REQUIRE(insert(&workload, MANY + 1, cases[i].row_bytes));
        EXPECT((log_bytes(&workload) == after) == cases[i].gets_room, "%s: the next commit", cases[i].name);
    }
    workload_free(&workload);
}

/* A write is refused only if the fault strikes its own commit, and then it can be sent again. */
static void a_disk_that_refuses_zeros_loses_nothing(void)
{
    struct workload workload;
    struct error error;
    long harmless = 0;

    workload_init(&workload);
    for (long at = 1, count = LONG_MAX; at <= count; at += 3) {
        int refused = 0;
        trial_begin("operation %ld fails", at);
        start(&workload, 10);
        size_t before = log_bytes(&workload);
        fault_arm((struct fault){FAULT_DISK, at, 1});
        for (int n = FEW + 1; n <= MANY; n++) {
            while (!insert(&workload, n, 10))
                REQUIRE(++refused == 1);
        }
        size_t after = log_bytes(&workload);
        if (fault_count() < at) {
            count = at;
        } else if (refused == 0) {
            harmless++;
            EXPECT(after <= before + (MANY - FEW) * SMALL_COMMIT_BYTES, "%s: the room was not given back",
                   trial_name());
        }
        fault_heal();
        workload_close(&workload);
        REQUIRE(workload_open(&workload, &error));
        expect_rows_up_to(&workload, MANY);
    }
    CU_ASSERT(harmless > 0);
    workload_free(&workload);
}

static void the_power_fails_among_the_zeros(void)
{
    struct workload workload;
    size_t recorded[MANY + 1];
    uint64_t seed = unit_seed();
    struct error error;

    workload_init(&workload);
    disk_start_record();
    start(&workload, 10);
    recorded[FEW] = disk_record_size();
    for (int n = FEW + 1; n <= MANY; n++) {
        REQUIRE(insert(&workload, n, 10));
        recorded[n] = disk_record_size();
    }
    workload_close(&workload);
    disk_stop_record();
    for (size_t count = recorded[FEW], last = FEW; count <= recorded[MANY]; count++) {
        while (last < MANY && recorded[last + 1] <= count)
            last++;
        trial_begin("the power fails after operation %zu", count);
        workload_clear(&workload);
        disk_cut_power(workload.fixture.path, count, seed + count);
        REQUIRE(workload_open(&workload, &error));
        expect_rows_up_to(&workload, (int)last);
    }
    disk_free_record();
    workload_free(&workload);
}

UNIT_MAIN(UNIT_TEST(only_a_run_of_small_commits_gets_room), UNIT_TEST(a_disk_that_refuses_zeros_loses_nothing),
          UNIT_TEST(the_power_fails_among_the_zeros))
