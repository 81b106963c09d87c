/* The inside of a client.
 *
 * Users may free anything at any time. So a client lives until its last member is freed, and whatever is freed while
 * the library is at work (between client_enter and client_leave) only ends then, and is destroyed afterwards. */
#pragma once

#include "base/hash.h"
#include "client/member.h"
#include "client/reconnect.h"
#include "client/report.h"
#include "client/roaming.h"

struct weir_client {
    struct poller poller;
    struct endpoint_list endpoints;
    struct link_settings settings;
    struct link link;
    struct reconnect reconnect;
    struct roaming roaming;
    bool (*should_stop)(void *context);
    void *context;

    const struct endpoint *endpoint; /* the one that answered last, or NULL */
    struct weir_server_info server;
    char server_version[64];

    struct list members, released;
    size_t collection_count, retrying_feed_count; /* of those that have not ended */
    struct list untold;                           /* members of member_fail_later */
    struct watch telling;
    struct hash_table awaiting; /* members by id */
    struct push *spare_push;    /* most pushes come in one piece, so all collections can share their memory */
    unsigned depth;
    bool in_callbacks, closed;
};

void client_enter(struct weir_client *client);
/* The client and any of its members may be gone afterwards. */
void client_leave(struct weir_client *client);
/* Fails inside a callback, and when `should_stop` says so. */
bool client_check_may_wait(const struct weir_client *client, struct error *error);
/* Waits for one turn of work, a signal or the time limit (-1 for none). Fails as the above. */
bool client_wait_once(struct weir_client *client, int timeout_ms, struct error *error);
