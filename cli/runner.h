/* Runs SQL and prints what comes of it, for `weir sql` and its shell. */
#pragma once

#include "cli/connection.h"
#include "cli/output.h"

struct runner {
    struct connection connection;
    struct weir_query query; /* the parameters and time limit of each request */
    struct output output;
};

/* Runs one request, and prints its result or its error. Text without a statement succeeds and prints nothing. */
bool runner_run(struct runner *runner, const char *sql);
