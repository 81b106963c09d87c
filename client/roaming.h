/* Takes a client off a stale node of a cluster, and paces the requests that a node has refused.
 *
 *           a stale answer,               a Hello to each address,            every request
 *           or a refusal                  its own first                       is answered
 *   CALM  ----------------->  SEARCHING  -------------------------->  DECIDED  ----------->  it moves to the fresh
 * node, or sends what waits here
 *
 * It leaves a node only for one that is fresh, so with all of them stale it stays where it is. */
#pragma once

#include "client/backoff.h"
#include "client/link.h"

struct weir_client;

enum roaming_state { ROAMING_CALM, ROAMING_SEARCHING, ROAMING_DECIDED };

struct roaming {
    enum roaming_state state;
    struct backoff backoff;
    struct link scout;
    struct watch turn;
    const struct endpoint *found; /* the fresh node of a search that is over, or NULL */
    int64_t search_began_ns;
    int64_t stranded_until_ns; /* a search has found nothing, so stale answers are taken until then */
};

void roaming_init(struct weir_client *client);
/* Whether the client is on a node of a cluster, and may try things again. */
bool roaming_applies(const struct weir_client *client);
bool roaming_is_leaving(const struct weir_client *client);

void roaming_welcomed(struct weir_client *client, const Weir__Wire__Welcome *welcome);
/* Sees each reply first. Returns whether it has used it up, since the request is to be sent again. */
bool roaming_take_reply(struct weir_client *client, const Weir__Wire__Reply *reply);
/* After a loss. Returns the address to dial first. */
const struct endpoint *roaming_depart(struct weir_client *client);

void roaming_stop(struct weir_client *client);
/* Of one that was stopped. */
void roaming_free(struct roaming *roaming);
