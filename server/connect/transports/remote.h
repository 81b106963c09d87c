/* The transport `weir`. As a source it has two ways to follow a query:
 *
 *   tail     a plain filter of one stream, into a target without a key. Its position is a rowid
 *   mirror   any other. It opens a collection, and remembers which rows the result has */
#pragma once

#include "server/connect/transports/remote_link.h"

enum { REMOTE_PROBE_ID = 2, REMOTE_COLLECTION_ID, REMOTE_PAGE_ID };

/* What both ways use. It outlasts them. */
struct remote {
    struct source *source;
    struct remote_link *link;
    struct arena arena;
    const char *query, *into;
    const char **key; /* of the target, as columns of the query */
    uint32_t key_count;
    uint64_t subject; /* a hash of the address */
    uint64_t cluster; /* a hash of the id of the cluster that it leads to, or 0 */
    uint64_t seq;     /* the other server's, when it answered */
};

extern const struct sender_type remote_sender;

/* ---- remote.c */

bool remote_ask(struct remote *remote, uint64_t id, struct buffer *sql, struct error *error);
/* Opens a collection whose pushes wait for the disk. `token` may be NULL. */
bool remote_watch(struct remote *remote, const char *sql, const char *token, struct error *error);
/* Gives the zeroed *records these fields and an empty batch. False when memory runs out. */
bool remote_start_records(struct records *records, const struct field *fields, uint32_t count);
/* A copy in `arena`, or NULL. */
struct field *remote_read_columns(Weir__Wire__Column *const *columns, size_t count, struct arena *arena);
bool remote_refuse_reply(struct error *error);

/* ---- remote_tail.c */

struct remote_tail;

/* Asks whether the query can be tailed. *tail stays NULL if its text already shows that it cannot. */
bool remote_tail_open(struct remote *remote, struct remote_tail **tail, struct error *error);
/* Clears *suits if the answer is no. */
bool remote_tail_take(struct remote_tail *tail, const Weir__Wire__Reply *reply, bool *suits, struct error *error);
void remote_tail_free(struct remote_tail *tail); /* Accepts NULL. */

/* ---- remote_mirror.c */

struct remote_mirror;

/* The caller frees *mirror after a failure too. */
bool remote_mirror_open(struct remote *remote, struct remote_mirror **mirror, struct error *error);
bool remote_mirror_take(struct remote_mirror *mirror, const Weir__Wire__Push *push, struct error *error);
void remote_mirror_free(struct remote_mirror *mirror); /* Accepts NULL. */
