/* Many small allocations that are freed together. */
#pragma once

#include "base/text.h"

/* Starts zeroed. Every function returns NULL when memory runs out, and sets `failed` for callers that check once. */
struct arena {
    struct arena_block *blocks;
    bool failed;
    bool sparing; /* its blocks stay small: for one of very many that last */
};

/* Aligned for any type, and not cleared. */
void *arena_take(struct arena *arena, size_t size);
/* Cleared. */
void *arena_array(struct arena *arena, size_t count, size_t item_size);
#define ARENA_NEW(arena, type, count) ((type *)arena_array(arena, count, sizeof(type)))
/* A NUL-terminated copy. */
char *arena_copy(struct arena *arena, struct text text);

/* Frees every allocation, but keeps a block of modest size for the next ones. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);
