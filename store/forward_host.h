/* The writer's side of one follower's link: runs the writes that come over it, and gives their answers. When the store
 * stops leading, it answers those that were started and says farewell. Loop thread only. */
#pragma once

#include "store/forward.h"

struct forward_host;

/* `wake` says that forward_host_next may have something, and must not call the host. NULL when memory runs out. */
struct forward_host *forward_host_new(struct store *store, struct once_renders renders, void (*wake)(void *context),
                                      void *context);
/* Drops the writes that have not started. The others still commit if they are quick. Accepts NULL. */
void forward_host_close(struct forward_host *host);

/* While this holds, give it no messages. It never does for a follower that keeps to its bounds. */
bool forward_host_is_full(const struct forward_host *host);
/* Takes a write or a cancellation. After a failure the link must end. */
bool forward_host_take(struct forward_host *host, const Weir__Nodes__Message *message, struct error *error);
/* It starts no more writes, and says farewell once it has answered the rest. */
void forward_host_retire(struct forward_host *host);
/* Appends the next frame for the follower; false if there is none. If that fails, so does `out`. */
bool forward_host_next(struct forward_host *host, struct buffer *out);
/* Whether the farewell is out. */
bool forward_host_has_ended(const struct forward_host *host);
