/* A stream's newest rows, as a virtual table of the in-memory database. */
#pragma once

#include "store/segments.h"
#include "store/table.h"

/* Fills the zeroed *segments from `disk` with as many rows as `max_bytes` holds, and shows them to `memory`.
 * *segments must stay where it is until stream_copy_drop. */
bool stream_copy_load(struct segments *segments, struct db *memory, struct db *disk, const struct table *stream,
                      size_t max_bytes, struct error *error);
void stream_copy_drop(struct segments *segments, struct db *memory, const struct table *stream);
