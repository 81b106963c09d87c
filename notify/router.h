/* The predicate index: finds the routes whose conditions a changed row meets. Conditions on the same columns, in the
 * same order, share an index (route_index.h), so a row costs one lookup for each index, however many routes there are.
 */
#pragma once

#include "base/hash.h"
#include "notify/condition.h"
#include "store/commit.h"

#define MAX_WARMED_OWNERS 32

/* Learns whose turns are next, so that it can fetch their memory side by side. It changes nothing. */
typedef void route_warm_fn(void *const *owners, size_t count);

/* Starts zeroed, and holds no memory once every route is removed. */
struct router {
    struct hash_table tables;
    struct buffer keys;  /* of the rows that are being looked up */
    route_warm_fn *warm; /* may be NULL */
};

struct route;

/* Copies what it needs of the name and the condition. NULL when memory runs out. */
struct route *router_add(struct router *router, const char *table, const struct condition *condition, void *owner);
void router_remove(struct router *router, struct route *route); /* Accepts NULL. */

/* Gets rows `first` up to `end`; or NULL rows, when the rows are not known. It may not add or remove routes. */
typedef void route_fn(void *owner, const struct batch *rows, uint32_t first, uint32_t end);

/* Each route gets the rows that meet its condition once, in order, with neighbours as one run. Routes take turns in
 * no fixed order. A change without rows reaches every route of the table once. If memory runs out, a route may get NULL
 * rows after some of its rows. */
void router_send(struct router *router, const struct change *change, route_fn *take);
