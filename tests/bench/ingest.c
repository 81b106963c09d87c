/* Ticks that are both acknowledged and delivered to a collection for each symbol, beside bare SQLite storing them. */
#include "tests/bench/ingest.h"

#include "base/clock.h"
#include "sim/failure.h"

#include <inttypes.h>
#include <stdlib.h>

#define DEFAULT_ROWS 3000000
#define TARGET_RATIO 0.5

struct subscriber {
    struct round *round;
    struct weir_collection *collection;
    int64_t rows, shares; /* delivered */
};

struct round {
    const struct ticks *ticks;
    const struct served *served;
    struct weir_producer *producer;
    struct subscriber subscribers[SYMBOL_COUNT];
    size_t sent, delivered;
    struct weir_value batch[BATCH_ROWS * FIELD_COUNT];
};

static void on_push(struct weir_collection *collection, const struct weir_push *push, void *context)
{
    struct subscriber *subscriber = context;

    (void)collection;
    if (push->reset) {
        subscriber->round->delivered -= (size_t)subscriber->rows;
        subscriber->rows = subscriber->shares = 0;
    }
    for (size_t i = 0; i < push->change_count; i++)
        subscriber->shares += weir_row_at(weir_push_change(push, i)->row, SIZE_COLUMN).integer;
    subscriber->rows += (int64_t)push->change_count;
    subscriber->round->delivered += push->change_count;
}

static bool connect_all(struct round *round, struct weir_error *error)
{
    for (size_t i = 0; i < SYMBOL_COUNT; i++) {
        struct subscriber *subscriber = &round->subscribers[i];
        const struct weir_value symbol = weir_text(round->ticks->ticker.symbols[i]);
        const struct weir_query query = {
            .sql = "SELECT * FROM ticks WHERE symbol = ?", .parameters = &symbol, .parameter_count = 1};
        const struct weir_collection_options options = {
            .on_push = on_push, .context = subscriber, .discard_rows = true};

        subscriber->round = round;
        subscriber->collection = weir_collection_open(round->served->client, &query, &options, error);
        if (subscriber->collection == NULL)
            return false;
    }
    return ticks_open_producer(round->served->client, &round->producer, error);
}

static bool send_batch(struct round *round, struct weir_error *error)
{
    size_t count = MIN(round->ticks->count - round->sent, BATCH_ROWS);

    for (size_t i = 0; i < count; i++)
        ticker_fill_row(&round->ticks->ticker, &round->ticks->items[round->sent++], &round->batch[i * FIELD_COUNT]);
    return weir_producer_add(round->producer, round->batch, count, error) && weir_producer_send(round->producer, error);
}

static bool check_collections(const struct round *round, struct weir_error *error)
{
    for (size_t i = 0; i < SYMBOL_COUNT; i++) {
        if (!weir_collection_check(round->subscribers[i].collection, error))
            return false;
    }
    return true;
}

/* Sends a batch if there is one and room for it, and takes what has come. */
static bool take_turn(struct round *round, struct weir_error *error)
{
    if (round->sent < round->ticks->count && weir_producer_has_room(round->producer))
        return send_batch(round, error) && weir_client_process(round->served->client, error);
    return weir_producer_send(round->producer, error) && weir_client_wait(round->served->client, 1000, error);
}

static bool stream_all(struct round *round, double *seconds, struct error *error)
{
    const struct weir_receipt *receipt = weir_producer_receipt(round->producer);
    int64_t start_ns = clock_steady_ns(), moved_ns = start_ns;
    struct weir_error cause;

    while (receipt->accepted < round->ticks->count || round->delivered < round->ticks->count) {
        uint64_t before = receipt->accepted + round->delivered;

        if (!take_turn(round, &cause))
            return failure_take(error, &cause);
        if (!ticks_check_receipt(round->producer, error))
            return false;
        if (receipt->accepted + round->delivered != before)
            moved_ns = clock_steady_ns();
        if (bench_seconds_since(moved_ns) > 1 && !check_collections(round, &cause))
            return failure_take(error, &cause);
        if (bench_seconds_since(moved_ns) > MAX_SILENCE_S)
            return error_set(error, ERROR_UNAVAILABLE, "stalled with %" PRIu64 " rows acknowledged and %zu delivered",
                             receipt->accepted, round->delivered);
    }
    *seconds = bench_seconds_since(start_ns);
    return true;
}

