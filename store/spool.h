/* A file without a name, beside the data file, for what is too large to hold while a client reads it. It is written
 * whole and then read from its start, by one thread at a time. */
#pragma once

#include "base/batch.h"
#include "base/error.h"

struct spool {
    int fd;
    int64_t size;
    int64_t read_at;
};

/* Unless `name` is NULL, *name gets the file's path, for the caller to open, unlink and free. NULL on failure. */
struct spool *spool_new(const char *data_path, char **name, struct error *error);
void spool_free(struct spool *spool); /* Accepts NULL. */

static inline bool spool_has_more(const struct spool *spool)
{
    return spool != NULL && spool->read_at < spool->size;
}

/* Reads exactly `size` bytes. */
bool spool_read(struct spool *spool, void *bytes, size_t size, struct error *error);

/* Keeps the values, not the ids or weights. After a failure the spool is as it was. */
bool spool_write_batch(struct spool *spool, const struct batch *rows);
/* Replaces the rows of a batch that has the same columns. */
bool spool_read_batch(struct spool *spool, struct batch *rows, struct error *error);
