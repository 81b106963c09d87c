/* Edits an INSERT or UPDATE so that values for checked columns pass weir_check before SQLite sees them. Constraints,
 * triggers and RETURNING then get the stored form. What this cannot reach, stream_check.h mends afterwards. */
#pragma once

#include "store/catalog.h"
#include "store/sql/rewrite.h"

/* Returns the stream whose rowids the statement now takes from weir_rowid(), or NULL. */
const struct table *checked_writes_rewrite(const struct catalog *catalog, struct rewrite *rewrite);
