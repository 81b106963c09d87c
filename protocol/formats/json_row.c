#include "protocol/formats/json_row.h"

static const enum cell_kind cell_kinds[] = {
    [JSON_NULL] = CELL_NULL,     [JSON_BOOL] = CELL_BOOL,   [JSON_NUMBER] = CELL_NUMBER,
    [JSON_STRING] = CELL_STRING, [JSON_ARRAY] = CELL_ARRAY, [JSON_OBJECT] = CELL_OBJECT,
};

void json_row_put(struct named_row *row, struct sheet *sheet, struct text raw, struct text name,
                  const struct json_item *item)
{
    struct text text = item->text;

    /* A string that had escapes lies in the reader, which the next row overwrites. */
    if ((uintptr_t)text.bytes - (uintptr_t)raw.bytes >= raw.size)
        text.bytes = arena_copy(&sheet->cell_arena, text);
    named_row_put(row, name, text, cell_kinds[item->kind]);
}

static bool may_be_time(const struct json_item *item, const struct options *options)
{
    enum date_order order = DATE_ORDER_UNKNOWN;
    struct date date;
    struct instant instant;

    if (item->kind == JSON_NULL || options->precision_ns != 0 ||
        date_read(item->text, options->date_format, NULL, &order, &date) != DATE_NONE)
        return true;
    return instant_from_number(item->text, 0, &instant) && instant.seconds >= FIRST_LIKELY_TIME;
}

/* One value fewer than there are columns, with nothing like a time in the time column's place, leaves that column out.
 */
static bool lacks_time(const struct scan *scan, const struct json_reader *reader, const struct json_item *array)
{
    const struct json_item *element = array + 1;
    const struct json_item *end = json_item_after(reader, array);
    size_t unfilled = 0;
    bool is_unlike = false;

    for (uint32_t i = 0;
         i < scan->target->column_count - scan->target->alias_count && scan->target->time_column != NULL; i++) {
        const char *name = scan->target->columns[i].name;
        if (options_find_binding(scan->options, name) != NULL)
            continue;
        unfilled += element == end;
        if (element == end)
            continue;
        if (strcmp(name, scan->target->time_column) == 0)
            is_unlike = !may_be_time(element, scan->options);
        element = json_item_after(reader, element);
    }
    return is_unlike && unfilled == 1;
}

static const struct field *next_open(const struct scan *scan, const struct field *column, const struct field *end,
                                     const char *skipped)
{
    while (column < end &&
           (options_find_binding(scan->options, column->name) != NULL || strcmp(column->name, skipped) == 0))
        column++;
    return column;
}

bool json_row_put_values(struct named_row *row, const struct scan *scan, struct text raw,
                         const struct json_reader *reader, const struct json_item *array, struct error *why)
{
    const struct field *column = scan->target->columns;
    const struct field *end = column + scan->target->column_count - scan->target->alias_count;
    const char *skipped = lacks_time(scan, reader, array) ? scan->target->time_column : "";
    bool is_version = scan->target->alias_count > 0; /* a row of another length is meant for another version */

    JSON_EACH_PART(element, reader, array) {
        column = next_open(scan, column, end, skipped);
        if (column == end || (is_version && column + 1 == end && strcmp(column->name, scan->target->time_column) == 0 &&
                              element->kind == JSON_NUMBER && !may_be_time(element, scan->options))) {
            error_fill(why, ERROR_INVALID, "the row has more values than the target's %zu columns", row->count);
            row->count = 0;
            return false;
        }
        json_row_put(row, scan->sheet, raw, text_of(column++->name), element);
    }
    if (!is_version || (column = next_open(scan, column, end, scan->target->time_column)) == end)
        return true;
    row->count = 0;
    return error_set(why, ERROR_INVALID, "the row has too few values for its version: \"%.80s\" has none",
                     column->name);
}
