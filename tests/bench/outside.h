/* A child process that stands for a server's feeds and models, over HTTP on loopback. A GET gives a new row with a
 * price. A POST of rows gets `twice` the price of each. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

struct outside {
    pid_t process;
    uint16_t port;
};

bool outside_start(struct outside *outside, struct error *error);
void outside_stop(struct outside *outside);
