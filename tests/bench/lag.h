/* How far a cluster's followers are behind: a thread writes a mark on the writer, and once that is acknowledged, times
 * how long it takes until every follower shows it. */
#pragma once

#include "tests/bench/nodes.h"

#include <pthread.h>
#include <stdatomic.h>

struct lag {
    const struct nodes *nodes;
    struct served own[MAX_NODES]; /* the thread's clients */
    pthread_t thread;
    atomic_bool ending;
    struct error failure;
    size_t count;
    double seconds[MAX_ROUNDS]; /* the last ones, if there were more */
    double highest;
};

bool lag_start(struct lag *lag, const struct nodes *nodes, struct error *error);
/* Fills *summary, in seconds. `error` may be NULL, to keep an earlier one. */
bool lag_stop(struct lag *lag, struct summary *summary, struct error *error);
