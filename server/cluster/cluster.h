/* This server as a node of a cluster: docs/cluster.md. Loop thread only. hub->cluster is NULL on a server alone. */
#pragma once

#include "server/net/connection.h"
#include "store/replica.h"

#define MAX_NODE_NAME_BYTES 64
#define NODE_KEY_BYTES 32

enum node_role {
    NODE_JOINING, /* its file is not known to be the cluster's yet, so it serves no data */
    NODE_FOLLOWER,
    NODE_WRITER,
};

struct node_status {
    enum node_role role;
    bool stale;       /* it has lost the log, or is far behind it. A joining node is stale too */
    bool unreachable; /* JetStream does not answer it */
    enum file_standing standing;
    struct log_place place; /* of its file */
    uint64_t epoch;         /* the latest that it knows of */
    uint64_t writer_run;    /* of that epoch's writer; 0 when there is none, or it has resigned */
    int64_t lag_ms;         /* how long the oldest commit that it has yet to apply has waited; 0 for none */
};

/* What a node announces. */
struct node_card {
    uint64_t run;                       /* drawn at each start, and never 0 */
    char name[MAX_NODE_NAME_BYTES + 1]; /* the same after a restart */
    char host[256];                     /* an IPv6 address is in brackets */
    uint16_t client_port, data_port, http_port;
    bool tls;
    unsigned char key[NODE_KEY_BYTES]; /* drawn at each start; knowing it proves access to the cluster's subjects */
    struct node_status status;
};

struct cluster;

/* Fails if this build has no NATS, or if the files that the options name for it cannot be used. Needs no store. */
bool cluster_check(const struct cluster_options *options, struct error *error);
/* Borrows the hub, which has its store and addresses. Does not wait for NATS. NULL on failure. */
struct cluster *cluster_new(struct hub *hub, struct error *error);
/* Call about ten times a second. Fails when this file can never be a node of that cluster, and the server must end. */
bool cluster_tick(struct cluster *cluster, struct error *error);
/* Whether the first attempt to join is over, either way, so that the ready line is due. */
bool cluster_has_started(const struct cluster *cluster);
/* Before the store is drained. It follows no further and stands for no election, but a writer goes on leading. */
void cluster_retire(struct cluster *cluster);
/* Once the store is drained. A writer hands over at once. Polls the workers until nothing of it is left with the store.
 * Accepts NULL. */
void cluster_free(struct cluster *cluster);

const struct node_status *cluster_status(const struct cluster *cluster);
/* Fails, as `unavailable` with the reason, while the node is stale. It looks at the clock, so it is right at once in a
 * process that has just been continued. */
bool cluster_check_fresh(struct cluster *cluster, struct error *error);
struct registry *cluster_registry(const struct cluster *cluster);

/* Lives inside its owner. It is told when the role, the staleness or the writer changes, until list_remove on its link.
 */
struct cluster_watch {
    struct list link;
    void (*changed)(struct cluster_watch *watch);
};
void cluster_watch(struct cluster *cluster, struct cluster_watch *watch);

/* Lives inside its owner, which may give it up with list_remove on its link. */
struct read_barrier {
    struct list link;
    void (*passed)(struct read_barrier *barrier);
    uint64_t round; /* the cluster's own */
};
/* Returns true if the store has every write that any node acknowledged before this call, or if the node is stale and so
 * cannot tell. Otherwise `passed` is called once one of the two holds, and never from inside this call. */
bool cluster_await_writes(struct cluster *cluster, struct read_barrier *barrier);
