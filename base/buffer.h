/* Growing memory: a run of bytes, and arrays of anything. */
#pragma once

#include "base/macros.h"
#include "base/text.h"

/* Starts zeroed. Once memory runs out, `failed` stays set and appends do nothing, so a caller checks once at the end.
 */
struct buffer {
    char *bytes;
    size_t size;
    size_t capacity;
    bool failed;
};

bool buffer_grow(struct buffer *buffer, size_t extra);

/* Returns room for `extra` bytes at the end, or NULL. The caller adds what it wrote to `size`. */
static inline char *buffer_reserve(struct buffer *buffer, size_t extra)
{
    if ((buffer->capacity - buffer->size <= extra || buffer->failed) && !buffer_grow(buffer, extra))
        return NULL;
    return buffer->bytes + buffer->size;
}

static inline void buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
    char *room = buffer_reserve(buffer, size);

    if (room != NULL && size > 0) {
        memcpy(room, bytes, size);
        buffer->size += size;
    }
}

static inline void buffer_append_byte(struct buffer *buffer, char byte)
{
    buffer_append(buffer, &byte, 1);
}

static inline void buffer_append_string(struct buffer *buffer, const char *string)
{
    buffer_append(buffer, string, strlen(string));
}

static inline struct text buffer_text(const struct buffer *buffer)
{
    return (struct text){buffer->bytes ? buffer->bytes : "", buffer->size};
}

void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
/* Appends `text` between `quote` marks, doubling those inside: an SQL name ('"'), SQL string ('\'') or CSV field. */
void buffer_append_quoted(struct buffer *buffer, struct text text, char quote);
static inline void buffer_append_name(struct buffer *sql, const char *name)
{
    buffer_append_quoted(sql, text_of(name), '"');
}
/* The contents with a NUL after them, until the next change. NULL if the buffer failed. */
const char *buffer_string(struct buffer *buffer);
/* Frees the buffer, and gives a NUL-terminated copy in `arena`; or "", having set the arena's `failed`. */
struct arena;
const char *buffer_keep(struct buffer *buffer, struct arena *arena);
/* Drops the first `size` bytes. */
void buffer_consume(struct buffer *buffer, size_t size);
/* Empties the buffer and forgets a failure, but keeps the memory. */
void buffer_clear(struct buffer *buffer);
/* Leaves the buffer zeroed and ready for use. */
void buffer_free(struct buffer *buffer);

/* Makes the malloc'ed array at *`items` hold `needed` items. On failure it is unchanged. */
bool array_grow(void *items, size_t *capacity, size_t needed, size_t item_size);
#define ARRAY_RESERVE(items, capacity, needed) \
    ((needed) <= (capacity) || array_grow(&(items), &(capacity), (needed), sizeof(__typeof__(*(items)))))
