/* What a flow of one-minute candles over every symbol costs ingest, and whether its memory grows with the rows. */
#include "base/clock.h"
#include "sim/failure.h"
#include "tests/bench/served.h"
#include "tests/bench/ticks.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>

#define DEFAULT_ROWS 3000000
#define TARGET_RATIO 0.7
#define GROWTH 10
#define MEMORY "64MB"
#define TARGET_GROWTH 1.2
#define POLL_MS 2
#define MINUTE_NS (60 * NS_PER_SECOND)

static const char create_flow[] =
    "CREATE FLOW candles AS FROM ticks"
    " |> AGGREGATE first(price) AS open, max(price) AS high, min(price) AS low, last(price) AS close,"
    " sum(size) AS volume GROUP BY symbol WINDOW TUMBLE '1m' |> INTO candles_1m";

struct candle {
    int64_t minute;
    int64_t open, high, low, close; /* in cents */
};

/* Over all the candles of some ticks. `cents` weighs each of the four prices differently. */
struct totals {
    int64_t candles, cents, volume;
};

struct feed {
    struct served served;
    struct weir_producer *producer;
    struct ticker ticker;
    size_t sent;
    struct weir_value batch[BATCH_ROWS * FIELD_COUNT];
};

static int64_t weigh(const struct candle *candle)
{
    return candle->open + 2 * candle->high + 3 * candle->low + 5 * candle->close;
}

static struct totals expected_totals(size_t rows)
{
    struct candle candles[SYMBOL_COUNT] = {0};
    struct totals totals = {0};
    struct ticker ticker;

    ticker_start(&ticker);
    for (size_t i = 0; i < rows; i++) {
        struct tick tick = ticker_next(&ticker);
        struct candle *candle = &candles[tick.symbol];
        int64_t minute = tick.time_ns / MINUTE_NS, cents = (int64_t)(tick.price * 100 + 0.5);

        if (candle->minute == minute) {
            totals.cents -= weigh(candle);
            *candle = (struct candle){minute, candle->open, MAX(candle->high, cents), MIN(candle->low, cents), cents};
        } else {
            totals.candles++;
            *candle = (struct candle){minute, cents, cents, cents, cents};
        }
        totals.cents += weigh(candle);
        totals.volume += tick.size;
    }
    return totals;
}

static bool check_candles(const struct feed *feed, struct error *error)
{
    struct totals totals = expected_totals(feed->sent);
    char sql[400];

    snprintf(sql, sizeof sql,
             "ASSERT (SELECT count(*), sum(round(100 * (open + 2 * high + 3 * low + 5 * close))), sum(volume)"
             " FROM candles_1m) = (%" PRId64 ", %" PRId64 ", %" PRId64 "), 'the candles are not those of the ticks'",
             totals.candles, totals.cents, totals.volume);
    return served_sql(&feed->served, sql, NULL, error);
}

static bool has_room(const void *producer)
{
    return weir_producer_has_room(producer);
}

/* Returns once this many are acknowledged. */
static bool send_up_to(struct feed *feed, size_t rows, struct error *error)
{
    struct weir_error cause;

    while (feed->sent < rows) {
        size_t count = MIN(rows - feed->sent, BATCH_ROWS);

        for (size_t i = 0; i < count; i++, feed->sent++) {
            struct tick tick = ticker_next(&feed->ticker);
            ticker_fill_row(&feed->ticker, &tick, &feed->batch[i * FIELD_COUNT]);
        }
        if (!served_wait(&feed->served, has_room, feed->producer, error))
            return false;
        if (!weir_producer_add(feed->producer, feed->batch, count, &cause) ||
            !weir_client_process(feed->served.client, &cause))
            return failure_take(error, &cause);
    }
    return (weir_producer_flush(feed->producer, &cause) || failure_take(error, &cause)) &&
           ticks_check_receipt(feed->producer, error);
}

/* An acknowledgement does not wait for a flow that has fallen behind. */
static bool wait_for_flow(const struct feed *feed, struct error *error)
{
    const char *sql = "SELECT ifnull(sum(lag_rows + 1), 0) FROM weir_flows WHERE lag > 0";
    int64_t moved_ns = clock_steady_ns(), behind = 0;

    for (int64_t before = 0; served_sql(&feed->served, sql, &behind, error); before = behind) {
        if (behind == 0)
            return true;
        moved_ns = behind != before ? clock_steady_ns() : moved_ns;
        if (bench_seconds_since(moved_ns) > MAX_SILENCE_S)
            return error_set(error, ERROR_UNAVAILABLE, "the flow stalled %" PRId64 " rows behind", behind - 1);
        if (!bench_check_signals(error))
            return false;
        poll(NULL, 0, POLL_MS);
    }
    return false;
}

static bool close_windows(const struct feed *feed, struct error *error)
{
    return served_sql(&feed->served, "ADVANCE STREAM ticks TO '2100-01-01'", NULL, error) && wait_for_flow(feed, error);
}

