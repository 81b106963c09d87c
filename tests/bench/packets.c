/* Sample packets through DEMUX into memory-only streams, beside the same packets with no flow. */
#include "base/clock.h"
#include "base/random.h"
#include "base/samples.h"
#include "sim/failure.h"
#include "tests/bench/served.h"
#include "tests/bench/ticks.h"

#include <stdlib.h>

#define DEFAULT_PACKETS 20000
#define ROWS_IN_A_PACKET 100 /* for --rows */
#define TARGET_RATIO 0.5
#define PRIMARY_SAMPLES 8000
#define PRIMARY_RATE 48000
#define MEMORY_WINDOW_BATCHES 16 /* of 1 MiB */
#define MEMORY "512MB"           /* so that each of six memory-only streams keeps more than that window */
#define PACKET_FIELDS 8
#define ARRAYS (PACKET_FIELDS - 2)

#define BLOCKS                                                                                          \
    " (ts TIMESTAMP, board TEXT, block LONG, position LONG, last_packet_time TIMESTAMP, samples INT[])" \
    " WITH (persist = false);"

static const char create_flow[] =
    "CREATE STREAM audio" BLOCKS "CREATE STREAM mic" BLOCKS "CREATE STREAM adc" BLOCKS
    "CREATE STREAM temperature" BLOCKS
    "CREATE STREAM sync (ts TIMESTAMP, board TEXT, packet LONG, run LONG, runs LONG, channel TEXT, primary_block LONG,"
    " primary_index LONG, secondary_block LONG, secondary_index LONG, count LONG, step LONG, offsets INT[])"
    " WITH (persist = false);"
    "CREATE FLOW split AS FROM packets |> DEMUX audio INTO audio BLOCK 4096, mic INTO mic BLOCK 4096,"
    " adc AT adc_at INTO adc BLOCK 1000, temperature AT temperature_at INTO temperature BLOCK 10"
    " BY board SYNC INTO sync WITH (rate = 48000)";

static const struct weir_field fields[PACKET_FIELDS] = {
    {"ts", WEIR_TYPE_TIMESTAMP},        {"board", WEIR_TYPE_TEXT},
    {"audio", WEIR_TYPE_SAMPLES},       {"mic", WEIR_TYPE_SAMPLES},
    {"adc", WEIR_TYPE_SAMPLES},         {"adc_at", WEIR_TYPE_SAMPLES},
    {"temperature", WEIR_TYPE_SAMPLES}, {"temperature_at", WEIR_TYPE_SAMPLES}};
static const size_t lengths[ARRAYS] = {PRIMARY_SAMPLES, PRIMARY_SAMPLES, 833, 833, 2, 2};

struct load {
    struct buffer arrays[ARRAYS];
    size_t packet_count, packet_bytes;
    bool persists; /* the stream of packets */
};

static bool make_arrays(struct load *load, struct error *error)
{
    struct random random = {1};

    for (size_t array = 0; array < ARRAYS; array++) {
        bool indexes = strstr(fields[array + 2].name, "_at") != NULL;
        for (size_t i = 0; i < lengths[array]; i++)
            samples_append(&load->arrays[array],
                           (int32_t)(indexes ? i * PRIMARY_SAMPLES / lengths[array] : random_below(&random, 1 << 24)));
        if (load->arrays[array].failed)
            return error_no_memory(error);
        load->packet_bytes += load->arrays[array].size;
    }
    return true;
}

static bool send_packets(const struct load *load, struct weir_producer *producer, struct error *error)
{
    struct weir_value row[PACKET_FIELDS] = {[1] = weir_text("board1")};
    struct weir_error cause;
    bool ok = true;

    for (size_t i = 0; i < ARRAYS; i++)
        row[i + 2] = weir_blob(load->arrays[i].bytes, load->arrays[i].size);
    for (size_t i = 0; ok && i < load->packet_count; i++) {
        row[0] = weir_time(FIRST_TIME_NS + (int64_t)i * (NS_PER_SECOND * PRIMARY_SAMPLES / PRIMARY_RATE));
        ok = weir_producer_add(producer, row, 1, &cause);
    }
    return ((ok && weir_producer_flush(producer, &cause)) || failure_take(error, &cause)) &&
           ticks_check_receipt(producer, error);
}

