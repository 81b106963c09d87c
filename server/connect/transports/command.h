/* What an `exec` address and its option `args` say to run, and running it. */
#pragma once

#include "server/connect/transports/program.h"

#include <sys/types.h>

/* Starts zeroed. Free its arena whatever fails. */
struct command {
    struct arena arena;
    const char *folder;
    char **arguments; /* the first is the program as it was written, and NULL ends them */
};

/* Any thread. It copies all that it needs, and touches no file. */
bool command_read(struct command *command, const struct destination *destination, struct error *error);
/* Not on the loop. Fills PATH_MAX bytes. It is ERROR_DENIED for a program outside the folder. */
bool command_locate(const struct command *command, char *path, struct error *error);
/* Not on the loop, and on a thread that lasts: the process is killed when that ends. It leads a session of its own.
 * Sets *pid, unless there is no process to reap, whether or not this fails. */
bool command_run(const struct command *command, pid_t *pid, int pipes[PROGRAM_PIPE_COUNT], struct error *error);
