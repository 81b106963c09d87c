/* Measures a stretch of work: its time, and the processor time of this process and of a server. */
#pragma once

#include "tests/bench/contest.h"

#include <sys/types.h>

struct meter {
    pid_t server; /* its children count too; 0 for none */
    int64_t start_ns;
    double server_seconds, client_seconds;
};

struct meter meter_start(pid_t server);
/* The score's first figure is thousands of rows a second. */
struct score meter_stop(const struct meter *meter, size_t rows);
