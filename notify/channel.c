/* One collection for all who ask the same query. channel.h and internal.h have the contracts. */
#include "notify/internal.h"

#include <stdlib.h>

#define RESUMABLE_NS (60 * NS_PER_SECOND)

static struct channel *channel_of(struct collection *collection)
{
    return CONTAINER_OF(collection, struct channel, collection);
}

static struct subscription *subscription_of(struct list *link)
{
    return CONTAINER_OF(link, struct subscription, channel_link);
}

static bool has_key(const void *channel, const void *key)
{
    return text_equal(query_key_text(((const struct channel *)channel)->key), query_key_text(key));
}

static void unlist(struct channel *channel)
{
    struct notify *notify = channel->notify;

    if (!list_linked(&channel->listed_link))
        return;
    if (notify->listing == &channel->listed_link)
        notify->listing = notify->listing->previous;
    list_remove(&channel->listed_link);
    hash_remove(&notify->channels, hash_text(query_key_text(channel->key)), channel);
}

/* Takes over the key. NULL when memory runs out. */
static struct channel *find_or_make(struct notify *notify, struct query_key *key)
{
    uint64_t hash = hash_text(query_key_text(key));
    struct channel *found = hash_find(&notify->channels, hash, has_key, key);
    struct channel *channel = found ? NULL : calloc(1, sizeof *channel);

    if (channel == NULL || !hash_add(&notify->channels, hash, channel)) {
        free(channel);
        free(key);
        return found;
    }
    channel->notify = notify;
    channel->key = key;
    channel->id = ++notify->last_channel_id;
    list_append(&notify->listed, &channel->listed_link);
    list_init(&channel->following);
    list_init(&channel->joining);
    collection_init(&channel->collection, &notify->collections, key);
    return channel;
}

void channel_free(struct channel *channel)
{
    linger_stop(channel);
    unlist(channel);
    collection_close(&channel->collection);
    push_log_clear(&channel->notify->logs, &channel->log);
    free(channel->key);
    free(channel);
}

bool channel_join(struct subscription *subscription, const struct query *query, int64_t every_ms, struct error *error)
{
    struct query_key *key = query_key_new(query, every_ms, error);

    if (key == NULL)
        return false;
    struct channel *channel = find_or_make(subscription->subscriber->notify, key);
    if (channel == NULL)
        return error_no_memory(error);
    if (!collection_prepare(&channel->collection, error)) {
        if (channel->subscription_count == 0)
            channel_free(channel);
        return false;
    }
    linger_stop(channel);
    channel->subscription_count++;
    subscription->channel = channel;
    collection_watch(&channel->collection, subscription->subscriber->lane);
    return true;
}

void channel_leave(struct subscription *subscription, bool lost)
{
    struct channel *channel = subscription->channel;

    list_remove(&subscription->channel_link);
    if (lost) {
        channel->resumable_ns = clock_steady_ns() + RESUMABLE_NS;
        channel->linger_position = channel->log.position;
    }
    if (--channel->subscription_count == 0)
        linger_start(channel);
}

void channel_push(struct collection *collection, struct push *push, uint64_t seq)
{
    struct channel *channel = channel_of(collection);

    if (channel->history == 0 || push_change_count(push) == 0) {
        push_release(push);
        channel_advance(collection);
        return;
    }
    push->seq = seq;
    push->history = channel->history;
    push->bytes = push_bytes(push);
    channel->snapshot = NULL;
    push_log_append(&channel->notify->logs, &channel->log, push);
    LIST_EACH(link, &channel->following)
        subscription_take_push(subscription_of(link), push);
}

void channel_recycle(struct push_log *log, struct batch *rows)
{
    intake_recycle(&CONTAINER_OF(log, struct channel, log)->collection.intake, rows);
}

void channel_advance(struct collection *collection)
{
    struct channel *channel = channel_of(collection);

    if (channel->lingers)
        linger_review(channel);
    if (!channel->awaited)
        return;
    channel->awaited = false;
    LIST_EACH(link, &channel->following) {
        if (subscription_of(link)->awaiting || subscription_of(link)->resuming)
            subscriber_wake(subscription_of(link));
    }
}

bool channel_is_unread(struct collection *collection)
{
    const struct channel *channel = channel_of(collection);

    return list_empty(&channel->following) && !list_empty(&channel->joining) &&
           channel->resumable_ns <= clock_steady_ns();
}

void channel_ask(struct subscription *subscription)
{
    struct channel *channel = subscription->channel;

    if (channel->snapshot != NULL && channel->snapshot->seq >= subscription->joined_seq)
        subscription_take_snapshot(subscription, channel->snapshot);
    else
        collection_request_snapshot(&channel->collection);
}

void channel_snapshot(struct collection *collection, struct push *push, uint64_t seq)
{
    struct channel *channel = channel_of(collection);

    while (channel->history == 0)
        channel->history = hash_integer(++channel->notify->history_seed) & INT64_MAX;
    push->reset = true;
    push->seq = seq;
    push->history = channel->history;
    push->position = channel->log.position;
    push->bytes = push_bytes(push);
    channel->snapshot = push;
    LIST_EACH(link, &channel->joining) {
        if (subscription_of(link)->state == SUBSCRIPTION_ASKED)
            channel_ask(subscription_of(link));
    }
    if (push->readers == 0)
        channel->snapshot = NULL;
    push_release(push);
}

void channel_refuse(struct collection *collection, const struct error *error)
{
    LIST_EACH(link, &channel_of(collection)->joining) {
        if (subscription_of(link)->state == SUBSCRIPTION_ASKED)
            subscription_fail(subscription_of(link), error);
    }
}

static void end_history(struct channel *channel)
{
    channel->history = 0;
    channel->snapshot = NULL;
    if (channel->lingers)
        linger_review(channel);
}

void channel_void(struct collection *collection)
{
    struct channel *channel = channel_of(collection);

    end_history(channel);
    LIST_EACH(link, &channel->following)
        subscription_reset(subscription_of(link), false);
    push_log_clear(&channel->notify->logs, &channel->log);
}

void channel_rewind(struct collection *collection, uint64_t from, uint64_t to)
{
    LIST_EACH(link, &channel_of(collection)->joining) {
        struct subscription *subscription = subscription_of(link);
        subscription->seq = MIN(subscription->seq, to);
        subscription->joined_seq = MIN(subscription->joined_seq, to);
        if (subscription->awaited_seq <= from)
            subscription->awaited_seq = MIN(subscription->awaited_seq, to);
        if (subscription->last_awaited_seq <= from)
            subscription->last_awaited_seq = MIN(subscription->last_awaited_seq, to);
    }
}

void channel_end(struct collection *collection, const struct error *error)
{
    struct channel *channel = channel_of(collection);

    unlist(channel);
    end_history(channel);
    LIST_EACH(link, &channel->following)
        subscription_fail(subscription_of(link), error);
    LIST_EACH(link, &channel->joining)
        subscription_fail(subscription_of(link), error);
}

void channel_report(const struct channel *channel, struct collection_report *report)
{
    *report = (struct collection_report){
        .id = channel->id,
        .sql = query_key_sql(channel->key),
        .every_ms = channel->key->every_ms,
        .subscribers = channel->subscription_count,
        .pushes = channel->log.position,
        .log_bytes = channel->log.bytes,
    };
    collection_measure(&channel->collection, report);
    report->bytes +=
        sizeof *channel + query_key_text(channel->key).size + channel->subscription_count * sizeof(struct subscription);
}
