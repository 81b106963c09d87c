/* What is known of a stream besides its rows. It is a row of weir_stream_states, and commits with them. */
#pragma once

#include "store/db.h"
#include "store/table.h"
#include "store/watermark.h"

struct stream_state {
    int64_t next_rowid; /* never goes back, so rowids are in order of arrival */
    int64_t rows;
    int64_t bytes; /* by batch_row_bytes */
    int64_t dropped_rows;
    struct watermark watermark;
    struct instant oldest; /* the earliest stored time. Not saved, and known only where the stream has `keep` */
};

bool stream_state_load(struct db *db, const struct table *stream, struct stream_state *state, struct error *error);
bool stream_state_save(struct db *db, const struct table *stream, const struct stream_state *state,
                       struct error *error);

/* An estimate of the room that its table and time index take, since adding up their pages would mean reading them. */
int64_t stream_state_stored_bytes(const struct stream_state *state, const struct table *stream);

/* Adds to the rows and bytes, or takes from them, by the weights. */
void stream_state_count(struct stream_state *state, const struct batch *rows);
/* Sets them by reading every row. */
bool stream_state_recount(struct db *db, const struct table *stream, struct stream_state *state, struct error *error);
/* Mends the stored state if another program has added rows. */
bool stream_state_reconcile(struct db *db, const struct table *stream, struct error *error);

/* The earliest or latest event time that is stored, or INSTANT_NEVER. */
bool stream_time_bound(struct db *db, const struct table *stream, bool latest, struct instant *time,
                       struct error *error);
