#include "base/pause.h"
#include "tests/unit/unit.h"

#include <inttypes.h>

static const struct pause_case {
    const char *name;
    uint64_t earlier_failures;
    int64_t first, longest, pause;
} cases[] = {
    {"the first", 0, 250, 30000, 250},
    {"the second", 1, 250, 30000, 500},
    {"the last below the bound", 6, 250, 30000, 16000},
    {"the first past it", 7, 250, 30000, 30000},
    {"just at it", 3, 50, 400, 400},
    {"just below it", 3, 50, 401, 400},
    {"a first that is longer", 5, 60000, 30000, 60000},
    {"a product that would overflow", 62, 250, INT64_MAX, INT64_MAX},
    {"more doublings than bits", 64, 1, 30000, 30000},
    {"the most failures", UINT64_MAX, 1, 30000, 30000},
};

static void pauses_double_up_to_their_bound(void)
{
    for (const struct pause_case *each = cases; each < cases + COUNT_OF(cases); each++) {
        int64_t pause = pause_after(each->earlier_failures, each->first, each->longest);
        EXPECT(pause == each->pause, "%s: %" PRId64, each->name, pause);
    }
}

static void jitter_takes_every_value_of_its_range_and_no_other(void)
{
    struct random random = {unit_seed()};
    unsigned seen = 0;

    for (int i = 0; i < 1000; i++)
        seen |= 1U << pause_jitter(&random, 3);
    CU_ASSERT(seen == 0xF);
    CU_ASSERT(pause_jitter(&random, 0) == 0);
}

UNIT_MAIN(UNIT_TEST(pauses_double_up_to_their_bound), UNIT_TEST(jitter_takes_every_value_of_its_range_and_no_other))
