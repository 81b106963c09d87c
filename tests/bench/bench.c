#include "tests/bench/bench.h"

#include "base/clock.h"

#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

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

void bench_empty_folder(const char *folder)
{
    DIR *entries = opendir(folder);

    if (entries == NULL)
        return;
    for (const struct dirent *entry = NULL; (entry = readdir(entries)) != NULL;)
        unlinkat(dirfd(entries), entry->d_name, 0);
    fsync(dirfd(entries));
    closedir(entries);
}

bool bench_check_signals(struct error *error)
{
    sigset_t pending;

    sigpending(&pending);
    return (!sigismember(&pending, SIGINT) && !sigismember(&pending, SIGTERM)) ||
           error_set(error, ERROR_UNAVAILABLE, "interrupted");
}
