/* The inside of a collection. */
#pragma once

#include "client/bookmark.h"
#include "client/push.h"

struct weir_collection {
    struct member member;
    struct weir_collection_options options;
    bool opening;    /* weir_collection_open is waiting, and reports a failure itself */
    bool current;    /* it has caught up on this connection */
    bool told_stale; /* on_stale has had its turn, and on_current has not */
    bool node_stale; /* as its last reset or progress said */
    struct bookmark bookmark;
    struct sequence awaiters; /* by the seq that they wait for */

    struct weir_columns *columns; /* NULL until the snapshot is in */
    bool ordered;
    uint64_t seq;
    struct copy copy;
    struct push *push; /* the one that is coming in, or NULL */
};

static inline struct weir_collection *collection_of(const struct member *member)
{
    return CONTAINER_OF(member, struct weir_collection, member);
}

static inline bool collection_has_ended(const struct weir_collection *collection)
{
    return collection->member.error.code != ERROR_NONE;
}
