/* What producers and loads share: a link to the data port, an opening request that is answered by a Done, and then a
 * window of requests that are each answered by a Receipt.
 *
 * A feed whose `redial` has patience keeps the frames of those requests. After a failure it sends the same bytes on a
 * new connection, so their ids stay as they were. */
#pragma once

#include "client/client.h"
#include "client/receipt.h"
#include "client/redial.h"
#include "client/vigil.h"

struct feed_piece {
    uint64_t id;
    uint64_t earlier_rows, rows;
    struct buffer frame; /* empty unless it may be sent again */
};

struct feed {
    struct member member;
    struct endpoint endpoint;
    struct link link;
    struct redial redial;
    struct vigil vigil;
    struct feed_piece opening;
    bool opened; /* the opening's Done is in */

    struct feed_piece *pieces; /* those without a receipt, oldest first */
    size_t piece_count, piece_capacity;
    size_t window;
    uint64_t sent_rows, answered_rows;
    bool checks_totals; /* an earlier producer may have had its id */

    /* The oldest piece that this connection refused, or 0. It waits for the answers to those before it. */
    uint64_t refused_id;
    struct error refusal;

    struct receipt sum;
    weir_receipt_fn *on_receipt;
    void *context;
};

/* The parts of a feed's member_type. */
bool feed_connect(struct member *member, struct error *error);
void feed_stop(struct member *member);
void feed_tell_failure(struct member *member);
/* Frees what the feed holds, for `destroy`. */
void feed_free(struct feed *feed);

/* The feed starts zeroed, but for `window`, `checks_totals`, `on_receipt` and `context`. With a `retry_ms` above 0, its
 * pieces must be safe to send twice. From here on it needs member_release. */
void feed_init(struct feed *feed, const struct member_type *type, struct weir_client *client, int64_t retry_ms);
bool feed_open(struct feed *feed, Weir__Wire__Request *opening, struct error *error);
/* Sends a piece, whether or not the window has room. `rows` is 0 where the server numbers the lines. A failure ends
 * the feed, without a callback. */
bool feed_send(struct feed *feed, Weir__Wire__Request *request, uint64_t rows, struct error *error);

/* True for a feed that has ended too, since nothing waits for one. */
bool feed_has_room(const struct feed *feed);
bool feed_is_answered(const struct feed *feed);
/* On failure a callback may have closed the feed. */
bool feed_wait_for_room(struct feed *feed, struct error *error);
bool feed_wait_for_answers(struct feed *feed, struct error *error);
