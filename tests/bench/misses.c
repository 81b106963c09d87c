/* Ingest under very many distinct collections that no row matches, beside ingest under none; and their memory. */
#include "base/clock.h"
#include "sim/failure.h"
#include "tests/bench/served.h"
#include "tests/bench/ticks.h"

#include <stdlib.h>

#define DEFAULT_ROWS 3000000
#define DEFAULT_COLLECTIONS 100000
#define OPENING_WINDOW 200
#define TARGET_RATIO 0.8
#define TARGET_BYTES 2048

enum kind { EQUAL, IN_LIST, RANGE, EXPRESSION, KIND_COUNT };

struct round {
    const struct ticks *ticks;
    size_t kind_size; /* the collections of each kind */
    struct served served;
    struct weir_producer *producer;
    struct weir_collection **collections;
    size_t opened, ready;
    size_t delivered, probed;          /* rows, and those that were the expected ones */
    double seconds, processor_seconds; /* of the ingest; the latter is the server's */
    double bytes[KIND_COUNT];          /* for one collection */
    struct weir_value batch[BATCH_ROWS * FIELD_COUNT];
};

/* Prices are whole cents from 10.00 to 310.00. The ranges lie between those, where no bound on them all can help. */
static void write_query(char *sql, size_t size, enum kind kind, size_t number)
{
    int at = snprintf(sql, size, "SELECT * FROM ticks WHERE ");
    double cent = 10 + (double)number / 100;

    if (kind == EQUAL)
        snprintf(sql + at, size - at, "symbol = 'E%zu'", number);
    else if (kind == IN_LIST)
        snprintf(sql + at, size - at, "symbol IN ('A%zu', 'B%zu', 'C%zu')", number, number, number);
    else if (kind == RANGE)
        snprintf(sql + at, size - at, "price BETWEEN %.3f AND %.3f", cent + 0.002, cent + 0.008);
    else
        snprintf(sql + at, size - at, "symbol = 'X%zu' AND price * size > %zu", number, 1000 + number);
}

/* After the timing: a row for the first collection of each kind, whose size names the kind, and one for none. */
static const char probes[] =
    "INSERT INTO ticks (symbol, price, size) VALUES ('E0', 1, 0), ('B0', 1, 1), ('S', 10.005, 2),"
    " ('X0', 500, 3), ('X0', 1, 3)";

static void on_push(struct weir_collection *collection, const struct weir_push *push, void *context)
{
    struct round *round = context;

    round->ready += push->reset;
    round->delivered += push->change_count;
    for (size_t i = 0; i < push->change_count; i++) {
        size_t kind = (size_t)weir_row_at(weir_push_change(push, i)->row, SIZE_COLUMN).integer;
        round->probed += kind < KIND_COUNT && collection == round->collections[kind * round->kind_size];
    }
}

static bool all_are_ready(const void *context)
{
    const struct round *round = context;

    return round->ready >= round->opened;
}

static bool open_kind(struct round *round, enum kind kind, struct error *error)
{
    const struct weir_collection_options options = {.on_push = on_push, .context = round, .discard_rows = true};
    struct served_usage before, after;
    struct weir_error cause;
    char sql[160];

    if (!served_read_usage(&round->served, &before, error))
        return false;
    for (size_t number = 0; number < round->kind_size; number++) {
        write_query(sql, sizeof sql, kind, number);
        round->collections[round->opened] =
            weir_collection_start(round->served.client, &(struct weir_query){.sql = sql}, &options, &cause);
        if (round->collections[round->opened++] == NULL)
            return failure_take(error, &cause);
        if (round->opened % OPENING_WINDOW == 0 && !served_wait(&round->served, all_are_ready, round, error))
            return false;
    }
    if (!served_wait(&round->served, all_are_ready, round, error) || !served_read_usage(&round->served, &after, error))
        return false;
    round->bytes[kind] = (after.resident_bytes - before.resident_bytes) / (double)round->kind_size;
    return true;
}

static bool has_room(const void *producer)
{
    return weir_producer_has_room(producer);
}

static bool stream_all(struct round *round, struct error *error)
{
    const struct ticks *ticks = round->ticks;
    struct served_usage before, after;
    struct weir_error cause;

    if (!served_read_usage(&round->served, &before, error))
        return false;
    if (!ticks_open_producer(round->served.client, &round->producer, &cause))
        return failure_take(error, &cause);
    int64_t start_ns = clock_steady_ns();
    for (size_t sent = 0; sent < ticks->count;) {
        size_t count = 0;
        for (; count < BATCH_ROWS && sent < ticks->count; count++)
            ticker_fill_row(&ticks->ticker, &ticks->items[sent++], &round->batch[count * FIELD_COUNT]);
        if (!served_wait(&round->served, has_room, round->producer, error))
            return false;
        if (!weir_producer_add(round->producer, round->batch, count, &cause) ||
            !weir_client_process(round->served.client, &cause))
            return failure_take(error, &cause);
    }
    if (!weir_producer_flush(round->producer, &cause))
        return failure_take(error, &cause);
    round->seconds = bench_seconds_since(start_ns);
    if (!served_read_usage(&round->served, &after, error))
        return false;
    round->processor_seconds = after.processor_seconds - before.processor_seconds;
    return ticks_check_receipt(round->producer, error) && served_check_count(&round->served, ticks->count, error);
}

