#include "server/cluster/courier.h"

#include "base/buffer.h"
#include "server/cluster/nats_link.h"
#include "server/cluster/timing.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define WAIT_MS 20
#define BREAK_MS 1000 /* a longer turn of the thread means that the process was stopped, or NATS is stuck */
#define MAX_PENDING_MESSAGES 4096

struct courier {
    struct nats_link *link;
    struct workers *workers;
    void (*receive)(void *context, struct text message);
    void *context;
    char subject[128];
    pthread_t thread;
    atomic_bool stopping;
    _Atomic int64_t since_ms, turned_ms;

    pthread_mutex_t mutex;       /* guards the rest */
    struct buffer outbox, inbox; /* each message is its size_t size, and then its bytes */
    struct task delivery;
    bool posted;
};

static void box_add(struct buffer *box, struct text message)
{
    if (box->size + message.size > MAX_COURIER_BYTES || buffer_reserve(box, sizeof message.size + message.size) == NULL)
        return;
    buffer_append(box, &message.size, sizeof message.size);
    buffer_append(box, message.bytes, message.size);
}

static bool box_next(const struct buffer *box, size_t *at, struct text *message)
{
    if (*at == box->size)
        return false;
    memcpy(&message->size, box->bytes + *at, sizeof message->size);
    message->bytes = box->bytes + *at + sizeof message->size;
    *at += sizeof message->size + message->size;
    return true;
}

static struct buffer box_take(struct courier *courier, struct buffer *box)
{
    pthread_mutex_lock(&courier->mutex);
    struct buffer taken = *box;
    *box = (struct buffer){0};
    courier->posted = courier->posted && box != &courier->inbox;
    pthread_mutex_unlock(&courier->mutex);
    return taken;
}

static void deliver(struct task *task)
{
    struct courier *courier = CONTAINER_OF(task, struct courier, delivery);
    struct buffer inbox = box_take(courier, &courier->inbox);
    struct text message;

    for (size_t at = 0; !courier->stopping && box_next(&inbox, &at, &message);)
        courier->receive(courier->context, message);
    buffer_free(&inbox);
}

static void send_outbox(struct courier *courier, struct nats_session *session)
{
    struct buffer outbox = box_take(courier, &courier->outbox);
    struct text message;

    for (size_t at = 0; session != NULL && box_next(&outbox, &at, &message);)
        natsConnection_Publish(session->connection, courier->subject, message.bytes, (int)message.size);
    buffer_free(&outbox);
}

/* False once the subscription has ended. */
static bool take_message(struct courier *courier, natsSubscription *subscription)
{
    natsMsg *message = NULL;
    natsStatus status = natsSubscription_NextMsg(&message, subscription, WAIT_MS);

    if (status != NATS_OK)
        return status == NATS_TIMEOUT || status == NATS_SLOW_CONSUMER;
    pthread_mutex_lock(&courier->mutex);
    box_add(&courier->inbox, nats_body(message));
    if (!courier->posted)
        workers_post(courier->workers, &courier->delivery);
    courier->posted = true;
    pthread_mutex_unlock(&courier->mutex);
    natsMsg_Destroy(message);
    return true;
}

static void serve_session(struct courier *courier, struct nats_session *session)
{
    natsSubscription *subscription = NULL;

    if (natsConnection_SubscribeSync(&subscription, session->connection, courier->subject) != NATS_OK)
        return;
    natsSubscription_SetPendingLimits(subscription, MAX_PENDING_MESSAGES, MAX_COURIER_BYTES);
    do {
        int64_t now_ms = timing_now_ms();
        if (courier->since_ms == 0 || now_ms - courier->turned_ms > BREAK_MS)
            courier->since_ms = now_ms;
        courier->turned_ms = now_ms;
        send_outbox(courier, session);
    } while (!courier->stopping && !session->is_over && take_message(courier, subscription));
    courier->since_ms = 0;
    send_outbox(courier, session);
    nats_session_unsubscribe(session, subscription);
}

static void *run_courier(void *argument)
{
    struct courier *courier = argument;

    while (!courier->stopping) {
        struct error ignored;
        struct nats_session *session = nats_link_hold(courier->link, &ignored);
        send_outbox(courier, NULL);
        if (session != NULL)
            serve_session(courier, session);
        nats_session_release(session);
        if (!courier->stopping)
            nats_Sleep(WAIT_MS);
    }
    return NULL;
}

struct courier *courier_new(struct nats_link *link, struct workers *workers,
                            void (*receive)(void *context, struct text message), void *context, struct error *error)
{
    struct courier *courier = malloc(sizeof *courier);

    if (courier == NULL) {
        error_no_memory(error);
        return NULL;
    }
    *courier = (struct courier){link, workers, receive, context, .delivery.done = deliver};
    snprintf(courier->subject, sizeof courier->subject, "weir.%s.nodes", nats_link_name(link));
    pthread_mutex_init(&courier->mutex, NULL);
    if (pthread_create(&courier->thread, NULL, run_courier, courier) == 0)
        return courier;
    error_fill(error, ERROR_UNAVAILABLE, "cannot start the thread that hears other nodes");
    pthread_mutex_destroy(&courier->mutex);
    free(courier);
    return NULL;
}

void courier_free(struct courier *courier)
{
    if (courier == NULL)
        return;
    courier->stopping = true;
    pthread_join(courier->thread, NULL);
    while (courier->posted)
        workers_wait(courier->workers);
    buffer_free(&courier->outbox);
    pthread_mutex_destroy(&courier->mutex);
    free(courier);
}

void courier_send(struct courier *courier, struct text message)
{
    pthread_mutex_lock(&courier->mutex);
    box_add(&courier->outbox, message);
    pthread_mutex_unlock(&courier->mutex);
}

size_t courier_message_bytes(const struct courier *courier)
{
    return nats_link_payload_bytes(courier->link);
}

int64_t courier_listening_since_ms(const struct courier *courier)
{
    return timing_now_ms() - courier->turned_ms > BREAK_MS ? 0 : courier->since_ms;
}
