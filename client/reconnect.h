/* Keeps a client's own link: what a loss means for its members, dialing again, and giving them the new connection.
 *
 *            a loss, with collections open
 *   OPEN  ---------------------------------->  DIALING  <--.  every address failed: a pause
 *    |    <----------------------------------   |  ^  `----'
 *    |              a Welcome                   |  | new work
 *    |                        nothing waits, or |  |
 *    |  a loss, with none     the time is up    v  |
 *    `---------------------------------------> ASLEEP
 *
 * A client starts in DIALING. It is ENDED for good once it is closed, if its first round of addresses fails, or at a
 * loss with WEIR_NO_RETRY. */
#pragma once

#include "client/backoff.h"
#include "client/heartbeat.h"
#include "client/outbox.h"
#include "client/resumer.h"

struct weir_client;

enum reconnect_state { RECONNECT_DIALING, RECONNECT_OPEN, RECONNECT_ASLEEP, RECONNECT_ENDED };

struct reconnect {
    enum reconnect_state state;
    struct error trouble; /* why it is not open; ERROR_NONE before the first failure */
    int64_t opened_ns;
    const struct endpoint *first; /* to dial, once it has had a connection */
    uint32_t silence_ms;          /* 0 for the default */
    struct backoff backoff;
    struct heartbeat heartbeat;
    struct outbox outbox;
    struct resumer resumer;
};

/* The arguments are those of weir_client_options. */
void reconnect_init(struct weir_client *client, int64_t retry_ms, uint32_t silence_ms);
/* For the link's handler. */
void reconnect_welcomed(struct weir_client *client);
void reconnect_link_ended(struct weir_client *client);
/* Every member must have ended. */
void reconnect_stop(struct weir_client *client, const struct error *reason);

/* Whether new work can be sent straight away. If not, it goes to reconnect_hold. */
bool reconnect_is_ready(const struct weir_client *client);
/* As outbox_add, and sees to it that a connection is made. Fails once the client has ended. */
bool reconnect_hold(struct member *member, const Weir__Wire__Request *request, struct error *error);
/* On a cluster, for a client that is ready. The request has its id. */
bool reconnect_send_kept(struct member *member, const Weir__Wire__Request *request, struct error *error);
/* Sends the outbox on an open link, which may run callbacks. */
void reconnect_send_waiting(struct weir_client *client);
/* Stops the heartbeat, unless a collection or a kept request needs it. */
void reconnect_relax(struct weir_client *client);
/* Fails, with the reason, while there is no connection and nothing waits for one. */
bool reconnect_check(const struct weir_client *client, struct error *error);
