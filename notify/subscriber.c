#include "base/bounds.h"
#include "base/number.h"
#include "notify/internal.h"

#include <stdlib.h>

/* For queued changes, and again for queued snapshots. One push may take a subscriber past it. */
#define MAX_QUEUED_BYTES (32 * MIB)
#define MAX_COLLECTIONS 1000000

static struct collection *find(const struct subscriber *subscriber, uint64_t tag)
{
    return hash_find(&subscriber->by_tag, hash_integer(tag), NULL, NULL);
}

static size_t *count_for(struct subscriber *subscriber, const struct push *push)
{
    return push->reset ? &subscriber->snapshot_bytes : &subscriber->change_bytes;
}

static void unqueue(struct subscriber *subscriber, struct push *push)
{
    *count_for(subscriber, push) -= push->counted_bytes;
    list_remove(&push->link);
}

void subscriber_drop_pushes(struct collection *collection, bool all)
{
    LIST_EACH(link, &collection->pushes) {
        struct push *push = CONTAINER_OF(link, struct push, link);
        if (push->started && !all)
            continue;
        unqueue(collection->subscriber, push);
        push_release(push);
    }
}

void subscriber_wake(struct collection *collection)
{
    struct subscriber *subscriber = collection->subscriber;
    bool was_idle = list_empty(&subscriber->sendable);

    if (!list_linked(&collection->sendable_link))
        list_append(&subscriber->sendable, &collection->sendable_link);
    if (was_idle)
        subscriber->ready(subscriber->context);
}

static void stall(struct collection *collection)
{
    collection_stop(collection);
    subscriber_drop_pushes(collection, false);
    collection->stalled = true;
    subscriber_wake(collection);
}

bool subscriber_stall_if_behind(struct collection *collection)
{
    bool behind = collection->needs_reset && collection->subscriber->snapshot_bytes > MAX_QUEUED_BYTES;

    if (behind)
        stall(collection);
    return behind;
}

void subscriber_queue(struct collection *collection, struct push *push)
{
    struct subscriber *subscriber = collection->subscriber;
    bool says_nothing = !push->reset && push_change_count(push) == 0;

    /* A collection with nothing queued is not the one that is behind, and adds just this one push. */
    if (says_nothing ||
        (subscriber->change_bytes > MAX_QUEUED_BYTES && !push->reset && !list_empty(&collection->pushes))) {
        push_release(push);
        if (!says_nothing)
            stall(collection);
        return;
    }
    if (push->reset)
        subscriber_drop_pushes(collection, false);
    push->counted_bytes = push_bytes(push);
    *count_for(subscriber, push) += push->counted_bytes;
    list_append(&collection->pushes, &push->link);
    collection->pushed = true;
    subscriber_wake(collection);
}

static void write_token(const struct notify *notify, struct piece *piece)
{
    size_t size = number_format_integer((int64_t)(notify->run_id & INT64_MAX), piece->token);

    piece->token[size++] = '.';
    number_format_integer((int64_t)piece->seq, piece->token + size);
}

static void next_of_push(struct collection *collection, struct piece *piece)
{
    struct push *push = CONTAINER_OF(collection->pushes.next, struct push, link);

    push_next_piece(push, piece);
    if (piece->more)
        return;
    write_token(collection->notify, piece);
    unqueue(collection->subscriber, push);
    collection->subscriber->lent = push;
}

static void give_error(struct collection *collection, struct piece *piece)
{
    struct subscriber *subscriber = collection->subscriber;

    if (collection->error != NULL)
        subscriber->last_error = *collection->error;
    else
        error_no_memory(&subscriber->last_error);
    piece->kind = PIECE_ERROR;
    piece->error = &subscriber->last_error;
    subscriber_close(subscriber, collection->tag);
}

static bool is_current(const struct collection *collection)
{
    return !collection->stale && collection->refresh == NULL && !list_linked(&collection->changed_link);
}

