/* Streams with `persist = false`. Their tables are in a second database, on the heap, that every connection to the file
 * attaches. So they are written, read and followed just as stored streams are, and only their definitions reach the
 * file.
 *
 * SQLite commits the two databases one after the other. The heap's user_version therefore repeats the file's seq, and a
 * reader that falls between the two commits starts again. */
#pragma once

#include "store/db.h"
#include "store/heap_vfs.h"

/* Makes the empty tables that the file defines. Once, before anything attaches. */
bool transient_restore(struct db *writer, const struct heap_vfs *heap, struct error *error);
/* Makes their stored counts say that the rows are gone. */
bool transient_note_emptied(struct db *writer, struct error *error);
bool transient_attach(struct db *db, const struct heap_vfs *heap, struct error *error);

/* These two are for the writer, just before it commits. The first is needed after a change of the schema. */
bool transient_save_schema(struct db *writer, struct error *error);
bool transient_mark(struct db *writer, uint64_t seq, struct error *error);

/* Whether a read transaction that sees `seq` in the file sees the same commit on the heap. */
bool transient_check_mark(struct db *db, uint64_t seq, bool *same, struct error *error);
