/* A cluster: how soon writes work after the writer's death, and what the log costs ingest. */
#include "base/clock.h"
#include "tests/bench/feed.h"
#include "tests/bench/lag.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#define DEFAULT_ROWS 2000000
#define MAX_THREE_NODE_ROUNDS 3
#define TARGET_FAIL_OVER_S 10
#define TARGET_RATIO 0.4

/* The write may be tried many times, so it is one that can be repeated. */
static bool fail_over(struct nodes *nodes, size_t round, double *seconds, struct error *error)
{
    size_t victim = nodes->writer;
    const struct served *survivor = &nodes->served[(victim + 1) % nodes->count];
    char before[80], after[80], check[120];

    snprintf(before, sizeof before, "INSERT INTO writes VALUES (%zu)", 2 * round);
    snprintf(after, sizeof after, "INSERT OR REPLACE INTO writes VALUES (%zu) RETURNING 1", 2 * round + 1);
    snprintf(check, sizeof check, "ASSERT (SELECT count(*) FROM writes) = %zu, 'a write is missing'", 2 * round + 2);
    if (!served_sql(survivor, before, NULL, error))
        return false;
    int64_t start_ns = clock_steady_ns();
    served_kill(&nodes->served[victim]);
    if (!nodes_repeat(survivor, after, 1, error))
        return false;
    *seconds = bench_seconds_since(start_ns);
    bool ok = nodes_restart(nodes, victim, error);
    for (size_t i = 0; ok && i < nodes->count; i++)
        ok = served_sql(&nodes->served[i], check, NULL, error);
    return ok;
}

static bool run_fail_overs(const struct bench_options *options, struct error *error)
{
    double seconds[MAX_ROUNDS] = {0};
    struct nodes nodes;

    printf("cluster: seconds from kill -9 of the writer until a write to another node is acknowledged\n\n");
    bool ok = nodes_start(&nodes, MAX_NODES, options, error) &&
              served_sql(&nodes.served[0], "CREATE TABLE writes (n INTEGER PRIMARY KEY)", NULL, error);
    for (size_t i = 0; ok && i < options->rounds; i++) {
        if ((ok = fail_over(&nodes, i, &seconds[i], error)))
            printf("  %-8zu %8.2f\n", i + 1, seconds[i]);
    }
    if (!nodes_stop(&nodes, ok ? error : NULL) || !ok)
        return false;
    struct summary summary = bench_summarize(seconds, options->rounds);
    printf("\n  %-8s %8.2f\n  %-8s %8.2f   the target of %d is %s\n\n", "median", summary.median, "highest",
           summary.highest, TARGET_FAIL_OVER_S, bench_verdict(summary.highest <= TARGET_FAIL_OVER_S));
    return true;
}

/* Gives thousands of rows a second. With no node, it starts a lone server. */
static bool ingest(const struct ticks *ticks, const struct served *node, const struct bench_options *options,
                   double *rate, struct error *error)
{
    const struct feed_work work = {&weir_feed, ticks, .running = node};
    struct score score = {0};
    bool ok = feed_flat_out(&work, options, &score, error);

    *rate = score.figures[0];
    return ok;
}

static bool ingest_as_node(const struct ticks *ticks, const struct bench_options *options, double *rate,
                           struct error *error)
{
    struct nodes nodes;
    bool ok = nodes_start(&nodes, 1, options, error) && ingest(ticks, &nodes.served[0], options, rate, error);

    return nodes_stop(&nodes, ok ? error : NULL) && ok;
}

/* The two take turns to go first. */
static bool run_one_node(const struct ticks *ticks, const struct bench_options *options, struct error *error)
{
    double rates[2][MAX_ROUNDS] = {0};

    printf("  %zu simulated ticks, acknowledged and delivered, in thousands of rows a second\n\n"
           "  %-8s %12s %22s %8s\n",
           ticks->count, "round", "alone", "with one NATS server", "ratio");
    for (size_t i = 0; i < options->rounds; i++) {
        for (size_t turn = i; turn < i + 2; turn++) {
            if (!bench_check_signals(error) || !(turn % 2 ? ingest_as_node(ticks, options, &rates[1][i], error)
                                                          : ingest(ticks, NULL, options, &rates[0][i], error)))
                return false;
            bench_empty_folder(options->folder);
        }
        printf("  %-8zu %12.0f %22.0f %8.2f\n", i + 1, rates[0][i], rates[1][i], rates[1][i] / rates[0][i]);
    }
    double alone = bench_summarize(rates[0], options->rounds).median;
    double logged = bench_summarize(rates[1], options->rounds).median;
    printf("\n  %-8s %12.0f %22.0f %8.2f   the target of %.1f is %s\n\n", "median", alone, logged, logged / alone,
           TARGET_RATIO, bench_verdict(logged / alone >= TARGET_RATIO));
    return true;
}

static bool ingest_with_followers(const struct ticks *ticks, const struct nodes *nodes, double *rate,
                                  struct summary *behind, struct error *error)
{
    struct lag lag;

    if (!lag_start(&lag, nodes, error))
        return false;
    bool ok = ingest(ticks, &nodes->served[nodes->writer], nodes->options, rate, error);
    ok = lag_stop(&lag, behind, ok ? error : NULL) && ok;
    for (size_t i = 0; ok && i < nodes->count; i++)
        ok = nodes_repeat(&nodes->served[i], "SELECT count(*) FROM ticks", (int64_t)ticks->count, error) &&
             served_check_count(&nodes->served[i], ticks->count, error);
    return ok;
}

static bool run_three_nodes(const struct ticks *ticks, const struct bench_options *options, struct error *error)
{
    size_t rounds = MIN(options->rounds, MAX_THREE_NODE_ROUNDS);
    double rates[MAX_ROUNDS] = {0}, medians[MAX_ROUNDS] = {0}, highs[MAX_ROUNDS] = {0};
    cpu_set_t cores = {0};

    sched_getaffinity(0, sizeof cores, &cores);
    printf("  The same with three nodes and three NATS servers, which share %d cores with the client\n\n"
           "  %-8s %12s %22s %12s\n",
           CPU_COUNT(&cores), "round", "rate", "followers' lag, median", "highest");
    for (size_t i = 0; i < rounds; i++) {
        struct nodes nodes;
        struct summary behind = {0};
        bool ok = nodes_start(&nodes, MAX_NODES, options, error) &&
                  ingest_with_followers(ticks, &nodes, &rates[i], &behind, error);

        if (!nodes_stop(&nodes, ok ? error : NULL) || !ok)
            return false;
        medians[i] = behind.median * 1000;
        highs[i] = behind.highest * 1000;
        printf("  %-8zu %12.0f %19.0f ms %9.0f ms\n", i + 1, rates[i], medians[i], highs[i]);
    }
    printf("\n  %-8s %12.0f %19.0f ms %9.0f ms\n", "median", bench_summarize(rates, rounds).median,
           bench_summarize(medians, rounds).median, bench_summarize(highs, rounds).median);
    return true;
}

static bool run(const struct bench_options *options, struct error *error)
{
    struct ticks *ticks = ticks_new(options->rows ? options->rows : DEFAULT_ROWS);
    bool ok = (ticks != NULL || error_no_memory(error)) && run_fail_overs(options, error) &&
              run_one_node(ticks, options, error) && run_three_nodes(ticks, options, error);

    free(ticks);
    return ok;
}

const struct benchmark cluster_benchmark = {.name = "cluster", .run = run};
