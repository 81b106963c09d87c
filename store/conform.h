/* Makes an ingest's records into rows of its target, and its bad rows into dead letters. Any thread. */
#pragma once

#include "store/ingest.h"

/* Returns rows with a value for each column, checked against its type, and with their indexes in the records as ids;
 * NULL on failure. A row that fails is rejected. A column not given is VALUE_ABSENT; with `complete` it is its default,
 * and NOT NULL is checked too. A stream's missing times are `now`. Sets the ingest's `ignored`, and raises *newest to
 * the latest time that counts for the watermark. */
struct batch *conform_rows(struct ingest *ingest, const struct table *table, bool complete, struct instant now,
                           struct instant *newest, struct error *error);

/* Rejects a row of the ingest's records, with its JSON as the payload. */
void conform_reject(struct ingest *ingest, uint32_t row, const char *reason);

/* The records' rejections as rows of weir_dead_letters. NULL on failure. */
struct batch *conform_dead_letters(const struct ingest *ingest, struct instant now, struct error *error);
/* How many rejections have no row among those, and are only counted. */
int64_t conform_unkept_letters(const struct ingest *ingest, const struct batch *letters);
