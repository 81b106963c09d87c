/* The tables in which the server describes itself. They are worked out when read, and exist in no file. */
#pragma once

#include "store/census.h"
#include "store/mirror.h"

/* Gives a connection to the file the tables weir_streams, weir_collections, weir_flows, weir_connectors and weir_nodes.
 * Borrows `mirror` and `census`. */
bool system_tables_add(struct db *db, struct mirror *mirror, struct census *census, struct error *error);
