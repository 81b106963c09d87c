/* What a request gives back. */
#pragma once

#include "base/arena.h"
#include "base/type.h"
#include "store/spool.h"

/* A source or model that a statement has just defined, whose first attempt the reply waits for. */
struct trial {
    const char *name; /* NULL if there is none */
    uint64_t generation;
};

/* Starts zeroed. */
struct result {
    struct arena arena;
    struct field *columns;
    uint32_t column_count;
    struct spool *spool; /* the rows before `rows`, if they were many; or the bytes of a backup */
    struct batch *rows;  /* may be NULL when there are none */
    int64_t changes;
    uint64_t seq;
    bool read_clock;     /* the answer may change with time alone */
    bool stale;          /* for the ports to set: it was read on a node that may lack acknowledged writes */
    struct buffer reply; /* of a write with an idempotency key, in place of all the above */
    struct trial trial;

    /* How far result_next has come. */
    struct batch *unspooled;
    uint32_t next_unspooled, next_row;
};

struct result_piece {
    const struct batch *rows; /* may be NULL when `count` is 0 */
    uint32_t first, count;
    bool more;
};

/* Lends the next rows, of about `max_bytes` or else one row, until the next call. */
bool result_next(struct result *result, size_t max_bytes, struct result_piece *piece, struct error *error);

/* Drops the columns and rows. */
void result_clear_rows(struct result *result);
/* Leaves *result zeroed. */
void result_free(struct result *result);
