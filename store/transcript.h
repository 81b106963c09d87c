/* The bytes that tell another file what one commit changed; journal.h makes and replays them. A small transcript is in
 * memory, and a large one in a nameless file beside the data file. One thread at a time. */
#pragma once

#include "base/error.h"
#include "base/text.h"

struct transcript;

/* Borrows the path. NULL when memory runs out. */
struct transcript *transcript_new(const char *data_path);
void transcript_free(struct transcript *transcript); /* Accepts NULL. */

uint64_t transcript_size(const struct transcript *transcript);
/* After a failure the transcript is as it was. */
bool transcript_append(struct transcript *transcript, struct text bytes, struct error *error);
/* Keeps the first `size` bytes, which it must have. */
void transcript_truncate(struct transcript *transcript, uint64_t size);
/* Lends exactly `size` bytes until the next call on this transcript. Fails if it has fewer. */
bool transcript_read(struct transcript *transcript, uint64_t offset, size_t size, struct text *bytes,
                     struct error *error);
