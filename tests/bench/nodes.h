/* A cluster of the real `weir serve` with its default settings, and the NATS servers under it. */
#pragma once

#include "tests/bench/brokers.h"
#include "tests/bench/served.h"

#define MAX_NODES MAX_BROKERS

struct nodes {
    const struct bench_options *options;
    struct brokers brokers;
    size_t count;
    struct served served[MAX_NODES];
    size_t writer; /* as last found */
};

/* As many NATS servers as nodes: 1 or MAX_NODES. Returns once all are live. It needs nodes_stop after a failure too. */
bool nodes_start(struct nodes *nodes, size_t count, const struct bench_options *options, struct error *error);
/* Fails unless each exits with 0. `error` may be NULL, to keep an earlier one. Empties the scratch folder. */
bool nodes_stop(struct nodes *nodes, struct error *error);

/* Starts a node that was killed, on its file, and waits until all are live. */
bool nodes_restart(struct nodes *nodes, size_t index, struct error *error);
/* Repeats SQL until it succeeds and gives an integer of at least `least`. Fails after MAX_SILENCE_S, and on Ctrl-C. */
bool nodes_repeat(const struct served *served, const char *sql, int64_t least, struct error *error);