/* False if the collection has no piece after all. */
static bool next_of(struct collection *collection, struct piece *piece)
{
    *piece = (struct piece){.tag = collection->tag};
    if (!list_empty(&collection->pushes)) {
        next_of_push(collection, piece);
        collection->owes_progress = false;
        if (!list_empty(&collection->pushes) || collection->ended || collection->stalled)
            list_append(&collection->subscriber->sendable, &collection->sendable_link);
        return true;
    }
    if (collection->ended) {
        give_error(collection, piece);
        return true;
    }
    if (collection->stalled) {
        collection->stalled = false;
        collection_restart(collection);
    }
    bool owed = collection->owes_progress && !collection->needs_reset;
    collection->owes_progress = false;
    piece->kind = PIECE_PROGRESS;
    piece->seq = is_current(collection) ? store_seq(collection->notify->store) : collection->synced_seq;
    return owed;
}

bool subscriber_next(struct subscriber *subscriber, struct piece *piece)
{
    push_release(subscriber->lent);
    subscriber->lent = NULL;
    for (struct list *link; (link = list_shift(&subscriber->sendable)) != NULL;) {
        if (next_of(CONTAINER_OF(link, struct collection, sendable_link), piece))
            return true;
    }
    return false;
}

bool subscriber_open(struct subscriber *subscriber, uint64_t tag, const struct query *query,
                     const struct watch_options *options, struct error *error)
{
    if (options != NULL && (options->durable || options->every_ms != 0))
        return error_set(error, ERROR_INVALID, "durable and every are not supported");
    if (subscriber->by_tag.count == MAX_COLLECTIONS)
        return error_set(error, ERROR_LIMIT, "a connection may have at most %d collections", MAX_COLLECTIONS);
    struct collection *collection = collection_new(subscriber, tag, query, error);
    if (collection == NULL)
        return false;
    if (hash_add(&subscriber->by_tag, hash_integer(tag), collection))
        return true;
    collection_free(collection);
    return error_no_memory(error);
}

void subscriber_await(struct subscriber *subscriber, uint64_t tag, uint64_t seq)
{
    struct collection *collection = find(subscriber, tag);

    (void)seq;
    if (collection == NULL)
        return;
    collection->owes_progress = true;
    subscriber_wake(collection);
}

void subscriber_close(struct subscriber *subscriber, uint64_t tag)
{
    struct collection *collection = find(subscriber, tag);

    if (collection == NULL)
        return;
    hash_remove(&subscriber->by_tag, hash_integer(tag), collection);
    collection_free(collection);
}

bool subscriber_has(const struct subscriber *subscriber, uint64_t tag)
{
    return find(subscriber, tag) != NULL;
}

struct collection_status subscriber_inspect(const struct subscriber *subscriber, uint64_t tag)
{
    const struct collection *collection = find(subscriber, tag);

    return (struct collection_status){.incremental = collection->plan != NULL && collection->plan->table != NULL,
                                      .current = is_current(collection)};
}

struct subscriber *subscriber_new(struct notify *notify, void (*ready)(void *context), void *context)
{
    struct subscriber *subscriber = calloc(1, sizeof *subscriber);

    if (subscriber == NULL)
        return NULL;
    *subscriber = (struct subscriber){.notify = notify, .ready = ready, .context = context};
    list_init(&subscriber->sendable);
    list_init(&subscriber->waiting);
    return subscriber;
}

void subscriber_free(struct subscriber *subscriber)
{
    if (subscriber == NULL)
        return;
    for (size_t i = 0; i < subscriber->by_tag.capacity; i++) {
        if (subscriber->by_tag.slots[i].item != NULL)
            collection_free(subscriber->by_tag.slots[i].item);
    }
    hash_free(&subscriber->by_tag);
    list_remove(&subscriber->waiting_link);
    push_release(subscriber->lent);
    free(subscriber);
}
