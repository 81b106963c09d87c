#include "cli/table.h"

#include <stdlib.h>

#define MAX_COLUMN_WIDTH 200 /* so that one huge value does not pad every line */
#define MIN_FITTED_WIDTH 8
#define NULL_TEXT "NULL"

static bool is_number(struct value value)
{
    return value.kind == VALUE_INTEGER || value.kind == VALUE_REAL;
}

static size_t whole_size(struct text number)
{
    const char *point = memchr(number.bytes, '.', number.size);

    return point != NULL ? (size_t)(point - number.bytes) : number.size;
}

static struct text cell_text(struct table *table, const struct grid *grid, struct value value, size_t column)
{
    return value.kind == VALUE_NULL ? text_of(NULL_TEXT) : grid_text(grid, value, column, &table->scratch);
}

static void widen(struct table_column *column, struct text text, bool number)
{
    if (number) {
        column->whole = MAX(column->whole, whole_size(text));
        column->fraction = MAX(column->fraction, text.size - whole_size(text));
    }
    /* No character is longer than four bytes. */
    text.size = MIN(text.size, (size_t)4 * MAX_COLUMN_WIDTH);
    size_t width = number ? column->whole + column->fraction : display_width(text);
    column->width = MAX(column->width, MIN(width, MAX_COLUMN_WIDTH));
}

bool table_measure(struct table *table, const struct grid *grid, size_t first_row, size_t row_count,
                   struct error *error)
{
    if (table->columns == NULL || table->column_count != grid->column_count) {
        table_free(table);
        table->columns = calloc(grid->column_count + 1, sizeof *table->columns);
        if (table->columns == NULL)
            return error_no_memory(error);
    }
    table->shown_count = table->column_count = grid->column_count;
    for (size_t column = 0; column < grid->column_count; column++)
        widen(&table->columns[column], text_of(grid->columns[column].name), false);
    for (size_t row = first_row; row < first_row + row_count; row++) {
        for (size_t column = 0; column < grid->column_count; column++) {
            struct value value = grid_get(grid, row, column);
            widen(&table->columns[column], cell_text(table, grid, value, column), is_number(value));
        }
    }
    return !table->scratch.failed || error_no_memory(error);
}

/* Of a line whose columns are at most `limit` wide. Each has a space on both sides, and a rule between it and the next.
 */
static size_t line_width(const struct table *table, size_t limit)
{
    size_t width = 0;

    for (size_t i = 0; i < table->shown_count; i++)
        width += MIN(table->columns[i].width, limit) + (i > 0 ? 3 : 2);
    return width;
}

void table_fit(struct table *table, size_t width)
{
    size_t limit = MAX_COLUMN_WIDTH;

    table->clips = true;
    while (table->shown_count > 1 && line_width(table, MIN_FITTED_WIDTH) > width)
        table->shown_count--;
    while (limit > 1 && line_width(table, limit) > width)
        limit--;
    for (size_t i = 0; i < table->shown_count; i++)
        table->columns[i].width = MIN(table->columns[i].width, limit);
}

static void append_cell(struct table *table, size_t column, struct text text, size_t indent, enum ink ink,
                        struct buffer *out)
{
    size_t width = table->columns[column].width - indent;

    if (column > 0)
        display_inked(out, table->style, INK_FAINT, table->style.unicode ? " │" : " |");
    display_repeat(out, " ", 1 + indent);
    if (ink != INK_PLAIN)
        display_ink(out, table->style, ink);
    size_t used = display_append_clipped(out, text, table->clips ? width : SIZE_MAX, table->style);
    if (ink != INK_PLAIN)
        display_ink(out, table->style, INK_PLAIN);
    if (column + 1 < table->shown_count && used < width)
        display_repeat(out, " ", width - used);
}

/* What puts `size` cells against the column's right edge. */
static size_t right_indent(const struct table_column *column, size_t size)
{
    return column->width - MIN(size, column->width);
}

void table_append_header(struct table *table, const struct grid *grid, struct buffer *out)
{
    for (size_t i = 0; i < table->shown_count; i++) {
        struct text name = text_of(grid->columns[i].name);
        size_t indent = table->columns[i].whole > 0 ? right_indent(&table->columns[i], display_width(name)) : 0;
        append_cell(table, i, name, indent, INK_BOLD, out);
    }
    buffer_append_byte(out, '\n');
    display_ink(out, table->style, INK_FAINT);
    for (size_t i = 0; i < table->shown_count; i++) {
        if (i > 0)
            buffer_append_string(out, table->style.unicode ? "┼" : "+");
        display_repeat(out, table->style.unicode ? "─" : "-", table->columns[i].width + 2);
    }
    display_ink(out, table->style, INK_PLAIN);
    buffer_append_byte(out, '\n');
}

static size_t value_indent(const struct table_column *column, struct value value, struct text text)
{
    if (is_number(value) && column->whole + column->fraction <= column->width)
        return right_indent(column, whole_size(text) + column->fraction);
    if (is_number(value) || (value.kind == VALUE_NULL && column->whole > 0))
        return right_indent(column, text.size);
    return 0;
}

void table_append_row(struct table *table, const struct grid *grid, size_t row, struct buffer *out)
{
    for (size_t i = 0; i < table->shown_count; i++) {
        struct value value = grid_get(grid, row, i);
        struct text text = cell_text(table, grid, value, i);
        append_cell(table, i, text, value_indent(&table->columns[i], value, text),
                    value.kind == VALUE_NULL ? INK_FAINT : INK_PLAIN, out);
    }
    buffer_append_byte(out, '\n');
}

void table_free(struct table *table)
{
    free(table->columns);
    buffer_free(&table->scratch);
    *table = (struct table){.style = table->style};
}
