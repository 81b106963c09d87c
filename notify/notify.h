/* Collections: SELECTs whose results are kept current. This layer has no sockets; a transport takes pieces of pushes
 * from a subscriber as fast as its client reads them. Loop thread only. */
#pragma once

#include "store/request.h"

#define TOKEN_TEXT_BYTES 64

/* The numbers are those of Push.operations in weir.proto. */
enum operation { OPERATION_INSERT = 1, OPERATION_UPDATE = 2, OPERATION_DELETE = 3 };

enum piece_kind { PIECE_CHANGES, PIECE_PROGRESS, PIECE_ERROR };

/* A part of a push that is small enough to send at once. It is lent until the next call into this layer. */
struct piece {
    enum piece_kind kind;
    uint64_t tag; /* of the collection */
    uint64_t seq;

    bool reset;                  /* the client first empties its copy */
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
};

struct notify;
struct subscriber;

/* Becomes the store's listener. `run_id` must differ between runs of the server. NULL when memory runs out. */
struct notify *notify_new(struct store *store, uint64_t run_id);
/* Every subscriber must be freed first. Accepts NULL. */
void notify_free(struct notify *notify);

/* Call at the end of each turn of the loop: the commits since the last call become one push for each collection. */
void notify_flush(struct notify *notify);
/* When notify_flush has work again even without a commit, on the steady clock. */
int64_t notify_due_ns(const struct notify *notify);

/* The collections of one client. `ready` is called when it has pieces again, and may not call into this layer.
 * A subscriber that falls far behind loses its queued pushes, and gets a reset once it reads on. */
struct subscriber *subscriber_new(struct notify *notify, void (*ready)(void *context), void *context);
void subscriber_free(struct subscriber *subscriber); /* Closes its collections. Accepts NULL. */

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
bool subscriber_has(const struct subscriber *subscriber, uint64_t tag);
/* False when there is nothing to send. */
bool subscriber_next(struct subscriber *subscriber, struct piece *piece);

struct collection_status {
    bool incremental; /* it is not kept by running its query again */
    bool current;     /* every commit so far is in a push */
    uint64_t reruns;  /* times that its query ran again, not counting snapshots for subscribers that joined */
};
/* Of a collection that the subscriber has. */
struct collection_status subscriber_inspect(const struct subscriber *subscriber, uint64_t tag);
