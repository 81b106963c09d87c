/* Many sources and models at once, beside a few: what each costs in threads, memory and processor time. */
#include "base/buffer.h"
#include "base/clock.h"
#include "tests/bench/outside.h"
#include "tests/bench/served.h"

#include <stdio.h>
#include <unistd.h>

#define DEFAULT_SOURCES 500
#define SOURCES_A_MODEL 5
#define DEFAULT_ROWS 40 /* from each source */
#define INTERVAL "'250ms'"
#define LOOK_US 100000
#define TARGET_THREADS_A_CONNECTOR 0.05

struct figures {
    size_t sources, models;
    double threads; /* the most that were seen */
    double peak_bytes, rows_a_second, processors;
};

/* Each model has a stream that its sources feed, and a flow from there. */
static void append_model(struct buffer *sql, size_t group, unsigned port)
{
    buffer_printf(sql,
                  "CREATE STREAM s%zu (ts TIMESTAMP, price DOUBLE);"
                  "CREATE MODEL m%zu AT 'http://127.0.0.1:%u/m%zu' INPUT (price DOUBLE) OUTPUT (twice DOUBLE);"
                  "CREATE FLOW f%zu AS FROM s%zu |> CALL m%zu |> INTO r%zu;",
                  group, group, port, group, group, group, group, group);
}

static void append_sources(struct buffer *sql, size_t group, unsigned port)
{
    for (size_t n = group * SOURCES_A_MODEL; n < (group + 1) * SOURCES_A_MODEL; n++) {
        if (n % 2 == 0)
            buffer_printf(sql, "CREATE SOURCE c%zu FROM 'sim://stocks' INTO s%zu WITH (interval = " INTERVAL ");", n,
                          group);
        else
            buffer_printf(sql,
                          "CREATE SOURCE c%zu FROM 'http://127.0.0.1:%u/c%zu' INTO s%zu WITH (every = " INTERVAL ");",
                          n, port, n, group);
    }
}

/* Empties `sql`. */
static bool run_sql(const struct served *served, struct buffer *sql, int64_t *value, struct error *error)
{
    bool ran = buffer_string(sql) ? served_sql(served, sql->bytes, value, error) : error_no_memory(error);

    buffer_free(sql);
    return ran;
}

/* Repeats `sql` until it gives 0, and frees it. */
static bool wait_for_none(const struct served *served, struct buffer *sql, struct figures *figures, struct error *error)
{
    int64_t start_ns = clock_steady_ns(), left = 1;
    struct served_usage usage = {0};
    bool ok = buffer_string(sql) != NULL || error_no_memory(error);

    while (ok && left > 0) {
        usleep(LOOK_US);
        ok = served_sql(served, sql->bytes, &left, error) && served_read_usage(served, &usage, error) &&
             bench_check_signals(error) &&
             (bench_seconds_since(start_ns) < MAX_SILENCE_S ||
              error_set(error, ERROR_UNAVAILABLE, "%d connectors have not delivered in time", (int)left));
        figures->threads = MAX(figures->threads, usage.threads);
    }
    buffer_free(sql);
    return ok;
}

static bool wait_for_rows(const struct served *served, size_t rows, struct figures *figures, struct error *error)
{
    struct buffer sql = {0};

    buffer_printf(&sql, "SELECT %zu - count(*) FROM weir_connectors WHERE rows >= %zu",
                  figures->sources + figures->models, rows);
    return wait_for_none(served, &sql, figures, error);
}

