/* What the writer's own files share. Writer thread only, but for what the mutex guards. */
#pragma once

#include "base/bounds.h"
#include "store/appender.h"
#include "store/log_room.h"
#include "store/replica.h"
#include "store/writer.h"

#include <pthread.h>

struct writer {
    const struct store_options *options;
    struct session session; /* it has no connection after a replacement of the file that could not be undone */
    struct db *before;
    struct appender appender;
    struct mirror *mirror;
    struct census *census;
    struct log {
        const char *schema;
        int64_t page_bytes, checkpoint_bytes;
        _Atomic int64_t bytes;
        bool grew; /* since the last checkpoint */
    } logs[2];
    struct log_room log_room;
    int64_t data_version;  /* changes when another connection commits; 0 when it is not known */
    atomic_bool overtaken; /* one has */
    struct error divergence;

    /* In a cluster. */
    struct journal *journal; /* while it leads */
    struct replica_log log;
    atomic_bool deposed; /* nothing more may go to the log */
    bool doubts_file;    /* a COMMIT has failed, and may be there all the same */
    bool disowned;       /* another program has written the file, so it is no longer what the log says */

    pthread_t thread;
    bool started;
    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t job_arrived;
    struct list jobs;
    bool stopping;
    struct log_place place;
    enum file_standing standing;
};

/* A commit takes what is queued, but no more than this, so that acknowledgements keep coming. */
#define MAX_COMMIT_BYTES (6 * MIB)
#define MAX_APPLIED_COMMITS 512 /* of a cluster's log, likewise */

/* writer.c */
void *writer_work(void *context); /* the thread, given the writer */
/* Takes the write lock unless it is held. */
bool writer_begin(struct writer *writer, struct error *error);
/* The same, but it fails while memory and the file differ. */
bool writer_begin_in_step(struct writer *writer, struct error *error);
/* Fails if the open transaction has been lost. */
bool writer_check_open(const struct writer *writer, struct error *error);
/* Commits it to the disk alone. */
bool writer_commit(struct writer *writer, uint64_t seq, struct error *error);

/* writer_file.c. After a failure to connect, disconnect. */
bool writer_connect(struct writer *writer, struct error *error);
void writer_disconnect(struct writer *writer);
/* Makes the session's catalog and memory what the file holds. */
bool writer_load(struct writer *writer, struct commit *loaded, struct error *error);

/* replica_writer.c: commits to the log, and then to the disk. */
bool replica_commit(struct writer *writer, uint64_t seq, struct error *error);
