/* Ticks that are both acknowledged and delivered to a collection for each symbol, beside bare SQLite storing them. */
#include "tests/bench/feed.h"

#include <stdio.h>
#include <stdlib.h>

#define DISORDER_NS (2 * NS_PER_SECOND)

struct variant {
    const char *name, *detail;
    size_t default_rows;
    double target;
    size_t connections;
    bool disordered, by_symbol;
};

static bool run_bare(const void *work, const struct bench_options *options, struct score *score, struct error *error)
{
    const struct feed_work *feed_work = work;

    return ticks_store_bare(feed_work->ticks, feed_work->by_symbol, options->folder, score, error);
}

static bool run_variant(struct variant variant, const struct bench_options *options, struct error *error)
{
    struct ticks *ticks = ticks_new(options->rows ? options->rows : variant.default_rows);
    const struct feed_work work = {&weir_feed, ticks, .by_symbol = variant.by_symbol,
                                   .connections = variant.connections};
    struct contest contest = {.figures = {"thousands of rows a second"},
                              .contenders = {{"bare SQLite", run_bare, &work}, {"Weir", feed_flat_out, &work}}};

    if (ticks == NULL)
        return error_no_memory(error);
    if (variant.disordered)
        ticks_delay(ticks, DISORDER_NS);
    printf("%s: %zu simulated ticks, %s\n"
           "  Bare SQLite stores them. Weir stores them likewise, acknowledges them, and delivers each to one of\n"
           "  %d collections on %zu connection%s.\n",
           variant.name, ticks->count, variant.detail, SYMBOL_COUNT, MAX(variant.connections, 1),
           variant.connections > 1 ? "s" : "");
    bool succeeded = contest_run(&contest, options, error);
    if (succeeded)
        contest_judge(&contest, (struct target){variant.name, .contender = 1, .least = variant.target});
    free(ticks);
    return succeeded;
}

static bool run_ingest(const struct bench_options *options, struct error *error)
{
    return run_variant((struct variant){"ingest", "in time order", 3000000, .target = 0.7}, options, error);
}

static bool run_spread(const struct bench_options *options, struct error *error)
{
    size_t connections = options->connections ? MIN(options->connections, SYMBOL_COUNT) : SYMBOL_COUNT;

    return run_variant((struct variant){"spread", "in time order", 1000000, 0.4, .connections = connections}, options,
                       error);
}

static bool run_disorder(const struct bench_options *options, struct error *error)
{
    return run_variant((struct variant){"disorder", "up to 2 s out of order", 1000000, 0.7, .disordered = true},
                       options, error);
}

static bool run_indexed(const struct bench_options *options, struct error *error)
{
    return run_variant((struct variant){"indexed", "with an index on (symbol, ts)", 1000000, 0.7, .by_symbol = true},
                       options, error);
}

const struct benchmark ingest_benchmark = {.name = "ingest", .run = run_ingest};
const struct benchmark spread_benchmark = {.name = "spread", .run = run_spread};
const struct benchmark disorder_benchmark = {.name = "disorder", .run = run_disorder};
const struct benchmark indexed_benchmark = {.name = "indexed", .run = run_indexed};
