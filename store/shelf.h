/* Users' prepared statements that are kept for the next request with the same text. Used by one thread at a time.
 * The owner must clear it before the connection's schema changes: SQLite does not notice that a virtual table is gone,
 * and a statement's columns are read before it steps. */
#pragma once

#include "base/text.h"

#include <sqlite3.h>

#define SHELF_PLACES 64

/* Starts zeroed. */
struct shelf {
    sqlite3_stmt *statements[SHELF_PLACES]; /* by the hash of their text */
};

/* Hands over the statement with this text. NULL if there is none, or `shelf` is NULL. */
sqlite3_stmt *shelf_take(struct shelf *shelf, struct text sql);
/* Takes over a statement that has run to its end. Finalizes it if it is large, or `shelf` is NULL. */
void shelf_put(struct shelf *shelf, sqlite3_stmt *statement);
void shelf_clear(struct shelf *shelf);
