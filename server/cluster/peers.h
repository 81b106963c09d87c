/* What nodes ask of each other, over connections to the client port on which each has proved itself: a follower
 * forwards its writes to the writer, and a node that cannot catch up copies a peer's file. Loop thread only. */
#pragma once

#include "server/cluster/cluster.h"

struct peers;

/* Borrows the hub, which needs only its options, and reads the secret and the authorities. NULL on failure. */
struct peers *peers_new(struct hub *hub, struct error *error);
/* Once the hub has its cluster. From now on a following store's writes go to the writer. */
bool peers_start(struct peers *peers, struct error *error);
/* Call about ten times a second. */
void peers_tick(struct peers *peers);
/* The server has begun to stop, so it no longer holds lines back for want of a writer. */
void peers_stop(struct peers *peers);
/* Fails the writes that are waiting, and gives up a copy without calling its `done`. Accepts NULL. */
void peers_free(struct peers *peers);

/* Copies the peer's backup to `path` and syncs it; a failure leaves no file. One at a time. It fails when the peer
 * falls silent. `error` is NULL on success. `done` is never called from inside this call. */
void peers_copy_file(struct peers *peers, const struct node_card *peer, const char *path,
                     void (*done)(void *context, const struct error *error), void *context);