static bool measure(const struct served *served, size_t rows, struct figures *figures, struct error *error)
{
    const char *count = "SELECT sum(rows) FROM weir_connectors WHERE kind = 'source'";
    struct served_usage before = {0}, after = {0};
    int64_t first = 0, most = 0, last = 0;

    if (!wait_for_rows(served, 1, figures, error) ||
        !served_sql(served, "SELECT max(rows) FROM weir_connectors WHERE kind = 'source'", &most, error) ||
        !served_sql(served, count, &first, error) || !served_read_usage(served, &before, error))
        return false;
    int64_t start_ns = clock_steady_ns();
    if (!wait_for_rows(served, (size_t)most + rows, figures, error) || !served_sql(served, count, &last, error) ||
        !served_read_usage(served, &after, error))
        return false;
    double seconds = bench_seconds_since(start_ns);
    figures->rows_a_second = (double)(last - first) / seconds;
    figures->processors = (after.processor_seconds - before.processor_seconds) / seconds;
    figures->peak_bytes = after.peak_bytes;
    return true;
}

/* Once the sources are paused, each row must have its model's answer. */
static bool check_answers(const struct served *served, struct figures *figures, struct error *error)
{
    struct buffer sql = {0};

    for (size_t n = 0; n < figures->sources; n++)
        buffer_printf(&sql, "PAUSE SOURCE c%zu;", n);
    if (!run_sql(served, &sql, NULL, error))
        return false;
    buffer_append_string(&sql, "SELECT sum(column1) FROM (VALUES (0)");
    for (size_t n = 0; n < figures->models; n++)
        buffer_printf(&sql, ", ((SELECT count(*) FROM s%zu) <> (SELECT count(*) FROM r%zu WHERE twice = 2 * price))", n,
                      n);
    buffer_append_string(&sql, ")");
    return wait_for_none(served, &sql, figures, error) &&
           served_sql(served, "ASSERT NOT EXISTS (SELECT 1 FROM weir_dead_letters), 'there are dead letters'", NULL,
                      error);
}

static bool run_server(const struct bench_options *options, size_t models, unsigned port, struct figures *figures,
                       struct error *error)
{
    struct served served;
    struct buffer sql = {0};
    bool ok = served_start(&served, options, NULL, error);

    *figures = (struct figures){.sources = models * SOURCES_A_MODEL, .models = models};
    for (size_t group = 0; ok && group < models; group++) {
        append_model(&sql, group, port);
        ok = run_sql(&served, &sql, NULL, error);
    }
    for (size_t group = 0; ok && group < models; group++)
        append_sources(&sql, group, port);
    ok = ok && run_sql(&served, &sql, NULL, error);
    ok = ok && measure(&served, options->connections ? 1 : DEFAULT_ROWS, figures, error) &&
         check_answers(&served, figures, error);
    ok = served_stop(&served, ok ? error : NULL) && ok;
    bench_empty_folder(options->folder);
    if (ok)
        printf("  %8zu %8zu %8.0f %10.1f %10.0f %12.2f\n", figures->sources, figures->models, figures->threads,
               figures->peak_bytes / 1e6, figures->rows_a_second, figures->processors);
    return ok;
}

static bool run(const struct bench_options *options, struct error *error)
{
    size_t models = MAX((options->connections ? options->connections : DEFAULT_SOURCES) / SOURCES_A_MODEL, 2);
    struct figures few, many;
    struct outside outside;

    if (!outside_start(&outside, error))
        return false;
    printf("connectors: simulated and polled sources, each with a row every " INTERVAL ", and models over HTTP\n\n"
           "  %8s %8s %8s %10s %10s %12s\n",
           "sources", "models", "threads", "peak MB", "rows/s", "processors");
    bool ok =
        run_server(options, 1, outside.port, &few, error) && run_server(options, models, outside.port, &many, error);
    outside_stop(&outside);
    if (!ok)
        return false;
    double added = (double)(many.sources + many.models - few.sources - few.models);
    double threads = (many.threads - few.threads) / added;
    printf("\n  each added connector takes %.0f kB and %.3f threads: the target of under %.2f is %s\n",
           (many.peak_bytes - few.peak_bytes) / added / 1e3, threads, TARGET_THREADS_A_CONNECTOR,
           bench_verdict(threads < TARGET_THREADS_A_CONNECTOR));
    return true;
}

const struct benchmark connectors_benchmark = {.name = "connectors", .run = run};
