/* One client's place in a channel: it waits for a snapshot, or reads the log from some push on. */
#include "base/bounds.h"
#include "base/number.h"
#include "notify/internal.h"

#include <stdlib.h>

/* A subscription's next push never counts towards its subscriber's backlog, and a later one counts for this much at
 * most, so it takes more than a few large pushes to fall behind. */
#define MAX_BACKLOG_BYTES (32 * MIB)
#define MAX_COUNTED_PUSH_BYTES (8 * MIB)

static struct push_logs *logs_of(const struct subscription *subscription)
{
    return &subscription->subscriber->notify->logs;
}

static size_t backlog_bytes(const struct push *push)
{
    return push ? MIN(push->bytes, MAX_COUNTED_PUSH_BYTES) : 0;
}

static void enqueue(struct subscription *subscription, struct push *push)
{
    push_log_queue(logs_of(subscription), &subscription->channel->log, push);
    if (subscription->queue != NULL)
        subscription->subscriber->backlog_bytes += backlog_bytes(push);
    else
        subscription->queue = push;
}

/* The subscription is still a reader of the push. */
static struct push *dequeue(struct subscription *subscription)
{
    struct push *push = subscription->queue;

    subscription->queue = push->next;
    subscription->subscriber->backlog_bytes -= backlog_bytes(push->next);
    push_log_unqueue(logs_of(subscription), &subscription->channel->log, push);
    return push;
}

static void stop_sending(struct subscription *subscription)
{
    struct push *push = subscription->sending;

    subscription->sending = NULL;
    subscription->cursor = (struct push_cursor){0};
    if (push->reset)
        subscriber_end_snapshot(subscription->subscriber);
    if (push->reset && push->readers == 1 && subscription->channel->snapshot == push)
        subscription->channel->snapshot = NULL;
    push_logs_remove_reader(logs_of(subscription), push);
}

static void drop_pushes(struct subscription *subscription, bool even_if_started)
{
    if (subscription->sending != NULL && (even_if_started || subscription->cursor.pieces == 0))
        stop_sending(subscription);
    while (subscription->queue != NULL)
        push_logs_remove_reader(logs_of(subscription), dequeue(subscription));
    progress_stop_waiting(subscription);
}

static void set_state(struct subscription *subscription, enum subscription_state state)
{
    struct channel *channel = subscription->channel;

    subscription->state = (uint8_t)state;
    list_remove(&subscription->channel_link);
    if (state != SUBSCRIPTION_FAILED)
        list_append(state == SUBSCRIPTION_FOLLOWING ? &channel->following : &channel->joining,
                    &subscription->channel_link);
    subscriber_wake(subscription);
}

/* A token is its history and its position, as two numbers with a dot between them. */
static void write_token(const struct push *push, char token[TOKEN_TEXT_BYTES])
{
    size_t size = number_format_integer((int64_t)push->history, token);

    token[size++] = '.';
    number_format_integer((int64_t)push->position, token + size);
}

static bool read_token(const struct channel *channel, const char *token, uint64_t *position)
{
    const char *dot = token ? strchr(token, '.') : NULL;
    int64_t history = 0;
    int64_t number = 0;

    if (dot == NULL || !number_parse_integer((struct text){token, (size_t)(dot - token)}, &history) ||
        !number_parse_integer(text_of(dot + 1), &number))
        return false;
    *position = (uint64_t)number;
    return history != 0 && (uint64_t)history == channel->history && push_log_reaches(&channel->log, *position);
}

void subscription_start(struct subscription *subscription, const char *token)
{
    struct channel *channel = subscription->channel;
    uint64_t position = 0;

    if (!read_token(channel, token, &position)) {
        set_state(subscription, SUBSCRIPTION_UNASKED);
        return;
    }
    for (struct push *push = position < channel->log.position ? channel->log.oldest : NULL; push; push = push->next) {
        if (push->position > position)
            enqueue(subscription, push);
    }
    subscription->resuming = subscription->owes_columns = true;
    subscription->joined_seq = store_seq(channel->notify->store);
    set_state(subscription, SUBSCRIPTION_FOLLOWING);
    collection_catch_up(&channel->collection);
}

