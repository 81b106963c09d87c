#include "base/bounds.h"
#include "notify/inspect.h"
#include "notify/internal.h"

#include <assert.h>
#include <stdlib.h>

#define HEARTBEAT_NS (6 * NS_PER_SECOND)

/* Past this many bytes that wait for all clients together, those that do not read lose theirs. */
#define MAX_UNREAD_BYTES (128 * MIB)
#define SWEEP_NS (100 * NS_PER_MS)
#define PATIENT_SWEEPS 20U
#define IMPATIENT_SWEEPS 3U /* past twice the bound */
#define MAX_PATIENCE_DOUBLINGS 5U

static void take_commit(void *context, const struct commit *commit)
{
    struct notify *notify = context;

    collections_take_commit(&notify->collections, commit);
}

static void evict(struct subscription *subscription)
{
    if (subscription->sending != NULL || subscription->queue != NULL)
        subscription_reset(subscription, true);
}

/* Silence is counted in sweeps, so a stall of the loop is held against nobody. A client that comes back is given twice
 * as long the next time, or a slow one might never get through a large snapshot. */
static void sweep(struct notify *notify)
{
    LIST_EACH(link, &notify->subscribers) {
        struct subscriber *subscriber = CONTAINER_OF(link, struct subscriber, link);
        size_t bytes = notify->logs.unread_bytes;
        uint32_t patience = bytes > 2 * MAX_UNREAD_BYTES ? IMPATIENT_SWEEPS : PATIENT_SWEEPS;
        if (list_empty(&subscriber->sendable) || bytes <= MAX_UNREAD_BYTES)
            continue;
        subscriber->evictions += subscriber->evicted && subscriber->silent_sweeps == 0;
        subscriber->evicted = subscriber->evicted && subscriber->silent_sweeps > 0;
        if (++subscriber->silent_sweeps <= patience << MIN(subscriber->evictions, MAX_PATIENCE_DOUBLINGS))
            continue;
        subscriber_each(subscriber, evict);
        subscriber->evicted = true;
        subscriber->silent_sweeps = 1;
    }
}

static int64_t sweep_due_ns(const struct notify *notify)
{
    return notify->logs.unread_bytes > MAX_UNREAD_BYTES ? notify->sweep_due_ns : INT64_MAX;
}

void notify_flush(struct notify *notify)
{
    push_logs_lend(&notify->logs, NULL);
    push_logs_trim(&notify->logs, channel_recycle);
    collections_flush(&notify->collections);
    progress_release(notify);
    int64_t now_ns = clock_steady_ns();
    linger_reap(notify, now_ns);
    if (now_ns >= sweep_due_ns(notify)) {
        notify->sweep_due_ns = now_ns + SWEEP_NS;
        sweep(notify);
    }
    if (now_ns < notify->heartbeat_due_ns)
        return;
    notify->heartbeat_due_ns = now_ns + HEARTBEAT_NS;
    LIST_EACH(link, &notify->subscribers)
        subscriber_each(CONTAINER_OF(link, struct subscriber, link), progress_beat);
}

int64_t notify_due_ns(const struct notify *notify)
{
    int64_t due_ns = MIN(notify->heartbeat_due_ns, sweep_due_ns(notify));

    return progress_is_due(notify) ? 0 : MIN(due_ns, collections_due_ns(&notify->collections));
}

void notify_set_stale(struct notify *notify, bool stale)
{
    if (notify->stale == stale)
        return;
    notify->stale = stale;
    LIST_EACH(link, &notify->subscribers)
        subscriber_each(CONTAINER_OF(link, struct subscriber, link), subscriber_wake);
}

bool notify_is_stale(const struct notify *notify)
{
    return notify->stale;
}

void notify_tune(struct notify *notify, struct notify_tuning tuning)
{
    notify->collections.tuning = tuning;
}

void notify_start_listing(struct notify *notify)
{
    notify->listing = notify->listed.previous;
}

bool notify_list_next(struct notify *notify, struct collection_report *report)
{
    if (notify->listing == &notify->listed)
        return false;
    channel_report(CONTAINER_OF(notify->listing, struct channel, listed_link), report);
    notify->listing = notify->listing->previous;
    return true;
}

struct notify *notify_new(struct store *store, uint64_t run_id)
{
    struct notify *notify = malloc(sizeof *notify);

    if (notify == NULL)
        return NULL;
    *notify = (struct notify){
        .store = store, .history_seed = hash_integer(run_id), .heartbeat_due_ns = clock_steady_ns() + HEARTBEAT_NS};
    collections_init(&notify->collections, store);
    push_logs_init(&notify->logs);
    list_init(&notify->listed);
    notify_start_listing(notify);
    list_init(&notify->subscribers);
    list_init(&notify->lingering);
    list_init(&notify->expired);
    store_listen(store, (struct store_listener){take_commit, notify});
    store_inspect(store, inspect_hooks(notify));
    return notify;
}

void notify_free(struct notify *notify)
{
    if (notify == NULL)
        return;
    assert(list_empty(&notify->subscribers));
    linger_reap(notify, INT64_MAX);
    push_logs_lend(&notify->logs, NULL);
    assert(notify->channels.count == 0 && notify->logs.unread_bytes == 0 && notify->logs.kept_bytes == 0);
    hash_free(&notify->channels);
    store_listen(notify->store, (struct store_listener){0});
    store_inspect(notify->store, (struct store_inspector){0});
    free(notify);
}
