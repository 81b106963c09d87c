/* What the benchmarks share. A benchmark is a file, and one line in the list.c of its program. */
#pragma once

#include "base/error.h"

#include <stddef.h>

#define MAX_BENCHMARKS 32
#define MAX_SETTINGS 16
#define MAX_ROUNDS 99
#define MAX_SILENCE_S 60 /* after which a server counts as stalled */

struct bench_options {
    const char *binary;  /* weir */
    const char *folder;  /* for scratch files */
    const char *file;    /* the server's, in that folder */
    const char *cluster; /* for --cluster, or NULL */
    size_t rounds;
    size_t rows, collections, connections; /* 0 for the benchmark's own number */
    const char *settings[MAX_SETTINGS];    /* each is NAME=VALUE */
    size_t setting_count;
};

struct benchmark {
    const char *name;
    /* Prints its figures. A missed target is a figure; a wrong result is a failure. */
    bool (*run)(const struct bench_options *options, struct error *error);
};

extern const struct benchmark ingest_benchmark, history_benchmark, changes_benchmark, misses_benchmark,
    fanout_benchmark, flows_benchmark, packets_benchmark, load_benchmark, connectors_benchmark, spread_benchmark,
    disorder_benchmark, indexed_benchmark, idle_benchmark, postgres_benchmark, redis_benchmark, latency_benchmark,
    tail_benchmark, writes_benchmark, reads_benchmark, cluster_benchmark;
/* Those of this program, and then NULLs. */
extern const struct benchmark *const benchmarks[MAX_BENCHMARKS];

struct summary {
    double median, lowest, highest;
};

/* Of 1 to MAX_ROUNDS samples. */
struct summary bench_summarize(const double *samples, size_t count);
/* Of a target. */
const char *bench_verdict(bool met);
double bench_seconds_since(int64_t steady_ns);
/* The value that --set gave `name`, or else `usual`. */
const char *bench_setting(const struct bench_options *options, const char *name, const char *usual);
/* The same, as a number from 1 to `most`. */
bool bench_count_setting(const struct bench_options *options, const char *name, const char *usual, size_t most,
                         size_t *count, struct error *error);
/* Lets this process have `count` open files. */
bool bench_allow_descriptors(size_t count, struct error *error);
/* Removes everything in the scratch folder, and waits for the disk so that the next round does not pay for this one. */
void bench_empty_folder(const char *folder);
/* Fails once Ctrl-C or SIGTERM has come. They are held back, so that the scratch files get removed. */
bool bench_check_signals(struct error *error);
