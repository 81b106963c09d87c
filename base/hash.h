/* A hash table of borrowed pointers. The items hold their own keys. */
#pragma once

#include "base/text.h"

#include <stdint.h>

struct hash_slot {
    uint64_t hash;
    void *item; /* NULL in a free slot */
};

/* Starts zeroed. To visit every item, read the `capacity` slots. */
struct hash_table {
    struct hash_slot *slots;
    size_t capacity;
    size_t count;
};

typedef bool hash_match_fn(const void *item, const void *key);

/* Files hold values of these two, so what they give never changes. */
uint64_t hash_text(struct text text);

/* One to one, so a table keyed by it needs no match function. */
static inline uint64_t hash_integer(uint64_t n)
{
    n = (n ^ (n >> 30)) * 0xBF58476D1CE4E5B9U;
    n = (n ^ (n >> 27)) * 0x94D049BB133111EBU;
    return n ^ (n >> 31);
}

/* An item with this hash for which `match` (unless NULL) holds, or NULL. */
void *hash_find(const struct hash_table *table, uint64_t hash, hash_match_fn *match, const void *key);
/* Does not look for an equal key. False when memory runs out. */
bool hash_add(struct hash_table *table, uint64_t hash, void *item);
/* `item` must be in the table, under this hash. */
void hash_remove(struct hash_table *table, uint64_t hash, const void *item);
/* Frees the slots, not the items, and leaves the table ready for use. */
void hash_free(struct hash_table *table);
