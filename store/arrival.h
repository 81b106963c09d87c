/* What an ingest's rows do to their stream as a whole, on either of their ways. Any thread. */
#pragma once

#include "store/ingest.h"
#include "store/stream_state.h"

/* All of an ingest's rows are one arrival, and those of an unfinished file none yet. */
void arrival_move_watermark(const struct ingest *ingest, const struct table *stream, struct watermark *watermark,
                            struct instant now);

/* How many of the rows with a weight are past the stream's `keep` already, once the watermark has moved. */
uint64_t arrival_count_expired(const struct ingest *ingest, const struct table *stream, struct watermark watermark,
                               const struct batch *rows, struct instant now);
