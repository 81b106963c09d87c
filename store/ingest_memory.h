/* An ingest that goes to memory first, because memory alone can tell that the disk will take its rows. Loop thread. */
#pragma once

#include "store/ingest.h"
#include "store/writer.h"

/* Returns false, having done nothing, if the ingest must go to disk first. Otherwise the zeroed job's appends hold what
 * the disk is to get, and memory has a table's changes already; or they are empty, and the job's error says why. */
bool ingest_to_memory(struct ingest *ingest, struct mirror *mirror, const struct catalog *catalog, struct instant now,
                      struct job *job);
