#include "server/connect/sink/page.h"

#include "base/bounds.h"
#include "base/json.h"
#include "base/number.h"
#include "protocol/formats/cell.h"

#include <math.h>

struct object_reader {
    struct json_reader json;
    struct cell_reader cells;
};

void page_append_object(struct buffer *out, const struct field *columns, uint32_t column_count,
                        const struct batch *rows, uint32_t row)
{
    for (uint32_t i = 0; i < column_count; i++) {
        buffer_append_byte(out, i == 0 ? '{' : ',');
        json_append_string(out, text_of(columns[i].name));
        buffer_append_byte(out, ':');
        json_append_value(out, batch_get(rows, row, i), columns[i].type);
    }
    buffer_append_byte(out, '}');
}

static enum type type_of(const struct json_item *member, const struct field *typed, uint32_t typed_count)
{
    for (uint32_t i = 0; i < typed_count; i++) {
        if (text_is(member->key, typed[i].name))
            return typed[i].type;
    }
    return member->kind == JSON_ARRAY ? TYPE_SAMPLES : TYPE_ANY;
}

static bool take_columns(struct page *page, const struct json_reader *json, const struct field *typed,
                         uint32_t typed_count)
{
    uint32_t count = (uint32_t)json->item_count - 1;
    struct field *columns = ARENA_NEW(&page->arena, struct field, count);

    for (uint32_t i = 0; columns != NULL && i < count; i++) {
        const struct json_item *member = &json->items[i + 1];
        columns[i] = (struct field){arena_copy(&page->arena, member->key), type_of(member, typed, typed_count)};
    }
    page->columns = columns;
    page->column_count = count;
    page->rows = batch_new(count);
    return page->rows != NULL && !page->arena.failed;
}

static struct value read_number(struct text text)
{
    struct value value = value_integer(0);

    if (number_parse_integer(text, &value.integer))
        return value;
    value = value_real(0);
    if (number_parse_real(text, &value.real))
        return value;
    return value_real(text.bytes[0] == '-' ? -INFINITY : INFINITY);
}

static bool read_value(struct cell_reader *cells, const struct json_item *member, struct value *value)
{
    struct cell cell = {.kind = CELL_OBJECT, .bytes = member->text.bytes, .size = (uint32_t)member->text.size};
    struct cell_rule rule = {.type = member->kind == JSON_ARRAY ? TYPE_SAMPLES : TYPE_BLOB};
    struct error ignored;

    if (member->kind == JSON_ARRAY || member->kind == JSON_OBJECT)
        return cell_read(cells, cell, &rule, value, &ignored);
    if (member->kind == JSON_NUMBER)
        *value = read_number(member->text);
    else if (member->kind == JSON_BOOL)
        *value = value_integer(member->text.bytes[0] == 't');
    else
        *value = member->kind == JSON_STRING ? value_text(member->text) : value_null();
    return true;
}

static bool add_row(struct page *page, struct object_reader *reader, int64_t id)
{
    bool fits = reader->json.item_count - 1 == page->column_count;

    for (uint32_t i = 0; fits && i < page->column_count; i++) {
        const struct json_item *member = &reader->json.items[i + 1];
        struct value value;
        fits = text_equal(member->key, text_of(page->columns[i].name)) && read_value(&reader->cells, member, &value);
        if (fits)
            batch_put(page->rows, value);
    }
    if (fits)
        batch_end_row(page->rows, id, 1);
    else
        batch_cancel_row(page->rows);
    return fits;
}

static bool read_object(struct json_reader *json, struct value object, bool *has_memory)
{
    struct error ignored;
    enum json_status status = value_has_bytes(object) ? json_read(json, value_bytes(object), &ignored) : JSON_BROKEN;

    *has_memory = status != JSON_NO_MEMORY;
    return status == JSON_OK && !json->overflowed && json->items[0].kind == JSON_OBJECT && json->item_count > 1;
}

bool page_read_objects(struct page *page, const struct batch *objects, uint32_t first, const struct field *typed,
                       uint32_t typed_count, struct error *error)
{
    struct object_reader reader = {.json = {.listed_depth = 1, .max_items = MAX_COLUMNS + 2}};
    bool ok = true;

    for (uint32_t row = first; row < objects->row_count; row++) {
        if (!read_object(&reader.json, batch_get(objects, row, 0), &ok) ||
            (row == first && !(ok = take_columns(page, &reader.json, typed, typed_count))) ||
            !add_row(page, &reader, objects->ids[row]))
            break;
    }
    ok = ok && !reader.cells.bytes.failed && (page->rows == NULL || !page->rows->failed);
    json_reader_free(&reader.json);
    cell_reader_free(&reader.cells);
    return ok || error_no_memory(error);
}

void page_free(struct page *page)
{
    batch_release(page->rows);
    arena_free(&page->arena);
    *page = (struct page){0};
}
