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

bool json_row_takes_values(const struct input_target *target)
{
    for (uint32_t i = 0; i < target->column_count; i++) {
        if (text_is(text_of(target->columns[i].name), "column1"))
            return false;
    }
    return target->column_count > 0;
}

bool json_row_put_values(struct named_row *row, const struct scan *scan, struct text raw,
                         const struct json_reader *reader, const struct json_item *array, struct error *why)
{
    const struct field *column = scan->target->columns;
    const struct field *end = column + scan->target->column_count;

    JSON_EACH_PART(element, reader, array) {
        while (column < end && options_find_binding(scan->options, column->name) != NULL)
            column++;
        if (column == end) {
            error_fill(why, ERROR_INVALID, "the row has more values than the target's %zu columns", row->count);
            row->count = 0;
            return false;
        }
        json_row_put(row, scan->sheet, raw, text_of(column++->name), element);
    }
    return true;
}
