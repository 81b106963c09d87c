/* A NATS subscription whose messages wait for the loop. Loop thread only, unless it says so. */
#pragma once

#include "server/connect/brokers/bell.h"
#include "server/connect/brokers/nats.h"

#include <pthread.h>

#define NATS_MAILBOX_BYTES (32 * MIB) /* with this much waiting, more is dropped */

struct nats_mailbox {
    struct bell bell; /* rung when a message comes to an empty one, and when the subscription ends */

    /* The rest is this module's. */
    natsSubscription *subscription;
    pthread_mutex_t mutex;
    pthread_cond_t ending;
    struct list messages;
    size_t bytes;
    int64_t count, dropped, dropped_by_library;
    bool listening;
};

/* Whether or not it fails, nats_mailbox_free must follow. */
bool nats_mailbox_init(struct nats_mailbox *mailbox, struct event_base *base, void (*rung)(void *context),
                       void *context, struct error *error);
void nats_mailbox_free(struct nats_mailbox *mailbox);

/* These two on the client's thread. `queue` may be NULL. */
bool nats_mailbox_subscribe(struct nats_mailbox *mailbox, struct nats_client *client, const char *subject,
                            const char *queue, struct error *error);
void nats_mailbox_unsubscribe(struct nats_mailbox *mailbox);

/* The oldest message, which the caller destroys. If there is none, *ended says whether that is for good. */
natsMsg *nats_mailbox_take(struct nats_mailbox *mailbox, bool *ended);
/* How many were dropped since the last call. Sets how many wait. */
int64_t nats_mailbox_count_dropped(struct nats_mailbox *mailbox, int64_t *waiting);
