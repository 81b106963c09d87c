/* Times are compared as text, so '2024-01-02T09:30:00Z' must take the stored form before it meets a TIMESTAMP column.
 */
#pragma once

#include "store/catalog.h"
#include "store/sql/rewrite.h"

/* Edits each literal and parameter of the statement that is compared with such a column. */
bool time_literals_normalise(const struct catalog *catalog, struct rewrite *rewrite, struct error *error);
