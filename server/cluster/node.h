/* What the parts of a node share; nothing outside this folder needs it.
 *
 * A node has one thread of its own, which may block on NATS. It goes round: joining.c finds where the file stands in
 * the log, follower.c reads on from there, election.c says when to stand, and leader.c leads until that fails. What
 * needs the store or the registry is sent to the loop. */
#pragma once

#include "server/cluster/backlog.h"
#include "server/cluster/barrier.h"
#include "server/cluster/cluster.h"
#include "server/cluster/log_writer.h"
#include "server/cluster/survey.h"

/* What the node's thread has found, for the loop to make a status of. */
struct findings {
    uint64_t round; /* counts the times that reading has begun; positions of two rounds cannot be compared */
    uint64_t read;  /* every commit up to this position is applied, or in the backlog */
    uint64_t goal;  /* where the log ended when the round began */
    uint64_t epoch, writer_run;
    int64_t takeover_ms;  /* of that writer */
    int64_t heard_ms;     /* when it last read an entry from the goal on */
    int64_t behind_ms;    /* when the last one read was written, if more follow it; else 0 */
    struct error trouble; /* why it cannot follow, if it has a code */
    bool unreachable;     /* that is for want of JetStream */
    struct error refusal; /* why it never will, if it has a code */
};

struct cluster {
    /* These do not change. */
    struct hub *hub;
    struct workers *workers;
    const char *path;
    struct nats_link *link;
    struct registry *registry;
    struct timing timing;
    pthread_t thread;

    struct log_stream stream;
    struct log_writer writer;
    atomic_bool retiring; /* it is not to follow or stand any more */
    atomic_bool stopping; /* nor to lead */

    pthread_mutex_t mutex; /* guards this group */
    pthread_cond_t changed;
    struct findings findings;
    struct commit_backlog backlog;
    struct task news;
    bool news_posted;

    /* The loop's. */
    struct node_status status;
    struct error staleness; /* as last logged */
    struct list watches;
    struct barriers barriers;
    struct task farewell;
    int64_t opened_ms, linked_ms;
    bool has_thread, running, started, leading;

    /* The thread's. */
    bool has_stood;
    uint64_t heard_checksum;            /* of the entry that `heard_ms` is for; to read it again is no sign of life */
    bool is_retrying;                   /* the last round ended with a commit that the store could not apply */
    bool has_seen_data;                 /* in a log, so that an empty file is not all there is */
    bool must_copy, has_kept_file;      /* after a replay that disagreed with the file */
    uint64_t broken_entry, broken_hash; /* where the chain last broke, and what the reader had then */
    bool broke_again;
    size_t copy_turn;
    bool has_failed_copy;
    int64_t ahead_ms; /* since when the file has had more than the log, or 0 */
};

/* node.c, for the node's thread. */

/* Runs the function on the loop, and waits for it. */
void node_call(struct cluster *cluster, void (*function)(struct cluster *cluster, void *argument), void *argument);
/* With the mutex held. Returns when something has changed, or after that long. */
void node_wait(struct cluster *cluster, int64_t ms);
/* False, and at once, when the node is retiring. */
bool node_pause(struct cluster *cluster, int64_t ms);
/* Locks the mutex, for a change that node_publish then unlocks and tells the loop of. Any thread. */
struct findings *node_amend(struct cluster *cluster);
void node_publish(struct cluster *cluster);
/* Says why the node is stale, until it reads or leads again. */
void node_report(struct cluster *cluster, const struct error *trouble);
/* Ends the server. */
void node_refuse(struct cluster *cluster, const struct error *refusal);
void node_refuse_version(struct cluster *cluster);

/* standing.c, for the loop. */

/* Brings the status up to date, and tells whoever waits for it. */
void standing_refresh(struct cluster *cluster);

/* The thread's stages. Each returns when the node has to look at the log afresh. */

enum old_file {
    OLD_FILE_BEHIND,   /* it has nothing that the cluster lacks, and goes */
    OLD_FILE_DOUBTFUL, /* it is kept until the next such file */
    OLD_FILE_DIVERGED, /* it is kept for good */
};

void joining_run(struct cluster *cluster);
/* Replaces the file with that of a peer that the log goes on from. */
void copying_run(struct cluster *cluster, struct survey *survey, enum old_file old);
/* Removes a copy that a crash has left. */
void copying_clean_up(const struct cluster *cluster);
/* `goal` is where the log ends. */
void follower_run(struct cluster *cluster, struct chain chain, uint64_t goal);
/* Stands for an epoch after `epoch` at the end of the chain, and leads if it wins. */
void leader_run(struct cluster *cluster, const struct chain *chain, uint64_t epoch);
