/* Rows to show, wherever they are held. */
#pragma once

#include "base/error.h"
#include "base/type.h"
#include "base/value.h"

struct weir_collection;
struct weir_result;
struct weir_row;

struct grid {
    struct field *columns;
    size_t column_count;
    size_t row_count;
    const void *source;
    struct value (*get)(const void *source, size_t row, size_t column);
};

/* Both borrow from the source, and last until it changes. Free the grid if they succeed. */
bool grid_of_result(struct grid *grid, const struct weir_result *result, struct error *error);
bool grid_of_collection(struct grid *grid, const struct weir_collection *collection, struct error *error);
void grid_free(struct grid *grid);

struct value grid_row_value(const struct weir_row *row, size_t column);

static inline struct value grid_get(const struct grid *grid, size_t row, size_t column)
{
    return grid->get(grid->source, row, column);
}

/* A cell as text, not escaped: a number in full, a blob as x'00ff', samples as [1,2], and nothing for NULL.
 * It may lie in `scratch`, which is emptied first. */
struct text grid_text(const struct grid *grid, struct value value, size_t column, struct buffer *scratch);