/* Memory holds only the newest blocks, so the counts come from the last one's position. */
static bool wait_for_blocks(const struct load *load, const struct served *served, struct error *error)
{
    int64_t start_ns = clock_steady_ns(), done = 0;
    struct buffer sql = {0};

    buffer_printf(&sql, "SELECT (SELECT packet + 1 FROM sync ORDER BY ts DESC LIMIT 1) = %zu", load->packet_count);
    for (size_t i = 0; i < ARRAYS; i++) {
        if (strstr(fields[i + 2].name, "_at") == NULL)
            buffer_printf(&sql, " AND (SELECT position + sample_count(samples) FROM %s ORDER BY ts DESC LIMIT 1) = %zu",
                          fields[i + 2].name, load->packet_count * lengths[i]);
    }
    bool ok = (buffer_string(&sql) != NULL || error_no_memory(error)) &&
              served_sql(served, "ADVANCE STREAM packets TO '2100-01-01'", NULL, error);
    while (ok && (ok = served_sql(served, sql.bytes, &done, error)) && done != 1)
        ok = bench_check_signals(error) && (bench_seconds_since(start_ns) < MAX_SILENCE_S ||
                                            error_set(error, ERROR_INVALID, "the blocks do not hold every sample"));
    buffer_free(&sql);
    return ok;
}

static bool measure(const struct load *load, const struct served *served, bool splits, double *seconds,
                    struct error *error)
{
    const struct weir_producer_options options = {.into = "packets",
                                                  .fields = fields,
                                                  .field_count = PACKET_FIELDS,
                                                  .window_batches = load->persists ? 0 : MEMORY_WINDOW_BATCHES};
    struct weir_error cause;
    struct weir_producer *producer = weir_producer_open(served->client, &options, &cause);
    bool ok = (producer != NULL && weir_producer_flush(producer, &cause)) || failure_take(error, &cause);
    int64_t start_ns = clock_steady_ns();

    ok = ok && send_packets(load, producer, error) && (!splits || wait_for_blocks(load, served, error));
    *seconds = bench_seconds_since(start_ns);
    ok = ok && (weir_producer_receipt(producer)->accepted == load->packet_count ||
                error_set(error, ERROR_INVALID, "not every packet was accepted"));
    weir_producer_close(producer);
    return ok && served_sql(served, "ASSERT NOT EXISTS (SELECT 1 FROM weir_dead_letters), 'there are dead letters'",
                            NULL, error);
}

static bool run_once(const struct load *load, const struct bench_options *options, bool splits, double *mb_per_second,
                     struct error *error)
{
    struct served served;
    double seconds = 0;
    char create[300];

    snprintf(create, sizeof create,
             "CREATE STREAM packets (ts TIMESTAMP, board TEXT, audio INT[], mic INT[], adc INT[], adc_at INT[],"
             " temperature INT[], temperature_at INT[]) WITH (persist = %s)",
             load->persists ? "true" : "false");
    bool ok = served_start(&served, options, load->persists ? NULL : MEMORY, error) &&
              served_sql(&served, create, NULL, error) && (!splits || served_sql(&served, create_flow, NULL, error)) &&
              measure(load, &served, splits, &seconds, error);
    ok = served_stop(&served, ok ? error : NULL) && ok;
    bench_empty_folder(options->folder);
    *mb_per_second = ok ? (double)(load->packet_count * load->packet_bytes) / seconds / 1e6 : 0;
    return ok && bench_check_signals(error);
}

static bool run_rounds(const struct load *load, const struct bench_options *options, struct error *error)
{
    double rates[2][MAX_ROUNDS] = {{0}};

    printf("\n  The packets themselves are kept %s\n  %-8s %12s %12s %8s\n",
           load->persists ? "on disk" : "in memory only", "round", "untouched", "with DEMUX", "ratio");
    for (size_t i = 0; i < options->rounds; i++) {
        for (size_t turn = i; turn < i + 2; turn++) {
            if (!run_once(load, options, turn % 2 == 1, &rates[turn % 2][i], error))
                return false;
        }
        printf("  %-8zu %12.0f %12.0f %8.2f\n", i + 1, rates[0][i], rates[1][i], rates[1][i] / rates[0][i]);
    }
    double plain = bench_summarize(rates[0], options->rounds).median;
    double split = bench_summarize(rates[1], options->rounds).median;
    printf("  %-8s %7.0f MB/s %7.0f MB/s %8.2f   the target of %.1f is %s\n", "median", plain, split, split / plain,
           TARGET_RATIO, bench_verdict(split / plain >= TARGET_RATIO));
    return true;
}

static bool run(const struct bench_options *options, struct error *error)
{
    struct load load = {.packet_count = options->rows ? options->rows / ROWS_IN_A_PACKET + 1 : DEFAULT_PACKETS,
                        .persists = true};
    bool ok = make_arrays(&load, error);

    printf(
        "packets: %zu simulated packets of %d primary samples and three secondary channels, %zu bytes each, in MB/s\n",
        load.packet_count, PRIMARY_SAMPLES, load.packet_bytes);
    ok = ok && run_rounds(&load, options, error);
    load.persists = false;
    ok = ok && run_rounds(&load, options, error);
    for (size_t i = 0; i < ARRAYS; i++)
        buffer_free(&load.arrays[i]);
    return ok;
}

const struct benchmark packets_benchmark = {.name = "packets", .run = run};
