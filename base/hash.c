#include "base/hash.h"

#include <assert.h>
#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define FIRST_CAPACITY 8

uint64_t hash_text(struct text text)
{
    return XXH3_64bits(text.bytes, text.size);
}

void *hash_find(const struct hash_table *table, uint64_t hash, hash_match_fn *match, const void *key)
{
    size_t mask = table->capacity - 1;

    if (table->count == 0)
        return NULL;
    for (size_t at = hash & mask; table->slots[at].item != NULL; at = (at + 1) & mask) {
        if (table->slots[at].hash == hash && (match == NULL || match(table->slots[at].item, key)))
            return table->slots[at].item;
    }
    return NULL;
}

static void place(struct hash_slot *slots, size_t capacity, struct hash_slot slot)
{
    size_t at = slot.hash & (capacity - 1);

    while (slots[at].item != NULL)
        at = (at + 1) & (capacity - 1);
    slots[at] = slot;
}

static bool grow(struct hash_table *table)
{
    size_t capacity = table->capacity ? table->capacity * 2 : FIRST_CAPACITY;
    struct hash_slot *slots = calloc(capacity, sizeof *slots);

    if (slots == NULL)
        return false;
    for (size_t at = 0; at < table->capacity; at++) {
        if (table->slots[at].item != NULL)
            place(slots, capacity, table->slots[at]);
    }
    free(table->slots);
    table->slots = slots;
    table->capacity = capacity;
    return true;
}

bool hash_add(struct hash_table *table, uint64_t hash, void *item)
{
    if (table->count >= table->capacity / 8 * 5 && !grow(table))
        return false;
    place(table->slots, table->capacity, (struct hash_slot){hash, item});
    table->count++;
    return true;
}

void hash_remove(struct hash_table *table, uint64_t hash, const void *item)
{
    size_t mask = table->capacity - 1;
    size_t hole = hash & mask;

    for (; table->slots[hole].item != item; hole = (hole + 1) & mask)
        assert(table->slots[hole].item != NULL);
    /* Pull back each later item of the run that the hole would cut off from its home slot. */
    for (size_t at = (hole + 1) & mask; table->slots[at].item != NULL; at = (at + 1) & mask) {
        if (((at - table->slots[at].hash) & mask) >= ((at - hole) & mask)) {
            table->slots[hole] = table->slots[at];
            hole = at;
        }
    }
    table->slots[hole].item = NULL;
    table->count--;
}

void hash_free(struct hash_table *table)
{
    free(table->slots);
    *table = (struct hash_table){0};
}