/* It needs feed_stop after a failure too. */
static bool feed_start(struct feed *feed, const struct bench_options *options, const char *memory, bool has_flow,
                       struct error *error)
{
    struct weir_error cause;

    ticker_start(&feed->ticker);
    return served_start(&feed->served, options, memory, error) &&
           served_sql(&feed->served, CREATE_TICKS, NULL, error) &&
           (!has_flow || served_sql(&feed->served, create_flow, NULL, error)) &&
           (ticks_open_producer(feed->served.client, &feed->producer, &cause) || failure_take(error, &cause));
}

static bool feed_stop(struct feed *feed, const struct bench_options *options, bool succeeded, struct error *error)
{
    weir_producer_close(feed->producer);
    succeeded = served_stop(&feed->served, succeeded ? error : NULL) && succeeded;
    bench_empty_folder(options->folder);
    return succeeded;
}

/* Gives thousands of rows a second, and the server's processor time for a row. */
static bool time_ingest(const struct bench_options *options, size_t rows, bool has_flow, double *rate, double *row_ns,
                        struct error *error)
{
    struct feed feed = {0};
    struct served_usage before = {0}, after = {0};
    bool succeeded =
        feed_start(&feed, options, NULL, has_flow, error) && served_read_usage(&feed.served, &before, error);
    int64_t start_ns = clock_steady_ns();

    succeeded = succeeded && send_up_to(&feed, rows, error) && close_windows(&feed, error);
    *rate = (double)rows / bench_seconds_since(start_ns) / 1000;
    succeeded = succeeded && served_read_usage(&feed.served, &after, error) &&
                served_check_count(&feed.served, rows, error) && (!has_flow || check_candles(&feed, error));
    *row_ns = (after.processor_seconds - before.processor_seconds) * (double)NS_PER_SECOND / (double)rows;
    return feed_stop(&feed, options, succeeded, error);
}

/* The servers with and without the flow take turns to go first. */
static bool compare_rates(const struct bench_options *options, size_t rows, struct error *error)
{
    double rates[2][MAX_ROUNDS] = {0}, row_ns[2][MAX_ROUNDS] = {0};
    size_t rounds = options->rounds;

    printf("flows: %zu simulated ticks, in thousands of rows a second, without and with a flow of one-minute\n"
           "  candles for %d symbols\n\n  %-8s %12s %12s %8s\n",
           rows, SYMBOL_COUNT, "round", "plain", "candles", "ratio");
    for (size_t i = 0; i < rounds; i++) {
        for (size_t turn = i; turn < i + 2; turn++) {
            if (!time_ingest(options, rows, turn % 2 == 1, &rates[turn % 2][i], &row_ns[turn % 2][i], error))
                return false;
        }
        printf("  %-8zu %12.0f %12.0f %8.2f\n", i + 1, rates[0][i], rates[1][i], rates[1][i] / rates[0][i]);
    }
    double plain = bench_summarize(rates[0], rounds).median, candles = bench_summarize(rates[1], rounds).median;
    printf("  %-8s %12.0f %12.0f %8.2f   the target of %.1f is %s\n", "median", plain, candles, candles / plain,
           TARGET_RATIO, bench_verdict(candles / plain >= TARGET_RATIO));
    printf("\n  the server's processor time for a row: %.0f ns plain, %.0f ns with the flow\n",
           bench_summarize(row_ns[0], rounds).median, bench_summarize(row_ns[1], rounds).median);
    return true;
}

static bool compare_memory(const struct bench_options *options, size_t rows, struct error *error)
{
    const size_t sizes[] = {rows, rows * GROWTH};
    struct served_usage usage[COUNT_OF(sizes)] = {0};
    struct feed feed = {0};
    bool succeeded = feed_start(&feed, options, MEMORY, true, error);

    for (size_t i = 0; succeeded && i < COUNT_OF(sizes); i++)
        succeeded = send_up_to(&feed, sizes[i], error) && wait_for_flow(&feed, error) &&
                    served_read_usage(&feed.served, &usage[i], error);
    if (!feed_stop(&feed, options, succeeded && close_windows(&feed, error) && check_candles(&feed, error), error))
        return false;
    double growth = usage[1].peak_bytes / usage[0].peak_bytes;
    printf("\n  peak memory with the flow and --memory " MEMORY ": %.1f MB at %zu rows, %.1f MB at %zu\n"
           "  that is a ratio of %.2f: the target of at most %.1f is %s\n",
           usage[0].peak_bytes / 1e6, sizes[0], usage[1].peak_bytes / 1e6, sizes[1], growth, TARGET_GROWTH,
           bench_verdict(growth <= TARGET_GROWTH));
    return true;
}

static bool run(const struct bench_options *options, struct error *error)
{
    size_t rows = options->rows ? options->rows : DEFAULT_ROWS;

    return compare_rates(options, rows, error) && compare_memory(options, rows, error);
}

const struct benchmark flows_benchmark = {.name = "flows", .run = run};
