/* Marks, from the arrival that makes one to its row of weir_marks. flow_types.h says what a mark is. */
#pragma once

#include "store/catalog.h"
#include "store/stream_state.h"

/* What mark_read takes, from the first column on. */
#define MARK_COLUMNS "ordinal, first_rowid, end_rowid, watermark_before, watermark_after, clock, complete"

struct session;

/* Starts zeroed. It has a reference to each mark's stream, and none to its rows. */
struct marks {
    struct mark *items;
    size_t count, capacity;
};

/* With the stream's state before an arrival. */
struct mark mark_begin(struct table *stream, const struct stream_state *state, struct instant now);
/* With its state afterwards. Returns whether the mark is needed: some flow reads the stream, and something happened. */
bool mark_end(struct mark *mark, const struct stream_state *state, const struct catalog *catalog);
/* The same on the writer, where a mark that is needed gets its ordinal and is saved. */
bool mark_end_in_session(struct mark *mark, const struct stream_state *state, struct session *session,
                         struct error *error);

bool mark_save(struct db *db, const struct mark *mark, struct error *error);
struct mark mark_read(sqlite3_stmt *select, struct table *stream);

/* False when memory runs out. */
bool marks_add(struct marks *marks, const struct mark *mark);
/* Adds the stored marks of all streams after the ordinal, in order. */
bool marks_load(struct marks *marks, struct db *db, const struct catalog *catalog, uint64_t after, struct error *error);
/* Leaves *marks zeroed. */
void marks_free(struct marks *marks);
