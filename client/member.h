/* What the requests, collections, producers and loads of a client have in common: how one awaits its replies, ends, and
 * is freed. */
#pragma once

#include "base/list.h"
#include "client/poller.h"
#include "protocol/weir.pb-c.h"

struct weir_client;
struct member;

/* All but `destroy` may be NULL. */
struct member_type {
    /* Takes a reply with the member's id, other than an Error. Returning false makes the member fail. */
    bool (*reply)(struct member *member, const Weir__Wire__Reply *reply, struct error *error);
    /* Takes an Error with the member's id. Returning false makes the member fail with it. */
    bool (*refused)(struct member *member, const struct error *reason);
    /* The connection that the member waited for is open. Returning false makes the member fail. */
    bool (*connected)(struct member *member, struct error *error);
    /* Its request is lost with a connection, or got none in time, and the client tries for another. Returning false
     * makes the member fail. */
    bool (*lost)(struct member *member, const struct error *reason);
    /* Lets go of what the network holds for the member, when it ends for any reason. */
    void (*stop)(struct member *member);
    /* Tells the user that it has failed. */
    void (*failed)(struct member *member);
    void (*destroy)(struct member *member);
};

struct member {
    const struct member_type *type;
    struct weir_client *client;
    struct list link, released;
    struct list queue;     /* while its `connected` is due; once it has ended, while its `failed` is */
    struct parcel *parcel; /* while it is in the outbox */
    uint64_t id;           /* under which it awaits replies on the client's link, or 0 */
    bool cancelled;        /* so its request is not sent again */
    struct error error;    /* why it ended; ERROR_NONE until then */
};

/* The client owns the member until member_release. */
void member_init(struct member *member, const struct member_type *type, struct weir_client *client);
/* Sends the request whose replies the member awaits, on an open link. */
bool member_send(struct member *member, Weir__Wire__Request *request, struct error *error);
/* The same, but without a connection the request waits for the next one. */
bool member_ask(struct member *member, Weir__Wire__Request *request, struct error *error);
void member_stop_awaiting(struct member *member);
/* Fails once it has ended, with the reason. */
bool member_check(const struct member *member, struct error *error);
/* Runs the client until `done` holds. Fails if the member ends first, or the wait is interrupted or inside a callback.
 * A caller that uses the member afterwards must have entered the client. */
bool member_wait(struct member *member, bool (*done)(const struct member *member), struct error *error);

/* These do nothing to a member that has ended. Only member_fail tells the user, so only a handler may call it. */
void member_end(struct member *member, const struct error *reason);
void member_fail(struct member *member, const struct error *reason);
/* Ends it now, and tells the user when callbacks next run. */
void member_fail_later(struct member *member, const struct error *reason);
/* Ends it, and destroys it as soon as that is safe. */
void member_release(struct member *member);

/* The `ready` of the client's `telling`. */
void member_tell_failures(struct watch *watch, uint32_t events);
