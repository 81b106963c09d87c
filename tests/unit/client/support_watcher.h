/* A collection on a scripted peer, with a log of its callbacks. */
#pragma once

#include "tests/unit/client/support.h"

/* Rows have one text column of one letter. */
struct piece {
    const char *operations;  /* 'i', 'u' or 'd' for each change */
    const char *ids, *after; /* a digit for each */
    const char *letters;
    bool reset, ordered, more;
};

struct watcher {
    struct peer peer;
    struct weir_collection *collection;
    uint64_t id;
    uint64_t seq;             /* of the last piece, whose token is "at SEQ" */
    struct buffer log, shown; /* each callback's words */
    bool closes;
};

/* Options whose callbacks write to the log. */
struct weir_collection_options watcher_options(struct watcher *watcher);
/* Connects, starts the collection and reads its Open. */
void watcher_open(struct watcher *watcher, bool discard_rows);
void watcher_open_with(struct watcher *watcher, const struct weir_client_options *connecting,
                       struct weir_collection_options watching);
/* The client goes first, which its collection must outlive. */
void watcher_close(struct watcher *watcher);

void send_piece(struct watcher *watcher, struct piece piece);
void send_progress(struct watcher *watcher, uint64_t seq);
/* The copy and the log, which is then emptied. */
const char *watcher_state(struct watcher *watcher);
/* The same, once all that was sent is handled. */
const char *settled(struct watcher *watcher);

/* Hangs up, and returns once the client has noticed. */
void watcher_cut(struct watcher *watcher);
/* Welcomes the client's next connection, and returns its first request, the Open. */
const Weir__Wire__Request *watcher_accept_again(struct watcher *watcher);
