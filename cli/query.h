/* The flags that `sql` and `watch` share, read into the library's query. */
#pragma once

#include "cli/arguments.h"
#include "client/weir.h"

// clang-format off
#define QUERY_FLAGS \
    {"param", "[NAME=]VALUE", .help = "a number, null, text or 'text' to bind", .repeats = true}, \
    {"timeout", "DURATION", .help = "how long the server may take (30s)"}
// clang-format on

/* Fills all of *query but its SQL. It borrows from `arguments` and `arena`. */
bool query_read_flags(const struct arguments *arguments, struct arena *arena, struct weir_query *query,
                      struct error *error);
