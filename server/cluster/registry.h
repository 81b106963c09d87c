/* Who is in the cluster. Each node announces itself on plain NATS, which works without JetStream or a writer, and keeps
 * what it hears. Loop thread only. */
#pragma once

#include "server/cluster/cluster.h"

struct nats_link;
struct registry;
struct muster;

/* Borrows both; the hub has its addresses. NULL on failure. */
struct registry *registry_new(struct hub *hub, struct nats_link *link, struct error *error);
/* Says goodbye. Before the link is closed. Accepts NULL. */
void registry_free(struct registry *registry);

/* Call about ten times a second, and when the role changes. It announces a change of role, standing or staleness at
 * once, and answers a node that is new at once. */
void registry_tick(struct registry *registry, const struct node_status *own);

/* For how long it has been hearing announcements without a break; 0 while it cannot. */
int64_t registry_listened_ms(const struct registry *registry);

/* These lend cards until the loop goes on. */
const struct node_card *registry_own(const struct registry *registry);
/* The other nodes that were heard in the last few seconds; NULL after the last. */
const struct node_card *registry_peer(const struct registry *registry, size_t index);
/* Any node that is remembered, this one included; or NULL. */
const struct node_card *registry_find(const struct registry *registry, uint64_t run);
const struct muster *registry_muster(const struct registry *registry);
