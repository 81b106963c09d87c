/* One store and its writes, which many cases share. A case is one query, from its snapshot to the last write. */
#pragma once

#include "tests/unit/notify/random/oracle.h"
#include "tests/unit/notify/support.h"

#define CASES_PER_ROUND 50
#define ROUND_STEPS 24
#define MAX_MOMENTS (TABLE_COUNT + ROUND_STEPS * 7)

/* Starts zeroed. */
struct tally {
    uint64_t cases, failed;
    uint64_t given_up;  /* SQLite's answer was an error, or too large */
    uint64_t dismissed; /* SQLite's answers to the query differ among themselves */
    uint64_t changed;   /* had a push after the snapshot */
    uint64_t pushes;
    uint64_t incremental;
    uint64_t by_feature[FEATURE_COUNT]; /* of the incremental cases, but for the features that say otherwise */
};

/* The data and the time after a write, or a move of the clock. */
struct moment {
    uint64_t seq; /* it holds from here on, unless a later moment does */
    int64_t now_s;
    const char *plain_sql;
    const char *story; /* for the report */
};

/* A subscription. The second of a case joins late. */
struct follower {
    size_t opening_step;
    bool open;
    struct batch *rows; /* after the last push */
};

struct random_case {
    uint64_t number;
    struct sample_case trial;
    sqlite3_stmt *reference;
    struct batch *parameters;
    struct batch *answers[MAX_MOMENTS];
    struct follower followers[2];
    int64_t every_ms;
    size_t leaving_step; /* of the first follower */
    bool incremental, changed, ended;
    uint64_t allowed_reruns;
};

struct round {
    uint64_t seed;
    struct arena arena;
    struct dice dice;
    struct schema schema;
    const char *settings;
    bool reloads_expected; /* as when operators have fewer spare rows than they will need */
    bool short_of_memory;  /* so a plan may fall back, and a collection may end */
    size_t burst_rows;     /* that one write adds, or 0 */
    struct watching *watching;
    struct oracle oracle;
    struct moment moments[MAX_MOMENTS];
    size_t moment_count;
    struct random_case cases[CASES_PER_ROUND];
    size_t case_count;
    struct tally *tally;
};

/* Runs cases that all belong to one round. Each does the same whichever others run beside it. */
void round_run(uint64_t seed, uint64_t first_case, size_t case_count, struct tally *tally);

static inline uint64_t round_tag(const struct round *round, const struct random_case *one, size_t follower)
{
    return (uint64_t)(one - round->cases) * 2 + follower;
}

/* cases.c. The tables must have their first rows. */
void draw_cases(struct round *round, uint64_t first, size_t count);
void finish_case(struct random_case *one, struct tally *tally);

void give_up_case(struct round *round, struct random_case *one);

/* checks.c */
void check_push(void *context, uint64_t tag);
/* Once every collection is current. `finally` also waits for those that run again to follow the clock. */
void check_settled(struct round *round, bool finally);

/* report.c. Ends the case. `rows` and `moment` are given if the answer is what is wrong. */
void report_failure(struct round *round, struct random_case *one, const char *fault, const struct batch *rows,
                    size_t moment);
