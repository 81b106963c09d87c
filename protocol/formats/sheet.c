#include "protocol/formats/sheet.h"

#include <stdlib.h>

bool sheet_name_is_usable(struct text name)
{
    return name.size > 0 && name.size <= MAX_NAME_BYTES && memchr(name.bytes, '\0', name.size) == NULL &&
           text_is_utf8(name);
}

uint64_t sheet_hash_name(struct text name)
{
    char lower[MAX_NAME_BYTES];
    size_t size = MIN(name.size, sizeof lower);

    if (size == 0)
        return 0;
    for (size_t i = 0; i < size; i++)
        lower[i] = text_lower(name.bytes[i]);
    return hash_text((struct text){lower, size});
}

static bool has_name(const void *key, const void *name)
{
    return text_equal_nocase(((const struct sheet_key *)key)->name, *(const struct text *)name);
}

struct sheet_key *sheet_find_key(const struct sheet *sheet, struct text name)
{
    return hash_find(&sheet->keys_by_name, sheet_hash_name(name), has_name, &name);
}

struct sheet_key *sheet_add_key(struct sheet *sheet, struct text name, struct error *error)
{
    if (sheet->key_count == MAX_COLUMNS) {
        error_fill(error, ERROR_LIMIT, "the rows have more fields than the limit of %d columns", MAX_COLUMNS);
        return NULL;
    }
    struct sheet_key *key = ARENA_NEW(&sheet->key_arena, struct sheet_key, 1);
    name.bytes = arena_copy(&sheet->key_arena, name);
    if (key == NULL || name.bytes == NULL || !ARRAY_RESERVE(sheet->keys, sheet->key_capacity, sheet->key_count + 1) ||
        !hash_add(&sheet->keys_by_name, sheet_hash_name(name), key)) {
        (void)error_no_memory(error);
        return NULL;
    }
    *key = (struct sheet_key){.name = name, .index = sheet->key_count};
    sheet->keys[sheet->key_count++] = key;
    return key;
}

static bool make_room(struct sheet *sheet, uint32_t width, struct error *error)
{
    size_t row_count = sheet->row_count + 1;

    if (row_count > MAX_SHEET_ROWS || row_count * sheet->key_count > MAX_SHEET_CELLS) {
        (void)error_too_large(error, "%zu rows of %u fields are over the limit of %d rows or %d cells at a time",
                              row_count, sheet->key_count, MAX_SHEET_ROWS, MAX_SHEET_CELLS);
        return error_hint(error, "send the file in smaller pieces");
    }
    /* One spare cell, so that a row without cells has an address too. */
    return (ARRAY_RESERVE(sheet->rows, sheet->row_capacity, row_count) &&
            ARRAY_RESERVE(sheet->cells, sheet->cell_capacity, sheet->cell_count + width + 1)) ||
           error_no_memory(error);
}

struct cell *sheet_add_row(struct sheet *sheet, int64_t line, struct text raw, uint32_t width, struct error *error)
{
    if (!make_room(sheet, width, error))
        return NULL;
    struct cell *cells = sheet->cells + sheet->cell_count;
    sheet->rows[sheet->row_count++] =
        (struct sheet_row){line, raw.bytes, (uint32_t)raw.size, (uint32_t)sheet->cell_count, width, false, false};
    sheet->cell_count += width;
    return memset(cells, 0, width * sizeof *cells);
}

void sheet_reject(struct sheet *sheet, int64_t line, struct text raw, const struct error *why)
{
    sheet->records->arena.failed |= why->code == ERROR_UNAVAILABLE;
    records_reject(sheet->records, line, why->message, raw);
}

void sheet_reject_row(struct sheet *sheet, struct sheet_row *row, const struct error *why)
{
    row->rejected = true;
    sheet_reject(sheet, row->line, (struct text){row->bytes, row->size}, why);
}

bool sheet_check_row_size(size_t size, struct error *error)
{
    return size <= MAX_ROW_BYTES || error_too_large(error, "the row is over the limit of %zu MiB", MAX_ROW_BYTES / MIB);
}

bool sheet_check(const struct sheet *sheet, struct error *error)
{
    const struct records *records = sheet->records;

    if (records->arena.failed || sheet->cell_arena.failed)
        return error_no_memory(error);
    if (records->rejection_count <= MAX_SHEET_REJECTIONS)
        return true;
    error_fill(error, ERROR_LIMIT, "more rows are bad than the limit of %d at a time; line %lld is one: %s",
               MAX_SHEET_REJECTIONS, (long long)records->rejections[0].line, records->rejections[0].reason);
    return false;
}

void sheet_clear(struct sheet *sheet)
{
    arena_reset(&sheet->cell_arena);
    sheet->row_count = sheet->cell_count = 0;
    sheet->records = NULL;
}

void sheet_reset(struct sheet *sheet)
{
    sheet_clear(sheet);
    arena_reset(&sheet->key_arena);
    hash_free(&sheet->keys_by_name);
    *sheet = (struct sheet){.key_arena = sheet->key_arena,
                            .keys = sheet->keys,
                            .key_capacity = sheet->key_capacity,
                            .cell_arena = sheet->cell_arena,
                            .rows = sheet->rows,
                            .row_capacity = sheet->row_capacity,
                            .cells = sheet->cells,
                            .cell_capacity = sheet->cell_capacity};
}

void sheet_free(struct sheet *sheet)
{
    arena_free(&sheet->key_arena);
    arena_free(&sheet->cell_arena);
    hash_free(&sheet->keys_by_name);
    free(sheet->keys);
    free(sheet->rows);
    free(sheet->cells);
}
