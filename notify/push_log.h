/* The pushes of each collection, in order. A push stays while a subscription has yet to read it, and is then kept for
 * clients that resume, as long as all logs together have room. Loop thread only.
 *
 *   oldest                                    newest
 *     [kept] -> [kept] -> [queued] -> [queued] -> [queued]
 *                            ^ one subscription      ^ another
 *
 * A subscription that starts on a push holds a reference of its own, so a half-sent push does not pin the later ones.
 */
#pragma once

#include "base/list.h"
#include "notify/push.h"

/* What all logs share. */
struct push_logs {
    struct list keeping; /* logs with kept pushes */
    size_t keeping_count;
    size_t kept_bytes;
    size_t unread_bytes; /* of all pushes and snapshots that have readers, with their encodings */
    struct push *lent;   /* the last piece came from it */
};

/* Starts zeroed. */
struct push_log {
    struct push *oldest, *newest;
    uint64_t position; /* of the last push, counted from 1 */
    size_t bytes, kept_bytes;
    struct list keeping_link;
};

void push_logs_init(struct push_logs *logs);
/* Drops the oldest pushes of the logs that keep more than an equal share, until all of them fit the bound.
 * `recycle` takes over their rows. */
void push_logs_trim(struct push_logs *logs, void (*recycle)(struct push_log *log, struct batch *rows));
/* Keeps the push and its encodings until the next call. Accepts NULL. */
void push_logs_lend(struct push_logs *logs, struct push *push);

/* Takes over the push, whose `bytes` are set. */
void push_log_append(struct push_logs *logs, struct push_log *log, struct push *push);
/* Whether the log has every push after this position. */
bool push_log_reaches(const struct push_log *log, uint64_t position);
/* No push may be queued. */
void push_log_clear(struct push_logs *logs, struct push_log *log);

/* A subscription will read this push of the log, and all after it. */
void push_log_queue(struct push_logs *logs, struct push_log *log, struct push *push);
/* It starts on the first push that it has queued, or gives it up. It is still a reader. */
void push_log_unqueue(struct push_logs *logs, struct push_log *log, struct push *push);

/* For a snapshot, which is in no log. */
void push_logs_add_reader(struct push_logs *logs, struct push *push);
/* For any push. */
void push_logs_remove_reader(struct push_logs *logs, struct push *push);
