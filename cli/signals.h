/* Signals read from a descriptor, so that no handler and no global is needed. */
#pragma once

#include "base/error.h"

enum signal_set {
    SIGNALS_STOP = 1,   /* SIGINT, SIGTERM, and SIGHUP unless nohup has it ignored */
    SIGNALS_WINDOW = 2, /* SIGWINCH and SIGTSTP */
};

/* Blocks the signals of `sets` for good, in this thread and those that it starts later. Returns a descriptor that is
 * readable while one is pending, or -1. */
int signals_open(unsigned sets, struct error *error);
/* Takes a pending signal, or returns 0. */
int signals_next(int fd);
/* Waits for the next signal. */
int signals_wait(int fd);
