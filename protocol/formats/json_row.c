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
