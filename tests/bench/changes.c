/* The server's work for one changed row under a collection: at two sizes of table, and beside running the query again.
 * Each size has a server of its own, and they take turns, so that both meet the same machine. */
#include "sim/failure.h"
#include "tests/bench/orders.h"

#define DEFAULT_ROWS 1000000
#define GROWTH 10
#define MIN_ORDERS 1000
#define MAX_ROUND_CYCLES 60
#define TARGET_GROWTH 1.5
#define TARGET_SAVING 100

/* Each is processor time, in microseconds. */
enum figure { UNWATCHED, WATCHED, COLLECTION, QUERY, FIGURE_COUNT };

struct side {
    const struct workload *workload;
    size_t order_count, round_cycles;
    struct served served;
    struct weir_collection *collection;
    size_t cycle;
    size_t write_count, push_count; /* since the snapshot */
    double samples[FIGURE_COUNT][MAX_ROUNDS];
};

static void on_push(struct weir_collection *collection, const struct weir_push *push, void *context)
{
    (void)collection;
    ((struct side *)context)->push_count += !push->reset && push->change_count > 0;
}

static bool has_every_push(const void *context)
{
    const struct side *side = context;

    return side->push_count >= side->write_count || !weir_collection_check(side->collection, NULL);
}

/* Each write waits for its push, so that no two share a sync or a push. */
static bool write_row(struct side *side, const char *sql, struct error *error)
{
    const struct weir_value parameters[] = {weir_integer((int64_t)side->order_count),
                                            weir_integer((int64_t)side->cycle)};
    struct weir_error cause;
    struct weir_result *result = weir_client_sql(side->served.client, sql, parameters, COUNT_OF(parameters), &cause);

    if (result == NULL)
        return failure_take(error, &cause);
    uint64_t changes = weir_result_changes(result);
    weir_result_free(result);
    if (changes != 1)
        return error_set(error, ERROR_INVALID, "this did not change one row: %s", sql);
    if (side->collection == NULL)
        return true;
    side->write_count++;
    return (served_wait(&side->served, has_every_push, side, error) || error_context(error, "the push for %s", sql)) &&
           (weir_collection_check(side->collection, &cause) || failure_take(error, &cause));
}

static bool read_cost_ns(const struct side *side, int64_t *cost_ns, struct error *error)
{
    return served_sql(&side->served, "SELECT CAST(total(cost_ms) * 1e6 AS INTEGER) FROM weir_collections", cost_ns,
                      error);
}

static bool time_writes(struct side *side, size_t round, struct error *error)
{
    struct served_usage before, after;
    int64_t cost_before_ns = 0, cost_after_ns = 0;
    size_t count = 0;

    if (!read_cost_ns(side, &cost_before_ns, error) || !served_read_usage(&side->served, &before, error))
        return false;
    for (size_t end = side->cycle + side->round_cycles; side->cycle < end; side->cycle++) {
        for (const char *const *sql = side->workload->writes; *sql != NULL; sql++, count++) {
            if (!write_row(side, *sql, error))
                return false;
        }
    }
    if (!served_read_usage(&side->served, &after, error) || !read_cost_ns(side, &cost_after_ns, error))
        return false;
    side->samples[side->collection ? WATCHED : UNWATCHED][round] =
        (after.processor_seconds - before.processor_seconds) * 1e6 / (double)count;
    side->samples[COLLECTION][round] = (double)(cost_after_ns - cost_before_ns) / 1e3 / (double)count;
    return side->collection == NULL || cost_after_ns > cost_before_ns ||
           error_set(error, ERROR_INVALID, "weir_collections shows no cost for these writes");
}

static bool time_query(struct side *side, size_t round, struct error *error)
{
    struct served_usage before, after;

    if (!served_read_usage(&side->served, &before, error) ||
        !orders_check_copy(&side->served, side->workload, side->collection, error) ||
        !served_read_usage(&side->served, &after, error))
        return false;
    side->samples[QUERY][round] = (after.processor_seconds - before.processor_seconds) * 1e6;
    return true;
}

