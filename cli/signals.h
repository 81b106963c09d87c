/* Signals read from a descriptor, so that no handler and no global is needed. */
#pragma once

#include "base/error.h"

enum signal_set {
    SIGNALS_STOP,   /* SIGINT, SIGTERM, and SIGHUP unless nohup has it ignored */
    SIGNALS_WINDOW, /* SIGWINCH and SIGTSTP */
};

/* For this thread, and those that it starts meanwhile. */
void signals_block(enum signal_set which);
void signals_unblock(enum signal_set which);

/* Blocks the signals, and returns a descriptor that is readable while one is pending, or -1. They stay blocked after it
 * is closed. */
int signals_open(enum signal_set which, struct error *error);
/* Takes a pending signal, or returns 0. */
int signals_next(int fd);
/* Whether one of SIGNALS_STOP is blocked and waits to be taken. */
bool signals_stop_is_pending(void);
