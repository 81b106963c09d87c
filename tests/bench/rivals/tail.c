/* How late the slowest pushes are while each system runs at half of its own top rate. */
#include "tests/bench/rivals/pace.h"

#include <stdio.h>
#include <stdlib.h>

#define DEFAULT_ROWS 1000000
#define POSTGRES_SHARE 4 /* it gets a quarter of the rows, so that both run for about as long */
#define TOP_ROUNDS 3

enum { WEIR, POSTGRES, SYSTEM_COUNT };

static bool compare(struct feed_work *works, const struct bench_options *options, struct error *error)
{
    struct bench_options briefly = *options;
    struct contest contest = {
        .figures = {"top rate, thousands a second"},
        .contenders = {{"Weir", feed_flat_out, &works[WEIR]}, {"PostgreSQL", feed_flat_out, &works[POSTGRES]}}};

    printf("tail: %zu simulated ticks for Weir and %zu for PostgreSQL, at the top rate and then at half of it,\n"
           "  from when each row is due to its subscriber's callback\n",
           works[WEIR].ticks->count, works[POSTGRES].ticks->count);
    briefly.rounds = MIN(options->rounds, TOP_ROUNDS);
    if (!contest_run(&contest, &briefly, error))
        return false;
    for (size_t i = 0; i < SYSTEM_COUNT; i++) {
        works[i].rows_per_second = contest_summarize(&contest, i, 0).median * 1000 / 2;
        contest.contenders[i].run = pace_steadily;
    }
    memcpy(contest.figures, (const char *[MAX_FIGURES])PACE_FIGURES, sizeof contest.figures);
    printf("  At half of those rates:\n");
    if (!contest_run(&contest, options, error))
        return false;
    contest_judge(&contest, (struct target){"99th percentile", PACE_99TH, WEIR, POSTGRES, .most = 1});
    return true;
}

static bool run(const struct bench_options *options, struct error *error)
{
    size_t rows = options->rows ? options->rows : DEFAULT_ROWS;
    struct ticks *many = pace_new_ticks(rows), *few = pace_new_ticks(MAX(rows / POSTGRES_SHARE, 1));
    struct feed_work works[SYSTEM_COUNT] = {{.type = &weir_feed, .ticks = many},
                                            {.type = &postgres_feed, .ticks = few}};
    bool succeeded = many && few ? compare(works, options, error) : error_no_memory(error);

    free(many);
    free(few);
    return succeeded;
}

const struct benchmark tail_benchmark = {.name = "tail", .run = run};
