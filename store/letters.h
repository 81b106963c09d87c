/* Reads dead letters back, for RETRY DEAD LETTERS. An origin matches in any letter case. */
#pragma once

#include "store/ingest.h"

/* How the reasons of a sink's letters begin. A sink may have the name of a stream or a source. */
#define UNDELIVERED "not delivered: "
/* The condition for the letters of the sink in parameter 1, whose rowids are from parameter 2 to parameter 3. */
#define SINK_LETTERS "origin = ?1 COLLATE NOCASE AND rowid BETWEEN ?2 AND ?3 AND reason GLOB '" UNDELIVERED "*'"

/* Adds the payloads of the sink's first letters in that range, with their rowids as ids, and stops at `max_rows` or a
 * few megabytes. Takes the snapshot of a request_new_file_scan. */
bool letters_read(struct snapshot *snapshot, const char *sink, int64_t first_rowid, int64_t last_rowid,
                  uint32_t max_rows, struct batch *payloads, struct error *error);

/* Whether the table is weir_dead_letters, or flows bring rows from there to it. If memory runs out, it is taken to. */
bool letters_reach(const struct catalog *catalog, const char *table);

/* The rest is for a statement's transaction, on the writer's thread. */

bool letters_count(struct session *session, const char *sink, int64_t *count, int64_t *last_rowid, struct error *error);

/* The texts are lent for the call. Setting *taken deletes the letter. */
typedef bool letter_fn(void *context, struct text reason, struct text payload, bool *taken, struct error *error);
/* Offers each letter of the origin that is no sink's, the oldest first. `take` may write. */
bool letters_take(struct session *session, const char *origin, letter_fn *take, void *context, struct error *error);

/* Stores the ingest's rows if the target takes all of them, with all their fields unless it `may_ignore` some.
 * Otherwise it changes nothing, makes no letter, and says why in the ingest's `error`. */
bool letters_ingest(struct session *session, struct ingest *ingest, bool may_ignore, struct error *error);
