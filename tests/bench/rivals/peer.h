/* Another project's server as a child process. It works in the scratch folder, and ends if this process does. */
#pragma once

#include "tests/bench/bench.h"

#include <pwd.h>
#include <sys/types.h>

#define MAX_WRITERS 32

struct peer {
    pid_t process;
    int stop_signal;           /* ends it and its children at once */
    const struct passwd *user; /* to run as; NULL for ours */
    uint16_t port;
};

/* A socket bound to a free port of loopback, or -1. */
int peer_bind(uint16_t *port, struct error *error);
bool peer_choose_port(struct peer *peer, struct error *error);
/* Writes a configuration file: `defaults`, then each setting whose name starts with `prefix`, less that prefix, with
 * `separator` before its value. */
bool peer_configure(const struct bench_options *options, const char *file, const char *defaults, const char *prefix,
                    char separator, struct error *error);

/* `arguments` start with the program's path and end with NULL. Its output goes to a log, which errors quote. */
bool peer_start(struct peer *peer, const struct bench_options *options, const char *const *arguments,
                struct error *error);
/* Waits until `answers` holds; or, if that is NULL, until the program exits with 0. */
bool peer_await(struct peer *peer, const struct bench_options *options, bool (*answers)(void *context), void *context,
                struct error *error);
/* Does no harm to one that is not running. */
void peer_stop(struct peer *peer);
