/* A store with one subscriber, and a client's copy of each of its collections. */
#pragma once

#include "notify/notify.h"
#include "tests/unit/store/support.h"

#define MAX_COPIES 128

struct copy_row {
    uint64_t id;
    struct value *values; /* with their bytes, in one allocation */
};

/* Starts zeroed. */
struct copy {
    struct copy_row *rows;
    size_t count, capacity;
    uint32_t column_count;
    bool ordered;
    bool unfinished; /* more of the last push is to come */
    int pushes, resets, progresses;
    uint64_t seq;                 /* of the last push or progress */
    char token[TOKEN_TEXT_BYTES]; /* of the last push */
    struct buffer events;         /* a letter for each Reset, insert, update, delete and Error */
    struct error error;           /* that ended the collection */
    const char *fault;            /* the first rule of the protocol that a piece broke, or NULL */
};

void copy_apply(struct copy *copy, const struct piece *piece);
/* The place of the row with this id, or `count`. */
size_t copy_find(const struct copy *copy, uint64_t id);
/* Rows like `1,"a";2,null;`, sorted unless the collection is ordered. The caller frees the text. */
char *copy_show(const struct copy *copy);
/* Brings rows as the fixture gives them into that form. */
char *copy_canonical(const char *rows, bool ordered);
void copy_free(struct copy *copy); /* Leaves it zeroed. */

struct watching {
    struct fixture fixture;
    struct notify *notify;
    struct subscriber *subscriber;
    struct copy copies[MAX_COPIES]; /* by tag */
    /* If set, it is called after each whole push, and judges the copy's `fault` itself. */
    void (*pushed)(void *context, uint64_t tag);
    void *context;
};

struct watching *watching_start(const char *schema, size_t memory_bytes);
/* Makes the notify and the subscriber, as after the store is opened again. */
void watching_subscribe(struct watching *watching);
struct watching *watching_start_limited(const char *schema, size_t memory_bytes, size_t result_bytes);
void watching_stop(struct watching *watching);
void watching_open(struct watching *watching, uint64_t tag, const char *sql);
/* Ends a turn of the loop, and applies the pieces that are ready. */
void watching_flush(struct watching *watching);
/* Blocks until a worker has finished something, or a flush has work. */
void watching_wait(struct watching *watching);
/* Goes on until every collection is current. */
void watching_settle(struct watching *watching);
