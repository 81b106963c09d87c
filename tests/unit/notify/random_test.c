/* Random schemas, queries and writes. Every push is compared with plain SQLite, and every plan with the one expected.
 * WEIR_SEED, WEIR_FIRST and WEIR_CASES choose the cases. */
#include "tests/unit/notify/random/round.h"

#include <inttypes.h>
#include <stdio.h>

#define DEFAULT_CASES 500
#define MAX_FAILURES 50

static uint64_t read_setting(const char *name, uint64_t usual)
{
    const char *given = getenv(name);

    return given ? strtoull(given, NULL, 10) : usual;
}

static void print_tally(const struct tally *tally)
{
    static const char *const names[FEATURE_COUNT] = {
        "join",       "group",    "limit",    "clock", "union all", "distinct",   "in or exists", "left join",
        "latest row", "order by", "subquery", "cte",   "view",      "parameters", "may rerun",    "rerun",
    };

    printf("\n    %" PRIu64 " cases: %" PRIu64 " incremental, %" PRIu64 " failed, %" PRIu64 " given up, %" PRIu64
           " dismissed; %" PRIu64 " pushes, with changes in %" PRIu64 " cases\n   ",
           tally->cases, tally->incremental, tally->failed, tally->given_up, tally->dismissed, tally->pushes,
           tally->changed);
    for (size_t i = 0; i < FEATURE_COUNT; i++)
        printf(" %s %" PRIu64 "%s", names[i], tally->by_feature[i], i + 1 < FEATURE_COUNT ? "," : "\n");
}

static void every_push_equals_sqlite_and_comes_from_the_expected_plan(void)
{
    uint64_t seed = unit_seed();
    uint64_t first = read_setting("WEIR_FIRST", 0);
    uint64_t end = first + read_setting("WEIR_CASES", DEFAULT_CASES);
    struct tally tally = {0};

    while (first < end && tally.failed < MAX_FAILURES) {
        size_t count = (size_t)MIN(end - first, CASES_PER_ROUND - first % CASES_PER_ROUND);
        round_run(seed, first, count, &tally);
        first += count;
    }
    print_tally(&tally);
    EXPECT(tally.failed == 0, "%" PRIu64 " cases failed", tally.failed);
    if (tally.cases < DEFAULT_CASES)
        return;
    EXPECT(tally.given_up + tally.dismissed < tally.cases / 20, "too many cases were not judged to their end");
    EXPECT(tally.changed > tally.cases / 2, "too many answers never changed");
}

UNIT_MAIN(UNIT_TEST(every_push_equals_sqlite_and_comes_from_the_expected_plan))
