/* The nodes that one node remembers, and what it makes of them. It does no I/O, and is told the time. */
#pragma once

#include "server/cluster/cluster.h"

#define MAX_NODES 256
#define FORGET_NODE_MS (10 * 60 * 1000)

struct sighting {
    struct node_card card;
    int64_t started_ms, heard_ms;
    uint64_t known_seq; /* the greatest that any node had announced when this one was heard */
    bool lost;          /* it has been silent for too long */
    bool replaced;      /* by a later run under its name */
    bool has_namesake;  /* that runs at the same time */
};

/* Starts zeroed but for `silence_ms`. The first node that it is told of is its own, and is never lost. */
struct muster {
    int64_t silence_ms;
    size_t count;
    struct sighting nodes[MAX_NODES];
};

/* When it is full, the node that is lost for longest makes room; if none is, a new one is left out. */
void muster_hear(struct muster *muster, const struct node_card *card, int64_t uptime_ms, int64_t now_ms);
void muster_remove(struct muster *muster, uint64_t run);
/* Marks the nodes that are lost or replaced, warns of namesakes, and forgets. */
void muster_review(struct muster *muster, int64_t now_ms);

const struct sighting *muster_find(const struct muster *muster, uint64_t run);
/* The writer of the latest epoch, or NULL. */
const struct sighting *muster_writer(const struct muster *muster);
/* The greatest seq that a node of this cluster has announced. */
uint64_t muster_seq(const struct muster *muster);
