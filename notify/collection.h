/* Evaluation: a collection keeps the result of one query current, and says what changed through channel.h. It knows
 * nothing of clients. Loop thread only.
 *
 * No function here calls into channel.h, but for collections_take_commit and collections_flush. */
#pragma once

#include "notify/agenda.h"
#include "notify/filter_snapshot.h"
#include "notify/holdings.h"
#include "notify/lane.h"
#include "notify/plan/plan.h"
#include "notify/query_key.h"

#define LOOP_RUN_MS 2 /* that a circuit may take of the loop at once */

/* What all collections share. */
struct collections {
    struct store *store;
    struct list lanes; /* those that are ready, for lane_new */

    size_t max_pending_bytes; /* of a collection, beyond the size of the change itself */
    uint64_t followed_seq;    /* the last commit that every collection has been shown */
    struct notify_tuning tuning;
    struct instant now; /* when the timed ones were last looked at */
    struct router router;
    struct list all;
    struct list opaque; /* any commit may change them */
    struct list timed;  /* their operators follow the clock */
    struct list woken;  /* they may have work at the next flush */
    struct agenda timers;
};

/* A collection starts by recording changes, takes a snapshot at some commit, and then applies the changes after that.
 * The same step, a refresh, also serves every change that its plan cannot apply row by row. Its fields are
 * evaluation's own. */
struct collection {
    /* What each changed row touches comes first. */
    struct plan *plan;    /* NULL from a restart until a snapshot is wanted */
    struct intake intake; /* since the last push, or the start of the refresh */
    struct chore *chore;
    struct collections *shared;
    struct list woken_link;
    uint64_t synced_seq; /* unless it is current */
    bool active : 1;     /* it follows commits, as it does from the first snapshot that is asked for */
    bool stale : 1;      /* some change is in neither the result nor the intake */
    bool clock_moved : 1;
    bool wants_snapshot : 1;
    bool overdue : 1;  /* a rerun's clock has moved on while nobody watched */
    bool was_late : 1; /* its last run was too much for the loop */
    bool deepest : 1;
    uint8_t depth; /* how often its operators have run out of spare rows */
    uint32_t held_rows;

    const struct query_key *key;
    struct holdings holdings;
    struct filter_snapshot *snapshot; /* if the plan holds no rows, while one is being made */
    char *fallback;                   /* why it must be a rerun, if its text did not show that */
    size_t held_bytes;
    int64_t busy_ns;
    uint64_t needed_seq;  /* someone who has just come waits for it */
    uint64_t awaited_seq; /* a client has asked to see it */
    int64_t flushed_ns;   /* when it last worked out a push, if it has a pace */
    int64_t clock_ns;     /* when time alone makes a rerun run again, or 0 */
    struct agenda_entry timer;

    uint64_t reruns;
    uint64_t stale_seq; /* the latest commit that made it stale */
    int64_t rested_ns;  /* when it may be refreshed again */
    struct lane *lane;  /* NULL while nobody watches */
    struct list lane_link;
    struct list all_link;
    struct list kind_link; /* among the opaque or the timed */
};

/* ---- The contract with delivery. */

void collections_init(struct collections *collections, struct store *store);
/* A commit that is `rewound` voids every collection. */
void collections_take_commit(struct collections *collections, const struct commit *commit);
/* Turns the commits so far into pushes, and makes the snapshots that are asked for. */
void collections_flush(struct collections *collections);
/* When collections_flush has work again even without a commit. */
int64_t collections_due_ns(const struct collections *collections);

/* Fills a zeroed collection, which borrows the key. It loads and pushes nothing until a snapshot is asked for. */
void collection_init(struct collection *collection, struct collections *collections, const struct query_key *key);
/* Plans the query, unless it has a plan. Fails for SQL that is no deterministic SELECT. */
bool collection_prepare(struct collection *collection, struct error *error);
/* Frees what it holds. Nothing refers to it afterwards. */
void collection_close(struct collection *collection);

/* A subscriber has come, and offers its lane. NULL says that none is left: the collection then starts no query. */
void collection_watch(struct collection *collection, struct lane *lane);
/* Asks for one snapshot that is at least as new as the latest commit. Does nothing while an earlier request stands. */
void collection_request_snapshot(struct collection *collection);
/* Asks that the commits so far be pushed soon, however slow its pace. */
void collection_catch_up(struct collection *collection);
/* Likewise up to `seq`, which is committed. It holds back no snapshot, and is cheap to repeat. */
void collection_hurry(struct collection *collection, uint64_t seq);

/* These three describe it. The first two hold from a snapshot until the collection is void or ends. */

/* The commit up to which every change is in a push. channel_push or channel_advance follows whenever it grows, unless
 * it was the latest commit before and is so still. */
uint64_t collection_seq(const struct collection *collection);
/* The visible columns, lent. */
const struct field *collection_columns(const struct collection *collection);
/* Fills what evaluation knows: rows, bytes, reruns, processor_ns, incremental and plan. It is quick. */
void collection_measure(const struct collection *collection, struct collection_report *report);

/* ---- Between evaluation's files. */

/* collection.c: what is due, and when. */

/* A route's function. Its owner is one of the plan's feeds. */
void collection_take(void *feed, const struct batch *rows, uint32_t first, uint32_t end);
void collection_make_stale(struct collection *collection);
void collection_move_clock(struct collection *collection);
/* Has collection_step called at the next flush. */
void collection_wake(struct collection *collection);
/* Does whatever is due. In a turn of the loop that is long already, more of that goes to workers. */
void collection_step(struct collection *collection, int64_t now_ns, bool turn_is_long);
/* Of a plan that holds no rows. The caller frees *sql, which is NULL if the schema is about to change the plan. */
bool collection_take_filter_sql(struct collection *collection, char **sql, struct error *error);
/* These drop the plan and the result. Falling back makes it a rerun until the schema changes. */
void collection_restart(struct collection *collection);
void collection_fall_back(struct collection *collection, const char *reason);
void collection_end(struct collection *collection, const struct error *error);

enum delivery { DELIVER_CHANGES, DELIVER_FIRST_SNAPSHOT, DELIVER_LATER_SNAPSHOT };
/* Takes over the push, which is NULL if it could not be made. */
void collection_deliver(struct collection *collection, struct push *push, uint64_t seq, enum delivery delivery);
/* Up to that commit there is nothing to push. */
void collection_reach(struct collection *collection, uint64_t seq);

/* follow.c: incremental plans. */

void follow_changes(struct collection *collection, bool turn_is_long);
struct circuit_limits follow_limits(const struct collection *collection);
/* After a circuit has stopped for good: has it loaded again, or falls back to a rerun. */
void follow_recover(struct collection *collection, enum circuit_outcome outcome, const struct error *error);

/* refresh.c: snapshots and reruns. */

/* Reads its rows, now that the collection's turn in its lane has come. */
void refresh_start(struct collection *collection);
/* Makes the snapshot of an answer that is too large for the loop. False for a smaller one. */
bool refresh_with_snapshot(struct collection *collection);
