#include "server/connect/brokers/nats_mailbox.h"

#include "base/bounds.h"

#include <stdlib.h>

#define MESSAGE_OVERHEAD_BYTES 256

struct waiting {
    struct list link;
    natsMsg *message;
};

static size_t size_of(const natsMsg *message)
{
    return (size_t)natsMsg_GetDataLength(message) + MESSAGE_OVERHEAD_BYTES;
}

bool nats_mailbox_init(struct nats_mailbox *mailbox, struct event_base *base, void (*rung)(void *context),
                       void *context, struct error *error)
{
    *mailbox = (struct nats_mailbox){.mutex = PTHREAD_MUTEX_INITIALIZER, .ending = PTHREAD_COND_INITIALIZER};
    list_init(&mailbox->messages);
    return bell_open(&mailbox->bell, base, rung, context, error);
}

void nats_mailbox_free(struct nats_mailbox *mailbox)
{
    bool ended = false;

    for (natsMsg *message; (message = nats_mailbox_take(mailbox, &ended)) != NULL;)
        natsMsg_Destroy(message);
    bell_mute(&mailbox->bell);
    bell_close(&mailbox->bell);
    pthread_cond_destroy(&mailbox->ending);
    pthread_mutex_destroy(&mailbox->mutex);
}

/* On the library's one thread for all deliveries, so it never waits for room. */
static void put(natsConnection *connection, natsSubscription *subscription, natsMsg *message, void *context)
{
    struct nats_mailbox *mailbox = context;
    struct waiting *waiting = NULL;

    (void)connection, (void)subscription;
    pthread_mutex_lock(&mailbox->mutex);
    if (mailbox->bytes < NATS_MAILBOX_BYTES && (waiting = malloc(sizeof *waiting)) != NULL) {
        waiting->message = message;
        list_append(&mailbox->messages, &waiting->link);
        mailbox->bytes += size_of(message);
        if (mailbox->count++ == 0)
            bell_ring(&mailbox->bell);
    } else {
        mailbox->dropped++;
        natsMsg_Destroy(message);
    }
    pthread_mutex_unlock(&mailbox->mutex);
}

/* After the last `put`, whether we unsubscribed or the connection is gone. */
static void complete(void *context)
{
    struct nats_mailbox *mailbox = context;

    pthread_mutex_lock(&mailbox->mutex);
    mailbox->listening = false;
    bell_ring(&mailbox->bell);
    pthread_cond_signal(&mailbox->ending);
    pthread_mutex_unlock(&mailbox->mutex);
}

bool nats_mailbox_subscribe(struct nats_mailbox *mailbox, struct nats_client *client, const char *subject,
                            const char *queue, struct error *error)
{
    struct nats_attempt attempt = nats_attempt_begin(client);
    natsSubscription **made = &mailbox->subscription;
    natsStatus status = queue != NULL
                            ? natsConnection_QueueSubscribe(made, client->connection, subject, queue, put, mailbox)
                            : natsConnection_Subscribe(made, client->connection, subject, put, mailbox);

    pthread_mutex_lock(&mailbox->mutex);
    if (status == NATS_OK)
        status = natsSubscription_SetOnCompleteCB(*made, complete, mailbox);
    mailbox->listening = status == NATS_OK;
    pthread_mutex_unlock(&mailbox->mutex);
    if (status == NATS_OK)
        status = natsSubscription_SetPendingLimits(*made, NATS_MAILBOX_BYTES / MESSAGE_OVERHEAD_BYTES, MAX_FRAME_BYTES);
    return nats_check(status, "subscribe to NATS", error) && nats_flush(client, error) &&
           nats_attempt_allowed(client, &attempt, "Subscription", subject, error);
}

void nats_mailbox_unsubscribe(struct nats_mailbox *mailbox)
{
    natsSubscription_Destroy(mailbox->subscription);
    pthread_mutex_lock(&mailbox->mutex);
    while (mailbox->listening)
        pthread_cond_wait(&mailbox->ending, &mailbox->mutex);
    pthread_mutex_unlock(&mailbox->mutex);
}

natsMsg *nats_mailbox_take(struct nats_mailbox *mailbox, bool *ended)
{
    natsMsg *message = NULL;

    pthread_mutex_lock(&mailbox->mutex);
    struct list *link = list_shift(&mailbox->messages);
    if (link != NULL) {
        struct waiting *waiting = CONTAINER_OF(link, struct waiting, link);
        message = waiting->message;
        mailbox->bytes -= size_of(message);
        mailbox->count--;
        free(waiting);
    }
    *ended = !mailbox->listening;
    pthread_mutex_unlock(&mailbox->mutex);
    return message;
}

int64_t nats_mailbox_count_dropped(struct nats_mailbox *mailbox, int64_t *waiting)
{
    int64_t by_library = mailbox->dropped_by_library;

    natsSubscription_GetDropped(mailbox->subscription, &by_library);
    pthread_mutex_lock(&mailbox->mutex);
    int64_t dropped = mailbox->dropped + by_library - mailbox->dropped_by_library;
    mailbox->dropped = 0;
    mailbox->dropped_by_library = by_library;
    *waiting = mailbox->count;
    pthread_mutex_unlock(&mailbox->mutex);
    return dropped;
}
