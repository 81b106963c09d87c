/* The one thread that writes the file. It takes jobs in order, and finishes each on the loop once it is synced.
 *
 * Between commits it holds the file's write lock, so other programs can read the file but not write it. */
#pragma once

#include "base/workers.h"
#include "store/mirror.h"
#include "store/write.h"

struct census;
struct store_options;
struct writer;

typedef bool writer_step_fn(struct writer *writer, struct store *store, struct error *error);

enum job_kind {
    JOB_APPEND,     /* streamed rows that memory has already; neighbours share a transaction */
    JOB_GROUP,      /* writes that go to disk first; the writer then applies them to memory */
    JOB_CHECKPOINT, /* moves the log into the file, as far as readers let it */
    JOB_RECOVER,    /* makes memory what the disk holds */
    JOB_REPLICA,    /* one of the steps in replica_state.h */
};

/* Lives inside its owner, which keeps it until task.done is called. */
struct job {
    struct task task;
    enum job_kind kind;

    uint64_t seq; /* JOB_APPEND */
    struct append {
        struct table *table;       /* each just once */
        struct batch *rows;        /* a stream's new rows, or a table's old and new rows in order of events */
        struct stream_state state; /* of a stream, with those rows */
    } * appends;
    struct change *changes; /* room for one for each append */
    size_t append_count;
    struct marks marks;
    /* Unless NULL, on the writer: saves what else commits with the rows, and adds about its size to *bytes. */
    bool (*save)(struct job *job, struct db *db, size_t *bytes, struct error *error);

    struct group *group; /* JOB_GROUP; JOB_RECOVER uses its commit */

    writer_step_fn *step; /* JOB_REPLICA */
    struct store *store;

    struct error error;
    /* Memory and the file differ. The writer refuses every job with this until a JOB_RECOVER succeeds. */
    bool diverged;
    struct catalog *catalog; /* after a group or a recovery, for the owner to release; else NULL */
};

/* Frees the appends and the marks. */
void job_clear_appends(struct job *job);

/* Opens the file, loads `mirror` from it, and gives its catalog and seq. Borrows the first three. NULL on failure. */
struct writer *writer_open(const struct store_options *options, struct mirror *mirror, struct census *census,
                           struct catalog **catalog, uint64_t *seq, struct error *error);
/* Whether another program got a write in between two commits, so that a JOB_RECOVER is needed. Fills *error if so. */
bool writer_is_overtaken(struct writer *writer, struct error *error);
/* How much of the log is in use. 0 once all of it is in the file too. */
int64_t writer_log_bytes(struct writer *writer);
void writer_submit(struct writer *writer, struct job *job);
/* The same in two steps. A writer that is idle may not see the job until it is woken. */
void writer_queue(struct writer *writer, struct job *job);
void writer_wake(struct writer *writer);
/* Every job must be done, and every other connection closed, so that the log is folded into the file. Accepts NULL. */
void writer_close(struct writer *writer);
