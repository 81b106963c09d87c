/* What memory holds of the file, within a budget: tables whole or not at all, and streams by their newest rows.
 * The loop appends streamed rows and reads; the writer applies what went to disk first. A mutex keeps them apart. */
#pragma once

#include "store/catalog.h"
#include "store/commit.h"
#include "store/heap_vfs.h"
#include "store/shelf.h"
#include "store/stream_state.h"

struct mirror;

struct mirror *mirror_new(size_t budget_bytes, const struct clock *clock, struct error *error);
void mirror_free(struct mirror *mirror); /* Accepts NULL. */

/* Where the streams that are in memory only live. It counts against the budget. */
struct heap_vfs *mirror_heap(const struct mirror *mirror);

/* Brings memory to a commit that `disk` has just made; `commit->rewound` loads everything anew. What cannot be held is
 * left to the disk, so this does not fail. */
void mirror_update(struct mirror *mirror, struct db *disk, struct catalog *catalog, const struct commit *commit);
/* Reads the state of every stream again. */
void mirror_load_states(struct mirror *mirror, struct db *disk);

/* False if the state is not known, and rows must go to disk first. */
bool mirror_stream_state(struct mirror *mirror, const struct table *stream, struct stream_state *state);
bool mirror_holds(struct mirror *mirror, const struct table *table);
/* The in-memory connection, for the loop to change `table` on in a transaction that it begins; NULL if the table is not
 * held. Leaving commits, or if `intact` is false drops the table from memory. */
struct db *mirror_enter_table(struct mirror *mirror, const struct table *table);
void mirror_leave_table(struct mirror *mirror, const struct table *table, bool intact);
void mirror_drop_table(struct mirror *mirror, const struct table *table);
/* Moves memory on to a commit of streamed rows. For a stream it adds them, with their rowids, and sets the state. */
void mirror_append(struct mirror *mirror, const struct table *table, struct batch *rows,
                   const struct stream_state *state, uint64_t seq);
/* Moves it on to a commit that has no rows. */
void mirror_skip_to(struct mirror *mirror, uint64_t seq);

/* A new reference to the catalog that memory follows. */
struct catalog *mirror_catalog(struct mirror *mirror);

struct mirror_usage {
    size_t rows;
    size_t bytes;
    int64_t next_rowid;
    double rows_per_second; /* over the last few seconds */
};
struct mirror_usage mirror_stream_usage(struct mirror *mirror, const struct table *stream);

/* The in-memory connection, with *seq set to its commit; NULL while the writer has it. Give it back with mirror_leave.
 * A statement that needs anything which memory lacks fails there. */
struct db *mirror_enter(struct mirror *mirror, uint64_t *seq);
/* The statements kept for that connection, to use only while it is entered. */
struct shelf *mirror_shelf(struct mirror *mirror);
void mirror_leave(struct mirror *mirror);
