/* Edits an INSERT or UPDATE so that values for checked columns pass weir_check before SQLite sees them. Constraints,
 * triggers and RETURNING then get the stored form. What this cannot reach, stream_check.h mends afterwards. */
#pragma once

#include "store/catalog.h"
#include "store/sql/rewrite.h"

/* Sets *numbered if the statement now takes the rowids of that stream from weir_rowid(). Fails for an INSERT that
 * gives a stream's rowid itself. */
bool checked_writes_rewrite(const struct catalog *catalog, struct rewrite *rewrite, const struct table **numbered,
                            struct error *error);
