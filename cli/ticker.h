/* The demo's picture: a collection of (ts, price) rows as a graph, with the way to query it. */
#pragma once

#include "cli/chart.h"
#include "cli/terminal.h"
#include "client/weir.h"

struct ticker {
    const char *symbol;
    const char *sql;
    const struct weir_server_info *server;
    const struct weir_collection *collection;
    double live_after_seconds; /* the time of the snapshot's last row */
    bool interactive;          /* it runs until the user ends it */
};

/* The time of the collection's last row, in seconds since 1970. */
double ticker_last_seconds(const struct weir_collection *collection);
/* Appends at most `size.rows` lines. */
void ticker_append(struct buffer *out, const struct ticker *ticker, struct terminal_size size, struct style style);
