#include "protocol/formats/named_row.h"

#include "base/buffer.h"

#include <stdlib.h>

/* Stands for every name that a column cannot have. */
#define UNUSABLE_NAME "(unusable name)"

void named_row_put(struct named_row *row, struct text name, struct text text, enum cell_kind kind)
{
    if (row->count > MAX_COLUMNS)
        return;
    if (ARRAY_RESERVE(row->cells, row->capacity, row->count + 1))
        row->cells[row->count++] = (struct named_cell){name, {text.bytes, (uint32_t)text.size, kind}};
    else
        row->failed = true;
}

/* Rows mostly repeat their keys in order, so the key at `guess` is tried first. */
static const struct sheet_key *key_for(struct sheet *sheet, struct text name, uint32_t guess, struct error *error)
{
    if (guess < sheet->key_count && text_equal(sheet->keys[guess]->name, name))
        return sheet->keys[guess];
    if (!sheet_name_is_usable(name))
        name = text_of(UNUSABLE_NAME);
    const struct sheet_key *key = sheet_find_key(sheet, name);
    return key ? key : sheet_add_key(sheet, name, error);
}

static bool add_cells(const struct named_cell *named, size_t count, struct sheet *sheet, int64_t line, struct text raw,
                      struct error *error)
{
    const struct sheet_key *keys[MAX_COLUMNS];
    uint32_t width = 0;

    for (size_t i = 0; i < count; i++) {
        keys[i] = key_for(sheet, named[i].name, i == 0 ? 0 : keys[i - 1]->index + 1, error);
        if (keys[i] == NULL)
            return false;
        width = MAX(width, keys[i]->index + 1);
    }
    struct cell *cells = sheet_add_row(sheet, line, raw, width, error);
    for (size_t i = 0; cells != NULL && i < count; i++) {
        struct cell *cell = &cells[keys[i]->index];
        if (keys[i]->name.size == strlen(UNUSABLE_NAME) && !sheet_name_is_usable(named[i].name))
            cell->kind = CELL_MISNAMED;
        else if (cell->kind != CELL_ABSENT)
            cell->kind = CELL_REPEATED;
        else
            *cell = named[i].cell;
    }
    return cells != NULL;
}

bool named_row_add(struct named_row *row, struct sheet *sheet, int64_t line, struct text raw, struct error *error)
{
    size_t count = row->count;
    bool failed = row->failed || sheet->cell_arena.failed;
    struct error why;

    row->count = 0;
    row->failed = false;
    if (failed)
        return error_no_memory(error);
    if (sheet_check_row_size(raw.size, &why) && (count <= MAX_COLUMNS || named_row_too_wide(&why)))
        return add_cells(row->cells, count, sheet, line, raw, error);
    sheet_reject(sheet, line, raw, &why);
    return true;
}

void named_row_free(struct named_row *row)
{
    free(row->cells);
    *row = (struct named_row){0};
}

bool named_row_too_wide(struct error *why)
{
    return error_set(why, ERROR_LIMIT, "the row has more fields than the limit of %d columns", MAX_COLUMNS);
}
