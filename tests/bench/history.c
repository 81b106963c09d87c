/* What grows when a stream's history, under a fixed memory budget, becomes ten times as long. */
#include "base/clock.h"
#include "sim/failure.h"
#include "tests/bench/served.h"
#include "tests/bench/ticks.h"

#include <inttypes.h>
#include <stdlib.h>

#define DEFAULT_ROWS 20000000
#define MIN_ROWS 1000
#define GROWTH 10
#define MEMORY "64MB"
#define MINUTE_ROWS 60000 /* one tick in each millisecond */
#define QUERY_COUNT 15
#define TARGET_RATIO 1.5
#define TARGET_PEAK_MB 200

enum figure { INGEST_PROCESSOR_NS, INGEST_WALL_NS, START_MS, PEAK_MB, QUERY_MS, FIGURE_COUNT };

/* A length of history at which the figures are taken. */
struct point {
    size_t rows;
    size_t old_row;     /* the first of the minute that is queried */
    int64_t old_shares; /* sent in that minute */
    bool old_in_memory; /* so the query does not show what it should */
    double figures[FIGURE_COUNT];
};

struct history {
    const struct bench_options *options;
    struct served served;
    struct weir_producer *producer;
    struct ticker ticker;
    size_t sent;
    size_t timed_rows, queried_rows; /* the same at both points */
    double peak_bytes;               /* of every server so far */
    struct point points[2];
    struct weir_value batch[BATCH_ROWS * FIELD_COUNT];
};

static int64_t millisecond_of(size_t row)
{
    return FIRST_TIME_NS + (int64_t)row * NS_PER_MS;
}

/* Each tick is moved into a millisecond of its own, so that every minute holds the same number of rows. */
static void fill_row(struct history *history, struct weir_value *row)
{
    struct tick tick = ticker_next(&history->ticker);

    tick.time_ns = millisecond_of(history->sent) + tick.time_ns % NS_PER_MS;
    ticker_fill_row(&history->ticker, &tick, row);
    for (struct point *point = history->points; point < history->points + COUNT_OF(history->points); point++) {
        if (history->sent >= point->old_row && history->sent < point->old_row + history->queried_rows)
            point->old_shares += tick.size;
    }
    history->sent++;
}

static bool is_drained(const struct weir_producer *producer)
{
    return weir_producer_pending_rows(producer) == 0;
}

/* The library's own waits would outlast a stalled server, and Ctrl-C. */
static bool wait_until(struct history *history, bool (*is_done)(const struct weir_producer *), struct error *error)
{
    int64_t start_ns = clock_steady_ns();
    struct weir_error cause;

    while (bench_check_signals(error) && ticks_check_receipt(history->producer, error)) {
        if (is_done(history->producer))
            return true;
        if (!weir_producer_send(history->producer, &cause) || !weir_client_wait(history->served.client, 1000, &cause))
            return failure_take(error, &cause);
        if (bench_seconds_since(start_ns) > MAX_SILENCE_S)
            return error_set(error, ERROR_UNAVAILABLE, "stalled with %zu rows sent", history->sent);
    }
    return false;
}

/* Returns once the stream has this many rows, all acknowledged. */
static bool ingest_up_to(struct history *history, size_t rows, struct error *error)
{
    struct weir_error cause;

    while (history->sent < rows) {
        size_t count = MIN(rows - history->sent, BATCH_ROWS);

        for (size_t i = 0; i < count; i++)
            fill_row(history, &history->batch[i * FIELD_COUNT]);
        if (!wait_until(history, weir_producer_has_room, error))
            return false;
        if (!weir_producer_add(history->producer, history->batch, count, &cause))
            return failure_take(error, &cause);
    }
    return wait_until(history, is_drained, error);
}

static bool time_last_rows(struct history *history, struct point *point, struct error *error)
{
    double to_ns_a_row = (double)NS_PER_SECOND / (double)history->timed_rows;
    struct served_usage before, after;

    if (!ingest_up_to(history, point->rows - history->timed_rows, error) ||
        !served_read_usage(&history->served, &before, error))
        return false;
    int64_t start_ns = clock_steady_ns();
    if (!ingest_up_to(history, point->rows, error) || !served_read_usage(&history->served, &after, error))
        return false;
    point->figures[INGEST_WALL_NS] = bench_seconds_since(start_ns) * to_ns_a_row;
    point->figures[INGEST_PROCESSOR_NS] = (after.processor_seconds - before.processor_seconds) * to_ns_a_row;
    return true;
}

static bool measure_ingest(struct history *history, struct point *point, struct error *error)
{
    struct weir_error cause;
    bool succeeded =
        (ticks_open_producer(history->served.client, &history->producer, &cause) || failure_take(error, &cause)) &&
        time_last_rows(history, point, error);

    weir_producer_close(history->producer);
    history->producer = NULL;
    return succeeded;
}

static bool query_minute(const struct history *history, const struct point *point, double *ms, struct error *error)
{
    const char *sql = "SELECT * FROM ticks WHERE ts >= ? AND ts < ?";
    const struct weir_value bounds[] = {weir_time(millisecond_of(point->old_row)),
                                        weir_time(millisecond_of(point->old_row + history->queried_rows))};
    struct weir_error cause;
    int64_t shares = 0, start_ns = clock_steady_ns();
    struct weir_result *result = weir_client_sql(history->served.client, sql, bounds, COUNT_OF(bounds), &cause);

    *ms = bench_seconds_since(start_ns) * 1000;
    if (result == NULL)
        return failure_take(error, &cause);
    size_t rows = weir_result_row_count(result);
    for (size_t i = 0; i < rows; i++)
        shares += weir_row_at(weir_result_row(result, i), SIZE_COLUMN).integer;
    weir_result_free(result);
    return (rows == history->queried_rows && shares == point->old_shares) ||
           error_set(error, ERROR_INVALID, "the old minute has %zu rows and %" PRId64 " shares, not %zu and %" PRId64,
                     rows, shares, history->queried_rows, point->old_shares);
}

