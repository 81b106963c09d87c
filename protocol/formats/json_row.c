#include "protocol/formats/json_row.h"

/* Stands for every key that cannot name a column. */
#define UNUSABLE_NAME "(unusable name)"

static const enum cell_kind cell_kinds[] = {
    [JSON_NULL] = CELL_NULL,     [JSON_BOOL] = CELL_BOOL,   [JSON_NUMBER] = CELL_NUMBER,
    [JSON_STRING] = CELL_STRING, [JSON_ARRAY] = CELL_ARRAY, [JSON_OBJECT] = CELL_OBJECT,
};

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

static struct cell cell_for(struct sheet *sheet, struct text raw, const struct json_item *member)
{
    struct text text = member->text;

    /* A string that had escapes lies in the reader, which the next row overwrites. */
    if ((uintptr_t)text.bytes - (uintptr_t)raw.bytes >= raw.size)
        text.bytes = arena_copy(&sheet->cell_arena, text);
    return (struct cell){text.bytes, (uint32_t)text.size, cell_kinds[member->kind]};
}

bool json_row_add(struct sheet *sheet, int64_t line, struct text raw, const struct json_item *members, size_t count,
                  struct error *error)
{
    const struct sheet_key *keys[MAX_COLUMNS];
    uint32_t width = 0;

    for (size_t i = 0; i < count; i++) {
        keys[i] = key_for(sheet, members[i].key, i == 0 ? 0 : keys[i - 1]->index + 1, error);
        if (keys[i] == NULL)
            return false;
        width = MAX(width, keys[i]->index + 1);
    }
    struct cell *cells = sheet_add_row(sheet, line, raw, width, error);
    if (cells == NULL)
        return false;
    for (size_t i = 0; i < count; i++) {
        struct cell *cell = &cells[keys[i]->index];
        if (keys[i]->name.size == strlen(UNUSABLE_NAME) && !sheet_name_is_usable(members[i].key))
            cell->kind = CELL_MISNAMED;
        else if (cell->kind != CELL_ABSENT)
            cell->kind = CELL_REPEATED;
        else
            *cell = cell_for(sheet, raw, &members[i]);
    }
    return !sheet->cell_arena.failed || error_no_memory(error);
}

bool json_row_too_wide(struct error *why)
{
    return error_set(why, ERROR_LIMIT, "the row has more fields than the limit of %d columns", MAX_COLUMNS);
}