static bool has_probes(const void *round)
{
    return ((const struct round *)round)->delivered >= KIND_COUNT;
}

static bool check_collections(struct round *round, struct error *error)
{
    return served_sql(&round->served, probes, NULL, error) && served_wait(&round->served, has_probes, round, error) &&
           served_check_incremental(&round->served, round->opened, error) &&
           ((round->delivered == KIND_COUNT && round->probed == KIND_COUNT && round->ready == round->opened) ||
            error_set(error, ERROR_INVALID, "the collections did not get just the rows that match them"));
}

static bool run_server(struct round *round, const struct bench_options *options, struct error *error)
{
    bool succeeded =
        served_start(&round->served, options, NULL, error) && served_sql(&round->served, CREATE_TICKS, NULL, error);

    for (enum kind kind = 0; succeeded && round->kind_size > 0 && kind < KIND_COUNT; kind++)
        succeeded = open_kind(round, kind, error);
    succeeded = succeeded && stream_all(round, error) && (round->opened == 0 || check_collections(round, error));
    weir_producer_close(round->producer);
    succeeded = served_stop(&round->served, succeeded ? error : NULL) && succeeded;
    for (size_t i = 0; i < round->opened; i++)
        weir_collection_close(round->collections[i]);
    bench_empty_folder(options->folder);
    return succeeded;
}

static void report_memory(double bytes[KIND_COUNT][MAX_ROUNDS], size_t rounds)
{
    static const char *const labels[KIND_COUNT] = {"=", "IN, of three", "BETWEEN", "= and an expression"};
    double mean = 0;

    printf("\n  the server's resident memory, in bytes for a collection\n");
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        double median = bench_summarize(bytes[kind], rounds).median;
        printf("  %-21s %12.0f\n", labels[kind], median);
        mean += median / KIND_COUNT;
    }
    printf("  %-21s %12.0f   the target of %d is %s\n", "the mix", mean, TARGET_BYTES,
           bench_verdict(mean <= TARGET_BYTES));
}

/* The servers with and without collections take turns to go first. */
static bool run_rounds(const struct round *plan, const struct bench_options *options, struct error *error)
{
    double rates[2][MAX_ROUNDS] = {0}, row_ns[2][MAX_ROUNDS] = {0}, bytes[KIND_COUNT][MAX_ROUNDS] = {0};

    printf("misses: %zu simulated ticks, in thousands of rows a second, under %zu distinct collections\n"
           "  that none of them matches\n\n  %-8s %12s %12s %8s\n",
           plan->ticks->count, plan->kind_size * KIND_COUNT, "round", "none", "collections", "ratio");
    for (size_t i = 0; i < options->rounds; i++) {
        for (size_t turn = i; turn < i + 2; turn++) {
            struct round round = *plan;
            round.kind_size *= turn % 2;
            if (!run_server(&round, options, error))
                return false;
            rates[turn % 2][i] = (double)plan->ticks->count / round.seconds / 1000;
            row_ns[turn % 2][i] = round.processor_seconds * 1e9 / (double)plan->ticks->count;
            for (enum kind kind = 0; kind < KIND_COUNT; kind++)
                bytes[kind][i] += round.bytes[kind];
        }
        printf("  %-8zu %12.0f %12.0f %8.2f\n", i + 1, rates[0][i], rates[1][i], rates[1][i] / rates[0][i]);
    }
    double none = bench_summarize(rates[0], options->rounds).median,
           many = bench_summarize(rates[1], options->rounds).median;
    printf("  %-8s %12.0f %12.0f %8.2f   the target of %.1f is %s\n", "median", none, many, many / none, TARGET_RATIO,
           bench_verdict(many / none >= TARGET_RATIO));
    printf("\n  the server's processor time for a row: %.0f ns under none, %.0f ns under the collections\n",
           bench_summarize(row_ns[0], options->rounds).median, bench_summarize(row_ns[1], options->rounds).median);
    report_memory(bytes, options->rounds);
    return true;
}

static bool run(const struct bench_options *options, struct error *error)
{
    struct ticks *ticks = ticks_new(options->rows ? options->rows : DEFAULT_ROWS);
    size_t kind_size = MAX((options->collections ? options->collections : DEFAULT_COLLECTIONS) / KIND_COUNT, 1);
    struct round plan = {ticks, kind_size, .collections = calloc(kind_size * KIND_COUNT, sizeof(void *))};
    bool succeeded = ticks && plan.collections ? run_rounds(&plan, options, error) : error_no_memory(error);

    free(plan.collections);
    free(ticks);
    return succeeded;
}

const struct benchmark misses_benchmark = {.name = "misses", .run = run};
