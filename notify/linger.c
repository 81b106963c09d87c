/* A collection whose client lost its connection goes on for a while, so that the client can resume. */
#include "base/bounds.h"
#include "notify/internal.h"

#define MAX_LINGERING 100000
#define MAX_LINGERING_BYTES (128 * MIB)

static struct channel *first_of(struct list *channels)
{
    return CONTAINER_OF(channels->next, struct channel, linger_link);
}

void linger_stop(struct channel *channel)
{
    list_remove(&channel->linger_link);
    channel->notify->lingering_count -= channel->lingers;
    channel->notify->lingering_bytes -= channel->linger_bytes;
    channel->lingers = false;
    channel->linger_bytes = 0;
}

void linger_review(struct channel *channel)
{
    struct notify *notify = channel->notify;
    struct collection_report report;

    channel_report(channel, &report);
    notify->lingering_bytes += report.bytes - channel->linger_bytes;
    channel->linger_bytes = report.bytes;
    if (channel->history == 0 || report.bytes > MAX_LINGERING_BYTES ||
        !push_log_reaches(&channel->log, channel->linger_position)) {
        linger_stop(channel);
        list_append(&notify->expired, &channel->linger_link);
    }
}

void linger_start(struct channel *channel)
{
    struct notify *notify = channel->notify;
    int64_t now_ns = clock_steady_ns();

    if (channel->resumable_ns <= now_ns) {
        channel_free(channel);
        return;
    }
    collection_watch(&channel->collection, NULL);
    channel->lingers = true;
    notify->lingering_count++;
    list_append(&notify->lingering, &channel->linger_link);
    linger_review(channel);
    linger_reap(notify, now_ns);
}

void linger_reap(struct notify *notify, int64_t now_ns)
{
    while (!list_empty(&notify->expired))
        channel_free(first_of(&notify->expired));
    while (notify->lingering_count > 0 &&
           (notify->lingering_count > MAX_LINGERING || notify->lingering_bytes > MAX_LINGERING_BYTES ||
            first_of(&notify->lingering)->resumable_ns <= now_ns))
        channel_free(first_of(&notify->lingering));
}
