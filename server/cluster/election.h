/* When a node may stand for election. The log decides who wins; this only keeps the wrong nodes from trying. For the
 * node's thread. */
#pragma once

#include "server/cluster/node.h"

/* The file and the other nodes, as the loop saw them. */
struct outlook {
    enum file_standing standing;
    struct log_place place;
    uint64_t run, seat;
    int64_t listened_ms;
    char better[MAX_NODE_NAME_BYTES + 1]; /* a node whose file has more, or "" */
    size_t rank;                          /* among the nodes whose files have as much */
    bool has_writer;                      /* another node leads this file's cluster, and is not stale */
};

void election_look(struct cluster *cluster, struct outlook *outlook);

/* For how long the chain's writer must have been silent, with jitter. `own` need not be recent. */
int64_t election_patience_ms(const struct cluster *cluster, const struct outlook *own, const struct chain *chain);
/* Whether a follower at the log's end should leave it to no other node. */
bool election_is_open(struct cluster *cluster);
/* For a log that is empty or behind this file. Listens for nodes with better files, and returns whether this one should
 * found the cluster or carry it on. False as soon as the log no longer ends at `last`. */
bool election_contest(struct cluster *cluster, uint64_t last);
