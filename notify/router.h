/* Finds the collections that a changed row can affect. Those with `column = constant` conditions are indexed by their
 * constants, so a row costs one lookup for each set of such columns, however many collections there are. */
#pragma once

#include "base/hash.h"
#include "base/list.h"
#include "store/commit.h"

/* Starts zeroed, and holds no memory once every route is removed. */
struct router {
    struct hash_table tables;
    struct buffer key;
};

/* Lives inside its owner, zeroed while it is not added. */
struct route {
    struct list link;
    struct bucket *bucket;
    void *owner;
};

/* A row meets it if value_append_key of these columns gives `key`. With no columns, every row does. */
struct condition {
    struct key_part *columns;
    uint32_t column_count;
    struct text key;
};

/* Copies the name and the condition. False when memory runs out. */
bool router_add(struct router *router, struct route *route, const char *table, const struct condition *condition,
                void *owner);
void router_remove(struct router *router, struct route *route);

/* Gets rows `first` up to `end`; or NULL rows, when the rows are not known. It may not add or remove routes. */
typedef void route_fn(void *owner, const struct batch *rows, uint32_t first, uint32_t end);

void router_send(struct router *router, const struct change *change, route_fn *take);
