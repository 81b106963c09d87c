/* What a flow reads from the file. Each takes the snapshot of a request_new_file_scan. */
#pragma once

#include "base/arena.h"
#include "store/flow_types.h"
#include "store/snapshot.h"

/* Sets *generation to 0 if there is no such flow. The position's parts are put in `arena`. */
bool flow_read_position(struct snapshot *snapshot, const char *flow, struct arena *arena, uint64_t *generation,
                        struct flow_position *position, struct error *error);

/* The key and value are lent for the call. */
typedef bool flow_entry_fn(void *context, struct text key, struct text value, struct error *error);
/* Gives each entry of the flow's state, in the order of memcmp on the keys. */
bool flow_read_state(struct snapshot *snapshot, const char *flow, flow_entry_fn *take, void *context,
                     struct error *error);

/* Fills `marks` with the first *count marks of these streams after the ordinal, or sets *count to how many there are.
 * They borrow from `streams`, where one may be listed twice. */
bool flow_read_marks(struct snapshot *snapshot, struct table *const *streams, uint32_t stream_count, uint64_t after,
                     struct mark *marks, size_t *count, struct error *error);

/* The two below add rows with the columns of `stream`, even if it has gained more, and with their rowids as ids. They
 * stop once `rows` has `max_rows` rows or a few megabytes. */

/* Rows in [*next_rowid, end_rowid), in order of arrival. Moves *next_rowid on: to `end_rowid` after the last. */
bool flow_read_rows(struct snapshot *snapshot, const struct table *stream, int64_t *next_rowid, int64_t end_rowid,
                    uint32_t max_rows, struct batch *rows, struct error *error);

/* A place in the order of (time, rowid). {INSTANT_NEVER, 0} is the start. */
struct history_place {
    struct instant time;
    int64_t rowid;
};
/* Rows before `end_rowid`, in that order, from *place on and including it. Moves *place to the first such row that it
 * did not add, or clears *more if there is none. With a `max_rows` of 0 it just finds that row. */
bool flow_read_history(struct snapshot *snapshot, const struct table *stream, struct history_place *place,
                       int64_t end_rowid, uint32_t max_rows, struct batch *rows, bool *more, struct error *error);
