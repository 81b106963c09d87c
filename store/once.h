/* A write that is done once for its key, however often it is sent. Its reply is stored in the same transaction, in
 * weir_replies, and given again for a day. A write that fails stores nothing, so it can be tried again. */
#pragma once

#include "base/buffer.h"
#include "base/role.h"

#include <stdint.h>

#define MAX_KEY_BYTES 255

struct db;
struct once;

/* On the writer. `outcome` is the struct result of a request, or the struct ingest. */
typedef void once_render_fn(const struct once *once, const void *outcome, struct buffer *reply);

struct once {
    char key[MAX_KEY_BYTES + 1];        /* empty for an ordinary write */
    char user[MAX_USER_NAME_BYTES + 1]; /* each has keys of their own; empty on a server without users */
    uint64_t fingerprint;               /* of the request, to notice a key that is used for another */
    once_render_fn *render;
    bool quote_integers; /* for `render` */
};

static inline bool once_has_key(const struct once *once)
{
    return once->key[0] != '\0';
}

/* Fills the empty *reply if the key has one. */
bool once_recall(struct db *db, const struct once *once, struct buffer *reply, struct error *error);
/* Renders the outcome into the empty *reply, and stores it. */
bool once_record(struct db *db, const struct once *once, const void *outcome, struct buffer *reply,
                 struct error *error);
