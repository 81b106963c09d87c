/* Equal times order by arrival, whichever index SQLite chooses. */
#pragma once

#include "store/catalog.h"
#include "store/sql/rewrite.h"

/* If the statement is a SELECT of one stream whose ORDER BY ends with the time column, adds the rowid after that. */
void arrival_order_rewrite(const struct catalog *catalog, struct rewrite *rewrite);
