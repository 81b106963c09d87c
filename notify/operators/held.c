#include "notify/operators/held.h"

#include <malloc.h>
#include <stdlib.h>

static size_t cost_of(void *allocation)
{
    return malloc_usable_size(allocation) + sizeof(size_t);
}

static size_t slot_bytes(const struct hash_table *table)
{
    return table->capacity * sizeof *table->slots;
}

void *held_new(size_t header_size, const struct value *values, uint32_t count, size_t *bytes)
{
    char *held = malloc(header_size + values_size(values, count));

    if (held == NULL)
        return NULL;
    memset(held, 0, header_size);
    values_copy((struct value *)(void *)(held + header_size), values, count);
    *bytes += cost_of(held);
    return held;
}

void held_free(void *held, size_t *bytes)
{
    if (held != NULL)
        *bytes -= cost_of(held);
    free(held);
}

struct text keyed_key(const void *item)
{
    const struct keyed *keyed = item;

    return (struct text){(const char *)item + keyed->item_size, keyed->key_size};
}

static bool has_key(const void *item, const void *key)
{
    return text_equal(keyed_key(item), *(const struct text *)key);
}

void *keyed_find(const struct hash_table *table, struct text key)
{
    return hash_find(table, hash_text(key), has_key, &key);
}

void *keyed_add(struct hash_table *table, struct text key, size_t item_size, size_t *bytes)
{
    struct keyed *item = key.size <= UINT32_MAX ? malloc(item_size + key.size) : NULL;
    size_t before = slot_bytes(table);

    if (item == NULL || !hash_add(table, hash_text(key), item)) {
        free(item);
        return NULL;
    }
    memset(item, 0, item_size);
    memcpy((char *)item + item_size, key.bytes, key.size);
    *item = (struct keyed){(uint32_t)item_size, (uint32_t)key.size};
    *bytes += cost_of(item) + slot_bytes(table) - before;
    return item;
}

void keyed_remove(struct hash_table *table, void *item, size_t *bytes)
{
    hash_remove(table, hash_text(keyed_key(item)), item);
    held_free(item, bytes);
}

void keyed_clear(struct hash_table *table, size_t *bytes)
{
    for (size_t i = 0; i < table->capacity; i++)
        held_free(table->slots[i].item, bytes);
    *bytes -= slot_bytes(table);
    hash_free(table);
}

/* For each value: its kind; then eight bytes for a number, or four of size and the bytes for text or a blob. */
void held_pack(struct buffer *key, const struct value *row, uint32_t count)
{
    key->size = 0;
    for (uint32_t i = 0; i < count; i++) {
        buffer_append_byte(key, (char)row[i].kind);
        if (value_has_bytes(row[i])) {
            buffer_append(key, &row[i].size, sizeof row[i].size);
            buffer_append(key, row[i].bytes, row[i].size);
        } else if (row[i].kind != VALUE_NULL) {
            buffer_append(key, &row[i].integer, sizeof row[i].integer);
        }
    }
}

void held_unpack(struct text key, struct value *row)
{
    for (const char *at = key.bytes; at < key.bytes + key.size; row++) {
        *row = (struct value){.kind = (enum value_kind)(*at++)};
        if (value_has_bytes(*row)) {
            memcpy(&row->size, at, sizeof row->size);
            row->bytes = at + sizeof row->size;
            at = row->bytes + row->size;
        } else if (row->kind != VALUE_NULL) {
            memcpy(&row->integer, at, sizeof row->integer);
            at += sizeof row->integer;
        }
    }
}
