#include "protocol/formats/json_record.h"

#include "base/json.h"
#include "protocol/formats/input_target.h"
#include "protocol/formats/json_row.h"

#include <stdio.h>

#define POSITION_NAME_BYTES 32

/* One record on its way to a row. */
struct making {
    struct json_records *records;
    struct sheet *sheet;
    const struct options *options;
    struct text raw;
    const struct json_item *members; /* the object whose members are the fields */

    /* Of the path being followed. */
    const struct json_path *path;
    const struct json_item *match;
    size_t match_count;
};

static bool is_rooted(struct text source)
{
    return text_is(source, "$") || text_starts_with(source, "$.") || text_starts_with(source, "$[");
}

static bool start_path(struct json_records *records, const struct binding *binding, struct json_path *path,
                       struct error *error)
{
    if (!json_path_parse(text_of(binding->value), &records->arena, path, error)) {
        *path = (struct json_path){0}; /* it may still be a member's name */
        return (!records->arena.failed && !is_rooted(text_of(binding->value))) ||
               error_context(error, "option \"field.%.80s\"", binding->name);
    }
    records->by_position |= path->count > 0 && path->segments[0].selectors->kind == SELECT_INDEX;
    records->reader.listed_depth = MAX(records->reader.listed_depth, path->singular ? path->count : MAX_JSON_DEPTH);
    return true;
}

bool json_records_start(struct json_records *records, const struct scan *scan, struct error *error)
{
    const struct options *options = scan->options;

    records->takes_values = input_target_takes_values(scan->target);
    records->reader.listed_depth = 1;
    records->reader.max_items = MAX_PATH_ITEMS;
    if (options->binding_count == 0)
        return true;
    records->paths = ARENA_NEW(&records->arena, struct json_path, options->binding_count);
    if (records->paths == NULL)
        return error_no_memory(error);
    for (size_t i = 0; i < options->binding_count; i++) {
        records->takes_values &= options->bindings[i].constant;
        records->has_paths |= !options->bindings[i].constant;
        if (!options->bindings[i].constant && !start_path(records, &options->bindings[i], &records->paths[i], error))
            return false;
    }
    return true;
}

bool json_records_take_array(const struct json_records *records, char first)
{
    return first != '[' && first != ']' && (records->by_position || (records->takes_values && first != '{'));
}

void json_records_take_features(struct json_records *records)
{
    records->are_features = true;
    records->reader.listed_depth++;
}

static const struct json_item *find_member(const struct making *making, const struct json_item *object,
                                           const char *name)
{
    struct json_selector selector = {.kind = SELECT_NAME, .name = text_of(name)};
    struct json_segment segment = {.selectors = &selector};

    return json_path_find(&(struct json_path){.segments = &segment, .count = 1}, &making->records->reader, object);
}

static bool note_match(void *context, const struct json_item *node, json_states states)
{
    struct making *making = context;
    struct buffer *list = &making->records->list;

    if (!json_path_selects(making->path, states))
        return true;
    making->match = node;
    buffer_append_byte(list, making->match_count++ == 0 ? '[' : ',');
    if (node->kind == JSON_STRING)
        json_append_string(list, node->text);
    else
        buffer_append(list, node->text.bytes, node->text.size);
    return list->size <= MAX_ROW_BYTES;
}

/* A path that is written to select several values gives their array, however many there are. */
static void put_matches(struct making *making, const struct json_path *path, struct text name)
{
    struct json_records *records = making->records;

    making->path = path;
    making->match_count = 0;
    buffer_clear(&records->list);
    (void)json_path_walk(path, &records->reader, records->reader.items, JSON_AT_ROOT, note_match, making);
    buffer_append_byte(&records->list, ']');
    records->row.failed |= records->list.failed;
    if (making->match_count == 1 && !path->lists)
        json_row_put(&records->row, making->sheet, making->raw, name, making->match);
    else if (making->match_count > 0)
        json_row_put(&records->row, making->sheet, making->raw, name,
                     &(struct json_item){.kind = JSON_ARRAY, .text = buffer_text(&records->list)});
}

/* Returns the one node that the option takes, or NULL. A member of that very name comes before a path. */
static const struct json_item *put_bound(struct making *making, const struct binding *binding,
                                         const struct json_path *path)
{
    struct json_records *records = making->records;
    const struct json_item *root = records->reader.items;
    const struct json_item *node = find_member(making, making->members, binding->value);

    if (node == NULL && root->kind < JSON_ARRAY && text_is(text_of(binding->value), BARE_VALUE_NAME))
        node = root;
    if (node == NULL && path->singular)
        node = json_path_find(path, &records->reader, root);
    if (node != NULL)
        json_row_put(&records->row, making->sheet, making->raw, binding->key, node);
    else if (!path->singular && path->segments != NULL)
        put_matches(making, path, binding->key);
    return node;
}

