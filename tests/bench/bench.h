/* What the benchmarks share. A benchmark is a file, and one line in the list in main.c. */
#pragma once

#include "base/error.h"

#include <stddef.h>

#define MAX_ROUNDS 99
#define MAX_SILENCE_S 60 /* after which a server counts as stalled */

struct bench_options {
    const char *binary;  /* weir */
    const char *folder;  /* for scratch files */
    const char *file;    /* the server's, in that folder */
    const char *cluster; /* for --cluster, or NULL */
    size_t rounds;
    size_t rows, collections, connections; /* 0 for the benchmark's own number */
};

struct benchmark {
    const char *name;
    /* Prints its figures. A missed target is a figure; a wrong result is a failure. */
    bool (*run)(const struct bench_options *options, struct error *error);
};

extern const struct benchmark ingest_benchmark, history_benchmark, changes_benchmark, misses_benchmark,
    fanout_benchmark, flows_benchmark, packets_benchmark, load_benchmark, connectors_benchmark, cluster_benchmark;

struct summary {
    double median, lowest, highest;
};

/* Of 1 to MAX_ROUNDS samples. */
struct summary bench_summarize(const double *samples, size_t count);
/* Of a target. */
const char *bench_verdict(bool met);
double bench_seconds_since(int64_t steady_ns);
/* Removes every file in the scratch folder, and waits for the disk so that the next round does not pay for this one. */
void bench_empty_folder(const char *folder);
/* Fails once Ctrl-C or SIGTERM has come. They are held back, so that the scratch files get removed. */
bool bench_check_signals(struct error *error);