static bool watch(struct side *side, struct error *error)
{
    const struct weir_collection_options options = {.on_push = on_push, .context = side};
    struct weir_error cause;

    side->collection =
        weir_collection_open(side->served.client, &(struct weir_query){.sql = side->workload->query}, &options, &cause);
    return (side->collection != NULL || failure_take(error, &cause)) &&
           served_check_incremental(&side->served, 1, error);
}

static bool take_turns(struct side sides[2], size_t rounds, bool (*time_round)(struct side *, size_t, struct error *),
                       struct error *error)
{
    for (size_t turn = 0; turn < 2 * rounds; turn++) {
        if (!bench_check_signals(error) || !time_round(&sides[(turn + turn / 2) % 2], turn / 2, error))
            return false;
    }
    return true;
}

static bool start(struct side *side, const struct bench_options *options, const char *file, struct error *error)
{
    struct bench_options own = *options;

    own.file = file;
    return served_start(&side->served, &own, NULL, error) && orders_load(&side->served, side->order_count, error);
}

static bool measure(struct side sides[2], const struct bench_options *options, struct error *error)
{
    return start(&sides[0], options, "small.db", error) && start(&sides[1], options, "large.db", error) &&
           take_turns(sides, options->rounds, time_writes, error) && watch(&sides[0], error) &&
           watch(&sides[1], error) && take_turns(sides, options->rounds, time_writes, error) &&
           take_turns(sides, options->rounds, time_query, error) &&
           served_check_incremental(&sides[0].served, 1, error) && served_check_incremental(&sides[1].served, 1, error);
}

static void report(const struct side sides[2], size_t rounds)
{
    static const char *const labels[FIGURE_COUNT] = {"the write, unwatched", "the write and its push",
                                                     "of that, the collection", "the query again"};
    double query = bench_summarize(sides[1].samples[QUERY], rounds).median;

    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
        double small = bench_summarize(sides[0].samples[figure], rounds).median;
        double large = bench_summarize(sides[1].samples[figure], rounds).median;

        printf("  %-9s %-24s %12.1f %12.1f %8.2f", figure == 0 ? sides->workload->name : "", labels[figure], small,
               large, large / small);
        if (figure == WATCHED || figure == COLLECTION) {
            printf(" %-6s %10.0f %s", bench_verdict(large / small <= TARGET_GROWTH), query / large,
                   bench_verdict(query / large >= TARGET_SAVING));
        }
        printf("\n");
    }
}

static bool run_workload(struct side side, const struct bench_options *options, struct error *error)
{
    struct side sides[2] = {side, side};

    sides[1].order_count *= GROWTH;
    bool succeeded = measure(sides, options, error) || error_context(error, "%s", side.workload->name);
    for (size_t i = 0; i < 2; i++) {
        weir_collection_close(sides[i].collection);
        succeeded = served_stop(&sides[i].served, succeeded ? error : NULL) && succeeded;
    }
    bench_empty_folder(options->folder);
    if (succeeded)
        report(sides, options->rounds);
    return succeeded;
}

static bool run(const struct bench_options *options, struct error *error)
{
    size_t least = MAX(MIN_ORDERS, 2 * options->rounds * ORDERS_FOR_CYCLE);
    size_t count = MAX((options->rows ? options->rows : DEFAULT_ROWS) / GROWTH, least);
    struct side side = {.order_count = count,
                        .round_cycles = MIN(count / (2 * options->rounds * ORDERS_FOR_CYCLE), MAX_ROUND_CYCLES)};

    printf("changes: the server's processor time for one changed row, in microseconds, as the median of %zu rounds\n"
           "  Each write is synced alone and changes the answer. The targets are a growth of at most %.1f, and at\n"
           "  least %d times less than the query.\n\n  %-34s %7zu rows %7zu rows %8s %17s\n",
           options->rounds, TARGET_GROWTH, TARGET_SAVING, "", count, count * GROWTH, "growth", "times less");
    for (side.workload = orders_workloads; side.workload < orders_workloads + WORKLOAD_COUNT; side.workload++) {
        if (!run_workload(side, options, error))
            return false;
    }
    return true;
}

const struct benchmark changes_benchmark = {.name = "changes", .run = run};
