/* A copy of the file, page for page, so rowids and everything else are as they were. */
#pragma once

#include "store/db.h"
#include "store/spool.h"

/* Copies what the open read transaction of `db` sees. Returns NULL on failure. */
struct spool *backup_make(struct db *db, const char *data_path, struct deadline *deadline, struct error *error);
