/* A node's connection to NATS. A thread of its own connects, and does so again whenever that is lost or falls silent,
 * or JetStream cannot be reached through it, going round the servers of --cluster and no others.
 *
 * Each time it makes a new connection, because libnats's own reconnecting would send old publishes late, hold the
 * connection's lock while it waits for a server, and give up for good after two refusals of the login. */
#pragma once

#include "base/error.h"
#include "server/cluster/options.h"
#include "server/connect/brokers/nats_library.h"

#include <stdatomic.h>

#define MAX_SPENT_SUBSCRIPTIONS 4

struct nats_link;

/* A server that is cut off from the others may answer the one kind long after it has stopped taking the other. */
enum nats_request { NATS_QUESTION, NATS_APPEND, NATS_REQUEST_KINDS };

/* One connection. Once it is lost, all calls on it and on its subscriptions fail. They may block, so they are not for
 * the loop. */
struct nats_session {
    natsConnection *connection;
    jsCtx *jetstream; /* waits `request_ms` of timing.h for each answer */
    atomic_uint references;
    _Atomic int64_t failing_since_ms[NATS_REQUEST_KINDS]; /* 0 after an answer */
    _Atomic int64_t failed_for_ms;                        /* the longest run of failures so far */
    atomic_bool has_answered;
    /* Its holders should let go, and the last one closes it: libnats 3.4 can crash if that is done under them. */
    atomic_bool is_over;
    natsSubscription *_Atomic spent[MAX_SPENT_SUBSCRIPTIONS]; /* destroyed after the connection */
};

/* Does not wait for a server. NULL on failure. */
struct nats_link *nats_link_open(const struct cluster_options *options, struct error *error);
/* Once every session is released. Accepts NULL. */
void nats_link_close(struct nats_link *link);

/* The rest is for any thread. */

/* The cluster's NAME, which can be a word of a subject and a part of a stream's name. */
const char *nats_link_name(const struct nats_link *link);
/* Fails while there is no connection, with the reason and no secret. Never blocks. */
bool nats_link_check(struct nats_link *link, struct error *error);
/* Whether every server has failed to connect since the last connection. Never blocks. */
bool nats_link_is_cut_off(const struct nats_link *link);
/* The largest message that the latest server takes. Never blocks. */
size_t nats_link_payload_bytes(const struct nats_link *link);

/* A reference to the present connection; or NULL, when nats_link_check would fail. */
struct nats_session *nats_link_hold(struct nats_link *link, struct error *error);
void nats_session_release(struct nats_session *session); /* Accepts NULL. */
/* Says whether JetStream answered a request. The link goes on to the next server when it has not for a while. */
void nats_session_note(struct nats_session *session, enum nats_request kind, bool answered);
/* Destroys the subscription, once no message for it is on its way in: libnats 3.4 crashes on one that is. */
void nats_session_unsubscribe(struct nats_session *session, natsSubscription *subscription);
