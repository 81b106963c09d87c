#include "tests/bench/bench.h"

#include "base/clock.h"
#include "base/number.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#define MAX_OPEN_FOLDERS 8

static int compare_samples(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;

    return (left > right) - (left < right);
}

struct summary bench_summarize(const double *samples, size_t count)
{
    double sorted[MAX_ROUNDS];

    memcpy(sorted, samples, count * sizeof *samples);
    qsort(sorted, count, sizeof *sorted, compare_samples);
    return (struct summary){(sorted[(count - 1) / 2] + sorted[count / 2]) / 2, sorted[0], sorted[count - 1]};
}

const char *bench_verdict(bool met)
{
    return met ? "met" : "missed";
}

double bench_seconds_since(int64_t steady_ns)
{
    return (double)(clock_steady_ns() - steady_ns) / (double)NS_PER_SECOND;
}

const char *bench_setting(const struct bench_options *options, const char *name, const char *usual)
{
    size_t size = strlen(name);

    for (size_t i = options->setting_count; i-- > 0;) {
        if (strncmp(options->settings[i], name, size) == 0 && options->settings[i][size] == '=')
            return options->settings[i] + size + 1;
    }
    return usual;
}

bool bench_count_setting(const struct bench_options *options, const char *name, const char *usual, size_t most,
                         size_t *count, struct error *error)
{
    int64_t number = 0;

    if (!number_parse_integer(text_of(bench_setting(options, name, usual)), &number) || number < 1 ||
        number > (int64_t)most)
        return error_set(error, ERROR_INVALID, "%s must be from 1 to %zu", name, most);
    *count = (size_t)number;
    return true;
}

bool bench_allow_descriptors(size_t count, struct error *error)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_max < count)
        return error_set(error, ERROR_LIMIT, "this needs %zu open files: raise ulimit -Hn, or lower --connections",
                         count);
    limit.rlim_cur = limit.rlim_max;
    return setrlimit(RLIMIT_NOFILE, &limit) == 0 ||
           error_set(error, ERROR_UNAVAILABLE, "cannot open more files: %s", strerror(errno));
}

static int remove_inner(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    if (place->level > 0)
        remove(path);
    return 0;
}

void bench_empty_folder(const char *folder)
{
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (descriptor < 0)
        return;
    nftw(folder, remove_inner, MAX_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    fsync(descriptor);
    close(descriptor);
}

bool bench_check_signals(struct error *error)
{
    sigset_t pending;

    sigpending(&pending);
    return (!sigismember(&pending, SIGINT) && !sigismember(&pending, SIGTERM)) ||
           error_set(error, ERROR_UNAVAILABLE, "interrupted");
}
