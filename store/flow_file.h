/* The tables that hold flows in the file. Any connection can read them. docs/architecture.md has the format. */
#pragma once

#include "store/catalog.h"
#include "store/db.h"

/* Makes those that are missing. */
bool flow_file_create(struct db *db, struct error *error);
/* Lists the flows in a catalog that is being loaded. */
bool flow_file_list(struct db *db, struct catalog *catalog, struct error *error);
/* The highest ordinal or generation that is stored. */
bool flow_file_last_ordinal(struct db *db, uint64_t *ordinal, struct error *error);

/* Sets *generation to 0 if there is no such flow. */
bool flow_file_read_position(struct db *db, const char *flow, struct arena *arena, uint64_t *generation,
                             struct flow_position *position, struct error *error);
/* Also deletes the marks of its inputs that every reader has now passed. */
bool flow_file_save_position(struct db *db, int64_t flow, const struct flow_position *position, struct error *error);
/* Rows of a key and its value; a NULL value deletes the key. */
bool flow_file_save_state(struct db *db, int64_t flow, const struct batch *entries, struct error *error);
/* "" clears it. */
bool flow_file_save_error(struct db *db, int64_t flow, const char *message, struct error *error);
bool flow_file_save_watermark(struct db *db, int64_t flow, const char *target, struct instant watermark,
                              struct error *error);

/* What any flow has yet to read of the stream. `next_rowid` is INT64_MAX if none reads it. */
bool flow_file_unread(struct db *db, const struct table *stream, struct flow_cursor *unread, struct error *error);
/* Notes that a row of this time was dropped, so that no rebuild trusts the rows up to it. */
bool flow_file_note_dropped(struct db *db, const struct table *stream, struct instant time, struct error *error);
