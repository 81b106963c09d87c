/* Debian's nats-server with JetStream, as child processes on loopback: one alone, or a cluster. */
#pragma once

#include "tests/bench/bench.h"

#include <sys/types.h>

#define MAX_BROKERS 3

struct brokers {
    const char *folder;
    size_t count;
    pid_t processes[MAX_BROKERS];
    char address[128]; /* for --cluster */
};

/* Does not wait for them, since a node does. It needs brokers_stop after a failure too. */
bool brokers_start(struct brokers *brokers, size_t count, const char *folder, struct error *error);
/* Also removes their files. */
void brokers_stop(struct brokers *brokers);