static bool measure_query(const struct history *history, struct point *point, struct error *error)
{
    const char *sql = "SELECT rows - memory_rows FROM weir_streams WHERE name = 'ticks'";
    double ms[QUERY_COUNT];
    int64_t evicted_rows = 0;

    if (!served_sql(&history->served, sql, &evicted_rows, error))
        return false;
    point->old_in_memory = evicted_rows < (int64_t)(point->old_row + history->queried_rows);
    for (size_t i = 0; i < QUERY_COUNT; i++) {
        if (!bench_check_signals(error) || !query_minute(history, point, &ms[i], error))
            return false;
    }
    point->figures[QUERY_MS] = bench_summarize(ms, QUERY_COUNT).median;
    return true;
}

static bool note_peak(struct history *history, struct error *error)
{
    struct served_usage usage;

    if (!served_read_usage(&history->served, &usage, error))
        return false;
    history->peak_bytes = MAX(history->peak_bytes, usage.peak_bytes);
    return true;
}

static bool measure_start(struct history *history, struct point *point, struct error *error)
{
    double ms[MAX_ROUNDS] = {0};

    for (size_t i = 0; i < history->options->rounds; i++) {
        if (!bench_check_signals(error) || !note_peak(history, error) || !served_stop(&history->served, error) ||
            !served_start(&history->served, history->options, MEMORY, error))
            return false;
        ms[i] = history->served.start_seconds * 1000;
    }
    point->figures[START_MS] = bench_summarize(ms, history->options->rounds).median;
    return true;
}

/* The queries go to the server that has just ingested, so that the peak holds both at once. */
static bool measure(struct history *history, struct point *point, struct error *error)
{
    bool succeeded = measure_ingest(history, point, error) && measure_query(history, point, error) &&
                     measure_start(history, point, error) && served_check_count(&history->served, point->rows, error) &&
                     note_peak(history, error);

    point->figures[PEAK_MB] = history->peak_bytes / 1e6;
    return succeeded || error_context(error, "at %zu rows", point->rows);
}

static void print_method(const struct history *history)
{
    printf("\nhistory: %zu simulated ticks, with --memory " MEMORY "\n"
           "  Ingest is timed over the last %zu rows before each size. Start-up is the median of %zu. The query,\n"
           "  the median of %d, fetches %g s of ticks (%zu rows) from a quarter of the way into the history.\n\n",
           history->points[1].rows, history->timed_rows, history->options->rounds, QUERY_COUNT,
           (double)history->queried_rows / 1000, history->queried_rows);
}

static void print_figures(const struct point *small, const struct point *large)
{
    static const char *const labels[FIGURE_COUNT] = {[INGEST_PROCESSOR_NS] = "ingest, server CPU ns a row",
                                                     [INGEST_WALL_NS] = "ingest, wall ns a row",
                                                     [START_MS] = "start-up, ms",
                                                     [PEAK_MB] = "peak memory, MB",
                                                     [QUERY_MS] = "old history, ms"};
    bool outgrew_memory = !small->old_in_memory && !large->old_in_memory;

    printf("  %-28s %10zu %10zu %8s\n", "rows", small->rows, large->rows, "ratio");
    for (size_t i = 0; i < FIGURE_COUNT; i++) {
        double ratio = large->figures[i] / small->figures[i];
        const char *verdict = ratio <= TARGET_RATIO ? "met" : "missed";

        printf("  %-28s %10.1f %10.1f %8.2f   the target of at most %.1f is %s\n", labels[i], small->figures[i],
               large->figures[i], ratio, TARGET_RATIO, outgrew_memory ? verdict : "not judged");
    }
    const char *verdict = large->figures[PEAK_MB] < TARGET_PEAK_MB ? "met" : "missed";
    printf("\n  The peak is %.1f MB: the target of under %d MB is %s\n", large->figures[PEAK_MB], TARGET_PEAK_MB,
           outgrew_memory ? verdict : "not judged");
    if (!outgrew_memory)
        printf("  Memory still held the queried rows. The targets need a larger --rows.\n");
}

/* The old minute moves with the size, so that a scan from either end of the history would show as growth. */
static void plan(struct history *history, size_t rows)
{
    size_t small_rows = rows / GROWTH;

    history->points[0] = (struct point){.rows = small_rows, .old_row = small_rows / 4};
    history->points[1] = (struct point){.rows = rows, .old_row = rows / 4};
    history->timed_rows = small_rows / 2;
    history->queried_rows = MIN(small_rows / 4, MINUTE_ROWS);
}

static bool run(const struct bench_options *options, struct error *error)
{
    struct history *history = calloc(1, sizeof *history);

    if (history == NULL)
        return error_no_memory(error);
    history->options = options;
    ticker_start(&history->ticker);
    plan(history, options->rows ? MAX(options->rows, MIN_ROWS) : DEFAULT_ROWS);
    print_method(history);
    bool succeeded = served_start(&history->served, options, MEMORY, error) &&
                     served_sql(&history->served, CREATE_TICKS, NULL, error) &&
                     measure(history, &history->points[0], error) && measure(history, &history->points[1], error);
    succeeded = served_stop(&history->served, succeeded ? error : NULL) && succeeded;
    if (succeeded)
        print_figures(&history->points[0], &history->points[1]);
    free(history);
    return succeeded;
}

const struct benchmark history_benchmark = {.name = "history", .run = run};
