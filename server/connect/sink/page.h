/* The rows that a sink is delivering, and a row as the JSON object that it is kept as, in a dead letter or in the
 * sink's state. Such an object gives back the very values, with no schema. Any thread. */
#pragma once

#include "base/arena.h"
#include "base/batch.h"
#include "base/error.h"
#include "base/type.h"

/* Starts zeroed. */
struct page {
    const struct field *columns;
    uint32_t column_count;
    struct batch *rows; /* their ids rise, and tell where they came from */
    struct arena arena;
};

void page_append_object(struct buffer *out, const struct field *columns, uint32_t column_count,
                        const struct batch *rows, uint32_t row);

/* Fills an empty page with the objects in the one column of `objects`, from `first` on for as long as they can be read
 * and have the same members. Those get the types of their namesakes in `typed`. It has no rows if the first is bad. */
bool page_read_objects(struct page *page, const struct batch *objects, uint32_t first, const struct field *typed,
                       uint32_t typed_count, struct error *error);

/* Leaves the page zeroed. */
void page_free(struct page *page);
