#include "base/hash.h"
#include "tests/unit/faults/support.h"

#define STEPS_BEFORE_RESTART 7
#define MAX_FAILED_CUTS 5

/* The restart puts a checkpoint and a second log into the record. */
static void record_life(struct workload *workload)
{
    static const size_t limits[] = {STEPS_BEFORE_RESTART, MAX_STEPS};
    struct error error;

    trial_begin("no power cut");
    disk_start_record();
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        REQUIRE(workload_open(workload, &error) && workload_run(workload, limits[i]));
        workload_close(workload);
    }
    disk_stop_record();
}

static bool survives(struct workload *workload, const struct outcome *outcomes, size_t count, uint64_t seed)
{
    struct error error = {0};

    trial_begin("the power fails after operation %zu", count);
    workload_clear(workload);
    disk_cut_power(workload->fixture.path, count, hash_integer(seed) + count);
    for (size_t i = 0; i < MAX_STEPS; i++) {
        if (outcomes[i].recorded <= count)
            workload->outcomes[i] = outcomes[i];
    }
    return EXPECT(workload_open(workload, &error), "%s: %s", trial_name(), error.message) && workload_check(workload) &&
           workload_finish(workload);
}

static void the_power_fails_after_each_operation(void)
{
    struct workload workload;
    struct outcome outcomes[MAX_STEPS];
    uint64_t seed = unit_seed();
    int failures = 0;

    workload_init(&workload);
    record_life(&workload);
    memcpy(outcomes, workload.outcomes, sizeof outcomes);
    REQUIRE(disk_record_size() > 0);
    for (size_t count = 0; count <= disk_record_size() && failures < MAX_FAILED_CUTS; count++)
        failures += !survives(&workload, outcomes, count, seed);
    disk_free_record();
    workload_free(&workload);
}

UNIT_MAIN(UNIT_TEST(the_power_fails_after_each_operation))
