/* A program of the folder --models as a child process. Starting and reaping touch the disk or wait, so a worker does
 * them, for one program at a time. Loop thread only, unless it says so. */
#pragma once

#include "server/connect/transport.h"

enum { PROGRAM_STDIN, PROGRAM_STDOUT, PROGRAM_STDERR, PROGRAM_PIPE_COUNT };

struct program {
    int pipes[PROGRAM_PIPE_COUNT]; /* once it has started. They do not block */
    struct error error;            /* why it did not start */
    int status;                    /* once it has ended: as waitpid gives it */
};

typedef void program_fn(void *context, struct program *program);

/* Checks the address and the option `args`. A program that is missing passes. Any thread but the loop's. */
bool program_check(const struct destination *destination, struct error *error);

/* Calls `started` later, with `error` set or not. NULL on failure. */
struct program *program_start(const struct destination *destination, program_fn *started, void *context,
                              struct error *error);
/* Kills it and its process group. Later calls `ended`, unless that is NULL, and then closes the pipes and frees it.
 * No earlier callback comes after this, which may be called again until `ended` is. */
void program_end(struct program *program, program_fn *ended);
