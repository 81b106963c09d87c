/* Rows in aligned columns, with users' text escaped and numbers lined up on the decimal point.
 *
 *    symbol | price
 *   --------+--------
 *    KODK   |   3.9
 *    IBM    | 190.25
 */
#pragma once

#include "cli/display.h"
#include "cli/grid.h"

#define TABLE_HEADER_LINES 2

struct table_column {
    size_t width;
    size_t whole, fraction; /* the widest part of a number before its point, and from there on */
};

/* Starts zeroed but for `style`. */
struct table {
    struct style style;
    struct table_column *columns;
    size_t column_count;
    size_t shown_count; /* the columns that fit */
    bool clips;         /* otherwise a value wider than its column pushes the others aside */
    struct buffer scratch;
};

/* Widens the columns for these rows. They never narrow, so a live table keeps still; free the table to start again. */
bool table_measure(struct table *table, const struct grid *grid, size_t first_row, size_t row_count,
                   struct error *error);
/* Narrows the widest columns, and then leaves out the last ones, until a line takes at most `width` cells. */
void table_fit(struct table *table, size_t width);

void table_append_header(struct table *table, const struct grid *grid, struct buffer *out);
void table_append_row(struct table *table, const struct grid *grid, size_t row, struct buffer *out);
/* Leaves it ready for use. */
void table_free(struct table *table);
