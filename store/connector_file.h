/* The tables that hold connectors in the file. docs/architecture.md has the format. */
#pragma once

#include "store/catalog.h"
#include "store/db.h"

/* Makes those that are missing. */
bool connector_file_create(struct db *db, struct error *error);
/* Lists the connectors in a catalog that is being loaded. Those that are unchanged are shared with `previous`, which
 * may be NULL. */
bool connector_file_list(struct db *db, struct catalog *catalog, const struct catalog *previous, struct error *error);
/* Rows of a key and its value; a NULL value deletes the key. */
bool connector_file_save_state(struct db *db, int64_t id, const struct batch *entries, struct error *error);
