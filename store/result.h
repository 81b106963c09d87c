/* What a request gives back. */
#pragma once

#include "base/arena.h"
#include "base/batch.h"
#include "base/type.h"

/* Starts zeroed. */
struct result {
    struct arena arena;
    struct field *columns;
    uint32_t column_count;
    struct batch *rows; /* may be NULL when there are none */
    int64_t changes;
    uint64_t seq;
    bool read_clock; /* the answer may change with time alone */
};

static inline uint32_t result_row_count(const struct result *result)
{
    return result->rows ? result->rows->row_count : 0;
}

/* Leaves *result zeroed. */
static inline void result_free(struct result *result)
{
    arena_free(&result->arena);
    batch_release(result->rows);
    *result = (struct result){0};
}
