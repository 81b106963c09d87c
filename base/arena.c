#include "base/arena.h"

#include "base/bounds.h"
#include "base/macros.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>

#define FIRST_BLOCK_BYTES 512
#define SPARING_BLOCK_BYTES 160
#define MAX_KEPT_BLOCK_BYTES MIB

struct arena_block {
    struct arena_block *older;
    size_t used;
    size_t capacity;
    alignas(max_align_t) char bytes[];
};

static void *fail(struct arena *arena)
{
    arena->failed = true;
    return NULL;
}

void *arena_take(struct arena *arena, size_t size)
{
    struct arena_block *block = arena->blocks;

    if (size > SIZE_MAX / 2)
        return fail(arena);
    size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (block == NULL || block->capacity - block->used < size) {
        size_t capacity = block ? MIN(block->capacity * 2, MAX_KEPT_BLOCK_BYTES) : FIRST_BLOCK_BYTES;
        capacity = MAX(arena->sparing ? SPARING_BLOCK_BYTES : capacity, size);
        block = malloc(sizeof *block + capacity);
        if (block == NULL)
            return fail(arena);
        *block = (struct arena_block){.older = arena->blocks, .capacity = capacity};
        arena->blocks = block;
    }
    block->used += size;
    return block->bytes + block->used - size;
}

void *arena_array(struct arena *arena, size_t count, size_t item_size)
{
    size_t size = 0;

    if (__builtin_mul_overflow(count, item_size, &size))
        return fail(arena);
    void *items = arena_take(arena, size);
    return items ? memset(items, 0, size) : NULL;
}

char *arena_copy(struct arena *arena, struct text text)
{
    char *copy = arena_take(arena, text.size + 1);

    if (copy == NULL)
        return NULL;
    if (text.size > 0)
        memcpy(copy, text.bytes, text.size);
    copy[text.size] = '\0';
    return copy;
}

void arena_reset(struct arena *arena)
{
    struct arena_block *kept = arena->blocks;

    if (kept == NULL || kept->capacity > MAX_KEPT_BLOCK_BYTES) {
        arena_free(arena);
        return;
    }
    arena->blocks = kept->older;
    arena_free(arena);
    kept->older = NULL;
    kept->used = 0;
    arena->blocks = kept;
}

void arena_free(struct arena *arena)
{
    while (arena->blocks != NULL) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->older;
        free(block);
    }
    arena->failed = false;
}
