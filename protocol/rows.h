/* Between batches and the Rows message of weir.proto. */
#pragma once

#include "base/arena.h"
#include "base/batch.h"
#include "base/error.h"
#include "protocol/weir.pb-c.h"

/* Fills *rows with `count` rows of `batch` from `first`. It borrows from the batch and from `arena`. */
bool rows_pack(const struct batch *batch, uint32_t first, uint32_t count, struct arena *arena, Weir__Wire__Rows *rows);

/* Reads the values of a message in order, without copying them. */
struct rows_reader {
    const Weir__Wire__Rows *rows;
    uint32_t column_count;
    uint32_t row_count;
    size_t kinds, integers, reals, sizes, data; /* how much of each list is read */
};

/* Checks the whole message, so that reading cannot fail. NULL is a message of no rows. */
bool rows_reader_init(struct rows_reader *reader, const Weir__Wire__Rows *rows, struct error *error);

static inline struct value rows_reader_next(struct rows_reader *reader)
{
    const Weir__Wire__Rows *rows = reader->rows;
    struct value value = {.kind = (enum value_kind)rows->kinds.data[reader->kinds++]};

    if (value.kind == VALUE_INTEGER || value.kind == VALUE_TIME) {
        value.integer = rows->integers[reader->integers++];
    } else if (value.kind == VALUE_REAL) {
        value.real = rows->reals[reader->reals++];
    } else if (value_has_bytes(value)) {
        value.size = rows->sizes[reader->sizes++];
        value.bytes = value.size > 0 ? (const char *)rows->data.data + reader->data : "";
        reader->data += value.size;
    }
    return value;
}

/* A new batch of all the rows, with ids from 1. Returns NULL on failure. */
struct batch *rows_unpack(const Weir__Wire__Rows *rows, struct error *error);
