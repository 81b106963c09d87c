/* Weir's top ingest rate beside those of PostgreSQL and Redis, with every row synced and delivered. */
#include "tests/bench/feed.h"

#include <stdio.h>
#include <stdlib.h>

#define DEFAULT_ROWS 1000000

static bool run_against(const char *name, const struct feed_type *type, struct target target,
                        const struct bench_options *options, struct error *error)
{
    struct ticks *ticks = ticks_new(options->rows ? options->rows : DEFAULT_ROWS);
    const struct feed_work rival = {.type = type, .ticks = ticks}, weir = {.type = &weir_feed, .ticks = ticks};
    struct contest contest = {.figures = {"thousands of rows a second"},
                              .contenders = {{"Weir", feed_flat_out, &weir}, {name, feed_flat_out, &rival}}};

    if (ticks == NULL)
        return error_no_memory(error);
    printf("%s: %zu simulated ticks, each synced and delivered to one of %d subscriptions on one connection\n",
           target.name, ticks->count, SYMBOL_COUNT);
    bool succeeded = contest_run(&contest, options, error);
    if (succeeded)
        contest_judge(&contest, target);
    free(ticks);
    return succeeded;
}

static bool run_postgres(const struct bench_options *options, struct error *error)
{
    return run_against("PostgreSQL", &postgres_feed, (struct target){"postgres", .yardstick = 1, .least = 4}, options,
                       error);
}

static bool run_redis(const struct bench_options *options, struct error *error)
{
    return run_against("Redis", &redis_feed, (struct target){"redis", .yardstick = 1, .least = 10}, options, error);
}

const struct benchmark postgres_benchmark = {.name = "postgres", .run = run_postgres};
const struct benchmark redis_benchmark = {.name = "redis", .run = run_redis};
