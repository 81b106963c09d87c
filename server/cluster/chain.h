/* What a reader makes of the log's messages, one after another. It does no I/O.
 *
 * NATS checks only the position of an append. If a log loses its tail and grows again, a writer that slept through that
 * can add one message at the position that it expects. Such a stray does not name the message before it, and so every
 * reader, and its writer, can tell that it does not count. */
#pragma once

#include "server/cluster/entry.h"

struct chain {
    struct log_place place;      /* of the last complete entry; its hash is 0 before the founding */
    uint64_t position, checksum; /* of the last message, whatever it was */
    uint64_t run, seat;          /* of the last writer */
    int64_t takeover_ms;         /* likewise */
    bool resigned;
    uint64_t parts; /* how many of an unfinished commit have been taken, from its first on */
};

enum chain_step {
    CHAIN_STRAY,  /* it is no part of the log */
    CHAIN_NOTED,  /* it holds nothing for the file */
    CHAIN_TAKEN,  /* an epoch or the next part of a commit. If it is complete, the place has moved */
    CHAIN_BROKEN, /* it follows from something that this reader does not have; the chain is of no more use */
};

/* A chain whose next message is `entry`, or the one after it if the place is that entry's own. */
struct chain chain_start(const struct log_place *place, const struct entry *entry);
/* Takes the next message, as entry_decode left it. */
enum chain_step chain_take(struct chain *chain, const struct entry *entry);
