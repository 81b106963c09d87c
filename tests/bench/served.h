/* The real `weir serve` as a child process, on a file in the scratch folder, and a client of it. */
#pragma once

#include "client/weir.h"
#include "tests/bench/bench.h"

#include <sys/types.h>

struct served {
    pid_t process;
    char address[128]; /* of its client port */
    struct weir_client *client;
    double start_seconds; /* from the fork to the ready line */
};

/* What a server has used since it started, over all its threads. */
struct served_usage {
    double processor_seconds; /* user and system */
    double resident_bytes, peak_bytes;
    double threads; /* now */
};

/* `memory` is for a lone server's --memory; NULL leaves the default. It needs served_stop after a failure too. */
bool served_start(struct served *served, const struct bench_options *options, const char *memory, struct error *error);
/* Fails unless the server exits with 0. `error` may be NULL, to keep an earlier one. Stopping twice does no harm. */
bool served_stop(struct served *served, struct error *error);
/* As kill -9. */
void served_kill(struct served *served);

bool served_read_usage(const struct served *served, struct served_usage *usage, struct error *error);

/* Takes what comes from the server until `is_done` holds. Fails after MAX_SILENCE_S, and on Ctrl-C. */
bool served_wait(const struct served *served, bool (*is_done)(const void *context), const void *context,
                 struct error *error);

/* Runs SQL, and gives the integer that starts its result, or 0. `value` may be NULL. */
bool served_sql(const struct served *served, const char *sql, int64_t *value, struct error *error);
/* Fails unless the server has just `count` collections, all incremental, and has run none of their queries again. */
bool served_check_incremental(const struct served *served, size_t count, struct error *error);
/* Fails unless the stream of ticks holds `count` rows. */
bool served_check_count(const struct served *served, size_t count, struct error *error);