/* The query also lets any surplus push arrive before the subscribers are counted. */
static bool check_counts(struct round *round, struct error *error)
{
    const struct ticks *ticks = round->ticks;

    if (!served_check_count(round->served, ticks->count, error))
        return false;
    for (const struct tick *tick = ticks->items; tick < ticks->items + ticks->count; tick++) {
        round->subscribers[tick->symbol].rows--;
        round->subscribers[tick->symbol].shares -= tick->size;
    }
    for (size_t i = 0; i < SYMBOL_COUNT; i++) {
        if (round->subscribers[i].rows != 0 || round->subscribers[i].shares != 0)
            return error_set(error, ERROR_INVALID, "the collection of %s did not get its own rows",
                             ticks->ticker.symbols[i]);
    }
    return true;
}

bool ingest_measure(const struct ticks *ticks, const struct served *served, double *seconds, struct error *error)
{
    struct round *round = calloc(1, sizeof *round);
    struct weir_error cause;

    if (round == NULL)
        return error_no_memory(error);
    round->ticks = ticks;
    round->served = served;
    bool succeeded = served_sql(served, CREATE_TICKS, NULL, error) &&
                     (connect_all(round, &cause) || failure_take(error, &cause)) && stream_all(round, seconds, error) &&
                     check_counts(round, error);
    weir_producer_close(round->producer);
    for (size_t i = 0; i < SYMBOL_COUNT; i++)
        weir_collection_close(round->subscribers[i].collection);
    free(round);
    return succeeded;
}

bool ingest_measure_alone(const struct ticks *ticks, const struct bench_options *options, double *seconds,
                          struct error *error)
{
    struct served served;
    bool succeeded = served_start(&served, options, NULL, error) && ingest_measure(ticks, &served, seconds, error);

    return served_stop(&served, succeeded ? error : NULL) && succeeded;
}

/* Gives thousands of rows a second. The two take turns to go first, so that neither always meets a warmer machine. */
static bool run_round(const struct ticks *ticks, const struct bench_options *options, size_t number, double *bare,
                      double *weir, struct error *error)
{
    for (size_t turn = number; turn < number + 2; turn++) {
        bool is_bare = turn % 2 == 0;
        double seconds = 0;

        if (!bench_check_signals(error) || !(is_bare ? ticks_store_bare(ticks, options->folder, &seconds, error)
                                                     : ingest_measure_alone(ticks, options, &seconds, error)))
            return false;
        *(is_bare ? bare : weir) = (double)ticks->count / seconds / 1000;
        bench_empty_folder(options->folder);
    }
    return true;
}

static bool run_rounds(const struct ticks *ticks, const struct bench_options *options, struct error *error)
{
    double bare[MAX_ROUNDS] = {0}, weir[MAX_ROUNDS] = {0};

    printf("ingest: %zu simulated ticks, in thousands of rows a second\n"
           "  Bare SQLite stores them with a time index. Weir stores them likewise, acknowledges them, and delivers\n"
           "  each to one of %d collections on one connection, whose client reads the rows and keeps none.\n\n"
           "  %-8s %12s %12s %8s\n",
           ticks->count, SYMBOL_COUNT, "round", "bare SQLite", "Weir", "ratio");
    for (size_t i = 0; i < options->rounds; i++) {
        if (!run_round(ticks, options, i, &bare[i], &weir[i], error))
            return false;
        printf("  %-8zu %12.0f %12.0f %8.2f\n", i + 1, bare[i], weir[i], weir[i] / bare[i]);
    }
    struct summary of_bare = bench_summarize(bare, options->rounds), of_weir = bench_summarize(weir, options->rounds);
    double ratio = of_weir.median / of_bare.median;
    printf("\n  %-8s %12.0f %12.0f\n", "lowest", of_bare.lowest, of_weir.lowest);
    printf("  %-8s %12.0f %12.0f\n", "highest", of_bare.highest, of_weir.highest);
    printf("  %-8s %12.0f %12.0f %8.2f   the target of %.1f is %s\n", "median", of_bare.median, of_weir.median, ratio,
           TARGET_RATIO, bench_verdict(ratio >= TARGET_RATIO));
    return true;
}

static bool run(const struct bench_options *options, struct error *error)
{
    struct ticks *ticks = ticks_new(options->rows ? options->rows : DEFAULT_ROWS);
    bool succeeded = ticks ? run_rounds(ticks, options, error) : error_no_memory(error);

    free(ticks);
    return succeeded;
}

const struct benchmark ingest_benchmark = {.name = "ingest", .run = run};
