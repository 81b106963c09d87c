/* The server's log: a line on standard error for what an operator should know and no client is told. */
#pragma once

#include "base/macros.h"

/* Any thread. */
void log_warning(const char *format, ...) PRINTF_LIKE(1);
