#include "base/buffer.h"

#include "base/arena.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define FIRST_BUFFER_BYTES 128
#define FIRST_ARRAY_ITEMS 8

bool array_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    size_t grown = MAX(MAX(needed, FIRST_ARRAY_ITEMS), *capacity * 2);
    void *memory = NULL;

    memcpy(&memory, items, sizeof memory);
    memory = reallocarray(memory, grown, item_size);
    if (memory == NULL)
        return false;
    memcpy(items, &memory, sizeof memory);
    *capacity = grown;
    return true;
}

bool buffer_grow(struct buffer *buffer, size_t extra)
{
    if (buffer->failed || extra >= SIZE_MAX / 2 - buffer->size ||
        !array_grow(&buffer->bytes, &buffer->capacity, MAX(buffer->size + extra + 1, FIRST_BUFFER_BYTES), 1))
        buffer->failed = true;
    return !buffer->failed;
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    for (size_t needed = 64; buffer_reserve(buffer, needed) != NULL;) {
        size_t room = buffer->capacity - buffer->size;
        va_list arguments;

        va_start(arguments, format);
        needed = (size_t)vsnprintf(buffer->bytes + buffer->size, room, format, arguments);
        va_end(arguments);
        if (needed < room) {
            buffer->size += needed;
            return;
        }
    }
}

void buffer_append_quoted(struct buffer *buffer, struct text text, char quote)
{
    buffer_append_byte(buffer, quote);
    for (size_t i = 0; i < text.size; i++) {
        if (text.bytes[i] == quote)
            buffer_append_byte(buffer, quote);
        buffer_append_byte(buffer, text.bytes[i]);
    }
    buffer_append_byte(buffer, quote);
}

const char *buffer_string(struct buffer *buffer)
{
    char *end = buffer_reserve(buffer, 0);

    if (end == NULL)
        return NULL;
    *end = '\0';
    return buffer->bytes;
}

const char *buffer_keep(struct buffer *buffer, struct arena *arena)
{
    const char *kept = buffer->failed ? NULL : arena_copy(arena, buffer_text(buffer));

    buffer_free(buffer);
    arena->failed = arena->failed || kept == NULL;
    return kept ? kept : "";
}

void buffer_consume(struct buffer *buffer, size_t size)
{
    buffer->size -= size;
    if (buffer->size > 0 && size > 0)
        memmove(buffer->bytes, buffer->bytes + size, buffer->size);
}

void buffer_clear(struct buffer *buffer)
{
    buffer->size = 0;
    buffer->failed = false;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}