void subscription_take_snapshot(struct subscription *subscription, struct push *snapshot)
{
    push_logs_add_reader(logs_of(subscription), snapshot);
    subscription->sending = snapshot;
    subscription->owes_columns = true;
    set_state(subscription, SUBSCRIPTION_FOLLOWING);
}

void subscription_take_push(struct subscription *subscription, struct push *push)
{
    bool was_idle = subscription->queue == NULL;

    enqueue(subscription, push);
    /* While it waits for the disk, the client is not the one who is behind. */
    if (was_idle)
        subscriber_wake(subscription);
    else if (subscription->subscriber->backlog_bytes > MAX_BACKLOG_BYTES && !subscription->waits_for_disk)
        subscription_reset(subscription, false);
}

void subscription_reset(struct subscription *subscription, bool at_once)
{
    drop_pushes(subscription, at_once);
    subscription->resuming = false;
    if (subscription->state == SUBSCRIPTION_FOLLOWING)
        set_state(subscription, SUBSCRIPTION_UNASKED);
    else
        subscriber_wake(subscription);
}

void subscription_fail(struct subscription *subscription, const struct error *error)
{
    const struct store *store = subscription->subscriber->notify->store;

    /* The columns are gone with the plan, and nobody would say if a commit were taken back. */
    if (subscription->owes_columns || (subscription->durable && store_durable_seq(store) < store_seq(store)))
        drop_pushes(subscription, false);
    if (subscription->state == SUBSCRIPTION_ASKED)
        subscriber_end_snapshot(subscription->subscriber);
    if ((subscription->error = malloc(sizeof *error)) != NULL)
        *subscription->error = *error;
    list_remove(&subscription->subscriber_link);
    set_state(subscription, SUBSCRIPTION_FAILED);
}

void subscription_free(struct subscription *subscription, bool lost)
{
    list_remove(&subscription->subscriber_link);
    drop_pushes(subscription, true);
    if (subscription->state == SUBSCRIPTION_ASKED)
        subscriber_end_snapshot(subscription->subscriber);
    if (subscription->durable)
        store_note_durable_watcher(subscription->subscriber->notify->store, false);
    channel_leave(subscription, lost);
    free(subscription->error);
    free(subscription);
}

static void next_of_push(struct subscription *subscription, struct piece *piece)
{
    struct push *push = subscription->sending ? subscription->sending : dequeue(subscription);

    subscription->sending = push;
    push_logs_lend(logs_of(subscription), push);
    piece->logs = logs_of(subscription);
    push_next_piece(push, &subscription->cursor, piece);
    if (subscription->owes_columns)
        piece->columns = collection_columns(&subscription->channel->collection);
    subscription->owes_columns = false;
    if (piece->reset && subscription->subscriber->notify->stale)
        piece->stale = subscription->stale_reset = true;
    if (piece->more)
        return;
    write_token(push, piece->token);
    progress_note(subscription, push->seq);
    stop_sending(subscription);
}

static void give_error(struct subscription *subscription, struct piece *piece)
{
    struct subscriber *subscriber = subscription->subscriber;

    if (subscription->error != NULL)
        subscriber->last_error = *subscription->error;
    else
        error_no_memory(&subscriber->last_error);
    piece->kind = PIECE_ERROR;
    piece->error = &subscriber->last_error;
    subscriber_close(subscriber, subscription->tag);
}

bool subscription_next(struct subscription *subscription, struct piece *piece)
{
    struct push *push = subscription->sending ? subscription->sending : subscription->queue;
    bool follows = subscription->state == SUBSCRIPTION_FOLLOWING;

    *piece = (struct piece){.tag = subscription->tag};
    if (push == NULL && !follows) {
        if (subscription->state == SUBSCRIPTION_UNASKED)
            list_append(&subscription->subscriber->unasked, &subscription->subscriber_link);
        if (subscription->state != SUBSCRIPTION_FAILED)
            return false;
        give_error(subscription, piece);
        return true;
    }
    if (!follows || subscription->sending != NULL || !progress_next(subscription, piece)) {
        if (push == NULL || subscription->holds_progress || !progress_allows(subscription, push->seq))
            return false;
        next_of_push(subscription, piece);
    }
    if (subscription->sending || subscription->queue || subscription->awaiting || subscription->resuming || !follows ||
        progress_owes_news(subscription))
        list_append(&subscription->subscriber->sendable, &subscription->subscriber_link);
    return true;
}
