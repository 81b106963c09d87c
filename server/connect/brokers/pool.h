/* Clients of libraries whose calls may block. Connectors with the same broker and settings share one client, and all
 * such calls run in order on that client's one thread. Loop thread only, unless it says so. */
#pragma once

#include "base/workers.h"
#include "server/connect/transport.h"

#include <stdatomic.h>

struct pool_client;

struct pool_client_type {
    size_t size; /* of the structure that starts with the pool_client. It starts zeroed */
    uint16_t default_port;
    const char *options; /* those that users must agree on, separated by spaces, besides the login and TLS */
    bool (*attach)(struct pool_client *client, struct error *error); /* when it is made. May be NULL */
    /* Both come after the last user has gone. The first may be NULL, and the second runs on the client's thread. */
    void (*detach)(struct pool_client *client);
    void (*end)(struct pool_client *client);
};

struct pool_client {
    struct event_base *base;
    const struct pool_client_type *type;
    struct list users;
    struct error trouble; /* once it is set, nobody can join */

    /* The rest is this module's. */
    struct buffer settings;
    struct workers *thread;
    struct event *finished;
    struct task ending;
    struct list link;
    bool ended;
};

struct pool_user;
typedef void pool_fn(struct pool_user *user);

/* Lives inside a receiver or sender, which fills in the first members. */
struct pool_user {
    pool_fn *end;      /* on the client's thread, after it has left. May be NULL */
    pool_fn *free;     /* then on the loop */
    pool_fn *broken;   /* from pool_break. It may leave */
    const char *claim; /* unless NULL, no two users with the same claim share a client */

    struct pool_client *client;
    bool busy; /* a job is under way */
    atomic_bool left;

    /* The rest is this module's. */
    pool_fn *run, *done;
    struct task job, leaving;
    struct list link;
};

/* After a failure, the user is the caller's to free. */
bool pool_join(struct pool_user *user, const struct pool_client_type *type, const struct destination *destination,
               struct error *error);
/* Calls `run` on the client's thread, then `done` on the loop, each unless the user has left. One job at a time. */
void pool_run(struct pool_user *user, pool_fn *run, pool_fn *done);
void pool_leave(struct pool_user *user);
/* Sets `trouble`, and tells each user. Does nothing a second time. */
void pool_break(struct pool_client *client, const struct error *why);

/* "server" (HOST:PORT, or a list of them), "host", "user", "password", "tls", "ca" or one of the type's options. NULL
 * if it is not set. Any thread. */
const char *pool_setting(const struct pool_client *client, const char *name);
