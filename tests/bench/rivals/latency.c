/* The time from one row's sending to its subscriber's callback, on a server that has nothing else to do. */
#include "tests/bench/rivals/pace.h"

#include <stdio.h>
#include <stdlib.h>

#define DEFAULT_ROWS 3000
#define MAX_ROWS 20000 /* --rows is shared with benchmarks that take millions */

enum { ECHO, WEIR, DURABLE, POSTGRES };

static bool run(const struct bench_options *options, struct error *error)
{
    struct ticks *ticks = pace_new_ticks(options->rows ? MIN(options->rows, MAX_ROWS) : DEFAULT_ROWS);
    const struct feed_work echo = {&echo_feed, ticks, .one_by_one = true},
                           weir = {&weir_feed, ticks, .one_by_one = true},
                           durable = {&weir_feed, ticks, .one_by_one = true, .durable = true},
                           postgres = {&postgres_feed, ticks, .one_by_one = true};
    struct contest contest = {.figures = PACE_FIGURES,
                              .contenders = {[ECHO] = {"a loopback round trip", pace_singly, &echo},
                                             [WEIR] = {"Weir", pace_singly, &weir},
                                             [DURABLE] = {"Weir, durable", pace_singly, &durable},
                                             [POSTGRES] = {"PostgreSQL", pace_singly, &postgres}}};

    if (ticks == NULL)
        return error_no_memory(error);
    printf("latency: %zu simulated ticks, one at a time, from sending to the subscriber's callback\n", ticks->count);
    bool succeeded = contest_run(&contest, options, error);
    if (succeeded) {
        contest_judge(&contest, (struct target){"median", PACE_MEDIAN, WEIR, ECHO, .most = 2});
        contest_judge(&contest, (struct target){"durable, median", PACE_MEDIAN, DURABLE, POSTGRES, .most = 1});
        contest_judge(&contest, (struct target){"durable, 99th percentile", PACE_99TH, DURABLE, POSTGRES, .most = 1});
    }
    free(ticks);
    return succeeded;
}

const struct benchmark latency_benchmark = {.name = "latency", .run = run};
