/* What a server holds, for the shell and `weir status`. */
#pragma once

#include "cli/connection.h"

/* Of sqlite_schema: what SQLite and Weir do not keep for themselves. */
#define SCHEMA_IS_USERS "name NOT LIKE 'sqlite\\_%' ESCAPE '\\' AND name NOT LIKE 'weir\\_%' ESCAPE '\\'"

#define SCHEMA_LIST_SQL                                                                         \
    "SELECT name, 'stream' AS kind FROM weir_streams UNION ALL "                                \
    "SELECT name, type FROM sqlite_schema WHERE type IN ('table', 'view') AND " SCHEMA_IS_USERS \
    " AND name NOT IN (SELECT name FROM weir_streams) ORDER BY 1"

/* Prints the definitions of the stream, table or view `name` with its indexes and triggers, or of all if it is empty.
 */
bool schema_print(struct connection *connection, struct text name, struct error *error);
