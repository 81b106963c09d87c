/* The router's routes whose conditions have the same key columns and the same ranged column, if any.
 *
 *   hash of the key -> bucket -> a list of entries, or an interval tree of them -> route
 *
 * A route has an entry for each of its keys. With no key columns there is one bucket, under the empty key. */
#pragma once

#include "base/list.h"
#include "notify/interval_tree.h"
#include "notify/router.h"

struct route_index {
    /* These three are the router's. */
    struct list link;
    struct routed_table *table;
    uint64_t hash;

    struct list routes;
    struct hash_table buckets;
    bool has_ranges;
    struct key_part ranged;
    uint32_t column_count;
    struct key_part columns[];
};

struct route_bucket {
    union {
        struct list entries;
        struct interval_tree *tree; /* if the index has ranges. It lies after the key */
    };
    uint32_t key_size;
    char key[];
};

/* One allocation: this, then its entries; or, with a range, then the range, its entries and the bytes of its bounds. */
struct route {
    void *owner;
    /* While rows are sent: the run that it has not got yet, and the next route that has one. Otherwise `end` is 0. */
    uint32_t first, end;
    struct route *next_hit;

    struct route_index *index;
    struct list link;
    uint32_t entry_count;
};

struct route_entry {
    struct list link;
    struct route *route;
    struct route_bucket *bucket;
};

struct ranged_entry {
    struct interval interval; /* its range lies right after the route */
    struct route_bucket *bucket;
};

/* An empty index for conditions on the columns of this one. NULL when memory runs out. */
struct route_index *route_index_new(const struct condition *condition);
void route_index_free(struct route_index *index); /* It must be empty. Accepts NULL. */

/* NULL, with the index as it was, when memory runs out. */
struct route *route_index_add(struct route_index *index, const struct condition *condition, void *owner);
void route_index_remove(struct route *route);

/* NULL if no route has this key. `hash` is its hash_text. */
struct route_bucket *route_index_find(const struct route_index *index, uint64_t hash, struct text key);

/* route_send.c: router_send for one of its indexes. */
void route_index_send(struct route_index *index, const struct batch *rows, struct router *router, route_fn *take);
