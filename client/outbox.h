/* Work that was asked for while the client had no connection. It is sent in order once a server answers.
 * On a cluster, requests are also kept until they are answered, so that a refused one can go back in. */
#pragma once

#include "client/link.h"
#include "client/member.h"

struct parcel {
    struct list link;
    struct member *member; /* NULL once it has left, and while it is sent */
    struct buffer frame;   /* empty without a request */
    uint64_t id;
    uint32_t timeout_ms;
    int64_t queued_ns;
    bool answered; /* a reply has come since it was last sent */
    bool refused;  /* and it is to be sent again */
};

/* Starts zeroed, but for list_init. */
struct outbox {
    struct list parcels; /* oldest first */
    struct list sent;
    size_t bytes;
    uint64_t answered_id; /* the latest request that may have taken effect */
    struct error refusal; /* the latest */
};

/* Queues the member's request, which has its id. With a NULL request, the member's `connected` runs in its place. */
bool outbox_add(struct outbox *outbox, struct member *member, const Weir__Wire__Request *request, struct error *error);
/* Parts a member from its parcel, if it has one. A request is still sent, unless it is `withdrawn`. */
void outbox_leave(struct outbox *outbox, struct member *member, bool withdrawn);

/* Sends a request at once, and keeps it. */
bool outbox_send_kept(struct outbox *outbox, struct link *link, const Weir__Wire__Request *request,
                      struct error *error);
/* NULL if no such request is kept. */
struct parcel *outbox_find_sent(const struct outbox *outbox, uint64_t id);
void outbox_discard(struct outbox *outbox, struct parcel *parcel);
/* Queues one that was sent and refused, before all that was asked for after it. */
void outbox_take_back(struct outbox *outbox, struct parcel *parcel, struct member *member);
bool outbox_has_refused(const struct outbox *outbox);
/* Says that a request may have taken effect. The refused ones before it fail, since they would now be out of order. */
void outbox_overtake(struct outbox *outbox, uint64_t id);
/* For a lost connection. */
void outbox_forget_sent(struct outbox *outbox);

/* These two may run callbacks. */
void outbox_send(struct outbox *outbox, struct link *link, bool keeps);
/* Drops what was queued up to a time on the steady clock, and hands each of its members to `take`. */
void outbox_expire(struct outbox *outbox, int64_t until_ns, const struct error *reason,
                   void (*take)(struct member *member, const struct error *reason));

/* Every member must have left. */
void outbox_free(struct outbox *outbox);
