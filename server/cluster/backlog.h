/* The commits that a node has read from the log and its store has yet to apply. The node's mutex guards it. */
#pragma once

#include "store/replica.h"

struct cluster;

struct commit_backlog {
    struct list commits;
    size_t count;
    uint64_t bytes;
    struct error failure; /* if it has a code, nothing more is applied until backlog_finish */
};

/* For the node's thread. */

/* Takes over the transcript, which may be NULL. Waits while the backlog is full. Fails once any commit has. */
bool backlog_add(struct cluster *cluster, struct transcript *transcript, const struct log_place *place,
                 int64_t written_ms);
/* Waits at most that long for it to be empty. */
bool backlog_await(struct cluster *cluster, int64_t ms);
bool backlog_has_failed(struct cluster *cluster);
/* Waits until it is empty. Fails if a commit did, and is then ready for use again. */
bool backlog_finish(struct cluster *cluster, struct error *error);

/* With the mutex held. Gives the oldest commit's position and when it was written, or false if there is none. */
bool backlog_oldest(const struct commit_backlog *backlog, uint64_t *position, int64_t *written_ms);
