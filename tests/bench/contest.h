/* Systems take turns at the same work for several rounds, and their figures are printed side by side. */
#pragma once

#include "tests/bench/bench.h"

#define MAX_CONTENDERS 4
#define MAX_FIGURES 2

/* Of one turn. */
struct score {
    double figures[MAX_FIGURES];
    size_t rows;
    double server_seconds, client_seconds; /* of processor time */
};

struct contender {
    const char *name;
    bool (*run)(const void *work, const struct bench_options *options, struct score *score, struct error *error);
    const void *work;
};

struct contest {
    const char *figures[MAX_FIGURES];            /* their headings; the unused are NULL */
    struct contender contenders[MAX_CONTENDERS]; /* the unused have no name */
    struct score scores[MAX_CONTENDERS][MAX_ROUNDS];
    size_t rounds;
};

/* A bound on the ratio of two contenders' medians. */
struct target {
    const char *name;
    size_t figure, contender, yardstick;
    double least, most; /* one of them is 0 */
};

/* Each round starts with another contender, and each turn with an empty folder. Prints the figures. */
bool contest_run(struct contest *contest, const struct bench_options *options, struct error *error);
struct summary contest_summarize(const struct contest *contest, size_t contender, size_t figure);
/* Prints the ratio, its range over the rounds, and whether the target is met. */
void contest_judge(const struct contest *contest, struct target target);
