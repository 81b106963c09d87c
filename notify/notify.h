/* Collections: SELECTs whose results are kept current. This layer has no sockets; a transport takes pieces of pushes
 * from a subscriber as fast as its client reads them. Loop thread only. */
#pragma once

#include "store/request.h"

#define TOKEN_TEXT_BYTES 64
#define MAX_EVERY_MS 86400000 /* a day */

/* The numbers are those of Push.operations in weir.proto. */
enum operation { OPERATION_INSERT = 1, OPERATION_UPDATE = 2, OPERATION_DELETE = 3 };

enum piece_kind { PIECE_CHANGES, PIECE_PROGRESS, PIECE_ERROR };

/* A part of a push that is small enough to send at once. It is lent until the next call into this layer. */
struct piece {
    enum piece_kind kind;
    uint64_t tag; /* of the collection */
    uint64_t seq;
    bool stale; /* of a progress or a reset: see notify_set_stale */

    bool reset;                  /* the client first empties its copy, even if the last piece had `more` */
    const struct field *columns; /* with a reset, and in the first changes after a resume */
    uint32_t column_count;
    bool ordered;

    size_t change_count;
    const uint8_t *operations;
    const uint64_t *ids;
    const struct batch *rows; /* one for each insert and update, from first_row on */
    uint32_t first_row;
    uint32_t row_count;
    const uint64_t *after; /* likewise, if ordered; 0 is the first place */
    bool more;
    char token[TOKEN_TEXT_BYTES]; /* unless `more` */

    const struct error *error; /* the collection has ended, and is gone */

    /* The rest is this layer's. */
    struct push_logs *logs;
    uint32_t number;
};

enum piece_format { PIECE_FORMAT_PROTOBUF, PIECE_FORMAT_JSON, PIECE_FORMAT_JSON_QUOTED, PIECE_FORMAT_COUNT };

/* Subscribers to one collection get the same pieces of changes, but for `tag` and a resume's `columns`. So a transport
 * recalls a piece's encoding, and if that is empty makes it and has it remembered, which costs nothing unless another
 * subscriber has yet to get it. Neither call ends the loan of the piece, and the text is lent with it. */
struct text piece_recall(const struct piece *piece, enum piece_format format);
void piece_remember(const struct piece *piece, enum piece_format format, struct text encoded);

struct notify;
struct plan;
struct subscriber;

/* Becomes the store's listener. `run_id` must differ between runs of the server. NULL when memory runs out. */
struct notify *notify_new(struct store *store, uint64_t run_id);
/* Every subscriber must be freed first. Accepts NULL. */
void notify_free(struct notify *notify);

/* For tests, which need the rare cases often. */
struct notify_tuning {
    uint64_t spare_rows;  /* that LIMIT, min and max keep at first. At least 1 */
    uint32_t loop_slices; /* of rows, after which a collection's work moves from the loop to a worker */
};
/* Holds for collections that are loaded afterwards. */
void notify_tune(struct notify *notify, struct notify_tuning tuning);

/* Says whether the store may lack commits that exist elsewhere. Each subscription gets a progress for a change: that
 * it is stale at once, and that it is not when its copy has the commits so far. */
void notify_set_stale(struct notify *notify, bool stale);
bool notify_is_stale(const struct notify *notify);

/* Call at the end of each turn of the loop: the commits since the last call become one push for each collection. */
void notify_flush(struct notify *notify);
/* When notify_flush has work again even without a commit, on the steady clock. */
int64_t notify_due_ns(const struct notify *notify);

struct collection_report {
    uint64_t id; /* no other of this run has it */
    struct text sql;
    int64_t every_ms;
    size_t subscribers;   /* 0 while it waits for a client to resume */
    size_t rows;          /* that it holds */
    size_t bytes;         /* of memory, without its log */
    size_t log_bytes;     /* of pushes that are unread, or kept for a resume */
    uint64_t pushes;      /* without snapshots */
    uint64_t reruns;      /* times that its query ran again, not counting snapshots for subscribers that joined */
    int64_t processor_ns; /* spent on working out its changes */
    bool incremental;
    const struct plan *plan; /* NULL while it waits to be planned again */
};

/* A listing reports each collection that lasts throughout it once, the newest first, and then gives false. Equal
 * queries are one collection. It may span turns of the loop, and there is one at a time. A report is lent like a piece.
 */
void notify_start_listing(struct notify *notify);
bool notify_list_next(struct notify *notify, struct collection_report *report);

/* The collections of one client. `ready` is called when it has pieces again, and may not call into this layer.
 * A subscriber that falls far behind loses its queued pushes, and gets a reset once it reads on. */
struct subscriber *subscriber_new(struct notify *notify, void (*ready)(void *context), void *context);
/* Its collections go on for a while, in case the client resumes them. Accepts NULL. */
void subscriber_free(struct subscriber *subscriber);

struct watch_options {
    const char *resume; /* the token of the last whole push that the client applied; NULL or empty for none */
    bool durable;       /* hold each push until its commit is on disk */
    int64_t every_ms;   /* merge pushes to this pace */
};

/* Opens a collection under a tag that none of the subscriber's has. Fails for SQL that is no deterministic SELECT.
 * `options` may be NULL. If the token is honoured, the pushes that were missed come first, and then a progress. */
bool subscriber_open(struct subscriber *subscriber, uint64_t tag, const struct query *query,
                     const struct watch_options *options, struct error *error);
/* Asks for a progress, or the end of a push, at commit `seq` or later. 0 is the latest commit. Does nothing for an
 * unknown tag. */
void subscriber_await(struct subscriber *subscriber, uint64_t tag, uint64_t seq);
void subscriber_close(struct subscriber *subscriber, uint64_t tag); /* Does nothing for an unknown tag. */
size_t subscriber_count(const struct subscriber *subscriber);       /* of its collections */
bool subscriber_has(const struct subscriber *subscriber, uint64_t tag);
/* False when there is nothing to send. */
bool subscriber_next(struct subscriber *subscriber, struct piece *piece);

struct collection_status {
    bool incremental;        /* it is not kept by running its query again */
    bool current;            /* every commit so far is in a push */
    uint64_t reruns;         /* times that its query ran again, not counting snapshots for subscribers that joined */
    const struct plan *plan; /* may be NULL */
};
/* For tests. Of a collection that the subscriber has. */
struct collection_status subscriber_inspect(const struct subscriber *subscriber, uint64_t tag);
