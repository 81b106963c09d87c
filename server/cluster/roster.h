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
struct roster {
    int64_t silence_ms;
    size_t count;
    struct sighting nodes[MAX_NODES];
};

/* When it is full, the node that is lost for longest makes room; if none is, a new one is left out. */
void roster_hear(struct roster *roster, const struct node_card *card, int64_t uptime_ms, int64_t now_ms);
void roster_remove(struct roster *roster, uint64_t run);
/* Marks the nodes that are lost or replaced, warns of namesakes, and forgets. */
void roster_review(struct roster *roster, int64_t now_ms);

const struct sighting *roster_find(const struct roster *roster, uint64_t run);
/* The writer of the latest epoch, or NULL. */
const struct sighting *roster_writer(const struct roster *roster);
/* The greatest seq that a node of this cluster has announced. */
uint64_t roster_seq(const struct roster *roster);
