/* The real `weir serve` as a child process, on a new file in the scratch folder, and a client of it. */
#pragma once

#include "client/weir.h"
#include "tests/bench/bench.h"

#include <sys/types.h>

struct served {
    pid_t process;
    struct weir_client *client;
};

/* It needs served_stop after a failure too. */
bool served_start(struct served *served, const struct bench_options *options, struct error *error);
/* Whether the server exited with 0. */
bool served_stop(struct served *served);

/* Runs SQL, and gives the integer that starts its result, or 0. `value` may be NULL. */
bool served_sql(const struct served *served, const char *sql, int64_t *value, struct error *error);
