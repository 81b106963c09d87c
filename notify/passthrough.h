/* Pushes for a plain filter, which holds no rows: a row's id is its rowid.
 *
 * When one row leaves and another that looks the same enters, the answer is unchanged and nothing may be pushed, so the
 * two rowids swap their ids. Ids stay a permutation of rowids, and only the exceptions are stored. */
#pragma once

#include "base/hash.h"
#include "notify/push.h"

/* Starts zeroed. */
struct passthrough {
    struct hash_table swapped;
};

/* Takes over `changes`, which are rows that leave and enter, in this order. NULL when memory runs out. */
struct push *passthrough_push(struct passthrough *passthrough, struct batch *changes);
/* Turns the rowids of these rows into the ids that clients know them by. */
void passthrough_rename(const struct passthrough *passthrough, struct batch *rows);
size_t passthrough_bytes(const struct passthrough *passthrough);
/* Forgets the swaps, as a reset must. */
void passthrough_clear(struct passthrough *passthrough);
