/* Turns the rows that a producer sends into NAME:VERSION into rows of that name's stream.
 *
 * A row gives each value by its column's name, by its field's name without the prefix, or inside metaData,
 * correlationData and payloadData, which are arrays in the definition's order or objects. It may give the time too. */
#pragma once

#include "store/ingest.h"

/* Does nothing unless the ingest's target is a version. Running out of memory shows in its records' arena. */
void version_rows_adapt(struct ingest *ingest, const struct catalog *catalog);
