/* What a collection tells those who watch it. collection.h has the other direction.
 *
 * Each collection lives inside a channel, which logs its pushes and hands them to any number of subscriptions. These
 * calls never free the collection. Of collection.h, they may call only the functions that describe it, and
 * collection_request_snapshot. */
#pragma once

#include "notify/push.h"

struct collection;

/* Takes over the changes that bring the result to commit `seq`. A push without changes is dropped. */
void channel_push(struct collection *collection, struct push *push, uint64_t seq);
/* collection_seq may have grown. It is cheap to say so when it has not. */
void channel_advance(struct collection *collection);

/* Whether nobody can use a push: every client needs a snapshot first, and none may come back to resume. */
bool channel_is_unread(struct collection *collection);

/* Each of these two answers collection_request_snapshot, which they may call again. */

/* Takes over the whole result as inserts. It is the result after every push so far, and so that at commit `seq`. */
void channel_snapshot(struct collection *collection, struct push *push, uint64_t seq);
/* No snapshot could be made. Those who wait for one get the error, and the others go on. */
void channel_refuse(struct collection *collection, const struct error *error);

/* Nothing so far holds, and everyone needs a new snapshot. A request for one that is not answered yet still stands. */
void channel_void(struct collection *collection);
/* After channel_void, when the store's seq has gone back. */
void channel_rewind(struct collection *collection, uint64_t from, uint64_t to);
/* Everyone gets the error. Nothing may follow. */
void channel_end(struct collection *collection, const struct error *error);
