/* A write that goes to disk first, and the group of them that shares one transaction. */
#pragma once

#include "base/list.h"
#include "store/marks.h"
#include "store/session.h"

struct hold;
struct store;

/* Lives inside its owner, which keeps it until `done` is called. */
struct write {
    struct list link;
    /* On the writer, inside a savepoint that is undone on failure. May be called again if the transaction is lost. */
    bool (*run)(struct write *write, struct session *session, struct error *error);
    void (*done)(struct write *write); /* on the loop, after the commit is published */
    /* Unless NULL, asked on the loop now and then while it waits for a group. If so, it has set `error`. */
    bool (*gives_up)(struct write *write);
    /* Of streamed rows, on the loop: commits them if memory alone can take them, and returns whether that is settled.
     */
    bool (*try_append)(struct store *store, struct write *write);
    struct hold *hold;  /* unless NULL, it is told of the write's marks before `done` */
    struct list *queue; /* the one that it waits in */
    const void *origin; /* writes with one origin keep their order */
    bool alone;
    bool without_foreign_keys;
    bool vacuums;
    bool retry; /* set by `run`: the transaction was lost, but another try will get further */

    struct error error;                  /* the outcome */
    uint64_t seq;                        /* known to `run` already */
    uint64_t start_ordinal, end_ordinal; /* its marks are after the one, up to the other */
};

static inline struct write *write_of(struct list *link)
{
    return CONTAINER_OF(link, struct write, link);
}

/* Starts zeroed but for its lists. */
struct group {
    struct list writes;
    struct list postponed; /* taken out of `writes` without having run */
    const struct flow_hooks *flow_hooks;
    const struct connector_hooks *connector_hooks;
    uint64_t ordinal; /* the last one taken, before the group and after it */
    /* The outcome: seq stays as it is if nothing was committed. */
    struct commit commit;
    struct change *changes;
    struct marks marks;
};

/* Runs the writes in the open transaction, and makes it ready to commit. Each write that succeeds takes the seq after
 * group->commit.seq. On failure the transaction must be rolled back. */
bool group_run(struct group *group, struct session *session, struct db *before, struct error *error);

/* Fails every write that had not failed by itself, and forgets the changes. */
void group_fail(struct group *group, const struct error *error);
void group_clear(struct group *group);
