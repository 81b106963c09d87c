/* What a request waits for on a node of a cluster: that the node has joined, and that its store has every write that
 * was acknowledged before the request began to arrive. One barrier covers all the input that came before it. */
#pragma once

#include "base/error.h"
#include "base/list.h"

#include <stddef.h>

struct connection;
struct hub;

enum passage_verdict {
    PASSAGE_OPEN,
    PASSAGE_WAIT,    /* `serve` is called again when that may be over */
    PASSAGE_REFUSED, /* with an error */
};

/* For a request that begins within the consumed input, or within `ahead` bytes after it. Always open on a lone server.
 */
enum passage_verdict passage_enter(struct connection *connection, size_t ahead, struct error *error);
/* The same for a protocol that ends the connection on a refusal, which this has its `refuse` do. */
bool passage_admits(struct connection *connection, size_t ahead);
/* Whether the request that was let through last may miss acknowledged writes. */
bool passage_is_stale(const struct connection *connection);
/* For a request that never waits. Fails unless the node can tell who may see its data. */
bool passage_check_known(const struct connection *connection, struct error *error);
/* "" for a server alone. */
const char *passage_cluster_id(const struct hub *hub);
bool passage_is_joining(const struct hub *hub);
/* Fails with the reason while the hub's node is stale or joining. */
bool passage_check_fresh(struct hub *hub, struct error *error);

/* ---- For connection.c, the warden and the server */

bool passage_is_waiting(const struct connection *connection);
void passage_leave(struct connection *connection);
/* After each cluster_tick. */
void passage_tick(struct hub *hub);
/* After the last tick, and before the cluster is freed. */
void passage_stop(struct hub *hub);
