#include "tests/unit/faults/support.h"

#include <stdio.h>

#define MAX_FAILED_TRIALS 5

static bool reopen(struct workload *workload)
{
    struct error error = {0};

    workload_close(workload);
    fault_heal();
    return EXPECT(workload_open(workload, &error), "%s: %s", trial_name(), error.message);
}

/* The fault strikes while the file is created, while it is written, or while it is closed. */
static bool live(struct workload *workload, struct fault fault)
{
    struct error error = {0};

    workload_clear(workload);
    fault_arm(fault);
    if (!workload_open(workload, &error))
        return EXPECT(fault_count() >= fault.at && error.code != ERROR_NONE, "%s: %s", trial_name(), error.message) &&
               reopen(workload) && workload_finish(workload);
    bool all = workload_run(workload, MAX_STEPS);
    if (fault_count() < fault.at)
        return EXPECT(all, "%s: a write failed before the fault", trial_name()) && reopen(workload) &&
               workload_check(workload);
    /* Reads go on while the disk fails, but they need memory. */
    if (fault.kind != FAULT_DISK)
        fault_heal();
    if (!workload_check(workload))
        return false;
    fault_heal();
    return workload_finish(workload);
}

static long number_from(const char *variable, long otherwise)
{
    const char *given = getenv(variable);
    long number = given ? strtol(given, NULL, 10) : 0;

    return number > 0 ? number : otherwise;
}

void sweep(enum fault_kind kind, long length, long trials)
{
    struct workload workload;
    int failures = 0;

    workload_init(&workload);
    trial_begin("no fault");
    REQUIRE(live(&workload, (struct fault){kind, LONG_MAX, length}));
    long count = fault_count();
    REQUIRE(count > 0);
    EXPECT_TEXT(fixture_sql(&workload.fixture, "SELECT n FROM recent"), "6;7;8", "retention is part of the workload");
    long stride = 1 + (count - 1) / number_from("WEIR_TRIALS", trials);
    long first = number_from("WEIR_FIRST", 1 + (long)(unit_seed() % (uint64_t)stride));
    printf("(1 in %ld of %ld operations) ", stride, count);
    for (long at = first; at <= count && failures < MAX_FAILED_TRIALS; at += stride) {
        trial_begin(length == UNTIL_HEALED ? "all fail from operation %ld" : "from operation %ld, %ld fail", at,
                    length);
        failures += !live(&workload, (struct fault){kind, at, length});
        fault_heal();
    }
    workload_free(&workload);
}
