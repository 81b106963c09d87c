/* The server's log: what an operator should know, as a JSON object on each line of standard error. Any thread. */
#pragma once

#include "base/macros.h"

/* `event` is a fixed word for programs to match, such as "flow_failed". `name` is that of the flow, stream, connector
 * or user that it is about, or NULL. */
void log_write(const char *level, const char *event, const char *name, const char *format, ...) PRINTF_LIKE(4);

#define log_info(...) log_write("info", __VA_ARGS__)
#define log_warning(...) log_write("warning", __VA_ARGS__)
