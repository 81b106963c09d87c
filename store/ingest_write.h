/* An ingest that goes to disk first, since only SQLite can judge its rows, or its target must be made or grown. */
#pragma once

#include "store/ingest.h"
#include "store/write.h"

/* Each try starts the whole transaction again. */
#define MAX_FATAL_ROWS 32

/* Starts zeroed, and lasts from one try to the next. */
struct ingest_attempts {
    bool tried;
    size_t decoded_rejections; /* those that the records came with */
    size_t decoded_unkept;
    struct instant newest; /* as the ingest came */
    /* Rows that rolled the transaction back, by RAISE(ROLLBACK) or ON CONFLICT ROLLBACK. */
    struct fatal_row {
        uint32_t row;
        const char *reason;
    } fatal[MAX_FATAL_ROWS];
    size_t fatal_count;
    struct error refusal; /* once there were too many of them */
};

/* Sets write->retry when a row has taken the transaction with it. */
bool ingest_write(struct ingest *ingest, struct ingest_attempts *attempts, struct write *write, struct session *session,
                  struct error *error);
