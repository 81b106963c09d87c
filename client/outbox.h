/* Work that was asked for while the client had no connection. It is sent in order once a server answers. */
#pragma once

#include "base/list.h"
#include "client/link.h"

struct member;

/* Starts zeroed, but for list_init. */
struct outbox {
    struct list parcels; /* oldest first */
    size_t bytes;
};

/* Queues the member's request, which has its id. With a NULL request, the member's `connected` runs in its place. */
bool outbox_add(struct outbox *outbox, struct member *member, const Weir__Wire__Request *request, struct error *error);
/* Parts a member from its parcel, if it has one. A request is still sent, unless it is `withdrawn`. */
void outbox_leave(struct outbox *outbox, struct member *member, bool withdrawn);

/* These two may run callbacks. */
void outbox_send(struct outbox *outbox, struct link *link);
/* Drops what was queued up to a time on the steady clock, and hands each of its members to `take`. */
void outbox_expire(struct outbox *outbox, int64_t until_ns, const struct error *reason,
                   void (*take)(struct member *member, const struct error *reason));

/* Every member must have left. */
void outbox_free(struct outbox *outbox);
