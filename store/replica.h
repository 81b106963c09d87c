/* A store as one copy among several that share a log. It follows, applying the commits that it is given, or it leads,
 * and puts each commit in the log before its own disk. It knows nothing of how the log is kept. Loop thread only.
 *
 * A store that is opened with `clustered` starts by following. It then takes no write, and runs no retention. */
#pragma once

#include "store/store.h"
#include "store/transcript.h"

#define CLUSTER_ID_BYTES 33 /* 32 hexadecimal digits */
#define MAX_CLUSTER_NAME_BYTES 64

/* The last entry of the log that a file holds. It is stored in the same transaction as that entry's changes. */
struct log_place {
    char cluster[CLUSTER_ID_BYTES]; /* drawn at random when the cluster is founded */
    char name[MAX_CLUSTER_NAME_BYTES + 1];
    uint64_t epoch;
    uint64_t position;
    uint64_t hash; /* of that entry and all before it */
    uint64_t seq;
};

enum file_standing {
    FILE_EMPTY,  /* it has nothing that a user put there, and no place */
    FILE_ALONE,  /* it has data, and was never in a cluster or has been written outside one since */
    FILE_MEMBER, /* it is just as its place says */
};

enum store_mode { STORE_ALONE, STORE_FOLLOWING, STORE_LEADING };

enum store_mode store_mode(const struct store *store);
/* Whether flows, connectors and retention are this store's to run: it is alone, or leads and has made ready. Flows and
 * connectors are told `rewound` whenever this changes. */
bool store_is_writer(const struct store *store);
/* Whether it is alone on a member's file, which its first commit will make FILE_ALONE. */
bool store_is_unwritten_member(const struct store *store);
/* Gives the place of the latest commit on disk, which is zeroed but for its seq unless the file is a member. */
enum file_standing replica_standing(const struct store *store, struct log_place *place);

/* Lives inside its owner, which keeps it until `done` is called. */
struct logged_commit {
    struct list link;
    struct transcript *transcript; /* the owner's; NULL for an entry that only moves the place, as a new epoch does */
    struct log_place place;
    /* Once it is synced and published; `error` is then NULL. A failure fails all that are queued behind it too, and
     * leaves the file at an earlier one's place. Never called from inside replica_apply. */
    void (*done)(struct logged_commit *commit, const struct error *error);
};

/* While following. Commits are applied in the order given, and those that wait together share a sync. */
void replica_apply(struct store *store, struct logged_commit *commit);

struct replica_log {
    /* On the writer's thread, which it may block. Puts the commit in the log, and gives its place. If that fails, the
     * commit may be there all the same, and *error is what its writers are told. */
    bool (*append)(void *context, struct transcript *transcript, uint64_t seq, struct log_place *place,
                   struct error *error);
    /* On the loop, once for each replica_lead. The store follows again: it has failed every unacknowledged write, taken
     * back what only memory had, and will not call `append` any more. Its seq is then the file's, and may have gone
     * back. */
    void (*resigned)(void *context, const struct error *reason);
    void *context;
};

/* While following, with nothing left to apply. It leads from this call on, until replica_resign, a failure of `append`,
 * or a failure of the disk after `append`. */
void replica_lead(struct store *store, struct replica_log log);
/* Does nothing unless it leads. The caller should make a running `append` give up. */
void replica_resign(struct store *store, const struct error *reason);

/* While following, with nothing left to apply. Moves the backup at `path`, which is synced and in the data file's
 * folder, over the data file, loads it, and publishes a commit that says `rewound`. A crash leaves one of the two
 * whole. Unless `old_path` is NULL the old file is kept under that name. After a failure the store serves the old file.
 * `done` is never called from inside this call. */
void replica_replace_file(struct store *store, const char *path, const char *old_path,
                          void (*done)(void *context, const struct error *error), void *context);
