/* Tells a client how far its copy is current: after a resume, on request, when it has heard nothing for a while, and
 * when the node turns stale or fresh. Holds back what a durable subscription may not see yet. */
#include "notify/internal.h"

/* The first comes at any time after the last message, so a client hears something every two beats. */
#define MAX_SILENT_BEATS 2

static struct agenda *agenda_of(const struct subscription *subscription)
{
    struct notify *notify = subscription->subscriber->notify;

    return subscription->waits_for_disk ? &notify->for_disk : &notify->for_commit;
}

void progress_stop_waiting(struct subscription *subscription)
{
    agenda_cancel(agenda_of(subscription), &subscription->wait);
    subscription->waits_for_disk = subscription->holds_progress = false;
}

static void wait_for(struct subscription *subscription, uint64_t seq, bool on_disk)
{
    progress_stop_waiting(subscription);
    subscription->waits_for_disk = on_disk;
    agenda_set(agenda_of(subscription), &subscription->wait, (int64_t)MIN(seq, INT64_MAX));
}

static bool is_showable(const struct subscription *subscription, uint64_t seq)
{
    return !subscription->durable || seq <= store_durable_seq(subscription->subscriber->notify->store);
}

bool progress_allows(struct subscription *subscription, uint64_t seq)
{
    if (is_showable(subscription, seq))
        return true;
    wait_for(subscription, seq, true);
    return false;
}

void progress_note(struct subscription *subscription, uint64_t seq)
{
    subscription->seq = seq;
    subscription->silent_beats = 0;
    if (subscription->durable)
        progress_stop_waiting(subscription);
    if (subscription->awaiting && seq >= subscription->awaited_seq) {
        subscription->awaiting = seq < subscription->last_awaited_seq;
        subscription->awaited_seq = seq + 1;
    }
}

static bool give(struct subscription *subscription, uint64_t seq, struct piece *piece)
{
    piece->kind = PIECE_PROGRESS;
    piece->seq = seq;
    piece->stale = subscription->told_stale = subscription->subscriber->notify->stale;
    subscription->resuming = subscription->stale_reset = false;
    progress_note(subscription, seq);
    return true;
}

/* With more pushes queued, all that can be said is what the last one said. */
static bool next_between_pushes(struct subscription *subscription, struct piece *piece)
{
    uint64_t seq = subscription->seq;
    bool due = subscription->resuming ? seq > 0 && seq >= subscription->joined_seq && seq < subscription->queue->seq
                                      : subscription->silent_beats >= MAX_SILENT_BEATS &&
                                            !is_showable(subscription, subscription->queue->seq);

    return due && give(subscription, seq, piece);
}

/* Picks the seq of the progress that is due, or has the subscription woken when one may be. */
static bool pick(struct subscription *subscription, uint64_t *seq)
{
    struct channel *channel = subscription->channel;
    bool waits = subscription->resuming || subscription->awaiting;
    uint64_t wanted = subscription->resuming ? subscription->joined_seq : subscription->awaited_seq;

    *seq = MAX(collection_seq(&channel->collection), subscription->seq);
    if (subscription->silent_beats >= MAX_SILENT_BEATS || (waits && *seq >= wanted))
        return true;
    if (waits && wanted > store_seq(channel->notify->store)) {
        wait_for(subscription, wanted, false);
    } else if (waits) {
        channel->awaited = true;
        collection_hurry(&channel->collection, wanted);
    }
    return false;
}

bool progress_owes_news(const struct subscription *subscription)
{
    return subscription->stale_reset || subscription->told_stale != subscription->subscriber->notify->stale;
}

bool progress_next(struct subscription *subscription, struct piece *piece)
{
    if (progress_owes_news(subscription) && !subscription->resuming) {
        if (subscription->subscriber->notify->stale)
            return give(subscription, subscription->seq, piece);
        subscription->resuming = true; /* as after a resume, it hears once it has what it missed */
        subscription->joined_seq = store_seq(subscription->subscriber->notify->store);
    }
    if (subscription->queue != NULL && !subscription->holds_progress)
        return next_between_pushes(subscription, piece);
    /* A held progress keeps its seq, since the latest commit may never be on disk while rows stream in. */
    uint64_t seq = subscription->holds_progress ? (uint64_t)subscription->wait.due : 0;
    if (!subscription->holds_progress && !pick(subscription, &seq))
        return false;
    if (progress_allows(subscription, seq))
        return give(subscription, seq, piece);
    subscription->holds_progress = true;
    return false;
}

void progress_await(struct subscription *subscription, uint64_t seq)
{
    seq = seq > 0 ? seq : store_seq(subscription->subscriber->notify->store);
    subscription->awaited_seq = subscription->awaiting ? MIN(subscription->awaited_seq, seq) : seq;
    subscription->last_awaited_seq = subscription->awaiting ? MAX(subscription->last_awaited_seq, seq) : seq;
    subscription->awaiting = true;
    subscriber_wake(subscription);
}

void progress_beat(struct subscription *subscription)
{
    if (subscription->silent_beats < MAX_SILENT_BEATS)
        subscription->silent_beats++;
    if (subscription->silent_beats == MAX_SILENT_BEATS)
        subscriber_wake(subscription);
}

static void release(struct agenda *agenda, uint64_t seq)
{
    for (struct agenda_entry *entry; (entry = agenda_take(agenda, (int64_t)seq)) != NULL;) {
        struct subscription *subscription = CONTAINER_OF(entry, struct subscription, wait);
        subscription->waits_for_disk = false;
        subscriber_wake(subscription);
    }
}

void progress_release(struct notify *notify)
{
    release(&notify->for_commit, store_seq(notify->store));
    release(&notify->for_disk, store_durable_seq(notify->store));
}

bool progress_is_due(const struct notify *notify)
{
    return agenda_due(&notify->for_commit) <= (int64_t)store_seq(notify->store) ||
           agenda_due(&notify->for_disk) <= (int64_t)store_durable_seq(notify->store);
}
