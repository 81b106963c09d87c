/* Delivery: what the files between collections and their clients share.
 *
 *   collection --channel.h--> channel, with its log --> subscription --> subscriber --notify.h--> a transport
 *                             one for equal queries     one for each tag  one for each client
 */
#pragma once

#include "notify/channel.h"
#include "notify/collection.h"
#include "notify/push_log.h"

struct notify {
    struct store *store;
    struct collections collections;
    struct push_logs logs;
    struct hash_table channels; /* by key, but for those that have ended */
    struct list listed;         /* the same ones, by id */
    struct list *listing;       /* the next of them to report */
    uint64_t last_channel_id;
    uint64_t history_seed;

    struct list subscribers;
    struct agenda for_commit, for_disk; /* subscriptions that wait for a seq */
    int64_t heartbeat_due_ns;
    int64_t sweep_due_ns;
    bool stale;

    struct list lingering; /* channels without subscriptions, the oldest first */
    struct list expired;   /* those that the next flush frees */
    size_t lingering_count, lingering_bytes;
};

struct channel {
    struct collection collection;
    struct notify *notify;
    struct list following; /* subscriptions that get each push */
    struct push_log log;
    /* Tokens name a position in a history. Each time the collection is void, a new history starts, with a name that no
     * other of any run has. 0 until its first snapshot. */
    uint64_t history;
    struct push *snapshot; /* while it is being read, and no push has followed it */
    uint32_t subscription_count;
    bool awaited; /* a subscription waits for collection_seq to grow */
    bool lingers;

    struct list joining; /* subscriptions that need a snapshot */
    struct query_key *key;
    uint64_t id;
    struct list listed_link;
    int64_t resumable_ns;     /* until when a client that lost its connection may come back */
    uint64_t linger_position; /* no such client has a later token */
    size_t linger_bytes;
    struct list linger_link;
};

struct subscriber {
    struct notify *notify;
    void (*ready)(void *context);
    void *context;
    struct list sendable; /* subscriptions that may have a piece */
    struct list unasked;  /* those that wait for their turn to ask for a snapshot */
    size_t backlog_bytes; /* of the pushes that are queued behind another */
    uint32_t snapshots;   /* asked for, and not yet sent */
    uint32_t silent_sweeps;
    uint32_t evictions; /* that it has come back from */
    bool evicted;
    struct hash_table by_tag;
    struct lane *lane;
    struct list link;
    struct error last_error;
};

enum subscription_state { SUBSCRIPTION_UNASKED, SUBSCRIPTION_ASKED, SUBSCRIPTION_FOLLOWING, SUBSCRIPTION_FAILED };

struct subscription {
    struct list channel_link;
    struct list subscriber_link;
    struct subscriber *subscriber;
    struct channel *channel;
    struct push *sending; /* a snapshot, or a push that it has started on */
    struct push *queue;   /* the next push of the log, or NULL when it has them all */
    uint64_t tag;
    uint64_t seq; /* the last that the client was told */
    struct push_cursor cursor;
    uint8_t state;
    uint8_t silent_beats;
    bool durable : 1;
    bool owes_columns : 1;
    bool resuming : 1;       /* it owes a progress at `joined_seq` */
    bool awaiting : 1;       /* it owes word of each commit from `awaited_seq` to `last_awaited_seq` */
    bool holds_progress : 1; /* at wait.due, until the disk has that */
    bool waits_for_disk : 1;
    bool told_stale : 1;  /* by its last progress */
    bool stale_reset : 1; /* has been sent since */

    uint64_t joined_seq; /* the latest commit when it resumed, or asked for its snapshot */
    uint64_t awaited_seq, last_awaited_seq;
    struct agenda_entry wait;
    struct error *error; /* why it failed; NULL for want of memory */
};

/* channel.c: sharing. */

/* Finds or makes the query's channel, and counts the subscription in. False on failure. */
bool channel_join(struct subscription *subscription, const struct query *query, int64_t every_ms, struct error *error);
/* Counts it out. `lost` says that its client may come back. */
void channel_leave(struct subscription *subscription, bool lost);
void channel_free(struct channel *channel);
/* Has subscription_take_snapshot or subscription_fail called, maybe at once. */
void channel_ask(struct subscription *subscription);
/* Takes over the rows of a push that a channel's log has dropped. */
void channel_recycle(struct push_log *log, struct batch *rows);
void channel_report(const struct channel *channel, struct collection_report *report);

/* linger.c: channels that wait for a client to resume. */

/* For a channel whose last subscription has left. It may free any lingering channel, this one too. */
void linger_start(struct channel *channel);
void linger_stop(struct channel *channel);
/* After a push, or once no token of it holds. Frees nothing. */
void linger_review(struct channel *channel);
/* Frees those whose time is over at `now_ns`, and those that are past the bounds. */
void linger_reap(struct notify *notify, int64_t now_ns);

/* subscription.c: one client's place in a channel. */

/* Starts after the token if that can be honoured, and otherwise with a snapshot. Accepts NULL for the token. */
void subscription_start(struct subscription *subscription, const char *token);
void subscription_free(struct subscription *subscription, bool lost);
void subscription_take_snapshot(struct subscription *subscription, struct push *snapshot);
void subscription_take_push(struct subscription *subscription, struct push *push);
/* Drops its pushes, and makes it start again with a snapshot. It first sends the rest of one that it has started on,
 * unless `at_once`. */
void subscription_reset(struct subscription *subscription, bool at_once);
void subscription_fail(struct subscription *subscription, const struct error *error);
/* False if it has no piece after all. A piece with an error frees it. */
bool subscription_next(struct subscription *subscription, struct piece *piece);

/* progress.c: how far a client's copy is current. */

void progress_await(struct subscription *subscription, uint64_t seq);
/* Call for each subscription at every heartbeat. */
void progress_beat(struct subscription *subscription);
/* Whether a piece at this commit may be sent. If not, the subscription is woken when it may. */
bool progress_allows(struct subscription *subscription, uint64_t seq);
/* Between pushes: fills the piece if a progress is due. If one is still to come, the subscription is woken for it. */
bool progress_next(struct subscription *subscription, struct piece *piece);
/* Whether the client has yet to hear of a change of notify->stale. */
bool progress_owes_news(const struct subscription *subscription);
/* The client has been told that its copy is at this commit. */
void progress_note(struct subscription *subscription, uint64_t seq);
void progress_stop_waiting(struct subscription *subscription);
/* Wakes the subscriptions whose commit has come, or has reached the disk. */
void progress_release(struct notify *notify);
bool progress_is_due(const struct notify *notify);

/* subscriber.c: one client. */

void subscriber_wake(struct subscription *subscription);
/* A snapshot that it asked for has been sent, or will not be. */
void subscriber_end_snapshot(struct subscriber *subscriber);
void subscriber_each(struct subscriber *subscriber, void (*visit)(struct subscription *subscription));
