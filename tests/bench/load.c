/* `weir load` of a CSV file beside the sqlite3 shell's .import, and against a file a tenth of the size. */
#include "base/clock.h"
#include "base/instant.h"
#include "base/random.h"
#include "tests/bench/served.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define LARGE_ROWS 5100000 /* 200 MB */
#define SIZE_RATIO 10
#define MEMORY "16MB" /* which the small file fills, so that the larger cannot gain by keeping more rows */
#define FIRST_TIME_S 1704187800
#define SAMPLE_MS 5
#define MOST_GROWTH 1.5

struct file {
    char path[PATH_MAX];
    size_t rows;
    double bytes;
};

struct cost {
    double seconds, processor_seconds;
    double peak_bytes, server_peak_bytes;
};

static bool write_file(const struct bench_options *options, size_t rows, struct file *file, struct error *error)
{
    struct random random = {1};
    char time[INSTANT_TEXT_BYTES];

    snprintf(file->path, sizeof file->path, "%s/%zu.csv", options->folder, rows);
    FILE *out = fopen(file->path, "we");
    if (out == NULL)
        return error_set(error, ERROR_UNAVAILABLE, "cannot write the CSV file: %s", strerror(errno));
    fputs("ts,symbol,price,size\n", out);
    for (size_t row = 0; row < rows; row++) {
        uint64_t bits = random_next(&random);
        instant_format(instant_add_ms((struct instant){FIRST_TIME_S, 0}, (int64_t)row), time);
        fprintf(out, "%s,S%03u,%u.%02u,%u\n", time, (unsigned)(bits % 1000), (unsigned)(bits >> 10 & 255) + 1,
                (unsigned)((bits >> 20) % 100), (unsigned)((bits >> 40) % 1000) + 1);
    }
    file->rows = rows;
    file->bytes = (double)ftell(out);
    bool written = fflush(out) == 0 && fsync(fileno(out)) == 0;
    return (fclose(out) == 0 && written) || error_set(error, ERROR_UNAVAILABLE, "cannot write the CSV file");
}

static void become(const char *const *words)
{
    sigset_t none;

    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
    execvp(words[0], (char *const *)words);
    fprintf(stderr, "cannot run %s: %s\n", words[0], strerror(errno));
    _exit(1);
}

