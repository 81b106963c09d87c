/* The store's side of replica.h. */
#pragma once

#include "store/accounts.h"
#include "store/replica.h"
#include "store/writer.h"

#include <pthread.h>

enum replica_phase {
    REPLICA_ALONE,
    REPLICA_FOLLOWING,
    REPLICA_TAKING_OVER, /* writes wait until the writer has made ready */
    REPLICA_LEADING,
    REPLICA_RESIGNING, /* until the writer has failed what it had */
};

/* The writer has the second part while one of the jobs below is with it. */
struct replica {
    enum replica_phase phase;
    bool unwritten;      /* alone, on a member's file that has had no commit yet */
    struct error reason; /* for resigning */
    struct write leveling;
    struct list waiting; /* logged commits */
    struct replacement {
        char *path, *old_path;
        void (*done)(void *context, const struct error *error); /* NULL when none is asked for */
        void *context;
        int64_t asked_ns;
    } replacement;
    accounts_fn *take_accounts;
    void *accounts_context;

    struct replica_log log;
    struct list applying;
    struct accounts *accounts; /* unless NULL, as the job has left them */

    pthread_mutex_t describer_mutex; /* the writer closes the store's describer to replace the file */
    bool disconnected;               /* guarded by it: no connection to the file may be opened */
};

/* replica.c, on the loop. */
void replica_init(struct store *store);
/* Starts whatever is due. False if the store takes writes, so that they are next. */
bool replica_take_turn(struct store *store);

/* replica_transient.c: after a take-over, makes every node hold the rows of streams in memory that this one holds. */
void replica_level_streams(struct store *store);

/* Any thread: makes an ERROR_UNAVAILABLE say that its write was not applied, unless it tells the outcome already. */
void replica_tell_unapplied(struct error *error);

/* Jobs for the writer, in replica_writer.c and replica_file.c. One that gives a catalog fills the store's group. */
bool replica_run_apply(struct writer *writer, struct store *store, struct error *error);
bool replica_run_take_over(struct writer *writer, struct store *store, struct error *error);
/* Stops leading, and loads memory again if it differs from the file. */
bool replica_run_recovery(struct writer *writer, struct store *store, struct error *error);
bool replica_run_replacement(struct writer *writer, struct store *store, struct error *error);
/* Removes the old file that a crash during a replacement may have left. */
void replica_remove_spare(const char *data_path);
/* Loads memory, the users and the place, connecting first if need be. */
bool replica_reload(struct writer *writer, struct store *store, struct error *error);
