/* Decodes a file into ingests on a worker, one part at a time. Loop thread only. */
#pragma once

#include "store/ingest.h"

/* Lives inside its owner, which leaves it alone while it reads. */
struct part_reader {
    struct store *store;
    char *into;
    struct decoder *decoder;
    struct buffer bytes; /* not yet decoded; the owner appends to them */

    /* The rest is this module's. */
    struct ingest *ingest;
    struct table *target; /* NULL if there is none yet */
    struct task task;
    void (*read)(struct part_reader *reader, struct ingest *ingest);
};

/* Copies the name and the options. `read` takes over each part's ingest, whose `error` says whether it could be
 * decoded, and which is `unfinished` unless it ends the file. Free the reader after a failure too. */
bool part_reader_init(struct part_reader *reader, struct store *store, const char *into,
                      const struct input_option *options, size_t option_count,
                      void (*read)(struct part_reader *reader, struct ingest *ingest), struct error *error);
/* Decodes the whole records among the bytes; `last` says that no more follow. `expected_bytes` is about how many that
 * will take. `read` is never called from inside this call. False, having started nothing, when memory runs out. */
bool part_reader_start(struct part_reader *reader, bool last, size_t expected_bytes);
static inline bool part_reader_is_reading(const struct part_reader *reader)
{
    return reader->ingest != NULL;
}
/* Lends what the rows go into, as it is now. NULL if there is no such thing yet. */
struct table *part_reader_target(const struct part_reader *reader);
/* Not while it reads, nor before its ingests are done, since they borrow the name. */
void part_reader_free(struct part_reader *reader);
