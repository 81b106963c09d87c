/* The changes that take a client's copy from one commit to a later one. One thread builds a push. Once it is handed to
 * a channel, its changes are fixed and it belongs to the loop. */
#pragma once

#include "notify/notify.h"

struct push {
    struct batch *rows; /* of the inserts and updates */
    uint32_t references;
    bool ordered;

    /* These are delivery's. */
    bool reset;
    uint32_t queued;  /* subscriptions that have yet to start on it */
    uint32_t readers; /* those, and the ones that are in the middle of it */
    struct push *next;
    size_t bytes;
    uint64_t seq;
    uint64_t history, position; /* its token */
    struct encodings *encodings;

    /* A change's operation, id and (for a row) `after`. All are empty in a push of inserts alone, under their rows'
     * ids. */
    struct buffer operations, ids, after;
};

/* These return NULL when memory runs out. push_of_inserts takes over the rows, which must all have the weight +1. */
struct push *push_new(uint32_t column_count, bool ordered);
struct push *push_of_inserts(struct batch *rows);
struct push *push_retain(struct push *push);
void push_release(struct push *push); /* Accepts NULL. */

/* `values` is ignored for a delete. */
void push_add(struct push *push, enum operation operation, uint64_t id, const struct value *values, uint64_t after);
/* Whether memory ran out in that. */
bool push_failed(const struct push *push);

size_t push_change_count(const struct push *push);
/* The memory that it takes, with spare capacity. */
size_t push_bytes(const struct push *push);

/* How much of a push has been read. Starts zeroed. */
struct push_cursor {
    uint32_t pieces, changes, rows;
};

/* Fills the piece's reset, changes, seq and `more` with what comes next. Every reader gets the same pieces. */
void push_next_piece(const struct push *push, struct push_cursor *cursor, struct piece *piece);