/* Its peak memory is sampled, since wait4's counts what it shared with this process before its exec. */
static bool run_command(const char *const *words, struct cost *cost, struct error *error)
{
    int64_t start_ns = clock_steady_ns();
    struct served child = {.process = fork()};
    struct served_usage usage;
    struct rusage used = {0};
    int status = -1;

    if (child.process == 0)
        become(words);
    while (child.process > 0 && wait4(child.process, &status, WNOHANG, &used) == 0) {
        if (served_read_usage(&child, &usage, error))
            cost->peak_bytes = usage.peak_bytes;
        poll(NULL, 0, SAMPLE_MS);
    }
    cost->seconds = bench_seconds_since(start_ns);
    cost->processor_seconds = (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
                              (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1e6;
    return (status == 0 || error_set(error, ERROR_UNAVAILABLE, "%s failed", words[0])) && bench_check_signals(error);
}

static void remove_database(const struct bench_options *options)
{
    static const char *const endings[] = {"", "-wal", "-shm"};
    char path[PATH_MAX];

    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        snprintf(path, sizeof path, "%s/%s%s", options->folder, options->file, endings[i]);
        unlink(path);
    }
}

static bool run_shell(const struct bench_options *options, const struct file *file, struct cost *cost,
                      struct error *error)
{
    char path[PATH_MAX], import[PATH_MAX + 64];

    snprintf(path, sizeof path, "%s/%s", options->folder, options->file);
    snprintf(import, sizeof import, ".import --csv --skip 1 '%s' ticks", file->path);
    const char *schema = "CREATE TABLE ticks (ts TEXT, symbol TEXT, price REAL, size INTEGER);"
                         "CREATE INDEX ticks_by_time ON ticks (ts)";
    const char *words[] = {"sqlite3", "-bail", "-init", "/dev/null", path, schema, import, NULL};
    bool ok = run_command(words, cost, error);
    remove_database(options);
    return ok;
}

static bool run_weir(const struct bench_options *options, const struct file *file, struct cost *cost,
                     struct error *error)
{
    struct served served;
    struct served_usage usage = {0};
    const char *words[] = {options->binary, "load", file->path, "--into", "ticks", "--server", served.address, NULL};
    bool ok = served_start(&served, options, MEMORY, error) && run_command(words, cost, error) &&
              served_read_usage(&served, &usage, error) && served_check_count(&served, file->rows, error);

    cost->processor_seconds += usage.processor_seconds;
    cost->server_peak_bytes = usage.peak_bytes;
    ok = served_stop(&served, ok ? error : NULL) && ok;
    remove_database(options);
    return ok;
}

static struct cost median_cost(const struct cost *costs, size_t count)
{
    double samples[4][MAX_ROUNDS];

    for (size_t i = 0; i < count; i++) {
        samples[0][i] = costs[i].seconds;
        samples[1][i] = costs[i].processor_seconds;
        samples[2][i] = costs[i].peak_bytes;
        samples[3][i] = costs[i].server_peak_bytes;
    }
    return (struct cost){bench_summarize(samples[0], count).median, bench_summarize(samples[1], count).median,
                         bench_summarize(samples[2], count).median, bench_summarize(samples[3], count).median};
}

static void print_growth(const char *what, double small, double large, const char *unit)
{
    printf("  %-26s %7.1f %-2s %7.1f %-2s   ratio %.2f (at most %.1f: %s)\n", what, small, unit, large, unit,
           large / small, MOST_GROWTH, bench_verdict(large / small <= MOST_GROWTH));
}

static void report(const struct file files[2], struct cost small, struct cost large, struct cost shell)
{
    printf("weir load of %.0f MB of CSV, %zu simulated ticks, with --memory " MEMORY "\n", files[1].bytes / 1e6,
           files[1].rows);
    printf("  sqlite3 .import  %6.2f s, %6.2f s of processor time\n", shell.seconds, shell.processor_seconds);
    printf("  weir load        %6.2f s, %6.2f s of processor time, client and server\n", large.seconds,
           large.processor_seconds);
    printf("  times as fast    %6.2f (at least 1: %s)\n", shell.seconds / large.seconds,
           bench_verdict(large.seconds <= shell.seconds));
    printf("  %-26s %7.0f MB %7.0f MB\n", "against a smaller file", files[0].bytes / 1e6, files[1].bytes / 1e6);
    print_growth("time for each MB", small.seconds * 1e9 / files[0].bytes, large.seconds * 1e9 / files[1].bytes, "ms");
    print_growth("the client's peak memory", small.peak_bytes / 1e6, large.peak_bytes / 1e6, "MB");
    print_growth("the server's peak memory", small.server_peak_bytes / 1e6, large.server_peak_bytes / 1e6, "MB");
}

static bool run(const struct bench_options *options, struct error *error)
{
    size_t rows = options->rows ? MAX(options->rows, SIZE_RATIO) : LARGE_ROWS;
    struct cost small[MAX_ROUNDS] = {0}, large[MAX_ROUNDS] = {0}, shell[MAX_ROUNDS] = {0};
    struct file files[2];
    bool ok = write_file(options, rows / SIZE_RATIO, &files[0], error) && write_file(options, rows, &files[1], error);

    for (size_t round = 0; ok && round < options->rounds; round++) {
        bool shell_first = round % 2 == 0;
        ok = run_weir(options, &files[0], &small[round], error) &&
             (!shell_first || run_shell(options, &files[1], &shell[round], error)) &&
             run_weir(options, &files[1], &large[round], error) &&
             (shell_first || run_shell(options, &files[1], &shell[round], error));
    }
    if (ok)
        report(files, median_cost(small, options->rounds), median_cost(large, options->rounds),
               median_cost(shell, options->rounds));
    return ok;
}

const struct benchmark load_benchmark = {"load", run};
