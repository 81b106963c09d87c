/* How far each numbered producer has come. It is a row of weir_producers, and commits with the producer's rows. */
#pragma once

#include "base/hash.h"
#include "store/db.h"
#include "store/ingest.h"

bool ledger_load(struct db *db, const char *producer, struct producer_mark *mark, struct error *error);
bool ledger_save(struct db *db, const char *producer, const struct producer_mark *mark, struct error *error);

/* Sets the ingest's `duplicate` and `mark` from where its producer stands. Fails for a number that skips one. */
bool ledger_judge(struct ingest *ingest, const struct producer_mark *mark, struct error *error);
/* Moves the ingest's `mark` past the ingest itself, once its rows are counted. */
void ledger_advance(struct ingest *ingest);

/* The loop's view, which is ahead of the file while appends are with the writer. Starts zeroed. */
struct ledger {
    struct hash_table entries;
};

/* The producer's mark, to read and to change; one that is not known yet is read through `db`. NULL on failure. */
struct producer_mark *ledger_find(struct ledger *ledger, struct db *db, const char *producer, struct error *error);
/* Only while the file has every append. */
void ledger_forget(struct ledger *ledger);
