/* A cover that held too much would only be slow, so the router's tests cannot tell. This one asks for the exact set. */
#include "base/random.h"
#include "notify/rank_cover.h"
#include "tests/unit/unit.h"

#include <inttypes.h>

#define MAX_RUNS 50
#define ROUNDS 500

static void check_around(const struct rank_cover *cover, uint64_t runs[][2], size_t count, uint64_t bound)
{
    for (uint64_t rank = bound - 1; rank != bound + 2; rank++) {
        bool wanted = rank == 0;
        for (size_t i = 0; i < count; i++)
            wanted |= runs[i][0] <= rank && rank <= runs[i][1];
        EXPECT(rank_cover_has(cover, rank) == wanted, "%" PRIx64 " among %zu runs", rank, count);
    }
}

static void it_holds_just_its_runs(void)
{
    struct random random = {unit_seed()};

    for (unsigned round = 0; round < ROUNDS; round++) {
        uint64_t runs[MAX_RUNS][2], first = 0;
        size_t count = random_below(&random, MAX_RUNS + 1);
        struct rank_cover *cover = rank_cover_new(count);

        REQUIRE(cover != NULL);
        for (size_t i = 0; i < count; i++) {
            /* Steps of every size, up to the top of the range. Some runs overlap, and some are empty. */
            unsigned shift = round % 2 ? round % 64 : (unsigned)random_below(&random, 64);
            uint64_t step = random_next(&random) >> shift;
            runs[i][0] = first += MIN(step, UINT64_MAX - first);
            runs[i][1] = first + (random_next(&random) >> shift) / 2 - 1;
            rank_cover_add(cover, runs[i][0], runs[i][1]);
        }
        REQUIRE((cover = rank_cover_finish(cover)) != NULL);
        check_around(cover, runs, count, 0);
        for (size_t i = 0; i < 2 * count; i++)
            check_around(cover, runs, count, runs[i / 2][i % 2]);
        free(cover);
    }
}

UNIT_MAIN(UNIT_TEST(it_holds_just_its_runs))
