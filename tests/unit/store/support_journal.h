/* Two files: what is written to the first is recorded, and replayed on the second. */
#pragma once

#include "store/heap_vfs.h"
#include "store/journal.h"
#include "tests/unit/unit.h"

#define MAX_PENDING 8

struct side {
    char path[96];
    struct heap_vfs *heap;
    struct session session;
    struct db *before;
    struct appender appender;
};

struct pair {
    char folder[80];
    struct side writer, follower;
    struct journal *journal;
    struct transcript *pending[MAX_PENDING]; /* committed, and not yet replayed */
    size_t pending_count;
    struct group replayed; /* by the last pair_replay */
    struct error error;    /* of the last write that failed */
    uint64_t seq;
};

void pair_open(struct pair *pair);
void pair_close(struct pair *pair);
void pair_restart_follower(struct pair *pair);
/* The follower becomes the writer. */
void pair_swap(struct pair *pair);

/* Runs requests, with a '|' between them, in one transaction. Returns whether all succeeded. */
bool pair_write(struct pair *pair, const char *requests);
/* Appends simulated rows to a stream of (ts, text, number), as memory-first rows are. Does nothing if there is none. */
void pair_append(struct pair *pair, const char *stream, uint32_t count);

/* Replays what is pending in one transaction, and checks the changes it tells of against what did change. */
bool pair_replay(struct pair *pair);
/* Replays, and checks that both sides hold the same. */
bool pair_agrees(struct pair *pair, const char *about);
int64_t side_integer(struct side *side, const char *sql);
