/* `weir watch` in a terminal: a collection as a table that fits the window. */
#pragma once

#include "cli/connection.h"

/* Of `options`, it uses `durable` and `every_ms`. Succeeds when the user ends it. */
bool live_table_run(struct connection *connection, const struct weir_query *query,
                    struct weir_collection_options options, struct error *error);
