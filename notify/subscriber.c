/* One client's subscriptions, which take turns to send. notify.h has the contract. */
#include "notify/internal.h"

#include <stdlib.h>

#define MAX_COLLECTIONS 1000000
#define MAX_SNAPSHOTS 8 /* asked for, and not yet sent */

static struct subscription *find(const struct subscriber *subscriber, uint64_t tag)
{
    return hash_find(&subscriber->by_tag, hash_integer(tag), NULL, NULL);
}

static struct subscription *shift(struct list *subscriptions)
{
    struct list *link = list_shift(subscriptions);

    return link ? CONTAINER_OF(link, struct subscription, subscriber_link) : NULL;
}

void subscriber_wake(struct subscription *subscription)
{
    struct subscriber *subscriber = subscription->subscriber;
    bool was_idle = list_empty(&subscriber->sendable);

    if (list_linked(&subscription->subscriber_link))
        return;
    list_append(&subscriber->sendable, &subscription->subscriber_link);
    if (was_idle)
        subscriber->ready(subscriber->context);
}

void subscriber_end_snapshot(struct subscriber *subscriber)
{
    subscriber->snapshots--;
    if (!list_empty(&subscriber->unasked))
        subscriber->ready(subscriber->context);
}

/* Only a client that reads gets here, so one that has stalled makes no more of them. */
static void ask_for_snapshots(struct subscriber *subscriber)
{
    while (subscriber->snapshots < MAX_SNAPSHOTS && !list_empty(&subscriber->unasked)) {
        struct subscription *subscription = shift(&subscriber->unasked);
        subscriber->snapshots++;
        subscription->state = SUBSCRIPTION_ASKED;
        subscription->joined_seq = store_seq(subscriber->notify->store);
        channel_ask(subscription);
    }
}

bool subscriber_next(struct subscriber *subscriber, struct piece *piece)
{
    subscriber->silent_sweeps = 0;
    for (;;) {
        ask_for_snapshots(subscriber);
        struct subscription *subscription = shift(&subscriber->sendable);
        if (subscription == NULL)
            return false;
        if (subscription_next(subscription, piece))
            return true;
    }
}

static bool check_open(const struct subscriber *subscriber, const struct watch_options *options, struct error *error)
{
    if (subscriber->by_tag.count == MAX_COLLECTIONS)
        return error_set(error, ERROR_LIMIT, "a connection may have at most %d collections", MAX_COLLECTIONS);
    if (options->every_ms < 0 || options->every_ms > MAX_EVERY_MS)
        return error_set(error, ERROR_INVALID, "every must be from 0 to 24 hours");
    return true;
}

bool subscriber_open(struct subscriber *subscriber, uint64_t tag, const struct query *query,
                     const struct watch_options *options, struct error *error)
{
    struct watch_options chosen = options ? *options : (struct watch_options){0};

    if (!check_open(subscriber, &chosen, error))
        return false;
    struct subscription *subscription = malloc(sizeof *subscription);
    if (subscription == NULL || !hash_add(&subscriber->by_tag, hash_integer(tag), subscription)) {
        free(subscription);
        return error_no_memory(error);
    }
    *subscription = (struct subscription){.subscriber = subscriber, .tag = tag, .durable = chosen.durable};
    if (channel_join(subscription, query, chosen.every_ms, error)) {
        if (chosen.durable)
            store_note_durable_watcher(subscriber->notify->store, true);
        subscription_start(subscription, chosen.resume);
        return true;
    }
    hash_remove(&subscriber->by_tag, hash_integer(tag), subscription);
    free(subscription);
    return false;
}

void subscriber_await(struct subscriber *subscriber, uint64_t tag, uint64_t seq)
{
    struct subscription *subscription = find(subscriber, tag);

    if (subscription != NULL)
        progress_await(subscription, seq);
}

void subscriber_close(struct subscriber *subscriber, uint64_t tag)
{
    struct subscription *subscription = find(subscriber, tag);

    if (subscription == NULL)
        return;
    hash_remove(&subscriber->by_tag, hash_integer(tag), subscription);
    subscription_free(subscription, false);
}

size_t subscriber_count(const struct subscriber *subscriber)
{
    return subscriber->by_tag.count;
}

bool subscriber_has(const struct subscriber *subscriber, uint64_t tag)
{
    return find(subscriber, tag) != NULL;
}

struct collection_status subscriber_inspect(const struct subscriber *subscriber, uint64_t tag)
{
    const struct subscription *subscription = find(subscriber, tag);
    struct collection_report report;

    channel_report(subscription->channel, &report);
    return (struct collection_status){
        .incremental = report.incremental,
        .current = subscription->state == SUBSCRIPTION_FOLLOWING &&
                   collection_seq(&subscription->channel->collection) == store_seq(subscriber->notify->store),
        .reruns = report.reruns,
        .plan = report.plan,
    };
}

void subscriber_each(struct subscriber *subscriber, void (*visit)(struct subscription *subscription))
{
    for (size_t i = 0; i < subscriber->by_tag.capacity; i++) {
        if (subscriber->by_tag.slots[i].item != NULL)
            visit(subscriber->by_tag.slots[i].item);
    }
}

struct subscriber *subscriber_new(struct notify *notify, void (*ready)(void *context), void *context)
{
    struct subscriber *subscriber = malloc(sizeof *subscriber);
    struct lane *lane = subscriber ? lane_new(&notify->collections.lanes) : NULL;

    if (lane == NULL) {
        free(subscriber);
        return NULL;
    }
    *subscriber = (struct subscriber){.notify = notify, .ready = ready, .context = context, .lane = lane};
    list_init(&subscriber->sendable);
    list_init(&subscriber->unasked);
    list_append(&notify->subscribers, &subscriber->link);
    return subscriber;
}

static void lose(struct subscription *subscription)
{
    subscription_free(subscription, true);
}

void subscriber_free(struct subscriber *subscriber)
{
    if (subscriber == NULL)
        return;
    while (shift(&subscriber->unasked) != NULL)
        continue; /* so that `ready` is not called for them */
    subscriber_each(subscriber, lose);
    hash_free(&subscriber->by_tag);
    list_remove(&subscriber->link);
    lane_release(subscriber->lane);
    free(subscriber);
}
