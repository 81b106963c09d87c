/* The interactive shell of `weir sql`. */
#pragma once

#include "cli/runner.h"

/* Reads and runs requests until the user leaves. Fails only if it cannot start: a request's error is just printed. */
bool shell_run(struct runner *runner, struct error *error);