static bool is_among(const struct json_item *node, const struct json_item *const *taken, size_t count)
{
    while (count > 0 && taken[count - 1] != node)
        count--;
    return count > 0;
}

static struct text name_position(struct sheet *sheet, size_t position)
{
    char name[POSITION_NAME_BYTES];
    struct text text = {name, (size_t)snprintf(name, sizeof name, "column%zu", position)};

    text.bytes = arena_copy(&sheet->cell_arena, text);
    return text;
}

static void put_cells(struct making *making)
{
    struct json_records *records = making->records;
    const struct json_item *root = records->reader.items;
    const struct json_item *taken[MAX_COLUMNS];
    size_t count = 0;
    size_t position = 0;

    for (size_t i = 0; i < making->options->binding_count; i++) {
        if (!making->options->bindings[i].constant)
            taken[count++] = put_bound(making, &making->options->bindings[i], &records->paths[i]);
    }
    if (root->kind < JSON_ARRAY && !is_among(root, taken, count))
        json_row_put(&records->row, making->sheet, making->raw, text_of(BARE_VALUE_NAME), root);
    if (root->kind == JSON_ARRAY && (records->by_position || is_among(root, taken, count)))
        return;
    JSON_EACH_PART(node, &records->reader, making->members) {
        if (!is_among(node, taken, count))
            json_row_put(&records->row, making->sheet, making->raw,
                         root->kind == JSON_ARRAY ? name_position(making->sheet, ++position) : node->key, node);
    }
    for (size_t i = 0; making->members != root && i < 2; i++) {
        const char *name = i == 0 ? "id" : "geometry";
        const struct json_item *node = find_member(making, root, name);
        if (node != NULL && !is_among(node, taken, count) && find_member(making, making->members, name) == NULL)
            json_row_put(&records->row, making->sheet, making->raw, node->key, node);
    }
}

static bool check_record(const struct json_records *records, const struct options *options, struct error *why)
{
    const struct json_reader *reader = &records->reader;
    enum json_kind kind = reader->items[0].kind;

    if (reader->overflowed)
        return error_set(why, ERROR_LIMIT, "the row holds more values than the limit of %d", MAX_PATH_ITEMS);
    if (kind == JSON_OBJECT)
        return true;
    if (kind == JSON_NULL ||
        (options->records == NULL && !records->has_paths && !(kind == JSON_ARRAY && records->takes_values)))
        return error_set(why, ERROR_INVALID, "a row must be a JSON object%s",
                         kind == JSON_NULL    ? ""
                         : kind == JSON_ARRAY ? ", unless options such as field.NAME=$[0] name its elements"
                                              : ", unless field.NAME=$ gives its value a column");
    if (!records->by_position && kind == JSON_ARRAY && reader->item_count > 1 && reader->items[1].kind == JSON_OBJECT)
        return error_set(why, ERROR_INVALID,
                         "the row is an array of objects; if those are the rows, end records with [*]");
    return true;
}

bool json_records_add(struct json_records *records, struct scan *scan, int64_t line, struct text raw,
                      enum json_status status, struct error *why, struct error *error)
{
    struct making making = {records, scan->sheet, scan->options, raw, .members = records->reader.items};
    bool good = status == JSON_OK && check_record(records, scan->options, why);
    bool in_order = good && records->takes_values && making.members->kind == JSON_ARRAY;

    if (!good || (in_order && !json_row_put_values(&records->row, scan, raw, &records->reader, making.members, why))) {
        if (status == JSON_BAD_TEXT && !text_is_utf8(raw))
            error_fill(why, ERROR_INVALID,
                       "bad JSON: the text is not UTF-8; if the file is not, set the option encoding");
        sheet_reject(scan->sheet, line, raw, why);
        return true;
    }
    const struct json_item *properties =
        records->are_features ? find_member(&making, making.members, "properties") : NULL;
    if (properties != NULL && (properties->kind == JSON_OBJECT || properties->kind == JSON_NULL))
        making.members = properties;
    if (!in_order)
        put_cells(&making);
    return named_row_add(&records->row, scan->sheet, line, raw, error);
}

bool json_records_add_node(struct json_records *records, struct scan *scan, int64_t line, struct text within,
                           const struct json_item *node, struct error *error)
{
    struct text raw = node->text;
    struct error why;

    if (node->kind == JSON_STRING) {
        buffer_clear(&records->list);
        json_append_string(&records->list, node->text);
        raw = buffer_text(&records->list);
    }
    if ((uintptr_t)raw.bytes - (uintptr_t)within.bytes >= within.size)
        raw.bytes = arena_copy(&scan->sheet->cell_arena, raw);
    if (raw.bytes == NULL || records->list.failed)
        return error_no_memory(error);
    return json_records_add(records, scan, line, raw, json_read(&records->reader, raw, &why), &why, error);
}

void json_records_free(struct json_records *records)
{
    json_reader_free(&records->reader);
    arena_free(&records->arena);
    named_row_free(&records->row);
    buffer_free(&records->list);
}
