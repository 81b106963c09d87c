/* Writes down all that a transaction on the writer's connection changes, so that another file which held the same can
 * be brought to hold the same again: schema, rows and rowids, Weir's own tables and streams in memory included.
 * Writer thread only. */
#pragma once

#include "store/appender.h"
#include "store/transcript.h"
#include "store/write.h"

struct journal;

/* Records each transaction of the session from now on; the open one must have changed nothing yet. A rollback forgets
 * what it undoes. Borrows both. NULL on failure. */
struct journal *journal_open(struct session *session, const char *data_path, struct error *error);
void journal_close(struct journal *journal); /* Accepts NULL. */

/* As appender_write, and records the rows as they are given. */
bool journal_append(struct journal *journal, struct appender *appender, struct table *table, const struct batch *rows,
                    struct error *error);

/* What the store tells it: that a disk-first write is about to run; of each row that the preupdate hook gives; and that
 * a table, index or view was dropped, or a table renamed or rewritten. */
bool journal_note_write(struct journal *journal, struct error *error);
void journal_note_row(struct journal *journal, int operation, const char *schema_name, const char *name,
                      int64_t old_rowid, int64_t new_rowid);
void journal_note_remade(struct journal *journal, const char *name);

/* VACUUM commits by itself, so no transcript can tell of it. This runs one that changes no rowid. No transaction may be
 * open. */
bool journal_vacuum(struct db *db, struct error *error);
/* Removes what one that was cut short has left. */
bool journal_clear_vacuum(struct db *db, struct error *error);

/* Call when the transaction is ready to commit. What it changes afterwards, such as its seq, is left out. The
 * transcript is lent until COMMIT or ROLLBACK begins. NULL on failure; then roll back. */
struct transcript *journal_finish(struct journal *journal, struct error *error);

/* Makes the transcripts' changes, in order, in the open transaction of a session that has no journal. Nothing of the
 * users' fires or is checked. As group_run does, it leaves the session's catalog current, and the changes of all of
 * them together in `group`, whose seq is the caller's to set. On failure the transaction must be rolled back. */
bool journal_replay(struct session *session, struct db *before, struct appender *appender,
                    struct transcript *const *transcripts, size_t count, struct group *group, struct error *error);
