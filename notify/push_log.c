#include "notify/push_log.h"

#include "base/bounds.h"
#include "notify/encodings.h"

#include <assert.h>

#define MAX_KEPT_BYTES (32 * MIB)
/* Of one push, as unread. It alone then never makes the server short of room. */
#define MAX_COUNTED_BYTES (64 * MIB)

void push_logs_init(struct push_logs *logs)
{
    *logs = (struct push_logs){0};
    list_init(&logs->keeping);
}

static void keep(struct push_logs *logs, struct push_log *log, const struct push *push)
{
    if (log->kept_bytes == 0) {
        list_append(&logs->keeping, &log->keeping_link);
        logs->keeping_count++;
    }
    log->kept_bytes += push->bytes;
    logs->kept_bytes += push->bytes;
}

static void unkeep(struct push_logs *logs, struct push_log *log, const struct push *push)
{
    log->kept_bytes -= push->bytes;
    logs->kept_bytes -= push->bytes;
    if (log->kept_bytes == 0) {
        list_remove(&log->keeping_link);
        logs->keeping_count--;
    }
}

static void drop_oldest(struct push_logs *logs, struct push_log *log)
{
    struct push *push = log->oldest;

    assert(push->queued == 0);
    unkeep(logs, log, push);
    log->bytes -= push->bytes;
    if ((log->oldest = push->next) == NULL)
        log->newest = NULL;
    push_release(push);
}

void push_logs_trim(struct push_logs *logs, void (*recycle)(struct push_log *log, struct batch *rows))
{
    for (struct list *link; logs->kept_bytes > MAX_KEPT_BYTES && (link = list_shift(&logs->keeping)) != NULL;) {
        struct push_log *log = CONTAINER_OF(link, struct push_log, keeping_link);
        size_t share = MAX_KEPT_BYTES / logs->keeping_count;
        list_append(&logs->keeping, link);
        while (log->kept_bytes > share && logs->kept_bytes > MAX_KEPT_BYTES) {
            struct batch *rows = batch_retain(log->oldest->rows);
            drop_oldest(logs, log);
            recycle(log, rows);
        }
    }
}

void push_log_clear(struct push_logs *logs, struct push_log *log)
{
    while (log->oldest != NULL)
        drop_oldest(logs, log);
}

void push_log_append(struct push_logs *logs, struct push_log *log, struct push *push)
{
    push->position = ++log->position;
    *(log->newest ? &log->newest->next : &log->oldest) = push;
    log->newest = push;
    log->bytes += push->bytes;
    keep(logs, log, push);
}

bool push_log_reaches(const struct push_log *log, uint64_t position)
{
    return position <= log->position && position >= (log->oldest ? log->oldest->position - 1 : log->position);
}

void push_log_queue(struct push_logs *logs, struct push_log *log, struct push *push)
{
    if (push->queued++ == 0)
        unkeep(logs, log, push);
    push_logs_add_reader(logs, push);
}

void push_log_unqueue(struct push_logs *logs, struct push_log *log, struct push *push)
{
    if (--push->queued == 0)
        keep(logs, log, push);
}

void push_logs_add_reader(struct push_logs *logs, struct push *push)
{
    if (push->readers++ == 0)
        logs->unread_bytes += MIN(push->bytes, MAX_COUNTED_BYTES);
    push_retain(push);
}

static void drop_unneeded_encodings(struct push_logs *logs, struct push *push)
{
    if (push->encodings == NULL || push->readers > 0 || push == logs->lent)
        return;
    logs->unread_bytes -= encodings_bytes(push->encodings);
    encodings_free(push->encodings);
    push->encodings = NULL;
}

void push_logs_remove_reader(struct push_logs *logs, struct push *push)
{
    if (--push->readers == 0)
        logs->unread_bytes -= MIN(push->bytes, MAX_COUNTED_BYTES);
    drop_unneeded_encodings(logs, push);
    push_release(push);
}

void push_logs_lend(struct push_logs *logs, struct push *push)
{
    struct push *before = logs->lent;

    logs->lent = push ? push_retain(push) : NULL;
    if (before != NULL)
        drop_unneeded_encodings(logs, before);
    push_release(before);
}

struct text piece_recall(const struct piece *piece, enum piece_format format)
{
    return encodings_find(piece->logs ? piece->logs->lent->encodings : NULL, piece->number, format);
}

void piece_remember(const struct piece *piece, enum piece_format format, struct text encoded)
{
    struct push_logs *logs = piece->logs;

    if (logs == NULL || logs->lent->readers == 0)
        return;
    logs->unread_bytes -= encodings_bytes(logs->lent->encodings);
    encodings_add(&logs->lent->encodings, piece->number, format, encoded);
    logs->unread_bytes += encodings_bytes(logs->lent->encodings);
}
