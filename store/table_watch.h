/* Tells of the next commit that changes a table or stream. Loop thread only. */
#pragma once

#include "store/store.h"

/* Lives inside its owner, and starts zeroed but for `changed`. */
struct table_watch {
    void (*changed)(struct table_watch *watch); /* may not call into the store. It may be a false alarm */
    uint64_t name_hash;
    struct list link;
};

/* It is called once, unless the watch is stopped first. */
void table_watch_start(struct table_watch *watch, struct store *store, const char *name);
void table_watch_stop(struct table_watch *watch);

/* For the store's own use. */
void table_watch_tell(struct store *store, const struct commit *commit);
