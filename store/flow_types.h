/* What the store knows of flows. It keeps their definitions, input, state and results, and never runs one. */
#pragma once

#include "base/batch.h"
#include "base/instant.h"
#include "store/table.h"

/* The first byte of the keys in a flow's state that outlast a change of its steps. */
#define FLOW_RETRY_KEY 0xFF

/* A flow as the catalog lists it. */
struct flow_definition {
    const char *name;
    const char *text;
    bool paused;
    const char *const *inputs; /* streams, each once. The catalog has them in order of name, and the targets too */
    uint32_t input_count;
    const char *const *targets; /* streams and tables, each once */
    uint32_t target_count;

    /* The store sets the rest. */
    uint64_t generation;    /* a new one each time that any flow is saved */
    const char *last_error; /* as it was when the catalog was read, or NULL */
    const char **models;    /* that its CALL steps name, each once */
    uint32_t model_count;
    int64_t id;
    struct instant *watermarks; /* how far it has brought each target. For the store's loop side alone */
};

/* One arrival in a stream that some flow reads. It commits with its rows. */
struct mark {
    uint64_t ordinal; /* orders the marks of all streams. There are gaps */
    struct table *stream;
    int64_t first_rowid, end_rowid; /* its rows are in [first_rowid, end_rowid), which may be empty or have gaps */
    struct instant before, after;   /* the stream's watermark, idle time included. Either may be INSTANT_NEVER */
    struct instant clock;
    bool complete; /* the sender says that nothing older is to come */
    /* NULL, unless they went to memory first. Then they are end_rowid - first_rowid rows from `first_row` on. */
    struct batch *rows;
    uint32_t first_row;
};

/* What a flow has yet to read of one input, which retention leaves alone. */
struct flow_cursor {
    const char *stream;
    int64_t next_rowid;         /* rows from this one on */
    struct instant unread_from; /* and, unless it is INSTANT_NEVER, all rows from this time on: its history */
};

/* How far a flow has come. */
struct flow_position {
    uint64_t ordinal;                  /* it needs no mark up to this one */
    const struct flow_cursor *cursors; /* one for each input; read back in order of name */
    uint32_t cursor_count;
    struct text bytes; /* the rest, which the store only keeps */
};

/* How far a stream has come. */
struct stream_position {
    uint64_t ordinal; /* every later mark, of any stream, has a higher one */
    int64_t next_rowid;
    struct instant watermark; /* at the clock's time */
};
