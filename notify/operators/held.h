/* The memory that operators hold, counted. Each function adds to or takes from *bytes. */
#pragma once

#include "base/hash.h"
#include "base/value.h"

/* `header_size` zeroed bytes, and then a copy of the values, which own their text. NULL when memory runs out. */
void *held_new(size_t header_size, const struct value *values, uint32_t count, size_t *bytes);
void held_free(void *held, size_t *bytes); /* Accepts NULL. */

/* The start of an item that is found by a run of bytes, which it keeps after itself. */
struct keyed {
    uint32_t item_size;
    uint32_t key_size;
};

void *keyed_find(const struct hash_table *table, struct text key);
/* A zeroed item under a key that the table lacks. NULL when memory runs out. */
void *keyed_add(struct hash_table *table, struct text key, size_t item_size, size_t *bytes);
void keyed_remove(struct hash_table *table, void *item, size_t *bytes);
void keyed_clear(struct hash_table *table, size_t *bytes);
struct text keyed_key(const void *item);

/* A row as a key: equal for two rows just when they are identical. Replaces what `key` held. */
void held_pack(struct buffer *key, const struct value *row, uint32_t count);
/* The values borrow from `key`. */
void held_unpack(struct text key, struct value *row);
