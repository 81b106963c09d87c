/* `weir watch` in a pipe or file: each event of a collection as a line of JSON, as /v1/watch would give its data. */
#pragma once

#include "cli/connection.h"

/* Of `options`, it uses `durable` and `every_ms`. Succeeds on a stop signal, and when the reader has gone away. */
bool events_run(struct connection *connection, const struct weir_query *query, struct weir_collection_options options,
                struct error *error);
