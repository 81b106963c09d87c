/* The memory of a server on a new file, with one client that asks nothing. */
#include "tests/bench/served.h"

#include <poll.h>
#include <stdio.h>

#define IDLE_MS 500
#define TARGET_MB 20

static bool measure(const struct bench_options *options, struct served_usage *usage, struct error *error)
{
    struct served served;
    bool succeeded = bench_check_signals(error);

    if (!succeeded)
        return false;
    succeeded = served_start(&served, options, NULL, error);
    if (succeeded) {
        poll(NULL, 0, IDLE_MS);
        succeeded = served_read_usage(&served, usage, error);
    }
    return served_stop(&served, succeeded ? error : NULL) && succeeded;
}

static bool run(const struct bench_options *options, struct error *error)
{
    double megabytes[MAX_ROUNDS] = {0};

    for (size_t i = 0; i < options->rounds; i++) {
        struct served_usage usage = {0};

        if (!measure(options, &usage, error))
            return false;
        megabytes[i] = usage.resident_bytes / 1e6;
        bench_empty_folder(options->folder);
    }
    struct summary summary = bench_summarize(megabytes, options->rounds);
    printf("idle: a new server holds %.1f MB (rounds from %.1f to %.1f); the target of under %d is %s\n",
           summary.median, summary.lowest, summary.highest, TARGET_MB, bench_verdict(summary.median < TARGET_MB));
    return true;
}

const struct benchmark idle_benchmark = {.name = "idle", .run = run};
