/* What the store does for a sink on a stream. Its place is in the sink's state, with numbers as eight bytes, the
 * highest first:
 *
 *   'n' STREAM   the rowid that it goes on from. Retention leaves the rows from there on
 *   'h' ROWID    the end of a run of rows, from that one on, that a flow made from history and that it skips */
#pragma once

#include "store/catalog.h"
#include "store/snapshot.h"

enum { SINK_CURSOR = 'n', SINK_HISTORY = 'h' };

/* Adds an entry under a tag and a number to `state`, which is as in struct connector_update. */
void sink_state_put(struct batch *state, char tag, int64_t number, struct value value);
void sink_state_put_number(struct batch *state, char tag, int64_t number, int64_t value);
void sink_state_put_cursor(struct batch *state, const struct table *stream, int64_t next_rowid);
/* The number that ends a key or a value; 0 if that is too short. */
int64_t sink_state_number(struct text bytes);

/* Whether its options say start = 'beginning'. */
bool sink_starts_at_beginning(const struct connector_spec *spec);

struct sink_reading {
    int64_t sink_id;
    const struct table *stream;
    uint32_t max_rows;
    struct batch *rows;  /* gets the rows, as from flow_read_rows */
    struct batch *state; /* gets the deletion of a run of history that was skipped */
    int64_t next_rowid;  /* moves past both */
    bool more;
};
/* Takes the snapshot of a request_new_file_scan. */
bool sink_read_stream(struct snapshot *snapshot, struct sink_reading *reading, struct error *error);

/* For the store's own use, on the writer's connection. */

/* Lowers *next_rowid to the first row that some sink has yet to deliver. */
bool sinks_find_unread(struct db *db, const struct catalog *catalog, const struct table *stream, int64_t *next_rowid,
                       struct error *error);
/* Has the stream's sinks skip the rows in [first_rowid, end_rowid). */
bool sinks_note_history(struct db *db, const struct catalog *catalog, const struct table *stream, int64_t first_rowid,
                        int64_t end_rowid, struct error *error);
