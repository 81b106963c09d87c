/* A commit that goes to memory first, because memory alone can tell that the disk will take its rows. Loop thread. */
#pragma once

#include "store/ingest.h"
#include "store/writer.h"

/* Fills a job's appends and marks with what the disk is to get. Memory has a table's changes at once, and a stream's
 * rows from store_append on. */
struct draft {
    struct store *store;
    const struct catalog *catalog;
    struct job *job;
    struct instant now;
    size_t upsert_count;
};

/* These two do nothing, and return false if the commit must go to disk first. Ask about all of its ingests first. */
bool draft_start(struct draft *draft, struct store *store, struct job *job);
bool draft_suits(struct draft *draft, const struct ingest *ingest);

/* Rejects the rows that do not fit. Several ingests may have one target. */
bool draft_add_rows(struct draft *draft, struct ingest *ingest, struct error *error);
/* The ingest's rejections. */
bool draft_add_letters(struct draft *draft, const struct ingest *ingest, struct error *error);
/* After a failure. Empties the job, and leaves to the disk the tables that it may have changed. */
void draft_abandon(struct draft *draft);
